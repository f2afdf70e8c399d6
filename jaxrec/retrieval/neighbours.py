"""Scores that are each user's sparse history times a matrix of weights, dense or sparse."""

import dataclasses
from typing import TYPE_CHECKING, Self

import numpy as np
from scipy import sparse

from jaxrec.linalg.rows import resized, unit_sparse_rows
from jaxrec.retrieval.scorers import Scorer

if TYPE_CHECKING:
    from jaxrec.retrieval.rankers import Ranker

# SciPy's product may first copy all the weights, which so few users do not repay.
_FEW_USERS = 8


@dataclasses.dataclass(frozen=True, eq=False)
class Neighbours(Scorer):
    """score = sum over j of history[u, j] weights[j, i], where j is an item or another user."""

    history: sparse.csr_array
    weights: sparse.csr_array | np.ndarray

    @property
    def shape(self) -> tuple[int, int]:
        if self.history.shape[1] != self.weights.shape[0]:
            raise ValueError("The histories and weights do not fit together.")
        return self.history.shape[0], self.weights.shape[1]

    def scores(self, users: np.ndarray) -> np.ndarray:
        if len(users) > _FEW_USERS:
            scores = self.history[users.clip(0)] @ self.weights
            scores = scores.toarray() if sparse.issparse(scores) else scores
            return scores.astype(np.float32) * (users >= 0)[:, None]
        scores, starts = np.zeros((len(users), self.shape[1]), np.float32), self.history.indptr
        for row, user in zip(scores, users, strict=True):
            own = slice(starts[user], starts[user + 1]) if user >= 0 else slice(0)
            row += self.history.data[own] @ self.weights[self.history.indices[own]]
        return scores

    def queries(self, users: np.ndarray) -> np.ndarray:
        return users

    def ranker(self, items: np.ndarray) -> "Ranker":
        from jaxrec.retrieval.history_rankers import ranker_of

        return ranker_of(self.history, self.weights, items)

    def similarity(self) -> "Neighbours":
        """The cosine between columns of sparse weights; of dense ones, the weights themselves."""
        if isinstance(self.weights, np.ndarray):
            return Neighbours(sparse.eye_array(self.shape[1], format="csr"), self.weights)
        items = unit_sparse_rows(self.weights.T.tocsr())
        return Neighbours(items, items.T.tocsr())

    def padded(self, n_items: int) -> Self:
        """The same with items added up to this number, for sparse weights between items."""
        history = resized(self.history, self.shape[0], n_items)
        weights = resized(self.weights, n_items, n_items)
        return dataclasses.replace(self, history=history, weights=weights)
