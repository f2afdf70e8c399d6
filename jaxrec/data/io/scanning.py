"""Reading delimited text, JSON and Parquet with DuckDB, which is slow to import."""

import contextlib
import glob
import itertools
import re
from collections.abc import Iterator, Sequence
from pathlib import Path

import duckdb
import numpy as np
import pandas as pd
from duckdb import DuckDBPyConnection, DuckDBPyRelation

from jaxrec.data.io.headers import Head, Layout, lists_hint
from jaxrec.data.io.lines import MAX_LINE, STRAY, codec_of, count_lines, plain_copy, too_long
from jaxrec.data.pairs import ITEM_ROLES
from jaxrec.errors import InputError

# Quick ways from text to numbers, which give NULL for a cell that they cannot take exactly.
_WHOLE = "if(TRY_CAST({0} AS INTEGER)::VARCHAR = {0}, TRY_CAST({0} AS INTEGER), NULL)"
_NUMBER = "TRY_CAST({0} AS DOUBLE)"
_ISO_DATE = (
    r"if(regexp_full_match({0}, '\d\d\d\d-\d\d-\d\d[ T\d:.]*(Z|\+00|\+00:00)?'), "
    "epoch(TRY_CAST({0} AS TIMESTAMP)), NULL)"
)
_SHORTCUTS: dict[str, Sequence[str]] = {
    **dict.fromkeys(("user", "winner", "loser", *ITEM_ROLES), (_WHOLE,)),
    "rating": (f"if({{0}} LIKE '%.___', NULL, {_NUMBER})",),  # That point may mark thousands.
    "timestamp": (_NUMBER, _ISO_DATE),
}
# Threads share a file by buffers, and a look at the first rows reads a whole one.
_BUFFER_BYTES = MAX_LINE + 2**16
_END = "JAXREC_END_OF_FILE"
_FITS_NUMPY = re.compile(r"U?(TINYINT|SMALLINT|INTEGER|BIGINT)|FLOAT|DOUBLE|BOOLEAN|TIMESTAMP\w*")


def scan_text(path: Path, head: Head, layout: Layout) -> pd.DataFrame:
    """The columns of delimited text that have roles.

    DuckDB stops in silence at a huge line or an unclosed quote, so both ways check its result.
    """
    if codec_of(path, layout.encoding) == "utf-8-sig":
        # A file with one row on each line, and one kind of line end, needs no copy.
        with contextlib.suppress(InputError, UnicodeError), _database() as database:
            cells = _fetch(_text_rows(database, path, head, layout, f"skip = {head.skip}"), layout)
            if head.skip + len(cells) == count_lines(path):
                return cells
            del cells
    cells = _scan_copy(path, head, layout)
    texts = (column.cat.categories for _, column in cells.select_dtypes("category").items())
    if any(STRAY in text for column in texts for text in column):
        raise UnicodeError
    return cells


def record_fields(path: Path, is_json: bool) -> dict[str, str]:
    """The name and type of each field of a JSON or Parquet file."""
    whole = "sample_size = -1, field_appearance_threshold = 0, map_inference_threshold = -1"
    call = _call("read_json", path, whole) if is_json else _call("read_parquet", path)
    with _database() as database:
        return {name: kind for name, kind, *_ in database.sql(f"DESCRIBE FROM {call}").fetchall()}


def scan_records(path: Path, is_json: bool, fields: dict[str, str], head: Head) -> pd.DataFrame:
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
        return _fetch(database.sql(f"SELECT {', '.join(wanted)} FROM {call}"))


@contextlib.contextmanager
def _database() -> Iterator[DuckDBPyConnection]:
    try:
        with duckdb.connect(config={"autoinstall_known_extensions": False}) as database:
            database.execute("SET enable_progress_bar = false")
            yield database
    except duckdb.Error as error:
        cause = str(error).splitlines()[0].partition(": ")[2]
        if limit := re.search(r'"maximum_object_size" of (\d+)', cause):
            cause = too_long("the start of one record alone", int(limit[1]))
        elif cause.startswith("Malformed JSON"):
            cause = "it is not JSON in UTF-8, " + cause.rpartition('", ')[2].strip()
        raise InputError(cause) from error


def _scan_copy(path: Path, head: Head, layout: Layout) -> pd.DataFrame:
    last_line = head.separator.join([_END] * len(head.names))
    with plain_copy(path, layout.encoding, head.skip, last_line) as copy, _database() as database:
        # In parallel, DuckDB may lose its place among cells of several lines.
        rows = _text_rows(database, copy, head, layout, "parallel = false")
        is_end = f"(#1 IS NOT DISTINCT FROM '{_END}')"
        try:
            ((n_rows, has_end),) = rows.aggregate(f"count(*), bool_or({is_end})").fetchall()
        except duckdb.InvalidInputException as error:
            raise _bad_line(str(error), head, layout) from error
        if not has_end:
            raise _open_quote(f"data row {n_rows + 1}")
        return _fetch(rows.filter(f"NOT {is_end}"), layout)


