"""The parts of a score."""

from typing import Any

import numpy as np
import pandas as pd

from jaxrec.methods.nmtf.balance import frozen_share
from jaxrec.methods.nmtf.config import FactorizationConfig, PriorConfig
from jaxrec.methods.protocol import Extras
from jaxrec.ops.scorers import Factors, score_pairs

_MOST_REASONS = 10
_MOST_DRAWBACKS = 3
_COLUMNS = ["part", "kind", "contribution", "praise", "complaints"]


def explain(
    config: FactorizationConfig, scorer: Any, extras: Extras, user: int, item: int, items: pd.Index
) -> pd.DataFrame:
    """A row for each part of the score: part, kind, contribution, and the item's mentions.

    The kind is "merit" for an aspect that is praised more than it is criticised, and "drawback"
    for any other with a complaint. "interest" is an aspect of the user's on which the item has no
    mention; then there are "attribute" and "rest".

    No factor is negative, so a complaint can only add to a score: it shows what sort of thing the
    item is. That goes to the row "topics of complaints", and a drawback itself contributes 0.
    """
    products = np.float64(np.asarray(scorer.user_factors)[user])
    products = products * np.asarray(scorer.item_factors)[item]
    frozen, free = np.split(products, [len(products) - config.n_free])
    rows: list[tuple] = []
    rest: dict[str, float] = {}
    if isinstance(config, PriorConfig):
        rows, rest = _frozen_parts(config, extras, frozen, item)
    item_bias = float(np.asarray(scorer.item_biases)[item])
    if config.predicts_ratings:
        user_bias = float(np.asarray(scorer.user_biases)[user])
        rest |= {"base rating": float(scorer.mean), "user bias": user_bias, "item bias": item_bias}
        unclipped = products.sum() + float(scorer.mean) + user_bias + item_bias
        clipping = float(score_pairs(scorer, [user], [item])[0]) - unclipped
        rest["clipping to the scale"] = (
            0 if np.isclose(unclipped + clipping, unclipped) else clipping
        )
    else:
        rest["popularity"] = item_bias
    rows += [(part, "rest", value, None, None) for part, value in rest.items() if value]
    borrowed = free.any() and not extras["item_counts"][item]
    rows.append(
        ("items described alike" if borrowed else "unexplained", "rest", free.sum(), None, None)
    )
    return pd.DataFrame(rows, columns=_COLUMNS).astype({"praise": "Int64", "complaints": "Int64"})


def aspect_share(
    config: FactorizationConfig, scorer: Any, extras: Extras, users: np.ndarray, items: np.ndarray
) -> float:
    """The frozen block's part of each score, averaged over the pairs.

    For ratings it is a part of what the factors add to the biases.
    """
    n_frozen = scorer.item_factors.shape[1] - config.n_free
    biases = scorer.item_biases * (not config.predicts_ratings)
    factors = Factors(scorer.user_factors, scorer.item_factors, biases)
    return frozen_share(factors, n_frozen, users, items)


def _frozen_parts(
    config: PriorConfig, extras: Extras, products: np.ndarray, item: int
) -> tuple[list[tuple], dict[str, float]]:
    """The rows of the largest reasons and drawbacks, and the sums of all the others."""
    aspects, attributes = extras["aspects"].tolist(), extras["attributes"].tolist()
    praise, complaints = extras["praise"][item], extras["complaints"][item]
    of_aspects, of_attributes = np.split(products, [len(products) - len(attributes)])
    columns = of_aspects.reshape(2 if config.polarity == "separate" else 1, len(aspects))
    totals = columns.sum(0)
    is_drawback = (complaints > 0) & (complaints >= praise)
    credits = np.where(is_drawback, 0, columns[0] if config.prior_side == "item" else totals)

    kinds = np.where(praise > 0, "merit", "interest").tolist()
    reasons: list[tuple] = list(zip(aspects, kinds, credits, praise, complaints, strict=True))
    for name, value in zip(attributes, of_attributes, strict=True):
        reasons.append((name, "attribute", value, None, None))
    reasons = sorted((row for row in reasons if row[2] > 0), key=lambda row: -row[2])
    worst = [n for n in np.lexsort((-totals, praise - complaints)) if is_drawback[n]]
    drawbacks = [(aspects[n], "drawback", 0.0, praise[n], complaints[n]) for n in worst]
    return reasons[:_MOST_REASONS] + drawbacks[:_MOST_DRAWBACKS], {
        "smaller reasons": sum(row[2] for row in reasons[_MOST_REASONS:]),
        "topics of complaints": float((totals - credits).sum()),
    }
