"""Feedback as a problem to solve, and what it takes to turn the solution into scores."""

import dataclasses
import functools
from typing import NamedTuple

import numpy as np
from jax.sharding import Mesh
from scipy import sparse

from jaxrec.data.feedback import Feedback
from jaxrec.data.pairs import item_roles
from jaxrec.data.signals import rated_rows
from jaxrec.errors import InputError
from jaxrec.linalg.rows import column_degrees, degree_scales
from jaxrec.linalg.weighted import WeightedMatrix
from jaxrec.memory import require_fit, with_scratch
from jaxrec.methods.base import pytree_of
from jaxrec.methods.features import (
    Description,
    Embeddings,
    Encoding,
    Keywords,
    describe,
    profile,
    wide_blocks,
)
from jaxrec.methods.features.profiles import require_reviews
from jaxrec.methods.nmtf.cells import Cells
from jaxrec.methods.nmtf.config import PENMTF, FactorizationConfig, PriorConfig
from jaxrec.methods.nmtf.objective import Filled, Observed, Problem
from jaxrec.sharding import Layout

# About how much of the ratings' spread remains for the factors once the biases are fitted.
_LEFT_BY_BIASES = 0.75
# What one person said, or what most dispute, is weak evidence and cannot be given as a reason.
_NON_MERIT_WEIGHT = 0.25
# Rare aspects seldom have two people's praise.
_IDF_POWER = 0.5


class Scaling(NamedTuple):
    """How training scaled its matrix and penalties, which new users follow.

    Attributes:
        item_degrees: each item's number of cells in training.
        mean, spread: ratings are fitted as (rating - mean) / spread.
        free_unit, frozen_unit: the units of the two blocks' penalties, once they are known.
        frozen_weight: the frozen block's weight in a score.
        least_ratio: how strong each user's frozen scores are at least, beside the free ones.
        typical_strength: the median length of a user's free scores.
    """

    item_degrees: np.ndarray
    mean: float
    spread: float
    free_unit: float | None = None
    frozen_unit: float | None = None
    frozen_weight: float = 1.0
    least_ratio: float = 0.0
    typical_strength: float = 1.0


class Context(NamedTuple):
    """What it takes to turn a solution into scores.

    Attributes:
        cells: users x items, as they were read.
        frozen: V1 as scores use it.
        description: the items' mentions, which explanations quote, and the prior's vocabulary.
        liked_shares: for each item, the share of users who like it.
        rating_range: the lowest and highest rating.
        wide: the blocks of words, many tags and embeddings, which are no part of the problem.
    """

    scaling: Scaling
    cells: sparse.csr_array
    frozen: np.ndarray
    description: Description | None
    liked_shares: np.ndarray
    rating_range: np.ndarray
    wide: dict[str, Keywords | Embeddings]


@pytree_of("problem")
@dataclasses.dataclass(frozen=True)
class Data:
    """The problem, and its context, which stays on the host."""

    problem: Problem
    context: Context | None = None

    @property
    def layout(self) -> Layout:
        return self.problem.layout


def prepare(config: FactorizationConfig, feedback: Feedback, mesh: Mesh | None = None) -> Data:
    """Weighs the cells, and builds the frozen block."""
    config.refuse_idle_settings()
    feedback = feedback.settled()
    matrix, mean, spread = _without_described(read_cells(config, feedback), feedback), 0.0, 1.0
    if config.predicts_ratings:
        if not matrix.nnz:
            raise InputError("target=rating needs ratings with values. Use target=ranking.")
        mean = matrix.data.mean() if config.biases else min(matrix.data.min(), 0)
        spread = matrix.data.std() or 1.0
    scaling = Scaling(column_degrees(matrix).astype(np.float32), float(mean), float(spread))
    ends = feedback.rating_scale.scale or (matrix.data.min(initial=0), matrix.data.max(initial=1))

    description, wide = None, {}
    if isinstance(config, PENMTF) and _has_wide_blocks(config) and config.description_weight:
        weights = {"keywords": 1.0, "embeddings": 1.0}  # They are weighed once V2 is known.
        wide = wide_blocks(config, feedback, max(config.dislike_target, 0.01), weights)
    frozen = np.zeros((matrix.shape[1], 0), np.float32)
    if isinstance(config, PriorConfig):
        if config.quotations:
            require_reviews(feedback)
        read = functools.partial(
            describe, feedback, max_bytes=config.max_bytes, quotations=config.quotations
        )
        description = read(config.prior_side, narrow=_has_wide_blocks(config))
        degrees = np.diff(matrix.indptr) if config.is_transposed else scaling.item_degrees
        frozen = profile(description, encoding_of(config), degrees)
        if not frozen.any() and not wide:
            raise InputError(
                f"{config.name} found nothing that describes the {config.prior_side}s. Give "
                f"--reviews, --aspects or --{config.prior_side}_attributes, change --prior_side, "
                "or use nmf."
            )
        if config.is_transposed:  # Explanations quote what is said of the items all the same.
            vocabulary = description.vocabulary
            aspects = vocabulary._replace(attributes=vocabulary.attributes[:0])
            description = read("item", aspects)._replace(vocabulary=vocabulary)
    layout = Layout.of(matrix.shape, mesh)
    require_memory(config, layout, frozen.shape[1])
    problem, scaling = pose(config, matrix, frozen, scaling, layout)
    shares = feedback.signals.likes / matrix.shape[0]
    rating_range = np.array(ends, np.float32)
    return Data(problem, Context(scaling, matrix, frozen, description, shares, rating_range, wide))


