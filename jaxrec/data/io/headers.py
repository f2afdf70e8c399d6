"""Where a table's data begins, and which column is which."""

import dataclasses
import logging
import re
from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

from jaxrec.data.io.kinds import Columns, Schema, match_columns, missing_roles
from jaxrec.errors import InputError

_log = logging.getLogger(__name__)
_is_number = re.compile(r"\s*[-+]?\d+([.,]\d+)?(e[-+]?\d+)?\s*", re.IGNORECASE).fullmatch
_is_fraction = re.compile(r"\s*[-+]?\d+[.,]\d*[1-9]\d*\s*").fullmatch
_is_unix_time = re.compile(r"\s*(9|[12]\d)\d{8}(\d{3})?(\.\d+)?\s*").fullmatch
_ID_ROLES = "user", "item", "item_a", "item_b", "winner", "loser"

type Splits = Mapping[str, Sequence[Sequence[Any]]]
"""A table's first rows under each separator that it might have, or under "" if it has none."""


@dataclasses.dataclass(frozen=True)
class Layout:
    """What a file cannot always say about itself. `read_feedback` describes the fields.

    Attributes:
        scope: what names this file alone in an option, such as "ratings.".
    """

    columns: Columns = dataclasses.field(default_factory=dict)
    header: bool | None = None
    encoding: str = "utf-8"
    quotes: bool = True
    thousands: str | None = None
    layout: str = "table"
    scope: str = ""

    def __post_init__(self) -> None:
        try:
            "".encode(self.encoding)
        except LookupError:
            raise InputError(f"--encoding names no text encoding: {self.encoding!r}.") from None
        if self.thousands not in (None, *",.' _"):
            raise InputError(
                f"--thousands is a comma, point, apostrophe or space, not {self.thousands!r}."
            )
        if self.layout not in ("table", "lists"):
            raise InputError(f"--layout is table or lists, not {self.layout!r}.")

    def places(self, first: Sequence[object]) -> dict[str, int] | None:
        """Each role's position, if the columns are given by their places, counted from 1."""
        given = {role: str(name) for role, name in self.columns.items() if name is not None}
        are_places = all(n.isdecimal() and 0 < int(n) <= len(first) for n in given.values())
        if not given or not are_places or _is_numbering(first):
            return None
        if len(set(given.values())) < len(given):
            raise InputError(f"--columns gives two columns one place: {given}.")
        return {role: int(place) - 1 for role, place in given.items()}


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
    if head := _by_places(splits, schemas, layout):
        return head
    head = find_header(splits, schemas, layout)
    if head and layout.header is not False:
        if above := _filled(splits[head.separator][: head.skip - 1]):
            _log.info("The header is line %d; %d above it are not read.", head.skip, len(above))
        return head
    if head:
        _log.warning("Line %d names the columns, but --header=false makes it data.", head.skip)
    return _headless(splits, schemas, layout)


def find_header(splits: Splits, schemas: Sequence[Schema], layout: Layout) -> Head | None:
    """The first row that names the columns, under the separator that gives it the most.

    A CSV reader's own guess takes a title or one bad row as a sign of another separator, and so
    returns a wrong table. A header that names our columns is firmer evidence.
    """
    fewest = min(len(schema.required) for schema in schemas)
    heads = [
        Head(n + 1, row, positions, separator)
        for separator, rows in splits.items()
        for n, row in enumerate(rows)
        if len(row) >= fewest
        # Any sentence splits at its spaces, so the next row must bear such a header out.
        if separator != " " or all(len(below) == len(row) for _, below in _filled(rows, n)[:2])
        if (positions := match_columns(row, schemas, layout.columns, layout.scope))
    ]
    return min(heads, key=lambda h: (h.separator == " ", h.skip, -len(h.names)), default=None)


def named_head(names: Sequence[object], schemas: Sequence[Schema], layout: Layout) -> Head:
    """The head of a table whose columns are sure to have names, such as a frame."""
    if positions := match_columns(names, schemas, layout.columns, layout.scope):
        return Head(0, names, positions)
    if places := layout.places(names):
        renamed = {role: str(names[n]) for role, n in places.items()}
        if positions := match_columns(names, schemas, {**layout.columns, **renamed}, layout.scope):
            return Head(0, names, positions)
    raise _no_columns(names, schemas, layout)


def _likeliest_split(splits: Splits, needed: int) -> tuple[str, int, list[Sequence[str]]]:
    """The separator that gives the evenest rows, the lines above the first, and the rows."""
    filled = {separator: rows for separator in splits if (rows := _filled(splits[separator]))}

    def evidence(separator: str) -> tuple[bool, bool, int]:
        widths = [len(row) for _, row in filled[separator]]
        if widths[0] < max(needed, 2) or (separator == " " and needed == 1):
            return False, False, 0
        return True, separator != " ", widths.count(widths[0])

    separator = max(filled, key=evidence)
    return separator, filled[separator][0][0], [row for _, row in filled[separator]]


