"""The one door for a model's arguments: each is understood as ids, pairs or a table, or refused."""

import dataclasses
import logging
import os
from collections.abc import Iterable, Mapping

import numpy as np
import pandas as pd
from scipy import sparse

from jaxrec.data.feedback import Feedback
from jaxrec.data.ids import as_ids
from jaxrec.data.io.reading import (
    as_source,
    positions_in,
    read_any_kind,
    read_candidates,
    read_pairs,
)
from jaxrec.data.io.tables import Source, as_frame
from jaxrec.errors import InputError

_log = logging.getLogger(__name__)


def ids_or_table(
    given: object, name: str, items: pd.Index, columns: tuple[str, ...] = ("user", "item")
) -> pd.Index | Source:
    """Item ids from one or a list of them. A path, a frame or a list of rows gives a table."""
    is_path = isinstance(given, os.PathLike) or (isinstance(given, str) and given not in items)
    if is_path:
        return as_source(given, name)
    if (frame := as_frame(given)) is not None:
        return frame
    if isinstance(given, Iterable) and not isinstance(given, str | bytes | Mapping):
        given = given if hasattr(given, "shape") or hasattr(given, "to_pylist") else list(given)
        if isinstance(next(iter(given), None), tuple | list | np.ndarray):  # type: ignore[call-overload]
            return as_source(given, name, columns)
    ids = as_ids(given, name)
    if ids.size and ids.isin(["True", "False"]).all() and not ids.isin(items).any():
        raise InputError(f"{name} must be ids, and not a mask. Pass model.items[mask].")
    return ids


def read_history(
    history: object,
    items: pd.Index,
    kinds: tuple[str, ...],
    counts: bool | None,
    latest: float | None,
) -> Feedback:
    """Feedback from itself, a table, or a list of the items that the user "new" likes.

    Given the `latest` time of training, a list's entries get times that follow it in their order.
    """
    if isinstance(history, Feedback):
        return history.with_described()
    is_list = as_frame(history) is None
    source = ids_or_table(history, "history", items, ("user", "item", "rating"))
    if isinstance(source, pd.Index):
        source = pd.DataFrame({"user": "new", "item": source})
    if latest is None or not (is_list and isinstance(source, pd.DataFrame)):
        return read_any_kind(source, kinds, counts=counts)
    feedback = read_any_kind(source.assign(timestamp=range(len(source))), kinds, counts=counts)
    step = max(1, abs(latest) * 1e-9)  # Large enough for floats to tell apart.
    tables = {
        kind: table.assign(timestamp=latest + step * (1.0 + table.timestamp.to_numpy(float)))
        for kind, table in feedback.tables.items()
    }
    return dataclasses.replace(feedback, tables=tables)


def pairs_in(source: object, users: pd.Index, items: pd.Index, name: str) -> sparse.csr_array:
    """Users x items, true for the known pairs of some feedback, a table or a list."""
    if isinstance(source, Feedback):
        rows, columns = source.seen.nonzero()
        rows, columns = (
            users.get_indexer(source.users)[rows],
            items.get_indexer(source.items)[columns],
        )
    else:
        table = read_pairs(source, name)
        rows, columns = positions_in(users, table.user), positions_in(items, table.item)
    known = (rows >= 0) & (columns >= 0)
    return sparse.csr_array((known[known], (rows[known], columns[known])), (len(users), len(items)))


def read_choices(candidates: object, items: pd.Index) -> np.ndarray | pd.DataFrame:
    """The sorted positions of the items that all users choose from, or a frame of each user's."""
    ids = source = ids_or_table(candidates, "candidates", items)
    if not isinstance(source, pd.Index):
        source = read_candidates(source)
        ids = source.item.cat.categories
    assert isinstance(ids, pd.Index)
    positions = items.get_indexer(ids := ids.unique())
    if (unknown := ids[positions < 0]).size:
        if unknown.size == ids.size:
            raise InputError(f"The model knows none of the candidates, such as {unknown[0]!r}.")
        _log.warning("%d unknown candidates, such as %r, are left out.", unknown.size, unknown[0])
    has_users = isinstance(source, pd.DataFrame) and "user" in source
    return source[source.item.isin(items)] if has_users else np.sort(positions[positions >= 0])


def known_positions(catalogue: pd.Index, ids: object, noun: str) -> np.ndarray:
    """Where these users or items stand, each once. An unknown one is refused."""
    wanted = as_ids(ids, f"{noun}s").unique()
    positions = catalogue.get_indexer(wanted)
    if (positions < 0).any():
        hint = " For a new user, pass their feedback as `history` (--history)." * (noun == "user")
        raise InputError(f"The {noun} {wanted[positions.argmin()]!r} was not in training.{hint}")
    return positions
