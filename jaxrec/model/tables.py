"""The frames that a model gives: lists with ids, and what users ask to have joined to them."""

import logging

import numpy as np
import pandas as pd

from jaxrec.errors import InputError

try:
    from pandas.api import internals as _internals
except ImportError:  # Colab has pandas 2.
    _internals = None  # type: ignore[assignment]

_log = logging.getLogger(__name__)
_COLUMNS = pd.Index(["user", "rank", "item", "score"])
_PLACES = np.array([0, 2]), np.array([1]), np.array([3])


def lists_of(
    owner: str,
    owner_ids: pd.Index,
    owners: np.ndarray,
    entry: str,
    entry_ids: pd.Index,
    entries: np.ndarray,
    scores: np.ndarray,
) -> pd.DataFrame:
    """A row for each place in `[owners, k]` that holds an entry."""
    filled = entries >= 0
    rows, ranks = np.nonzero(filled)
    return pd.DataFrame(
        {
            owner: owner_ids.take(owners[rows]),
            "rank": ranks + 1,
            entry: entry_ids.take(entries[filled]),
            "score": scores[filled],
        },
        copy=False,
    )


def one_list(user: str, items: np.ndarray, scores: np.ndarray) -> pd.DataFrame:
    """The frame that `lists_of` gives for one user, made from its blocks, which is quicker."""
    ids, ranks = np.empty((2, len(items)), object), np.arange(1, len(items) + 1)
    ids[0], ids[1] = user, items
    if _internals is None:
        return pd.DataFrame({"user": ids[0], "rank": ranks, "item": ids[1], "score": scores})
    blocks = list(zip((ids, ranks[None], scores[None]), _PLACES, strict=True))
    return _internals.create_dataframe_from_blocks(
        blocks, pd.RangeIndex(len(ranks)), _COLUMNS.view()
    )


def with_details(table: pd.DataFrame, ids: pd.Series, details: pd.DataFrame) -> pd.DataFrame:
    """The table with the columns of `details`, whose index holds item ids, for these ids."""
    if lacking := sorted(set(ids.dropna()) - set(details.index)):
        _log.warning("item_table lacks %d items, such as %r.", len(lacking), lacking[0])
    names = {name: f"item_{name}" for name in details.columns.intersection(table.columns)}
    return table.join(details.rename(columns=names).reindex(ids).set_axis(table.index))


def _are_integers(ids: pd.Index) -> bool:
    """Whether every id is a whole number as Python writes it, and fits 64 bits."""
    return bool(ids.astype(str).str.fullmatch(r"0|-?[1-9][0-9]{0,17}").all())


def with_integers(table: pd.DataFrame, columns: dict[str, pd.Index]) -> pd.DataFrame:
    """The table with integers in each of these columns whose whole catalogue is of integers."""
    chosen = [n for n, ids in columns.items() if all(map(_are_integers, (ids, pd.Index(table[n]))))]
    if not chosen:
        raise InputError(
            f"In none of the columns {', '.join(columns)} are all ids integers. Leave out "
            "integer_ids, and turn your own frame's ids into text."
        )
    return table.astype(dict.fromkeys(chosen, np.int64))
