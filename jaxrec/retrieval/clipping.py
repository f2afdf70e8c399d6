"""Scores on a rating scale: a user's base rating plus the blocks, clipped to the scale."""

import dataclasses
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np

from jaxrec.retrieval.blocks import Sum, SumRanker
from jaxrec.retrieval.scorers import Queries


@dataclasses.dataclass(frozen=True, eq=False, kw_only=True)
class Clipped(Sum):
    """A sum of blocks that predicts ratings. An unknown item leaves the user's base rating.

    Attributes:
        rating_range: the lowest and the highest rating.
    """

    rating_range: np.ndarray

    def base_ratings(self, users: np.ndarray) -> np.ndarray:
        """The mean rating plus each user's bias. A position of -1 is an unknown user."""
        raise NotImplementedError

    @property
    def is_inner_product(self) -> bool:
        return False

    def queries(self, users: np.ndarray) -> Queries:
        return super().queries(users), self.base_ratings(users)

    def ranker(self, items: np.ndarray) -> "_ClippedRanker":
        return _ClippedRanker(**vars(super().ranker(items)), rating_range=self.rating_range)


@jax.tree_util.register_dataclass
@dataclasses.dataclass(frozen=True, eq=False)
class _ClippedRanker(SumRanker):
    """Its queries are those of the blocks, and each user's base rating."""

    rating_range: np.ndarray

    def __call__(self, queries: Queries) -> jax.Array:
        scores = super().__call__(queries[0]) + queries[1][:, None]
        return jnp.where(scores == -jnp.inf, scores, clip(scores, self.rating_range))

    def pairs(self, queries: Queries, places: jax.Array) -> jax.Array:
        return clip(super().pairs(queries[0], places) + queries[1], self.rating_range)


def clip(scores: Any, rating_range: np.ndarray) -> Any:
    """Clips to the scale, but keeps a trace of the excess, so that top items keep their order."""
    low, high = rating_range
    excess = (scores - high).clip(0) / (high - low)
    return scores.clip(low, high - 1e-4 * (high - low) / (1 + 10 * excess))
