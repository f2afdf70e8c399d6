"""The lines of a text file, whatever its encoding and line ends."""

import codecs
import contextlib
import csv
import itertools
from collections.abc import Iterator
from pathlib import Path
from typing import IO

from jaxrec.errors import InputError

MAX_LINE = 2_000_000
"""The most characters in a line of text, or in a cell from any source."""
HEAD_LINES = 20
SEPARATORS = ("\t", "::", ";", ",", "|", " ")
_KEEP_BYTES = "surrogateescape"


def codec_of(path: Path, encoding: str) -> str:
    """The given encoding, or for UTF-8, the one that a byte-order mark names."""
    if codecs.lookup(encoding).name != "utf-8":
        return encoding
    with path.open("rb") as file:
        is_wide = file.read(2) in (codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)
    return "utf-16" if is_wide else "utf-8-sig"


def read_lines(path: Path, encoding: str, errors: str = "strict") -> Iterator[str]:
    """Raises a `UnicodeError` at a stray byte, unless it is told to keep those."""
    with _open(path, encoding, errors) as file:
        while line := _rest_of_line(file):
            yield line.removesuffix("\n")


def first_rows(path: Path, encoding: str, quotes: bool) -> dict[str, list[list[str]]]:
    """The first lines as cells, under each separator that they might have."""
    lines = list(itertools.islice(read_lines(path, encoding, _KEEP_BYTES), HEAD_LINES))
    if lines and lines[0].count("\0") > 1:
        raise UnicodeError  # Half the bytes of UTF-16 are zeros, which UTF-8 allows.
    return {mark: [split_line(line, mark, quotes) for line in lines] for mark in SEPARATORS}


def split_line(line: str, separator: str, quotes: bool) -> list[str]:
    if quotes and len(separator) == 1:
        with contextlib.suppress(csv.Error):
            return next(csv.reader([line], delimiter=separator, strict=True))
    return line.split(separator)


def read_blocks(path: Path, encoding: str, skip: int) -> Iterator[str]:
    """Many whole lines at a time, from line `skip` on. Stray bytes become lone surrogates."""
    with _open(path, encoding, _KEEP_BYTES) as file:
        for _ in range(skip):
            file.readline()
        while block := file.read(MAX_LINE // 2):
            block += _rest_of_line(file, begun=len(block) - block.rfind("\n") - 1)
            yield block if block.endswith("\n") else block + "\n"


def too_long(what: str, size: int) -> str:
    return (
        f"{what} runs to {size / 1e6:,.1f} MB, and the limit is {MAX_LINE / 1e6:g} MB. "
        "Shorten it, or divide its text among several rows."
    )


def _open(path: Path, encoding: str, errors: str) -> IO[str]:
    return path.open(encoding=codec_of(path, encoding), errors=errors)


def _rest_of_line(file: IO[str], begun: int = 0) -> str:
    """Like `readline`, but a line over the limit is measured and refused, and never held whole."""
    line = piece = file.readline(MAX_LINE + 1)
    if (size := begun + len(line)) <= MAX_LINE:
        return line
    while piece and not piece.endswith("\n"):
        size += len(piece := file.readline(MAX_LINE))
    raise InputError(too_long("a line", size))
