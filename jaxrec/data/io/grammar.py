"""What a row of delimited text is."""

import re
from collections.abc import Iterator

import pyarrow as pa
from pyarrow import compute


class Grammar:
    """Cells between separators. One that begins with a quote, after any spaces, ends with one.

    >>> Grammar(",", quotes=True).cells('5" disk, "a ""b"", c" ,\\n')
    ['5" disk', 'a "b", c', '']
    """

    def __init__(self, separator: str, quotes: bool) -> None:
        self._separator, self._quotes = separator, quotes
        mark, spaces = re.escape(separator), "" if separator == " " else " *"
        plain = rf"(?:(?!{mark}).)*+" if separator[1:] else rf"[^{mark}\n]*+"
        quoted = rf'{spaces}"((?:[^"]++|"")*+)"{spaces}'
        cell = rf'(?:{quoted}|(?!{spaces}")({plain}))' if quotes else f"()({plain})"
        self._cell = re.compile(rf"{cell}(?:{mark}|\n)")
        self._row = re.compile(rf"{cell}(?:{mark}{cell})*+\n")
        # For RE2, which Arrow has, and which cannot look ahead.
        regular = rf'"(?:[^"]|"")*"|{spaces}(?:[^ "{mark}\n][^{mark}\n]*)?'
        self._regular_rows = rf"\A(?:(?:{regular})[{mark}\n])*\z"

    def rows(self, text: str) -> Iterator[str]:
        """The rows up to the first with a quote that does not end with its cell."""
        start = 0
        while row := self._row.match(text, start):
            yield row[0]
            start = row.end()

    def cells(self, row: str) -> list[str]:
        return [quoted.replace('""', '"') or plain for quoted, plain in self._cell.findall(row)]

    def has_regular_quotes(self, text: str) -> bool:
        """Whether each quoted cell is whole, and lies right between separators of one character."""
        if not self._quotes or '"' not in text:
            return True
        content = pa.scalar(text.encode(errors="replace"))
        matches = compute.match_substring_regex
        return not self._separator[1:] and matches(content, self._regular_rows).as_py()
