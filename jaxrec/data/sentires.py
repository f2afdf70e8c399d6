"""The two layouts in which the output of the Sentires aspect miner is published.

    Cornac:  user,item,aspect:opinion:polarity,aspect:opinion:polarity
    MTER:    user,item,rating,number:polarity number:polarity

MTER's aspects are numbers, named by `number=name=count` lines in a `.featuremap` file beside it.
"""

import re
from collections.abc import Iterator
from pathlib import Path

import pandas as pd

from jaxrec.data.headers import Layout, open_text
from jaxrec.data.tables import Table, naming_errors
from jaxrec.errors import InputError

_CORNAC = re.compile(r"([^,]+),([^,]+),((?:[^,]+:[^,:]*:[-+]?[\d.]+(?:,|$))*)")
_MTER = re.compile(r"([^,]+),([^,]+),([\d.]+),((?:\d+:[-+]?[\d.]+(?: +|$))*)")


def read_sentires(path: Path, layout: Layout) -> dict[str, Table] | None:
    """The file's `aspects`, and its `ratings` if it has any; None if it is in neither layout."""
    if path.suffix.lower() in (".parquet", ".xlsx"):
        return None
    with naming_errors(str(path), layout), open_text(path, layout) as file:
        lines = ((n, line.strip()) for n, line in enumerate(file) if line.strip())
        first = next(lines, (0, ""))
        form = next((form for form in (_MTER, _CORNAC) if form.fullmatch(first[1])), None)
        if form is None:
            return None
        rows = {n: _fields(form, n, line) for n, line in (first, *lines)}
    columns = ["user", "item", "aspect", "opinion", "polarity"]
    if form is _CORNAC:
        return {"aspects": _table(path, columns, _cornac_mentions(rows))}
    ratings = ((n, *row[:3]) for n, row in rows.items())
    return {
        "aspects": _table(path, columns, _mter_mentions(rows, _names(path, layout))),
        "ratings": _table(path, ["user", "item", "rating"], ratings),
    }


def _fields(form: re.Pattern[str], n: int, line: str) -> tuple[str, ...]:
    # A review without mentions may lack the last comma.
    if match := form.fullmatch(line) or form.fullmatch(line + ","):
        return match.groups()
    raise InputError(f"line {n + 1} is not in the Sentires layout of the first: {line[:80]!r}")


def _cornac_mentions(rows: dict[int, tuple[str, ...]]) -> Iterator[tuple]:
    for n, (user, item, mentions) in rows.items():
        for mention in filter(None, mentions.split(",")):
            yield n, user, item, *mention.rsplit(":", 2)


def _mter_mentions(rows: dict[int, tuple[str, ...]], names: dict[str, str]) -> Iterator[tuple]:
    for n, (user, item, _, mentions) in rows.items():
        for number, polarity in (mention.split(":") for mention in mentions.split()):
            yield n, user, item, names.get(number, number), "", polarity


def _names(path: Path, layout: Layout) -> dict[str, str]:
    featuremap = path.with_name(path.name.removesuffix(".gz")).with_suffix(".featuremap")
    if not featuremap.is_file():
        return {}
    with naming_errors(str(featuremap), layout), open_text(featuremap, layout) as file:
        return dict(re.findall(r"^(\d+)=([^=\n]+)", file.read(), re.MULTILINE))


def _table(path: Path, columns: list[str], rows: Iterator[tuple]) -> Table:
    cells = pd.DataFrame(rows, columns=["line", *columns]).set_index("line")
    return Table(cells, {name: name for name in columns}, [], str(path), from_file=True)
