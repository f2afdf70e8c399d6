"""Free factors for items that are only described, from the chosen items described most alike."""

import numpy as np
from scipy import sparse, special

from jaxrec.methods.nmtf.config import PENMTF
from jaxrec.ops.scorers import Factors, unit_rows
from jaxrec.ops.shelf import shelve
from jaxrec.ops.top_k import top_k

# A neighbour's say falls by a factor of e for each such drop in the cosine.
_TEMPERATURE = 0.05
# Borrowed factors are a guess, and count for less than learned ones.
_DISCOUNT = 0.5


def borrow(
    config: PENMTF, factors: np.ndarray, counts: np.ndarray, n_aspects: int, wanted: np.ndarray
) -> np.ndarray:
    """The items' [V1, V2], with V2 filled in for those `wanted` items that have a profile."""
    frozen, free = np.split(factors, [factors.shape[1] - config.n_free], axis=1)
    split = n_aspects if config.polarity == "separate" else 0
    praise, complaints, rest = np.split(frozen, [split, 2 * split], axis=1)
    # What an item is shows in what is talked of, whether in praise or not.
    directions = unit_rows(np.hstack([praise + complaints / config.complaint_weight, rest]))
    described = directions.any(1)
    borrowers = np.flatnonzero(described & wanted)
    lenders = np.flatnonzero(described & (counts > 0))
    if not (config.neighbours and len(borrowers) and len(lenders)):
        return factors
    # Items that few users chose have a vague profile, and next to no factors to lend.
    trust = -np.log1p(3 / np.maximum(counts, 1), dtype=np.float32)
    likeness = Factors(directions / _TEMPERATURE, directions, trust)
    hidden = sparse.csr_array((len(borrowers), len(lenders)), dtype=bool)
    nearest, scores = top_k(shelve(likeness, lenders), borrowers, config.neighbours, hidden)
    says, listed = _DISCOUNT * special.softmax(scores, axis=1), nearest >= 0
    entries = says[listed], (np.nonzero(listed)[0], nearest[listed])
    free = free.copy()
    free[borrowers] = sparse.csr_array(entries, (len(borrowers), len(free))) @ free
    return np.hstack([frozen, free])
