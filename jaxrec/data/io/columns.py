"""From Arrow's columns to pandas'. Text becomes numbers where that loses nothing."""

import contextlib
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pandas as pd
import pyarrow as pa
from pyarrow import compute

from jaxrec.data.pairs import ITEM_ROLES

type Column = np.ndarray | pd.Categorical
type Shortcut = Callable[[pa.ChunkedArray], np.ndarray | None]
"""A quick way from text to numbers. It gives None, or raises, unless it takes every cell."""


def to_frame(table: pa.Table, thousands: str | None = None) -> pd.DataFrame:
    """A table whose columns are named by roles. Other text becomes categories."""
    roles = table.column_names
    shortcuts = [() if thousands else _SHORTCUTS.get(role, ()) for role in roles]
    with ThreadPoolExecutor(pa.cpu_count()) as pool:
        columns = dict(zip(roles, pool.map(_converted, table.columns, shortcuts), strict=True))
    del table
    pa.default_memory_pool().release_unused()
    return pd.DataFrame(columns, copy=False)


def _converted(column: pa.ChunkedArray, shortcuts: Sequence[Shortcut]) -> Column:
    if column.type != pa.string():
        return column.to_numpy()
    for shortcut in shortcuts:
        with contextlib.suppress(pa.ArrowInvalid):
            if shortcut(column[:100]) is not None and (numbers := shortcut(column)) is not None:
                return numbers
    coded = column.cast(pa.large_string()).dictionary_encode().combine_chunks()
    texts = pd.Index(coded.dictionary.to_numpy(zero_copy_only=False), object)
    return pd.Categorical.from_codes(coded.indices.fill_null(-1).to_numpy(), texts, validate=False)


def _whole(text: pa.ChunkedArray) -> np.ndarray:
    return text.cast(pa.int32()).to_numpy()


def _whole_id(text: pa.ChunkedArray) -> np.ndarray | None:
    """Not 007, +7 or 0x7, which all sort before 1."""
    numbers, odd = _whole(text), text.filter(compute.less(text, "1"))
    return numbers if compute.all(compute.equal(odd, "0"), min_count=0).as_py() else None


def _number(text: pa.ChunkedArray) -> np.ndarray:
    return compute.ascii_trim_whitespace(text).cast(pa.float64()).to_numpy()


def _rating(text: pa.ChunkedArray) -> np.ndarray | None:
    """Not 1.234, whose point may mark thousands."""
    is_unclear = compute.any(compute.match_like(text, "%.___")).as_py()
    return None if is_unclear else _number(text)


def _iso_date(zone: str | None) -> Shortcut:
    return lambda text: text.cast(pa.timestamp("us", zone)).cast(pa.int64()).to_numpy() / 1e6


_SHORTCUTS: dict[str, Sequence[Shortcut]] = {
    **dict.fromkeys(("user", "winner", "loser", *ITEM_ROLES), (_whole_id,)),
    "rating": (_whole, _rating),
    "timestamp": (_whole, _number, _iso_date(None), _iso_date("UTC")),
}
