"""Hiding some pairs from a trial run, so that settings can be judged on them."""

from typing import NamedTuple

import numpy as np
from scipy import sparse

from jaxrec.data.feedback import Feedback

_MOST_USERS, _MOST_OF_A_USER, _SHARE = 4096, 16, 0.2
_MOST_OF_THE_LATEST = 3
# A trial on more pairs than this is on a sample of the users.
_MOST_PAIRS = 3 * 10**6


class Hidden(NamedTuple):
    """The pairs that a trial has not seen, by position in the feedback that it has.

    Attributes:
        seen: users x items, true for the pairs that the trial has seen.
        users: `[users]`.
        items: `[users, pairs]`, filled up with -1.
        grades: `[users, pairs]`, with a compared item's share of wins in place of a missing one.
        liked: `[users, pairs]`, whether the item belongs in the user's list.
        is_mostly_compared: whether over a third of all pairs are in comparisons, as in a survey.
    """

    seen: sparse.csr_array
    users: np.ndarray
    items: np.ndarray
    grades: np.ndarray
    liked: np.ndarray
    is_mostly_compared: bool

    @property
    def first_place_gains(self) -> np.ndarray:
        """For each user, the NDCG of a list that has one of the hidden likes, in first place."""
        return 1 / np.cumsum(1 / np.log2(2 + np.arange(_MOST_OF_A_USER)))[self.liked.sum(1) - 1]


def _is_mostly_compared(feedback: Feedback) -> bool:
    if (table := feedback.tables.get("comparisons")) is None:
        return False
    compared = np.union1d(feedback.locate(table, "item_a"), feedback.locate(table, "item_b"))
    return 3 * len(compared) > feedback.seen.nnz


def hide(feedback: Feedback, seed: int, latest: bool = False) -> tuple[Feedback, Hidden]:
    """Takes a fifth of the pairs of a few thousand users out of the feedback, or their `latest`."""
    rng, seen = np.random.default_rng(seed), feedback.seen
    sizes, order = np.diff(seen.indptr), rng.permutation(seen.shape[0])
    sample = order[: np.searchsorted(sizes[order].cumsum(), _MOST_PAIRS) + 1]
    users = sample[sizes[sample] > 1][:_MOST_USERS]
    most = _MOST_OF_THE_LATEST if latest else _MOST_OF_A_USER
    # Rounding at random keeps the share right, however short the histories.
    quotas = np.minimum(_SHARE * sizes[users] + rng.random(len(users)), most).astype(int)
    entries = np.full((len(users), _MOST_OF_A_USER), -1)
    for row, user, quota in zip(entries, users, quotas, strict=True):
        own = seen.indptr[user] + rng.choice(sizes[user], sizes[user] if latest else quota, False)
        row[:quota] = (
            own[np.argsort(-feedback.times[own], kind="stable")[:quota]] if latest else own
        )

    kept = np.isin(np.arange(len(sizes)), sample).repeat(sizes)
    kept[entries[entries >= 0]] = False
    part = feedback.select_pairs(kept).with_described()
    users = part.users.get_indexer(feedback.users[users])
    users, entries = users[users >= 0], entries[users >= 0]
    items = part.items.get_indexer(feedback.items)[seen.indices[entries]]
    items = np.where(entries >= 0, items, -1).astype(np.int32)
    grades = feedback.signals.filled_grades[entries]
    liked = feedback.signals.is_liked[entries] & (items >= 0)
    is_survey = not latest and _is_mostly_compared(feedback)
    return part, Hidden(part.seen, users, items, grades, liked, is_survey)
