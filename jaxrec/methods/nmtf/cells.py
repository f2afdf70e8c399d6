"""The observed cells of a matrix, and arrays that hold a value for each of them."""

from collections.abc import Callable
from typing import NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from scipy import sparse

from jaxrec.linalg.sparse import Rows, product_at, row_numbers
from jaxrec.sharding import Layout


class Cells(NamedTuple):
    """The cells, row by row.

    Attributes:
        matrix: their values.
        rows: each cell's row, on its device.
        counts: each row's number of cells.
        units: each row's unit of penalty.
    """

    layout: Layout
    matrix: Rows
    rows: jax.Array
    counts: jax.Array
    units: jax.Array

    @classmethod
    def of(cls, matrix: sparse.sparray, layout: Layout, units: np.ndarray) -> "Cells":
        matrix = matrix.tocsr()
        by_row = Rows.from_shards(layout.shards(matrix), layout.rows.shard_size, layout.devices)
        of_rows = (layout.rows.put(np.float32(each)) for each in (np.diff(matrix.indptr), units))
        return cls(layout, by_row, _row_numbers(by_row, layout), *of_rows)

    @property
    def values(self) -> jax.Array:
        return self.matrix.values

    def holding(self, values: jax.Array) -> "Cells":
        """The matrix that has other values in the same cells."""
        return self._replace(matrix=self.matrix._replace(values=values))

    def __matmul__(self, dense: jax.Array) -> jax.Array:
        return self.matrix.times(self.layout, dense)

    def product(self, own: jax.Array, other: jax.Array) -> jax.Array:
        """`own @ other.T` at the cells."""
        return self._for_each(lambda at, own, other: product_at(own, other, *at), own, other)

    def less_biases(self, own: jax.Array | None, other: jax.Array | None) -> jax.Array:
        """The values, less the biases of their rows and columns if there are any."""
        if own is None or other is None:
            return self.values
        return self.values - self._for_each(lambda at, a, b: a[at[0]] + b[at[1]], own, other)

    def shrunk_means(self, values: jax.Array, shrinkage: float) -> jax.Array:
        """Each row's mean of these values, as if it had `shrinkage` zeros more."""
        sums = self.holding(values) @ jnp.ones((self.layout.columns.padded_size, 1), values.dtype)
        return sums[:, 0] / jnp.maximum(self.counts + shrinkage, 1)

    def _for_each(
        self, function: Callable[..., jax.Array], own: jax.Array, other: jax.Array
    ) -> jax.Array:
        positions = self.rows, self.matrix.columns
        return self.layout.over_cells(function, positions, own, other, gives="cells")


@jax.jit
def _row_numbers(rows: Rows, layout: Layout) -> jax.Array:
    def of_shard(shard: Rows, *_: None) -> jax.Array:
        return row_numbers(shard.starts, len(shard.values))

    return layout.over_cells(of_shard, rows, None, None, gives="cells")
