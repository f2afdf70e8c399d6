"""Feedback of any mix of kinds, over one catalogue of users and items."""

import dataclasses
import functools
from collections.abc import Mapping
from typing import Any

import numpy as np
import pandas as pd
from scipy import sparse

from jaxrec.data.ids import as_ids
from jaxrec.data.pairs import item_roles, locate, pair_keys, select_rows, without_earlier
from jaxrec.data.rating_scale import RatingScale
from jaxrec.data.signals import Signals
from jaxrec.data.text import average_by_pair, gather_mentions, score_comments
from jaxrec.errors import InputError

NO_TIME = -1e300
"""Comes before every time, and is finite, as all numbers in a model file are."""


@dataclasses.dataclass(frozen=True, eq=False, repr=False)
class Feedback:
    """What users said about items. `jaxrec.read_feedback` makes one.

    Attributes:
        users: the users' ids, as text.
        items: the items' ids, as text.
        tables: a frame for each kind, whose id columns hold int32 positions in `users` and
            `items`. Comparisons take the form user, item_a, item_b, label. Ratings and
            timestamps take four bytes where that is exact; `to_frame` gives them as float64.
        rating_scale: what the ratings and actions mean.
        repeats: how many ratings and signed events gave way to a later one, or were added to it.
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
    rating_scale: RatingScale = dataclasses.field(default_factory=RatingScale)
    repeats: int = 0
    undated: Mapping[str, str] = dataclasses.field(default_factory=dict)
    attributes: Mapping[str, pd.DataFrame] = dataclasses.field(default_factory=dict)
    extractor: Any = None
    vocabulary: tuple[str, ...] | None = None
    mined: dict[str, Any] = dataclasses.field(default_factory=dict)

    @classmethod
    def from_sparse(
        cls, matrix: Any, *, users: Any = None, items: Any = None, **rating_scale: Any
    ) -> "Feedback":
        """Reads a SciPy matrix of users x items, in which each stored entry is a rating.

        Ids are the row and column numbers unless `users` and `items` give others. A cell that is
        stored several times has their sum, as in SciPy. `scale`, `relevant_from`, `counts` and
        `unrated` work as in `read_feedback`.
        """
        if not sparse.issparse(matrix) or matrix.ndim != 2:
            raise InputError("from_sparse takes a SciPy sparse matrix of users x items.")
        entries = sparse.coo_array(matrix)
        if not np.isfinite(entries.data).all():
            n = np.isfinite(entries.data).argmin()
            raise InputError(f"The entry at ({entries.row[n]}, {entries.col[n]}) is not finite.")
        names = []
        for given, size in zip((users, items), matrix.shape, strict=True):
            names.append(as_ids(range(size) if given is None else given, "users and items"))
            if len(names[-1]) != size or names[-1].has_duplicates:
                raise InputError(f"A matrix of shape {matrix.shape} needs {size} distinct ids.")
        ratings = pd.DataFrame({"user": entries.row, "item": entries.col}, dtype=np.int32)
        ratings["rating"] = narrowed(entries.data.astype(np.float64))
        merged = summed(ratings)
        repeats = len(ratings) - len(merged)
        if repeats and not rating_scale and (entries.data == 1).all():
            rating_scale = {"counts": True}
        return cls(names[0], names[1], {"ratings": merged}, RatingScale(**rating_scale), repeats)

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
        return score_comments(self.tables["comments"], self.rating_scale.lexicon)

    @functools.cached_property
    def seen(self) -> sparse.csr_array:
        """Users x items, true where a row of any kind joins the two."""
        parts = [pair_keys(t, role) for t in self.tables.values() for role in item_roles(t)]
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
        return locate(self.seen, table, role)

    @functools.cached_property
    def signals(self) -> Signals:
        """The grade and sign of each seen pair, whatever kinds of feedback they came from."""
        sentiment = self.pair_sentiment if len(self.tables.get("comments", ())) else None
        return Signals.of(self.seen, self.tables, self.settled().rating_scale, sentiment)

    @functools.cached_property
    def times(self) -> np.ndarray:
        """For each entry of `seen`, the time of its latest row, or `NO_TIME` if no row has one."""
        if self.undated:
            raise InputError(next(iter(self.undated.values())))
        times = np.full(self.seen.nnz, NO_TIME)
        dated = [table for table in self.tables.values() if "timestamp" in table]
        if not dated and len(times):
            raise InputError(
                "The order of feedback needs a timestamp column, and there is none. If the times "
                "have another header, name it with --columns=timestamp=NAME."
            )
        for table in dated:
            for role in item_roles(table):
                np.maximum.at(times, self.locate(table, role), table.timestamp.to_numpy(float))
        return times

    def attribute_matrix(self, owner: str, names: pd.Index | None = None) -> sparse.csr_array:
        """Users or items x attributes: those with the given names, or else all in sorted order."""
        table, ids = self.attributes[owner], self.items if owner == "item" else self.users
        names = pd.Index(sorted(table.attribute.unique()), object) if names is None else names
        rows, columns = ids.get_indexer(table[owner]), names.get_indexer(table.attribute)
        known = (rows >= 0) & (columns >= 0)
        entries = table.value.to_numpy(np.float32)[known], (rows[known], columns[known])
        return sparse.csr_array(entries, shape=(len(ids), len(names)))

    def by_row(self, mask: np.ndarray) -> dict[str, np.ndarray]:
        """From a mask over the entries of `seen` to each kind's mask, as `[item columns, rows]`."""
        return {
            kind: np.array([mask[self.locate(table, role)] for role in item_roles(table)])
            for kind, table in self.tables.items()
        }

    def select_pairs(self, keep: np.ndarray) -> "Feedback":
        """The rows whose pairs are all kept by a mask over the entries of `seen`."""
        return self.select({kind: mask.all(axis=0) for kind, mask in self.by_row(keep).items()})

    def select(self, keep: Mapping[str, Any]) -> "Feedback":
        """The rows that a mask for each kind keeps, over just the ids that they mention."""
        tables = {kind: select_rows(table, keep[kind]) for kind, table in self.tables.items()}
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
            tables[kind] = select_rows(moved, known)
        return dataclasses.replace(self, users=users, items=items, tables=tables)

    def settled(self, fallback: RatingScale | None = None) -> "Feedback":
        """The same feedback with a full rating scale: its own, else `fallback`, else the data's."""
        rating_scale = self.rating_scale.over(fallback) if fallback else self.rating_scale
        ratings = self.tables.get("ratings", {})
        rating_scale = rating_scale.settled(np.asarray(ratings.get("rating", ())))
        if rating_scale == self.rating_scale:
            return self
        settled = dataclasses.replace(self, rating_scale=rating_scale)
        if "seen" in vars(self):  # It is slow to make, and no rating scale changes it.
            vars(settled)["seen"] = self.seen
        return settled


