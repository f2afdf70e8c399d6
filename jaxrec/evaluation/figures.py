"""The figures of a model on test pairs, by position."""

import functools
from collections.abc import Sequence
from typing import NamedTuple

import jax
import numpy as np
import pandas as pd
from scipy import sparse

from jaxrec import metrics
from jaxrec.data.pairs import weights_of
from jaxrec.padding import padded, round_up
from jaxrec.retrieval.search import Search

_RANKING_METRICS = {
    "precision": metrics.precision,
    "recall": metrics.recall,
    "f1": metrics.f1,
    "ndcg": metrics.ndcg,
    "mrr": metrics.mrr,
    "map": metrics.average_precision,
    "hit_rate": metrics.hit_rate,
}
_RATED_METRICS = ("precision", "recall", "ndcg", "mrr")


class Pairs(NamedTuple):
    """The test pairs that can be judged, in order of user, each with its sign."""

    users: np.ndarray
    items: np.ndarray
    signs: np.ndarray

    def with_sign(self, sign: int, shape: tuple[int, int]) -> sparse.csr_array:
        where = self.signs == sign
        return sparse.csr_array((where[where], (self.users[where], self.items[where])), shape)

    def n_relevant(self, users: np.ndarray) -> np.ndarray:
        return np.bincount(self.users[self.signs > 0], minlength=users.max() + 1)[users]


class Evaluation(NamedTuple):
    """Figures by name, and a row for each user with the values of those that users have each."""

    figures: dict[str, float]
    by_user: pd.DataFrame

    @classmethod
    def joined(cls, parts: Sequence["Evaluation"]) -> "Evaluation":
        figures = {name: value for part in parts for name, value in part.figures.items()}
        tables = [pd.DataFrame(), *(part.by_user for part in parts)]
        return cls(figures, pd.concat(tables, axis=1, sort=True))


def of_lists(
    users: np.ndarray,
    lists: np.ndarray,
    test: Pairs,
    shape: tuple[int, int],
    n_choices: int,
    k: int,
) -> Evaluation:
    """The figures of these users' lists, cut at `k`. They hold every user of the test pairs."""
    is_tested = np.isin(users, test.users)
    users, items = users[is_tested], lists[is_tested, :k]
    rows = np.broadcast_to(users[:, None], items.shape)
    hits, misses = (holds(test.with_sign(s, shape), rows, items) & (items >= 0) for s in (1, -1))
    names = {name: f"{name}@{k}" for name in _RANKING_METRICS}
    figures, by_user = _ranked(users, hits, test.n_relevant(users), k, names)
    size = round_up(shape[1])
    covered, disliked_share = map(float, _list_figures(padded(items, -1), padded(misses), size))
    figures |= {f"coverage@{k}": round(covered * size) / n_choices, f"disliked@{k}": disliked_share}
    return Evaluation(figures, by_user)


def of_rated_items(search: Search, test: Pairs, ks: Sequence[int]) -> list[Evaluation]:
    """For each length, the figures of lists that hold only each user's own test items."""
    relevant = _in_ranked_order(test, search.score_pairs(test.users, test.items))
    users, starts, sizes = np.unique(test.users, return_index=True, return_counts=True)
    ranks, n_items = np.arange(min(max(ks), int(sizes.max()))), search.scorer.shape[1]
    hits = relevant.take(starts[:, None] + ranks, mode="clip") & (ranks < sizes[:, None])
    hits = np.pad(hits, [(0, 0), (0, min(max(ks), n_items) - len(ranks))])
    totals = test.n_relevant(users)
    return [
        _ranked(users, hits[:, :k], totals, k, {m: f"rated_{m}@{k}" for m in _RATED_METRICS})
        for k in ks
    ]


def of_ratings(search: Search, ratings: pd.DataFrame) -> Evaluation:
    """The root mean square error of the scores."""
    predictions = search.score_pairs(ratings.user, ratings.item)
    error = _rmse(*map(padded, (predictions, ratings.rating.to_numpy())), len(ratings))
    return Evaluation({"rmse": float(error)}, pd.DataFrame())


def of_comparisons(search: Search, pairs: pd.DataFrame) -> Evaluation:
    """The weighted share of comparisons whose winner scores higher."""
    a, b = (search.score_pairs(pairs.user, pairs[role]) for role in ("item_a", "item_b"))
    each = _each_pair(padded(a), padded(b), padded(pairs.label.to_numpy()))
    weights = pd.Series(weights_of(pairs), pairs.user, float)
    right = weights * np.asarray(each, float)[: len(pairs)]
    by_user = right.groupby("user").sum() / weights.groupby("user").sum()
    figures = {"pair_accuracy": float(right.sum() / weights.sum())}
    return Evaluation(figures, by_user.to_frame("pair_accuracy"))


def holds(matrix: sparse.csr_array, rows: np.ndarray, columns: np.ndarray) -> np.ndarray:
    """Whether a matrix is true at each of these cells."""
    if not rows.size:
        return np.zeros(rows.shape, bool)
    return matrix[rows.ravel(), columns.ravel()].reshape(rows.shape)


def _in_ranked_order(test: Pairs, scores: np.ndarray) -> np.ndarray:
    """Whether each pair is relevant, by user and falling score. Relevant items lose ties.

    One integer for each pair sorts ten times as fast as three keys do.
    """
    bits = (scores.astype(np.float32) + 0).view(np.uint32)  # Adding 0 turns -0 into 0.
    falling = np.where(scores < 0, bits, 2**31 - 1 - bits).astype(np.uint64)
    keys = test.users.astype(np.uint64) << 33 | falling << 1 | (test.signs > 0)
    return np.sort(keys) & 1 == 1


def _ranked(
    users: np.ndarray, hits: np.ndarray, totals: np.ndarray, k: int, names: dict[str, str]
) -> Evaluation:
    """The named metrics of lists that are already in order."""
    values = jax.device_get(_each_list(padded(hits), padded(totals), k))
    columns = {label: values[name][: len(users)] for name, label in names.items()}
    by_user = pd.DataFrame(columns, users, dtype=float)[totals > 0]
    return Evaluation(by_user.mean().to_dict(), by_user)


@functools.partial(jax.jit, static_argnames="k")
def _each_list(hits: jax.Array, n_relevant: jax.Array, k: int) -> dict[str, jax.Array]:
    in_order = -np.arange(hits.shape[1])[None]
    return {
        name: metric(in_order, hits, k=k, n_relevant=n_relevant, reduce_fn=None)
        for name, metric in _RANKING_METRICS.items()
    }


@jax.jit
def _rmse(predictions: jax.Array, ratings: jax.Array, count: int) -> jax.Array:
    return metrics.rmse(predictions, ratings, where=np.arange(len(ratings)) < count)


@jax.jit
def _each_pair(a: jax.Array, b: jax.Array, labels: jax.Array) -> jax.Array:
    return metrics.pair_accuracy(a, b, labels, reduce_fn=None)


@functools.partial(jax.jit, static_argnames="n_items")
def _list_figures(items: jax.Array, disliked: jax.Array, n_items: int) -> tuple[jax.Array, ...]:
    return metrics.coverage(items, n_items), metrics.disliked_share(disliked, where=items >= 0)
