"""Weights for the cells of a matrix, and a unit for penalties that suits any data set."""

from typing import Any

import numpy as np
from scipy import sparse


def degree_scales(counts: np.ndarray, power: float) -> np.ndarray:
    """What a row or a column with so many cells is scaled down by."""
    return (np.maximum(counts, 1) ** -power).astype(np.float32)


def rescaled(matrix: Any, row_scales: np.ndarray, column_scales: np.ndarray) -> sparse.csr_array:
    """A CSR matrix with each cell times its row's and its column's scale, in float32."""
    values = np.repeat(row_scales.astype(np.float32), np.diff(matrix.indptr))
    values *= matrix.data
    values *= column_scales[matrix.indices]
    return sparse.csr_array((values, matrix.indices, matrix.indptr), matrix.shape)


def noise_edge(values: np.ndarray, shape: tuple[Any, Any]) -> float:
    """About the largest singular value that these cells would give with no pattern in them."""
    size = np.einsum("i,i", values.ravel(), values.ravel(), dtype=np.float64) ** 0.5
    return size * (shape[0] ** -0.5 + shape[1] ** -0.5)


def noise_level(matrix: Any) -> np.float32:
    """The noise edge, as a ridge on both factors that erases all that is weaker.

    On a handful of rows that could be everything, so the level is kept well under the matrix's
    own largest singular value.
    """
    edge = noise_edge(matrix.data if sparse.issparse(matrix) else matrix, matrix.shape)
    direction = np.random.default_rng(0).random(matrix.shape[1], np.float32)
    for _ in range(8):
        direction /= max(np.linalg.norm(direction), 1e-30)
        image = matrix @ direction
        largest = np.linalg.norm(np.asarray(image, np.float64))
        if 0.6 * largest >= edge:  # The estimate only grows.
            break
        direction = matrix.T @ np.float32(image / max(largest, 1e-30))
    return np.float32(min(edge, 0.6 * largest))
