"""What it takes to score users against items, and the commonest way to: a product of factors.

A scorer's arrays stay on the host. To score, what it knows of the items goes to the devices as a
ranker, and users follow a batch at a time, as queries.
"""

import abc
import dataclasses
from typing import Any, ClassVar, Self

import jax
import jax.numpy as jnp
import numpy as np

from jaxrec.linalg.rows import rows_or_zeros, taken, unit_rows
from jaxrec.padding import pad_to

Queries = Any
"""A pytree of arrays that have a row for each user. Each scorer has its own."""
_PAIRS_AT_ONCE = 2**12


class Ranker(abc.ABC):
    """A pytree that scores a fixed list of items on the devices."""

    @abc.abstractmethod
    def add_to(self, scores: jax.Array, queries: Queries) -> jax.Array:
        """Adds its own scores to `[queries, items]` of others."""

    @abc.abstractmethod
    def pairs(self, queries: Queries, places: jax.Array) -> jax.Array:
        """Each query's score for one place in the list, where -1 is an unknown item."""


class Scorer(abc.ABC):
    """Scores by position. Callers check positions on the host, because JAX clamps them."""

    @property
    @abc.abstractmethod
    def shape(self) -> tuple[int, int]:
        """The numbers of users and items."""

    @abc.abstractmethod
    def queries(self, users: np.ndarray) -> Queries:
        """What the ranker needs of these users. A position of -1 is an unknown user."""

    @abc.abstractmethod
    def ranker(self, items: np.ndarray) -> Ranker:
        """The ranker for these items, which may end in padding of -1."""

    @abc.abstractmethod
    def similarity(self) -> "Scorer":
        """A scorer whose users are the items, and whose scores say how alike two items are."""

    @abc.abstractmethod
    def padded(self, n_items: int) -> Self:
        """The same with items added up to this number, which score 0."""

    @property
    def is_inner_product(self) -> bool:
        """Whether a score is just `item_biases[i] + user_factors[u] @ item_factors[i]`."""
        return False


@dataclasses.dataclass(frozen=True, eq=False)
class Factors(Scorer):
    """score = item_biases[i] + user_factors[u] . item_factors[i]

    Attributes:
        item_tables: the names of the fields that have a row for each item.
    """

    item_tables: ClassVar[tuple[str, ...]] = "item_factors", "item_biases"

    user_factors: np.ndarray
    item_factors: np.ndarray
    item_biases: np.ndarray

    @classmethod
    def unbiased(cls, user_factors: np.ndarray, item_factors: np.ndarray, **fields: Any) -> Self:
        """Factors whose biases are all 0."""
        return cls(user_factors, item_factors, np.zeros(len(item_factors), np.float32), **fields)

    @property
    def shape(self) -> tuple[int, int]:
        *_, n_users, width = self.user_factors.shape
        if self.item_factors.shape != (len(self.item_biases), width):
            raise ValueError("The factors and biases do not fit together.")
        return n_users, len(self.item_factors)

    @property
    def is_inner_product(self) -> bool:
        return True

    def queries(self, users: np.ndarray) -> np.ndarray:
        return taken(self.user_factors, users)

    def ranker(self, items: np.ndarray) -> Ranker:
        return Product.of([self], items)

    def similarity(self) -> "Factors":
        return cosines(self.item_factors)

    def padded(self, n_items: int) -> Self:
        tables = {name: getattr(self, name) for name in self.item_tables}
        longer = {name: pad_to(t, n_items) for name, t in tables.items() if t is not None}
        return dataclasses.replace(self, **longer)

    def dot(self, users: np.ndarray, items: np.ndarray) -> np.ndarray:
        """The products of the vectors of these pairs of known users and items, on the host."""
        products = np.zeros(len(users))
        for start in range(0, len(users), _PAIRS_AT_ONCE):
            some = slice(start, start + _PAIRS_AT_ONCE)
            vectors = self.user_factors[users[some]], self.item_factors[items[some]]
            products[some] = np.einsum("ij,ij->i", *vectors, dtype=float)
        return products


@jax.tree_util.register_dataclass
@dataclasses.dataclass(frozen=True, eq=False)
class Product(Ranker):
    """The ranker of `Factors`. As one more factor, the biases cost no pass over the scores."""

    factors_and_biases: jax.Array | np.ndarray

    @classmethod
    def of(cls, blocks: list[Factors], items: np.ndarray) -> "Product":
        """The sum of any number of blocks, as one product. Padding scores -inf."""
        biases = np.where(items < 0, np.float32(-np.inf), 0)
        biases += sum(taken(block.item_biases, items) for block in blocks)
        return cls(np.column_stack([*(taken(b.item_factors, items) for b in blocks), biases]))

    def __call__(self, queries: jax.Array) -> jax.Array:
        return jnp.matmul(_with_one(queries), self.factors_and_biases.T, precision="highest")

    def add_to(self, scores: jax.Array, queries: jax.Array) -> jax.Array:
        return scores + self(queries)

    def pairs(self, queries: jax.Array, places: jax.Array) -> jax.Array:
        return (_with_one(queries) * rows_or_zeros(self.factors_and_biases, places)).sum(-1)


def cosines(vectors: np.ndarray) -> Factors:
    """A scorer of the cosine between any two of these vectors."""
    directions = unit_rows(vectors)
    return Factors.unbiased(directions, directions)


def _with_one(queries: jax.Array) -> jax.Array:
    return jnp.pad(queries, [(0, 0), (0, 1)], constant_values=1)
