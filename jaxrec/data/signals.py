"""All that is known of each (user, item), whatever kinds of feedback it came from."""

import dataclasses
import functools
from collections.abc import Mapping

import numpy as np
import pandas as pd
from scipy import sparse

from jaxrec.data.pairs import locate, select_rows, weights_of
from jaxrec.data.rating_scale import RatingScale


@dataclasses.dataclass(frozen=True, eq=False)
class Signals:
    """Read-only arrays with an entry for each seen pair, in order of user and then of item.

    Attributes:
        seen: users x items, true at the pairs.
        grades: from 0 (worst) to 1 (best); NaN if the pair has no absolute feedback.
        signs: 1 for relevant, -1 for irrelevant, 0 for neither.
        comparisons: the table of them, if there is one.
    """

    seen: sparse.csr_array
    grades: np.ndarray
    signs: np.ndarray
    comparisons: pd.DataFrame | None

    @classmethod
    def of(
        cls,
        seen: sparse.csr_array,
        tables: Mapping[str, pd.DataFrame],
        rating_scale: RatingScale,
        sentiment: pd.DataFrame | None,
    ) -> "Signals":
        """Grades every seen pair. A rating overrules events, and events overrule comments."""
        grades, signs = np.full(seen.nnz, np.nan, np.float32), np.zeros(seen.nnz, np.int8)
        if (past := tables.get("past")) is not None:  # What a saved model remembers.
            entries = locate(seen, past)
            grades[entries], signs[entries] = past.grade, past.sign
        if sentiment is not None:
            entries, values = locate(seen, sentiment), sentiment.sentiment
            grades[entries], signs[entries] = (values + 1) / 2, np.sign(values)
        if len(events := tables.get("events", pd.DataFrame())):
            entries, event_signs = locate(seen, events), rating_scale.judge_actions(events.action)
            signed = np.flatnonzero(event_signs)
            if "timestamp" in events:
                signed = signed[np.argsort(events.timestamp.to_numpy()[signed], kind="stable")]
            signs[entries[signed]] = event_signs[signed]  # Of repeated indices, the last is kept.
            grades[entries[signed]] = (signs[entries[signed]] + 1) / 2
            grades[entries] = np.nan_to_num(grades[entries], nan=0.5)
        if len(ratings := rated_rows(tables, rating_scale)):
            entries, has_values = locate(seen, ratings), "rating" in ratings
            judged = rating_scale.judge_ratings(ratings.rating.to_numpy()) if has_values else (1, 1)
            grades[entries], signs[entries] = judged
        grades.flags.writeable = signs.flags.writeable = False
        return cls(seen, grades, signs, tables.get("comparisons"))

    @property
    def users(self) -> np.ndarray:
        return np.repeat(np.arange(self.seen.shape[0], dtype=np.int32), np.diff(self.seen.indptr))

    @property
    def items(self) -> np.ndarray:
        return self.seen.indices.astype(np.int32, copy=False)

    @functools.cached_property
    def filled_grades(self) -> np.ndarray:
        """The grades, with a compared item's share of wins, or else 0.5, where one is missing."""
        if not (is_missing := np.isnan(self.grades)).any():
            return self.grades
        rates: np.ndarray | float = 0.5
        if (table := self.comparisons) is not None:
            games = np.append(*(locate(self.seen, table, role) for role in ("item_a", "item_b")))
            weights = np.tile(weights_of(table), 2)
            wins = np.bincount(
                games, weights * np.append(table.label, 1 - table.label), self.seen.nnz
            )
            rates = (wins + 0.5) / (np.bincount(games, weights, self.seen.nnz) + 1)
        return np.where(is_missing, rates, self.grades).astype(np.float32, copy=False)

    @functools.cached_property
    def is_liked(self) -> np.ndarray:
        """Whether each pair is relevant, or else mostly won comparisons, or is only described."""
        filled = self.filled_grades
        leans_up = np.where(np.isnan(self.grades), filled >= 0.5, filled > 0.5)
        return (self.signs > 0) | ((self.signs == 0) & leans_up)

    @property
    def likes(self) -> np.ndarray:
        """For each item, how many users like it."""
        counts = np.bincount(self.items[self.is_liked], minlength=self.seen.shape[1])
        return counts.astype(np.float32)

    @property
    def item_counts(self) -> np.ndarray:
        """`[2, items]`: the users who saw each item, and those who found it relevant."""
        sides = self.items, self.items[self.signs > 0]
        return np.array([np.bincount(items, minlength=self.seen.shape[1]) for items in sides])

    @property
    def popularity(self) -> np.ndarray:
        return popularity_of(*self.item_counts)

    def matrix(self, values: np.ndarray, where: np.ndarray | bool = True) -> sparse.csr_array:
        """Users x items from a value for each pair, with only the pairs that `where` keeps."""
        items, starts = self.seen.indices, self.seen.indptr
        if isinstance(where, np.ndarray):
            values, items = values[where], items[where]
            starts = np.pad(where.cumsum(dtype=starts.dtype), (1, 0))[starts]
        return sparse.csr_array((values, items, starts), self.seen.shape)

    def with_sign(self, sign: int) -> sparse.csr_array:
        """Users x items, true at the relevant pairs for 1, or at the irrelevant ones for -1."""
        return self.matrix(self.seen.data, self.signs == sign)

    def in_use(self, use_dislikes: bool | None) -> np.ndarray | bool:
        """Which pairs a method learns from: all, unless it leaves out the dislikes."""
        return use_dislikes is not False or self.signs >= 0

    def interest(self, use_dislikes: bool | None = True, worst: float = 0.04) -> sparse.csr_array:
        """Users x items, from `worst` for the worst grade to 1 for the best.

        Even a dislike shows some interest. By default, a rating of 1 to 5 gives (stars / 5)^2.
        """
        values = (worst**0.5 + (1 - worst**0.5) * self.filled_grades) ** 2
        return self.matrix(values, self.in_use(use_dislikes)).copy()


def popularity_of(seen: np.ndarray, relevant: np.ndarray) -> np.ndarray:
    """For each item, the users who found it relevant. Those who only saw it break ties."""
    return (relevant + seen / (seen.max(initial=0) + 1)).astype(np.float32)


def rated_rows(tables: Mapping[str, pd.DataFrame], rating_scale: RatingScale) -> pd.DataFrame:
    """The table of ratings, without the rows whose value says that there is no rating."""
    ratings = tables.get("ratings", pd.DataFrame())
    if "rating" not in ratings:
        return ratings
    return select_rows(ratings, rating_scale.is_rated(ratings.rating.to_numpy()))
