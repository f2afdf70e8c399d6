"""Descriptions of items or users that come from no one's feedback: tags, text and embeddings."""

import ast
import contextlib
import json
import logging
import os
from collections.abc import Iterable

import numpy as np
import pandas as pd
from scipy import sparse

from jaxrec.data.ids import as_id
from jaxrec.data.io import cells
from jaxrec.data.io.headers import Layout
from jaxrec.data.io.kinds import Schema, spelling
from jaxrec.data.io.movielens import read_movielens
from jaxrec.data.io.tables import Source, Table, read_table
from jaxrec.data.words import count_words, quoted
from jaxrec.errors import InputError

_log = logging.getLogger(__name__)
_PLURALS = "attributes", "categories", "genres", "tags"
# Its square must fit a float32, many times over.
_LARGEST = 1e15
# Rows of the table x attributes, and the attributes' names.
_Found = tuple[sparse.coo_array, Iterable[str]]


def read_attributes(source: Source, owner: str, layout: Layout) -> pd.DataFrame:
    """Reads a table as the columns `owner` (user or item), attribute and value, with ids as text.

    It has either an attribute column (whose cells may be lists) and optionally a value, or one
    column of numbers for each attribute. Beside either or alone, it may have a description, whose
    words become attributes in quotation marks, and an embedding, which is a list of numbers.
    """
    free = "description", "embedding"
    schemas = (
        Schema((owner, "attribute"), ("value",), by_name=free),
        Schema((owner,), keeps_rest=True, by_name=free),
    )
    if isinstance(source, str | os.PathLike) and "attribute" not in layout.columns:
        known = read_movielens(source, owner)
        source = source if known is None else known
        layout = layout if known is None else Layout()
    table = read_table(source, schemas, layout, f"{owner}_attributes")
    found = [_named(table) if "attribute" in table.cells else _numbered(table, owner)]
    found += [_words(table)] if "description" in table.cells else []
    found += [_embeddings(table)] if "embedding" in table.cells else []
    values = sparse.hstack([matrix for matrix, _ in found], format="coo")
    codes, names = pd.factorize(np.array([n.strip() for _, own in found for n in own], object))
    owners = cells.ids(table, owner)
    attributes = pd.Categorical.from_codes(codes[values.col], pd.Index(names, object))
    rows = pd.DataFrame({owner: owners[values.row], "attribute": attributes, "value": values.data})
    if (
        "attribute" in table.cells
        or len(owners.categories) < len(owners)
        or len(names) < len(codes)
    ):
        rows = rows.drop_duplicates([owner, "attribute"], keep="last")
    if (largest := rows.value.abs().max()) > _LARGEST:
        raise InputError(f"{table.name}: a value of {largest:g} is too large. Scale them down.")
    return rows[(rows.attribute != "") & (rows.value != 0)].reset_index(drop=True)


def _named(table: Table) -> _Found:
    lists = _lists(table).explode().dropna()
    values = cells.numbers(table, "value") if "value" in table.cells else np.ones(len(table.cells))
    rows, (columns, names) = lists.index.to_numpy(), pd.factorize(lists)
    return sparse.coo_array((values[rows], (rows, columns)), (len(values), len(names))), names


def _numbered(table: Table, owner: str) -> _Found:
    wide = _columns_of_numbers(table, owner)
    return _every_cell(wide.to_numpy(float)), wide.columns


def _words(table: Table) -> _Found:
    counts, words = count_words(cells.texts(table, "description"))
    return counts.tocoo(), quoted(words)


def _embeddings(table: Table) -> _Found:
    """A row without an embedding has zeros."""
    vectors, width = {}, 0
    for row, cell in enumerate(table.cells.embedding):
        if not isinstance(cell, str | list | tuple | np.ndarray) and pd.isna(cell):
            continue
        try:
            # As JSON, Python or NumPy prints a list.
            listed = (
                cell.strip("[]() ").replace(",", " ").split() if isinstance(cell, str) else cell
            )
            vectors[row] = vector = np.array(listed, float)
        except (TypeError, ValueError):
            vector = np.array(np.nan)
        if vector.ndim != 1 or not np.isfinite(vector).all():
            raise table.error(row, "an embedding must be a list of finite numbers.")
        if len(vector) != (width := width or len(vector)):
            raise table.error(row, f"its embedding has {len(vector)} numbers, and not {width}.")
    matrix = np.zeros((len(table.cells), width))
    for row, vector in vectors.items():
        matrix[row, : len(vector)] = vector
    return _every_cell(matrix), [f"embedding {n}" for n in range(width)]


def _every_cell(matrix: np.ndarray) -> sparse.coo_array:
    """A matrix that stores its zeros too, so that a later row's can overrule an earlier value."""
    places = np.indices(matrix.shape, np.int32).reshape(2, -1)
    return sparse.coo_array((matrix.ravel(), tuple(places)), matrix.shape)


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
    for role in table.cells.columns.drop([owner, "description", "embedding"], errors="ignore"):
        values = table.cells[role].dropna()
        if len(table.cells) and np.isnan(cells.parse_numbers(values.head(1000))).all():
            words.append(table.headers[role])
        else:
            columns[table.headers[role].strip()] = cells.numbers(table, role)
    if not columns and not table.cells.columns.isin(["description", "embedding"]).any():
        raise InputError(
            f"{table.name} needs an attribute column, or a column of numbers for each attribute. "
            f"Name the first with --columns={owner}_attributes.attribute=NAME, or a column of "
            f"plain text with --columns={owner}_attributes.description=NAME."
        )
    if words:
        _log.warning("%s: %s hold no numbers, and are not read.", table.name, words[:10])
    wide = pd.DataFrame(columns, range(len(table.cells)))
    is_total = columns and len(wide) > 1 and "total" in str(table.cells[owner].iloc[-1]).lower()
    if is_total and np.allclose(wide.iloc[-1], wide.iloc[:-1].sum()):
        raise table.error(len(wide) - 1, "it is the total of the others. Drop the row.")
    return wide
