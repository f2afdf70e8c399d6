"""The paper's score: a pair's largest reconstructed weight at any level."""

from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
import numpy as np

from jaxrec.ops.scorers import Factors, Product, taken


class LevelFactors(NamedTuple):
    """score = max over levels l of user_factors[l, u] . item_factors[i] + item_biases[i]"""

    user_factors: Any
    item_factors: Any
    item_biases: Any

    @property
    def shape(self) -> tuple[int, int]:
        return self.user_factors.shape[1], len(self.item_factors)

    def queries(self, users: np.ndarray) -> np.ndarray:
        return taken(np.asarray(self.user_factors).swapaxes(0, 1), users)

    def ranker(self, items: np.ndarray) -> "_BestLevel":
        return _BestLevel(self._first_level.ranker(items))

    def similarity(self) -> Factors:
        return self._first_level.similarity()

    @property
    def _first_level(self) -> Factors:
        return Factors(self.user_factors[0], self.item_factors, self.item_biases)


class _BestLevel(NamedTuple):
    """Takes one level at a time, so that the memory for scores does not grow with their number."""

    product: Product

    def __call__(self, queries: jax.Array) -> jax.Array:
        def include(best: jax.Array, level: jax.Array) -> tuple[jax.Array, None]:
            return jnp.maximum(best, self.product(level)), None

        levels = queries.swapaxes(0, 1)
        return jax.lax.scan(include, self.product(levels[0]), levels[1:])[0]

    def pairs(self, queries: jax.Array, places: jax.Array) -> jax.Array:
        return jax.vmap(self.product.pairs, (1, None))(queries, places).max(0)
