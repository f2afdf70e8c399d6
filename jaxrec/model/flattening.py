"""Blocks as named arrays, and back. A block's annotations say what each of its fields holds."""

import dataclasses
import json
import typing
from collections.abc import Mapping
from typing import Any

import numpy as np
import pandas as pd
from scipy import sparse

from jaxrec.model.archive import under


def flatten(name: str, value: Any) -> dict[str, np.ndarray]:
    """The arrays in a value, named by their paths. Functions and None are left out."""
    if value is None or callable(value):
        return {}
    if isinstance(value, pd.Index):  # NumPy would pad every text to the length of the longest.
        return {name: np.frombuffer(json.dumps(value.tolist()).encode(), np.uint8)}
    if sparse.issparse(value):
        value = {part: getattr(value, part) for part in ("data", "indices", "indptr", "shape")}
    elif dataclasses.is_dataclass(value) or hasattr(value, "_fields"):
        value = {field: getattr(value, field) for field in _fields(type(value))}
    if not isinstance(value, Mapping):
        return {name: np.asarray(value)}
    return {k: v for field, x in value.items() for k, v in flatten(f"{name}/{field}", x).items()}


def unflatten(cls: type, arrays: Mapping[str, np.ndarray], given: Mapping[str, Any]) -> Any:
    """A dataclass, named tuple or sparse matrix from its arrays, and from any `given` fields."""
    if cls is sparse.csr_array:
        parts = arrays["data"], arrays["indices"], arrays["indptr"]
        matrix = sparse.csr_array(parts, tuple(arrays["shape"]))
        matrix.check_format()
        return matrix
    fields = {}
    for name, hint in _fields(cls).items():
        kind = (*typing.get_args(hint), hint)[0]  # Of a union, the first.
        if name in given:
            fields[name] = given[name]
        elif name in arrays and kind is pd.Index:
            fields[name] = pd.Index(json.loads(arrays[name].tobytes()), object)
        elif name in arrays:
            fields[name] = kind(arrays[name]) if kind in (bool, int, float) else arrays[name]
        elif inner := under(f"{name}/", arrays):
            fields[name] = unflatten(kind, inner, {})
    return cls(**fields)


def _fields(cls: Any) -> dict[str, Any]:
    names = getattr(cls, "_fields", None) or [field.name for field in dataclasses.fields(cls)]
    hints = typing.get_type_hints(cls)
    return {name: hints[name] for name in names}
