"""From feedback of any kind to the weighted tensor of users x levels x items."""

import logging
from typing import NamedTuple

import numpy as np
from scipy import sparse

from jaxrec.data.feedback import Feedback
from jaxrec.errors import InputError
from jaxrec.linalg.weighted import WeightedMatrix
from jaxrec.methods.features.columns import Columns
from jaxrec.methods.hosvd.config import HOSVD

_log = logging.getLogger(__name__)


class Tensor(NamedTuple):
    """The entries, in order of user and then of item."""

    users: np.ndarray
    levels: np.ndarray
    items: np.ndarray
    values: np.ndarray


class Axes(NamedTuple):
    """What training settles about the levels and the items, and new users must follow.

    Attributes:
        item_scales: each item's degree to the power of -degree_power.
        level_grades: each level's grade, ascending from 0 to 1, unless levels are categories.
        categories, category_starts: if they are, each item's, as compressed sparse rows.
    """

    item_scales: np.ndarray
    level_grades: np.ndarray | None = None
    categories: np.ndarray | None = None
    category_starts: np.ndarray | None = None

    @property
    def n_levels(self) -> int:
        if self.categories is not None:
            return int(self.categories.max()) + 1
        assert self.level_grades is not None
        return len(self.level_grades)


def read_tensor(
    config: HOSVD, feedback: Feedback, axes: Axes | None = None
) -> tuple[Tensor, Axes, float]:
    """The tensor, its axes and its noise level. For new users, give the `axes` of training."""
    signals, (grades, trust) = feedback.signals, _grades(config, feedback)
    in_use = signals.in_use(config.use_dislikes)
    entries = signals.matrix(np.float32(config.dislike_weight) ** (trust * (1 - grades)), in_use)
    weighted = WeightedMatrix.of(entries, config.degree_power, axes and axes.item_scales)
    grades = signals.matrix(grades, in_use).data
    axes = axes or _training_axes(config, feedback, grades, weighted.column_scales)
    users, items = (side.astype(np.int32) for side in entries.tocoo().coords)
    values = weighted.scaled.data
    if axes.level_grades is not None:
        midpoints = (axes.level_grades[:-1] + axes.level_grades[1:]) / 2
        levels = np.searchsorted(midpoints, grades).astype(np.int32)
        return Tensor(users, levels, items, values), axes, weighted.noise

    assert axes.categories is not None
    ones = np.ones(len(axes.categories), bool)
    by_pair = sparse.csr_array((ones, axes.categories, axes.category_starts))[items]
    counts = np.diff(by_pair.indptr)
    if config.scoring == "sum":  # Or a pair would count once for each of its categories.
        values = (values / counts).astype(np.float32)
    levels = by_pair.indices.astype(np.int32)
    tensor = Tensor(users.repeat(counts), levels, items.repeat(counts), values.repeat(counts))
    noise = weighted.noise * np.linalg.norm(tensor.values) / (weighted.energy**0.5 or 1)
    return tensor, axes, float(noise)


def _grades(config: HOSVD, feedback: Feedback) -> tuple[np.ndarray, np.ndarray]:
    """Each seen pair's grade from 0 to 1 (0.5 if nothing gives one), and the trust in it."""
    grades = feedback.signals.filled_grades.copy()
    trust = np.ones_like(grades)
    if len(feedback.tables.get("comments", ())):
        entries = feedback.locate(feedback.pair_sentiment)
        trust[entries] = config.emoji_trust
        if config.third_mode == "sentiment":
            grades[entries] = (feedback.pair_sentiment.sentiment + 1) / 2
        else:
            for kind in feedback.tables.keys() & {"ratings", "events"}:
                trust[feedback.locate(feedback.tables[kind])] = 1
    return grades, trust


def _training_axes(
    config: HOSVD, feedback: Feedback, grades: np.ndarray, scales: np.ndarray
) -> Axes:
    _check_third_mode(config, feedback)
    if config.third_mode == "category":
        columns = Columns.of(feedback)
        described = feedback.attribute_matrix("item", columns.dense.append(columns.tags))
        lacking = np.diff(described.indptr) == 0  # Such items share a category of their own.
        matrix = sparse.hstack([described, sparse.csr_array(lacking[:, None])], format="csr")
        return Axes(scales, categories=matrix.indices, category_starts=matrix.indptr)
    level_grades = np.unique(grades)
    if config.third_mode == "none" or config.levels == 1:
        level_grades = level_grades[-1:]
    elif steps := max(config.levels - 1, 0):
        level_grades = np.unique(np.round(level_grades * steps) / steps)
    _log.info("The tensor's third mode has %d levels of feedback.", len(level_grades))
    return Axes(scales, level_grades)


def _check_third_mode(config: HOSVD, feedback: Feedback) -> None:
    needs = {
        "sentiment": ("--comments", "comments" in feedback.tables),
        "rating": (
            "--ratings with a rating column",
            "rating" in feedback.tables.get("ratings", ()),
        ),
        "category": ("--item_attributes", "item" in feedback.attributes),
    }
    source, is_given = needs.get(config.third_mode, ("", True))
    if not is_given:
        raise InputError(
            f"third_mode={config.third_mode} needs {source}. Give them, or use third_mode=auto."
        )
