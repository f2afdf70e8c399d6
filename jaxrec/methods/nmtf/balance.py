"""The weight that gives the frozen block a chosen share of the scores."""

from typing import Any

import numpy as np

from jaxrec.methods.reasons import frozen_share
from jaxrec.ops.scorers import Factors
from jaxrec.ops.shelf import shelve
from jaxrec.ops.top_k import top_k

_SAMPLE = 512
_LIST_LENGTH = 10
# However little one block has to say, the other is not drowned.
_WEIGHTS = 0.1, 6.0


def weight_for_share(scorer: Factors, n_frozen: int, seen: Any, share: float) -> float:
    """The weight at which the frozen block carries that share of a sample of users' top scores.

    Blocks that were fitted apart have no common scale: one weight for all data sets would leave
    the aspects a tenth of the scores on some, and let them drown the rest on others.
    """
    active = np.flatnonzero(np.diff(seen.indptr))
    sample = np.random.default_rng(0).permutation(active)[:_SAMPLE]
    tastes, hidden = np.asarray(scorer.user_factors)[sample], seen[sample]
    is_frozen = np.arange(tastes.shape[1]) < n_frozen
    shelf, (low, high) = shelve(scorer), _WEIGHTS
    for _ in range(7):
        weight = (low * high) ** 0.5
        trial = scorer._replace(user_factors=tastes * np.float32(weight**is_frozen))
        items, _ = top_k(shelf._replace(scorer=trial), np.arange(len(sample)), _LIST_LENGTH, hidden)
        found = frozen_share(trial, n_frozen, np.nonzero(items >= 0)[0], items[items >= 0])
        low, high = (weight, high) if found < share else (low, weight)
    return weight
