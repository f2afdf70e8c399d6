"""Feedback of any mix of kinds, over one catalogue of users and items."""

import dataclasses
import functools
from collections.abc import Mapping
from typing import Any

import numpy as np
import pandas as pd
from scipy import sparse

from jaxrec.data.cells import as_ids
from jaxrec.data.kinds import ITEM_ROLES
from jaxrec.data.rubric import Rubric
from jaxrec.data.text import average_by_pair, gather_mentions, score_comments
from jaxrec.errors import InputError


@dataclasses.dataclass(frozen=True, eq=False, repr=False)
class Feedback:
    """What users said about items. `jaxrec.read_feedback` makes one.

    Attributes:
        users: the users' ids, as text.
        items: the items' ids, as text.
        tables: a frame for each kind, whose id columns hold int32 positions in `users` and
            `items`. Comparisons take the form user, item_a, item_b, label. Ratings and
            timestamps take four bytes where that is exact; `to_frame` gives them as float64.
        rubric: what the ratings and actions mean.
        repeats: how many ratings and signed events gave way to a later one.
        undated: for each kind whose timestamps could not be read, the reason.
        attributes: under "item" and "user", a frame of id (as text), attribute and value. Both
            sides of a split keep them whole.
        extractor: the user's own miner of aspects, if any.
        vocabulary: the aspects to keep, if they were given.
        mined: the mentions in each review text mined so far. The sides of a split share it, so
            that folds do not mine a text again; each side looks up only its own texts.
    """

    users: pd.Index
    items: pd.Index
    tables: Mapping[str, pd.DataFrame]
    rubric: Rubric = dataclasses.field(default_factory=Rubric)
    repeats: int = 0
    undated: Mapping[str, str] = dataclasses.field(default_factory=dict)
    attributes: Mapping[str, pd.DataFrame] = dataclasses.field(default_factory=dict)
    extractor: Any = None
    vocabulary: tuple[str, ...] | None = None
    mined: dict[str, Any] = dataclasses.field(default_factory=dict)

    @classmethod
    def from_sparse(
        cls, matrix: Any, *, users: Any = None, items: Any = None, **rubric: Any
    ) -> "Feedback":
        """Reads a SciPy matrix of users x items, in which each stored entry is a rating.

        Ids are the row and column numbers unless `users` and `items` give others. `scale` and
        `relevant_from` work as in `read_feedback`.
        """
        if not sparse.issparse(matrix) or matrix.ndim != 2:
            raise InputError("from_sparse takes a SciPy sparse matrix of users x items.")
        entries = sparse.coo_array(matrix)
        if not np.isfinite(entries.data).all():
            n = np.isfinite(entries.data).argmin()
            raise InputError(f"The entry at ({entries.row[n]}, {entries.col[n]}) is not finite.")
        names = []
        for given, size in zip((users, items), matrix.shape, strict=True):
            names.append(as_ids(range(size) if given is None else given))
            if len(names[-1]) != size or names[-1].has_duplicates:
                raise InputError(f"A matrix of shape {matrix.shape} needs {size} distinct ids.")
        ratings = pd.DataFrame({"user": entries.row, "item": entries.col}, dtype=np.int32)
        ratings["rating"] = narrowed(entries.data.astype(np.float64))
        latest = without_earlier(ratings)
        repeats = len(ratings) - len(latest)
        return cls(names[0], names[1], {"ratings": latest}, Rubric(**rubric), repeats)

    @property
    def shape(self) -> tuple[int, int]:
        return len(self.users), len(self.items)

    def __len__(self) -> int:
        return sum(map(len, self.tables.values()))

    def __repr__(self) -> str:
        rows = "".join(f", {len(table):,} {kind}" for kind, table in self.tables.items())
        return f"Feedback({len(self.users):,} users, {len(self.items):,} items{rows})"

    def to_frame(self, kind: str = "ratings") -> pd.DataFrame:
        """The rows of one kind, with ids as text."""
        if kind not in self.tables:
            raise InputError(f"There are no {kind} in {self!r}.")
        return self.with_ids(self.tables[kind])

    def with_ids(self, table: pd.DataFrame) -> pd.DataFrame:
        """A table over this catalogue, with ids in place of positions."""
        table = _map_ids(table, self.users.to_numpy(), self.items.to_numpy())
        return widened(table).reset_index(drop=True)

    @functools.cached_property
    def mentions(self) -> pd.DataFrame:
        """User, item (as positions), aspect, opinion and polarity, given or mined from reviews."""
        return gather_mentions(self.tables, self.extractor, self.vocabulary, self.mined)

    @functools.cached_property
    def comment_sentiment(self) -> pd.DataFrame:
        """User, item (as positions), sentiment, n_emoji and n_kinds for each comment."""
        return score_comments(self.tables["comments"], self.rubric.lexicon)

    @functools.cached_property
    def seen(self) -> sparse.csr_array:
        """Users x items, true where a row of any kind joins the two."""
        parts = [_pair_keys(t, role) for t in self.tables.values() for role in item_roles(t)]
        keys = parts.pop() if len(parts) == 1 else np.concatenate([np.zeros(0, np.int64), *parts])
        del parts
        keys.sort()  # Several times quicker than SciPy's way from pairs to rows.
        if (again := keys[1:] == keys[:-1]).any():
            keys = keys[np.append(True, ~again)]
        starts = np.searchsorted(keys, np.arange(len(self.users) + 1) << 32)
        index = sparse.get_index_dtype(maxval=len(keys))
        items = keys.astype(np.int32).astype(index, copy=False)  # The low half of each key.
        return sparse.csr_array((np.ones(len(keys), bool), items, starts.astype(index)), self.shape)

    @functools.cached_property
    def pair_sentiment(self) -> pd.DataFrame:
        """User, item (as positions) and the mean sentiment of each pair's comments."""
        return average_by_pair(self.comment_sentiment)

    def locate(self, table: pd.DataFrame, role: str = "item") -> np.ndarray:
        """Each row's place among the entries of `seen`, which run by user and then by item."""
        if not len(table):
            return np.zeros(0, np.int32)
        seen = self.seen
        places = np.arange(seen.nnz, dtype=seen.indptr.dtype)
        lookup = sparse.csr_array((places, seen.indices, seen.indptr), seen.shape)
        return lookup[table.user.to_numpy(), table[role].to_numpy()]

    def by_row(self, marks: np.ndarray) -> dict[str, np.ndarray]:
        """From a mark for each entry of `seen` to each kind's marks, as `[item columns, rows]`."""
        return {
            kind: np.array([marks[self.locate(table, role)] for role in item_roles(table)])
            for kind, table in self.tables.items()
        }

    def select_pairs(self, keep: np.ndarray) -> "Feedback":
        """The rows whose pairs are all kept by a mask over the entries of `seen`."""
        return self.select({kind: marks.all(axis=0) for kind, marks in self.by_row(keep).items()})

    def select(self, keep: Mapping[str, Any]) -> "Feedback":
        """The rows that a mask for each kind keeps, over just the ids that they mention."""
        tables = {kind: _rows(table, keep[kind]) for kind, table in self.tables.items()}
        users, items = np.zeros(len(self.users), bool), np.zeros(len(self.items), bool)
        for table in tables.values():
            users[table.user.to_numpy()] = True
            for role in item_roles(table):
                items[table[role].to_numpy()] = True
        kept = dataclasses.replace(self, tables=tables)
        return kept.reindex(self.users[users], self.items[items])

    def without(self, users: pd.Index, items: pd.Index) -> "Feedback":
        """Drops these ids, with their attributes, which would bring them back as described ones."""
        gone = {"user": users, "item": items}
        attributes = {owner: t[~t[owner].isin(gone[owner])] for owner, t in self.attributes.items()}
        left = self.users[~self.users.isin(users)], self.items[~self.items.isin(items)]
        return dataclasses.replace(self, attributes=attributes).reindex(*left)

    def with_described(self) -> "Feedback":
        """The same feedback, with the users and items that only have attributes added last."""
        ids = {"user": self.users, "item": self.items}
        for owner, table in self.attributes.items():
            new = as_ids(table[owner].unique()).difference(ids[owner])
            ids[owner] = ids[owner].append(new).astype(object)
        if (len(ids["user"]), len(ids["item"])) == self.shape:
            return self
        return dataclasses.replace(self, users=ids["user"], items=ids["item"])

    def reindex(self, users: pd.Index, items: pd.Index) -> "Feedback":
        """The same feedback over other ids. Rows that mention an id not among them are left out."""
        if users.equals(self.users) and items.equals(self.items):
            return self
        new_user = users.get_indexer(self.users).astype(np.int32)
        new_item = items.get_indexer(self.items).astype(np.int32)
        tables = {}
        for kind, table in self.tables.items():
            moved = _map_ids(table, new_user, new_item)
            known = np.all([moved[role] >= 0 for role in ("user", *item_roles(moved))], axis=0)
            tables[kind] = _rows(moved, known)
        return dataclasses.replace(self, users=users, items=items, tables=tables)

    def settled(self, fallback: Rubric | None = None) -> "Feedback":
        """The same feedback with a full rubric: its own, else `fallback`, else the data's."""
        rubric = self.rubric.over(fallback) if fallback else self.rubric
        ratings = self.tables.get("ratings", {})
        rubric = rubric.settled(np.asarray(ratings.get("rating", ())))
        if rubric == self.rubric:
            return self
        settled = dataclasses.replace(self, rubric=rubric)
        if "seen" in vars(self):  # It is slow to make, and no rubric changes it.
            vars(settled)["seen"] = self.seen
        return settled


