"""Each seen pair's grade and sign in one byte, so that a model can be trained on without data."""

import numpy as np

from jaxrec.data.signals import Signals

# Whole and half stars fall on these steps exactly.
_STEPS = 72
NEUTRAL = 1 + (_STEPS + 1) + _STEPS // 2


def pack(signals: Signals) -> np.ndarray:
    """For each seen pair, a number from 1 to 219. Those above `NEUTRAL` are likes."""
    steps = (signals.filled_grades * _STEPS + 0.5).astype(np.uint8)
    return 1 + (signals.signs + 1).astype(np.uint8) * (_STEPS + 1) + steps


def unpack(packed: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The grades and the signs."""
    signs, steps = np.divmod(packed - 1, _STEPS + 1)
    return steps.astype(np.float32) / _STEPS, signs.astype(np.int8) - 1
