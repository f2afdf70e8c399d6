"""From a table's cells to ids, numbers and times. Each distinct value is parsed once."""

import re
from collections.abc import Iterable

import numpy as np
import pandas as pd

from jaxrec.data.ids import as_ids, normalized
from jaxrec.data.io.lines import MAX_LINE, too_long
from jaxrec.data.io.tables import Table
from jaxrec.errors import InputError

_POLARITIES = {"positive": 1, "pos": 1, "neutral": 0, "neu": 0, "negative": -1, "neg": -1}
_is_whole_float = re.compile(r"-?(0|[1-9]\d{0,14})\.0").fullmatch
_has_comma = re.compile(r"[-+]?\d+,\d+").fullmatch
_may_be_thousands = re.compile(r"[-+]?[1-9]\d{0,2}[.,]\d{3}").fullmatch
_CLOCK = r"\d\d?:\d\d(:\d\d([.,]\d+)?)?\s*([ap]\.?m\.?|z|[-+]\d\d:?\d\d)?|\d\d?\s*[ap]m"
_NUMERIC_DATE = r"(?<![\d./:-])(\d{1,2})[./-](\d{1,2})[./-](\d{2,4})"


def ids(table: Table, role: str) -> pd.Categorical:
    codes, values = _distinct(table, role)
    if values.dtype.kind in "iu":  # Distinct whole numbers stay distinct as text.
        names = pd.Index(list(map(str, values.tolist())), object)
        return pd.Categorical.from_codes(codes, names, validate=False)
    names = as_ids(values.to_numpy())
    if table.from_file and len(names) and all(map(_is_whole_float, names)):
        names = names.str.removesuffix(".0")  # How pandas saves whole numbers once one is missing.
    merged, names = pd.factorize(names)  # 7 and "7" may both occur in a column of objects.
    codes = codes if len(names) == len(merged) else merged[codes]
    return pd.Categorical.from_codes(codes, pd.Index(names, dtype=object))


def texts(table: Table, role: str) -> pd.Series:
    """Free text, which may be empty."""
    column = table.cells[role].astype(object)
    cells = [str(cell) for cell in column.where(column.notna(), "")]
    _refuse_long(table, role, np.arange(len(cells)), cells)
    return pd.Series([normalized(cell) for cell in cells], dtype=object)


def polarities(table: Table, role: str) -> np.ndarray:
    """1, 0 or -1, from numbers or from the names of the three classes."""
    codes, values = _distinct(table, role)
    named = pd.Index([_POLARITIES.get(str(value).lower(), value) for value in values], object)
    signs = _as_numbers(table, role, codes, named)
    table.refuse(np.abs(signs) > 1, "a polarity is 1 (praise), -1 (complaint) or 0.")
    return np.sign(signs)


def numbers(table: Table, role: str) -> np.ndarray:
    column = table.cells[role]
    if isinstance(column.dtype, np.dtype) and column.dtype.kind in "biuf":
        if np.isfinite(column.to_numpy()).all():
            return column.to_numpy(np.float64, copy=not table.from_file)
        table.refuse(column.isna(), _missing(role))
    return _as_numbers(table, role, *_distinct(table, role))


def parse_numbers(values: Iterable[object]) -> np.ndarray:
    """Numbers as any locale types them, and NaN for the rest.

    1,234 may mean 1234 or 1.234, so it needs another value to show that commas are decimal.

    >>> parse_numbers(["3,5", "1,234", "1.234", "x"]).tolist()
    [3.5, 1.234, nan, nan]
    """
    cells = [str(int(cell) if isinstance(cell, bool | np.bool_) else cell) for cell in values]
    cells = [normalized(cell, "NFKC").replace("\N{MINUS SIGN}", "-").strip() for cell in cells]
    if any(_has_comma(cell) and not _may_be_thousands(cell) for cell in cells):
        cells = ["" if "." in c and _may_be_thousands(c) else c.replace(",", ".") for c in cells]
    return np.array([_float(cell) for cell in cells], np.float64)


def times(table: Table, day_first: bool | None) -> np.ndarray:
    """Numbers as they are, and dates as seconds since 1970."""
    if table.cells.timestamp.dtype == np.int32:
        return table.cells.timestamp.to_numpy(copy=not table.from_file)
    if pd.api.types.is_numeric_dtype(table.cells.timestamp):
        return numbers(table, "timestamp")
    codes, values = _distinct(table, "timestamp")
    if not isinstance(values, pd.DatetimeIndex):
        if np.isfinite(parse_numbers(values[:100])).all():
            return _as_numbers(table, "timestamp", codes, values)
        if values.astype(str).str.fullmatch(_CLOCK, case=False).any():
            raise InputError(
                f"{table.name}: {table.headers['timestamp']!r} holds times of day with no date. "
                "Join the two, or name the column of dates with --columns=timestamp=NAME."
            )
        values = _parse_dates(table, values.astype(str).str[:100], day_first)
    if values.hasnans:
        position = int(values.isna()[codes].argmax())
        cell = str(table.cells.timestamp.iloc[position])[:80]
        raise table.error(position, f"cannot read {cell!r} as a date. Write it as 2024-12-31.")
    return pd.to_datetime(values, utc=True).as_unit("us").asi8[codes] / 1e6


