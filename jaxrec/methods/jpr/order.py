"""The blocks that learn from the order of feedback, for `target="next"`.

Two of them read a user's recent history r: the interest in each item times decay^age.

    recent      cosine(sum over j of r[j] q_j, q_i), with the catalogue block's vectors q
    following   sum over j of r[j] link(j, i), from how often i came soon after j
    rising      log(1 + the item's likes, in which later ones count more)
"""

import dataclasses
from typing import Self

import numpy as np
import pandas as pd
from scipy import sparse

from jaxrec.data.feedback import Feedback
from jaxrec.data.timeline import Timeline, mean_power
from jaxrec.linalg.gram import blocks_by_length
from jaxrec.linalg.rows import Largest, as_table, discount_rows, from_table, unit_rows
from jaxrec.methods.baselines.item_item import count_neighbours
from jaxrec.methods.blocks import Biases, FactorBlock, Part, PastItems, Question
from jaxrec.methods.jpr.config import JPR
from jaxrec.methods.jpr.least_squares import interest_of
from jaxrec.threads import in_threads

RECENT_DECAY, FOLLOWING_DECAY = 0.8, 0.65
# Items that count for less than this share of a user's latest are dropped.
_LEAST_RECENCY = 0.01
# A link counts pairs up to so many steps apart, by a decay for each step, and in part backwards.
_STEPS, _STEP_DECAY, _BACKWARDS = 6, 0.6, 0.4
# It is divided by the later item's degree to this power, and by the earlier one's to the rest of 1.
_TARGET_POWER = 0.3
# A like counts half once this share of all pairs has come after it.
_HALF_LIFE = 0.05
_MOST_LISTED = 3
_KINDS = "because you recently liked", "because you recently saw"
_CELLS_AT_ONCE = 2**21


def recent_history(
    config: JPR, feedback: Feedback, timeline: Timeline, decay: float
) -> sparse.csr_array:
    """Users x items, with the interest in the latest items. A row's recencies sum to about 1."""
    recency = timeline.recency(decay)
    largest = recency.max(axis=1).toarray().ravel().repeat(np.diff(recency.indptr))
    recency.data = recency.data * (recency.data >= _LEAST_RECENCY * largest)
    return sparse.csr_array(discount_rows(recency, 1).multiply(interest_of(config, feedback)))


@dataclasses.dataclass(frozen=True, eq=False, kw_only=True)
class Recent(FactorBlock):
    """Each user's vector is a sum of the latest items' vectors.

    Attributes:
        history: users x items, the weights of that sum.
    """

    history: sparse.csr_array

    @classmethod
    def of(cls, config: JPR, history: sparse.csr_array, item_vectors: np.ndarray) -> Self:
        """The block for vectors of any length."""
        directions, weight = unit_rows(item_vectors), config.block_weights["recent"]
        lengths = np.linalg.norm(history @ directions, axis=1)
        scales = np.float32(weight**0.5) / np.maximum(lengths, 1e-12)
        history = sparse.csr_array(history.multiply(scales[:, None]))
        return cls.unbiased(history @ directions, weight**0.5 * directions, history=history)

    def fold_in(self, config: JPR, history: Feedback) -> Self:
        recent = recent_history(config, history, Timeline.of(history), RECENT_DECAY)
        return self.of(config, recent, self.item_factors)

    def explain(self, name: str, question: Question) -> list[Part]:
        asked = self.item_factors[question.item]
        terms = question.history_terms(self.history, unit_rows(self.item_factors), asked)
        return question.past_items(terms, _MOST_LISTED, _KINDS)


