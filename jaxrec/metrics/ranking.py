"""Metrics of ranked lists. All take the same arguments:

    scores: `[..., items]`. The last axis is one user's list.
    labels: `[..., items]`, above 0 for relevant items.
    k: how much of the top counts; by default all of it.
    where: `[..., items]`, false for padding.
    n_relevant: `[...]`, the user's relevant items in all, if the list lacks some of them.
    reduce_fn: reduces over the users who have a relevant item; None gives a value for each.

Among equal scores, the least relevant item comes first.
"""

import functools
from collections.abc import Callable
from typing import NamedTuple, Protocol

import jax
import jax.numpy as jnp
from jax.typing import ArrayLike

from jaxrec.masking import ReduceFn, masked, reduce


class Metric(Protocol):
    def __call__(
        self,
        scores: ArrayLike,
        labels: ArrayLike,
        *,
        k: int | None = None,
        where: ArrayLike | None = None,
        n_relevant: ArrayLike | None = None,
        reduce_fn: ReduceFn = jnp.mean,
    ) -> jax.Array: ...


class _Ranking(NamedTuple):
    """Labels in the order of the scores, with what a metric needs to know about them."""

    labels: jax.Array
    ranks: jax.Array
    k: jax.Array
    n_relevant: jax.Array

    @property
    def hits(self) -> jax.Array:
        return (self.labels > 0) & (self.ranks <= self.k[..., None])


def _metric(of_ranking: Callable[[_Ranking], jax.Array]) -> Metric:
    @functools.wraps(of_ranking, assigned=("__module__", "__name__", "__qualname__", "__doc__"))
    def metric(
        scores: ArrayLike,
        labels: ArrayLike,
        *,
        k: int | None = None,
        where: ArrayLike | None = None,
        n_relevant: ArrayLike | None = None,
        reduce_fn: ReduceFn = jnp.mean,
    ) -> jax.Array:
        if k is not None and k < 1:
            raise ValueError(f"k must be 1 or more, not {k}.")
        scores, labels = jnp.broadcast_arrays(masked(scores, where), masked(labels, where))
        valid = jnp.broadcast_to(jnp.asarray(True if where is None else where, bool), scores.shape)
        labels = jax.lax.sort((~valid, -scores, jnp.maximum(labels, 0)), num_keys=3)[2]
        total = (labels > 0).sum(-1) if n_relevant is None else jnp.asarray(n_relevant)
        # Room for the relevant items that the list lacks, which the ideal list would hold.
        room = 0 if n_relevant is None or k is None else max(k - labels.shape[-1], 0)
        labels = jnp.pad(labels, [(0, 0)] * (labels.ndim - 1) + [(0, room)])
        ranks = jnp.broadcast_to(jnp.arange(1, labels.shape[-1] + 1), labels.shape)
        cutoff = jnp.maximum(valid.sum(-1), 1) if k is None else jnp.full(total.shape, k)
        values = of_ranking(_Ranking(labels, ranks, cutoff, jnp.maximum(total, 1)))
        return reduce(values, total > 0, None, reduce_fn)

    del metric.__wrapped__  # So that `help` shows the signature above.
    return metric


@_metric
def precision(ranking: _Ranking) -> jax.Array:
    """Hits over k, even where the list is shorter than k.

    >>> print(f"{precision(jnp.array([3, 2, 1]), jnp.array([1, 0, 0]), k=3):.3f}")
    0.333
    """
    return ranking.hits.sum(-1) / ranking.k


@_metric
def recall(ranking: _Ranking) -> jax.Array:
    """Hits over all relevant items, even where there are more than k.

    >>> print(f"{recall(jnp.array([2, 1]), jnp.array([1, 0]), k=2, n_relevant=3):.3f}")
    0.333
    """
    return ranking.hits.sum(-1) / ranking.n_relevant


@_metric
def f1(ranking: _Ranking) -> jax.Array:
    """The harmonic mean of each user's precision and recall."""
    return 2 * ranking.hits.sum(-1) / (ranking.k + ranking.n_relevant)


@_metric
def hit_rate(ranking: _Ranking) -> jax.Array:
    """Whether there is any hit."""
    return ranking.hits.any(-1)


@_metric
def mrr(ranking: _Ranking) -> jax.Array:
    """One over the rank of the first hit; 0 without one."""
    return (ranking.hits / ranking.ranks).max(-1, initial=0)


@_metric
def average_precision(ranking: _Ranking) -> jax.Array:
    """The precision at each hit, summed and divided by all relevant items. Its mean is MAP."""
    precisions = ranking.hits.cumsum(-1) / ranking.ranks
    return (precisions * ranking.hits).sum(-1) / ranking.n_relevant


@_metric
def ndcg(ranking: _Ranking) -> jax.Array:
    """The sum of label / log2(rank + 1), over that of the ideal list.

    Labels are the gains; relevant items that the list lacks have a gain of 1.

    >>> print(f"{ndcg(jnp.array([3, 2, 1]), jnp.array([0, 1, 0])):.3f}")
    0.631
    """
    discounts = (ranking.ranks <= ranking.k[..., None]) / jnp.log2(ranking.ranks + 1)
    best = -jnp.sort(-ranking.labels)
    ideal = jnp.where((best == 0) & (ranking.ranks <= ranking.n_relevant[..., None]), 1, best)
    return (ranking.labels * discounts).sum(-1) / (ideal * discounts).sum(-1)
