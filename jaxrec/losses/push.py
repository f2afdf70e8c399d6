"""Losses that push relevant items above irrelevant ones, with the top of the list in mind.

With l(i, j) = softplus(s_j - s_i), a relevant item's height H(i) sums l over the irrelevant
items, and an irrelevant item's height G(j) sums it over the relevant ones. n counts both lists.
A score may stand for several items, as that of a sampled item does.
"""

import math
from typing import NamedTuple

import jax
import jax.numpy as jnp
from jax.typing import ArrayLike

from jaxrec.losses.pairwise import surrogate
from jaxrec.masking import ReduceFn, masked, reduce

_PAIRS_AT_ONCE = 2**18


def push_loss(
    relevant_scores: ArrayLike,
    irrelevant_scores: ArrayLike,
    *,
    relevant_where: ArrayLike | None = None,
    irrelevant_where: ArrayLike | None = None,
    relevant_counts: ArrayLike = 1,
    irrelevant_counts: ArrayLike = 1,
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
        relevant_counts: `[..., relevant]`, how many items each score stands for. May be fractions.
        irrelevant_counts: `[..., irrelevant]`, likewise.
        weights: `[...]`, a factor for each user's loss.
        reduce_fn: reduces over the users who have any item; None gives a value for each user.
    """
    relevant = _list(relevant_scores, relevant_where, relevant_counts)
    irrelevant = _list(irrelevant_scores, irrelevant_where, irrelevant_counts)
    totals = relevant.total(_heights(relevant, irrelevant) ** 2)
    return _per_item(totals, relevant, irrelevant, weights, reduce_fn)


def reverse_height_loss(
    relevant_scores: ArrayLike,
    irrelevant_scores: ArrayLike,
    *,
    relevant_where: ArrayLike | None = None,
    irrelevant_where: ArrayLike | None = None,
    relevant_counts: ArrayLike = 1,
    irrelevant_counts: ArrayLike = 1,
    weights: ArrayLike | None = None,
    reduce_fn: ReduceFn = jnp.mean,
) -> jax.Array:
    """Rewards lifting the relevant items that are near the top. Arguments as in `push_loss`.

        sum over relevant i of log(1 + H(i)) / n

    >>> loss = reverse_height_loss(jnp.array([1.0, 0.0]), jnp.array([0.5, -1.0, 0.0]))
    >>> print(f"{loss:.4f}")
    0.3483
    """
    relevant = _list(relevant_scores, relevant_where, relevant_counts)
    irrelevant = _list(irrelevant_scores, irrelevant_where, irrelevant_counts)
    totals = relevant.total(jnp.log1p(_heights(relevant, irrelevant)))
    return _per_item(totals, relevant, irrelevant, weights, reduce_fn)


def p_push_loss(
    relevant_scores: ArrayLike,
    irrelevant_scores: ArrayLike,
    *,
    p: ArrayLike = 2,
    relevant_where: ArrayLike | None = None,
    irrelevant_where: ArrayLike | None = None,
    relevant_counts: ArrayLike = 1,
    irrelevant_counts: ArrayLike = 1,
    weights: ArrayLike | None = None,
    reduce_fn: ReduceFn = jnp.mean,
) -> jax.Array:
    """Punishes high irrelevant items, the more so the larger p. Otherwise as `push_loss`.

        sum over irrelevant j of G(j)^p / n

    >>> loss = p_push_loss(jnp.array([1.0, 0.0]), jnp.array([0.5, -1.0, 0.0]), p=2)
    >>> print(f"{loss:.4f}")
    0.6608
    """
    relevant = _list(relevant_scores, relevant_where, relevant_counts)
    irrelevant = _list(irrelevant_scores, irrelevant_where, irrelevant_counts)
    heights = _heights(irrelevant.negated(), relevant.negated())
    flat = heights == 0  # A power has no finite derivatives at 0.
    totals = irrelevant.total(masked(jnp.where(flat, 1, heights) ** p, ~flat))
    return _per_item(totals, relevant, irrelevant, weights, reduce_fn)


def infinite_push_loss(
    relevant_scores: ArrayLike,
    irrelevant_scores: ArrayLike,
    *,
    relevant_where: ArrayLike | None = None,
    irrelevant_where: ArrayLike | None = None,
    relevant_counts: ArrayLike = 1,
    irrelevant_counts: ArrayLike = 1,
    weights: ArrayLike | None = None,
    reduce_fn: ReduceFn = jnp.mean,
) -> jax.Array:
    """Punishes only the highest irrelevant item. Arguments as in `push_loss`.

        max over irrelevant j of G(j) / n

    >>> loss = infinite_push_loss(jnp.array([1.0, 0.0]), jnp.array([0.5, -1.0, 0.0]))
    >>> print(f"{loss:.4f}")
    0.2896
    """
    relevant = _list(relevant_scores, relevant_where, relevant_counts)
    irrelevant = _list(irrelevant_scores, irrelevant_where, irrelevant_counts)
    highest = _heights(irrelevant.negated(), relevant.negated()).max(-1, initial=0)
    return _per_item(highest, relevant, irrelevant, weights, reduce_fn)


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
    first, second = (surrogate(drawn[:, None] - relevant[None]).mean(0) for drawn in irrelevant)
    good, bad = masked(n_relevant, where), masked(n_irrelevant, where)
    scale = good * bad**2 / jnp.maximum(good + bad, 1)
    return reduce(scale * (first * second).mean(0), where, weights, reduce_fn)


class _List(NamedTuple):
    """Scores, and how many items each stands for. A masked entry has 0 for both."""

    scores: jax.Array
    counts: jax.Array

    def negated(self) -> "_List":
        """Negated scores turn H into G."""
        return _List(-self.scores, self.counts)

    def total(self, values: jax.Array) -> jax.Array:
        """The sum over the items that the scores stand for."""
        return (jnp.broadcast_to(self.counts, values.shape) * values).sum(-1)

    def for_users(self, users: tuple[int, ...]) -> "_List":
        return _List(*(jnp.broadcast_to(array, (*users, array.shape[-1])) for array in self))


def _list(scores: ArrayLike, where: ArrayLike | None, counts: ArrayLike) -> _List:
    scores = masked(scores, where)
    if scores.ndim == 0:
        raise ValueError("A push loss takes lists: the last axis holds one user's scores.")
    return _List(scores, masked(jnp.broadcast_to(counts, scores.shape), where))


def _per_item(
    totals: jax.Array,
    relevant: _List,
    irrelevant: _List,
    weights: ArrayLike | None,
    reduce_fn: ReduceFn,
) -> jax.Array:
    """Divides each user's total by n, and reduces over the users who have any item."""
    sizes = jnp.add(*jnp.broadcast_arrays(relevant.counts.sum(-1), irrelevant.counts.sum(-1)))
    return reduce(totals / jnp.where(sizes > 0, sizes, 1), sizes > 0, weights, reduce_fn)


def _heights(items: _List, negatives: _List) -> jax.Array:
    """For each item, the sum over negatives of softplus(negative - item); 0 if it is masked."""
    users = jnp.broadcast_shapes(items.scores.shape[:-1], negatives.scores.shape[:-1])
    (scores, counts), negatives = items.for_users(users), negatives.for_users(users)

    def against(block: _List) -> jax.Array:
        gaps, repeats = block.scores[..., None] - scores[..., None, :], block.counts[..., None]
        return (repeats * jnp.where(repeats > 0, surrogate(gaps), 0)).sum(-2)

    width = max(_PAIRS_AT_ONCE // max(scores.size, 1), 8)
    blocks = math.ceil(negatives.scores.shape[-1] / width)
    if blocks <= 1:
        return masked(against(negatives), counts > 0)

    def in_blocks(values: jax.Array) -> jax.Array:
        padding = [(0, 0)] * (values.ndim - 1) + [(0, blocks * width - values.shape[-1])]
        padded = jnp.pad(values, padding).reshape(*values.shape[:-1], blocks, width)
        return jnp.moveaxis(padded, -2, 0)

    # The backward pass forms each block's pairs again, rather than keeping them all.
    def add_block(heights: jax.Array, block: _List) -> tuple[jax.Array, None]:
        return heights + jax.checkpoint(against)(block), None

    zeros = jnp.zeros(scores.shape, jnp.result_type(scores, *negatives))
    return masked(jax.lax.scan(add_block, zeros, jax.tree.map(in_blocks, negatives))[0], counts > 0)
