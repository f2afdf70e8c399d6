"""The loss for comparisons."""

import jax
import jax.numpy as jnp
from jax.typing import ArrayLike

from jaxrec.masking import ReduceFn, masked, reduce


def surrogate(gaps: jax.Array) -> jax.Array:
    """The cost of a loser's score minus its winner's, on which every ranking loss here is built."""
    return jax.nn.softplus(gaps)


def pairwise_log_loss(
    scores_i: ArrayLike,
    scores_j: ArrayLike,
    labels: ArrayLike = 1.0,
    *,
    where: ArrayLike | None = None,
    weights: ArrayLike | None = None,
    reduce_fn: ReduceFn = jnp.mean,
) -> jax.Array:
    """Cross-entropy of "i beats j": the loss of CPR, and of BPR when j is an unseen item.

        -r log sigmoid(s_i - s_j) - (1 - r) log sigmoid(s_j - s_i)

    >>> loss = pairwise_log_loss(jnp.array([2.0, 0.0]), jnp.array([0.0, 0.0]))
    >>> print(f"{loss:.4f}")
    0.4100

    Args:
        scores_i: `[...]`, the first item's score in each pair. All arrays broadcast.
        scores_j: `[...]`, the second item's.
        labels: `[...]`, r: 1 if i wins, 0 if j wins, 0.5 for a tie.
        where: `[...]`, false for pairs to leave out.
        weights: `[...]`, a factor for each pair's loss.
        reduce_fn: such as `jnp.mean` or `jnp.sum`; None gives a value for each pair.
    """
    gaps = jnp.subtract(*jnp.broadcast_arrays(masked(scores_j, where), masked(scores_i, where)))
    if isinstance(labels, float) and labels == 1:  # The usual case, at half the cost.
        return reduce(surrogate(gaps), where, weights, reduce_fn)
    gaps, labels = jnp.broadcast_arrays(gaps, masked(labels, where).astype(gaps.dtype))
    losses = labels * surrogate(gaps) + (1 - labels) * surrogate(-gaps)
    return reduce(losses, where, weights, reduce_fn)
