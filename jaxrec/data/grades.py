"""Each seen pair's grade and sign in one byte, so that a model can be trained on without data."""

import dataclasses

import numpy as np
import pandas as pd
from scipy import sparse

from jaxrec.data.feedback import Feedback
from jaxrec.data.signals import Signals

# Whole and half stars fall on these steps exactly.
_STEPS = 72
NEUTRAL = 1 + (_STEPS + 1) + _STEPS // 2
DESCRIBING = {"reviews", "aspects"}


def pack(signals: Signals) -> np.ndarray:
    """For each seen pair, a number from 1 to 219. Those above `NEUTRAL` are likes."""
    steps = (signals.filled_grades * _STEPS + 0.5).astype(np.uint8)
    return 1 + (signals.signs + 1).astype(np.uint8) * (_STEPS + 1) + steps


def unpack(packed: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The grades and the signs."""
    signs, steps = np.divmod(packed - 1, _STEPS + 1)
    return steps.astype(np.float32) / _STEPS, signs.astype(np.int8) - 1


def lacking_from(feedback: Feedback, known: sparse.csr_array, *, described: bool) -> pd.DataFrame:
    """User, item, grade and sign of the packed pairs that the feedback says nothing of.

    A pair that only has a review or an aspect counts as lacking if `described` is set.
    """
    judged = {k: t for k, t in feedback.tables.items() if not described or k not in DESCRIBING}
    lacking = (known - known * dataclasses.replace(feedback, tables=judged).seen).tocoo()
    table = pd.DataFrame({"user": lacking.row, "item": lacking.col}, dtype=np.int32)
    table["grade"], table["sign"] = unpack(lacking.data)
    return table


def with_pairs(feedback: Feedback, past: pd.DataFrame, *, as_ratings: bool) -> Feedback:
    """The feedback with these remembered pairs, and if asked, with the ratings that they had."""
    if not len(past):
        return feedback
    tables = {**feedback.tables, "past": past}
    if as_ratings and feedback.rating_scale.scale:
        (low, high), rated = feedback.rating_scale.scale, past[past.sign != 0]
        rated = rated.assign(rating=low + (high - low) * rated.grade.astype(float))
        given = tables.get("ratings", rated[:0])
        # Rows without a value would otherwise take the column away from the remembered ones.
        given = given if "rating" in given else given.assign(rating=high)
        tables["ratings"] = pd.concat([rated, given], join="inner", ignore_index=True)
    return dataclasses.replace(feedback, tables=tables)
