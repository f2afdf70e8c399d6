"""Feedback as a problem to solve, and what it takes to turn the solution into scores."""

from typing import Any, NamedTuple

import numpy as np
from jax.sharding import Mesh
from scipy import sparse

from jaxrec.data.feedback import Feedback, item_roles
from jaxrec.data.signals import as_matrix, count_likes, read_signals
from jaxrec.errors import InputError
from jaxrec.methods.nmtf.cells import Cells
from jaxrec.methods.nmtf.config import FactorizationConfig, PriorConfig
from jaxrec.methods.nmtf.problems import Filled, Observed, Problem
from jaxrec.methods.profiles import Description, Vocabulary, describe, profile
from jaxrec.ops.budget import require_fit
from jaxrec.ops.layout import Layout
from jaxrec.ops.weighting import degree_scales, noise_level, rescaled

# About how much of the ratings' spread remains for the factors once the biases are fitted.
_LEFT_BY_BIASES = 0.75


class Units(NamedTuple):
    """What training settled, so that new users are read in the same way.

    Attributes:
        item_counts: each item's cells in training.
        noise, frozen_unit: the units of the two penalties.
        mean, spread: ratings are fitted as (rating - mean) / spread.
        scale: the lowest and highest rating.
        frozen_weight: the frozen block's weight in a score.
    """

    item_counts: Any
    noise: Any
    frozen_unit: Any
    mean: Any
    spread: Any
    scale: Any
    frozen_weight: Any = np.float32(1)


class Context(NamedTuple):
    """The way back from a solution to scores.

    Attributes:
        starts, items: the users' cells, as compressed sparse rows.
        frozen: V1 as scores use it.
        description: the items' mentions, which explanations quote, and the prior's vocabulary.
        liked_shares: for each item, the share of users who like it.
    """

    units: Units
    starts: np.ndarray
    items: np.ndarray
    frozen: np.ndarray
    description: Description | None
    liked_shares: np.ndarray

    @property
    def user_counts(self) -> np.ndarray:
        return np.diff(self.starts)


class Data(NamedTuple):
    """The problem, in scaled units, and the way back."""

    problem: Problem
    for_finish: Context

    @property
    def layout(self) -> Layout:
        return self.problem.layout


def prepare(config: FactorizationConfig, feedback: Feedback, mesh: Mesh | None = None) -> Data:
    """Weighs the cells, and builds the frozen block."""
    feedback = feedback.settled()
    matrix, mean, spread = _without_described(read_cells(config, feedback), feedback), 0.0, 1.0
    if config.predicts_ratings:
        if not matrix.nnz:
            raise InputError("target=rating needs ratings with values. Use target=ranking.")
        mean = matrix.data.mean() if config.biases else min(matrix.data.min(), 0)
        spread = matrix.data.std() or 1.0
    item_counts = np.bincount(matrix.indices, minlength=matrix.shape[1])
    values = matrix.data
    scale = feedback.rubric.scale or (values.min(initial=0), values.max(initial=1))
    reading = (np.array(each, np.float32) for each in (mean, spread, scale))
    units = Units(np.float32(item_counts), None, None, *reading)

    description = None
    frozen = np.zeros((matrix.shape[1], 0), np.float32)
    if isinstance(config, PriorConfig):
        description = describe(feedback, config.prior_side, max_bytes=config.max_bytes)
        counts = np.diff(matrix.indptr) if is_transposed(config) else item_counts
        frozen = frozen_block(config, description, counts)
        if not frozen.any():
            raise InputError(
                f"{config.name} found nothing that describes the {config.prior_side}s. Give "
                f"--reviews, --aspects or --{config.prior_side}_attributes, change --prior_side, "
                "or use nmf."
            )
        if is_transposed(config):
            description = _of_items(feedback, description.vocabulary, config.max_bytes)
    layout = Layout.of(matrix.shape, mesh)
    require_room(config, layout, frozen.shape[1])
    problem, units = pose(config, matrix, frozen, units, layout)
    shares = count_likes(feedback) / matrix.shape[0]
    return Data(problem, Context(units, matrix.indptr, matrix.indices, frozen, description, shares))


