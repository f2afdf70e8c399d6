"""From a file or a data frame to a table whose columns are named by their roles."""

import contextlib
import logging
import os
import zlib
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any, NamedTuple, TypeAlias

import numpy as np
import pandas as pd

from jaxrec.data.io.headers import Head, Layout, Splits, find_head, named_head
from jaxrec.data.io.kinds import Schema
from jaxrec.data.io.lines import HEAD_LINES, first_rows
from jaxrec.errors import InputError

_log = logging.getLogger(__name__)
Source: TypeAlias = str | os.PathLike[str] | pd.DataFrame
_FORMATS = {
    **dict.fromkeys((".json", ".jsonl", ".ndjson"), "json"),
    **dict.fromkeys((".zip", ".bz2", ".xz", ".zst", ".tar", ".xls", ".ods"), "unsupported"),
    ".parquet": "parquet",
    ".xlsx": "xlsx",
}


class Table(NamedTuple):
    """Unchecked cells, and what an error needs in order to point at one."""

    cells: pd.DataFrame
    headers: dict[str, str]
    unused: list[str]
    name: str
    from_file: bool

    def error(self, position: int, problem: str) -> InputError:
        label = self.cells.index[position]
        row = f"data row {label + 1}" if self.from_file else f"row {label}"
        return InputError(f"{self.name}, {row}: {problem}")

    def refuse(self, wrong: Any, problem: str) -> None:
        """Raises for the first row that is wrong, if one is."""
        if wrong.any():
            raise self.error(int(wrong.argmax()), problem)


def read_table(source: Source, schemas: Sequence[Schema], layout: Layout, name: str) -> Table:
    """Reads delimited text, JSON (both may be gzipped), Parquet, xlsx or a frame."""
    if isinstance(source, pd.DataFrame):
        with naming_errors(name, layout):
            head = named_head(list(source.columns), schemas, layout)
        cells = source.iloc[:, list(head.positions.values())]
    elif isinstance(source, str | os.PathLike):
        with naming_errors(name := str(source), layout):
            head, cells = _read_file(*open_path(source), schemas, layout)
    else:
        raise InputError(
            f"{name} must be a path or a data frame, not {type(source).__name__}. "
            "For a sparse matrix, use Feedback.from_sparse."
        )
    cells.columns = list(head.positions)
    headers = {role: str(head.names[n]) for role, n in head.positions.items()}
    unused = [
        str(column) for n, column in enumerate(head.names) if n not in head.positions.values()
    ]
    table = Table(cells, headers, unused, name, from_file=not isinstance(source, pd.DataFrame))
    return tidied(table) if table.from_file else table


def peek(source: Source, layout: Layout) -> Splits:
    """The rows among which a table's header is, if it has one."""
    if not isinstance(source, str | os.PathLike):
        return {"": [[str(name) for name in getattr(source, "columns", ())]]}
    with naming_errors(str(source), layout):
        path, file_format = open_path(source)
        if file_format == "text":
            return first_rows(path, layout.encoding, layout.quotes)
        if file_format == "xlsx":
            return _as_splits(_read_sheet(path, HEAD_LINES))
        from jaxrec.data.io import scanning

        return {"": [list(scanning.record_fields(path, file_format == "json"))]}


def open_path(source: str | os.PathLike[str]) -> tuple[Path, str]:
    """The path of a file that can be read, and its format: text, json, parquet or xlsx."""
    path = Path(source).expanduser().absolute()
    if path.exists() and not path.is_file() and not path.is_dir():
        raise InputError("a pipe can be read only once. Save it to a file first.")
    path.open("rb").close()  # The system's own words for a missing file or a folder are clearest.
    suffix = Path(path.name.lower().removesuffix(".gz")).suffix
    if (file_format := _FORMATS.get(suffix, "text")) == "unsupported":
        raise InputError(f"{suffix} is not read. Unpack it, or save it as .csv, .csv.gz or .xlsx.")
    return path, file_format


@contextlib.contextmanager
def naming_errors(name: str, layout: Layout) -> Iterator[None]:
    """Turns whatever goes wrong in reading into one line that names the file."""
    try:
        yield
    except UnicodeError as error:
        raise InputError(
            f"{name} is not {layout.encoding} text. Save it as UTF-8, or name its encoding "
            "with --encoding, such as cp1252 or utf-16."
        ) from error
    except (InputError, OSError, EOFError, zlib.error) as error:
        raise InputError(f"{name}: {getattr(error, 'strerror', None) or error}") from error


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
    if file_format == "xlsx":
        sheet = _read_sheet(path)
        head = find_head(_as_splits(sheet), schemas, layout)
        return head, sheet.iloc[head.skip :, list(head.positions.values())].reset_index(drop=True)
    from jaxrec.data.io import scanning

    if file_format == "text":
        head = find_head(first_rows(path, layout.encoding, layout.quotes), schemas, layout)
        return head, scanning.scan_text(path, head, layout)
    fields = scanning.record_fields(path, file_format == "json")
    head = named_head(list(fields), schemas, layout)
    return head, scanning.scan_records(path, file_format == "json", fields, head)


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
