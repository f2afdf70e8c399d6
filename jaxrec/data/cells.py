"""From a table's cells to ids, numbers and times. Each distinct value is parsed once."""

import re
from collections.abc import Iterable

import numpy as np
import pandas as pd

from jaxrec.data.tables import Table
from jaxrec.errors import InputError

_DECIMAL_COMMA = re.compile(r"[-+]?\d+,(\d{1,2}|\d{4,})")
_POLARITIES = {"positive": 1, "pos": 1, "neutral": 0, "neu": 0, "negative": -1, "neg": -1}
_NUMERIC_DATE = r"^(\d{1,2})[./-](\d{1,2})[./-]\d{2,4}"


def as_id(value: object) -> str:
    """Ids are text: 7 and 7.0 both name "7"."""
    if isinstance(value, float | np.floating) and value.is_integer():
        if abs(float(value)) >= 2.0 ** (np.finfo(type(value)).nmant + 1):
            raise InputError(f"The id {value} has lost digits as a float. Read ids as text.")
        return str(int(value))
    return str(value)


def as_ids(values: object) -> pd.Index:
    """One id or many, as an index of text."""
    many = isinstance(values, Iterable) and not isinstance(values, str)
    return pd.Index([as_id(v) for v in (values if many else [values])], dtype=object)  # type: ignore[attr-defined]


def ids(table: Table, role: str) -> pd.Categorical:
    codes, values = _distinct(table, role)
    # 7 and "7" may both occur in a column of objects.
    merged, names = pd.factorize(as_ids(values.to_numpy()))
    return pd.Categorical.from_codes(merged[codes], pd.Index(names, dtype=object))


def texts(table: Table, role: str) -> pd.Series:
    """Free text, which may be empty."""
    column = table.cells[role].astype(object).reset_index(drop=True)
    return column.where(column.notna(), "").map(str).astype(object)


def polarities(table: Table, role: str) -> np.ndarray:
    """1, 0 or -1, from numbers or from the names of the three classes."""
    codes, values = _distinct(table, role)
    named = np.array([_POLARITIES.get(str(value).lower(), value) for value in values], object)
    cells = pd.DataFrame({role: named[codes]}, table.cells.index)
    signs = numbers(table._replace(cells=cells), role)
    if (wrong := np.abs(signs) > 1).any():
        raise table.error(int(wrong.argmax()), "a polarity is 1 (praise), -1 (complaint) or 0.")
    return np.sign(signs)


def numbers(table: Table, role: str) -> np.ndarray:
    codes, values = _distinct(table, role)
    if not pd.api.types.is_numeric_dtype(values):
        values = values.map(_with_decimal_point)
    parsed = np.asarray(pd.to_numeric(values, errors="coerce"), np.float64)
    if (bad := ~np.isfinite(parsed)).any():
        position = int(bad[codes].argmax())
        raise table.error(
            position,
            f"the {role} '{values[codes[position]]}' is not a plain number such as 1234 or 3.5.",
        )
    return parsed[codes]


def times(table: Table, day_first: bool | None) -> np.ndarray:
    """Numbers as they are, and dates as seconds since 1970."""
    if pd.api.types.is_numeric_dtype(table.cells.timestamp):
        _refuse_gaps(table, "timestamp", table.cells.timestamp.isna().to_numpy())
        return table.cells.timestamp.to_numpy(np.float64)
    codes, values = _distinct(table, "timestamp")
    if not isinstance(values, pd.DatetimeIndex):
        if pd.to_numeric(values.astype(str), errors="coerce").notna().all():
            return numbers(table, "timestamp")
        values = _parse_dates(table, values.astype(str), day_first)
    if values.hasnans:
        position = int(values.isna()[codes].argmax())
        cell = table.cells.timestamp.iloc[position]
        raise table.error(position, f"cannot read '{cell}' as a date. Write it as 2024-12-31.")
    seconds = pd.to_datetime(values, utc=True) - pd.Timestamp(0, tz="UTC")
    return seconds.total_seconds().to_numpy()[codes]


def _parse_dates(table: Table, texts: pd.Index, day_first: bool | None) -> pd.DatetimeIndex:
    parts = texts.str.extract(_NUMERIC_DATE).astype(float)
    first, second = parts[0], parts[1]
    if day_first is None:
        day_first, month_first = bool((first > 12).any()), bool((second > 12).any())
        if day_first == month_first and (unclear := ((first - second).abs() > 0)).any():
            raise InputError(
                f"{table.name}: in '{texts[unclear.argmax()]}' either the day or the month may "
                "come first. Settle it with --day_first=true or --day_first=false."
            )
    # `dayfirst` would also turn 2024-01-02 into February, so it is kept from such dates.
    swapped = texts.str.replace(r"^(\d{1,2})[./-](\d{1,2})[./-]", r"\2/\1/", regex=True)
    return pd.to_datetime(
        swapped if day_first else texts, format="mixed", utc=True, errors="coerce"
    )


def _with_decimal_point(value: object) -> object:
    # "1,234" is left to fail: it may mean either 1234 or 1.234.
    is_decimal = isinstance(value, str) and _DECIMAL_COMMA.fullmatch(value)
    return str(value).replace(",", ".") if is_decimal else value


def _distinct(table: Table, role: str) -> tuple[np.ndarray, pd.Index]:
    codes, values = pd.factorize(table.cells[role])
    if isinstance(values, pd.CategoricalIndex):
        values = values.astype(values.categories.dtype)
    empty = np.append(values.astype(object) == "", True)  # The last entry serves code -1.
    _refuse_gaps(table, role, empty[codes])
    return codes, values


def _refuse_gaps(table: Table, role: str, missing: np.ndarray) -> None:
    if missing.any():
        raise table.error(int(missing.argmax()), f"the {role} is missing. Fill or drop the row.")
