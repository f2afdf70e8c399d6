"""Splits that keep all that is known of one (user, item) on one side."""

import logging
from collections.abc import Iterator

import numpy as np

from jaxrec.data.feedback import Feedback, item_roles
from jaxrec.errors import InputError

_log = logging.getLogger(__name__)


def split(
    feedback: Feedback, test_fraction: float = 0.2, *, by: str = "random", seed: int = 0
) -> tuple[Feedback, Feedback]:
    """Divides the (user, item) pairs into a training side and a test side.

    A comparison with one item on each side belongs to neither, and is left out.

    Args:
        feedback: what to split.
        test_fraction: the share of pairs to hold out. `by="last"` does not use it.
        by: "random" draws from all pairs; "user" draws that share of each user's pairs, and
            leaves every user at least one; "last" holds out each user's latest pair, if the user
            has another; "time" holds out all that follows one moment.
        seed: for the draws, and to order pairs of equal time under "last".
    """
    if not 0 < test_fraction < 1:
        raise InputError(f"test_fraction must lie between 0 and 1, not {test_fraction}.")
    sizes = np.diff(feedback.seen.indptr)
    users = np.repeat(np.arange(len(sizes)), sizes)
    rng = np.random.default_rng(seed)
    draws = rng.permutation(len(users))
    if by == "random":
        held = draws < round(test_fraction * len(users))
    elif by == "user":
        # Rounding at random keeps the overall share right, however short the histories.
        quotas = np.minimum(np.floor(test_fraction * sizes + rng.random(len(sizes))), sizes - 1)
        held = _places(users, draws) < quotas[users]
    elif by == "last":
        held = (_places(users, -_pair_times(feedback), draws) == 0) & (sizes[users] > 1)
    elif by == "time":
        times = _pair_times(feedback)
        held = times > np.quantile(times, 1 - test_fraction, method="inverted_cdf")
    else:
        raise InputError(f"`by` must be random, user, last or time, not {by!r}.")
    return _divide(feedback, held)


def k_fold(
    feedback: Feedback, folds: int = 5, *, seed: int = 0
) -> Iterator[tuple[Feedback, Feedback]]:
    """Yields (train, test) for each fold. Every (user, item) is tested exactly once."""
    if not 2 <= folds <= feedback.seen.nnz:
        raise InputError(f"folds must be 2 to {feedback.seen.nnz} (the pairs), not {folds}.")
    fold_of = np.random.default_rng(seed).permutation(feedback.seen.nnz) % folds
    return (_divide(feedback, fold_of == fold) for fold in range(folds))


def _places(users: np.ndarray, *keys: np.ndarray) -> np.ndarray:
    """Each pair's place among its user's, from 0, in the order of the keys."""
    places = np.empty(len(users), np.int64)
    places[np.lexsort((*reversed(keys), users))] = np.arange(len(users))
    return places - np.searchsorted(users, users)


def _pair_times(feedback: Feedback) -> np.ndarray:
    """A pair counts from its latest row, so that nothing later reaches the training side."""
    if feedback.undated:
        raise InputError(next(iter(feedback.undated.values())))
    times = np.full(feedback.seen.nnz, -np.inf)
    dated = [table for table in feedback.tables.values() if "timestamp" in table]
    if not dated:
        raise InputError("A split by time needs a timestamp column.")
    for table in dated:
        for role in item_roles(table):
            np.maximum.at(times, feedback.locate(table, role), table.timestamp.to_numpy())
    return times


def _divide(feedback: Feedback, held: np.ndarray) -> tuple[Feedback, Feedback]:
    train, test = feedback.select_pairs(~held), feedback.select_pairs(held)
    if lost := len(feedback) - len(train) - len(test):
        _log.info("%d comparisons have an item on each side of the split, and are left out.", lost)
    return train, test
