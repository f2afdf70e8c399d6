"""The observed cells of a matrix, and arrays that hold a value for each of them."""

from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
import numpy as np

from jaxrec.ops.layout import Layout
from jaxrec.ops.sparse import Rows, SparseMatrix, product_at


class Cells(NamedTuple):
    """The cells, row by row.

    Attributes:
        matrix: their values. It is stored by rows only.
        rows: each cell's row, on its device.
        counts: each row's number of cells.
        units: each row's unit of penalty.
    """

    matrix: SparseMatrix
    rows: jax.Array
    counts: jax.Array
    units: jax.Array

    @classmethod
    def of(cls, matrix: Any, layout: Layout, units: np.ndarray) -> "Cells":
        matrix = matrix.tocsr()
        by_row = Rows.from_parts(layout.parts(matrix), layout.rows.share, layout.devices)
        of_rows = (layout.rows.put(np.float32(each)) for each in (np.diff(matrix.indptr), units))
        return cls(SparseMatrix(by_row, None, layout), _row_numbers(by_row, layout), *of_rows)

    @property
    def values(self) -> jax.Array:
        return self.matrix.by_row.values

    def holding(self, values: jax.Array) -> SparseMatrix:
        return self.matrix._replace(by_row=self.matrix.by_row._replace(values=values))

    def product(self, own: jax.Array, other: jax.Array) -> jax.Array:
        """`own @ other.T` at the cells."""
        return self._for_each(lambda at, own, other: product_at(own, other, *at), own, other)

    def less_biases(self, own: jax.Array | None, other: jax.Array | None) -> jax.Array:
        if own is None or other is None:
            return self.values
        return self.values - self._for_each(lambda at, a, b: a[at[0]] + b[at[1]], own, other)

    def shrunk_means(self, values: jax.Array, shrinkage: float) -> jax.Array:
        sums = self.holding(values) @ jnp.ones((self.matrix.shape[1], 1), values.dtype)
        return sums[:, 0] / jnp.maximum(self.counts + shrinkage, 1)

    def _for_each(self, function: Any, own: jax.Array, other: jax.Array) -> jax.Array:
        positions = self.rows, self.matrix.by_row.columns
        return self.matrix.layout.over_cells(function, positions, own, other, gives="cells")


@jax.jit
def _row_numbers(rows: Rows, layout: Layout) -> jax.Array:
    return layout.over_cells(lambda part, *_: part.row_numbers(), rows, None, None, gives="cells")
