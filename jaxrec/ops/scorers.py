"""The few forms in which every method ends. A scorer is a pytree of arrays."""

from typing import NamedTuple, Protocol

import jax
import jax.numpy as jnp

# Float32 products would otherwise run at reduced precision on GPUs and TPUs.
EXACT = jax.lax.Precision.HIGHEST


class Scorer(Protocol):
    """Scores by position. Callers check positions on the host, because JAX clamps them."""

    @property
    def shape(self) -> tuple[int, int]:
        """The numbers of users and items."""

    def score_all(self, users: jax.Array) -> jax.Array:
        """`[users, items]`: every item's score for each of these users."""

    def score_pairs(self, users: jax.Array, items: jax.Array) -> jax.Array:
        """`[pairs]`. A position of -1 stands for an unknown id, which leaves only the biases."""

    def similarity(self) -> "Scorer":
        """A scorer whose users are the items, and whose scores say how alike two items are."""


class Factors(NamedTuple):
    """score = item_biases[i] + user_factors[u] . item_factors[i]"""

    user_factors: jax.Array
    item_factors: jax.Array
    item_biases: jax.Array

    @property
    def shape(self) -> tuple[int, int]:
        return len(self.user_factors), len(self.item_factors)

    def score_all(self, users: jax.Array) -> jax.Array:
        products = jnp.matmul(self.user_factors[users], self.item_factors.T, precision=EXACT)
        return products + self.item_biases[None]

    def score_pairs(self, users: jax.Array, items: jax.Array) -> jax.Array:
        products = rows_or_zeros(self.user_factors, users) * rows_or_zeros(self.item_factors, items)
        return products.sum(-1) + rows_or_zeros(self.item_biases, items)

    def similarity(self) -> "Factors":
        """The cosine between item factors."""
        lengths = jnp.linalg.norm(self.item_factors, axis=1, keepdims=True)
        directions = self.item_factors / jnp.where(lengths > 0, lengths, 1)
        return Factors(directions, directions, jnp.zeros_like(self.item_biases))


def rows_or_zeros(table: jax.Array, positions: jax.Array) -> jax.Array:
    """The rows at these positions, with zeros for -1."""
    return table.at[positions].get(mode="fill", fill_value=0, wrap_negative_indices=False)


# The names under which saved models know them.
SCORERS: dict[str, type] = {"factors": Factors}
