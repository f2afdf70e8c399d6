"""The frozen block of JPR's item vectors: what reviews and attributes say of each item.

Users' weights for it solve the least-squares block's problem. They solve it alone, because beside
free factors the aspects would be left with nothing to explain.
"""

import dataclasses
from typing import Self

import numpy as np

from jaxrec.data.feedback import Feedback
from jaxrec.linalg.rows import column_degrees
from jaxrec.linalg.weighted import DeviceMatrix
from jaxrec.methods.features import (
    Description,
    Encoding,
    Frozen,
    describe,
    profile,
)
from jaxrec.methods.features.profiles import require_reviews
from jaxrec.methods.jpr.config import JPR
from jaxrec.methods.jpr.least_squares import Regression

_ENCODING = Encoding(degree_power=0.5)


@dataclasses.dataclass(frozen=True, eq=False, kw_only=True)
class Aspects(Frozen):
    """The items' profiles, and each user's weights for them, of which none is negative."""

    regression: Regression

    @classmethod
    def fit(
        cls, config: JPR, items: Description, degrees: np.ndarray, interest: DeviceMatrix
    ) -> Self:
        """Solves for the weights, with a penalty in units of the mean square of a column."""
        profiles = profile(items, _ENCODING, degrees)
        scales = interest.scaled.layout.columns.get(interest.column_scales)
        unit = np.sum((profiles * scales[:, None]) ** 2) / profiles.shape[1] + 1e-12
        solved, regression = Regression.fit(interest, profiles, config.aspect_shrinkage * unit)
        weights = _weights(config, solved)
        return cls.of(weights, profiles, items, encoding=_ENCODING, regression=regression)

    def new_degrees(self, described: Feedback) -> np.ndarray:
        """As in training, a review counts as some interest in its item."""
        return column_degrees(described.seen)

    def add_items(self, config: JPR, described: Feedback) -> Self:
        grown = super().add_items(config, described)
        return dataclasses.replace(grown, regression=self.regression.with_items(described))

    def fold_in(self, config: JPR, history: Feedback) -> Self:
        solved = self.regression.solve(config, history, self.item_factors)
        return dataclasses.replace(self, user_factors=_weights(config, solved))


def describe_items(config: JPR, feedback: Feedback) -> Description | None:
    """What is known of the items, if anything is and the config gives it a weight."""
    if config.quotations:
        require_reviews(feedback)
    has_text = not {"reviews", "aspects"}.isdisjoint(feedback.tables)
    if not config.aspect_weight or not (has_text or "item" in feedback.attributes):
        return None
    narrow = bool(config.choice_weight)  # The other blocks of descriptions are part of choice.
    description = describe(
        feedback, max_bytes=config.max_bytes, narrow=narrow, quotations=config.quotations
    )
    return None if description.is_blank else description


def _weights(config: JPR, solved: np.ndarray) -> np.ndarray:
    return config.aspect_weight * np.maximum(solved, 0)
