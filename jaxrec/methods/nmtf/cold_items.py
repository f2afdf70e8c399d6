"""Free factors for items that are only described, from the chosen items described most alike."""

import numpy as np
from scipy import sparse, special

from jaxrec.linalg.rows import degree_scales, unit_rows
from jaxrec.methods.features import Description, Encoding, Frozen, profile
from jaxrec.retrieval.index import index_items
from jaxrec.retrieval.scorers import Factors
from jaxrec.retrieval.top_k import top_k

# A neighbour's weight falls by a factor of e for each such drop in the cosine.
_TEMPERATURE = 0.05
# Borrowed factors are a guess, and count for less than learned ones.
_DISCOUNT = 0.5


def borrow(
    frozen: Frozen, free: np.ndarray, degrees: np.ndarray, wanted: np.ndarray, neighbours: int
) -> np.ndarray:
    """V2, in which each `wanted` item that has a profile gets a mean of its neighbours' rows."""
    if not (neighbours and wanted.any()):
        return free
    scales = degree_scales(degrees, frozen.encoding.degree_power)[:, None]
    attributes = frozen.split_columns(frozen.item_factors)[2] * scales
    items = Description(frozen.praise, frozen.complaints, attributes, frozen.vocabulary)
    # What an item is shows in what is talked of, whether in praise or not.
    directions = unit_rows(profile(items, Encoding(pooled=True, plain=frozen.encoding.plain)))
    described = directions.any(1)
    borrowers = np.flatnonzero(described & wanted)
    lenders = np.flatnonzero(described & (degrees > 0))
    if not (len(borrowers) and len(lenders)):
        return free
    # Items that few users chose have a vague profile, and next to no factors to lend.
    trust = -np.log1p(3 / np.maximum(degrees, 1), dtype=np.float32)
    likeness = Factors(directions / _TEMPERATURE, directions, trust)
    hidden = sparse.csr_array((len(borrowers), len(lenders)), dtype=bool)
    nearest, scores = top_k(index_items(likeness, lenders), borrowers, neighbours, hidden)
    weights, listed = _DISCOUNT * special.softmax(scores, axis=1), nearest >= 0
    entries = weights[listed], (np.nonzero(listed)[0], nearest[listed])
    free = free.copy()
    free[borrowers] = sparse.csr_array(entries, (len(borrowers), len(free))) @ free
    return free
