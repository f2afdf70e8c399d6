"""Where a table's data begins, and which column is which."""

import codecs
import csv
import dataclasses
import gzip
import itertools
import logging
import re
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path
from typing import IO, NamedTuple

from jaxrec.data.kinds import Schema, match_columns
from jaxrec.errors import InputError

_log = logging.getLogger(__name__)
_SEPARATORS = ("\t", "::", ";", ",", "|", " ")
HEAD_LINES = 20
_NUMBER = re.compile(r"\s*[-+]?\d+([.,]\d+)?\s*")


@dataclasses.dataclass(frozen=True)
class Layout:
    """What a file cannot always say about itself."""

    columns: Mapping[str, str] = dataclasses.field(default_factory=dict)
    header: bool | None = None
    encoding: str = "utf-8"

    def __post_init__(self) -> None:
        try:
            "".encode(self.encoding)
        except LookupError:
            raise InputError(f"--encoding names no text encoding: {self.encoding!r}.") from None


class Head(NamedTuple):
    """Where a file's data begins, and what its columns are."""

    skip: int
    names: Sequence[object]
    positions: dict[str, int]


def open_text(path: Path, layout: Layout, errors: str = "strict") -> IO[str]:
    opener = gzip.open if path.suffix.lower() == ".gz" else open
    encoding = "utf-8-sig" if codecs.lookup(layout.encoding).name == "utf-8" else layout.encoding
    return opener(path, "rt", encoding=encoding, errors=errors)


def text_head(path: Path, schemas: Sequence[Schema], layout: Layout) -> tuple[str, Head]:
    with open_text(path, layout) as file:
        lines = [line.strip("\n")[:100_000] for line in itertools.islice(file, HEAD_LINES)]
    splits = {separator: [_split(line, separator) for line in lines] for separator in _SEPARATORS}
    return find_head(splits, schemas, layout)


def _split(line: str, separator: str) -> list[str]:
    if len(separator) > 1:
        return line.split(separator)
    return next(csv.reader([line], delimiter=separator))


def find_head(
    splits: Mapping[str, list[list[str]]], schemas: Sequence[Schema], layout: Layout
) -> tuple[str, Head]:
    """Picks, among ways to split the first lines, the one that gives the expected columns.

    DuckDB's own guess takes a title or one bad row as a sign of another separator, and so returns
    a wrong table. A header that names our columns is firmer evidence.
    """
    filled = {
        separator: [(n, row) for n, row in enumerate(rows) if "".join(row).strip()]
        for separator, rows in splits.items()
    }
    if not all(filled.values()):
        raise InputError("the file is empty.")
    if layout.header is not False:
        for separator, rows in filled.items():
            for n, row in rows:
                positions = match_columns(row, schemas, layout.columns)
                # "User item ratings" above rows with commas is a title, not a header.
                if positions and not (separator == " " and _has_other_separator(rows[-1][1])):
                    return separator, Head(n + 1, row, positions)
    needed = len(schemas[0].required)
    separator = next(
        (s for s, rows in filled.items() if s != " " and len(rows[0][1]) >= max(needed, 2)),
        " " if needed > 1 and " " in filled else next(iter(filled)),
    )
    n, row = filled[separator][0]
    # Headers hold no numbers, apart from the 0, 1, 2 that pandas writes for unnamed columns.
    is_data = any(map(_NUMBER.fullmatch, row)) and row != [str(n) for n in range(max(len(row), 2))]
    if layout.header is False or (is_data and layout.header is None and not layout.columns):
        return separator, _positional_head(n, row, schemas)
    raise _no_columns(row, schemas, layout, " If that line is data, pass --header=false.")


def _has_other_separator(row: list[str]) -> bool:
    return any(separator in row[0] for separator in _SEPARATORS)


def _positional_head(skip: int, row: list[str], schemas: Sequence[Schema]) -> Head:
    width = max(n for n, cell in enumerate(row, 1) if cell.strip())
    fitting = [schema for schema in schemas if len(schema.required) <= width]
    if not fitting:
        raise InputError(f"expected the columns {', '.join(schemas[0].required)}; found {row}.")
    positions = {role: n for n, role in enumerate(fitting[-1].roles[:width])}
    _log.info("No header: the columns are read as %s.", ", ".join(positions))
    return Head(skip, [f"column {n + 1}" for n in range(len(row))], positions)


def named_head(names: Sequence[object], schemas: Sequence[Schema], layout: Layout) -> Head:
    if positions := match_columns(names, schemas, layout.columns):
        return Head(0, names, positions)
    raise _no_columns(names, schemas, layout)


def _no_columns(
    found: Iterable[object], schemas: Sequence[Schema], layout: Layout, hint: str = ""
) -> InputError:
    expected = " or ".join(
        ", ".join(layout.columns.get(r, r) for r in s.roles if r in (*s.required, *layout.columns))
        for s in schemas
    )
    return InputError(
        f"expected the columns {expected}; found {str(list(found))[:200]}. "
        f"Name them with --columns={schemas[0].required[-1]}=NAME.{hint}"
    )
