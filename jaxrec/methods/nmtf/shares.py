"""Weighing blocks that were fitted apart, and so have no common scale.

One weight for all data sets would leave the aspects a tenth of the scores on some, and let them
drown the rest on others.
"""

from collections.abc import Callable

import numpy as np
import pandas as pd
from scipy import sparse

from jaxrec.methods.blocks import Blocks, FactorBlock
from jaxrec.methods.features.scales import sample_users, typical_lead
from jaxrec.methods.parts import Question, listed_shares
from jaxrec.retrieval.search import Search

_SAMPLED_USERS, _LIST_LENGTH = 512, 10
# However little one block has to say, the other is not drowned.
_LOWEST_RATIO, _HIGHEST_RATIO = 0.02, 5.0


def strengths(block: FactorBlock, seen: sparse.csr_array) -> np.ndarray:
    """For each user, the length of the vector of scores of the unseen items."""
    users, items = block.user_factors, block.item_factors
    squares = np.einsum("ij,ij->i", users @ (items.T @ items), users, dtype=float)
    histories = np.split(seen.indices, seen.indptr[1:-1])
    scores = (items[own] @ user for user, own in zip(users, histories, strict=False))
    of_seen = np.fromiter((each @ each for each in scores), float, len(users))
    return np.sqrt(np.maximum(squares - of_seen, 1e-5 * squares))  # The floor is rounding's.


def typical(values: np.ndarray) -> float:
    """The median of the values that are above 0, or 1 if none is."""
    return float(np.median(values[values > 0])) if (values > 0).any() else 1.0


def lead_of(block: FactorBlock, seen: sparse.csr_array) -> float:
    """How far the median user's list leads the other items."""
    return typical_lead(lambda user: block.item_factors @ block.user_factors[user], seen)


def with_share[Scorer: Blocks](
    share: float, at_ratio: Callable[[float], Scorer], seen: sparse.csr_array
) -> Scorer:
    """The scorer in whose median recommendation the listed aspects and attributes have this share.

    Args:
        share: from 0 to 1.
        at_ratio: gives the scorer whose frozen block is so many times as strong as the free one.
        seen: users x items, the pairs that no list holds.
    """
    users = sample_users(seen, _SAMPLED_USERS)

    def reaches_share(ratio: float) -> bool:
        scorer = at_ratio(ratio)
        lists, _ = Search(scorer).top_k(users, _LIST_LENGTH, seen[users])
        rows, items = users[np.nonzero(lists >= 0)[0]], lists[lists >= 0]
        unknown = sparse.csr_array((len(rows), seen.shape[1]), dtype=bool)
        parts = scorer.explain(Question(rows, items, pd.RangeIndex(seen.shape[1]), unknown, 1))
        return len(rows) > 0 and np.median(listed_shares(parts, len(rows))) >= share

    low, high = _LOWEST_RATIO, _HIGHEST_RATIO
    if not reaches_share(high):  # Too little has evidence to be listed, so the rest counts too.
        return at_ratio(min(share / max(1 - share, 1e-9), high))
    for _ in range(7):
        middle = (low * high) ** 0.5
        low, high = (low, middle) if reaches_share(middle) else (middle, high)
    return at_ratio(high)
