"""The products of all pairs of a sparse matrix's columns, a block at a time."""

import operator
import os
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor

import jax
import numpy as np
from scipy import linalg, sparse

from jaxrec.ops.history import padded_rows
from jaxrec.ops.padding import round_up

_CELLS_AT_ONCE = 2**21
_DENSE_WIDTH = 128
# About how many terms of a sparse-dense product cost as much as one of a sparse-sparse product.
_DENSE_ADVANTAGE = 60

Visit = Callable[[np.ndarray, np.ndarray, np.ndarray], None]
"""Takes row numbers `[rows]`, column numbers `[rows or 1, width]` and values `[rows, width]`."""

_times_dense = jax.jit(operator.matmul)


def visit_gram(matrix: sparse.csr_array, visit: Visit) -> None:
    """Shows `visit` each row of `matrix.T @ matrix` once, from several threads.

    Cells that are left out are zeros. Short rows are filled up with zeros in column -1.
    """
    columns, lengths = matrix.T.tocsr(), np.diff(matrix.indptr).astype(np.float64)
    if matrix.nnz * matrix.shape[1] < _DENSE_ADVANTAGE * lengths @ lengths:
        _visit_whole_rows(columns, visit)
    else:
        blocks = product_blocks(columns, matrix, _CELLS_AT_ONCE)
        in_threads(lambda rows: visit(rows, *as_table(columns[rows] @ matrix)), blocks)


def in_threads(work: Callable[[np.ndarray], None], blocks: list[np.ndarray]) -> None:
    """Works on each block. NumPy, SciPy's sparse products and XLA all let other threads run."""
    with ThreadPoolExecutor(min(os.cpu_count() or 1, 16)) as pool:
        list(pool.map(work, blocks))


def gram(matrix: sparse.csr_array) -> np.ndarray:
    """`matrix.T @ matrix`, dense."""
    size = matrix.shape[1]
    result = np.zeros((size, size), np.float32)

    def fill(rows: np.ndarray, columns: np.ndarray, values: np.ndarray) -> None:
        if len(columns) < len(rows):  # Whole rows.
            result[rows] = values
        else:
            stored = columns >= 0
            result[rows.repeat(stored.sum(1)), columns[stored]] = values[stored]

    visit_gram(matrix, fill)
    return result


def invert_in_place(matrix: np.ndarray) -> np.ndarray:
    """The inverse of a positive definite matrix, in its place and in a third of the usual work.

    Raises:
        numpy.linalg.LinAlgError: if the matrix is not positive definite at its precision.
    """
    factorise, invert = linalg.get_lapack_funcs(("potrf", "potri"), (matrix,))
    factor, failed = factorise(matrix.T, overwrite_a=True, clean=False)
    if failed:
        raise np.linalg.LinAlgError("The matrix is not positive definite.")
    inverse = invert(factor, overwrite_c=True)[0].T
    # LAPACK fills the lower triangle only.
    for start in range(0, len(inverse), _DENSE_WIDTH):
        band, rest = slice(start, start + _DENSE_WIDTH), slice(start + _DENSE_WIDTH, None)
        inverse[band, rest] = inverse[rest, band].T
        inverse[band, band] = np.tril(inverse[band, band]) + np.tril(inverse[band, band], -1).T
    return inverse


def _visit_whole_rows(columns: sparse.csr_array, visit: Visit) -> None:
    size, length = columns.shape
    grown = sparse.csr_array(columns)
    grown.resize(round_up(size), round_up(length))
    on_device = padded_rows(grown)

    def multiply(rows: np.ndarray) -> None:
        block = grown[rows[0] : rows[-1] + 1]
        block.resize(_DENSE_WIDTH, grown.shape[1])
        products = np.asarray(_times_dense(on_device, block.T.toarray(order="C")))
        visit(rows, np.arange(size)[None], products[:size, : len(rows)].T.copy())

    first, *rest = np.split(np.arange(size), range(_DENSE_WIDTH, size, _DENSE_WIDTH))
    multiply(first)  # Alone, so that it compiles once.
    in_threads(multiply, rest)


def product_blocks(
    left: sparse.csr_array, right: sparse.csr_array, cells: int, most_rows: int = 2**16
) -> list[np.ndarray]:
    """Groups the rows of `left @ right` by length, so that a group's table has about `cells`."""
    bounds = np.minimum(left.astype(bool) @ np.diff(right.indptr).astype(np.int64), right.shape[1])
    order, blocks = np.argsort(-bounds), []
    while len(order):
        block, order = np.split(order, [np.clip(cells // (bounds[order[0]] + 1), 1, most_rows)])
        blocks.append(block)
    return blocks


def as_table(matrix: sparse.csr_array) -> tuple[np.ndarray, np.ndarray]:
    """Each row's columns and values, as `[rows, longest row]` filled up with -1 and 0."""
    lengths = np.diff(matrix.indptr)
    stored = np.arange(max(lengths.max(initial=0), 1)) < lengths[:, None]
    columns, values = np.full(stored.shape, -1, np.int32), np.zeros(stored.shape, np.float32)
    columns[stored], values[stored] = matrix.indices, matrix.data
    return columns, values


def from_table(columns: np.ndarray, values: np.ndarray, n_columns: int) -> sparse.csr_array:
    """The reverse of `as_table`. Zeros are left out."""
    stored = values != 0
    starts = np.pad(stored.sum(1).cumsum(), (1, 0))
    return sparse.csr_array((values[stored], columns[stored], starts), (len(values), n_columns))


def largest(columns: np.ndarray, values: np.ndarray, k: int) -> tuple[np.ndarray, np.ndarray]:
    """The columns and values of each row's largest values, at most `k`, in no order."""
    columns = np.broadcast_to(columns, values.shape)
    if values.shape[1] <= k:
        return columns, values
    best = np.argpartition(values, -k, axis=1)[:, -k:]
    return np.take_along_axis(columns, best, 1), np.take_along_axis(values, best, 1)
