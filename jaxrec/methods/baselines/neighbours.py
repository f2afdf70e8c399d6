"""The scorer in which each item listens to its own few neighbours."""

from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from scipy import sparse

from jaxrec.methods.baselines.config import NNGK, ItemKNN
from jaxrec.methods.jpr.config import JPR
from jaxrec.ops.budget import require_fit
from jaxrec.ops.gram import from_table
from jaxrec.ops.history import HistoryProduct
from jaxrec.ops.scorers import rows_or_zeros, taken, unit_rows
from jaxrec.ops.sparse import Rows


class NeighbourProduct(NamedTuple):
    """score = item_biases[i] + sum over n of weights[i, n] history[u, sources[i, n]]

    Attributes:
        values, columns, starts: the history, as compressed sparse rows with unused room at the end.
    """

    values: jax.Array
    columns: jax.Array
    starts: jax.Array
    item_biases: Any
    weights: Any
    sources: Any

    def for_history(self, history: sparse.csr_array) -> "NeighbourProduct":
        """The same neighbours, for other users."""
        return self._replace(**Rows.from_scipy(history)._asdict())

    @property
    def shape(self) -> tuple[int, int]:
        return len(self.starts) - 1, len(self.item_biases)

    def queries(self, users: np.ndarray) -> np.ndarray:
        return users

    def ranker(self, items: np.ndarray) -> "_Ranker":
        tables: Any = taken(self.weights, items), taken(self.sources, items)
        listed = HistoryProduct(*self[:3], taken(self.item_biases, items, -np.inf), *tables)
        return _Ranker(listed, np.zeros((self.shape[1], 0), np.float32))

    def similarity(self) -> "NeighbourProduct":
        """The cosine between two items' weights."""
        weights, sources = unit_rows(np.asarray(self.weights)), np.asarray(self.sources)
        alike = self._replace(item_biases=np.zeros_like(self.item_biases), weights=weights)
        return alike.for_history(from_table(sources, weights, len(sources)))


class _Ranker(NamedTuple):
    """Queries are user positions.

    Attributes:
        listed: the histories, and the biases, weights and sources of the listed items.
        catalogue: an empty row for each item, since compiled code must know how many there are.
    """

    listed: HistoryProduct
    catalogue: Any

    def __call__(self, queries: jax.Array) -> jax.Array:
        *_, biases, weights, sources = self.listed

        def add(histories: jax.Array, part: Rows) -> jax.Array:
            return histories.at[part.columns, part.row_numbers()].add(part.values, mode="drop")

        histories = self.listed.fold(queries, add, jnp.zeros((len(self.catalogue), len(queries))))
        starts = jnp.arange(len(biases) + 1, dtype=jnp.int32) * weights.shape[1]
        return (Rows(weights.ravel(), sources.ravel(), starts) @ histories).T + biases[None]

    def pairs(self, queries: jax.Array, places: jax.Array) -> jax.Array:
        *_, biases, weights, sources = self.listed

        def add(scores: jax.Array, part: Rows) -> jax.Array:
            pairs = part.row_numbers()
            matches = sources[places[pairs]] == part.columns[:, None]
            cells = jnp.where(matches, weights[places[pairs]], 0).sum(1)
            return scores.at[pairs].add(part.values * cells, mode="drop")

        known = jnp.where(places < 0, -1, queries)
        return self.listed.fold(known, add, jnp.zeros(len(known))) + rows_or_zeros(biases, places)


def count_neighbours(
    config: ItemKNN | NNGK | JPR, size: int, noun: str, bytes_each: float = 24
) -> int:
    """How many neighbours each of so many users or items keeps, if they fit."""
    count = min(config.neighbours, size)
    require_fit(
        f"{config.name} with {count:,} neighbours for each of {size:,} {noun}",
        bytes_each * size * count,
        config.max_bytes,
        "Lower neighbours, use als",
    )
    return count
