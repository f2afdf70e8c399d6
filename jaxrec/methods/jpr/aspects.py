"""The frozen block of JPR's item vectors: what reviews and attributes say of each item.

Users' weights for it solve the least-squares block's problem. They solve it alone, because beside
free factors the aspects would be left with nothing to explain.
"""

from typing import Any, NamedTuple

import numpy as np

from jaxrec.data.feedback import Feedback
from jaxrec.methods.jpr.config import JPR
from jaxrec.methods.jpr.least_squares import Weighted, user_vectors
from jaxrec.methods.profiles import Description, profile


class Aspects(NamedTuple):
    weighted: Weighted
    description: Description


def describes_items(feedback: Feedback) -> bool:
    return "item" in feedback.attributes or not {"reviews", "aspects"}.isdisjoint(feedback.tables)


def frozen_block(description: Description, item_scales: np.ndarray) -> np.ndarray:
    """The profile, times the root of each item's count: weights alone cannot favour known items."""
    return profile(description) / item_scales[:, None] ** 2


def user_weights(
    config: JPR, weighted: Weighted, block: Any, unit: Any = None, average: Any = None
) -> tuple[np.ndarray, Any, Any]:
    """Each user's weights. Also gives the penalty's unit and the average user, for new users."""
    factors = np.asarray(block) * weighted.scales_of_items[:, None]
    unit = np.float32(np.sum(factors**2) / factors.shape[1] + 1e-12) if unit is None else unit
    weights, average = user_vectors(
        weighted._replace(noise=unit), factors, config.aspect_shrinkage, average
    )
    return config.aspect_weight * np.maximum(weights, 0), unit, average