def _parse_dates(table: Table, dates: pd.Index, day_first: bool | None) -> pd.DatetimeIndex:
    parts = dates.str.extract(_NUMERIC_DATE).astype(float)
    first, second = parts[0], parts[1]
    if day_first is None:
        day_first, month_first = bool((first > 12).any()), bool((second > 12).any())
        if day_first == month_first and (unclear := ((first - second).abs() > 0)).any():
            raise InputError(
                f"{table.name}: in '{dates[unclear.argmax()]}' either the day or the month may "
                "come first. Settle it with --day_first=true or --day_first=false."
            )
    # `dayfirst` would also turn 2024-01-02 into February, so it is kept from such dates.
    dates = dates.str.replace(_NUMERIC_DATE, r"\2/\1/\3" if day_first else r"\1/\2/\3", regex=True)
    # pandas would take a month of 13 for the day, and "now" for the time of this run.
    wrong = ((second if day_first else first) > 12).to_numpy() | dates.isin(["now", "today"])
    return pd.to_datetime(dates.where(~wrong, ""), format="mixed", utc=True, errors="coerce")


def _float(cell: str) -> float:
    try:
        return float(cell)
    except ValueError:
        return np.nan


def _without_thousands(cell: object, mark: str | None) -> object:
    """A number without its marks for thousands, so that any other mark is the decimal one."""
    if mark is None or not isinstance(cell, str):
        return cell
    ungrouped = re.sub(rf"(?<=\d){re.escape(mark)}(?=\d{{3}}(?!\d))", "", normalized(cell, "NFKC"))
    return "" if mark in ungrouped.strip() else ungrouped.replace(",", ".")


def _points_for_thousands(values: pd.Index, parsed: np.ndarray) -> np.ndarray:
    """Which cells are like 1.234, if all others are whole and some of those exceed a rating."""
    marked = np.array([not str(value).strip().isdecimal() for value in values], bool)
    are_grouped = all(isinstance(cell, str) and _may_be_thousands(cell) for cell in values[marked])
    return marked & (are_grouped and parsed[~marked].max(initial=0) > 10)


def _as_numbers(table: Table, role: str, codes: np.ndarray, values: pd.Index) -> np.ndarray:
    parsed = parse_numbers(_without_thousands(value, table.thousands) for value in values)
    bad = ~np.isfinite(parsed)
    if table.thousands is None and not bad.any():
        bad = _points_for_thousands(values, parsed)
    if bad.any():
        position = int(bad[codes].argmax())
        cell = str(values[codes[position]])[:80]
        problem = (
            "may have decimals or a mark for thousands. Name that mark with --thousands."
            if _may_be_thousands(cell)
            else "is not a plain number such as 1234 or 3.5."
        )
        name = table.headers[role] if role.startswith("column_") else role
        raise table.error(position, f"the {name} {cell!r} {problem}")
    return parsed[codes]


def _distinct(table: Table, role: str) -> tuple[np.ndarray, pd.Index]:
    """The distinct values of a column that may have no gaps, and each row's place among them."""
    try:
        codes, values = pd.factorize(table.cells[role])
    except (TypeError, OverflowError) as error:
        raise InputError(
            f"{table.name}: each {role} must be one text or number ({error})."
        ) from error
    if isinstance(values, pd.CategoricalIndex):
        values = values.astype(values.categories.dtype)
    table.refuse(codes < 0, _missing(role))
    if values.dtype.kind == "O":
        if (empty := values.astype(object) == "").any():
            table.refuse(empty[codes], _missing(role))
        _refuse_long(table, role, codes, values)
    return codes, values


def _missing(role: str) -> str:
    return f"the {role} is missing. Fill or drop the row."


def _refuse_long(table: Table, role: str, codes: np.ndarray, values: Iterable[object]) -> None:
    sizes = np.array([len(value) if isinstance(value, str) else 0 for value in values])
    if sizes.max(initial=0) > MAX_LINE:
        table.refuse(codes == sizes.argmax(), too_long(f"the {role}", int(sizes.max())))
