"""Where a table's data begins, and which column is which."""

import dataclasses
import logging
import re
from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple, TypeAlias

from jaxrec.data.io.kinds import Columns, Schema, match_columns
from jaxrec.errors import InputError

_log = logging.getLogger(__name__)
_is_number = re.compile(r"\s*[-+]?\d+([.,]\d+)?(e[-+]?\d+)?\s*", re.IGNORECASE).fullmatch

Splits: TypeAlias = Mapping[str, Sequence[Sequence[Any]]]
"""A table's first rows under each separator that it might have, or under "" if it has none."""


@dataclasses.dataclass(frozen=True)
class Layout:
    """What a file cannot always say about itself. `read_feedback` describes the fields."""

    columns: Columns = dataclasses.field(default_factory=dict)
    header: bool | None = None
    encoding: str = "utf-8"
    quotes: bool = True

    def __post_init__(self) -> None:
        try:
            "".encode(self.encoding)
        except LookupError:
            raise InputError(f"--encoding names no text encoding: {self.encoding!r}.") from None


class Head(NamedTuple):
    """The number of lines above the data, the columns' names, and the position of each role."""

    skip: int
    names: Sequence[object]
    positions: dict[str, int]
    separator: str = ""


def find_head(splits: Splits, schemas: Sequence[Schema], layout: Layout) -> Head:
    """By the header if there is one, and else by the order of the columns."""
    if not any(map(_filled, splits.values())):
        raise InputError("the file is empty.")
    head = find_header(splits, schemas, layout.columns)
    if head and layout.header is not False:
        if above := _filled(splits[head.separator][: head.skip - 1]):
            _log.info("The header is line %d; %d above it are not read.", head.skip, len(above))
        return head
    if head:
        _log.warning("Line %d names the columns, but --header=false makes it data.", head.skip)
    return _headless(splits, schemas, layout)


def find_header(splits: Splits, schemas: Sequence[Schema], columns: Columns) -> Head | None:
    """The first row that names the columns, under the separator that gives it the most.

    DuckDB's own guess takes a title or one bad row as a sign of another separator, and so returns
    a wrong table. A header that names our columns is firmer evidence.
    """
    heads = [
        Head(n + 1, row, positions, separator)
        for separator, rows in splits.items()
        for n, row in enumerate(rows)
        # Any sentence splits at its spaces, so the next row must bear such a header out.
        if separator != " " or all(len(below) == len(row) for _, below in _filled(rows, n)[:2])
        if (positions := match_columns(row, schemas, columns))
    ]
    return min(heads, key=lambda h: (h.separator == " ", h.skip, -len(h.names)), default=None)


def named_head(names: Sequence[object], schemas: Sequence[Schema], layout: Layout) -> Head:
    """The head of a table whose columns are sure to have names, such as a frame."""
    if positions := match_columns(names, schemas, layout.columns):
        return Head(0, names, positions)
    raise _no_columns(names, schemas, layout)


def _headless(splits: Splits, schemas: Sequence[Schema], layout: Layout) -> Head:
    needed = min(len(schema.required) for schema in schemas)
    filled = {separator: rows for separator in splits if (rows := _filled(splits[separator]))}

    def evidence(separator: str) -> tuple[bool, bool, int]:
        widths = [len(row) for _, row in filled[separator]]
        if widths[0] < max(needed, 2) or (separator == " " and needed == 1):
            return False, False, 0
        return True, separator != " ", widths.count(widths[0])

    separator = max(filled, key=evidence)
    (skip, first), *rest = filled[separator]
    # A table with columns of any name cannot be known by their order alone.
    needs_header = layout.header or any(layout.columns.values()) or schemas[-1].keeps_rest
    if layout.header is not False and (needs_header or not _is_data(first, [r for _, r in rest])):
        hint = "" if layout.header else " If that line is data, pass --header=false."
        raise _no_columns(first, schemas, layout, hint)
    width = max(n for n, cell in enumerate(first, 1) if cell.strip())
    fitting = [schema for schema in schemas if len(schema.required) <= width]
    if not fitting:
        raise _no_columns(first, schemas, layout)
    roles = max(fitting, key=lambda schema: len(schema.required)).roles[:width]
    positions = {role: n for n, role in enumerate(roles) if layout.columns.get(role, role)}
    _log.info("No header: the columns are read as %s.", ", ".join(positions))
    return Head(skip, [f"column {n + 1}" for n in range(len(first))], positions, separator)


def _is_data(first: Sequence[str], rest: Sequence[Sequence[str]]) -> bool:
    """Whether the first row holds a number, and no word that stands over a column of numbers."""
    if list(first) == [str(n) for n in range(max(len(first), 2))]:
        return False  # What pandas writes for unnamed columns.
    has_title = any(
        cell.strip() and not any(map(str.isdigit, cell)) and below and all(map(_is_number, below))
        for cell, *below in zip(first, *rest, strict=False)
    )
    return any(map(_is_number, first)) and not has_title


def _filled(rows: Sequence[Sequence[Any]], start: int = 0) -> list[tuple[int, Sequence[Any]]]:
    return [(n, row) for n, row in enumerate(rows) if n >= start and any(map(str.strip, row))]


def _no_columns(
    found: Sequence[object], schemas: Sequence[Schema], layout: Layout, hint: str = ""
) -> InputError:
    "".join(map(str, found)).encode()  # Raises if the true cause is the encoding.
    named = {role: name for role, name in layout.columns.items() if name}
    expected = " or ".join(
        ", ".join(str(named.get(r, r)) for r in schema.roles if r in (*schema.required, *named))
        for schema in schemas
    )
    return InputError(
        f"expected the columns {expected}; found {str(list(found))[:200]}. "
        f"Name them with --columns={schemas[0].required[-1]}=NAME.{hint}"
    )
