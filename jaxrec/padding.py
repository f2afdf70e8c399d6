"""Sizes rounded up, so that data of about the same size shares compiled code."""

import numpy as np


def round_up(size: int, coarse_until: int = 2**22) -> int:
    """The next of 16, 20, 24, 28, 32, 40, 48 ..., which is at most a quarter more.

    Past `coarse_until`, padding costs more than compiling does, and is at most a sixteenth.

    >>> round_up(3), round_up(943), round_up(1024), round_up(25_000_000)
    (16, 1024, 1024, 25165824)
    """
    size = max(int(size), 16)
    step = 1 << (size.bit_length() - (3 if size <= coarse_until else 5))
    return -(-size // step) * step


def round_work(size: int) -> int:
    """For padding that takes time as well as memory, such as rows of factors."""
    return round_up(size, 2**11)


def pad_to(array: np.ndarray, length: int, fill: float = 0) -> np.ndarray:
    """The array with rows of `fill` added at its end."""
    return side_by_side([array], length, fill)


def padded(array: np.ndarray, fill: float = 0) -> np.ndarray:
    """The array with rows of `fill` up to a rounded length."""
    return pad_to(array, round_up(len(array)), fill)


def side_by_side(arrays: list[np.ndarray], length: int, fill: float = 0) -> np.ndarray:
    """The arrays in a row, each filled up to `length`."""
    joined = np.empty((len(arrays), length, *arrays[0].shape[1:]), arrays[0].dtype)
    for row, array in zip(joined, arrays, strict=True):
        row[: len(array)], row[len(array) :] = array, fill
    return joined.reshape(len(arrays) * length, *joined.shape[2:])
