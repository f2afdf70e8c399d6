"""The parts of a score."""

from typing import Any

import numpy as np
import pandas as pd

from jaxrec.methods import reasons
from jaxrec.methods.nmtf.config import FactorizationConfig
from jaxrec.methods.nmtf.data import is_transposed
from jaxrec.methods.protocol import Extras
from jaxrec.ops.scorers import Factors
from jaxrec.ops.shelf import shelve


def explain(
    config: FactorizationConfig, scorer: Any, extras: Extras, user: int, item: int, items: pd.Index
) -> pd.DataFrame:
    """The aspects and attributes, then the biases, and last the free block."""
    products = np.asarray(scorer.user_factors)[user].astype(np.float64)
    products = products * np.asarray(scorer.item_factors)[item]
    frozen, free = np.split(products, [len(products) - config.n_free])
    rest: dict[str, float] = {}
    item_bias = float(np.asarray(scorer.item_biases)[item])
    if config.predicts_ratings:
        user_bias = float(np.asarray(scorer.user_biases)[user])
        rest |= {"base rating": float(scorer.mean), "user bias": user_bias, "item bias": item_bias}
        unclipped = products.sum() + float(scorer.mean) + user_bias + item_bias
        clipping = float(shelve(scorer, np.array([item])).score_pairs([user], [0])[0]) - unclipped
        rest["clipping to the scale"] = (
            0 if np.isclose(unclipped + clipping, unclipped) else clipping
        )
    else:
        rest["popularity"] = item_bias
    rest = {part: value for part, value in rest.items() if value}
    borrowed = free.any() and not extras["item_counts"][item]
    rest["items described alike" if borrowed else "unexplained"] = free.sum()
    return reasons.explanation(extras, frozen, item, rest, of_items=not is_transposed(config))


def aspect_profile(
    config: FactorizationConfig, scorer: Any, extras: Extras, user: int
) -> pd.DataFrame:
    tastes = np.asarray(scorer.user_factors)[user]
    return reasons.weights_by_name(extras, tastes[: len(tastes) - config.n_free])


def aspect_share(
    config: FactorizationConfig, scorer: Any, extras: Extras, users: np.ndarray, items: np.ndarray
) -> float:
    """The frozen block's part of each score, averaged over the pairs.

    For ratings it is a part of what the factors add to the biases.
    """
    n_frozen = scorer.item_factors.shape[1] - config.n_free
    biases = scorer.item_biases * (not config.predicts_ratings)
    factors = Factors(scorer.user_factors, scorer.item_factors, biases)
    return reasons.frozen_share(factors, n_frozen, users, items)
