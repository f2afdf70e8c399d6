"""From a file or a data frame to a table whose columns are named by their roles."""

import logging
import os
from collections.abc import Sequence
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from jaxrec.data.io import published
from jaxrec.data.io.headers import Head, Layout, Splits, find_head, named_head
from jaxrec.data.io.kinds import Schema
from jaxrec.data.io.lines import HEAD_LINES, first_rows
from jaxrec.data.io.unpacking import opened
from jaxrec.errors import InputError

_log = logging.getLogger(__name__)
type Source = str | os.PathLike[str] | pd.DataFrame
"""A path, or a frame of pandas, Polars, Arrow or any other library that Narwhals knows."""


class Table(NamedTuple):
    """Unchecked cells, and what an error needs in order to point at one."""

    cells: pd.DataFrame
    headers: dict[str, str]
    unused: list[str]
    name: str
    from_file: bool
    thousands: str | None = None

    def error(self, position: int, problem: str) -> InputError:
        label = self.cells.index[position]
        row = f"data row {label + 1}" if self.from_file else f"row {label}"
        return InputError(f"{self.name}, {row}: {problem}")

    def refuse(self, wrong: Any, problem: str) -> None:
        """Raises for the first row that is wrong, if one is."""
        if wrong.any():
            raise self.error(int(wrong.argmax()), problem)


def as_frame(source: object) -> pd.DataFrame | None:
    """Any library's table as a pandas frame, or None if it is no table."""
    if isinstance(source, pd.DataFrame):
        return source
    if not hasattr(source, "collect_schema") and not hasattr(source, "__arrow_c_stream__"):
        return None
    import narwhals  # Slow to import, and needless for pandas.

    frame: Any = narwhals.from_native(source, pass_through=True)  # type: ignore[call-overload]
    if not isinstance(frame, narwhals.DataFrame | narwhals.LazyFrame):
        return None
    columns = frame.lazy().collect().to_dict().items()
    # NumPy has no missing integers, and floats would round long ids.
    return pd.DataFrame(
        {
            n: pd.Series(c.to_list(), dtype=object) if c.null_count() else c.to_numpy()
            for n, c in columns
        }
    )


def read_table(source: Source, schemas: Sequence[Schema], layout: Layout, name: str) -> Table:
    """Reads a file in any of the formats of docs/input.md, or a frame."""
    if from_file := isinstance(source, str | os.PathLike):
        with opened(name := str(source), layout.encoding) as (path, file_format):
            head, cells = _read_file(path, file_format, schemas, layout)
    elif (frame := as_frame(source)) is not None:
        try:
            head = named_head(list(frame.columns), schemas, layout)
        except InputError as error:
            raise InputError(f"{name}: {error}") from None
        cells = frame.iloc[:, list(head.positions.values())]
    else:
        raise InputError(
            f"{name} must be a path or a data frame, not {type(source).__name__}. "
            "For a sparse matrix, use Feedback.from_sparse."
        )
    cells.columns = list(head.positions)
    headers = {role: str(head.names[n]) for role, n in head.positions.items()}
    unused = [str(c) for n, c in enumerate(head.names) if n not in head.positions.values()]
    table = Table(cells, headers, unused, name, from_file, layout.thousands)
    return tidied(table) if from_file else table


def peek(source: Source, layout: Layout) -> Splits:
    """The rows among which a table's header is, if it has one."""
    if not isinstance(source, str | os.PathLike):
        return {"": [[str(name) for name in getattr(source, "columns", ())]]}
    with opened(source, layout.encoding) as (path, file_format):
        if file_format == "text":
            return first_rows(path, layout.encoding, layout.quotes)
        if file_format == "xlsx":
            return _as_splits(_read_sheet(path, HEAD_LINES))
        if file_format not in ("json", "parquet"):
            return {"": [["user", "item", "rank" if file_format == "preflib" else "rating"]]}
        from jaxrec.data.io import records

        return {"": [list(records.record_fields(path, file_format == "json"))]}


