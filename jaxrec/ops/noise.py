"""A unit for penalties that carries over from one data set to another."""

from typing import Any

import numpy as np
from scipy import sparse


def noise_level(matrix: Any) -> np.float32:
    """About the largest singular value that a matrix would have with no pattern in it.

    A ridge of this size on both factors erases all that is weaker. On a handful of rows that
    could be everything, so the level is kept well under the matrix's own largest value.
    """
    size = np.linalg.norm(matrix.data if sparse.issparse(matrix) else matrix)
    edge = size * (matrix.shape[0] ** -0.5 + matrix.shape[1] ** -0.5)
    direction = np.random.default_rng(0).random(matrix.shape[1])
    for _ in range(8):
        direction = matrix.T @ (matrix @ direction)
        direction /= max(float(np.linalg.norm(direction)), 1e-300)
    return np.float32(min(edge, 0.6 * np.linalg.norm(matrix @ direction)))
