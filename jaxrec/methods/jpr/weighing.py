"""Choosing the blocks' weights on hidden pairs.

The weights maximise the NDCG of the hidden likes, plus a share of how often two hidden items
are put in the order of their grades. They start from their fixed values, and take only steps whose
gain stands out from the noise, so a few pairs move them little.
"""

import dataclasses
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
import numpy as np

from jaxrec.data.hiding import Hidden
from jaxrec.methods.blocks import Block, Blocks
from jaxrec.methods.jpr.config import CHOICE_BLOCKS, JPR
from jaxrec.methods.jpr.trained import Liking
from jaxrec.padding import pad_to, padded, round_up
from jaxrec.retrieval.index import index_items
from jaxrec.retrieval.rankers import Queries, SumRanker
from jaxrec.retrieval.top_k import grouped_top_k

_USERS_AT_ONCE, _CANDIDATES_OF_A_BLOCK = 128, 32
_LIST_LENGTH = 20
# In the logarithm of a weight.
_STEPS, _FURTHEST = (1.5, 0.75, 0.4), 5
# What a point of accuracy in the order of graded items is worth, in percent of NDCG.
_ORDER_WEIGHT = 1.0
# Neighbours and least squares take time in every list, and must add this share of NDCG to stay.
_WORTHWHILE = 0.003
# Lists that beat popularity by this factor show that users choose in ways of their own.
_PERSONAL = 1.1
# A lead over popularity by this factor is too much to give up, even on weak evidence.
_FAR_AHEAD = 1.15


class Sample(NamedTuple):
    """Each block's scores for some users, as `[blocks, users, items]`.

    Attributes:
        hidden: for the hidden items.
        negatives: for other items that some block ranks high.
        is_negative: `[users, items]`, false for padding and repeats.
        gains: `[users, hidden]`, what a hidden item would add to NDCG in first place.
        is_above: `[users, hidden, hidden]`, whether the first item has the higher grade.
        liked: `[2, pairs]`, the user and place of each gain above 0. Padding has no user.
    """

    hidden: np.ndarray
    negatives: np.ndarray
    is_negative: np.ndarray
    gains: np.ndarray
    is_above: np.ndarray
    liked: np.ndarray


def merits(multipliers: jax.Array, sample: Sample) -> tuple[jax.Array, jax.Array]:
    """Each user's NDCG under the blocks' sum, and part in the mean accuracy above chance."""
    hidden, negatives = (
        jnp.tensordot(multipliers, scores, 1, precision="highest") for scores in sample[:2]
    )
    negatives = jnp.where(sample.is_negative, negatives, -jnp.inf)
    users, places = sample.liked
    ranks = (negatives[users] >= hidden[users, places][:, None]).sum(1, dtype=hidden.dtype)
    # Lists that fade out give a steadier figure than lists that end.
    discounts = jax.nn.sigmoid((_LIST_LENGTH - ranks) / 4) / jnp.log2(2 + ranks)
    gains = jnp.asarray(sample.gains)[users, places]
    ndcg = jax.ops.segment_sum(gains * discounts, users, len(hidden))
    right = jnp.sign(hidden[:, :, None] - hidden[:, None, :]) / 2
    n_pairs = sample.is_above.sum((1, 2))
    by_user = (right * sample.is_above).sum((1, 2)) / n_pairs.clip(1)
    # As if some more users had been ordered by chance, so that a few pairs decide nothing.
    return ndcg, by_user / ((n_pairs > 0).sum() + 100)


class _Search(NamedTuple):
    """The weights that are searched: a logarithm for each block, and last one for all of choice.

    Attributes:
        is_kept: false for blocks to leave out.
        is_open: the blocks whose weights are searched.
        is_scaled: those that the last logarithm scales.
        shares: what each open block has of a sum that must stay as it is, if one must.
    """

    is_kept: np.ndarray
    is_open: np.ndarray
    is_scaled: np.ndarray
    shares: np.ndarray

    def multipliers(self, logs: jax.Array) -> tuple[jax.Array, jax.Array]:
        """The multipliers of each block's own weight, and of the weight of choice in its score."""
        own = self.is_kept * jnp.exp(logs[:-1] * self.is_open)
        total = jnp.vdot(self.shares, own)
        own /= jnp.where(self.is_open & (total > 0), total, 1)
        return own, jnp.exp(logs[-1] * self.is_scaled)


