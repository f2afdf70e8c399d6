"""Where to cut a spectrum, and which of the equally valid singular vectors to report."""

import numpy as np

TOLERANCE = 1e-5
"""Singular values, and shares of their sum, that differ by less than this fraction are equal."""


def singular_values_from(eigenvalues: np.ndarray) -> np.ndarray:
    """Roots of a Gram matrix's eigenvalues, with 0 for those that are only rounding."""
    noise = 4 * np.finfo(eigenvalues.dtype).eps * eigenvalues.max()
    return np.sqrt(np.where(eigenvalues > noise, eigenvalues, 0), dtype=float)


def rank_reaching(values: np.ndarray, target: float) -> int:
    """The fewest of the descending values whose sum reaches the target, and all tied with them."""
    fewest = np.searchsorted(np.cumsum(values), target * (1 - TOLERANCE)) + 1
    return through_ties(values, int(fewest))


def through_ties(values: np.ndarray, rank: int) -> int:
    """The rank, extended to the end of a group of tied values, and cut to those above zero."""
    ends = _group_ends(values[values > 0])
    return int(ends[np.searchsorted(ends, min(rank, ends[-1]))])


def canonical_vectors(values: np.ndarray, vectors: np.ndarray) -> np.ndarray:
    """Settle what an eigensolver leaves open: the basis among tied values, and signs."""
    vectors = vectors.copy()
    # Any rising weights put vectors on low indices first. Roots keep mirror images from tying.
    weights = np.sqrt(np.arange(len(vectors), dtype=float))[:, None]
    for tied in np.split(vectors, _group_ends(values)[:-1], axis=1):
        if tied.shape[1] > 1:
            tied[:] = tied @ np.linalg.eigh(tied.T @ (weights * tied)).eigenvectors
    sizes = np.abs(vectors)
    first_largest = np.argmax(sizes >= 0.999 * sizes.max(axis=0), axis=0)
    return vectors * np.sign(np.take_along_axis(vectors, first_largest[None], axis=0))


def _group_ends(values: np.ndarray) -> np.ndarray:
    following = np.append(values[1:], -np.inf)
    return np.flatnonzero(following < values * (1 - TOLERANCE)) + 1
