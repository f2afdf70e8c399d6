"""Sparse times dense, behind one type because `jax.experimental.sparse` may change."""

from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from jax.experimental.sparse import BCOO, BCSR

_NUMBERS_AT_ONCE = 2**18


class Rows(NamedTuple):
    """Compressed sparse rows, as SciPy lays them out."""

    values: jax.Array
    columns: jax.Array
    starts: jax.Array

    @classmethod
    def from_scipy(cls, matrix: Any) -> "Rows":
        rows = matrix.tocsr()
        arrays = np.float32(rows.data), np.int32(rows.indices), np.int32(rows.indptr)
        return cls(*jax.device_put(arrays))

    def __matmul__(self, dense: jax.Array) -> jax.Array:
        return BCSR(self[:], shape=(len(self.starts) - 1, len(dense))) @ dense


class SparseMatrix(NamedTuple):
    """A matrix stored by rows and by columns, so that `m @ x` and `m.T @ y` are both fast."""

    by_row: Rows
    by_column: Rows

    @classmethod
    def from_scipy(cls, matrix: Any) -> "SparseMatrix":
        return cls(Rows.from_scipy(matrix), Rows.from_scipy(matrix.T))

    @property
    def shape(self) -> tuple[int, int]:
        return len(self.by_row.starts) - 1, len(self.by_column.starts) - 1

    @property
    def T(self) -> "SparseMatrix":
        return SparseMatrix(self.by_column, self.by_row)

    def __matmul__(self, dense: jax.Array) -> jax.Array:
        return self.by_row @ dense

    def to_jax(self) -> BCSR:
        """As JAX's own type. No cell may be stored twice."""
        return BCSR(self.by_row[:], shape=self.shape, unique_indices=True)


class Entries(NamedTuple):
    """A sparse matrix's stored entries, in their order. `real` is false for padding and repeats."""

    rows: jax.Array
    columns: jax.Array
    values: jax.Array
    real: jax.Array


def is_sparse(matrix: Any) -> bool:
    return isinstance(matrix, BCOO | BCSR)


def entries_of(matrix: BCOO | BCSR) -> Entries:
    """The first entry of a cell that is stored several times holds their sum, as JAX reads it."""
    if (matrix.n_batch, matrix.n_sparse, matrix.n_dense) != (0, 2, 0):
        raise ValueError("A sparse matrix needs two sparse axes and no others; vmap over batches.")
    rows, columns = (matrix.to_bcoo() if isinstance(matrix, BCSR) else matrix).indices.T
    real = (rows < matrix.shape[0]) & (columns < matrix.shape[1])
    values = jnp.where(real, matrix.data, jnp.zeros_like(matrix.data))
    if matrix.unique_indices or not matrix.nse:
        return Entries(rows, columns, values, real)
    order = jnp.lexsort((columns, rows))
    begins = (jnp.diff(rows[order]) != 0) | (jnp.diff(columns[order]) != 0)
    begins = jnp.pad(begins, (1, 0), constant_values=True)
    firsts = order[jax.lax.cummax(jnp.where(begins, jnp.arange(matrix.nse), 0))]
    sums = jnp.zeros_like(values).at[firsts].add(values[order])
    return Entries(rows, columns, sums, real & jnp.zeros_like(real).at[firsts].set(True))


def product_at(left: jax.Array, right: jax.Array, rows: jax.Array, columns: jax.Array) -> jax.Array:
    """`(left @ right.T)[rows, columns]`, a batch of cells at a time, in derivatives too."""

    @jax.checkpoint
    def cell(position: tuple[jax.Array, jax.Array]) -> jax.Array:
        return jnp.sum(left[position[0]] * right[position[1]])

    if not len(rows):
        return jnp.zeros(0, left.dtype)
    # A gradient adds up whole tables once a batch, so batches are no smaller than the tables.
    size = max(_NUMBERS_AT_ONCE // max(left.shape[1], 1), len(left) + len(right))
    return jax.lax.map(cell, (rows, columns), batch_size=min(size, len(rows)))
