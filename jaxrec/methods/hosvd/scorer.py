"""The paper's score: a pair's largest reconstructed weight at any level."""

from typing import NamedTuple

import jax
import jax.numpy as jnp

from jaxrec.ops.scorers import Factors, Product, rows_or_zeros


class BestProduct(NamedTuple):
    """The ranker of `LevelFactors`."""

    user_factors: jax.Array
    item_factors: jax.Array
    is_padding: jax.Array

    def __call__(self, users: jax.Array) -> jax.Array:
        # One level at a time, so that memory does not grow with their number.
        def include(best: jax.Array, level: jax.Array) -> tuple[jax.Array, None]:
            return jnp.maximum(best, Product(level, self.item_factors)(users)), None

        lowest = jnp.full((len(users), len(self.item_factors)), -jnp.inf, self.item_factors.dtype)
        best, _ = jax.lax.scan(include, lowest, self.user_factors)
        return jnp.where(self.is_padding[None], -jnp.inf, best)


class LevelFactors(NamedTuple):
    """score = max over levels l of user_factors[l, u] . item_factors[i]"""

    user_factors: jax.Array
    item_factors: jax.Array

    @property
    def shape(self) -> tuple[int, int]:
        return self.user_factors.shape[1], len(self.item_factors)

    def ranker(self, items: jax.Array) -> BestProduct:
        return BestProduct(self.user_factors, self.item_factors[items], items < 0)

    def score_pairs(self, users: jax.Array, items: jax.Array) -> jax.Array:
        chosen = rows_or_zeros(self.item_factors, items)
        by_level = jax.lax.map(
            lambda level: (rows_or_zeros(level, users) * chosen).sum(-1), self.user_factors
        )
        return by_level.max(0)

    def similarity(self) -> Factors:
        biases = jnp.zeros(len(self.item_factors), self.item_factors.dtype)
        return Factors(self.user_factors[0], self.item_factors, biases).similarity()