@dataclasses.dataclass(frozen=True, eq=False)
class Following(PastItems):
    """A user's latest items, times each item's strongest links to those that follow it."""

    @classmethod
    def of(cls, config: JPR, feedback: Feedback, timeline: Timeline) -> Self:
        """The links, scaled so that an item gives its likeliest successor the block's weight."""
        n_items, interest = len(feedback.items), interest_of(config, feedback)
        degrees = np.maximum(interest.sum(axis=0), 1e-6)
        targets, links = _strongest(
            feedback, interest, timeline, count_neighbours(config, n_items, "items")
        )
        links /= degrees[:, None] ** (1 - _TARGET_POWER)
        if total := degrees @ links.max(1):
            links *= config.block_weights["following"] * degrees.sum() / total
        history = recent_history(config, feedback, timeline, FOLLOWING_DECAY)
        return cls(history, from_table(targets, links, n_items).sorted_indices())

    def fold_in(self, config: JPR, history: Feedback) -> Self:
        recent = recent_history(config, history, Timeline.of(history), FOLLOWING_DECAY)
        return dataclasses.replace(self, history=recent)

    def explain(self, name: str, question: Question) -> list[Part]:
        return question.past_items(self.past_terms(question), _MOST_LISTED, _KINDS)


def rising_block(config: JPR, feedback: Feedback) -> Biases:
    """Time is counted in pairs, so neither its unit nor a stray date matters."""
    signals, n_pairs = feedback.signals, feedback.seen.nnz
    ages = (n_pairs - pd.Series(feedback.times).rank().to_numpy()) / n_pairs
    likes = np.bincount(
        signals.items, signals.is_liked * 0.5 ** (ages / _HALF_LIFE), len(feedback.items)
    )
    biases = np.log1p(likes) / np.log1p(likes.max() or 1)
    return Biases.of(config.block_weights["rising"] * biases, len(feedback.users))


def _strongest(
    feedback: Feedback, interest: sparse.csr_array, timeline: Timeline, count: int
) -> tuple[np.ndarray, np.ndarray]:
    """For each item, the items that most follow it, and how much, over a power of their degrees."""
    n_items, pairs = interest.shape[1], interest.tocoo()
    baskets = timeline.baskets[
        feedback.locate(pd.DataFrame({"user": pairs.row, "item": pairs.col}))
    ]
    contents = sparse.csr_array((pairs.data, (baskets, pairs.col)), (len(timeline.sizes), n_items))
    by_item, nearest = contents.T.tocsr(), Largest(n_items, count)
    discounts = np.maximum(interest.sum(axis=0), 1e-6) ** -_TARGET_POWER

    def keep_nearest(items: np.ndarray) -> None:
        others, counts = as_table(_spread(by_item[items], timeline) @ contents)
        nearest.offer(
            items, others, np.where(others == items[:, None], 0, counts * discounts[others])
        )

    bounds = np.minimum(by_item.astype(bool) @ (timeline.sizes + 2.0 * _STEPS), n_items)
    in_threads(keep_nearest, blocks_by_length(bounds, _CELLS_AT_ONCE))
    return nearest.table()


def _spread(rows: sparse.csr_array, timeline: Timeline) -> sparse.csr_array:
    """Moves each entry from its basket to those nearby, with the mean weight of their pairs."""
    entries, parts = rows.tocoo(), []
    for offset in range(-_STEPS, _STEPS + 1):
        other = (entries.col + offset).clip(0, len(timeline.sizes) - 1)
        weights = _closeness(timeline, entries.col, other, offset) * (other == entries.col + offset)
        near = weights > 0
        parts.append((entries.data[near] * weights[near], entries.row[near], other[near]))
    values, *cells = map(np.concatenate, zip(*parts, strict=True))
    return sparse.csr_array((values.astype(np.float32), tuple(cells)), rows.shape)


def _closeness(timeline: Timeline, own: np.ndarray, other: np.ndarray, offset: int) -> np.ndarray:
    sizes = timeline.sizes
    if offset == 0:
        steps = np.arange(1, _STEPS + 1)
        total = (sizes[own, None] - steps).clip(0) @ _STEP_DECAY ** (steps - 1)
        return (1 + _BACKWARDS) * total / np.maximum(sizes[own] * (sizes[own] - 1.0), 1)
    first, second = (own, other) if offset > 0 else (other, own)
    between = (timeline.later[first] - timeline.later[second] - sizes[second]).clip(0)
    weights = (
        _STEP_DECAY**between
        * mean_power(_STEP_DECAY, sizes[own])
        * mean_power(_STEP_DECAY, sizes[other])
    )
    weights *= (timeline.users[own] == timeline.users[other]) & (between < _STEPS)
    return weights if offset > 0 else _BACKWARDS * weights
