"""The frozen block of JPR's item vectors: what reviews and attributes say of each item.

Users' weights for it solve the same all-cells problem as the choice factors. They solve it alone,
because beside free factors the aspects would be left with nothing to explain.
"""

from typing import Any, NamedTuple

import numpy as np

from jaxrec.data.feedback import Feedback
from jaxrec.methods.jpr.choice import Choices, user_vectors
from jaxrec.methods.jpr.config import JPR
from jaxrec.methods.profiles import Description, profile


class Aspects(NamedTuple):
    choices: Choices
    description: Description


def describes_items(feedback: Feedback) -> bool:
    return "item" in feedback.attributes or not {"reviews", "aspects"}.isdisjoint(feedback.tables)


def frozen_block(description: Description, item_scales: np.ndarray) -> np.ndarray:
    """The profile, times the root of each item's count: tastes alone cannot favour known items."""
    return profile(description) / item_scales[:, None] ** 2


def user_weights(
    config: JPR, choices: Choices, block: Any, unit: Any = None, average: Any = None
) -> tuple[np.ndarray, Any, Any]:
    """Each user's weights. Also gives the penalty's unit and the average user, for new users."""
    factors = np.asarray(block) * choices.scales_of_items[:, None]
    unit = np.float32(np.sum(factors**2) / factors.shape[1] + 1e-12) if unit is None else unit
    weights, average = user_vectors(
        choices._replace(noise=unit), factors, config.aspect_shrinkage, average
    )
    return config.aspect_weight * np.maximum(weights, 0), unit, average
