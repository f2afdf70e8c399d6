"""Scoring a model on feedback that it was not trained on."""

import functools

import jax
import numpy as np
import pandas as pd
from scipy import sparse

from jaxrec import metrics
from jaxrec.data.feedback import Feedback
from jaxrec.data.signals import Signals, read_signals
from jaxrec.errors import InputError
from jaxrec.model.model import Model, check_list_length
from jaxrec.ops.scorers import score_pairs
from jaxrec.ops.top_k import top_k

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


def evaluate(
    model: Model, test: Feedback, *, k: int = 10, exclude: Feedback | pd.DataFrame | None = None
) -> dict[str, float]:
    """Every metric that the test feedback allows, by name; see docs/metrics.md.

    `ndcg@10` and its like rank all items that the user has not seen. `rated_ndcg@10` and its like
    rank only the user's test items. Rows with an unknown user or item, and pairs that are hidden
    because training or `exclude` has them, are left out and counted.

    Args:
        model: its rating scale and threshold say which test rows are relevant.
        test: the held-out feedback.
        k: the length of a list.
        exclude: feedback whose items are hidden from their users too, such as validation data.
    """
    check_list_length(k)
    if not isinstance(test, Feedback):
        raise InputError("evaluate takes Feedback: pass the test data through read_feedback.")
    known = test.settled(model.rubric).reindex(model.users, model.items)
    hidden = model.seen if exclude is None else model.seen + model.pairs_in(exclude)
    signals = read_signals(known)
    is_hidden = _holds(hidden, signals.users, signals.items)
    usable = Signals(*(column[~is_hidden & ~np.isnan(signals.grades)] for column in signals))

    figures: dict[str, float] = {}
    n_relevant = np.bincount(usable.users[usable.signs > 0], minlength=len(model.users))
    if n_relevant.any():
        figures |= _whole_catalogue(model, usable, hidden, n_relevant, k)
        if (usable.signs <= 0).any():
            figures |= _rated_items(model, usable, n_relevant, k)
    figures |= _pairs(model, known.tables.get("comparisons"))
    if model.config.predicts_ratings:
        figures |= _errors(model, known.tables.get("ratings"))
    counts = {
        "users": int(np.count_nonzero(n_relevant)),
        "unknown_rows": len(test) - len(known),
        "hidden_pairs": int(is_hidden.sum()),
    }
    if not figures:
        raise InputError(
            f"Nothing to evaluate: of {len(test)} test rows, {counts['unknown_rows']} have an "
            f"unknown user or item, {counts['hidden_pairs']} pairs were seen in training, and "
            "none of the rest is a relevant item or a comparison."
        )
    return figures | counts


def _whole_catalogue(
    model: Model, test: Signals, hidden: sparse.csr_array, n_relevant: np.ndarray, k: int
) -> dict[str, float]:
    users = np.unique(test.users)
    liked, disliked = (test.matrix(test.signs == sign, model.seen.shape)[users] for sign in (1, -1))
    items, _ = top_k(model.shelf, users, k, hidden[users], demoted=liked)
    listed = items >= 0
    rows = np.broadcast_to(np.arange(len(users))[:, None], items.shape)
    hits, misses = (_holds(matrix, rows, items) & listed for matrix in (liked, disliked))
    figures = _ranking_figures(hits, n_relevant[users], k, tuple(_RANKING_METRICS))
    figures |= _list_figures(items, misses, len(model.items))
    return {
        f"{name}@{k}": float(figures[name]) for name in (*_RANKING_METRICS, "coverage", "disliked")
    }


def _rated_items(model: Model, test: Signals, n_relevant: np.ndarray, k: int) -> dict[str, float]:
    scores = score_pairs(model.scorer, test.users, test.items)
    order = np.lexsort((test.signs, -scores, test.users))
    users, rows = np.unique(test.users, return_inverse=True)
    ranks = np.arange(len(rows)) - np.searchsorted(rows, rows)
    hits = np.zeros((len(users), min(k, ranks.max() + 1)), bool)
    hits[rows[ranks < k], ranks[ranks < k]] = test.signs[order][ranks < k] > 0
    figures = _ranking_figures(hits, n_relevant[users], k, _RATED_METRICS)
    return {f"rated_{name}@{k}": float(figures[name]) for name in _RATED_METRICS}


def _pairs(model: Model, table: pd.DataFrame | None) -> dict[str, float]:
    if table is None or (table.label == 0.5).all():
        return {}
    a, b = (score_pairs(model.scorer, table.user, table[role]) for role in ("item_a", "item_b"))
    return {"pair_accuracy": float(jax.jit(metrics.pair_accuracy)(a, b, table.label.to_numpy()))}


def _errors(model: Model, table: pd.DataFrame | None) -> dict[str, float]:
    if table is None or "rating" not in table or table.empty:
        return {}
    predictions = score_pairs(model.scorer, table.user, table.item)
    return {"rmse": float(jax.jit(metrics.rmse)(predictions, table.rating.to_numpy()))}


@functools.partial(jax.jit, static_argnames=("k", "names"))
def _ranking_figures(
    hits: jax.Array, n_relevant: jax.Array, k: int, names: tuple[str, ...]
) -> dict[str, jax.Array]:
    in_order = -np.arange(hits.shape[1])[None]
    return {n: _RANKING_METRICS[n](in_order, hits, k=k, n_relevant=n_relevant) for n in names}


@functools.partial(jax.jit, static_argnames="n_items")
def _list_figures(items: jax.Array, disliked: jax.Array, n_items: int) -> dict[str, jax.Array]:
    return {
        "coverage": metrics.coverage(items, n_items),
        "disliked": metrics.disliked_share(disliked, where=items >= 0),
    }


def _holds(matrix: sparse.csr_array, rows: np.ndarray, columns: np.ndarray) -> np.ndarray:
    if not rows.size:
        return np.zeros(rows.shape, bool)
    return matrix[rows.ravel(), columns.ravel()].reshape(rows.shape)
