"""The terms of the objective: the examples of each, and how they become a batch with a loss.

Reading and writing rows of factors costs more than any loss does. So an example holds several
items of one user, and makes every pair of them that it can. Examples are built once on the host;
the items are drawn afresh on the device in every epoch, from `draws` random numbers each.
`build` also gives the visits: how often an epoch is expected to touch each user and each item.
"""

from collections.abc import Callable
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
import pandas as pd
from scipy import sparse

from jaxrec.losses import pairwise_log_loss, sampled_push_loss
from jaxrec.methods.jpr.optimizers import Sides
from jaxrec.methods.jpr.pools import Catalogue, Graded, Histories
from jaxrec.ops.sampling import below

# The items on one side of an example.
WIDTH = 4
_DRAWS = 2 * WIDTH


class Batch(NamedTuple):
    """Users `[n]`, items `[k, n]`, and the loss `[n]` as a function of their scores `[k, n]`."""

    users: jax.Array
    items: jax.Array
    loss: Callable[[jax.Array], jax.Array]


class Comparisons(NamedTuple):
    """Pairs that users gave."""

    users: Any
    items_a: Any
    items_b: Any
    labels: Any

    @property
    def draws(self) -> int:
        return 0

    @classmethod
    def build(cls, table: pd.DataFrame, shape: tuple[int, int]) -> tuple["Comparisons", Sides]:
        table = table.sort_values(["user", "item_a", "item_b", "label"])
        users, a, b = (table[role].to_numpy() for role in ("user", "item_a", "item_b"))
        term = cls(users, a, b, table.label.to_numpy(np.float32))
        return term, _count(np.tile(users, 2), np.concatenate([a, b]), shape)

    def batch(self, config: Any, pool: Histories, bits: jax.Array) -> Batch:
        def loss(scores: jax.Array) -> jax.Array:
            a, b = scores
            return config.pair_weight * pairwise_log_loss(a, b, self.labels, reduce_fn=None)

        return Batch(self.users, jnp.stack([self.items_a, self.items_b]), loss)


class RatingPairs(NamedTuple):
    """Pairs of a user's graded items. Each weighs as much as its grades differ.

    The expected total for a user with n items is 2 / n times the weighted sum over ordered pairs.
    """

    users: Any
    shares: Any

    @property
    def draws(self) -> int:
        return _DRAWS

    @classmethod
    def build(cls, graded: Graded) -> tuple["RatingPairs", Sides]:
        sizes = graded.counts.sum(1)
        examples = graded.vary() * -(-sizes // _DRAWS)
        return cls(*_spread(examples)), graded.visits((examples * _DRAWS / sizes.clip(1))[:, None])

    def batch(self, config: Any, pool: Histories, bits: jax.Array) -> Batch:
        sizes = pool.sizes[self.users]
        drawn = pool.rows.starts[self.users][None] + below(bits, sizes[None])
        gaps = jnp.subtract(*_all_pairs(pool.rows.values[drawn]))
        weights = config.pair_weight * 2 * sizes * self.shares

        def loss(scores: jax.Array) -> jax.Array:
            pairs = _all_pairs(scores)
            losses = pairwise_log_loss(*pairs, gaps > 0, weights=jnp.abs(gaps), reduce_fn=None)
            return weights * losses.mean((0, 1))

        return Batch(self.users, pool.rows.columns[drawn], loss)


class Push(NamedTuple):
    """Draws from a user's relevant items, against two independent draws from the irrelevant."""

    users: Any
    shares: Any

    @property
    def draws(self) -> int:
        return _DRAWS

    @classmethod
    def build(cls, graded: Graded) -> tuple["Push", Sides]:
        bad, _, good = graded.counts.T
        examples = (good > 0) * (bad > 0) * -(-(good + bad) // _DRAWS)
        draws = np.outer(examples, [WIDTH, 0, WIDTH])
        return cls(*_spread(examples)), graded.visits(draws / graded.counts.clip(1))

    def batch(self, config: Any, pool: Histories, bits: jax.Array) -> Batch:
        good, bad = pool.n_relevant[self.users], pool.n_irrelevant[self.users]
        is_relevant = np.arange(_DRAWS)[:, None] < WIDTH
        firsts = jnp.where(is_relevant, (pool.sizes[self.users] - good)[None], 0)
        places = firsts + below(bits, jnp.where(is_relevant, good[None], bad[None]))
        weights = config.push_weight * self.shares
        if config.push_height == "mean":
            weights /= bad

        def loss(scores: jax.Array) -> jax.Array:
            # Slices, because XLA on CPUs does not vectorise the gradient of `jnp.split`.
            draws = scores[:WIDTH].T, scores[WIDTH : -WIDTH // 2].T, scores[-WIDTH // 2 :].T
            return sampled_push_loss(
                *draws, n_relevant=good, n_irrelevant=bad, weights=weights, reduce_fn=None
            )

        return Batch(
            self.users, pool.rows.columns[pool.rows.starts[self.users][None] + places], loss
        )


class Unseen(NamedTuple):
    """BPR: every relevant item once. Each four of them face one item from the catalogue.

    A draw that the user likes too counts for nothing.
    """

    users: Any
    items: Any
    sizes: Any

    @property
    def draws(self) -> int:
        return self.items.shape[-1] // WIDTH

    @classmethod
    def build(cls, liked: sparse.csr_array) -> tuple["Unseen", Sides]:
        counts, items = np.diff(liked.indptr), liked.indices.astype(np.int32, copy=False)
        users = np.arange(len(counts), dtype=np.int32).repeat(counts)
        shuffled = items[np.argsort(users + np.random.default_rng(0).random(len(users)))]
        # Wider examples read each user less often, but short histories would leave them half empty.
        width = 2 * WIDTH if len(users) > 8 * WIDTH * len(counts) else WIDTH
        left = np.cumsum(counts)[users] - np.arange(len(users))
        firsts = np.flatnonzero((counts[users] - left) % width == 0)
        sizes = np.minimum(left[firsts], width).astype(np.int32)
        groups = shuffled[firsts[:, None] + np.arange(width) % sizes[:, None]]
        return cls(users[firsts], groups, sizes), _count(users, items, liked.shape)

    def batch(self, config: Any, pool: Catalogue, bits: jax.Array) -> Batch:
        rivals, width = below(bits, pool.size[0]), self.items.shape[-1]
        fair = jnp.repeat(~pool.liked.holds(self.users[None], rivals), WIDTH, axis=0)
        fair &= jnp.arange(width)[:, None] < self.sizes[None]

        def loss(scores: jax.Array) -> jax.Array:
            others = jnp.repeat(scores[width:], WIDTH, axis=0)
            return pairwise_log_loss(scores[:width], others, where=fair, reduce_fn=None).sum(0)

        return Batch(self.users, jnp.concatenate([self.items.T, rivals]), loss)


Term = Comparisons | RatingPairs | Push | Unseen


def _spread(examples: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Each user as often as that user has examples, and the share of the user's loss in each."""
    users = np.repeat(np.arange(len(examples), dtype=np.int32), examples)
    return users, (1 / examples[users]).astype(np.float32)


def _count(users: np.ndarray, items: np.ndarray, shape: tuple[int, int]) -> Sides:
    return Sides(np.bincount(users, minlength=shape[0]), np.bincount(items, minlength=shape[1]))


def _all_pairs(values: jax.Array) -> tuple[jax.Array, jax.Array]:
    """The first half of `[2 * WIDTH, n]` and the second, shaped to meet as `[WIDTH, WIDTH, n]`."""
    return values[:WIDTH, None], values[None, WIDTH:]
