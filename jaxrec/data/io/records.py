"""Reading JSON and Parquet with DuckDB, which is slow to import."""

import contextlib
import glob
import re
from collections.abc import Iterator
from pathlib import Path

import duckdb
import pandas as pd
import pyarrow as pa
from duckdb import DuckDBPyConnection

from jaxrec.data.io.columns import to_frame
from jaxrec.data.io.headers import Head
from jaxrec.data.io.lines import too_long
from jaxrec.errors import InputError

_FITS_NUMPY = re.compile(r"U?(TINYINT|SMALLINT|INTEGER|BIGINT)|FLOAT|DOUBLE|BOOLEAN|TIMESTAMP\w*")


def record_fields(path: Path, is_json: bool) -> dict[str, str]:
    """The name and type of each field of a JSON or Parquet file."""
    whole = "sample_size = -1, field_appearance_threshold = 0, map_inference_threshold = -1"
    call = _call("read_json", path, whole) if is_json else _call("read_parquet", path)
    with _database() as database:
        return {name: kind for name, kind, *_ in database.sql(f"DESCRIBE FROM {call}").fetchall()}


def read_records(path: Path, is_json: bool, fields: dict[str, str], head: Head) -> pd.DataFrame:
    """The fields of a JSON or Parquet file that have roles."""
    call, wanted = _call("read_parquet", path), []
    if is_json:
        # Left to itself, DuckDB would rewrite ids that look like dates or UUIDs.
        kept = ("DOUBLE", "BOOLEAN")
        fields = {name: kind if kind in kept else "VARCHAR" for name, kind in fields.items()}
        call = _call("read_json", path, _declared(fields))
    for role, n in head.positions.items():
        column, kind = f"#{n + 1}", list(fields.values())[n]
        if role in ("attribute", "embedding") and kind.endswith("]"):
            column = f"to_json({column})"
        wanted.append(f'{column}{"" if _FITS_NUMPY.fullmatch(kind) else "::VARCHAR"} AS "{role}"')
    with _database() as database:
        return to_frame([pa.table(database.sql(f"SELECT {', '.join(wanted)} FROM {call}"))])


@contextlib.contextmanager
def _database() -> Iterator[DuckDBPyConnection]:
    try:
        with duckdb.connect(config={"autoinstall_known_extensions": False}) as database:
            database.execute("SET enable_progress_bar = false")
            database.execute("SET arrow_large_buffer_size = true")  # For over 2 GB of text.
            yield database
    except duckdb.Error as error:
        cause = str(error).splitlines()[0].partition(": ")[2]
        if limit := re.search(r'"maximum_object_size" of (\d+)', cause):
            cause = too_long("the start of one record alone", int(limit[1]))
        elif cause.startswith("Malformed JSON"):
            cause = "it is not JSON in UTF-8, " + cause.rpartition('", ')[2].strip()
        raise InputError(cause) from error


def _call(reader: str, path: Path, *options: str) -> str:
    """The SQL that reads a file, or all the Parquet parts in a folder.

    Left to itself, DuckDB takes `g[1].csv` for a pattern, and a folder `user=9` for a column.
    """
    pattern = glob.escape(str(path)) + "/**/*.parquet" * path.is_dir()
    has_partitions = path.is_dir() and any(path.glob("*=*"))
    hive = (
        f"hive_partitioning = {has_partitions}" + ", hive_types_autocast = false" * has_partitions
    )
    arguments = _literal(pattern), hive, *options
    return f"{reader}({', '.join(arguments)})"


def _declared(types: dict[str, str]) -> str:
    pairs = (f"{_literal(name)}: {_literal(kind)}" for name, kind in types.items())
    return f"columns = {{{', '.join(pairs)}}}"


def _literal(text: str) -> str:
    return "'{}'".format(text.replace("'", "''"))