class _Found(NamedTuple):
    """A point of the search, with each user's merits there, and its multipliers."""

    logs: np.ndarray
    ndcg: np.ndarray
    accuracy: np.ndarray
    own: np.ndarray
    of_choice: np.ndarray

    @property
    def merit(self) -> float:
        return float(self.ndcg.sum() * np.exp(_ORDER_WEIGHT * self.accuracy.sum()))

    def beats(self, other: "_Found", errors: float = 0.5) -> bool:
        """Whether the gain in merit is more than so many standard errors, over users."""
        gains = (self.ndcg - other.ndcg) / (other.ndcg.sum() + 1e-9)
        gains += _ORDER_WEIGHT * (self.accuracy - other.accuracy)
        return self.merit > other.merit and bool(gains.sum() > errors * np.linalg.norm(gains))


def weigh(config: JPR, trial: JPR, scorer: Blocks, hidden: Hidden) -> tuple[JPR, float]:
    """The trial's config with the best values for the weights open in `config`, and their merit."""
    names, given = np.array(sorted(scorer.blocks)), vars(trial)
    sample = jax.device_put(_sample([scorer.blocks[name] for name in names], hidden))
    settings = [CHOICE_BLOCKS.get(name, "") for name in names]
    weights = np.array([given.get(setting, 0) for setting in settings], np.float32)
    is_open, is_choice = np.isin(settings, config.open_settings), np.isin(names, [*CHOICE_BLOCKS])
    liking = scorer.blocks["liking"]
    has_liking = isinstance(liking, Liking) and liking.item_factors.any()
    scales_choice = config.choice_weight is None and has_liking
    # With no given weight to measure them by, the open ones keep their sum. Or they could undo
    # a given `choice_weight`.
    shares = 0 * weights if weights[~is_open].any() else weights / (weights.sum() or 1)

    search = _Search(np.ones(len(names), bool), is_open, is_choice & scales_choice, shares)
    start, is_popularity = np.zeros(len(names) + 1), names == "popularity"
    best = _maximise(search, sample, start)
    is_optional = is_open & np.isin(names, ["least_squares", "neighbours", "recent", "following"])
    for n in np.flatnonzero(is_optional):
        fewer = search._replace(is_kept=search.is_kept & (names != names[n]))
        without = _maximise(fewer, sample, best.logs)
        if best.merit <= (1 + _WORTHWHILE) * without.merit:
            best, search = without, fewer
    if hidden.is_mostly_compared and config.choice_weight is None:
        impersonal = _maximise(search._replace(is_kept=~is_choice | is_popularity), sample, start)
        if best.merit < _PERSONAL * impersonal.merit:
            return dataclasses.replace(trial, choice_weight=0.0), best.merit
    if (is_open & is_popularity).any():
        # A hundred tries always find some gain. If it may be luck, the rest only break ties.
        logs = np.append(_FURTHEST * is_popularity, _FURTHEST)
        popular = _at(logs, search._replace(is_kept=~is_optional), sample)
        errors = 1.5 if best.merit > _FAR_AHEAD * popular.merit else 3
        best = best if best.beats(popular, errors) else popular
    chosen = {settings[n]: weights[n] * best.own[n] for n in np.flatnonzero(is_open)}
    if scales_choice:
        chosen["choice_weight"] = given["choice_weight"] * best.of_choice[is_choice][0]
    rounded: dict[str, Any] = {name: float(f"{value:.2g}") for name, value in chosen.items()}
    return dataclasses.replace(trial, **rounded), best.merit


