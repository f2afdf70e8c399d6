"""The scorer of `target="rating"`."""

from typing import NamedTuple

import jax
import jax.numpy as jnp

from jaxrec.ops.scorers import Factors, Product, rows_or_zeros


class Ratings(NamedTuple):
    """score = the biases + user_factors[u] . item_factors[i], clipped to `scale`.

    The item biases are relative to the mean rating, and so are the users'.
    """

    user_factors: jax.Array
    item_factors: jax.Array
    item_biases: jax.Array
    user_biases: jax.Array
    mean: jax.Array
    scale: jax.Array

    @property
    def shape(self) -> tuple[int, int]:
        return self._factors.shape

    def ranker(self, items: jax.Array) -> "_Clipped":
        return _Clipped(self._factors.ranker(items), self.mean + self.user_biases, self.scale)

    def score_pairs(self, users: jax.Array, items: jax.Array) -> jax.Array:
        offsets = self.mean + rows_or_zeros(self.user_biases, users)
        return _clip(self._factors.score_pairs(users, items) + offsets, self.scale)

    def similarity(self) -> Factors:
        return self._factors.similarity()

    @property
    def _factors(self) -> Factors:
        return Factors(self.user_factors, self.item_factors, self.item_biases)


class _Clipped(NamedTuple):
    product: Product
    offsets: jax.Array
    scale: jax.Array

    def __call__(self, users: jax.Array) -> jax.Array:
        scores = self.product(users) + self.offsets[users, None]
        return jnp.where(scores == -jnp.inf, scores, _clip(scores, self.scale))


def _clip(scores: jax.Array, scale: jax.Array) -> jax.Array:
    """Keeps a trace of the excess, so that the items at the top of the scale keep their order."""
    low, high = scale
    excess = jnp.maximum(scores - high, 0) / (high - low)
    ceiling = high - 1e-4 * (high - low) / (1 + 10 * excess)
    return jnp.clip(scores, low, ceiling)


SCORERS = (Ratings,)
