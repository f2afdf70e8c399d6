"""NN-GK: the users who order pairs of items as you do vote on each item."""

import dataclasses
import logging
from typing import Self

import jax
import numpy as np
from jax.sharding import Mesh
from scipy import sparse

from jaxrec.data.feedback import Feedback
from jaxrec.linalg.gram import product_blocks
from jaxrec.linalg.rows import (
    as_table,
    discount_rows,
    from_table,
    largest,
    unit_sparse_rows,
)
from jaxrec.methods.base import ClosedForm
from jaxrec.methods.baselines.config import NNGK
from jaxrec.methods.baselines.item_item import (
    count_neighbours,
    with_tie_breakers,
)
from jaxrec.methods.baselines.preferences import Preferences, concordance
from jaxrec.methods.blocks import Biases, Block, Blocks
from jaxrec.retrieval.neighbours import Neighbours
from jaxrec.threads import in_threads

_log = logging.getLogger(__name__)

_USER_PAIRS_AT_ONCE = 2**16
_MANY_MEETINGS = 10**10


@dataclasses.dataclass(frozen=True, eq=False)
class Votes(Neighbours, Block):
    """Each user's shares of similar users, times the votes of those on each item.

    Attributes:
        preferences: those of the training users, among whom new users find their neighbours.
    """

    preferences: Preferences

    def fold_in(self, config: NNGK, history: Feedback) -> Self:
        shares = _shares(config, _preferences(config, history), self.preferences, self.shape[1])
        return dataclasses.replace(self, history=shares)


def solve(config: NNGK, feedback: Feedback, key: jax.Array, mesh: Mesh | None) -> Blocks:
    """Finds each user's neighbours, and what they vote."""
    _check_size(config, feedback.seen)
    known, n_items = _preferences(config, feedback), len(feedback.items)
    if known.n_levels == 1 and not known.given.size:
        _log.warning("There are no comparisons or unequal ratings, so gamma plays no part.")
    votes = known.matrix(known.margins() + config.unseen_weight, n_items)
    block = Votes(_shares(config, known, known, n_items), votes, known)
    return with_tie_breakers(block, known.matrix(known.interest, n_items), "similar_users")


def similarities(
    config: NNGK, asking: Preferences, known: Preferences, n_items: int
) -> sparse.csr_array:
    """Asking x known users, with each one's greatest positive similarities."""
    sides = asking, known
    keys = np.union1d(asking.pair_keys, known.pair_keys)
    my_pairs, their_pairs = asking.by_pair(keys), known.by_pair(keys).T.tocsr()
    my_levels, their_levels = (
        asking.by_level(n_items),
        [m.T.tocsr() for m in known.by_level(n_items)],
    )
    mine, theirs = (unit_sparse_rows(side.matrix(side.interest, n_items)) for side in sides)
    theirs, their_pairs_unsigned = theirs.T.tocsr(), abs(their_pairs)
    shape = mine.shape[0], min(config.neighbours, theirs.shape[1])
    nearest, weights = np.zeros(shape, np.int32), np.zeros(shape, np.float32)

    def keep_nearest(users: np.ndarray) -> None:
        others, overlaps = as_table(mine[users] @ theirs)
        # Only the cells of users who share an item are ever written or read.
        places = np.empty((len(users), theirs.shape[1] + 1), np.int32)
        np.put_along_axis(places, others, np.arange(others.size).reshape(others.shape), 1)

        def laid_out(counts: sparse.csr_array) -> np.ndarray:
            rows = np.repeat(np.arange(len(users)) * places.shape[1], np.diff(counts.indptr))
            cells = np.zeros(others.size, np.float32)
            cells[places.take(rows + counts.indices)] = counts.data
            return cells

        blocks = [level[users] for level in my_levels]
        agree, differ = concordance(
            np.array([[laid_out(a @ b) for b in their_levels] for a in blocks])
        )
        net = agree - differ + laid_out(my_pairs[users] @ their_pairs)
        shared = agree + differ + laid_out(abs(my_pairs[users]) @ their_pairs_unsigned)
        prior = config.assumed_agreements
        gamma = ((net + prior) / np.maximum(shared + prior, 1e-30)).reshape(others.shape)
        alike = np.maximum(gamma, 0) * overlaps**config.overlap_power * (others >= 0)
        if asking is known:
            alike[others == users[:, None]] = 0
        # Plain gamma is often exactly 1; the larger overlap wins such ties.
        best = largest(alike + 1e-9 * overlaps.astype(float), shape[1])
        nearest[users, : best.shape[1]] = np.take_along_axis(others, best, 1)
        weights[users, : best.shape[1]] = np.take_along_axis(alike, best, 1)

    in_threads(keep_nearest, product_blocks(mine, theirs, _USER_PAIRS_AT_ONCE, most_rows=256))
    return from_table(nearest, weights, theirs.shape[1])


def _preferences(config: NNGK, feedback: Feedback) -> Preferences:
    if config.use_dislikes is False:
        kept = feedback.select_pairs(feedback.signals.signs >= 0)
        feedback = kept.reindex(feedback.users, feedback.items)
    return Preferences.read(feedback)


def _check_size(config: NNGK, seen: sparse.csr_array) -> None:
    count_neighbours(config, seen.shape[0], "users")
    if (meetings := np.sum(np.bincount(seen.indices) ** 2.0)) > _MANY_MEETINGS:
        _log.warning(
            "nn_gk compares users on %.0f billion shared items, which takes minutes or hours. "
            "item_knn and als are far quicker.",
            meetings / 1e9,
        )


def _shares(
    config: NNGK, asking: Preferences, known: Preferences, n_items: int
) -> sparse.csr_array:
    return discount_rows(similarities(config, asking, known, n_items), 1)


METHOD = ClosedForm(solve=solve, block_types=(Votes, Biases))
