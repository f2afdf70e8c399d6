"""Each user's preferences between items, and how far two users agree on them.

Given comparisons are listed. The pairs that unequal grades imply never are: they are counted from
the table of how many items two users put at each two levels.
"""

from typing import NamedTuple

import numpy as np
from scipy import sparse

from jaxrec.data.feedback import Feedback
from jaxrec.data.pairs import weights_of

MAX_LEVELS = 11


class Preferences(NamedTuple):
    """What each user said, as plain arrays that a model can save.

    Attributes:
        interest, items, starts: the interest matrix, as compressed sparse rows.
        levels: for each of its entries, the rank of the grade among the user's; -1 for no grade.
        given: `[3, pairs]` of user, winner and loser. Repeats and contradictions are netted out.
    """

    interest: np.ndarray
    items: np.ndarray
    starts: np.ndarray
    levels: np.ndarray
    given: np.ndarray

    @classmethod
    def read(cls, feedback: Feedback) -> "Preferences":
        matrix = feedback.signals.interest()
        return cls(matrix.data, matrix.indices, matrix.indptr, _levels(feedback), _given(feedback))

    def matrix(self, values: np.ndarray, n_items: int) -> sparse.csr_array:
        """Users x items, with a value for each entry."""
        shape = len(self.starts) - 1, n_items
        return sparse.csr_array((np.float32(values), self.items, self.starts), shape, copy=True)

    def by_level(self, n_items: int) -> list[sparse.csr_array]:
        """For each level, users x items with ones at that level."""
        matrices = [self.matrix(self.levels == n, n_items) for n in range(self.n_levels)]
        for matrix in matrices:
            matrix.eliminate_zeros()
        return matrices

    def by_pair(self, keys: np.ndarray) -> sparse.csr_array:
        """Users x these sorted pairs: 1 where the item that comes first won, -1 where it lost."""
        users, winners, losers = self.given
        cells = users, np.searchsorted(keys, self.pair_keys)
        shape = len(self.starts) - 1, len(keys)
        return sparse.csr_array((np.float32(np.sign(losers - winners)), cells), shape)

    @property
    def pair_keys(self) -> np.ndarray:
        """One number for each given pair, whichever way it went."""
        return self.given[1:].min(0).astype(np.int64) << 32 | self.given[1:].max(0)

    @property
    def n_levels(self) -> int:
        return int(self.levels.max(initial=0)) + 1

    def margins(self) -> np.ndarray:
        """For each entry, the mean over the user's pairs with that item: 1 a win, -1 a loss."""
        users = np.repeat(np.arange(len(self.starts) - 1), np.diff(self.starts))
        graded, steps = self.levels >= 0, np.arange(self.n_levels)
        counts = np.zeros((len(self.starts) - 1, len(steps)))
        np.add.at(counts, (users[graded], self.levels[graded]), 1)
        net = graded * (counts @ np.sign(steps - steps[:, None]))[users, self.levels]
        games = graded * (counts.sum(1)[users] - 1)
        keys = users << 32 | self.items
        for outcome, items in ((1, self.given[1]), (-1, self.given[2])):
            entries = np.searchsorted(keys, self.given[0].astype(np.int64) << 32 | items)
            played = np.bincount(entries, minlength=len(keys))
            net, games = net + outcome * played, games + played
        return net / np.maximum(games, 1)


def concordance(tables: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The concordant and discordant pairs in each of `[levels, levels, n]` tables of counts.

    >>> concordance(np.array([[[3], [1]], [[2], [4]]]))
    (array([12]), array([2]))
    """
    concordant, discordant = np.zeros((2, tables.shape[2]), tables.dtype)
    above = np.zeros_like(tables[0])
    for row in tables:
        left, right = np.zeros_like(concordant), above.sum(0)
        for cell, column in zip(row, above, strict=True):
            right -= column
            concordant += cell * left
            discordant += cell * right
            left += column
        above += row
    return concordant, discordant


def _levels(feedback: Feedback) -> np.ndarray:
    """A user with more than `MAX_LEVELS` distinct grades has neighbouring ones merged."""
    users, grades = feedback.signals.users, feedback.signals.grades
    graded, levels = ~np.isnan(grades), np.full(len(grades), -1, np.int8)
    values, codes = np.unique(grades[graded], return_inverse=True)
    owners = users[graded].astype(np.int64)
    distinct, places = np.unique(owners * len(values) + codes, return_inverse=True)
    bounds = np.searchsorted(distinct, np.arange(len(feedback.users) + 1) * len(values))
    sizes = np.maximum(np.diff(bounds), MAX_LEVELS)
    levels[graded] = (places - bounds[owners]) * MAX_LEVELS // sizes[owners]
    return levels


def _given(feedback: Feedback) -> np.ndarray:
    table = feedback.tables.get("comparisons")
    if table is None:
        return np.zeros((3, 0), np.int32)
    first, second = np.minimum(table.item_a, table.item_b), np.maximum(table.item_a, table.item_b)
    lead = weights_of(table) * (table.label - 0.5) * np.sign(table.item_b - table.item_a)
    net = lead.groupby([table.user, first.rename("first"), second.rename("second")]).sum()
    net = net[net != 0]
    users, first, second = net.index.to_frame().to_numpy(np.int32).T
    return np.where(net.to_numpy() > 0, [users, first, second], [users, second, first])
