"""Feedback of any kind as one matrix of how much each user cares for each item."""

import numpy as np
from scipy import sparse

from jaxrec.data.feedback import Feedback
from jaxrec.data.signals import read_signals


def read_interest(feedback: Feedback) -> sparse.csr_array:
    """Users x items, from 0.04 for the worst grade to 1 for the best; (stars / 5)^2 for ratings.

    A pair that was only compared is graded by its share of wins, and one only seen is middling.
    """
    seen, grades = feedback.seen, read_signals(feedback).grades
    wins, games = np.full(seen.nnz, 0.5, np.float32), np.ones(seen.nnz, np.float32)
    if (table := feedback.tables.get("comparisons")) is not None:
        for role, won in (("item_a", table.label), ("item_b", 1 - table.label)):
            entries = feedback.locate(table, role)
            wins += np.bincount(entries, won, seen.nnz)
            games += np.bincount(entries, minlength=seen.nnz)
    values = (0.2 + 0.8 * np.where(np.isnan(grades), wins / games, grades)) ** 2
    return sparse.csr_array((values, np.int32(seen.indices), np.int32(seen.indptr)), seen.shape)


def discount_rows(matrix: sparse.csr_array, power: float) -> sparse.csr_array:
    """Each row divided by its sum to this power."""
    values = matrix.data / np.repeat(matrix.sum(axis=1) ** power, np.diff(matrix.indptr))
    return sparse.csr_array((values, matrix.indices, matrix.indptr), matrix.shape)


def typical(matrix: sparse.csr_array) -> float:
    """The root mean square of the stored entries."""
    return float(np.sqrt(np.mean(matrix.data**2))) if matrix.nnz else 1.0


def noise_level(matrix: sparse.csr_array) -> float:
    """About the largest singular value that these entries would give if placed at random."""
    return typical(matrix) * sum((max(matrix.nnz, 1) / size) ** 0.5 for size in matrix.shape)
