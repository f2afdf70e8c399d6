"""The devices' kernels for sparse histories times a matrix of weights, dense or sparse."""

import abc
import dataclasses
from collections.abc import Callable
from typing import NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from scipy import sparse

from jaxrec.linalg.rows import column_degrees, cut_rows, resized
from jaxrec.linalg.sparse import Rows, row_numbers
from jaxrec.padding import padded, round_up
from jaxrec.retrieval.rankers import Ranker
from jaxrec.sharding import Devices, on_cpu

_TERMS_AT_ONCE, _ROWS_AT_ONCE = 2**16, 2**11
# Sparse weights are made dense if that is quicker, and takes at most so many cells.
_MOST_DENSE_CELLS, _CELLS_FOR_A_SCATTERED_TERM = 2**25, 20


def ranker_of(
    matrix: sparse.csr_array, weights: sparse.csr_array | np.ndarray, items: np.ndarray
) -> Ranker:
    """The quicker kernel for these histories and items."""
    history = Rows.from_shards([matrix], round_up(matrix.shape[0]), Devices())
    listed = items[items >= 0]
    if not np.array_equal(listed, np.arange(weights.shape[1])):
        weights = weights[:, listed]
    if isinstance(weights, np.ndarray):
        return _Dense(history, weights)
    lengths = np.diff(weights.indptr)
    usual_length = column_degrees(matrix) @ lengths / max(matrix.nnz, 1)
    is_small = round_up(len(lengths)) * len(items) <= _MOST_DENSE_CELLS
    if is_small and _CELLS_FOR_A_SCATTERED_TERM * usual_length >= len(listed):
        return _Dense(history, resized(weights, round_up(len(lengths)), len(items)).toarray())
    return _Scattered.of(history, weights, whole_rows=lengths.max() <= 2 * usual_length)


class _Chunk(NamedTuple):
    """A fixed number of the entries of some rows, in order.

    Attributes:
        entries: their places in the whole matrix.
        rows: which of the rows each belongs to. Padding has one that is out of range.
        starts: where each row starts among them, and where the last ends.
    """

    entries: jax.Array
    rows: jax.Array
    starts: jax.Array

    def take(self, table: jax.Array | np.ndarray, fill: int = 0) -> jax.Array:
        """A number of the matrix's for each entry, and `fill` for the padding."""
        is_real = self.rows < len(self.starts) - 1
        return jnp.where(is_real, jnp.asarray(table)[self.entries], fill)


