"""Descriptions of items or users that come from no one's feedback: genres, categories, tags."""

import ast
import contextlib
import json
import logging
import os

import numpy as np
import pandas as pd

from jaxrec.data.ids import as_id
from jaxrec.data.io import cells
from jaxrec.data.io.headers import Layout
from jaxrec.data.io.kinds import Schema, spelling
from jaxrec.data.io.movielens import read_movielens
from jaxrec.data.io.tables import Source, Table, read_table
from jaxrec.errors import InputError

_log = logging.getLogger(__name__)
_PLURALS = "attributes", "categories", "genres", "tags"


def read_attributes(source: Source, owner: str, layout: Layout) -> pd.DataFrame:
    """Reads a table as the columns `owner` (user or item), attribute and value, with ids as text.

    It has either an attribute column (whose cells may be lists) and optionally a value, or one
    column of numbers for each attribute.
    """
    schemas = Schema((owner, "attribute"), ("value",)), Schema((owner,), keeps_rest=True)
    if isinstance(source, str | os.PathLike) and "attribute" not in layout.columns:
        known = read_movielens(source, owner)
        source = source if known is None else known
        layout = layout if known is None else Layout()
    table = read_table(source, schemas, layout, f"{owner}_attributes")
    owners = np.asarray(cells.ids(table, owner), object)
    if "attribute" in table.cells:
        values = cells.numbers(table, "value") if "value" in table.cells else 1.0
        names = _lists(table)
        rows = pd.DataFrame({owner: owners, "attribute": names, "value": values})
        rows = rows.explode("attribute").dropna()
    else:
        columns = _columns_of_numbers(table, owner).items()
        rows = pd.concat(
            pd.DataFrame({owner: owners, "attribute": name, "value": column})
            for name, column in columns
        )
    if (rows.value < 0).any():
        raise InputError(f"{table.name}: values must be 0 or more; one is {rows.value.min():g}.")
    rows = rows.assign(attribute=rows.attribute.astype(str).str.strip())
    rows = rows.drop_duplicates([owner, "attribute"], keep="last")
    return rows[(rows.attribute != "") & (rows.value > 0)].reset_index(drop=True)


def _lists(table: Table) -> pd.Series:
    """Each cell's attributes. Commas or spaces part them only where the header promises several."""
    header, column = table.headers["attribute"], table.cells.attribute.astype(object)
    separator = "|"
    if spelling(header) in _PLURALS or header.endswith("token_seq"):
        text = "".join(cell for cell in column if isinstance(cell, str))
        marks = "|,;" + " " * header.endswith("token_seq")
        separator = next((mark for mark in marks if mark in text), "|")

    def names(cell: object) -> list[str]:
        if isinstance(cell, list | tuple | set | np.ndarray):
            return [n for each in cell for n in ([each] if isinstance(each, str) else names(each))]
        if not isinstance(cell, str):
            return [] if pd.isna(cell) else [as_id(cell)]
        listed = _literal(cell if cell[:1] != "'" else f"[{cell}]")
        return cell.split(separator) if listed is None else names(listed)

    return pd.Series([list(map(as_id, names(cell))) for cell in column], dtype=object)


def _literal(text: str) -> list[object] | None:
    """The list that a text spells in JSON or in Python, if it does."""
    for parse in (json.loads, ast.literal_eval) if text.startswith("[") else ():
        with contextlib.suppress(ValueError, SyntaxError, TypeError, RecursionError, MemoryError):
            if isinstance(value := parse(text), list):
                return value
    return None


def _columns_of_numbers(table: Table, owner: str) -> pd.DataFrame:
    """The attributes of a wide table. A column without any number, such as a title, is none."""
    columns, words = {}, []
    for role in table.cells.columns.drop(owner):
        values = table.cells[role].dropna()
        if len(table.cells) and np.isnan(cells.parse_numbers(values.head(1000))).all():
            words.append(table.headers[role])
        else:
            columns[table.headers[role].strip()] = cells.numbers(table, role)
    if not columns:
        raise InputError(
            f"{table.name} needs an attribute column, or a column of numbers for each attribute. "
            f"Name the first with --columns={owner}_attributes.attribute=NAME."
        )
    if words:
        _log.warning("%s: %s hold no numbers, and are not read.", table.name, words[:10])
    wide = pd.DataFrame(columns)
    is_total = len(wide) > 1 and "total" in str(table.cells[owner].iloc[-1]).lower()
    if is_total and np.allclose(wide.iloc[-1], wide.iloc[:-1].sum()):
        raise table.error(len(wide) - 1, "it is the total of the others. Drop the row.")
    return wide
