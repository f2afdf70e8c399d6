"""The field's formats that are not tables: matrices, lists of items, and PrefLib's orders."""

import itertools
import re
import zipfile
from pathlib import Path

import numpy as np
import pandas as pd
from scipy import sparse

from jaxrec.data.io.lines import read_lines
from jaxrec.errors import InputError

_ORDER = re.compile(r"(\d+)\s*:((?:[\s,{}]|\d)*)")
# In a ranked list, an item is compared with so many after it, so that pairs grow as rows do.
_REACH = 16


def read_matrix(path: Path, file_format: str) -> pd.DataFrame:
    """User, item and rating from MatrixMarket or SciPy's .npz, with the file's own numbers."""
    from scipy import io  # Slow to import.

    try:
        matrix = sparse.coo_array(
            io.mmread(path, spmatrix=False) if file_format == "mtx" else sparse.load_npz(path)
        )
    except (ValueError, KeyError, zipfile.BadZipFile) as error:
        raise InputError(f"it is not a sparse matrix: {error}") from error
    matrix.sum_duplicates()
    first = int(file_format == "mtx")
    ids = {"user": matrix.row + first, "item": matrix.col + first}
    return pd.DataFrame(ids | {"rating": matrix.data})


def read_lists(path: Path, encoding: str) -> pd.DataFrame:
    """User, item, list and rank, from lines that each hold a user and then that user's items."""
    rows = [
        cells for line in read_lines(path, encoding) if (cells := line.replace(",", " ").split())
    ]
    sizes = np.array([len(row) - 1 for row in rows], int)
    users = np.array([row[0] for row in rows], object).repeat(sizes)
    items = np.fromiter(itertools.chain.from_iterable(row[1:] for row in rows), object)
    lists = np.arange(len(rows)).repeat(sizes)
    return pd.DataFrame(
        {"user": users, "item": items, "list": lists, "rank": np.arange(len(items))}
    )


def read_preflib(path: Path, encoding: str) -> pd.DataFrame:
    """User, item and rank. A line is a count of voters and their order, with ties in braces."""
    tables, n_voters = [], 0
    for number, line in enumerate(read_lines(path, encoding), 1):
        if line.startswith("#") or not line.strip():
            continue
        if not (order := _ORDER.fullmatch(line.strip())):
            raise InputError(f"line {number} is not like '3: 1,{{2,4}},5': {line[:80]!r}")
        groups, count = re.findall(r"\{[^}]*\}|\d+", order[2]), int(order[1])
        ranked = [(int(i), n) for n, group in enumerate(groups) for i in re.findall(r"\d+", group)]
        voters = np.arange(n_voters + 1, n_voters + count + 1).repeat(len(ranked))
        rows = np.tile(np.array(ranked, int).reshape(-1, 2), (count, 1))
        tables.append(np.column_stack([voters, rows]))
        n_voters += count
    rows = np.vstack([np.zeros((0, 3), int), *tables])
    return pd.DataFrame(rows, columns=["user", "item", "rank"])


def ranked_pairs(lists: np.ndarray, ranks: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The rows of each pair of items in one list, with the better ranked first.

    >>> [rows.tolist() for rows in ranked_pairs(np.array([7, 7, 7]), np.array([2, 1, 3]))]
    [[1, 0, 1], [0, 2, 2]]
    """
    order = np.lexsort((ranks, lists))
    first, second = (
        np.concatenate(side)
        for side in zip(*((order[:-n], order[n:]) for n in range(1, _REACH + 1)), strict=True)
    )
    is_together = lists[first] == lists[second]
    return first[is_together], second[is_together]
