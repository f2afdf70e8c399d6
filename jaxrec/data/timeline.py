"""The order in time of each user's pairs. Pairs of one time have none, and form a basket."""

import dataclasses
from typing import Self

import numpy as np
from scipy import sparse

from jaxrec.data.feedback import Feedback


@dataclasses.dataclass(frozen=True, eq=False)
class Timeline:
    """The baskets, in order of user and then of time.

    Attributes:
        seen: users x items, true at the pairs.
        baskets: each pair's basket.
        users, sizes: each basket's user and number of pairs.
        later: for each basket, how many of its user's pairs come after it.
    """

    seen: sparse.csr_array
    baskets: np.ndarray
    users: np.ndarray
    sizes: np.ndarray
    later: np.ndarray

    @classmethod
    def of(cls, feedback: Feedback) -> Self:
        """A pair counts from its latest row. Pairs without a time come first."""
        seen, times, users = feedback.seen, feedback.times, feedback.signals.users
        order = np.lexsort((times, users))
        begins = np.ones(len(order), bool)
        begins[1:] = (users[1:] != users[:-1]) | (times[order[1:]] != times[order[:-1]])
        baskets = np.empty(len(order), np.int32)
        baskets[order] = begins.cumsum() - 1
        sizes, owners = np.bincount(baskets).astype(np.int32), users[begins]
        return cls(seen, baskets, owners, sizes, seen.indptr[owners + 1] - sizes.cumsum())

    def recency(self, decay: float) -> sparse.csr_array:
        """Users x items, with decay^age for each pair, where a user's latest has the age 0."""
        weights = (decay**self.later * mean_power(decay, self.sizes)).astype(np.float32)
        return sparse.csr_array(
            (weights[self.baskets], self.seen.indices, self.seen.indptr), self.seen.shape
        )


def mean_power(decay: float, counts: np.ndarray) -> np.ndarray:
    """The mean of 1, decay, decay^2 ... over so many terms, which a basket's pairs share.

    >>> mean_power(0.5, np.array([1, 2])).tolist()
    [1.0, 0.75]
    """
    return (1 - decay**counts) / (counts * (1 - decay))
