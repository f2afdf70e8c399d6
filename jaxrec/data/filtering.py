"""Explicit filters. Nothing else in the library drops a user or an item."""

import logging

import numpy as np

from jaxrec.data.feedback import Feedback, require_feedback
from jaxrec.errors import InputError

_log = logging.getLogger(__name__)


def k_core(feedback: Feedback, k: int = 5, *, item_k: int | None = None) -> Feedback:
    """The largest part in which each user has `k` items, and each item `item_k` (or `k`) users."""
    require_feedback(feedback, "k_core")
    item_k = k if item_k is None else item_k
    core = feedback
    # Dropping a comparison can unsee its other item, so peeling repeats until rows stop going.
    while not (alive := _peel(core, k, item_k)).all():
        core = core.select_pairs(alive)
    if not len(core):
        raise InputError(f"No user keeps {k} items that each keep {item_k} users. Lower k.")
    _log.info("The core keeps %r of %r.", core, feedback)
    return core.without(
        feedback.users.difference(core.users), feedback.items.difference(core.items)
    )


def _peel(feedback: Feedback, user_k: int, item_k: int) -> np.ndarray:
    users, items = feedback.seen.nonzero()
    alive, left = np.zeros(len(users), bool), np.arange(len(users))
    while True:
        keep = (np.bincount(users)[users] >= user_k) & (np.bincount(items)[items] >= item_k)
        if keep.all():
            alive[left] = True
            return alive
        users, items, left = users[keep], items[keep], left[keep]
