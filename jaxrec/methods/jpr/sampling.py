"""The examples of each term of the objective, and how they become a batch.

Reading and writing rows of factors costs more than any loss does, so an example holds several
items of one user. Examples are built once on the host. What is random in them is drawn afresh on
the device in every epoch, from `draws` random numbers for each example. `build` also gives the
visits: how often an epoch is expected to touch each user and each item.
"""

from typing import NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
import pandas as pd
from scipy import sparse

from jaxrec.data.pairs import weights_of
from jaxrec.linalg.rows import column_degrees
from jaxrec.methods.jpr import objective
from jaxrec.methods.jpr.config import JPR, PairwiseConfig
from jaxrec.methods.jpr.objective import Batch
from jaxrec.methods.jpr.optimizers import Sides
from jaxrec.methods.jpr.pools import Catalogue, Graded, Histories, Unliked, below

# The items on one side of an example.
WIDTH = 4
_DRAWS = 2 * WIDTH


class Comparisons(NamedTuple):
    """Pairs that users gave."""

    users: jax.Array
    items_a: jax.Array
    items_b: jax.Array
    labels: jax.Array
    weights: jax.Array

    def draws(self, config: PairwiseConfig, n_examples: int) -> int:
        return 0

    @classmethod
    def build(cls, table: pd.DataFrame, shape: tuple[int, int]) -> tuple["Comparisons", Sides]:
        table = table.assign(weight=weights_of(table))
        table = table.sort_values(["user", "item_a", "item_b", "label", "weight"])
        users, a, b = (table[role].to_numpy() for role in ("user", "item_a", "item_b"))
        term = cls._make((users, a, b, table.label.to_numpy(np.float32), weights_of(table)))
        by_item = np.bincount(np.concatenate([a, b]), minlength=shape[1])
        return term, Sides(2 * np.bincount(users, minlength=shape[0]), by_item)

    def batch(self, config: PairwiseConfig, pool: Histories, bits: jax.Array) -> Batch:
        items = jnp.stack([self.items_a, self.items_b])
        targets = {"labels": self.labels, "weights": self.weights}
        return Batch(self.users, items, objective.comparison_loss, targets)


