"""Asking a model's blocks for the parts of one score, or of whole lists."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
import pandas as pd
from scipy import sparse

from jaxrec.data.grades import NEUTRAL
from jaxrec.methods.blocks import Blocks
from jaxrec.methods.features import described_in
from jaxrec.methods.features.scales import sample_users
from jaxrec.methods.parts import Question, listed_shares

_PAIRS_AT_ONCE, _PAST_ITEMS_AT_ONCE = 2**13, 2**21
_USERS_FOR_A_MEDIAN = 2**13


class Pairs(NamedTuple):
    """Pairs of user and item to explain, by position.

    Attributes:
        graded: users x items, with each seen pair's packed grade.
    """

    users: np.ndarray
    items: np.ndarray
    graded: sparse.csr_array
    item_ids: pd.Index

    def questions(self, most: int | None = None) -> Iterator[Question]:
        """The pairs in order, a batch at a time, so that their users' histories fit in memory."""
        sizes = self.graded.indptr[self.users + 1] - self.graded.indptr[self.users]
        loads = np.cumsum(np.maximum(sizes, _PAST_ITEMS_AT_ONCE // _PAIRS_AT_ONCE), dtype=np.int64)
        ends = np.flatnonzero(np.diff(loads // _PAST_ITEMS_AT_ONCE)) + 1
        for users, items in zip(
            np.split(self.users, ends), np.split(self.items, ends), strict=True
        ):
            if len(users):
                yield Question(users, items, self.item_ids, self.graded[users] > NEUTRAL, most)


def about_lists(
    graded: sparse.csr_array, item_ids: pd.Index, users: np.ndarray, lists: np.ndarray
) -> Pairs:
    """The pairs in these users' lists, which are `[users, k]` and filled up with -1."""
    return Pairs(users[np.nonzero(lists >= 0)[0]], lists[lists >= 0], graded, item_ids)


def parts_of(
    scorer: Blocks, graded: sparse.csr_array, item_ids: pd.Index, user: int, item: int
) -> pd.DataFrame:
    """A row for each part of one score."""
    (question,) = Pairs(np.array([user]), np.array([item]), graded, item_ids).questions()
    return scorer.explain(question).drop(columns=["pair", "share"])


def users_for_share(scorer: Blocks, seen: sparse.csr_array) -> np.ndarray:
    """The users whose lists `median_share` needs: enough for a median, or none without aspects."""
    return np.sort(sample_users(seen, _USERS_FOR_A_MEDIAN if described_in(scorer) else 0))


def median_share(scorer: Blocks, pairs: Pairs) -> float:
    """The median share of a score that its explanation lists as aspects and attributes."""
    shares = [listed_shares(scorer.explain(q), len(q.user)) for q in pairs.questions(most=1)]
    return float(np.median(np.concatenate(shares))) if shares else 0.0
