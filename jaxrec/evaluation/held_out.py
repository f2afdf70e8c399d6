"""Scoring a model on feedback that it was not trained on."""

import functools
import logging
from typing import Any, NamedTuple

import jax
import numpy as np
import pandas as pd
from jax.sharding import Mesh
from scipy import sparse

from jaxrec import metrics
from jaxrec.data.feedback import Feedback, require_feedback
from jaxrec.data.pairs import weights_of
from jaxrec.data.signals import rated_rows
from jaxrec.errors import InputError
from jaxrec.model.arguments import pairs_in
from jaxrec.model.model import Model, check_list_length
from jaxrec.padding import padded, round_up
from jaxrec.retrieval.index import ItemIndex
from jaxrec.retrieval.pruning import pruned_top_k
from jaxrec.sharding import outside_any_mesh

_log = logging.getLogger(__name__)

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


class _Pairs(NamedTuple):
    """The test pairs that can be judged, in order of user, each with its sign."""

    users: np.ndarray
    items: np.ndarray
    signs: np.ndarray

    def with_sign(self, sign: int, shape: tuple[int, int]) -> sparse.csr_array:
        where = self.signs == sign
        return sparse.csr_array((where[where], (self.users[where], self.items[where])), shape)


class Evaluation(NamedTuple):
    """The figures of `evaluate`, and by user id, the values of those that users have each."""

    figures: dict[str, float]
    by_user: pd.DataFrame


def evaluate(
    model: Model,
    test: Feedback,
    *,
    k: int = 10,
    exclude: Feedback | pd.DataFrame | None = None,
    mesh: Mesh | None = None,
) -> dict[str, float]:
    """Every metric that the test feedback allows, by name; see docs/metrics.md.

    `ndcg@10` and its like rank all items that the user has not seen. `rated_ndcg@10` and its like
    rank only the user's test items. Rows with an unknown user or item, and pairs that are hidden
    because training or `exclude` has them, are left out of every figure and counted.

    Args:
        model: its rating scale and threshold say which test rows are relevant.
        test: the held-out feedback.
        k: the length of a list.
        exclude: feedback whose items are hidden from their users too, such as validation data.
        mesh: devices to share the users.
    """
    return evaluate_users(model, test, k=k, exclude=exclude, mesh=mesh).figures


@outside_any_mesh
def evaluate_users(
    model: Model,
    test: Feedback,
    *,
    k: int = 10,
    exclude: Feedback | pd.DataFrame | None = None,
    mesh: Mesh | None = None,
) -> Evaluation:
    """`evaluate`, with each user's values beside the figures."""
    check_list_length(k)
    require_feedback(test, "evaluate")
    known = test.settled(model.rating_scale).reindex(model.users, model.items)
    hidden = model.seen
    if exclude is not None:
        hidden = hidden + pairs_in(exclude, model.users, model.items, "exclude")
    signals = known.signals
    is_hidden = _holds(hidden, signals.users, signals.items)
    is_usable = ~is_hidden & ~np.isnan(signals.grades)
    usable = _Pairs(signals.users[is_usable], signals.items[is_usable], signals.signs[is_usable])
    n_relevant = np.bincount(usable.users[usable.signs > 0], minlength=len(model.users))

    parts, index = [], model.item_index(mesh)
    if n_relevant.any():
        parts.append(_whole_catalogue(index, usable, hidden, n_relevant, k))
        if (usable.signs <= 0).any():
            parts.append(_rated_items(index, usable, n_relevant, k))
    tables = known.tables
    if is_hidden.any():
        _log.warning(
            "%d test pairs are in training or excluded, and are left out.", is_hidden.sum()
        )
        tables = {k: tables[k][~mask.any(0)] for k, mask in known.by_row(is_hidden).items()}
    if (pairs := tables.get("comparisons")) is not None:
        pairs = pairs[(pairs.label != 0.5) & (weights_of(pairs) > 0)]
        parts += [_comparisons(index, pairs)] if len(pairs) else []
    ratings = rated_rows(tables, known.rating_scale)
    if model.config.predicts_ratings and "rating" in ratings and len(ratings):
        predictions = index.score_pairs(ratings.user, ratings.item)
        error = _rmse(*map(padded, (predictions, ratings.rating.to_numpy())), len(ratings))
        parts.append(Evaluation({"rmse": float(error)}, pd.DataFrame()))
    counts = {
        "users": int(np.count_nonzero(n_relevant)),
        "unknown_rows": len(test) - len(known),
        "hidden_pairs": int(is_hidden.sum()),
    }
    if not parts:
        raise InputError(
            f"Nothing to evaluate: of {len(test)} test rows, {counts['unknown_rows']} have an "
            f"unknown user or item, {counts['hidden_pairs']} pairs were seen in training, and "
            "none of the rest is a relevant item or a comparison."
        )
    figures = {name: value for part in parts for name, value in part.figures.items()}
    by_user = pd.concat([part.by_user for part in parts], axis=1, sort=True)
    return Evaluation(figures | counts, by_user.set_axis(model.users[by_user.index.astype(int)]))


