"""The few forms in which every method ends.

A scorer is a named tuple of arrays, which stay on the host. To score, what it knows of the items
goes to the devices as a ranker, and users follow a block at a time, as queries.
"""

from typing import Any, NamedTuple, Protocol

import jax
import jax.numpy as jnp
import numpy as np

# Float32 products would otherwise run at reduced precision on GPUs and TPUs.
EXACT = jax.lax.Precision.HIGHEST


class Ranker(Protocol):
    """A pytree that scores a fixed list of items."""

    def __call__(self, queries: jax.Array) -> jax.Array:
        """`[queries, items]`."""

    def pairs(self, queries: jax.Array, places: jax.Array) -> jax.Array:
        """Each query's score for one place in the list, where -1 is an unknown item."""


class Scorer(Protocol):
    """Scores by position. Callers check positions on the host, because JAX clamps them."""

    @property
    def shape(self) -> tuple[int, int]:
        """The numbers of users and items."""

    def queries(self, users: np.ndarray) -> np.ndarray:
        """A row for each user. A position of -1 is an unknown user, who has only the biases."""

    def ranker(self, items: np.ndarray) -> Ranker:
        """For these items. A position of -1 is padding, and scores -inf."""

    def similarity(self) -> "Scorer":
        """A scorer whose users are the items, and whose scores say how alike two items are."""


class Product(NamedTuple):
    """The ranker of `Factors`. As one more factor, the biases cost no pass over the scores."""

    factors_and_biases: Any

    def __call__(self, queries: jax.Array) -> jax.Array:
        return jnp.matmul(_with_one(queries), self.factors_and_biases.T, precision=EXACT)

    def pairs(self, queries: jax.Array, places: jax.Array) -> jax.Array:
        return (_with_one(queries) * rows_or_zeros(self.factors_and_biases, places)).sum(-1)


class Factors(NamedTuple):
    """score = item_biases[i] + user_factors[u] . item_factors[i]"""

    user_factors: Any
    item_factors: Any
    item_biases: Any

    @property
    def shape(self) -> tuple[int, int]:
        if self.item_factors.shape != (len(self.item_biases), self.user_factors.shape[1]):
            raise ValueError("The factors and biases do not fit together.")
        return len(self.user_factors), len(self.item_factors)

    def queries(self, users: np.ndarray) -> np.ndarray:
        return taken(self.user_factors, users)

    def ranker(self, items: np.ndarray) -> Product:
        columns = taken(self.item_factors, items), taken(self.item_biases, items, -np.inf)
        return Product(np.column_stack(columns))

    def similarity(self) -> "Factors":
        """The cosine between item factors."""
        directions = unit_rows(np.asarray(self.item_factors))
        return Factors(directions, directions, np.zeros(len(directions), np.float32))


def taken(table: Any, positions: np.ndarray, fill: float = 0) -> np.ndarray:
    """On the host, the rows at these positions, with `fill` for -1."""
    rows = np.asarray(table)[positions]
    rows[positions < 0] = fill
    return rows


def rows_or_zeros(table: jax.Array, positions: jax.Array) -> jax.Array:
    """On a device, the rows at these positions, with zeros for -1."""
    return table.at[positions].get(mode="fill", fill_value=0, wrap_negative_indices=False)


def unit_rows(matrix: np.ndarray) -> np.ndarray:
    """Rows of zeros stay as they are."""
    lengths = np.sqrt(np.einsum("ij,ij->i", matrix, matrix, dtype=np.float64))
    return matrix / np.where(lengths > 0, lengths, 1).astype(matrix.dtype)[:, None]


def _with_one(queries: jax.Array) -> jax.Array:
    return jnp.pad(queries, [(0, 0), (0, 1)], constant_values=1)
