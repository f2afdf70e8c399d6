"""Scores on a rating scale: a user's base rating plus the blocks, clipped to the scale."""

import dataclasses
from typing import TYPE_CHECKING, Any

import numpy as np

from jaxrec.retrieval.blocks import Sum

if TYPE_CHECKING:
    from jaxrec.retrieval.rankers import ClippedRanker, Queries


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

    def scores(self, users: np.ndarray) -> np.ndarray:
        return clip(super().scores(users) + self.base_ratings(users)[:, None], self.rating_range)

    def unknown_item_scores(self, users: np.ndarray) -> np.ndarray:
        return clip(self.base_ratings(users), self.rating_range)

    def queries(self, users: np.ndarray) -> "Queries":
        return super().queries(users), self.base_ratings(users)

    def ranker(self, items: np.ndarray) -> "ClippedRanker":
        from jaxrec.retrieval.rankers import ClippedRanker

        return ClippedRanker(
            **vars(super().ranker(items)), rating_range=self.rating_range, clip=clip
        )


def clip(scores: Any, rating_range: np.ndarray) -> Any:
    """Clips to the scale, but keeps a trace of the excess, so that top items keep their order."""
    low, high = rating_range
    xp = scores.__array_namespace__()
    excess = xp.maximum(scores - high, 0) / (high - low)
    return xp.clip(scores, low, high - 1e-4 * (high - low) / (1 + 10 * excess))