def _maximise(search: _Search, sample: Sample, logs: np.ndarray) -> _Found:
    """The best point nearby, by compass search.

    Gradients would not do: ranks that are smoothed enough to have gradients peak elsewhere.
    """
    is_free = np.append(search.is_open & search.is_kept, search.is_scaled.any())
    best, axes = _at(logs, search, sample), np.eye(len(logs))[is_free]
    for step in _STEPS:
        while True:
            moves = best.logs + step * np.vstack([axes, -axes])
            tried = (_at(moved, search, sample) for moved in moves if abs(moved).max() <= _FURTHEST)
            if not (better := [found for found in tried if found.beats(best)]):
                break
            best = max(better, key=lambda found: found.merit)
    return best


def _at(logs: np.ndarray, search: _Search, sample: Sample) -> _Found:
    return _Found(logs, *jax.device_get(_tried(logs.astype(np.float32), search, sample)))


@jax.jit
def _tried(logs: jax.Array, search: _Search, sample: Sample) -> tuple[jax.Array, ...]:
    own, of_choice = search.multipliers(logs)
    return *merits(own * of_choice, sample), own, of_choice


def _sample(blocks: list[Block], hidden: Hidden) -> Sample:
    n_users = -(-round_up(len(hidden.users)) // _USERS_AT_ONCE) * _USERS_AT_ONCE
    users, items = pad_to(hidden.users, n_users), pad_to(hidden.items, n_users, -1)
    indices, found = list(map(index_items, blocks)), []
    rankers, seen = [index.ranker for index in indices], hidden.seen
    chunks = [slice(first, first + _USERS_AT_ONCE) for first in range(0, n_users, _USERS_AT_ONCE)]
    cells = [np.column_stack(seen[users[chunk]].nonzero()).astype(np.int32) for chunk in chunks]
    size = 1 << max(map(len, cells)).bit_length()
    for chunk, known in zip(chunks, cells, strict=True):
        queries = [index.scorer.queries(users[chunk].astype(np.int32)) for index in indices]
        known = pad_to(known, size, _USERS_AT_ONCE)
        found.append(
            jax.device_get(_scores(rankers, indices[0].items, queries, known, items[chunk]))
        )
    of_hidden, of_negatives, is_real = (
        np.concatenate(part, -2) for part in zip(*found, strict=True)
    )
    gains = pad_to(hidden.liked * hidden.first_place_gains[:, None].astype(np.float32), n_users)
    grades = np.where(items >= 0, pad_to(hidden.grades, n_users), np.nan)
    is_above, liked = grades[:, :, None] > grades[:, None], padded(np.argwhere(gains), n_users).T
    return Sample(of_hidden, of_negatives, is_real, gains, is_above, liked.astype(np.int32))


@jax.jit
def _scores(
    rankers: list[SumRanker],
    groups: jax.Array,
    queries: list[Queries],
    seen: jax.Array,
    hidden: jax.Array,
) -> tuple[jax.Array, jax.Array, jax.Array]:
    """Each block's scores for the hidden items and for negatives, and which negatives are real."""
    scores = [ranker(own) for ranker, own in zip(rankers, queries, strict=True)]
    users, k = jnp.arange(len(hidden))[:, None], min(_CANDIDATES_OF_A_BLOCK, groups.size // 2)
    of_hidden = jnp.stack([each[users, hidden.clip(0)] for each in scores])

    def of_negatives(scores: jax.Array) -> jax.Array:
        scores = scores.at[seen[:, 0], seen[:, 1]].set(-jnp.inf, mode="drop")
        return scores.at[users, hidden].set(-jnp.inf, mode="drop", wrap_negative_indices=False)

    def top(scores: jax.Array, k: int) -> jax.Array:
        return grouped_top_k(scores.reshape(len(scores), *groups.shape), k)[1]

    scores = list(map(of_negatives, scores))
    whole = sum(scores[1:], scores[0])
    best = jnp.sort(jnp.hstack([*(top(each, k) for each in scores), top(whole, 2 * k)]), axis=1)
    is_real = (jnp.diff(best, prepend=-1) > 0) & jnp.isfinite(whole[users, best])
    of_best = jnp.stack([jnp.where(is_real, each[users, best], 0) for each in scores])
    return of_hidden, of_best, is_real
