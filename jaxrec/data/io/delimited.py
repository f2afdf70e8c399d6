"""Reading delimited text.

`_Grammar` says what a row is. Arrow reads the regular ones far quicker, but would pass over a
misplaced quote, and so merge rows in silence. So it gets only text whose quotes are checked.
"""

import contextlib
import functools
import re
from collections.abc import Iterator
from pathlib import Path

import pandas as pd
import pyarrow as pa
from pyarrow import compute, csv

from jaxrec.data.io.columns import to_frame
from jaxrec.data.io.headers import Head, Layout, lists_hint
from jaxrec.data.io.lines import MAX_LINE, read_blocks
from jaxrec.errors import InputError

_BLANKS = " \t,;|\n"
# Arrow takes one character between cells, so this stands in for a longer separator.
_UNIT_SEPARATOR = "\x1f"
_BYTES_FOR_A_THREAD = 2**18


def read_delimited(path: Path, head: Head, layout: Layout) -> pd.DataFrame:
    """The columns that have roles."""
    return to_frame(pa.concat_tables(_tables(path, head, layout)), layout.thousands)


class _Grammar:
    """Cells between separators. One that begins with a quote, after any spaces, ends with one."""

    def __init__(self, separator: str, quotes: bool) -> None:
        mark, spaces = re.escape(separator), "" if separator == " " else " *+"
        cell = rf"()((?:(?!{mark}).)*+)" if separator[1:] else rf"()([^{mark}\n]*+)"
        if quotes:
            cell = rf'(?:{spaces}"((?:[^"]++|"")*+)"{spaces}|(?!{spaces}"){cell[2:]})'
        self.separator, self.quotes = separator, quotes
        self.cell = re.compile(rf"{cell}(?:{mark}|\n)")
        self.row = re.compile(rf"{cell}(?:{mark}{cell})*+\n")
        regular = rf'(?:"(?:[^"]|"")*"|{spaces[:2]}(?:[^ "{mark}\n][^{mark}\n]*)?)'
        self.regular_rows = rf"\A(?:{regular}[{mark}\n])*\z"

    def is_regular(self, text: str) -> bool:
        """Whether the text is whole rows, and Arrow would find the same cells in them."""
        has_quotes = self.quotes and '"' in text
        if self.separator[1:]:
            return not has_quotes and _UNIT_SEPARATOR not in text
        return (
            not has_quotes
            or compute.match_substring_regex(pa.scalar(_encoded(text)), self.regular_rows).as_py()
        )

    def rows(self, text: str) -> Iterator[str]:
        """The rows up to the first with a quote that does not end with its cell."""
        start = 0
        while row := self.row.match(text, start):
            yield row[0]
            start = row.end()

    def cells(self, row: str) -> list[str]:
        return [quoted.replace('""', '"') or plain for quoted, plain in self.cell.findall(row)]


def _tables(path: Path, head: Head, layout: Layout) -> Iterator[pa.Table]:
    grammar, line, rest = _Grammar(head.separator, layout.quotes), head.skip + 1, ""
    yield _schema(head).empty_table()
    for block in read_blocks(path, layout.encoding, head.skip):
        text, rest = rest + block, ""
        if not (is_regular := grammar.is_regular(text)):
            end = sum(map(len, grammar.rows(text)))
            text, rest = text[:end], text[end:]
            is_regular = grammar.is_regular(text)
        table = _by_arrow(text, head, layout) if is_regular else None
        yield _row_by_row(text, line, grammar, head, layout) if table is None else table
        line += text.count("\n")
        if len(rest) > MAX_LINE:
            break
    if rest:
        raise InputError(
            f"line {line} opens a quote that does not end with its cell, or not within the limit "
            f"of {MAX_LINE / 1e6:g} MB. If quotation marks are plain text, pass --quotes=false."
        )


def _by_arrow(text: str, head: Head, layout: Layout) -> pa.Table | None:
    """None if some row has other cells than the header, or a byte that is not text."""
    separator, names = head.separator, list(map(str, range(len(head.names))))
    if separator[1:]:
        text, separator = text.replace(separator, _UNIT_SEPARATOR), _UNIT_SEPARATOR
    wanted = [names[n] for n in head.positions.values()]
    quote = layout.quotes and '"' in text and '"'
    with contextlib.suppress(pa.ArrowInvalid):
        return csv.read_csv(
            pa.py_buffer(_encoded(text)),
            csv.ReadOptions(column_names=names, block_size=_BYTES_FOR_A_THREAD),
            csv.ParseOptions(delimiter=separator, quote_char=quote, newlines_in_values=bool(quote)),
            csv.ConvertOptions(
                column_types=dict.fromkeys(wanted, pa.string()),
                include_columns=wanted,
                null_values=[""],
                strings_can_be_null=True,
            ),
        ).rename_columns(list(head.positions))
    return None


def _row_by_row(text: str, line: int, grammar: _Grammar, head: Head, layout: Layout) -> pa.Table:
    """Passes over blank rows, and empty cells beyond the last column."""
    rows, width = [], len(head.names)
    for row in grammar.rows(text):
        if row.strip(_BLANKS):
            rows.append(cells := grammar.cells(row))
            if len(cells) < width or "".join(cells[width:]).strip():
                raise InputError(
                    f"line {line} is not {width} columns separated by {head.separator!r}: "
                    f"{row.strip()[:80]!r}{lists_hint(layout, head.separator)}"
                )
        line += row.count("\n")
    columns = [[cells[n] or None for cells in rows] for n in head.positions.values()]
    return pa.table(columns, _schema(head))


def _schema(head: Head) -> pa.Schema:
    return pa.schema(dict.fromkeys(head.positions, pa.string()))


# A stray byte stays invalid, which matters only in a column that is read.
_encoded = functools.partial(str.encode, errors="surrogatepass")
