"""From Arrow's columns to pandas'. Text becomes numbers where that loses nothing."""

import contextlib
from collections.abc import Callable, Sequence

import numpy as np
import pandas as pd
import pyarrow as pa
from pyarrow import compute

type Shortcut = Callable[[pa.ChunkedArray], pa.ChunkedArray | None]
"""A quick way from text to numbers. It gives None, or raises, unless it takes every cell."""

_TEXT = pa.string(), pa.large_string()


def to_frame(parts: Sequence[pa.Table], thousands: str | None = None) -> pd.DataFrame:
    """The rows of tables whose columns are named by roles. Other text becomes categories."""
    columns = {
        role: _for_pandas(_by(_joined(parts, role), () if thousands else _SHORTCUTS.get(role, ())))
        for role in parts[0].column_names
    }
    del parts
    pa.default_memory_pool().release_unused()
    return pd.DataFrame(columns, copy=False)


def _joined(parts: Sequence[pa.Table], role: str) -> pa.ChunkedArray:
    """If one part's column is text, all are."""
    columns = [part[role] for part in parts]
    kind = columns[0].type if len({column.type for column in columns}) == 1 else pa.string()
    return pa.chunked_array([c for column in columns for c in column.cast(kind).chunks], kind)


def _by(column: pa.ChunkedArray, shortcuts: Sequence[Shortcut]) -> pa.ChunkedArray:
    """The numbers from the first shortcut that takes the column, or else the column."""
    for shortcut in shortcuts if column.type in _TEXT else ():
        with contextlib.suppress(pa.ArrowInvalid):
            # Arrow is slow to refuse many cells, so a few are tried first.
            if shortcut(column[:8]) is not None and (numbers := shortcut(column)) is not None:
                return numbers
    return column


def _for_pandas(column: pa.ChunkedArray) -> np.ndarray | pd.Categorical:
    if column.type not in _TEXT:  # In NumPy's memory, since Arrow holds on to what is freed.
        chunks = column.chunks or [column.combine_chunks()]
        return np.concatenate([chunk.to_numpy(zero_copy_only=False) for chunk in chunks])
    coded = column.cast(pa.large_string()).dictionary_encode().combine_chunks()
    texts = pd.Index(coded.dictionary.to_numpy(zero_copy_only=False), object)
    return pd.Categorical.from_codes(coded.indices.fill_null(-1).to_numpy(), texts, validate=False)


def _number(text: pa.ChunkedArray) -> pa.ChunkedArray:
    return compute.ascii_trim_whitespace(text).cast(pa.float64())


def _rating(text: pa.ChunkedArray) -> pa.ChunkedArray | None:
    """Not 1.234, whose point may mark thousands."""
    return None if compute.any(compute.match_like(text, "%.___")).as_py() else _number(text)


def _iso_date(zone: str | None) -> Shortcut:
    def seconds(text: pa.ChunkedArray) -> pa.ChunkedArray:
        ticks = text.cast(pa.timestamp("us", zone)).cast(pa.int64())
        return compute.divide(ticks.cast(pa.float64(), safe=False), 1e6)

    return seconds


_SHORTCUTS: dict[str, Sequence[Shortcut]] = {
    "rating": (_rating,),
    "timestamp": (_number, _iso_date(None), _iso_date("UTC")),
}
