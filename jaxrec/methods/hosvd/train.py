"""The recommender: decompose the tensor, and score a pair by its reconstruction."""

import dataclasses
from typing import Self

import jax
import numpy as np
from jax.sharding import Mesh
from scipy import sparse

from jaxrec.data.feedback import Feedback
from jaxrec.linalg.rows import taken
from jaxrec.methods.base import ClosedForm
from jaxrec.methods.blocks import Biases, Blocks, FactorBlock, Part, Question
from jaxrec.methods.hosvd.config import HOSVD
from jaxrec.methods.hosvd.projection import Projection, fit_projection, project
from jaxrec.methods.hosvd.tensor import Axes, Tensor, read_tensor
from jaxrec.retrieval.rankers import Product, Ranker

_LEVEL_SCORES_AT_ONCE = 512


def over_levels(weights: jax.Array) -> jax.Array:
    """The paper's score of a pair, from its reconstructed weights at each level on axis 0."""
    return weights.max(0)


def solve(config: HOSVD, feedback: Feedback, key: jax.Array, mesh: Mesh | None) -> Blocks:
    """Decomposes the tensor. The key starts the iterative eigensolver."""
    (n_users, n_items), (tensor, axes, noise) = feedback.shape, read_tensor(config, feedback)
    projection = fit_projection(config, tensor, (n_users, axes.n_levels, n_items), noise, key, mesh)
    kind = LevelByLevel if config.scoring == "max" else Reconstruction
    block = kind.of(config, tensor, axes, projection, n_users)
    prior = (config.popularity_weight or 0) * feedback.signals.likes / n_users
    return Blocks({"reconstruction": block, "popularity": Biases.of(prior, n_users)})


@dataclasses.dataclass(frozen=True, eq=False, kw_only=True)
class Reconstruction(FactorBlock):
    """The reconstructed tensor, summed over its levels."""

    tensor: Tensor
    axes: Axes
    projection: Projection

    @classmethod
    def of(
        cls, config: HOSVD, tensor: Tensor, axes: Axes, projection: Projection, n_users: int
    ) -> Self:
        """The block for the users of this tensor, whether or not training saw them."""
        users = project(projection, tensor, n_users, config.max_bytes)
        users = users if config.scoring == "max" else users[0]
        items = projection.item_vectors / axes.item_scales[:, None]
        return cls.unbiased(users, items, tensor=tensor, axes=axes, projection=projection)

    def fold_in(self, config: HOSVD, history: Feedback) -> Self:
        tensor, *_ = read_tensor(config, history, self.axes)
        return self.of(config, tensor, self.axes, self.projection, len(history.users))

    def explain(self, name: str, question: Question) -> list[Part]:
        users = np.unique(question.user)
        bounds = np.searchsorted(self.tensor.users, np.array([users, users + 1], np.int32))
        rows: list[np.ndarray] = [np.zeros(0)] * len(question.user)
        columns = rows.copy()
        for user, first, last in zip(users, *bounds, strict=True):
            past, owners = np.unique(self.tensor.items[first:last], return_inverse=True)
            # A weight is linear in the history, so each past item can be projected as a user.
            apart = Tensor(owners, *(column[first:last] for column in self.tensor[1:]))
            factors = project(self.projection, apart, len(past))
            for pair in np.flatnonzero(question.user == user):
                terms = factors @ self.item_factors[question.item[pair]]
                rows[pair], columns[pair] = self.level_shares(terms.sum(1)) @ terms, past
        entries = np.concatenate(rows), np.concatenate(columns), np.cumsum([0, *map(len, rows)])
        return question.past_items(sparse.csr_array(entries, question.liked.shape), None)

    def level_shares(self, weights: np.ndarray) -> np.ndarray:
        """How much each of a pair's weights counts in its score."""
        return np.ones_like(weights)


@dataclasses.dataclass(frozen=True, eq=False, kw_only=True)
class LevelByLevel(Reconstruction):
    """The reconstructed tensor, scored `over_levels`. User factors are `[levels, users, rank]`."""

    @property
    def is_inner_product(self) -> bool:
        return False

    def scores(self, users: np.ndarray) -> np.ndarray:
        levels = (own @ self.item_factors.T + self.item_biases for own in self.queries(users))
        return np.array([over_levels(each) for each in levels], np.float32)

    def queries(self, users: np.ndarray) -> np.ndarray:
        return taken(self.user_factors.swapaxes(0, 1), users)

    def ranker(self, items: np.ndarray) -> Ranker:
        return _LevelRanker(Product.of([(self.item_factors, self.item_biases)], items))

    def level_shares(self, weights: np.ndarray) -> np.ndarray:
        return np.asarray(jax.grad(over_levels)(weights))


@jax.tree_util.register_dataclass
@dataclasses.dataclass(frozen=True, eq=False)
class _LevelRanker(Ranker):
    """It takes a few users at a time, so that its memory does not grow with the levels."""

    product: Product

    def add_to(self, scores: jax.Array, queries: jax.Array) -> jax.Array:
        size = max(min(_LEVEL_SCORES_AT_ONCE // queries.shape[1], len(queries)), 1)
        own = jax.lax.map(lambda user: over_levels(self.product(user)), queries, batch_size=size)
        return scores + own

    def pairs(self, queries: jax.Array, places: jax.Array) -> jax.Array:
        return over_levels(jax.vmap(self.product.pairs, (1, None))(queries, places))


METHOD = ClosedForm(
    solve=solve, takes_mesh=True, block_types=(Reconstruction, LevelByLevel, Biases)
)
