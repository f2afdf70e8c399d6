"""Ids as text, in one spelling each."""

import re
import unicodedata
from collections.abc import Iterable, Mapping
from typing import Literal

import numpy as np
import pandas as pd

from jaxrec.errors import InputError

_PIECE = re.compile(r".{1,400}\S{0,100}")


def normalized(text: str, form: Literal["NFC", "NFKC"] = "NFC") -> str:
    """Unicode's normal form, piece by piece, since a run of n accents takes n^2 steps to order."""
    if text.isascii():
        return text
    return _PIECE.sub(lambda piece: unicodedata.normalize(form, piece[0]), text)


def as_id(value: object, name: str = "ids") -> str:
    """Ids are text: 7 and 7.0 both name "7", and Unicode's two ways to write é are one."""
    if type(value) is str:
        return normalized(value)
    if type(value) is int:
        return str(value)
    if isinstance(value, bytes | tuple | list | set | dict | np.ndarray) or pd.isna(value):
        raise InputError(f"{name} must be text or numbers; one is {str(value)[:60]}.")
    if isinstance(value, float | np.floating) and float(value).is_integer():
        if abs(float(value)) >= 2.0 ** (np.finfo(type(value)).nmant + 1):
            raise InputError(f"The id {value} has lost digits as a float. Read ids as text.")
        return str(int(value))
    return normalized(str(value))


def as_ids(values: object, name: str = "ids") -> pd.Index:
    """One id or many, as an index of text. Anything else is refused under this name."""
    if hasattr(values, "to_pylist"):  # Arrow's arrays would give scalars of their own.
        values = values.to_pylist()
    if isinstance(values, Mapping) or len(getattr(values, "shape", ())) > 1:
        raise InputError(f"{name} must be one id or a list of ids, not a {type(values).__name__}.")
    if hasattr(values, "tolist") and getattr(values, "dtype", None) != np.float32:
        values = values.tolist()
    many = (
        values if isinstance(values, Iterable) and not isinstance(values, str | bytes) else [values]
    )
    return pd.Index([as_id(value, name) for value in many], dtype=object)
