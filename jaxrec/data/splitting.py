"""Splits that keep all that is known of one (user, item) on one side."""

import logging
from collections.abc import Iterator

import numpy as np

from jaxrec.data.feedback import Feedback, require_feedback
from jaxrec.data.pairs import item_roles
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
    require_feedback(feedback, "split")
    if not 0 < test_fraction < 1:
        raise InputError(f"test_fraction must lie between 0 and 1, not {test_fraction}.")
    if not len(feedback):
        raise InputError("There are no rows of feedback to split.")
    rng = np.random.default_rng(seed)
    if by == "random":
        held = _draws(feedback, rng) < round(test_fraction * feedback.seen.nnz)
    elif by == "user":
        held = _share_of_each_user(feedback, test_fraction, rng)
    elif by == "last":
        held = _last_of_each_user(feedback, rng)
    elif by == "time":
        held = _after_one_moment(feedback, test_fraction)
    else:
        raise InputError(f"`by` must be random, user, last or time, not {by!r}.")
    train, test = _divide(feedback, held)
    if not len(train) or not len(test):
        raise InputError(
            f"A split by {by!r} of {feedback!r} leaves one side empty. "
            "Choose another `by` or test_fraction."
        )
    return train, test


def k_fold(
    feedback: Feedback, folds: int = 5, *, seed: int = 0
) -> Iterator[tuple[Feedback, Feedback]]:
    """Yields (train, test) for each fold. Every (user, item) is tested exactly once."""
    require_feedback(feedback, "k_fold")
    if not 2 <= folds <= feedback.seen.nnz:
        raise InputError(f"folds must be 2 to {feedback.seen.nnz} (the pairs), not {folds}.")
    fold_of = _draws(feedback, np.random.default_rng(seed)) % folds
    return (_divide(feedback, fold_of == fold) for fold in range(folds))


def _draws(feedback: Feedback, rng: np.random.Generator) -> np.ndarray:
    """The pairs' places in a random order."""
    draws = np.arange(feedback.seen.nnz, dtype=feedback.seen.indptr.dtype)
    rng.shuffle(draws)
    return draws


def _share_of_each_user(feedback: Feedback, share: float, rng: np.random.Generator) -> np.ndarray:
    starts, sizes = feedback.seen.indptr[:-1], np.diff(feedback.seen.indptr)
    keys = np.repeat(np.arange(len(sizes)) << 32, sizes)
    keys |= _draws(feedback, rng)
    # Rounding at random keeps the overall share right, however short the histories.
    quotas = np.minimum(np.floor(share * sizes + rng.random(len(sizes))), sizes - 1).astype(int)
    first_kept = np.sort(keys)[starts + quotas]
    return keys < np.repeat(first_kept, sizes)


def _last_of_each_user(feedback: Feedback, rng: np.random.Generator) -> np.ndarray:
    sizes = np.diff(feedback.seen.indptr)
    starts, sizes = feedback.seen.indptr[:-1][sizes > 0], sizes[sizes > 0]
    times, draws = _pair_times(feedback), _draws(feedback, rng)
    draws[times < np.repeat(np.maximum.reduceat(times, starts), sizes)] = len(draws)
    chosen = np.where(sizes > 1, np.minimum.reduceat(draws, starts), -1)
    return draws == np.repeat(chosen, sizes)


def _after_one_moment(feedback: Feedback, share: float) -> np.ndarray:
    times = _pair_times(feedback)
    moment = np.quantile(times, 1 - share, method="inverted_cdf")
    return times > moment if moment < times.max() else times == moment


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
            np.maximum.at(times, feedback.locate(table, role), table.timestamp.to_numpy(float))
    return times


def _divide(feedback: Feedback, held: np.ndarray) -> tuple[Feedback, Feedback]:
    rows = feedback.by_row(held)
    train = feedback.select({kind: ~mask.any(axis=0) for kind, mask in rows.items()})
    test = feedback.select({kind: mask.all(axis=0) for kind, mask in rows.items()})
    if lost := len(feedback) - len(train) - len(test):
        _log.info("%d comparisons have an item on each side of the split, and are left out.", lost)
    return train, test
