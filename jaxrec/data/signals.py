"""All that is known of each (user, item), whatever kinds of feedback it came from."""

import weakref
from typing import NamedTuple

import numpy as np
from scipy import sparse

from jaxrec.data.feedback import Feedback


class Signals(NamedTuple):
    """One entry for each seen pair, in the order of `Feedback.seen`: by user, then by item.

    Attributes:
        users, items: the pair.
        grades: from 0 (worst) to 1 (best); NaN if the pair has no absolute feedback.
        signs: 1 for relevant, -1 for irrelevant, 0 for neither.
    """

    users: np.ndarray
    items: np.ndarray
    grades: np.ndarray
    signs: np.ndarray

    def matrix(self, where: np.ndarray, shape: tuple[int, int]) -> sparse.csr_array:
        """Users x items, true at the chosen entries."""
        return sparse.csr_array((where[where], (self.users[where], self.items[where])), shape=shape)


_KNOWN: weakref.WeakKeyDictionary[Feedback, Signals] = weakref.WeakKeyDictionary()


def grades_or_win_rates(feedback: Feedback, grades: np.ndarray) -> np.ndarray:
    """Fills the missing grades: a compared pair's by its share of wins, and any other's by 0.5."""
    rates: np.ndarray | float = 0.5
    if (table := feedback.tables.get("comparisons")) is not None:
        games = np.append(feedback.locate(table, "item_a"), feedback.locate(table, "item_b"))
        wins = np.bincount(games, np.append(table.label, 1 - table.label), len(grades))
        rates = (wins + 0.5) / (np.bincount(games, minlength=len(grades)) + 1)
    return np.where(np.isnan(grades), rates, grades).astype(np.float32, copy=False)


def as_matrix(
    feedback: Feedback, values: np.ndarray, use_dislikes: bool | None = True
) -> sparse.csr_array:
    """Users x items from a value for each seen pair, less the disliked ones if these are unused."""
    seen = feedback.seen
    if use_dislikes is not False:
        return sparse.csr_array((values, seen.indices, seen.indptr), seen.shape)
    kept = read_signals(feedback).signs >= 0
    starts = np.pad(kept.cumsum(dtype=seen.indptr.dtype), (1, 0))[seen.indptr]
    return sparse.csr_array((values[kept], seen.indices[kept], starts), seen.shape)


def read_interest(
    feedback: Feedback, use_dislikes: bool | None = True, worst: float = 0.04
) -> sparse.csr_array:
    """Users x items, from `worst` for the worst grade to 1 for the best.

    Even a dislike shows some interest. By default, a rating of 1 to 5 gives (stars / 5)^2.
    """
    grades, root = grades_or_win_rates(feedback, read_signals(feedback).grades), worst**0.5
    return as_matrix(feedback, (root + (1 - root) * grades) ** 2, use_dislikes).copy()


def read_likes(feedback: Feedback) -> np.ndarray:
    """Whether each seen pair is relevant, or else mostly won comparisons, or is only described."""
    _, _, grades, signs = read_signals(feedback)
    filled = grades_or_win_rates(feedback, grades)
    return (signs > 0) | ((signs == 0) & np.where(np.isnan(grades), filled >= 0.5, filled > 0.5))


def count_likes(feedback: Feedback) -> np.ndarray:
    """For each item, how many users like it."""
    liked = feedback.seen.indices[read_likes(feedback)]
    return np.bincount(liked, minlength=len(feedback.items)).astype(np.float32)


def read_signals(feedback: Feedback) -> Signals:
    """The feedback's signals, which are worked out once and must not be changed."""
    if feedback not in _KNOWN:
        _KNOWN[feedback] = _judge(feedback)
    return _KNOWN[feedback]


def _judge(feedback: Feedback) -> Signals:
    """Grades and signs every seen pair. A rating overrules events, and events overrule comments."""
    seen, rubric = feedback.seen, feedback.settled().rubric
    grades, signs = np.full(seen.nnz, np.nan, np.float32), np.zeros(seen.nnz, np.int8)

    if (past := feedback.tables.get("past")) is not None:  # What a saved model remembers.
        entries = feedback.locate(past)
        grades[entries], signs[entries] = past.grade, past.sign
    if len(feedback.tables.get("comments", ())):
        pairs = feedback.pair_sentiment
        entries = feedback.locate(pairs)
        grades[entries], signs[entries] = (pairs.sentiment + 1) / 2, np.sign(pairs.sentiment)
    events, ratings = (feedback.tables.get(kind) for kind in ("events", "ratings"))
    if events is not None and len(events):
        entries, event_signs = feedback.locate(events), rubric.judge_actions(events.action)
        signed = np.flatnonzero(event_signs)
        if "timestamp" in events:
            signed = signed[np.argsort(events.timestamp.to_numpy()[signed], kind="stable")]
        signs[entries[signed]] = event_signs[signed]  # Of repeated indices, the last is kept.
        grades[entries[signed]] = (signs[entries[signed]] + 1) / 2
        grades[entries] = np.nan_to_num(grades[entries], nan=0.5)
    if ratings is not None and len(ratings):
        entries = feedback.locate(ratings)
        has_values = "rating" in ratings
        judged = rubric.judge_ratings(ratings.rating.to_numpy()) if has_values else (1, 1)
        grades[entries], signs[entries] = judged
    grades.flags.writeable = signs.flags.writeable = False
    users = np.repeat(np.arange(seen.shape[0], dtype=np.int32), np.diff(seen.indptr))
    return Signals(users, seen.indices.astype(np.int32, copy=False), grades, signs)