def _text_rows(
    database: DuckDBPyConnection, path: Path, head: Head, layout: Layout, option: str
) -> DuckDBPyRelation:
    quote = _literal('"' if layout.quotes else "")
    call = _call(
        "read_csv",
        path,
        _declared({f"c{n}": "VARCHAR" for n in range(len(head.names))}),
        f"delim = {_literal(head.separator)}, quote = {quote}, escape = {quote}, comment = ''",
        f"auto_detect = false, header = false, max_line_size = {MAX_LINE}",
        f"buffer_size = {_BUFFER_BYTES}",
        option,
    )
    wanted = ", ".join(f'c{n} AS "{role}"' for role, n in head.positions.items())
    return database.sql(f"SELECT {wanted} FROM {call}")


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


def _bad_line(message: str, head: Head, layout: Layout) -> InputError:
    """DuckDB's complaint, in terms of the file and of our own flags."""
    number = re.search(r"on Line: (\d+)", message)
    line = f"line {int(number[1]) + head.skip}" if number else "a line"
    if size := re.search(r"Actual Size: ?(\d+)", message):
        return InputError(too_long(line, int(size[1])))
    text = message.partition("Original Line: ")[2].strip().partition("\n")[0]
    if "unterminated quote" in message or (layout.quotes and text.count('"') % 2):
        return _open_quote(line)
    return InputError(
        f"{line} is not {len(head.names)} columns separated by {head.separator!r}: {text[:80]!r}"
        + lists_hint(layout, head.separator)
    )


def _open_quote(where: str) -> InputError:
    return InputError(
        f"{where} opens a quote that does not end with its cell, or not within the limit of "
        f"{MAX_LINE / 1e6:g} MB. If quotation marks are plain text, pass --quotes=false."
    )


def _fetch(rows: DuckDBPyRelation, layout: Layout | None = None) -> pd.DataFrame:
    """Text comes back as numbers where that loses nothing, and otherwise as categories."""
    texts = [role for role, kind in zip(rows.columns, rows.types, strict=True) if kind == "VARCHAR"]
    quick = {role: f'"{role}"' for role in rows.columns if role not in texts}
    ways = {
        way.format(f'"{role}"'): role
        for role in (() if layout and layout.thousands else texts)
        for way in reversed(_SHORTCUTS.get(role, ()))
    }
    quick |= {ways[way]: way for way in _taking_all(rows.limit(1000), ways)}
    columns = _arrays(rows, quick)
    gapped = {quick[r]: r for r in texts if r in quick and np.ma.is_masked(columns[r])}
    exact = quick.keys() - gapped.values() | {gapped[way] for way in _taking_all(rows, gapped)}
    slow = [role for role in texts if role not in exact]
    columns |= _categories(rows, slow)
    return pd.DataFrame({role: columns[role] for role in rows.columns}, copy=False)


def _taking_all(rows: DuckDBPyRelation, ways: dict[str, str]) -> list[str]:
    """Those of these shortcuts that take every cell of their roles, found in one scan."""
    tests = ", ".join(f'count("{role}") = count({way})' for way, role in ways.items())
    return list(itertools.compress(ways, rows.aggregate(tests).fetchall()[0])) if ways else []


def _arrays(rows: DuckDBPyRelation, expressions: dict[str, str]) -> dict:
    selected = ", ".join(f'{expression} AS "{role}"' for role, expression in expressions.items())
    return rows.select(selected).fetchnumpy() if expressions else {}


def _categories(rows: DuckDBPyRelation, roles: Sequence[str]) -> dict[str, pd.Categorical]:
    """Python sees each distinct text once, and a hash for each row: twice as fast as an ENUM."""
    hashes, columns = _arrays(rows, {role: f'hash("{role}")' for role in roles}), {}
    for role in roles:
        distinct = rows.select(f'"{role}" AS cell').filter("cell IS NOT NULL").distinct()
        known = _arrays(distinct, {"text": "cell", "key": "hash(cell)"})
        if (keys := pd.Index(known["key"])).is_unique:
            codes = keys.get_indexer(hashes.pop(role))
            columns[role] = pd.Categorical.from_codes(codes, pd.Index(known["text"], dtype=object))
        else:
            columns[role] = pd.Categorical(rows.select(f'"{role}"').df()[role])
    return columns
