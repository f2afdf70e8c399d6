"""The baseline for ratings: mean + b_u + b_i, by ridge regression on the observed cells."""

import dataclasses
from typing import Self

import jax
import numpy as np
import pandas as pd
from jax.sharding import Mesh
from scipy import sparse
from scipy.sparse.linalg import lsqr

from jaxrec.data.feedback import Feedback
from jaxrec.data.signals import rated_rows
from jaxrec.errors import InputError
from jaxrec.linalg.rows import taken
from jaxrec.methods.base import ClosedForm
from jaxrec.methods.baselines.config import RatingBiases
from jaxrec.methods.blocks import Biases, Blocks, Part, Question
from jaxrec.methods.parts import RATING_PARTS, rating_parts
from jaxrec.retrieval.clipping import Clipped


def solve(config: RatingBiases, feedback: Feedback, key: jax.Array, mesh: Mesh | None) -> Blocks:
    """Solves for all biases at once."""
    ratings, (n_users, n_items) = _ratings(feedback), feedback.shape
    if ratings.empty:
        raise InputError("biases needs ratings with values. Without them, use popularity.")
    mean, columns = ratings.rating.mean(), np.column_stack([ratings.user, n_users + ratings.item])
    entries = np.ones(columns.size), columns.ravel(), np.arange(0, columns.size + 1, 2)
    design = sparse.csr_array(entries, (len(ratings), n_users + n_items))
    biases = lsqr(design, ratings.rating.to_numpy() - mean, config.regularization**0.5)[0]
    of_users, of_items = np.split(biases.astype(np.float32), [n_users])
    low, high = ratings.rating.min(), ratings.rating.max()
    return MeanAndBiases(
        {"item_bias": Biases.of(of_items, n_users)},
        mean=mean,
        user_biases=of_users,
        rating_range=np.array([low, high if high > low else low + 1], np.float32),
    )


@dataclasses.dataclass(frozen=True, eq=False, kw_only=True)
class MeanAndBiases(Blocks, Clipped):
    """The mean rating, a user's bias and an item's, clipped to the scale."""

    baseline_parts = RATING_PARTS

    mean: float
    user_biases: np.ndarray

    def base_ratings(self, users: np.ndarray) -> np.ndarray:
        return np.float32(self.mean) + taken(self.user_biases, users)

    def fold_in(self, config: RatingBiases, history: Feedback) -> Self:
        ratings, n_users = _ratings(history), len(history.users)
        residuals = ratings.rating - self.mean - self.item_biases[ratings.item]
        totals, counts = (np.bincount(ratings.user, w, n_users) for w in (residuals, None))
        biases = (totals / (counts + config.regularization)).astype(np.float32)
        return dataclasses.replace(super().fold_in(config, history), user_biases=biases)

    def parts(self, question: Question) -> list[Part]:
        biases = self.user_biases[question.user], self.item_biases[question.item]
        return [*rating_parts(self.mean, *biases, self.rating_range), *super().parts(question)]


def _ratings(feedback: Feedback) -> pd.DataFrame:
    ratings = rated_rows(feedback.tables, feedback.settled().rating_scale)
    if "rating" not in ratings:
        ratings = pd.DataFrame({"user": [], "item": [], "rating": []}, dtype=np.int32)
    return ratings.astype({"rating": float}).sort_values(["user", "item"])


METHOD = ClosedForm(solve=solve, block_types=(MeanAndBiases, Biases))
