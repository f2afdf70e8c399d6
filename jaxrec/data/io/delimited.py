"""Reading delimited text.

`Grammar` says what a row is. Arrow reads the regular ones far quicker, but would pass over a
misplaced quote, and so merge rows in silence. So it gets only text whose quotes are checked.
"""

import collections
import contextlib
import re
from collections.abc import Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from pathlib import Path
from typing import NamedTuple

import numpy as np
import pandas as pd
import pyarrow as pa
from pyarrow import csv

from jaxrec.data.io.columns import to_frame
from jaxrec.data.io.grammar import Grammar
from jaxrec.data.io.headers import Head, Layout, lists_hint
from jaxrec.data.io.lines import MAX_LINE, read_blocks
from jaxrec.data.pairs import ITEM_ROLES
from jaxrec.errors import InputError

_BLANKS = " \t,;|\n"
# Arrow takes one character between cells, so this stands in for a longer separator.
_UNIT_SEPARATOR = "\x1f"
_OFTEN_WHOLE = "user", "winner", "loser", *ITEM_ROLES, "rating", "timestamp"
_is_whole = re.compile(rb"1?[0-9]{1,9}").fullmatch


def read_delimited(path: Path, head: Head, layout: Layout) -> pd.DataFrame:
    """The columns that have roles."""
    nothing = _schema(head).empty_table()
    return to_frame([*_tables(path, head, layout)] or [nothing], layout.thousands)


class _Block(NamedTuple):
    """Whole rows, the number of their first line, and whether their quotes are regular."""

    text: str
    line: int
    is_regular: bool


def _tables(path: Path, head: Head, layout: Layout) -> Iterator[pa.Table]:
    """A table for each block. Threads parse a few blocks while the next is read."""
    grammar, under_way = Grammar(head.separator, layout.quotes), collections.deque[Future]()
    with ThreadPoolExecutor(pa.cpu_count()) as pool:
        for block in _blocks(path, grammar, head, layout):
            under_way.append(pool.submit(_parsed, block, grammar, head, layout))
            if len(under_way) > 2 * pa.cpu_count():
                yield under_way.popleft().result()
        yield from (table.result() for table in under_way)


def _blocks(path: Path, grammar: Grammar, head: Head, layout: Layout) -> Iterator[_Block]:
    line, rest = head.skip + 1, ""
    for lines in read_blocks(path, layout.encoding, head.skip):
        text, rest = rest + lines, ""
        if not (is_regular := grammar.has_regular_quotes(text)):
            end = sum(map(len, grammar.rows(text)))
            text, rest = text[:end], text[end:]
            is_regular = grammar.has_regular_quotes(text)
        yield _Block(text, line, is_regular)
        line += text.count("\n")
        if len(rest) > MAX_LINE:
            break
    if rest:
        raise InputError(
            f"line {line} opens a quote that does not end with its cell, or not within the limit "
            f"of {MAX_LINE / 1e6:g} MB. If quotation marks are plain text, pass --quotes=false."
        )


def _parsed(block: _Block, grammar: Grammar, head: Head, layout: Layout) -> pa.Table:
    """By the quickest way that takes every row."""
    text, line, is_regular = block
    table = _by_arrow(text, head, layout) if is_regular else None
    if table is None and is_regular and '"' not in text:  # Some end each row with a separator.
        table = _by_arrow(text.replace(head.separator + "\n", "\n"), head, layout)
    return _row_by_row(text, line, grammar, head, layout) if table is None else table


def _by_arrow(text: str, head: Head, layout: Layout) -> pa.Table | None:
    """None if some row has other cells than the header, or a byte that is not text."""
    separator, quote = head.separator, layout.quotes and '"' in text and '"'
    if separator[1:]:
        if _UNIT_SEPARATOR in text:
            return None
        text, separator = text.replace(separator, _UNIT_SEPARATOR), _UNIT_SEPARATOR
    # A stray byte stays invalid, which matters only in a column that is read.
    content, names = text.encode(errors="surrogatepass"), list(map(str, range(len(head.names))))
    reading = csv.ReadOptions(column_names=names, block_size=len(content) + 1, use_threads=False)
    parsing = csv.ParseOptions(
        delimiter=separator, quote_char=quote, newlines_in_values=bool(quote)
    )
    for types in _likely_types(content, separator, head):
        converting = csv.ConvertOptions(
            column_types=types, include_columns=[*types], null_values=[""], strings_can_be_null=True
        )
        with contextlib.suppress(pa.ArrowInvalid):
            table = csv.read_csv(pa.py_buffer(content), reading, parsing, converting)
            return table.rename_columns(list(head.positions))
    return None


def _likely_types(content: bytes, separator: str, head: Head) -> Iterator[dict[str, pa.DataType]]:
    """Integers where the first row has some that give their text back, and then text alone."""
    texts = {str(n): pa.string() for n in head.positions.values()}
    first = content[: content.find(b"\n")].split(separator.encode())
    roles = {n: role for role, n in head.positions.items()}
    whole = [n for n, cell in enumerate(first) if roles.get(n) in _OFTEN_WHOLE and _is_whole(cell)]
    if whole and _has_plain_numbers(content, separator):
        yield texts | {str(n): pa.int32() for n in whole}
    yield texts


def _has_plain_numbers(content: bytes, separator: str) -> bool:
    """Whether no cell begins as 007, +7, -0 and 0x7 do, which as integers would lose their text."""
    codes = np.frombuffer(b"\n" + content + b"\n", np.uint8)
    is_end = (codes == ord(separator)) | (codes == ord("\n"))
    low = np.flatnonzero(is_end[:-1] & (codes[1:] < ord("1")) & ~is_end[1:]) + 1
    return bool(((codes[low] == ord("0")) & (is_end[low + 1] | (codes[low + 1] == ord(".")))).all())


def _row_by_row(text: str, line: int, grammar: Grammar, head: Head, layout: Layout) -> pa.Table:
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