def main_metric(figures: dict[str, float]) -> str:
    """The figure that early stopping and tuning follow."""
    return next(name for name in ("rmse", "ndcg@10", "pair_accuracy") if name in figures)


def merit(metric: str, value: Any) -> Any:
    """The value, negated if lower is better."""
    return -value if metric.startswith(("rmse", "disliked")) else value


def _whole_catalogue(
    index: ItemIndex, test: _Pairs, hidden: sparse.csr_array, n_relevant: np.ndarray, k: int
) -> Evaluation:
    users = np.unique(test.users)
    liked, disliked = (test.with_sign(sign, hidden.shape)[users] for sign in (1, -1))
    items, _ = pruned_top_k(index, users, k, hidden[users], demoted=liked)
    rows = np.broadcast_to(np.arange(len(users))[:, None], items.shape)
    hits, misses = (_holds(matrix, rows, items) & (items >= 0) for matrix in (liked, disliked))
    names = {name: f"{name}@{k}" for name in _RANKING_METRICS}
    figures, by_user = _ranked(users, hits, n_relevant, k, names)
    n_items, size = hidden.shape[1], round_up(hidden.shape[1])
    covered, disliked_share = map(float, _list_figures(padded(items, -1), padded(misses), size))
    figures |= {f"coverage@{k}": round(covered * size) / n_items, f"disliked@{k}": disliked_share}
    return Evaluation(figures, by_user)


def _rated_items(index: ItemIndex, test: _Pairs, n_relevant: np.ndarray, k: int) -> Evaluation:
    relevant = _in_ranked_order(test, index.score_pairs(test.users, test.items))
    users, starts, sizes = np.unique(test.users, return_index=True, return_counts=True)
    ranks = np.arange(min(k, sizes.max()))
    hits = relevant.take(starts[:, None] + ranks, mode="clip") & (ranks < sizes[:, None])
    hits = np.pad(hits, [(0, 0), (0, min(k, len(index.listed)) - len(ranks))])
    return _ranked(
        users, hits, n_relevant, k, {name: f"rated_{name}@{k}" for name in _RATED_METRICS}
    )


def _in_ranked_order(test: _Pairs, scores: np.ndarray) -> np.ndarray:
    """Whether each pair is relevant, by user and falling score. Relevant items lose ties.

    One integer for each pair sorts ten times as fast as three keys do.
    """
    bits = (scores.astype(np.float32) + 0).view(np.uint32)  # Adding 0 turns -0 into 0.
    falling = np.where(scores < 0, bits, 2**31 - 1 - bits).astype(np.uint64)
    keys = test.users.astype(np.uint64) << 33 | falling << 1 | (test.signs > 0)
    return np.sort(keys) & 1 == 1


def _comparisons(index: ItemIndex, pairs: pd.DataFrame) -> Evaluation:
    a, b = (index.score_pairs(pairs.user, pairs[role]) for role in ("item_a", "item_b"))
    each = _each_pair(padded(a), padded(b), padded(pairs.label.to_numpy()))
    weights = pd.Series(weights_of(pairs), pairs.user, float)
    right = weights * np.asarray(each, float)[: len(pairs)]
    by_user = right.groupby("user").sum() / weights.groupby("user").sum()
    figures = {"pair_accuracy": float(right.sum() / weights.sum())}
    return Evaluation(figures, by_user.to_frame("pair_accuracy"))


def _ranked(
    users: np.ndarray, hits: np.ndarray, n_relevant: np.ndarray, k: int, names: dict[str, str]
) -> Evaluation:
    """The named metrics of lists that are already in order."""
    totals = n_relevant[users]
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


def _holds(matrix: sparse.csr_array, rows: np.ndarray, columns: np.ndarray) -> np.ndarray:
    if not rows.size:
        return np.zeros(rows.shape, bool)
    return matrix[rows.ravel(), columns.ravel()].reshape(rows.shape)