def tidied(table: Table) -> Table:
    """A file's table without the spaces around cells, blank rows, or the header over again."""
    cells = pd.DataFrame({role: _trimmed(table.cells[role]) for role in table.cells}, copy=False)
    if all(cells[role].hasnans for role in cells):
        blank = cells.isna().all(axis=1)
        if table.unused and blank.any():
            _log.info(
                "%s: %d rows are empty in the columns that are read.", table.name, blank.sum()
            )
        cells = cells[~blank]
    if all(cells[role].dtype == "category" for role in cells):
        again = np.all([cells[role] == _trim(table.headers[role]) for role in cells], axis=0)
        if again.any():
            _log.info("%s: %d rows repeat the header, and are not read.", table.name, again.sum())
            cells = cells[~again]
    return table._replace(cells=cells)


def _trimmed(column: pd.Series) -> pd.Series:
    if isinstance(column.dtype, np.dtype) and column.dtype != object:
        return column
    cells = pd.Categorical(column)
    merged, names = pd.factorize(np.array([_trim(cell) for cell in cells.categories], object))
    codes = np.append(merged, -1).astype(np.int32)[cells.codes]  # Code -1 is an empty cell.
    return pd.Series(pd.Categorical.from_codes(codes, pd.Index(names, object)), column.index)


def _trim(cell: object) -> object:
    if not isinstance(cell, str):
        return cell
    return cell.replace("\N{NO-BREAK SPACE}", " ").strip(" \t\r\n\0\N{BYTE ORDER MARK}") or None


def _read_file(
    path: Path, file_format: str, schemas: Sequence[Schema], layout: Layout
) -> tuple[Head, pd.DataFrame]:
    if (cells := _read_published(path, file_format, layout)) is not None:
        roles = next((s.roles for s in schemas if set(s.required) <= set(cells)), None)
        if roles is None:
            raise InputError(
                f"it holds {', '.join(cells)}, and not {', '.join(schemas[0].required)}."
            )
        used = [role for role in cells if role in roles or (role == "list" and "rank" in roles)]
        return Head(0, used, {role: n for n, role in enumerate(used)}), cells[used]
    if file_format == "xlsx":
        sheet = _read_sheet(path)
        head = find_head(_as_splits(sheet), schemas, layout)
        return head, sheet.iloc[head.skip :, list(head.positions.values())].reset_index(drop=True)
    if file_format == "text":
        from jaxrec.data.io.delimited import read_delimited

        head = find_head(first_rows(path, layout.encoding, layout.quotes), schemas, layout)
        return head, read_delimited(path, head, layout)
    from jaxrec.data.io import records

    fields = records.record_fields(path, file_format == "json")
    head = named_head(list(fields), schemas, layout)
    return head, records.read_records(path, file_format == "json", fields, head)


def _read_published(path: Path, file_format: str, layout: Layout) -> pd.DataFrame | None:
    if layout.layout == "lists":
        if file_format != "text":
            raise InputError(f"only text has lists. Give --{layout.scope}layout=table.")
        return published.read_lists(path, layout.encoding)
    if file_format == "preflib":
        return published.read_preflib(path, layout.encoding)
    return published.read_matrix(path, file_format) if file_format in ("mtx", "npz") else None


def _read_sheet(path: Path, n_rows: int | None = None) -> pd.DataFrame:
    try:
        with pd.ExcelFile(path, engine="openpyxl") as book:
            first, *others = book.sheet_names
            as_typed = {"dtype": object, "keep_default_na": False, "na_values": [""]}
            sheet = pd.read_excel(book, first, header=None, nrows=n_rows, **as_typed)
    except ImportError as error:
        raise InputError("reading xlsx needs openpyxl: pip install openpyxl") from error
    except Exception as error:  # A damaged workbook raises whatever its zip or XML layer does.
        raise InputError(f"cannot read the workbook: {error}") from error
    if others and n_rows is None:
        _log.warning("Only the first sheet of %s is read: %r, not %s.", path.name, first, others)
    return sheet


def _as_splits(sheet: pd.DataFrame) -> Splits:
    return {"": [list(map(str, row)) for row in sheet.head(HEAD_LINES).to_numpy(na_value="")]}
