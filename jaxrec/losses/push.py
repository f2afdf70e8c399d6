"""Losses that push relevant items above irrelevant ones, with the top of the list in mind.

With l(i, j) = softplus(s_j - s_i), a relevant item's height H(i) sums l over the irrelevant
items, and an irrelevant item's height G(j) sums it over the relevant ones. n counts both lists.
"""

import math
from collections.abc import Callable

import jax
import jax.numpy as jnp
from jax.typing import ArrayLike

from jaxrec.ops.masking import ReduceFn, masked, reduce

_PAIRS_AT_ONCE = 2**18


def push_loss(
    relevant_scores: ArrayLike,
    irrelevant_scores: ArrayLike,
    *,
    relevant_where: ArrayLike | None = None,
    irrelevant_where: ArrayLike | None = None,
    weights: ArrayLike | None = None,
    reduce_fn: ReduceFn = jnp.mean,
) -> jax.Array:
    """The loss of PUSH (Kalloori, Li and Ricci 2019). Memory is linear in the lists' lengths.

        sum over relevant i of H(i)^2 / n

    >>> loss = push_loss(jnp.array([1.0, 0.0]), jnp.array([0.5, -1.0, 0.0]))
    >>> print(f"{loss:.4f}")
    0.9516

    Args:
        relevant_scores: `[..., relevant]`. The last axis is one user's list.
        irrelevant_scores: `[..., irrelevant]`.
        relevant_where: `[..., relevant]`, false for padding.
        irrelevant_where: `[..., irrelevant]`, false for padding.
        weights: `[...]`, a factor for each user's loss.
        reduce_fn: reduces over the users who have any item; None gives a value for each user.
    """
    lists = _lists(relevant_scores, relevant_where, irrelevant_scores, irrelevant_where)
    return _list_loss(lambda heights: (heights**2).sum(-1), *lists, weights, reduce_fn)


def reverse_height_loss(
    relevant_scores: ArrayLike,
    irrelevant_scores: ArrayLike,
    *,
    relevant_where: ArrayLike | None = None,
    irrelevant_where: ArrayLike | None = None,
    weights: ArrayLike | None = None,
    reduce_fn: ReduceFn = jnp.mean,
) -> jax.Array:
    """Rewards lifting the relevant items that are near the top. Arguments as in `push_loss`.

        sum over relevant i of log(1 + H(i)) / n

    >>> loss = reverse_height_loss(jnp.array([1.0, 0.0]), jnp.array([0.5, -1.0, 0.0]))
    >>> print(f"{loss:.4f}")
    0.3483
    """
    lists = _lists(relevant_scores, relevant_where, irrelevant_scores, irrelevant_where)
    return _list_loss(lambda heights: jnp.log1p(heights).sum(-1), *lists, weights, reduce_fn)


def p_push_loss(
    relevant_scores: ArrayLike,
    irrelevant_scores: ArrayLike,
    *,
    p: ArrayLike = 2,
    relevant_where: ArrayLike | None = None,
    irrelevant_where: ArrayLike | None = None,
    weights: ArrayLike | None = None,
    reduce_fn: ReduceFn = jnp.mean,
) -> jax.Array:
    """Punishes high irrelevant items, the more so the larger p. Otherwise as `push_loss`.

        sum over irrelevant j of G(j)^p / n

    >>> loss = p_push_loss(jnp.array([1.0, 0.0]), jnp.array([0.5, -1.0, 0.0]), p=2)
    >>> print(f"{loss:.4f}")
    0.6608
    """

    def total(heights: jax.Array) -> jax.Array:
        # A power has no finite derivatives at 0.
        flat = heights == 0
        return masked(jnp.where(flat, 1, heights) ** p, ~flat).sum(-1)

    lists = _lists(irrelevant_scores, irrelevant_where, relevant_scores, relevant_where, sign=-1)
    return _list_loss(total, *lists, weights, reduce_fn)


def infinite_push_loss(
    relevant_scores: ArrayLike,
    irrelevant_scores: ArrayLike,
    *,
    relevant_where: ArrayLike | None = None,
    irrelevant_where: ArrayLike | None = None,
    weights: ArrayLike | None = None,
    reduce_fn: ReduceFn = jnp.mean,
) -> jax.Array:
    """Punishes only the highest irrelevant item. Arguments as in `push_loss`.

        max over irrelevant j of G(j) / n

    >>> loss = infinite_push_loss(jnp.array([1.0, 0.0]), jnp.array([0.5, -1.0, 0.0]))
    >>> print(f"{loss:.4f}")
    0.2896
    """
    lists = _lists(irrelevant_scores, irrelevant_where, relevant_scores, relevant_where, sign=-1)
    return _list_loss(lambda heights: heights.max(-1, initial=0), *lists, weights, reduce_fn)