def read_cells(config: FactorizationConfig, feedback: Feedback) -> sparse.csr_array:
    """Users x items: the ratings, or for ranking a target for every pair that was seen."""
    if not config.predicts_ratings:
        grades = np.nan_to_num(feedback.signals.grades, nan=0.5)
        targets = config.dislike_target + (1 - config.dislike_target) * grades
        return feedback.signals.matrix(targets, feedback.signals.in_use(config.use_dislikes))
    if "rating" not in (table := rated_rows(feedback.tables, feedback.rating_scale)):
        return sparse.csr_array(feedback.shape)
    ratings = table.rating.clip(*feedback.rating_scale.scale or ())
    return sparse.csr_array((ratings, (table.user, table.item)), feedback.shape)


def encoding_of(config: PriorConfig) -> Encoding:
    """How the config turns mentions and attributes into V1."""
    pooled, plain = config.polarity == "pooled", config.profile == "plain"
    power = 0.0 if config.predicts_ratings else config.prior_power
    return Encoding(pooled, plain, config.complaint_weight, power, _NON_MERIT_WEIGHT, _IDF_POWER)


def pose(
    config: FactorizationConfig,
    matrix: sparse.csr_array,
    frozen: np.ndarray,
    scaling: Scaling,
    layout: Layout,
) -> tuple[Problem, Scaling]:
    """The problem for these users x items. Units of penalty that are None are found from it."""
    values = (matrix.data - np.float32(scaling.mean)) / np.float32(scaling.spread)
    matrix = sparse.csr_array((values, matrix.indices, matrix.indptr), matrix.shape)
    item_scales = degree_scales(scaling.item_degrees, config.degree_power)
    weighted = WeightedMatrix.of(matrix, config.degree_power, item_scales)
    is_chosen, is_training = scaling.item_degrees > 0, scaling.free_unit is None
    if config.is_transposed:
        is_chosen = np.diff(matrix.indptr) > 0
        matrix, weighted, layout = matrix.T, weighted.T, layout.T
    unit = float(weighted.penalty_unit) if scaling.free_unit is None else scaling.free_unit
    scaling = scaling._replace(free_unit=unit)
    if config.predicts_ratings:
        by_row = Cells.of(matrix, layout, _LEFT_BY_BIASES * unit / weighted.row_scales**2)
        by_column = Cells.of(matrix.T, layout.T, _LEFT_BY_BIASES * unit / weighted.column_scales**2)
        return Observed(by_row, by_column, layout.columns.put(frozen)), scaling
    # Nobody could choose what is only described, so its zeros are no evidence.
    frozen, scaled = frozen * weighted.column_scales[:, None], weighted.scaled
    filled = Filled.of(scaled, frozen * is_chosen[:, None], unit, scaling.frozen_unit, layout)
    if not is_training:  # A new user may have chosen it since.
        filled = filled._replace(frozen_sums=layout.rows.put(np.float32(scaled @ frozen)))
    return filled, scaling._replace(frozen_unit=float(filled.frozen_unit))


def require_memory(config: FactorizationConfig, layout: Layout, n_frozen: int) -> None:
    """Refuses factors that cannot fit."""
    rows, columns = layout
    width = max(n_frozen + config.n_free, config.rank * config.learns_middle)
    require_fit(
        f"Training {width:,} factors for {rows.size:,} rows and {columns.size:,} columns",
        with_scratch(4 * 6 * width * (rows.shard_size + columns.shard_size + width)),
        config.max_bytes,
        "Lower rank, keep fewer aspects (--vocabulary) or attributes",
    )


def _has_wide_blocks(config: FactorizationConfig) -> bool:
    """Whether V1 may leave to other blocks what would make it wide or negative."""
    return config.fits_blocks_apart and not config.is_transposed


def _without_described(matrix: sparse.csr_array, feedback: Feedback) -> sparse.csr_array:
    """Empties the items that only have aspects or reviews, unless that is all the feedback."""
    judged = np.zeros(matrix.shape[1], bool)
    for kind, table in feedback.tables.items():
        if kind not in ("aspects", "reviews"):
            judged[table[item_roles(table)].to_numpy()] = True
    if judged.all() or not judged.any():
        return matrix
    cells = matrix.tocoo()
    kept = judged[cells.col]
    return sparse.csr_array((cells.data[kept], (cells.row[kept], cells.col[kept])), matrix.shape)
