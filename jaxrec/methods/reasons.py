"""The frozen block of a trained model, in words. Its columns come first in the factors."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd

from jaxrec.errors import InputError
from jaxrec.methods.protocol import Extras
from jaxrec.ops.scorers import Factors

_MOST_REASONS = 10
_MOST_DRAWBACKS = 3
_PAIRS_AT_ONCE = 2**12


def explanation(
    extras: Extras,
    frozen: np.ndarray,
    item: int,
    rest: dict[str, float],
    *,
    of_items: bool = True,
    past: Sequence[tuple[str, str, float]] = (),
) -> pd.DataFrame:
    """A row for each part of a score: part, kind, contribution, and the item's mentions.

    The kind is "merit" for an aspect that is praised more than it is criticised, and "drawback"
    for any other with a complaint. "interest" is an aspect of the user's on which the item has no
    mention; then there are "attribute" and "rest".

    No frozen factor is negative, so a complaint can only add to a score: it shows what sort of
    thing the item is. That goes to the row "topics of complaints", and a drawback contributes 0.

    Args:
        extras: the model's.
        frozen: what each frozen column adds to the score.
        item: the item's position.
        rest: the other parts of the score, by name.
        of_items: whether the columns hold what was said of items, and not what users said.
        past: the part, kind and contribution of items in the user's history.
    """
    rows: list[tuple] = []
    if frozen.size:
        aspects, attributes = extras["aspects"].tolist(), extras["attributes"].tolist()
        praise, complaints = extras["praise"][item], extras["complaints"][item]
        columns, of_attributes = _by_aspect(extras, frozen)
        totals = columns.sum(0)
        is_drawback = (complaints > 0) & (complaints >= praise)
        credits = np.where(is_drawback, 0, columns[0] if of_items else totals)

        kinds = np.where(praise > 0, "merit", "interest").tolist()
        rows += zip(aspects, kinds, credits, praise, complaints, strict=True)
        rows += [
            (n, "attribute", v, None, None) for n, v in zip(attributes, of_attributes, strict=True)
        ]
        rows = sorted((row for row in rows if row[2] > 0), key=lambda row: -row[2])
        others = {
            "smaller reasons": sum(row[2] for row in rows[_MOST_REASONS:]),
            "topics of complaints": (totals - credits).sum(),
        }
        worst = [n for n in np.lexsort((-totals, praise - complaints)) if is_drawback[n]]
        drawbacks = [(aspects[n], "drawback", 0.0, praise[n], complaints[n]) for n in worst]
        rows = rows[:_MOST_REASONS] + drawbacks[:_MOST_DRAWBACKS]
        rest = {part: value for part, value in others.items() if value} | rest
    rows += [(*row, None, None) for row in past]
    rows += [(part, "rest", float(value), None, None) for part, value in rest.items()]
    table = pd.DataFrame(rows, columns=["part", "kind", "contribution", "praise", "complaints"])
    return table.astype({"praise": "Int64", "complaints": "Int64"})


def weights_by_name(extras: Extras, frozen: np.ndarray) -> pd.DataFrame:
    """A user's factors for the frozen columns, as aspect and weight, largest first."""
    if not frozen.size:
        raise InputError("This model was trained without aspects or attributes.")
    columns, of_attributes = _by_aspect(extras, frozen)
    names = [*extras["aspects"].tolist(), *extras["attributes"].tolist()]
    table = pd.DataFrame({"aspect": names, "weight": np.append(columns.sum(0), of_attributes)})
    return table.sort_values("weight", ascending=False, kind="stable", ignore_index=True)


def frozen_share(whole: Factors, n_frozen: int, users: Any, items: Any) -> float:
    """The frozen block's part of each of these scores, on average."""
    if not n_frozen or not len(users):
        return 0.0
    parts, totals = np.zeros(len(users)), whole.item_biases[items].astype(float)
    for start in range(0, len(users), _PAIRS_AT_ONCE):
        some = slice(start, start + _PAIRS_AT_ONCE)
        products = whole.user_factors[users[some]] * whole.item_factors[items[some]]
        parts[some] = products[:, :n_frozen].sum(1)
        totals[some] += products.sum(1)
    return mean_share(parts, totals)


def mean_share(parts: np.ndarray, totals: np.ndarray) -> float:
    """The mean of part / total, where no part counts for more than its whole score."""
    return float(np.mean(parts / np.where(totals > 0, np.maximum(totals, parts), 1)))


def _by_aspect(extras: Extras, frozen: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The aspects' columns, in rows for praise and complaints or in one, and the attributes'."""
    of_aspects, of_attributes = np.split(frozen, [len(frozen) - len(extras["attributes"])])
    n_aspects = len(extras["aspects"])
    return of_aspects.reshape(-1 if n_aspects else 1, n_aspects), of_attributes
