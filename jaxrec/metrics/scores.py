"""Metrics that need no ranking. `where` is false for entries to leave out."""

import jax
import jax.numpy as jnp
from jax.typing import ArrayLike

from jaxrec.masking import ReduceFn, masked, reduce


def pair_accuracy(
    scores_i: ArrayLike,
    scores_j: ArrayLike,
    labels: ArrayLike = 1.0,
    *,
    where: ArrayLike | None = None,
    reduce_fn: ReduceFn = jnp.mean,
) -> jax.Array:
    """The share of comparisons whose winner scores higher.

    Equal scores earn a half. Comparisons that are ties themselves (label 0.5) are left out.

    >>> print(pair_accuracy(jnp.array([2, 1]), jnp.array([1, 1])))
    0.75
    """
    gaps = masked(scores_i, where) - masked(scores_j, where)
    gaps, sides = jnp.broadcast_arrays(gaps, jnp.sign(jnp.asarray(labels) - 0.5))
    decided = masked(sides, where) != 0
    return reduce((1 + jnp.sign(gaps) * sides) / 2, decided, None, reduce_fn)


def rmse(
    predictions: ArrayLike, ratings: ArrayLike, *, where: ArrayLike | None = None
) -> jax.Array:
    """The root of the mean squared error."""
    errors = masked(predictions, where) - masked(ratings, where)
    return jnp.sqrt(reduce(errors**2, where, None, jnp.mean))


def coverage(items: ArrayLike, n_items: int, *, where: ArrayLike | None = None) -> jax.Array:
    """The share of the catalogue that is in any list. Negative positions are padding."""
    items = jnp.asarray(items)
    listed = masked(items >= 0, where) > 0
    return jnp.zeros(n_items).at[jnp.where(listed, items, n_items)].set(1, mode="drop").mean()


def disliked_share(disliked: ArrayLike, *, where: ArrayLike | None = None) -> jax.Array:
    """The share of all listed items that their users are known to dislike. Lower is better."""
    return reduce(masked(disliked, where), where, None, jnp.mean)
