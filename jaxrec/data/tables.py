"""From a file or a data frame to a table whose columns are named by their roles."""

import contextlib
import csv
import dataclasses
import glob
import os
import shutil
import tempfile
import zlib
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import NamedTuple, TypeAlias

import duckdb
import pandas as pd

from jaxrec.data.headers import (
    HEAD_LINES,
    Head,
    Layout,
    find_head,
    named_head,
    open_text,
    text_head,
)
from jaxrec.data.kinds import Schema
from jaxrec.errors import InputError

Source: TypeAlias = str | os.PathLike[str] | pd.DataFrame
_KEEP_BYTES = "surrogateescape"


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


def read_table(source: Source, schemas: Sequence[Schema], layout: Layout, name: str) -> Table:
    """Reads delimited text, JSON Lines (both may be gzipped), Parquet, xlsx or a frame."""
    from_file = not isinstance(source, pd.DataFrame)
    if from_file and not isinstance(source, str | os.PathLike):
        raise InputError(
            f"{name} must be a path or a data frame, not {type(source).__name__}. "
            "For a sparse matrix, use Feedback.from_sparse."
        )
    name = str(source) if from_file else name
    with naming_errors(name, layout):
        if isinstance(source, pd.DataFrame):
            head = named_head(list(source.columns), schemas, layout)
            cells = source.iloc[:, list(head.positions.values())]
        else:
            head, cells = _read_file(Path(source).expanduser().absolute(), schemas, layout)
    cells = cells.set_axis(list(head.positions), axis=1)
    if from_file and cells.iloc[:, 0].hasnans:
        cells = cells.dropna(how="all")
    headers = {role: str(head.names[n]) for role, n in head.positions.items()}
    unused = [str(column) for column in head.names if str(column) not in headers.values()]
    return Table(cells, headers, unused, name, from_file)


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
    except (InputError, OSError, EOFError, zlib.error, csv.Error, duckdb.Error) as error:
        cause = getattr(error, "strerror", None) or str(error).splitlines()[0]
        raise InputError(f"{name}: {cause}") from error


def has_header(source: Source, schemas: Sequence[Schema], layout: Layout) -> bool:
    """Whether the table names the columns of one of these schemas."""
    try:
        read_table(source, schemas, dataclasses.replace(layout, header=True), "")
    except InputError:
        return False
    return layout.header is not False


def _read_file(path: Path, schemas: Sequence[Schema], layout: Layout) -> tuple[Head, pd.DataFrame]:
    path.open("rb").close()  # The system's own words for a missing file or a folder are clearest.
    suffix = Path(path.name.lower().removesuffix(".gz")).suffix
    if suffix == ".xlsx":
        return _read_sheet(path, schemas, layout)
    pattern = glob.escape(str(path))
    with duckdb.connect(config={"autoinstall_known_extensions": False}) as database:
        database.execute("SET enable_progress_bar = false")
        if suffix == ".parquet":
            head = _load_records(database, "read_parquet", pattern, schemas, layout)
        elif suffix in (".json", ".jsonl", ".ndjson"):
            head = _load_records(database, "read_json", pattern, schemas, layout)
        else:
            separator, head = text_head(path, schemas, layout)
            with _as_utf8(path, layout) as copy:
                _load_text(database, glob.escape(copy), separator, head)
        return head, _fetch(database)


@contextlib.contextmanager
def _as_utf8(path: Path, layout: Layout) -> Iterator[str]:
    """A copy with one encoding and one line ending, since DuckDB takes few and no mix.

    Stray bytes pass through, so that they matter only in a column that is read.
    """
    with tempfile.TemporaryDirectory() as folder, open_text(path, layout, _KEEP_BYTES) as text:
        with (copy := Path(folder, "table")).open(
            "w", encoding="utf-8", errors=_KEEP_BYTES
        ) as file:
            shutil.copyfileobj(text, file)
        yield str(copy)


