"""The least-squares block: factors that fit every cell, with unseen ones as weak zeros.

    sum over all u, i of (target_ui - p_u . q_i)^2 / sqrt(n_u n_i)  +  a penalty

The weights are a product of a user's and an item's part, so they fold into the matrix and the
factors. Alternating least squares then takes two sparse products and two small solves a sweep.
"""

import dataclasses
from typing import Self

import jax
import jax.numpy as jnp
import numpy as np
from jax.typing import ArrayLike
from scipy import sparse

from jaxrec.data.feedback import Feedback
from jaxrec.linalg.weighted import DeviceMatrix, WeightedMatrix
from jaxrec.methods.blocks import FactorBlock, Part, Question
from jaxrec.methods.jpr.config import JPR
from jaxrec.sharding import Layout

DEGREE_POWER = 0.25
# The weight of the average user in everyone's vector. It speaks for those with no history.
_PRIOR = 0.02


def interest_of(config: JPR, feedback: Feedback) -> sparse.csr_array:
    """The users x items that the blocks of choice learn from."""
    assert config.dislike_weight is not None
    return feedback.signals.interest(config.use_dislikes, config.dislike_weight)


def sweep(
    interest: DeviceMatrix, item_factors: jax.Array, shrinkage: float
) -> tuple[jax.Array, jax.Array]:
    """Solves for the users and then for the items. Gives the items' factors and the loss."""
    penalty = shrinkage * interest.penalty_unit
    user_factors, _ = interest.ridge(item_factors, penalty)
    item_factors, sums = interest.T.ridge(user_factors, penalty)
    energy = jnp.sum(interest.scaled.by_row.values**2)
    return item_factors, energy - jnp.sum(item_factors * sums) + penalty * jnp.sum(user_factors**2)


@dataclasses.dataclass(frozen=True, eq=False)
class Regression:
    """The ridge regression of a user's interest on the item vectors, as training set it up.

    Attributes:
        item_scales: n_i^-1/4.
        penalty: the ridge.
        average_user: the mean of the users' solutions, and last that of their own items' scores.
    """

    item_scales: np.ndarray
    penalty: float
    average_user: np.ndarray

    @classmethod
    def fit(
        cls, interest: DeviceMatrix, item_vectors: np.ndarray, penalty: float
    ) -> tuple[np.ndarray, "Regression"]:
        """The training users' vectors, and the regression for new ones."""
        users, items = interest.scaled.layout
        vectors, average = _user_vectors(interest, items.put(item_vectors), penalty, None)
        scales = items.get(interest.column_scales)
        return users.get(vectors), cls(scales, float(penalty), np.asarray(average))

    def solve(self, config: JPR, history: Feedback, item_vectors: np.ndarray) -> np.ndarray:
        """The vectors of new users."""
        layout, interest = Layout.of(history.shape), interest_of(config, history)
        weighted = WeightedMatrix.of(interest, DEGREE_POWER, self.item_scales)
        known = layout.columns.put(item_vectors), self.penalty, self.average_user
        return layout.rows.get(_user_vectors(weighted.on_devices(layout), *known)[0])

    def with_items(self, described: Feedback) -> "Regression":
        """The regression with new items, whose reviews count as their degrees."""
        scales = WeightedMatrix.of(described.seen, DEGREE_POWER).column_scales
        return dataclasses.replace(self, item_scales=np.append(self.item_scales, scales))


@dataclasses.dataclass(frozen=True, eq=False, kw_only=True)
class LeastSquares(FactorBlock):
    """The fitted factors, each side times the root of `weight`."""

    weight: float
    regression: Regression

    @classmethod
    def of(cls, config: JPR, interest: DeviceMatrix, scaled_items: jax.Array) -> Self:
        """The block for the item factors that `sweep` gave."""
        columns, weight = interest.scaled.layout.columns, config.block_weights["least_squares"]
        items = columns.get(scaled_items) / columns.get(interest.column_scales)[:, None]
        penalty = config.choice_shrinkage * float(interest.penalty_unit)
        users, regression = Regression.fit(interest, items, penalty)
        sides = weight**0.5 * users, weight**0.5 * items
        return cls.unbiased(*sides, weight=weight, regression=regression)

    @property
    def item_vectors(self) -> np.ndarray:
        """The items' factors without the weight."""
        return self.item_factors / self.weight**0.5

    def fold_in(self, config: JPR, history: Feedback) -> Self:
        users = self.weight**0.5 * self.regression.solve(config, history, self.item_vectors)
        return dataclasses.replace(self, user_factors=users)

    def add_items(self, config: JPR, described: Feedback) -> Self:
        grown = super().add_items(config, described)
        return dataclasses.replace(grown, regression=self.regression.with_items(described))

    def explain(self, name: str, question: Question) -> list[Part]:
        return super().explain("choice", question)


@jax.jit
def _user_vectors(
    interest: DeviceMatrix, item_vectors: jax.Array, penalty: ArrayLike, average: ArrayLike | None
) -> tuple[jax.Array, jax.Array]:
    """Each user's solution, scaled so that the user's own items score about 1, and the average.

    Light and heavy users then strike the same balance between the blocks.
    """
    users, scales = interest.scaled.layout.rows, interest.column_scales[:, None]
    factors, sums = interest.ridge(item_vectors * scales, penalty)
    totals = interest.scaled @ scales
    own_scores = (factors * sums).sum(1, keepdims=True) / jnp.maximum(totals, 1e-30)
    vectors = jnp.hstack([factors, own_scores]) / interest.row_scales[:, None]
    average = vectors.sum(0) / users.size if average is None else jnp.asarray(average)
    vectors += _PRIOR * average[None]
    scaled = vectors[:, :-1] / jnp.maximum(vectors[:, -1:], 1e-30)
    return users.place(scaled), users.devices.replicate(average)