class RatingPairs(NamedTuple):
    """Draws from a user's graded items, to be paired.

    The expected total for a user with n items is 2 / n times the weighted sum over ordered pairs.
    """

    users: jax.Array
    shares: jax.Array

    def draws(self, config: PairwiseConfig, n_examples: int) -> int:
        return _DRAWS

    @classmethod
    def build(cls, graded: Graded) -> tuple["RatingPairs", Sides]:
        sizes = graded.counts.sum(1)
        examples = graded.vary() * -(-sizes // _DRAWS)
        return cls._make(_spread(examples)), graded.visits(
            (examples * _DRAWS / sizes.clip(1))[:, None]
        )

    def batch(self, config: PairwiseConfig, pool: Histories, bits: jax.Array) -> Batch:
        sizes = pool.sizes[self.users]
        drawn = pool.rows.starts[self.users][None] + below(bits, sizes[None])
        targets = {"grades": pool.rows.values[drawn], "weights": 2 * sizes * self.shares}
        return Batch(self.users, pool.rows.columns[drawn], objective.rating_pair_loss, targets)


class Push(NamedTuple):
    """Draws from a user's relevant items, and as many from the irrelevant ones."""

    users: jax.Array
    shares: jax.Array

    def draws(self, config: PairwiseConfig, n_examples: int) -> int:
        return _DRAWS

    @classmethod
    def build(cls, graded: Graded) -> tuple["Push", Sides]:
        bad, _, good = graded.counts.T
        examples = (good > 0) * (bad > 0) * -(-(good + bad) // _DRAWS)
        draws = np.outer(examples, [WIDTH, 0, WIDTH])
        return cls._make(_spread(examples)), graded.visits(draws / graded.counts.clip(1))

    def batch(self, config: PairwiseConfig, pool: Histories, bits: jax.Array) -> Batch:
        good, bad = pool.n_relevant[self.users], pool.n_irrelevant[self.users]
        is_relevant = np.arange(_DRAWS)[:, None] < WIDTH
        firsts = jnp.where(is_relevant, (pool.sizes[self.users] - good)[None], 0)
        places = firsts + below(bits, jnp.where(is_relevant, good[None], bad[None]))
        items = pool.rows.columns[pool.rows.starts[self.users][None] + places]
        targets = {"n_relevant": good.clip(1), "n_irrelevant": bad.clip(1), "weights": self.shares}
        return Batch(self.users, items, objective.dislike_loss, targets)


class Chosen(NamedTuple):
    """Every item of interest once, against negatives that the whole batch shares."""

    users: jax.Array
    items: jax.Array
    weights: jax.Array

    def draws(self, config: JPR, n_examples: int) -> int:
        return -(-config.negatives // n_examples)

    @classmethod
    def build(cls, interest: sparse.csr_array) -> tuple["Chosen", Sides]:
        users, entries, sizes = _in_groups(interest, _DRAWS)
        weights = interest.data[entries] * (np.arange(_DRAWS) < sizes[:, None])
        return cls._make((users, interest.indices[entries].astype(np.int32), weights)), _degrees(
            interest
        )

    def batch(self, config: JPR, pool: Catalogue, bits: jax.Array) -> Batch:
        negatives = pool.items[below(bits.ravel()[: config.negatives], len(pool.items))]
        targets = {"weights": self.weights.T, "n_items": pool.size[0]}
        return Batch(self.users, self.items.T, objective.catalogue_loss, targets, negatives)


class Unseen(NamedTuple):
    """BPR: every relevant item once. Each four of them face one item from the catalogue.

    A draw that the user likes too counts for nothing.
    """

    users: jax.Array
    items: jax.Array
    sizes: jax.Array

    def draws(self, config: PairwiseConfig, n_examples: int) -> int:
        return self.items.shape[-1] // WIDTH

    @classmethod
    def build(cls, liked: sparse.csr_array) -> tuple["Unseen", Sides]:
        # Wider examples read each user less often, but short histories would leave them half empty.
        width = 2 * WIDTH if liked.nnz > 8 * WIDTH * liked.shape[0] else WIDTH
        users, entries, sizes = _in_groups(liked, width)
        return cls._make((users, liked.indices[entries].astype(np.int32), sizes)), _degrees(liked)

    def batch(self, config: PairwiseConfig, pool: Unliked, bits: jax.Array) -> Batch:
        negatives, width = below(bits, pool.size[0]), self.items.shape[-1]
        fair = jnp.repeat(~pool.liked.holds(self.users[None], negatives), WIDTH, axis=0)
        fair &= jnp.arange(width)[:, None] < self.sizes[None]
        items = jnp.concatenate([self.items.T, negatives])
        return Batch(self.users, items, objective.bpr_loss, {"where": fair})


Term = Comparisons | RatingPairs | Push | Chosen | Unseen


def _in_groups(matrix: sparse.csr_array, width: int) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Shuffles each row's entries into groups, and gives each group's row, entries and size.

    A row's last group is filled up with its own entries again.
    """
    counts = np.diff(matrix.indptr)
    keys = np.random.default_rng(0).random(matrix.nnz)
    keys += np.arange(len(counts), dtype=np.int32).repeat(counts)
    shuffled = np.argsort(keys).astype(matrix.indptr.dtype)
    del keys
    rows = np.arange(len(counts), dtype=np.int32).repeat(-(-counts // width))
    firsts = matrix.indptr[rows] + width * (np.arange(len(rows)) - np.searchsorted(rows, rows))
    sizes = np.minimum(matrix.indptr[rows + 1] - firsts, width).astype(np.int32)
    entries = np.column_stack([shuffled[firsts + place % sizes] for place in range(width)])
    return rows, entries, sizes


def _degrees(matrix: sparse.csr_array) -> Sides:
    return Sides(np.diff(matrix.indptr), column_degrees(matrix))


def _spread(examples: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Each user as often as that user has examples, and the share of the user's loss in each."""
    users = np.repeat(np.arange(len(examples), dtype=np.int32), examples)
    return users, (1 / examples[users]).astype(np.float32)