def sampled_push_loss(
    relevant_scores: ArrayLike,
    first_irrelevant_scores: ArrayLike,
    second_irrelevant_scores: ArrayLike,
    *,
    n_relevant: ArrayLike,
    n_irrelevant: ArrayLike,
    where: ArrayLike | None = None,
    weights: ArrayLike | None = None,
    reduce_fn: ReduceFn = jnp.mean,
) -> jax.Array:
    """An unbiased estimate of `push_loss`, from items drawn uniformly and with replacement.

    The square of one estimate of H is too large on average, so this multiplies the estimates from
    two independent draws. Given whole lists, it equals `push_loss`:

    >>> relevant, irrelevant = jnp.array([1.0, 0.0]), jnp.array([0.5, -1.0, 0.0])
    >>> loss = sampled_push_loss(relevant, irrelevant, irrelevant, n_relevant=2, n_irrelevant=3)
    >>> print(f"{loss:.4f}")
    0.9516

    Args:
        relevant_scores: `[..., draws]`, scores of items drawn from a user's relevant ones.
        first_irrelevant_scores: `[..., draws]`, of items drawn from the irrelevant ones.
        second_irrelevant_scores: `[..., draws]`, of a second and independent such draw.
        n_relevant: `[...]`, how many relevant items the user has in all.
        n_irrelevant: `[...]`, how many irrelevant ones.
        where: `[...]`, false for users to leave out.
        weights: `[...]`, a factor for each user's loss.
        reduce_fn: reduces over users; None gives a value for each.
    """
    rows = None if where is None else jnp.asarray(where)[..., None]
    # With the users last, and so innermost, CPUs vectorise over them and not over a few draws.
    relevant, *irrelevant = (
        jnp.moveaxis(masked(scores, rows), -1, 0)
        for scores in (relevant_scores, first_irrelevant_scores, second_irrelevant_scores)
    )
    first, second = (
        jax.nn.softplus(drawn[:, None] - relevant[None]).mean(0) for drawn in irrelevant
    )
    good, bad = masked(n_relevant, where), masked(n_irrelevant, where)
    scale = good * bad**2 / jnp.maximum(good + bad, 1)
    return reduce(scale * (first * second).mean(0), where, weights, reduce_fn)


_List = tuple[jax.Array, jax.Array]


def _lists(
    scores: ArrayLike,
    where: ArrayLike | None,
    rivals: ArrayLike,
    rivals_where: ArrayLike | None,
    sign: int = 1,
) -> tuple[_List, _List]:
    """Two (scores, mask) pairs over the same users. Negated scores turn H into G."""
    values = [sign * masked(scores, where), sign * masked(rivals, rivals_where)]
    if min(v.ndim for v in values) == 0:
        raise ValueError("A push loss takes lists: the last axis holds one user's scores.")
    users = jnp.broadcast_shapes(*(v.shape[:-1] for v in values))
    values = [jnp.broadcast_to(v, (*users, v.shape[-1])) for v in values]
    masks = [
        jnp.broadcast_to(jnp.asarray(True if mask is None else mask, bool), v.shape)
        for v, mask in zip(values, (where, rivals_where), strict=True)
    ]
    return (values[0], masks[0]), (values[1], masks[1])


def _list_loss(
    total: Callable[[jax.Array], jax.Array],
    items: _List,
    rivals: _List,
    weights: ArrayLike | None,
    reduce_fn: ReduceFn,
) -> jax.Array:
    (scores, where), (_, rivals_where) = items, rivals
    sizes = where.sum(-1) + rivals_where.sum(-1)
    losses = total(masked(_heights(scores, *rivals), where)) / jnp.maximum(sizes, 1)
    return reduce(losses, sizes > 0, weights, reduce_fn)


def _heights(scores: jax.Array, rivals: jax.Array, rivals_where: jax.Array) -> jax.Array:
    """For each score, the sum over rivals of softplus(rival - score)."""

    def against(rivals: jax.Array, where: jax.Array) -> jax.Array:
        gaps = rivals[..., None] - scores[..., None, :]
        return jnp.where(where[..., None], jax.nn.softplus(gaps), 0).sum(-2)

    width = max(_PAIRS_AT_ONCE // max(scores.size, 1), 8)
    blocks = math.ceil(rivals.shape[-1] / width)
    if blocks <= 1:
        return against(rivals, rivals_where)

    def in_blocks(values: jax.Array) -> jax.Array:
        padding = [(0, 0)] * (values.ndim - 1) + [(0, blocks * width - values.shape[-1])]
        padded = jnp.pad(values, padding).reshape(*values.shape[:-1], blocks, width)
        return jnp.moveaxis(padded, -2, 0)

    # The backward pass forms each block's pairs again, rather than keeping them all.
    def add_block(heights: jax.Array, block: _List) -> tuple[jax.Array, None]:
        return heights + jax.checkpoint(against)(*block), None

    zeros = jnp.zeros(scores.shape, jnp.result_type(scores, rivals))
    return jax.lax.scan(add_block, zeros, (in_blocks(rivals), in_blocks(rivals_where)))[0]
