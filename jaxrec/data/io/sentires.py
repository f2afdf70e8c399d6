"""The two layouts in which the output of the Sentires aspect miner is published.

    Cornac:  user,item,aspect:opinion:polarity,aspect:opinion:polarity
    MTER:    user,item,rating,number:polarity number:polarity

MTER's aspects are numbers, named by `number=name=count` lines in a `.featuremap` file beside it.
"""

import os
import re
from collections.abc import Callable, Iterable, Sequence
from pathlib import Path

import pandas as pd

from jaxrec.data.io.headers import Layout
from jaxrec.data.io.lines import first_rows, read_lines, split_line
from jaxrec.data.io.tables import Table, tidied
from jaxrec.data.io.unpacking import opened
from jaxrec.errors import InputError

_Mentions = list[tuple[str, ...]]
_Form = Callable[[list[str]], _Mentions | None]
"""From the cells after the user and item to (aspect, opinion, polarity); None if they misfit."""

_is_polarity = re.compile(r"[-+]?[\d.]+").fullmatch
_is_numbered = re.compile(r"\d+:[-+]?[\d.]+").fullmatch


def read_sentires(source: str | os.PathLike[str], layout: Layout) -> dict[str, Table] | None:
    """The file's `aspects`, and its `ratings` if it has any; None if it is in neither layout."""
    with opened(name := str(source), layout.encoding) as (path, file_format):
        if file_format != "text":
            return None
        if not (found := _find_form(first_rows(path, layout.encoding, layout.quotes))):
            return None
        separator, form = found
        mentions: list[tuple] = []
        ratings: list[tuple] = []
        for n, line in enumerate(read_lines(path, layout.encoding)):
            if not (cells := _without_blank_end(split_line(line, separator, layout.quotes))):
                continue
            if len(cells) < 2 or (parsed := form(cells[2:])) is None:
                raise InputError(f"line {n + 1} is not in the layout of the first: {line[:80]!r}")
            mentions += [(n, *cells[:2], *mention) for mention in parsed]
            ratings.append((n, *cells[:3]))
    columns = "user", "item", "aspect", "opinion", "polarity"
    if form is _cornac:
        return {"aspects": _table(name, columns, mentions)}
    names = _aspect_names(Path(source).expanduser().with_name(path.name), layout)
    named = ((*row[:3], names.get(row[3], row[3]), *row[4:]) for row in mentions)
    return {
        "aspects": _table(name, columns, named),
        "ratings": _table(name, ("user", "item", "rating"), ratings),
    }


def _cornac(cells: list[str]) -> _Mentions | None:
    mentions = [tuple(cell.rsplit(":", 2)) for cell in cells]
    return mentions if all(len(m) == 3 and _is_polarity(m[2]) for m in mentions) else None


def _mter(cells: list[str]) -> _Mentions | None:
    mentions = " ".join(cells[1:]).split()
    if not cells or not all(map(_is_numbered, mentions)):
        return None
    return [(number, "", polarity) for number, polarity in (m.split(":") for m in mentions)]


def _find_form(splits: dict[str, list[list[str]]]) -> tuple[str, _Form] | None:
    """The separator and layout that the first row fits, and in which some row has a mention."""
    for separator in ",;\t":
        rows = [row for row in map(_without_blank_end, splits[separator]) if row]
        for form in (_cornac, _mter):
            parsed = [form(row[2:]) if len(row) >= 2 else None for row in rows]
            if any(parsed) and parsed[0] is not None:
                return separator, form
    return None


def _without_blank_end(row: list[str]) -> list[str]:
    cells = [cell.strip() for cell in row]
    while cells and not cells[-1]:
        cells.pop()
    return cells


def _aspect_names(path: Path, layout: Layout) -> dict[str, str]:
    featuremap = path.with_suffix(".featuremap")
    if not featuremap.is_file():
        return {}
    with opened(featuremap, layout.encoding):
        text = "\n".join(read_lines(featuremap, layout.encoding))
    return dict(re.findall(r"^(\d+)=([^=\n]+)", text, re.MULTILINE))


def _table(name: str, columns: Sequence[str], rows: Iterable[tuple]) -> Table:
    cells = pd.DataFrame(rows, columns=["line", *columns]).set_index("line")
    return tidied(Table(cells, {role: role for role in columns}, [], name, from_file=True))
