"""A common scale for blocks that are fitted apart."""

from collections.abc import Callable

import numpy as np
from scipy import sparse

_LIST_LENGTH = 10


def sample_users(seen: sparse.csr_array, size: int) -> np.ndarray:
    """Some of the users who have seen anything, and always the same ones."""
    return np.random.default_rng(0).permutation(np.flatnonzero(np.diff(seen.indptr)))[:size]


def typical_lead(scores_of: Callable[[int], np.ndarray], seen: sparse.csr_array) -> float:
    """How far the median user's ten best unseen items lead the mean one; 1 if they never do."""
    leads = []
    for user in sample_users(seen, 128):
        scores = np.delete(scores_of(user), seen.indices[slice(*seen.indptr[user : user + 2])])
        if len(scores) and (lead := np.sort(scores)[-_LIST_LENGTH:].mean() - scores.mean()) > 1e-6:
            leads.append(lead)
    return float(np.median(leads or [1]))
