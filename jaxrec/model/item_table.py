"""A table of what to show of each item, such as its title."""

import os
import re
from collections.abc import Mapping
from typing import Any

import pandas as pd

from jaxrec.data.ids import as_ids
from jaxrec.data.io import cells
from jaxrec.data.io.kinds import Schema
from jaxrec.data.io.lines import read_lines
from jaxrec.data.io.options import layout_of
from jaxrec.data.io.tables import read_table
from jaxrec.data.io.unpacking import opened
from jaxrec.errors import InputError

_SCHEMAS = (Schema(("item",), keeps_rest=True),)
# MovieLens's movies.dat and u.item, which have no header.
_MOVIELENS = r"(\d+)::(.*)::[^:\d]*", r"(\d+)\|([^|]*)\|(?:[^|]*\|){3}[01](?:\|[01]){18}"


def read_item_table(source: Any, items: pd.Index, **options: Any) -> pd.DataFrame:
    """Columns indexed by item id, from a path or frame with an `item` column, or titles by id."""
    if isinstance(source, Mapping | pd.Series):
        name, titles = getattr(source, "name", None) or "title", dict(source)
        source = pd.DataFrame({"item": list(titles), name: list(titles.values())})
    elif isinstance(source, pd.DataFrame) and source.index.name not in (None, *source.columns):
        source = source.reset_index()
    layout = layout_of("item_table", **options)
    if isinstance(source, str | os.PathLike) and (titles := _movielens(source, layout.encoding)):
        return read_item_table(titles, items)
    table = read_table(source, _SCHEMAS, layout, "item_table")
    details = table.cells.drop(columns="item").rename(columns=table.headers)
    details = details.set_axis(as_ids(cells.ids(table, "item")).rename("item"))
    if details.columns.empty:
        raise InputError("item_table needs a column to show beside its ids, such as a title.")
    if details.index.has_duplicates:
        details = details[~details.astype(str).reset_index().duplicated().to_numpy()]
    if (again := details.index[details.index.duplicated()]).size:
        raise InputError(f"item_table has unlike rows for the item {again[0]!r}. Keep one of them.")
    if not details.index.isin(items).any():
        raise InputError(
            f"item_table has none of the model's items, such as {items[0]!r}. Name the column of "
            "ids `item` (--columns=item=NAME)."
        )
    return details


def _movielens(source: str | os.PathLike[str], encoding: str) -> dict[str, str]:
    """The titles by id, if the file is in one of MovieLens's layouts without a header."""
    with opened(source, encoding) as (path, file_format):
        first = next(read_lines(path, encoding, "replace"), "") if file_format == "text" else ""
        if not (form := next((f for f in _MOVIELENS if re.fullmatch(f, first.strip())), None)):
            return {}
        # Both were published in Latin-1, and copies are often in UTF-8.
        lines = list(read_lines(path, encoding, "replace"))
        if any("\N{REPLACEMENT CHARACTER}" in line for line in lines):
            lines = list(read_lines(path, "latin-1", "strict"))
    return {m[1]: m[2] for line in lines if (m := re.fullmatch(form, line.strip()))}
