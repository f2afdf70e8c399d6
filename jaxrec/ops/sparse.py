"""Sparse times dense, behind one type because `jax.experimental.sparse` may change."""

from typing import Any, NamedTuple

import jax
import numpy as np
from jax.experimental.sparse import BCSR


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
        values, columns, starts = self.by_row
        return BCSR((values, columns, starts), shape=self.shape) @ dense
