"""Measures of the matrix of interest, by which the baselines scale their settings."""

import numpy as np
from scipy import sparse


def discount_rows(matrix: sparse.csr_array, power: float) -> sparse.csr_array:
    """Each row divided by its sum to this power."""
    values = matrix.data / np.repeat(matrix.sum(axis=1) ** power, np.diff(matrix.indptr))
    return sparse.csr_array((values, matrix.indices, matrix.indptr), matrix.shape)


def typical(matrix: sparse.csr_array) -> float:
    """The root mean square of the stored entries."""
    return float(np.sqrt(np.mean(matrix.data**2))) if matrix.nnz else 1.0


def occupied_shape(matrix: sparse.csr_array) -> tuple[int, int]:
    """How many rows and columns have an entry, and at least 1."""
    rows, columns = np.diff(matrix.indptr), np.bincount(matrix.indices)
    return int(np.count_nonzero(rows)) or 1, int(np.count_nonzero(columns)) or 1
