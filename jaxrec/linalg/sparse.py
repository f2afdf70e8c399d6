"""Sparse times dense, behind one type because `jax.experimental.sparse` may change."""

from typing import NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from jax.experimental.sparse import BCOO, BCSR
from scipy import sparse

from jaxrec.errors import InputError
from jaxrec.padding import pad_to, round_up, side_by_side
from jaxrec.sharding import Devices, Layout

_NUMBERS_AT_ONCE = 2**18


class Rows(NamedTuple):
    """Compressed sparse rows, as SciPy lays them out, with padding at the end."""

    values: jax.Array
    columns: jax.Array
    starts: jax.Array

    @classmethod
    def from_scipy(cls, matrix: sparse.sparray) -> "Rows":
        return cls.from_shards([matrix], matrix.shape[0], Devices())

    @classmethod
    def from_shards(cls, shards: list[sparse.sparray], n_rows: int, devices: Devices) -> "Rows":
        """From `Layout.shards`, each filled up to `n_rows`. See `Layout.over_cells`."""
        shards = [shard.tocsr() for shard in shards]
        size = round_up(devices.of_each_process(max(shard.nnz for shard in shards)).max())
        if size >= 2**31:
            raise InputError(f"{size:,} cells are too many for one device. Use more devices.")
        values = [shard.data.astype(np.float32, copy=False) for shard in shards]
        columns = [shard.indices.astype(np.int32, copy=False) for shard in shards]
        starts = [pad_to(shard.indptr.astype(np.int32), n_rows + 1, shard.nnz) for shard in shards]
        return cls(
            devices.shard_own(side_by_side(values, size)),
            devices.shard_own(side_by_side(columns, size)),
            devices.shard_own(np.concatenate(starts)),
        )

    def __matmul__(self, dense: jax.Array) -> jax.Array:
        if not dense.size:  # JAX's product cannot take a matrix with no columns.
            return jnp.zeros((len(self.starts) - 1, dense.shape[1]), dense.dtype)
        return self.to_jax(len(dense)) @ dense

    def times(self, layout: Layout, dense: jax.Array) -> jax.Array:
        """The product with a table of the layout's columns, where each device holds a shard."""
        return layout.over_cells(lambda shard, _, x: shard @ x, self, None, dense, gives="rows")

    def to_jax(self, n_columns: int) -> BCSR:
        """The matrix as JAX's own type, if no cell is stored twice."""
        return BCSR(self[:], shape=(len(self.starts) - 1, n_columns), unique_indices=True)


class SparseMatrix(NamedTuple):
    """A matrix stored by rows and by columns, so that `m @ x` and `m.T @ y` are both fast.

    Both take and give tables as its `layout` has them.
    """

    by_row: Rows
    by_column: Rows
    layout: Layout

    @classmethod
    def from_scipy(cls, matrix: sparse.sparray, layout: Layout | None = None) -> "SparseMatrix":
        layout = layout or Layout.plain(matrix.shape)
        shards, devices = layout.shards(matrix), layout.devices
        by_row = Rows.from_shards(shards, layout.rows.shard_size, devices)
        by_column = Rows.from_shards(
            [shard.T for shard in shards], layout.columns.shard_size, devices
        )
        return cls(by_row, by_column, layout)

    @property
    def shape(self) -> tuple[int, int]:
        return self.layout.padded_shape

    @property
    def T(self) -> "SparseMatrix":
        return SparseMatrix(self.by_column, self.by_row, self.layout.T)

    def __matmul__(self, dense: jax.Array) -> jax.Array:
        return self.by_row.times(self.layout, dense)


class Entries(NamedTuple):
    """A sparse matrix's stored entries, in their order. `real` is false for padding and repeats."""

    rows: jax.Array
    columns: jax.Array
    values: jax.Array
    real: jax.Array


def row_numbers(starts: jax.Array, size: int) -> jax.Array:
    """The row of each of `size` compressed entries. The padding counts as one row more."""
    return jnp.zeros(size, jnp.int32).at[starts[1:]].add(1, mode="drop").cumsum()


def is_sparse(matrix: object) -> bool:
    return isinstance(matrix, BCOO | BCSR)


def entries_of(matrix: BCOO | BCSR) -> Entries:
    """The stored entries. Of a cell that is stored several times, the first holds their sum."""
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