def _by_places(splits: Splits, schemas: Sequence[Schema], layout: Layout) -> Head | None:
    """The head of a file whose columns are given by their places."""
    separator, skip, (first, *rest) = _likeliest_split(splits, 2)
    if (places := layout.places(first)) is None:
        return None
    has_header = layout.header
    if has_header is None:
        has_digits = any(char.isdigit() for cell in first for char in cell)
        has_header = _has_title(first, rest) or bool(match_columns(first, schemas, {}))
        if not has_header and not has_digits:
            raise InputError(
                f"{list(first)[:5]} may be a header or data. Say which with "
                f"--{layout.scope}header=true or --{layout.scope}header=false."
            )
    if has_header:
        return named_head(first, schemas, layout)._replace(skip=skip + 1, separator=separator)
    for schema in sorted(schemas, key=lambda schema: -len(places.keys() & set(schema.roles))):
        usual = schema.required + schema.optional
        # Columns that are not named keep their usual places, unless the file has others too.
        others = enumerate(usual[: len(first)] if len(first) <= len(usual) else ())
        positions = {
            r: n for n, r in others if r not in layout.columns and n not in places.values()
        }
        positions |= {role: n for role, n in places.items() if role in schema.roles}
        if set(schema.required) <= positions.keys() and not schema.keeps_rest:
            in_order = {role: positions[role] for role in schema.roles if role in positions}
            return _unnamed(skip, first, in_order, separator)
    raise _no_places(first, schemas, layout, "some that are needed have no place")


def _headless(splits: Splits, schemas: Sequence[Schema], layout: Layout) -> Head:
    needed = min(len(schema.required) for schema in schemas)
    separator, skip, (first, *rest) = _likeliest_split(splits, needed)
    # A table with columns of any name cannot be known by their order alone.
    is_named = any(name is not None for name in layout.columns.values())
    needs_header = layout.header or is_named or schemas[-1].keeps_rest
    is_data = any(map(_is_number, first)) and not (_is_numbering(first) or _has_title(first, rest))
    if layout.header is not False and (needs_header or not is_data):
        hint = "" if layout.header else f" If that line is data, pass --{layout.scope}header=false."
        raise _no_columns(first, schemas, layout, hint)
    if any(layout.columns.get(role) is not None for schema in schemas for role in schema.roles):
        raise _no_places(first, schemas, layout, "--columns names some that it has no place for")
    width = max(n for n, cell in enumerate(first, 1) if cell.strip())
    fitting = [s for s in schemas if len(s.required) <= width and not s.needs_header]
    if not fitting:
        raise _no_columns(first, schemas, layout)
    schema = max(fitting, key=lambda schema: len(schema.required))
    # A file of pairs or items may be any file of feedback, whose other columns are not needed.
    if width > max(len(schema.required + schema.optional), 4 * (not schema.optional)):
        raise _no_places(first, schemas, layout, f"there are {width} of them", separator)
    roles = (schema.required + schema.optional)[:width]
    for role, *cells in zip(roles, first, *rest, strict=False):
        if role in _ID_ROLES and sum(map(bool, map(_is_fraction, cells))) > len(cells) // 4:
            raise _no_places(first, schemas, layout, f"the {role} would be a fraction")
        if role == "rating" and layout.columns.get(role, role) and all(map(_is_unix_time, cells)):
            cause = f"the rating would be a time (add {layout.scope}timestamp=3 if it is)"
            raise _no_places(first, schemas, layout, cause)
    positions = {role: n for n, role in enumerate(roles) if layout.columns.get(role, role)}
    return _unnamed(skip, first, positions, separator)


def _unnamed(skip: int, first: Sequence[str], positions: dict[str, int], separator: str) -> Head:
    _log.info("No header: %s.", ", ".join(f"{r} is column {n + 1}" for r, n in positions.items()))
    return Head(skip, [f"column {n + 1}" for n in range(len(first))], positions, separator)


def _is_numbering(row: Sequence[object]) -> bool:
    """Whether a row is the header that pandas writes for unnamed columns."""
    return list(map(str, row)) == [str(n) for n in range(max(len(row), 2))]


def _has_title(first: Sequence[str], rest: Sequence[Sequence[str]]) -> bool:
    """Whether a word in the first row stands over a column of numbers."""
    return any(
        cell.strip() and not any(map(str.isdigit, cell)) and below and all(map(_is_number, below))
        for cell, *below in zip(first, *rest, strict=False)
    )


def _filled(rows: Sequence[Sequence[Any]], start: int = 0) -> list[tuple[int, Sequence[Any]]]:
    return [(n, row) for n, row in enumerate(rows) if n >= start and any(map(str.strip, row))]


def _no_columns(
    found: Sequence[object], schemas: Sequence[Schema], layout: Layout, hint: str = ""
) -> InputError:
    "".join(map(str, found)).encode()  # Raises if the true cause is the encoding.
    named = {role: name for role, name in layout.columns.items() if name is not None}
    expected = " or ".join(
        ", ".join(str(named.get(r, r)) for r in schema.roles if r in (*schema.required, *named))
        for schema in schemas
    )
    mend = ",".join(
        f"{layout.scope}{r}=NAME" for r in missing_roles(found, schemas, layout.columns)
    )
    return InputError(
        f"expected the columns {expected}; found {str(list(found))[:200]}. "
        f"Name them with --columns={mend}.{hint}"
    )


def _no_places(
    first: Sequence[str], schemas: Sequence[Schema], layout: Layout, cause: str, separator: str = ""
) -> InputError:
    mend = ",".join(f"{layout.scope}{role}=N" for role in schemas[0].required)
    optional = "".join(f" Add {layout.scope}{r}=N if it has one." for r in schemas[0].optional[:1])
    return InputError(
        f"its columns have no header, and {cause}: {str(list(first))[:120]}. Give their places, "
        f"counted from 1, with --columns={mend}.{optional}{lists_hint(layout, separator)}"
    )


def lists_hint(layout: Layout, separator: str) -> str:
    """Advice for a file whose lines may each be a user and that user's items."""
    if separator not in (" ", "\t") or layout.scope not in ("ratings.", "comparisons."):
        return ""
    return f" If a line is a user and a list of items, pass --{layout.scope}layout=lists."
