"""A sparse matrix in tiles of one shape, so that the work on a tile stays in a cache."""

import itertools
from typing import NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from scipy import sparse

from jaxrec.linalg.rows import cut_rows
from jaxrec.linalg.sparse import Rows
from jaxrec.padding import pad_to, round_up, round_work
from jaxrec.sharding import on_cpu

_RUNS_IN_A_TILE = 2**13
_MOST_RUNS_UNDIVIDED = 2**14
_RUNS_ON_ACCELERATORS = 2**19
_LANES = 32


class Tile(NamedTuple):
    """Some whole rows, cut into runs of one length and filled up with zeros.

    Attributes:
        values, columns: `[runs, length]`.
        owners: the row of each run, counted within the tile.
        starts: each row's first entry, and the end of the last row.
        rows: each row's number in the matrix. Unused rows have one that is out of range.
    """

    values: jax.Array
    columns: jax.Array
    owners: jax.Array
    starts: jax.Array
    rows: jax.Array

    def times(self, values: jax.Array, dense: jax.Array) -> jax.Array:
        """The product of the matrix that has these values at the entries."""
        return Rows(values.ravel(), self.columns.ravel(), self.starts) @ dense

    def scores(self, factors: jax.Array, fixed: jax.Array) -> jax.Array:
        """`factors @ fixed.T` at the entries. Both must be `in_whole_lanes`."""
        columns = self.columns
        if on_cpu():  # Or XLA would store one gather for several calls, which is slower.
            factors, columns = jax.lax.optimization_barrier((factors, columns))
        return _fused_sum(factors[self.owners][:, None] * fixed[columns])

    def row_sums(self, values: jax.Array) -> jax.Array:
        """Each row's sum of values at the entries, as `[rows, 1]`."""
        return (
            jnp.zeros(len(self.rows), values.dtype).at[self.owners].add(_fused_sum(values))[:, None]
        )


class Tiles(NamedTuple):
    """The tiles, stacked. Those after the first `n_real` are padding.

    Attributes:
        column_shares: each column's share of the matrix's sum. Their number is rounded up.
    """

    stack: Tile
    n_real: jax.Array
    column_shares: jax.Array

    @classmethod
    def of(cls, matrix: sparse.csr_array) -> "Tiles":
        owners, columns, values = cut_rows(matrix)
        firsts = np.append(0, np.bincount(owners).cumsum())
        n_runs, n_rows, bounds = _divide(firsts)
        n_real, length = len(bounds) - 1, values.shape[1]
        n_tiles = round_up(n_real) if n_real > 1 and on_cpu() else n_real
        stack = (
            np.zeros((n_tiles, n_runs, length), np.float32),
            np.zeros((n_tiles, n_runs, length), np.int32),
            np.zeros((n_tiles, n_runs), np.int32),
            np.zeros((n_tiles, n_rows + 1), np.int32),
            np.full((n_tiles, n_rows), np.iinfo(np.int32).max, np.int32),
        )
        for n, (start, end) in enumerate(itertools.pairwise(bounds)):
            runs, rows = slice(firsts[start], firsts[end]), np.arange(start, start + n_rows + 1)
            starts = length * (firsts[np.minimum(rows, end)] - runs.start)
            parts = values[runs], columns[runs], owners[runs] - start, starts, rows[: end - start]
            for table, part in zip(stack, parts, strict=True):
                table[n, : len(part)] = part
        sums = pad_to(matrix.sum(axis=0), round_work(matrix.shape[1]))
        shares = np.float32(sums / max(sums.sum(), 1e-30))
        return cls(*jax.device_put((Tile._make(stack), np.int32(n_real), shares)))

    def tile(self, number: jax.Array) -> Tile:
        return Tile(*(table[number] for table in self.stack))


def _divide(firsts: np.ndarray) -> tuple[int, int, list[int]]:
    """From each row's first run: a tile's most runs and rows, and the tiles' bounds."""
    all_rows, all_runs = len(firsts) - 1, int(firsts[-1])
    if all_runs <= (_MOST_RUNS_UNDIVIDED if on_cpu() else _RUNS_ON_ACCELERATORS):
        return round_work(all_runs), round_work(all_rows), [0, all_rows]
    usual = _RUNS_IN_A_TILE if on_cpu() else _RUNS_ON_ACCELERATORS
    n_runs = round_up(max(usual, 3 * np.diff(firsts).max() // 2))
    n_rows, bounds = round_up(5 * n_runs * all_rows // (4 * all_runs)), [0]
    while (start := bounds[-1]) < all_rows:
        end = np.searchsorted(firsts, firsts[start] + n_runs, "right") - 1
        bounds.append(min(int(end), start + n_rows))
    return n_runs, n_rows, bounds


def in_whole_lanes(table: jax.Array) -> jax.Array:
    """The table with columns of zeros added, up to a multiple of a vector register's width."""
    return jnp.pad(table, [(0, 0), (0, -table.shape[1] % min(table.shape[1], _LANES))])


def _fused_sum(terms: jax.Array) -> jax.Array:
    """`terms.sum(-1)`, in a form that XLA on CPUs runs in one loop with the terms' gathers.

    It would store the terms of a longer sum, and of a plain one, which is ten times slower. So the
    terms are first added in lanes, and the sum has a rounding to float32 that changes nothing.
    """
    if not on_cpu():
        return terms.sum(-1)

    def add(total: jax.Array, term: jax.Array) -> jax.Array:
        return total + jax.lax.reduce_precision(term, exponent_bits=8, mantissa_bits=23)

    lanes = sum(terms[..., n : n + _LANES] for n in range(0, terms.shape[-1], _LANES))
    return jax.lax.reduce(lanes, np.float32(0), add, (terms.ndim - 1,))
