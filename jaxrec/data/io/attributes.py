"""Descriptions of items or users that come from no one's feedback: genres, categories, tags."""

import logging

import numpy as np
import pandas as pd

from jaxrec.data.io import cells
from jaxrec.data.io.headers import Layout
from jaxrec.data.io.kinds import Schema
from jaxrec.data.io.tables import Source, Table, read_table
from jaxrec.errors import InputError

_log = logging.getLogger(__name__)


def read_attributes(source: Source, owner: str, layout: Layout) -> pd.DataFrame:
    """Reads a table as the columns `owner` (user or item), attribute and value, with ids as text.

    It has either an attribute column (where `|` joins several) and optionally a value, or one
    column of numbers for each attribute.
    """
    schemas = Schema((owner, "attribute"), ("value",)), Schema((owner,), keeps_rest=True)
    table = read_table(source, schemas, layout, f"{owner}_attributes")
    owners = np.asarray(cells.ids(table, owner), object)
    if "attribute" in table.cells:
        values = cells.numbers(table, "value") if "value" in table.cells else 1.0
        names = cells.texts(table, "attribute").str.split("|").to_numpy()
        rows = pd.DataFrame({owner: owners, "attribute": names, "value": values})
        rows = rows.explode("attribute")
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
            "Name the first with --columns=attribute=NAME."
        )
    if words:
        _log.warning("%s: %s hold no numbers, and are not read.", table.name, words[:10])
    wide = pd.DataFrame(columns)
    is_total = len(wide) > 1 and "total" in str(table.cells[owner].iloc[-1]).lower()
    if is_total and np.allclose(wide.iloc[-1], wide.iloc[:-1].sum()):
        raise table.error(len(wide) - 1, "it is the total of the others. Drop the row.")
    return wide
