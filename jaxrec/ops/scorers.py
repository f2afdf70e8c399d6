"""The few forms in which every method ends. A scorer is a pytree of arrays."""

from typing import NamedTuple, Protocol

import jax
import jax.numpy as jnp
import numpy as np
from numpy.typing import ArrayLike

# Float32 products would otherwise run at reduced precision on GPUs and TPUs.
EXACT = jax.lax.Precision.HIGHEST
_PAIRS_AT_ONCE = 2**12


class Ranker(Protocol):
    """A scorer laid out for whole rows of scores over a fixed list of items."""

    def __call__(self, users: jax.Array) -> jax.Array:
        """`[users, items]`."""


class Scorer(Protocol):
    """Scores by position. Callers check positions on the host, because JAX clamps them."""

    @property
    def shape(self) -> tuple[int, int]:
        """The numbers of users and items."""

    def ranker(self, items: jax.Array) -> Ranker:
        """A pytree that scores these items. A position of -1 is padding, and scores -inf."""

    def score_pairs(self, users: jax.Array, items: jax.Array) -> jax.Array:
        """`[pairs]`. A position of -1 stands for an unknown id, which leaves only the biases."""

    def similarity(self) -> "Scorer":
        """A scorer whose users are the items, and whose scores say how alike two items are."""


class Product(NamedTuple):
    """The ranker of `Factors`."""

    user_factors: jax.Array
    item_factors: jax.Array

    def __call__(self, users: jax.Array) -> jax.Array:
        return jnp.matmul(self.user_factors[users], self.item_factors.T, precision=EXACT)


class Factors(NamedTuple):
    """score = item_biases[i] + user_factors[u] . item_factors[i]"""

    user_factors: jax.Array
    item_factors: jax.Array
    item_biases: jax.Array

    @property
    def shape(self) -> tuple[int, int]:
        if self.item_factors.shape != (len(self.item_biases), self.user_factors.shape[1]):
            raise ValueError("The factors and biases do not fit together.")
        return len(self.user_factors), len(self.item_factors)

    def ranker(self, items: jax.Array) -> "Product":
        # As one more factor, the biases cost no second pass over the scores.
        biases = jnp.where(items < 0, -jnp.inf, self.item_biases[items])
        return Product(
            jnp.pad(self.user_factors, [(0, 0), (0, 1)], constant_values=1),
            jnp.column_stack([self.item_factors[items], biases]),
        )

    def score_pairs(self, users: jax.Array, items: jax.Array) -> jax.Array:
        products = rows_or_zeros(self.user_factors, users) * rows_or_zeros(self.item_factors, items)
        return products.sum(-1) + rows_or_zeros(self.item_biases, items)

    def similarity(self) -> "Factors":
        """The cosine between item factors."""
        lengths = jnp.linalg.norm(self.item_factors, axis=1, keepdims=True)
        directions = self.item_factors / jnp.where(lengths > 0, lengths, 1)
        return Factors(directions, directions, jnp.zeros_like(self.item_biases))


def score_pairs(scorer: Scorer, users: ArrayLike, items: ArrayLike) -> np.ndarray:
    """Scores any number of pairs from the host, in blocks of one size that compile once."""
    pairs = np.array([users, items], np.int32)
    padded = np.pad(pairs, [(0, 0), (0, _PAIRS_AT_ONCE - pairs.shape[1] % _PAIRS_AT_ONCE)])
    blocks = np.split(padded, padded.shape[1] // _PAIRS_AT_ONCE, axis=1)
    return np.concatenate([_score_block(scorer, *block) for block in blocks])[: pairs.shape[1]]


@jax.jit
def _score_block(scorer: Scorer, users: jax.Array, items: jax.Array) -> jax.Array:
    return scorer.score_pairs(users, items)


def rows_or_zeros(table: jax.Array, positions: jax.Array) -> jax.Array:
    """The rows at these positions, with zeros for -1."""
    return table.at[positions].get(mode="fill", fill_value=0, wrap_negative_indices=False)
