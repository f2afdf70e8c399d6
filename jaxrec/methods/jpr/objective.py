"""What JPR, CPR, PUSH and BPR minimise, as a function of the rows that a batch touches.

An example is one user with `k` items, and a batch holds `n` examples. The examples of a batch may
share `m` negatives. Each term's loss takes the scores `[k, n]`, and gives a value for each example.
"""

from collections.abc import Callable
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
from jax.typing import ArrayLike

from jaxrec import losses
from jaxrec.methods.jpr import kernels
from jaxrec.methods.jpr.config import JPR, PairwiseConfig
from jaxrec.sharding import on_cpu

ScoreFunction = Callable[[jax.Array, jax.Array], jax.Array]
"""From one user's vector and one item's to a number."""

PUSH_LOSSES: dict[str, Callable[..., jax.Array]] = {
    "squared_push": losses.push_loss,
    "reverse_height": losses.reverse_height_loss,
    "p_push": losses.p_push_loss,
    "infinite_push": losses.infinite_push_loss,
}
# A height in the catalogue is counted in units of so many items.
_HEIGHT_UNIT = 5


class Batch(NamedTuple):
    """Examples of one term.

    Attributes:
        users: `[n]`.
        items: `[k, n]`.
        loss: one of this module's terms.
        targets: its other arguments.
        negatives: `[m]`, for a term that takes their scores.
    """

    users: jax.Array
    items: jax.Array
    loss: Callable[..., jax.Array]
    targets: dict[str, jax.Array]
    negatives: jax.Array | None = None


class Rows(NamedTuple):
    """The vectors of a batch's users and items, with the items' biases or else the negatives.

    Biases that are trained against shared negatives overfit, so that block has none.
    """

    users: jax.Array
    items: jax.Array
    biases: Any = 0.0
    negatives: jax.Array | None = None


def objective(config: PairwiseConfig, score: ScoreFunction, rows: Rows, batch: Batch) -> jax.Array:
    """Each example's loss, where an item scores b_i + score(p_u, q_i)."""
    scores = [rows.biases + score_examples(score, rows.users, rows.items)]
    if rows.negatives is not None:
        scores.append(jax.vmap(jax.vmap(score, (0, None)), (None, 0))(rows.users, rows.negatives))
    return batch.loss(config, *scores, **batch.targets)


def score_examples(score: ScoreFunction, users: jax.Array, items: jax.Array) -> jax.Array:
    """The scores `[k, n]` of users `[n, rank]` for their items `[k, n, rank]`."""
    if score is dot and on_cpu():
        return kernels.example_dots(users, items)
    return jax.vmap(jax.vmap(score), (None, 0))(users, items)


def dot(user: jax.Array, item: jax.Array) -> jax.Array:
    return jnp.dot(user, item)


def cosine(user: jax.Array, item: jax.Array, temperature: ArrayLike) -> jax.Array:
    return jnp.dot(unit(user) / temperature, unit(item))


def unit(vectors: jax.Array) -> jax.Array:
    return vectors * jax.lax.rsqrt((vectors**2).sum(-1, keepdims=True) + 1e-12)


def comparison_loss(
    config: JPR, scores: jax.Array, labels: jax.Array, weights: jax.Array
) -> jax.Array:
    """CPR's loss, for a pair that the user gave."""
    return config.pair_weight * losses.pairwise_log_loss(
        scores[0], scores[1], labels, weights=weights, reduce_fn=None
    )


def rating_pair_loss(
    config: JPR, scores: jax.Array, grades: jax.Array, weights: jax.Array
) -> jax.Array:
    """CPR's loss between each of the first half of the items and each of the second.

    A pair weighs as much as its grades differ.
    """
    half = len(scores) // 2
    first, second = scores[:half, None], scores[None, half:]
    gaps = grades[:half, None] - grades[None, half:]
    margins = jnp.sign(gaps) * (first - second)
    each = losses.pairwise_log_loss(margins, 0.0, weights=jnp.abs(gaps), reduce_fn=None)
    return config.pair_weight * weights * each.mean((0, 1))


def dislike_loss(
    config: JPR,
    scores: jax.Array,
    n_relevant: jax.Array,
    n_irrelevant: jax.Array,
    weights: jax.Array,
) -> jax.Array:
    """PUSH's loss, from draws of the user's relevant items and then as many of the irrelevant."""
    half, averages = len(scores) // 2, config.push_height == "mean"
    if config.loss == "squared_push":
        draws = scores[:half].T, scores[half : -half // 2].T, scores[-half // 2 :].T
        counts = {"n_relevant": n_relevant, "n_irrelevant": n_irrelevant}
        estimate = losses.sampled_push_loss(*draws, **counts, reduce_fn=None)
        return config.push_weight * weights * estimate / (n_irrelevant if averages else 1)
    each = jnp.ones_like(scores[:half]) / half
    against = each if averages else each * n_irrelevant[None]
    total = _push(config, scores[:half], scores[half:], each * n_relevant[None], against)
    total *= n_irrelevant if averages else 1
    return config.push_weight * weights * total / (n_relevant + n_irrelevant)


def catalogue_loss(
    config: JPR, scores: jax.Array, negatives: jax.Array, weights: jax.Array, n_items: jax.Array
) -> jax.Array:
    """CPR's and PUSH's losses, between a user's chosen items and a sample of the catalogue."""
    (k, n), m = scores.shape, len(negatives)
    counts = jnp.full((m, n), n_items / (m * _HEIGHT_UNIT))
    push = _push(config, scores, negatives, weights, counts)
    # The pairwise loss is a mean, for which each item needs only its share of the negatives.
    shares = jnp.pad(negatives, [(0, -m % k), (0, 0)], mode="wrap").reshape(-1, k, n)
    pairs = losses.pairwise_log_loss(scores[None], shares, reduce_fn=None).mean(0)
    return config.pair_weight * (weights * pairs).sum(0) + config.push_weight * push


def bpr_loss(config: PairwiseConfig, scores: jax.Array, where: jax.Array) -> jax.Array:
    """BPR's loss, from the scores of relevant items and then of the negatives that they share."""
    relevant, negatives = scores[: len(where)], scores[len(where) :]
    negatives = jnp.repeat(negatives, len(relevant) // len(negatives), axis=0)
    return losses.pairwise_log_loss(relevant, negatives, where=where, reduce_fn=None).sum(0)


def _push(
    config: JPR,
    relevant: jax.Array,
    irrelevant: jax.Array,
    relevant_counts: jax.Array,
    irrelevant_counts: jax.Array,
) -> jax.Array:
    """The config's push loss for each example, before its division by the number of items."""
    loss = PUSH_LOSSES[config.loss] if isinstance(config.loss, str) else config.loss
    counts = {"relevant_counts": relevant_counts.T, "irrelevant_counts": irrelevant_counts.T}
    sizes = relevant_counts.sum(0) + irrelevant_counts.sum(0)
    return sizes * jax.vmap(loss)(relevant.T, irrelevant.T, **counts)