def _read_sheet(path: Path, schemas: Sequence[Schema], layout: Layout) -> tuple[Head, pd.DataFrame]:
    try:
        sheet = pd.read_excel(
            path, header=None, dtype=object, keep_default_na=False, na_values=[""]
        )
    except ImportError as error:
        raise InputError("reading xlsx needs openpyxl: pip install openpyxl") from error
    except Exception as error:  # A damaged workbook raises whatever its zip or XML layer does.
        raise InputError(f"cannot read the workbook: {error}") from error
    rows = [[str(cell) for cell in row] for row in sheet.head(HEAD_LINES).to_numpy(na_value="")]
    _, head = find_head({"": rows}, schemas, layout)
    return head, sheet.iloc[head.skip :, list(head.positions.values())].reset_index(drop=True)


def _load_text(
    database: duckdb.DuckDBPyConnection, pattern: str, separator: str, head: Head
) -> None:
    wanted = ", ".join(
        f"nullif(trim(replace(c{n}, chr(160), ' ')), '') AS {role}"
        for role, n in head.positions.items()
    )
    database.execute(
        f"""CREATE TABLE cells AS SELECT {wanted} FROM read_csv(
            ?, delim = ?, skip = ?, columns = ?, auto_detect = false, header = false,
            quote = '"', escape = '"', comment = '', hive_partitioning = false, store_rejects = true
        )""",
        [
            pattern,
            separator,
            head.skip,
            {f"c{n}": "VARCHAR" for n in range(len(head.names))},
        ],
    )
    rejected = database.execute(
        r"""SELECT line, error_type, csv_line FROM reject_errors
            WHERE NOT regexp_full_match(csv_line, '[\s,;|]*') ORDER BY line LIMIT 1"""
    ).fetchone()
    if rejected:
        line, problem, text = rejected
        if problem in ("INVALID ENCODING", "INVALID UNICODE"):
            raise UnicodeError
        raise InputError(
            f"line {line} is not {len(head.names)} columns separated by {separator!r} "
            f"({problem.lower()}): {text.strip()[:80]!r}"
        )


def _load_records(
    database: duckdb.DuckDBPyConnection,
    reader: str,
    pattern: str,
    schemas: Sequence[Schema],
    layout: Layout,
) -> Head:
    call = f"{reader}(?, hive_partitioning = false"
    sample = ", sample_size = -1" if reader == "read_json" else ""
    fields = database.execute(f"DESCRIBE FROM {call}{sample})", [pattern]).fetchall()
    head = named_head([field[0] for field in fields], schemas, layout)
    arguments: list[object] = [pattern]
    if reader == "read_json":
        # Left to itself, it would rewrite ids that look like dates or UUIDs.
        call += ", columns = ?"
        arguments.append({f[0]: f[1] if f[1] == "DOUBLE" else "VARCHAR" for f in fields})
    wanted = ", ".join(f"#{n + 1} AS {role}" for role, n in head.positions.items())
    database.execute(f"CREATE TABLE cells AS SELECT {wanted} FROM {call})", arguments)
    return head


def _fetch(database: duckdb.DuckDBPyConnection) -> pd.DataFrame:
    """Text comes back as categories, so that Python sees each distinct value once."""
    selected = []
    for role, kind, *_ in database.execute("DESCRIBE cells").fetchall():
        if kind == "VARCHAR" and role == "timestamp" and _all_numbers(database, role):
            kind = "DOUBLE"
        elif kind == "VARCHAR" and role != "text":
            kind = f"{role}_values"
            values = f"SELECT DISTINCT {role} FROM cells WHERE {role} IS NOT NULL"
            database.execute(f"CREATE TYPE {kind} AS ENUM ({values})")
        selected.append(f"{role}::{kind} AS {role}")
    return database.execute(f"SELECT {', '.join(selected)} FROM cells").df()


def _all_numbers(database: duckdb.DuckDBPyConnection, role: str) -> bool:
    query = f"SELECT count({role}) = count(TRY_CAST({role} AS DOUBLE)) FROM cells"
    return database.execute(query).fetchall()[0][0]
