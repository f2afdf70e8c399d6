"""Intervals and tests over users."""

import itertools

import numpy as np
import pandas as pd
from scipy import special


def interval(values: np.ndarray) -> tuple[float, float]:
    """The mean, and the half-width of its 95% Student's t interval (NaN for one value)."""
    if len(values) < 2:
        return float(np.mean(values)), np.nan
    return float(np.mean(values)), float(special.stdtrit(len(values) - 1, 0.975) * _error(values))


def paired_tests(by_user: pd.DataFrame) -> pd.DataFrame:
    """Two-sided paired t-tests between all columns, with Holm's correction over all of them.

    Testing every pair keeps the tests valid for whichever method turns out best.
    """
    rows = []
    for a, b in itertools.combinations(by_user, 2):
        gaps = (by_user[a] - by_user[b]).dropna().to_numpy()
        p = 1.0
        if len(gaps) > 1 and gaps.any():
            with np.errstate(divide="ignore"):
                p = 2 * special.stdtr(len(gaps) - 1, -np.abs(gaps.mean()) / _error(gaps))
        rows.append((a, b, gaps.mean(), p))
    tests = pd.DataFrame(rows, columns=["a", "b", "difference", "p"])
    return tests.assign(p_holm=holm(tests.p.to_numpy(float)))


def holm(p_values: np.ndarray) -> np.ndarray:
    """Holm's step-down adjustment.

    >>> holm(np.array([0.01, 0.04, 0.03])).round(2).tolist()
    [0.03, 0.06, 0.06]
    """
    order = np.argsort(p_values)
    adjusted = np.empty(len(order))
    adjusted[order] = np.maximum.accumulate(p_values[order] * np.arange(len(order), 0, -1))
    return np.minimum(adjusted, 1)


def _error(values: np.ndarray) -> np.floating:
    return np.std(values, ddof=1) / np.sqrt(len(values))
