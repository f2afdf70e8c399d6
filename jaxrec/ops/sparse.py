"""Sparse times dense, behind one type because `jax.experimental.sparse` may change."""

from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from jax.experimental.sparse import BCOO, BCSR

from jaxrec.errors import InputError
from jaxrec.ops.devices import Devices
from jaxrec.ops.layout import Layout
from jaxrec.ops.padding import pad_to, round_up, side_by_side

_NUMBERS_AT_ONCE = 2**18


class Rows(NamedTuple):
    """Compressed sparse rows, as SciPy lays them out, with unused room at the end."""

    values: jax.Array
    columns: jax.Array
    starts: jax.Array

    @classmethod
    def from_scipy(cls, matrix: Any) -> "Rows":
        return cls.from_parts([matrix], matrix.shape[0], Devices())

    @classmethod
    def from_parts(cls, parts: list[Any], n_rows: int, devices: Devices) -> "Rows":
        """A SciPy matrix for each device, filled up to `n_rows`. See `Layout.over_cells`."""
        parts = [part.tocsr() for part in parts]
        room = round_up(max(part.nnz for part in parts))
        if room >= 2**31:
            raise InputError(f"{room:,} cells are too many for one device. Use more devices.")
        values = [part.data.astype(np.float32, copy=False) for part in parts]
        columns = [part.indices.astype(np.int32, copy=False) for part in parts]
        starts = [pad_to(part.indptr.astype(np.int32), n_rows + 1, part.nnz) for part in parts]
        return cls(
            devices.split(side_by_side(values, room)),
            devices.split(side_by_side(columns, room)),
            devices.split(np.concatenate(starts)),
        )

    def __matmul__(self, dense: jax.Array) -> jax.Array:
        return self.to_jax(len(dense)) @ dense

    def to_jax(self, n_columns: int) -> BCSR:
        """As JAX's own type. No cell may be stored twice."""
        return BCSR(self[:], shape=(len(self.starts) - 1, n_columns), unique_indices=True)

    def row_numbers(self) -> jax.Array:
        """Each entry's row. The unused room counts as one row more."""
        return (
            jnp.zeros(len(self.values), jnp.int32).at[self.starts[1:]].add(1, mode="drop").cumsum()
        )


class SparseMatrix(NamedTuple):
    """A matrix stored by rows and by columns, so that `m @ x` and `m.T @ y` are both fast.

    Both take and give tables as its `layout` has them.
    """

    by_row: Rows
    by_column: Any
    layout: Layout

    @classmethod
    def from_scipy(cls, matrix: Any, layout: Layout | None = None) -> "SparseMatrix":
        layout = layout or Layout.plain(matrix.shape)
        parts, devices = layout.parts(matrix), layout.devices
        by_row = Rows.from_parts(parts, layout.rows.share, devices)
        by_column = Rows.from_parts([part.T for part in parts], layout.columns.share, devices)
        return cls(by_row, by_column, layout)

    @property
    def shape(self) -> tuple[int, int]:
        return self.layout.shape

    @property
    def T(self) -> "SparseMatrix":
        return SparseMatrix(self.by_column, self.by_row, self.layout.T)

    def __matmul__(self, dense: jax.Array) -> jax.Array:
        return self.layout.over_cells(
            lambda part, _, dense: part @ dense, self.by_row, None, dense, gives="rows"
        )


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
