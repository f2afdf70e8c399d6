"""The parts of a score."""

import numpy as np
import pandas as pd

from jaxrec.methods import reasons
from jaxrec.methods.jpr.config import PairwiseConfig
from jaxrec.methods.protocol import Extras
from jaxrec.ops.blocks import Blocks, Scored
from jaxrec.ops.scorers import Factors
from jaxrec.ops.shelf import shelve

_MOST_PAST_ITEMS = 5


def explain(
    config: PairwiseConfig, scorer: Blocks, extras: Extras, user: int, item: int, items: pd.Index
) -> pd.DataFrame:
    """Any aspects; the past items that speak most for this one; and the other blocks."""
    blocks, past, rest = scorer.blocks, [], {}
    if (neighbours := blocks.get("neighbours")) is not None:
        entries, parts = neighbours.parts(user, item)
        best = [n for n in np.argsort(-parts, kind="stable")[:_MOST_PAST_ITEMS] if parts[n] > 0]
        for n in best:
            kind = "because you liked" if extras["is_liked"][entries[n]] else "because you saw"
            past.append((items[int(neighbours.columns[entries[n]])], kind, float(parts[n])))
        if others := np.delete(parts, best).sum():
            rest["other past items"] = others
    if "popularity" in blocks and blocks["popularity"].item_biases.any():
        rest["popularity"] = blocks["popularity"].item_biases[item]
    liking = blocks["liking"]
    if liking.item_factors.size:
        rest["item bias"] = liking.item_biases[item]
        rest["liking"] = _score(liking, user, item) - rest["item bias"]
    if chosen := [blocks[name] for name in ("catalogue", "least_squares") if name in blocks]:
        rest["choice"] = sum(_score(block, user, item) for block in chosen)
    frozen = np.zeros(0)
    if "aspects" in blocks:
        frozen = blocks["aspects"].user_factors[user] * blocks["aspects"].item_factors[item]
    return reasons.explanation(extras, frozen, item, rest, past=past)


def aspect_profile(
    config: PairwiseConfig, scorer: Blocks, extras: Extras, user: int
) -> pd.DataFrame:
    frozen = scorer.blocks.get("aspects")
    return reasons.weights_by_name(extras, frozen.user_factors[user] if frozen else np.zeros(0))


def aspect_share(
    config: PairwiseConfig, scorer: Blocks, extras: Extras, users: np.ndarray, items: np.ndarray
) -> float:
    if "aspects" not in scorer.blocks or not len(users):
        return 0.0
    parts, totals = (
        shelve(s).score_pairs(users, items) for s in (scorer.blocks["aspects"], scorer)
    )
    return reasons.mean_share(parts, totals)


def _score(block: Factors | Scored, user: int, item: int) -> float:
    if isinstance(block, Scored):
        return shelve(block, np.array([item])).score_pairs([user], [0])[0]
    return block.item_biases[item] + block.user_factors[user] @ block.item_factors[item]
