"""The scorer of `target="rating"`."""

from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
import numpy as np

from jaxrec.ops.scorers import Factors, Product, taken


class Ratings(NamedTuple):
    """score = the biases + user_factors[u] . item_factors[i], clipped to `scale`.

    The item biases are relative to the mean rating, and so are the users'.
    """

    user_factors: Any
    item_factors: Any
    item_biases: Any
    user_biases: Any
    mean: Any
    scale: Any

    @property
    def shape(self) -> tuple[int, int]:
        return self._factors.shape

    def queries(self, users: np.ndarray) -> np.ndarray:
        offsets = np.asarray(self.mean) + taken(self.user_biases, users)
        return np.column_stack([self._factors.queries(users), offsets])

    def ranker(self, items: np.ndarray) -> "_Clipped":
        return _Clipped(self._factors.ranker(items), self.scale)

    def similarity(self) -> Factors:
        return self._factors.similarity()

    @property
    def _factors(self) -> Factors:
        return Factors(self.user_factors, self.item_factors, self.item_biases)


class _Clipped(NamedTuple):
    """A query ends in its user's base rating."""

    product: Product
    scale: jax.Array

    def __call__(self, queries: jax.Array) -> jax.Array:
        scores = self.product(queries[:, :-1]) + queries[:, -1:]
        return jnp.where(scores == -jnp.inf, scores, self._clip(scores))

    def pairs(self, queries: jax.Array, places: jax.Array) -> jax.Array:
        return self._clip(self.product.pairs(queries[:, :-1], places) + queries[:, -1])

    def _clip(self, scores: jax.Array) -> jax.Array:
        """Keeps a trace of the excess, so that items at the top of the scale keep their order."""
        low, high = self.scale
        excess = jnp.maximum(scores - high, 0) / (high - low)
        ceiling = high - 1e-4 * (high - low) / (1 + 10 * excess)
        return jnp.clip(scores, low, ceiling)


SCORERS = (Ratings,)