def _fold(
    starts: jax.Array | np.ndarray,
    rows: jax.Array,
    size: int,
    add: Callable[[jax.Array, _Chunk], jax.Array],
    total: jax.Array,
) -> jax.Array:
    """Adds up the entries of some compressed sparse rows, `size` at a time. Row -1 is empty.

    The work follows the rows' total length, whatever the longest.
    """
    firsts, ends = jnp.asarray(starts)[rows], jnp.asarray(starts)[rows + 1]
    bounds = jnp.pad(jnp.where(rows < 0, 0, ends - firsts).cumsum(), (1, 0))

    def add_chunk(number: jax.Array, total: jax.Array) -> jax.Array:
        own_starts = jnp.clip(bounds - number * size, 0, size).astype(jnp.int32)
        owners = row_numbers(own_starts, size)
        entries = number * size + jnp.arange(size) + (firsts - bounds[:-1])[owners]
        return add(total, _Chunk(entries, owners, own_starts))

    return jax.lax.fori_loop(0, -(-bounds[-1] // size), add_chunk, total)


@dataclasses.dataclass(frozen=True, eq=False)
class _HistoryRanker(Ranker):
    """A ranker whose queries are positions among the rows of `history`."""

    history: Rows

    @abc.abstractmethod
    def look_up(self, rows: jax.Array, places: jax.Array) -> jax.Array:
        """The weights at these cells."""

    def pairs(self, queries: jax.Array, places: jax.Array) -> jax.Array:
        def add(scores: jax.Array, chunk: _Chunk) -> jax.Array:
            weights = self.look_up(chunk.take(self.history.columns), places[chunk.rows])
            return scores.at[chunk.rows].add(chunk.take(self.history.values) * weights, mode="drop")

        users, zeros = jnp.where(places < 0, -1, queries), jnp.zeros(len(places), jnp.float32)
        return _fold(self.history.starts, users, _TERMS_AT_ONCE, add, zeros)


@jax.tree_util.register_dataclass
@dataclasses.dataclass(frozen=True, eq=False)
class _Dense(_HistoryRanker):
    weights: np.ndarray

    def add_to(self, scores: jax.Array, queries: jax.Array) -> jax.Array:
        def add(total: jax.Array, chunk: _Chunk) -> jax.Array:
            values, columns = chunk.take(self.history.values), chunk.take(self.history.columns)
            return total + Rows(values, columns, chunk.starts) @ jnp.asarray(self.weights)

        size, width = min(_at_once(_TERMS_AT_ONCE), 128 * len(queries)), self.weights.shape[1]
        own = _fold(self.history.starts, queries, size, add, scores[:, :width])
        return scores.at[:, :width].set(own)

    def look_up(self, rows: jax.Array, places: jax.Array) -> jax.Array:
        return jnp.asarray(self.weights)[rows, places]


@jax.tree_util.register_dataclass
@dataclasses.dataclass(frozen=True, eq=False)
class _Scattered(_HistoryRanker):
    """Sparse weights, whose rows are cut into pieces of one width.

    Attributes:
        places, weights: `[pieces, width]`. Within a row, the places rise.
        starts: each row's first piece.
        lengths: each row's number of entries.
        search_steps: how many bisections find an entry in the longest row.
    """

    places: np.ndarray
    weights: np.ndarray
    starts: np.ndarray
    lengths: np.ndarray
    search_steps: int = dataclasses.field(metadata={"static": True})

    @classmethod
    def of(cls, history: Rows, weights: sparse.csr_array, whole_rows: bool) -> "_Scattered":
        weights = weights if weights.has_sorted_indices else weights.sorted_indices()
        lengths = np.diff(weights.indptr).astype(np.int32)
        owners, *tables = cut_rows(weights, int(lengths.max()) if whole_rows else None)
        starts = np.searchsorted(owners, np.arange(len(lengths) + 1)).astype(np.int32)
        places, values = map(padded, tables)
        steps = int(lengths.max()).bit_length()
        return cls(history, places, values, padded(starts), padded(lengths), steps)

    def add_to(self, scores: jax.Array, queries: jax.Array) -> jax.Array:
        places, weights = jnp.asarray(self.places), jnp.asarray(self.weights)
        n_rows = min(_at_once(_ROWS_AT_ONCE), 128 * len(queries))
        n_pieces = min(
            max(_at_once(_TERMS_AT_ONCE) >> (weights.shape[1] - 1).bit_length(), 1), n_rows
        )

        def add_entries(cells: jax.Array, past: _Chunk) -> jax.Array:
            values = past.take(self.history.values)

            def add_pieces(cells: jax.Array, pieces: _Chunk) -> jax.Array:
                users = past.rows.at[pieces.rows].get(mode="fill", fill_value=len(queries))
                targets = users[:, None] * scores.shape[1] + places[pieces.entries]
                terms = values[pieces.rows][:, None] * weights[pieces.entries]
                return cells.at[targets].add(terms, mode="drop", wrap_negative_indices=False)

            rows = past.take(self.history.columns, -1)
            return _fold(self.starts, rows, n_pieces, add_pieces, cells)

        cells = _fold(self.history.starts, queries, n_rows, add_entries, scores.ravel())
        return cells.reshape(scores.shape)

    def look_up(self, rows: jax.Array, places: jax.Array) -> jax.Array:
        stored = jnp.ravel(self.places)
        found = jnp.asarray(self.starts)[rows] * self.places.shape[1]
        ends = found + jnp.asarray(self.lengths)[rows]
        for power in reversed(range(self.search_steps)):
            ahead = found + 2**power
            found = jnp.where((ahead < ends) & (stored[ahead] <= places), ahead, found)
        is_stored = (found < ends) & (stored[found] == places)
        return jnp.where(is_stored, jnp.ravel(self.weights)[found], 0)


def _at_once(on_a_cpu: int) -> int:
    """A CPU's pieces of work fit its cache. An accelerator's are so large that few are needed."""
    return on_a_cpu if on_cpu() else 128 * on_a_cpu
