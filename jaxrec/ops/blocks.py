"""A score as a sum of named blocks."""

import dataclasses
import functools
from collections.abc import Callable
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
import numpy as np

from jaxrec.ops.history import HistoryProduct
from jaxrec.ops.scorers import Factors, Scorer, rows_or_zeros

# From one user's vector and one item's to a number.
ScoreFunction = Callable[[jax.Array, jax.Array], jax.Array]


@jax.tree_util.register_dataclass
@dataclasses.dataclass(frozen=True, eq=False)
class Scored:
    """score = weight (item_biases[i] + function(user_factors[u], item_factors[i]))"""

    user_factors: Any
    item_factors: Any
    item_biases: Any
    weight: Any
    function: ScoreFunction = dataclasses.field(metadata={"static": True})

    @property
    def factors(self) -> Factors:
        return Factors(self.user_factors, self.item_factors, self.item_biases)

    @property
    def shape(self) -> tuple[int, int]:
        return self.factors.shape

    def queries(self, users: np.ndarray) -> np.ndarray:
        return self.factors.queries(users)

    def ranker(self, items: np.ndarray) -> "_ScoredRanker":
        return _ScoredRanker(self.factors.ranker(items)[0], self.weight, self.function)

    def similarity(self) -> Factors:
        return self.factors.similarity()


@jax.tree_util.register_dataclass
@dataclasses.dataclass(frozen=True, eq=False)
class _ScoredRanker:
    """A user or an item whose vector is all zeros is unknown, and gets only the bias."""

    factors_and_biases: Any
    weight: Any
    function: ScoreFunction = dataclasses.field(metadata={"static": True})

    def __call__(self, queries: jax.Array) -> jax.Array:
        of_one_user = jax.vmap(self._score, (None, 0))
        return jax.lax.map(lambda p: of_one_user(p, self.factors_and_biases), queries, batch_size=8)

    def onto(self, scores: jax.Array, queries: jax.Array) -> jax.Array:
        return scores + self(queries)

    def pairs(self, queries: jax.Array, places: jax.Array) -> jax.Array:
        return jax.vmap(self._score)(queries, rows_or_zeros(self.factors_and_biases, places))

    def _score(self, user: jax.Array, item_and_bias: jax.Array) -> jax.Array:
        item, bias = item_and_bias[:-1], item_and_bias[-1]
        with jax.default_matmul_precision("highest"):
            score = self.function(user, item)
        return self.weight * (bias + jnp.where(user.any() & item.any(), score, 0))


Block = Factors | Scored | HistoryProduct


@jax.tree_util.register_dataclass
@dataclasses.dataclass(frozen=True, eq=False)
class Blocks:
    """The sum of its blocks' scores. All those that are `Factors` are scored as one product.

    Attributes:
        blocks: by name. At least one is `Factors`, and a `HistoryProduct` is sparse with no biases.
    """

    blocks: dict[str, Any]

    @property
    def shape(self) -> tuple[int, int]:
        (shape,) = {block.shape for block in self.blocks.values()}
        return shape

    @property
    def user_factors(self) -> np.ndarray:
        """The factor blocks' user vectors, side by side."""
        return np.hstack([block.user_factors for block in self._factors])

    @property
    def item_factors(self) -> np.ndarray:
        """Their item vectors."""
        return np.hstack([block.item_factors for block in self._factors])

    @property
    def item_biases(self) -> np.ndarray:
        """The sum of their biases."""
        return np.sum([block.item_biases for block in self._factors], axis=0)

    def simplest(self) -> Scorer:
        """The same scores as plain `Factors`, if there is no other kind of block."""
        if self._others:
            return self
        return Factors(self.user_factors, self.item_factors, self.item_biases)

    def queries(self, users: np.ndarray) -> Any:
        vectors = np.hstack([block.queries(users) for block in self._factors])
        return vectors, *(block.queries(users) for block in self._others)

    def ranker(self, items: np.ndarray) -> "_Sum":
        product = Factors(None, self.item_factors, self.item_biases).ranker(items)
        return _Sum((product, *(block.ranker(items) for block in self._others)))

    def similarity(self) -> Scorer:
        """The cosine between the items' vectors, or without any, what the neighbours say."""
        scored = [block.item_factors for block in self._others if isinstance(block, Scored)]
        vectors = np.hstack([self.item_factors, *scored])
        if self._others and not vectors.any():
            return self._others[0].similarity()
        return Factors(None, vectors, None).similarity()

    @property
    def _factors(self) -> list[Factors]:
        return [block for _, block in sorted(self.blocks.items()) if isinstance(block, Factors)]

    @property
    def _others(self) -> list[Scored | HistoryProduct]:
        return [block for _, block in sorted(self.blocks.items()) if not isinstance(block, Factors)]


class _Sum(NamedTuple):
    """Rankers of the same items, each with its own queries. All but the first add `onto` scores."""

    rankers: tuple[Any, ...]

    def __call__(self, queries: Any) -> jax.Array:
        scores = self.rankers[0](queries[0])
        for ranker, own in zip(self.rankers[1:], queries[1:], strict=True):
            scores = ranker.onto(scores, own)
        return scores

    def pairs(self, queries: Any, places: jax.Array) -> jax.Array:
        each = zip(self.rankers, queries, strict=True)
        return functools.reduce(jnp.add, (ranker.pairs(own, places) for ranker, own in each))