def read_cells(config: FactorizationConfig, feedback: Feedback) -> sparse.csr_array:
    """Users x items: the ratings, or for ranking a target for every pair that was seen."""
    if not config.predicts_ratings:
        grades = np.nan_to_num(read_signals(feedback).grades, nan=0.5)
        targets = config.dislike_target + (1 - config.dislike_target) * grades
        return as_matrix(feedback, targets, config.use_dislikes)
    table = feedback.tables.get("ratings")
    if table is None or "rating" not in table:
        return sparse.csr_array(feedback.shape)
    return sparse.csr_array((table.rating, (table.user, table.item)), feedback.shape)


def frozen_block(config: PriorConfig, description: Description, counts: np.ndarray) -> np.ndarray:
    """V1. For ranking, a row grows with its count, since tastes alone cannot favour known items."""
    block = profile(
        description, pooled=config.polarity == "pooled", plain=config.profile == "plain"
    )
    if config.polarity == "separate":
        n_aspects = len(description.vocabulary.aspects)
        block[:, n_aspects : 2 * n_aspects] *= config.complaint_weight
    if config.predicts_ratings:
        return block
    return block * np.maximum(counts, 1).astype(np.float32)[:, None] ** config.prior_power


def pose(
    config: FactorizationConfig, matrix: Any, frozen: np.ndarray, units: Units, layout: Layout
) -> tuple[Problem, Units]:
    """The problem for these users x items. Units of penalty that are None are settled from it."""
    counts = [np.diff(matrix.indptr), units.item_counts]
    values = (matrix.data - units.mean) / units.spread
    matrix = sparse.csr_array((values, matrix.indices, matrix.indptr), matrix.shape)
    if is_transposed(config):
        matrix, counts, layout = matrix.T.tocsr(), counts[::-1], layout.T
    row_scales, column_scales = (scales_of(config, each) for each in counts)
    scaled = rescaled(matrix, row_scales, column_scales)
    fresh = units.noise is None
    noise = noise_level(scaled) if fresh else units.noise
    if config.predicts_ratings:
        by_row = Cells.of(matrix, layout, _LEFT_BY_BIASES * noise / row_scales**2)
        by_column = Cells.of(matrix.T, layout.T, _LEFT_BY_BIASES * noise / column_scales**2)
        observed = Observed(by_row, by_column, layout.columns.put(frozen))
        return observed, units._replace(noise=noise, frozen_unit=np.float32(1))
    # Nobody could choose what is only described, so its zeros are no evidence.
    frozen = frozen * column_scales[:, None]
    filled = Filled.of(scaled, frozen * (counts[1] > 0)[:, None], noise, units.frozen_unit, layout)
    if not fresh:  # A new user may have chosen it since.
        filled = filled._replace(frozen_pull=layout.rows.put(np.float32(scaled @ frozen)))
    return filled, units._replace(noise=noise, frozen_unit=filled.frozen_unit)


def scales_of(config: FactorizationConfig, counts: np.ndarray) -> np.ndarray:
    return degree_scales(counts, config.degree_power)


def is_transposed(config: FactorizationConfig) -> bool:
    """A prior on the users is the same model on X'."""
    return isinstance(config, PriorConfig) and config.prior_side == "user"


def require_room(config: FactorizationConfig, layout: Layout, n_frozen: int) -> None:
    rows, columns = layout
    width = max(n_frozen + config.n_free, config.rank * config.learns_middle)
    require_fit(
        f"Training {width:,} factors for {rows.size:,} rows and {columns.size:,} columns",
        4 * 6 * width * (rows.share + columns.share + width),
        config.max_bytes,
        "Lower rank, keep fewer aspects (--vocabulary) or attributes",
    )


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


def _of_items(feedback: Feedback, vocabulary: Vocabulary, max_bytes: float) -> Description:
    """The items' mentions, under the users' vocabulary."""
    aspects = Vocabulary(vocabulary.rarity, vocabulary.aspects, ())
    return describe(feedback, "item", aspects, max_bytes)._replace(vocabulary=vocabulary)
