"""Finding the (user, item) pairs in a table whose ids are positions."""

import numpy as np
import pandas as pd
from scipy import sparse

ITEM_ROLES = ("item", "item_a", "item_b")


def locate(seen: sparse.csr_array, table: pd.DataFrame, role: str = "item") -> np.ndarray:
    """Each row's place among the stored entries of a matrix of users x items."""
    if not len(table):
        return np.zeros(0, np.int32)
    places = np.arange(seen.nnz, dtype=seen.indptr.dtype)
    lookup = sparse.csr_array((places, seen.indices, seen.indptr), seen.shape)
    return lookup[table.user.to_numpy(), table[role].to_numpy()]


def item_roles(table: pd.DataFrame) -> list[str]:
    return [role for role in ITEM_ROLES if role in table]


def without_earlier(table: pd.DataFrame, among: np.ndarray | None = None) -> pd.DataFrame:
    """Keeps the latest row of each (user, item), by time or else by order, `among` those marked."""
    if not len(repeated := _repeated_keys(table if among is None else table[among])):
        return table
    is_repeat = pd.Index(pair_keys(table), copy=False).isin(repeated)
    repeats = np.flatnonzero(is_repeat if among is None else is_repeat & among)
    if "timestamp" in table:
        repeats = repeats[np.argsort(table.timestamp.to_numpy()[repeats], kind="stable")]
    keep = np.ones(len(table), bool)
    keep[repeats] = ~pd.Index(pair_keys(table.iloc[repeats])).duplicated(keep="last")
    return select_rows(table, keep)


def _repeated_keys(table: pd.DataFrame) -> np.ndarray:
    """The `pair_keys` that occur more than once. They are sorted in as few bytes as will do."""
    users, items = table.user.to_numpy(), table.item.to_numpy()
    width = int(items.max(initial=0)) + 1
    cells = users.astype(np.uint32 if width * (int(users.max(initial=0)) + 1) < 2**32 else np.int64)
    cells *= width
    np.add(cells, items, out=cells, casting="unsafe")
    cells.sort()
    users, items = np.divmod(cells[1:][cells[1:] == cells[:-1]].astype(np.int64), width)
    return users << 32 | items


def pair_keys(table: pd.DataFrame, role: str = "item") -> np.ndarray:
    """One int64 for each row's (user, item), which sorts by user and then by item."""
    keys = table.user.to_numpy(np.int64, copy=True)
    keys <<= 32
    keys |= table[role].to_numpy()
    return keys


def select_rows(table: pd.DataFrame, keep: np.ndarray) -> pd.DataFrame:
    """`table[keep]`, without the eight bytes a row that its index would take."""
    keep = np.asarray(keep)
    if keep.all():
        return table
    columns = {
        role: pd.Series(c.array[keep], dtype=c.dtype, copy=False) for role, c in table.items()
    }
    return pd.DataFrame(columns, copy=False)


def weights_of(comparisons: pd.DataFrame) -> np.ndarray:
    """How many comparisons each row counts as."""
    if "weight" not in comparisons:
        return np.ones(len(comparisons), np.float32)
    return comparisons.weight.to_numpy(np.float32)
