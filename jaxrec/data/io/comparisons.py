"""Every form of comparisons as one: user, item_a, item_b, label, and any weight."""

import numpy as np
import pandas as pd

from jaxrec.data.io.kinds import spelling
from jaxrec.data.io.published import ranked_pairs
from jaxrec.data.io.tables import Table

_TIES = "tie", "tiebothbad", "bothbad", "draw"


def as_comparisons(table: Table, frame: pd.DataFrame) -> pd.DataFrame:
    """The comparisons in a frame of parsed cells, whose ids are categories."""
    if "rank" in frame:
        return _from_ranks(table, frame)
    if "loser" in frame:
        frame = frame.rename(columns={"winner": "item_a", "loser": "item_b"}).assign(label=1.0)
    if "winner" in frame:
        frame = frame.assign(label=_verdicts(table, frame)).drop(columns="winner")
    if "weight" in frame:
        table.refuse(frame.weight < 0, "a weight is 0 or more.")
    if "margin" in frame:
        margins = frame.pop("margin")
        if "label" not in frame:
            frame["label"] = (1 + np.sign(margins)) / 2
        elif "loser" in table.cells:
            table.refuse(margins < 0, "a winner's margin is 0 or more.")
            frame["label"] = np.where(margins == 0, 0.5, 1.0)
        sizes = margins.abs() / (margins[margins != 0].abs().median() if margins.any() else 1)
        frame["weight"] = frame.get("weight", 1.0) * sizes.where(frame.label != 0.5, 1)
    table.refuse(
        _same(frame.item_a, frame.item_b), "an item is compared with itself. Drop the row."
    )
    table.refuse(~frame.label.between(0, 1), "a label runs from 0 (b wins) to 1 (a wins).")
    return frame


def _verdicts(table: Table, frame: pd.DataFrame) -> np.ndarray:
    """Labels from a column that names the winner: by its id, by its column, or as a tie."""
    named = frame.winner.map(spelling).astype(object)
    wins = [
        _same(frame.winner, frame[role]) | named.isin([spelling(table.headers[role]), role[-1]])
        for role in ("item_a", "item_b")
    ]
    labels = np.select([*wins, named.isin(_TIES)], [1, 0, 0.5], np.nan)
    choices = ", ".join(table.headers[role] for role in ("item_a", "item_b"))
    table.refuse(np.isnan(labels), f"the winner is {choices}, tie, or one of the two items.")
    return labels


def _from_ranks(table: Table, frame: pd.DataFrame) -> pd.DataFrame:
    lists = frame.get("list", frame.user).cat.codes.to_numpy()
    is_again = pd.DataFrame({"list": lists, "item": frame.item}).duplicated()
    table.refuse(is_again, "an item stands twice in one ranked list.")
    ranks = frame["rank"].to_numpy()
    first, second = ranked_pairs(lists, ranks)
    ids = {"user": frame.user.array[first], "item_a": frame.item.array[first]}
    labels = np.where(ranks[first] == ranks[second], 0.5, 1.0)
    pairs = pd.DataFrame(ids | {"item_b": frame.item.array[second], "label": labels})
    return pairs.assign(user=pairs.user.cat.remove_unused_categories())


def _same(first: pd.Series, second: pd.Series) -> pd.Series:
    return first.cat.set_categories(second.cat.categories) == second
