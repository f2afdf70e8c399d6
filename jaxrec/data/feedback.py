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
            `items`. Comparisons take the form user, item_a, item_b, label.
        rubric: what the ratings and actions mean.
        repeats: how many ratings and signed events gave way to a later one.
        undated: for each kind whose timestamps could not be read, the reason.
        attributes: under "item" and "user", a frame of id (as text), attribute and value. Both
            sides of a split keep them whole.
        extractor: the user's own miner of aspects, if any.
        vocabulary: the aspects to keep, if they were given.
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
        ratings["rating"] = entries.data.astype(np.float64)
        latest = ratings[~pd.Index(pair_keys(ratings)).duplicated(keep="last")]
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
        return _map_ids(table, self.users.to_numpy(), self.items.to_numpy()).reset_index(drop=True)

    @functools.cached_property
    def mentions(self) -> pd.DataFrame:
        """User, item (as positions), aspect, opinion and polarity, given or mined from reviews."""
        return gather_mentions(self.tables, self.extractor, self.vocabulary)

    @functools.cached_property
    def comment_sentiment(self) -> pd.DataFrame:
        """User, item (as positions), sentiment, n_emoji and n_kinds for each comment."""
        return score_comments(self.tables["comments"], self.rubric.lexicon)

    @functools.cached_property
    def seen(self) -> sparse.csr_array:
        """Users x items, true where a row of any kind joins the two."""
        users, items = [np.zeros(0, np.int32)], [np.zeros(0, np.int32)]
        for table in self.tables.values():
            for role in item_roles(table):
                users.append(table.user.to_numpy())
                items.append(table[role].to_numpy())
        cells = np.concatenate(users), np.concatenate(items)
        return sparse.csr_array((np.ones(len(cells[0]), bool), cells), shape=self.shape)

    @functools.cached_property
    def pair_sentiment(self) -> pd.DataFrame:
        """User, item (as positions) and the mean sentiment of each pair's comments."""
        return average_by_pair(self.comment_sentiment)

    def locate(self, table: pd.DataFrame, role: str = "item") -> np.ndarray:
        """Each row's place among the entries of `seen`, which run by user and then by item."""
        if not len(table):
            return np.zeros(0, np.int32)
        seen = self.seen
        places = sparse.csr_array((np.arange(seen.nnz), seen.indices, seen.indptr), seen.shape)
        return places[table.user.to_numpy(), table[role].to_numpy()]

    def select_pairs(self, keep: np.ndarray) -> "Feedback":
        """The rows whose pairs are all kept by a mask over the entries of `seen`."""
        return self.select(
            {
                kind: np.all([keep[self.locate(table, role)] for role in item_roles(table)], axis=0)
                for kind, table in self.tables.items()
            }
        )

    def select(self, keep: Mapping[str, np.ndarray]) -> "Feedback":
        """The rows that a mask for each kind keeps, over just the ids that they mention."""
        kept = dataclasses.replace(self, tables={k: t[keep[k]] for k, t in self.tables.items()})
        has_items = np.diff(kept.seen.indptr) > 0
        has_users = np.bincount(kept.seen.indices, minlength=len(self.items)) > 0
        return kept.reindex(self.users[has_items], self.items[has_users])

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
        new_user = users.get_indexer(self.users).astype(np.int32)
        new_item = items.get_indexer(self.items).astype(np.int32)
        tables = {}
        for kind, table in self.tables.items():
            moved = _map_ids(table, new_user, new_item)
            tables[kind] = moved[(moved[["user", *item_roles(moved)]] >= 0).all(axis=1)]
        return dataclasses.replace(self, users=users, items=items, tables=tables)

    def settled(self, fallback: Rubric | None = None) -> "Feedback":
        """The same feedback with a full rubric: its own, else `fallback`, else the data's."""
        rubric = self.rubric.over(fallback) if fallback else self.rubric
        ratings = [t.rating.to_numpy() for t in self.tables.values() if "rating" in t]
        rubric = rubric.settled(np.concatenate([np.zeros(0), *ratings]))
        return self if rubric == self.rubric else dataclasses.replace(self, rubric=rubric)


def item_roles(table: pd.DataFrame) -> list[str]:
    return [role for role in ITEM_ROLES if role in table]


def pair_keys(table: pd.DataFrame) -> np.ndarray:
    """One int64 for each row's (user, item)."""
    return table.user.to_numpy(np.int64) << 32 | table.item.to_numpy(np.int64)


def _map_ids(table: pd.DataFrame, users: np.ndarray, items: np.ndarray) -> pd.DataFrame:
    moved = {role: items[table[role].to_numpy()] for role in item_roles(table)}
    return table.assign(user=users[table.user.to_numpy()], **moved)