def item_roles(table: pd.DataFrame) -> list[str]:
    return [role for role in ITEM_ROLES if role in table]


def narrowed(numbers: np.ndarray, dtype: type = np.float32) -> np.ndarray:
    """The same numbers in a smaller type, if it holds them all exactly."""
    with np.errstate(invalid="ignore", over="ignore"):
        narrow: np.ndarray = numbers.astype(dtype)
    return narrow if (narrow == numbers).all() else numbers


def widened(table: pd.DataFrame) -> pd.DataFrame:
    """Undoes `narrowed`, so that what leaves the library has one type whatever its values."""
    return table.astype({role: np.float64 for role in ("rating", "timestamp") if role in table})


def without_earlier(table: pd.DataFrame, among: np.ndarray | None = None) -> pd.DataFrame:
    """Keeps the latest row of each (user, item), by time or else by order, `among` those marked."""
    keys = _pair_keys(table if among is None else table[among])
    keys.sort()
    repeated = keys[1:][keys[1:] == keys[:-1]]
    del keys
    if not len(repeated):
        return table
    is_rival = pd.Index(_pair_keys(table), copy=False).isin(repeated)
    rivals = np.flatnonzero(is_rival if among is None else is_rival & among)
    if "timestamp" in table:
        rivals = rivals[np.argsort(table.timestamp.to_numpy()[rivals], kind="stable")]
    keep = np.ones(len(table), bool)
    keep[rivals] = ~pd.Index(_pair_keys(table.iloc[rivals])).duplicated(keep="last")
    return _rows(table, keep)


def _pair_keys(table: pd.DataFrame, role: str = "item") -> np.ndarray:
    """One int64 for each row's (user, item), which sorts by user and then by item."""
    keys = table.user.to_numpy(np.int64, copy=True)
    keys <<= 32
    keys |= table[role].to_numpy()
    return keys


def _rows(table: pd.DataFrame, keep: np.ndarray) -> pd.DataFrame:
    """`table[keep]`, without the eight bytes a row that its index would take."""
    keep = np.asarray(keep)
    if keep.all():
        return table
    columns = {
        role: pd.Series(c.array[keep], dtype=c.dtype, copy=False) for role, c in table.items()
    }
    return pd.DataFrame(columns, copy=False)


def _map_ids(table: pd.DataFrame, users: np.ndarray, items: np.ndarray) -> pd.DataFrame:
    moved = {role: items[table[role].to_numpy()] for role in item_roles(table)}
    moved["user"] = users[table.user.to_numpy()]
    return pd.DataFrame(
        {role: moved.get(role, table[role]) for role in table}, table.index, copy=False
    )
