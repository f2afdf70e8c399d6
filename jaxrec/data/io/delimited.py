"""Reading delimited text.

`_Grammar` says what a row is. Arrow reads the regular ones far quicker, but would pass over a
misplaced quote, and so merge rows in silence. So it gets only text whose quotes are checked.
"""

import collections
import contextlib
import functools
import re
from collections.abc import Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from pathlib import Path
from typing import NamedTuple

import numpy as np
import pandas as pd
import pyarrow as pa
from pyarrow import compute, csv

from jaxrec.data.io.columns import to_frame
from jaxrec.data.io.headers import Head, Layout, lists_hint
from jaxrec.data.io.lines import MAX_LINE, read_blocks
from jaxrec.data.pairs import ITEM_ROLES
from jaxrec.errors import InputError

_BLANKS = " \t,;|\n"
# Arrow takes one character between cells, so this stands in for a longer separator.
_UNIT_SEPARATOR = "\x1f"
_OFTEN_WHOLE = "user", "winner", "loser", *ITEM_ROLES, "rating", "timestamp"
_is_whole = re.compile(r"1?[0-9]{1,9}").fullmatch


def read_delimited(path: Path, head: Head, layout: Layout) -> pd.DataFrame:
    """The columns that have roles."""
    return to_frame(
        [*_tables(path, head, layout)] or [_schema(head).empty_table()], layout.thousands
    )


class _Block(NamedTuple):
    """Whole rows, the number of their first line, and whether Arrow may read them."""

    text: str
    line: int
    is_regular: bool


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
    """A table for each block. Threads parse a few blocks while the next is read."""
    grammar, under_way = _Grammar(head.separator, layout.quotes), collections.deque[Future]()
    with ThreadPoolExecutor(pa.cpu_count()) as pool:
        for block in _blocks(path, grammar, head, layout):
            under_way.append(pool.submit(_parsed, block, grammar, head, layout))
            if len(under_way) > 2 * pa.cpu_count():
                yield under_way.popleft().result()
        yield from (table.result() for table in under_way)


def _blocks(path: Path, grammar: _Grammar, head: Head, layout: Layout) -> Iterator[_Block]:
    line, rest = head.skip + 1, ""
    for lines in read_blocks(path, layout.encoding, head.skip):
        text, rest = rest + lines, ""
        if not (is_regular := grammar.is_regular(text)):
            end = sum(map(len, grammar.rows(text)))
            text, rest = text[:end], text[end:]
            is_regular = grammar.is_regular(text)
        yield _Block(text, line, is_regular)
        line += text.count("\n")
        if len(rest) > MAX_LINE:
            break
    if rest:
        raise InputError(
            f"line {line} opens a quote that does not end with its cell, or not within the limit "
            f"of {MAX_LINE / 1e6:g} MB. If quotation marks are plain text, pass --quotes=false."
        )


def _parsed(block: _Block, grammar: _Grammar, head: Head, layout: Layout) -> pa.Table:
    """By the quickest way that takes every row."""
    text, line, is_regular = block
    table = _by_arrow(text, head, layout) if is_regular else None
    if table is None and is_regular and '"' not in text:  # Some end each row with a separator.
        table = _by_arrow(text.replace(head.separator + "\n", "\n"), head, layout)
    return _row_by_row(text, line, grammar, head, layout) if table is None else table


def _by_arrow(text: str, head: Head, layout: Layout) -> pa.Table | None:
    """None if some row has other cells than the header, or a byte that is not text."""
    separator, names = head.separator, list(map(str, range(len(head.names))))
    if separator[1:]:
        text, separator = text.replace(separator, _UNIT_SEPARATOR), _UNIT_SEPARATOR
    content, quote = _encoded(text), layout.quotes and '"' in text and '"'
    texts = {names[n]: pa.string() for n in head.positions.values()}
    first = dict(enumerate(text.partition("\n")[0].split(separator)))
    whole = [
        n for r, n in head.positions.items() if r in _OFTEN_WHOLE and _is_whole(first.get(n, ""))
    ]
    integers = {names[n]: pa.int32() for n in whole}
    is_worth_trying = integers and _has_plain_numbers(content, separator)
    for types in [texts | integers, texts] if is_worth_trying else [texts]:
        with contextlib.suppress(pa.ArrowInvalid):
            return csv.read_csv(
                pa.py_buffer(content),
                csv.ReadOptions(column_names=names, block_size=len(content) + 1, use_threads=False),
                csv.ParseOptions(
                    delimiter=separator, quote_char=quote, newlines_in_values=bool(quote)
                ),
                csv.ConvertOptions(
                    column_types=types,
                    include_columns=list(types),
                    null_values=[""],
                    strings_can_be_null=True,
                ),
            ).rename_columns(list(head.positions))
    return None


def _has_plain_numbers(content: bytes, separator: str) -> bool:
    """Whether no cell begins as 007, +7, -0 and 0x7 do, which as integers would lose their text."""
    codes = np.frombuffer(b"\n" + content + b"\n", np.uint8)
    is_end = (codes == ord(separator)) | (codes == ord("\n"))
    low = np.flatnonzero(is_end[:-1] & (codes[1:] < ord("1")) & ~is_end[1:]) + 1
    return bool(((codes[low] == ord("0")) & (is_end[low + 1] | (codes[low + 1] == ord(".")))).all())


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
