"""Scorers in the form that the devices run. Tests hold each equal to its scorer's `scores`."""

import abc
import dataclasses
import functools
from collections.abc import Callable, Sequence
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np

from jaxrec.linalg.rows import taken

Queries = Any
"""A pytree of arrays that have a row for each user. Each scorer has its own."""


class Ranker(abc.ABC):
    """A pytree that scores a fixed list of items on the devices."""

    @abc.abstractmethod
    def add_to(self, scores: jax.Array, queries: Queries) -> jax.Array:
        """Adds its own scores to `[queries, items]` of others."""

    @abc.abstractmethod
    def pairs(self, queries: Queries, places: jax.Array) -> jax.Array:
        """Each query's score for one place in the list, where -1 is an unknown item."""


@jax.tree_util.register_dataclass
@dataclasses.dataclass(frozen=True, eq=False)
class Product(Ranker):
    """The ranker of `Factors`. As one more factor, the biases cost no pass over the scores."""

    factors_and_biases: jax.Array | np.ndarray

    @classmethod
    def of(cls, tables: Sequence[tuple[np.ndarray, np.ndarray]], items: np.ndarray) -> "Product":
        """The sum of any number of blocks' factors and biases, as one. Padding scores -inf."""
        biases = np.where(items < 0, np.float32(-np.inf), 0)
        biases += sum(taken(own, items) for _, own in tables)
        return cls(np.column_stack([*(taken(factors, items) for factors, _ in tables), biases]))

    def __call__(self, queries: jax.Array) -> jax.Array:
        return jnp.matmul(_with_one(queries), self.factors_and_biases.T, precision="highest")

    def add_to(self, scores: jax.Array, queries: jax.Array) -> jax.Array:
        return scores + self(queries)

    def pairs(self, queries: jax.Array, places: jax.Array) -> jax.Array:
        return (_with_one(queries) * rows_or_zeros(self.factors_and_biases, places)).sum(-1)


@jax.tree_util.register_dataclass
@dataclasses.dataclass(frozen=True, eq=False)
class SumRanker:
    """Rankers of the same items, each with its own queries."""

    product: Product
    others: tuple[Ranker, ...]

    def __call__(self, queries: Queries) -> jax.Array:
        """The scores of `[queries, items]`."""
        scores = self.product(queries[0])
        for ranker, own in zip(self.others, queries[1], strict=True):
            scores = ranker.add_to(scores, own)
        return scores

    def pairs(self, queries: Queries, places: jax.Array) -> jax.Array:
        """Each query's score for one place in the list, where -1 is an unknown item."""
        each = zip(self.others, queries[1], strict=True)
        scores = (ranker.pairs(own, places) for ranker, own in each)
        return functools.reduce(jnp.add, scores, self.product.pairs(queries[0], places))


@jax.tree_util.register_dataclass
@dataclasses.dataclass(frozen=True, eq=False)
class ClippedRanker(SumRanker):
    """Its queries are those of the blocks, and each user's base rating."""

    rating_range: np.ndarray
    clip: Callable[[jax.Array, np.ndarray], jax.Array] = dataclasses.field(
        metadata={"static": True}
    )

    def __call__(self, queries: Queries) -> jax.Array:
        scores = super().__call__(queries[0]) + queries[1][:, None]
        return jnp.where(scores == -jnp.inf, scores, self.clip(scores, self.rating_range))

    def pairs(self, queries: Queries, places: jax.Array) -> jax.Array:
        return self.clip(super().pairs(queries[0], places) + queries[1], self.rating_range)


def rows_or_zeros(table: jax.Array | np.ndarray, positions: jax.Array) -> jax.Array:
    """On a device, the rows at these positions, with zeros for -1."""
    return (
        jnp.asarray(table).at[positions].get(mode="fill", fill_value=0, wrap_negative_indices=False)
    )


def _with_one(queries: jax.Array) -> jax.Array:
    return jnp.pad(queries, [(0, 0), (0, 1)], constant_values=1)