def require_feedback(given: object, function: str) -> None:
    """Refuses anything but `Feedback` as an argument of this function."""
    if not isinstance(given, Feedback):
        raise InputError(
            f"{function} takes Feedback, not {type(given).__name__}: pass the data through "
            "read_feedback."
        )


def narrowed(numbers: np.ndarray, dtype: type = np.float32) -> np.ndarray:
    """The same numbers in a smaller type, if it holds them all exactly."""
    if numbers.dtype == dtype:
        return numbers
    with np.errstate(invalid="ignore", over="ignore"):
        narrow: np.ndarray = numbers.astype(dtype)
    return narrow if (narrow == numbers).all() else numbers


def summed(table: pd.DataFrame) -> pd.DataFrame:
    """The latest row of each (user, item), with the sum of all its rows' values."""
    if len(latest := without_earlier(table)) == len(table):
        return table
    totals = table.rating.astype(float).groupby(pair_keys(table)).sum()
    return latest.assign(rating=narrowed(totals.loc[pair_keys(latest)].to_numpy()))


def widened(table: pd.DataFrame) -> pd.DataFrame:
    """Undoes `narrowed`, so that what leaves the library has one type whatever its values."""
    return table.astype({role: np.float64 for role in ("rating", "timestamp") if role in table})


def _map_ids(table: pd.DataFrame, users: np.ndarray, items: np.ndarray) -> pd.DataFrame:
    moved = {role: items[table[role].to_numpy()] for role in item_roles(table)}
    moved["user"] = users[table.user.to_numpy()]
    return pd.DataFrame(
        {role: moved.get(role, table[role]) for role in table}, table.index, copy=False
    )
