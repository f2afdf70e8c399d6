"""Sizes rounded up, so that data of about the same size shares compiled code."""

from typing import Any

import numpy as np


def round_up(size: int) -> int:
    """The next of 16, 20, 24, 28, 32, 40, 48 ..., which is at most a quarter more.

    >>> round_up(3), round_up(943), round_up(1024)
    (16, 1024, 1024)
    """
    size = max(int(size), 16)
    step = 1 << (size.bit_length() - 3)
    return -(-size // step) * step


def pad_to(array: np.ndarray, length: int, fill: Any = 0) -> np.ndarray:
    """The array with rows of `fill` added at its end."""
    widths = [(0, length - len(array))] + [(0, 0)] * (array.ndim - 1)
    return np.pad(array, widths, constant_values=fill)


def padded(array: np.ndarray, fill: Any = 0) -> np.ndarray:
    """The array with rows of `fill` up to a rounded length."""
    return pad_to(array, round_up(len(array)), fill)
