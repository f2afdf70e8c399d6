"""Each seen pair's grade and sign in one byte, so that a model can be trained on without data."""

import numpy as np

from jaxrec.data.feedback import Feedback
from jaxrec.data.signals import grades_or_win_rates, read_signals

# Whole and half stars fall on these steps exactly.
_STEPS = 72
NEUTRAL = 1 + (_STEPS + 1) + _STEPS // 2


def to_marks(feedback: Feedback) -> np.ndarray:
    """For each entry of `feedback.seen`, a number from 1 to 219."""
    signals = read_signals(feedback)
    steps = (grades_or_win_rates(feedback, signals.grades) * _STEPS + 0.5).astype(np.uint8)
    return 1 + (signals.signs + 1).astype(np.uint8) * (_STEPS + 1) + steps


def from_marks(marks: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The grades and the signs."""
    signs, steps = np.divmod(marks - 1, _STEPS + 1)
    return steps.astype(np.float32) / _STEPS, signs.astype(np.int8) - 1
