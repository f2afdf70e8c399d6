"""From feedback to the arrays that an epoch reads, and the blocks that need no training."""

import dataclasses
import logging
from collections.abc import Callable
from typing import Any

import jax.numpy as jnp
import numpy as np
from jax.sharding import Mesh
from scipy import sparse

from jaxrec.data.feedback import Feedback
from jaxrec.data.grades import DESCRIBING
from jaxrec.data.timeline import Timeline
from jaxrec.errors import InputError
from jaxrec.linalg.rows import column_degrees
from jaxrec.linalg.weighted import DeviceMatrix, WeightedMatrix
from jaxrec.memory import require_fit, with_scratch
from jaxrec.methods.base import pytree_of, register_config
from jaxrec.methods.blocks import Biases, Block
from jaxrec.methods.features import wide_blocks
from jaxrec.methods.jpr import order
from jaxrec.methods.jpr.aspects import Aspects, describe_items
from jaxrec.methods.jpr.config import BPR, CPR, JPR, PUSH, PairwiseConfig
from jaxrec.methods.jpr.examples import Examples, catalogue_examples, liking_examples
from jaxrec.methods.jpr.least_squares import DEGREE_POWER, interest_of
from jaxrec.methods.jpr.neighbours import neighbour_block
from jaxrec.methods.shards import own_feedback
from jaxrec.sharding import Layout

_log = logging.getLogger(__name__)

for _config in (JPR, CPR, PUSH, BPR):
    register_config(_config)


@pytree_of("layout", "liking", "catalogue", "least_squares", "start")
@dataclasses.dataclass(frozen=True)
class Data:
    """What each block learns from, or None for a block that is left out.

    The fields after `start` stay on the host, so their shapes compile nothing.

    Attributes:
        start: the matrix whose singular vectors the catalogue block starts from.
        fixed: the blocks that need no training, by name.
        chances: in proportion to which each item is drawn as a negative.
        is_linked: whether each item shares a user with another. If not, its vector is only noise.
        recent: users x items, the interest in the latest items, if there is a block for them.
    """

    layout: Layout
    liking: Examples | None
    catalogue: Examples | None = None
    least_squares: DeviceMatrix | None = None
    start: DeviceMatrix | None = None
    fixed: dict[str, Block] = dataclasses.field(default_factory=dict)
    chances: np.ndarray | None = None
    is_linked: np.ndarray | None = None
    recent: sparse.csr_array | None = None


def prepare(config: PairwiseConfig, feedback: Feedback, mesh: Mesh | None = None) -> Data:
    """Builds the blocks that the config weighs and the feedback has something for."""
    config, (n_users, n_items) = config.with_fallbacks(), feedback.shape
    layout, own = Layout.of(feedback.shape, mesh), own_feedback(feedback, mesh)
    require_fit(
        f"Training {config.rank:,} factors for {n_users:,} users and {n_items:,} items",
        _peak_bytes(config, feedback, own, layout),
        config.max_bytes,
        "Lower rank or any neighbours, use more devices",
    )
    data = Data(layout, liking_examples(config, own, layout))
    if isinstance(config, JPR):
        if callable(config.loss):
            _check_own_loss(config.loss)
        data = _with_other_blocks(config, feedback, own, data)
    if not (data.liking or data.catalogue or data.least_squares or data.fixed):
        _log.warning("These settings find no pair of items to learn from: every score will be 0.")
    return data


def takes_shard(config: PairwiseConfig, feedback: Feedback) -> bool:
    """Whether no block is of descriptions or of order, which are found from all the feedback."""
    return not (config.uses_times or feedback.attributes or feedback.tables.keys() & DESCRIBING)


def suggest(config: PairwiseConfig, feedback: Feedback) -> PairwiseConfig:
    """Sets an open `dislike_weight`: the fewer likes users have, the more their dislikes count."""
    if isinstance(config, JPR) and "recent_weight" in config.open_settings:
        config = config if _has_catalogue(config) else dataclasses.replace(config, recent_weight=0)
    if "dislike_weight" not in config.open_settings:
        return config
    users = feedback.signals.users[feedback.signals.is_liked]
    likes_each = len(users) / (np.count_nonzero(np.bincount(users)) or 1)
    weight: Any = {"dislike_weight": round(float(np.clip(4 / (likes_each or 1), 0.1, 0.7)), 2)}
    if (feedback.signals.signs < 0).any():
        _log.info("With %.1f likes a user, dislike_weight=%s.", likes_each, *weight.values())
    return dataclasses.replace(config, **weight)


def _peak_bytes(config: PairwiseConfig, feedback: Feedback, own: Feedback, layout: Layout) -> float:
    """Six copies of the factors, the links of the neighbour block, and the examples."""
    n_users, n_items = feedback.shape
    factors = 6 * 4 * config.rank * (n_users / layout.devices.count + n_items)
    n_links = 0
    if isinstance(config, JPR) and config.block_weights["neighbours"]:
        n_links = min(config.neighbours, n_items) * n_items
    return with_scratch(factors + 48 * n_links + 60 * feedback.seen.nnz + 90 * own.seen.nnz)


def _check_own_loss(loss: Callable[..., Any]) -> None:
    form = "loss(relevant, irrelevant, relevant_counts=, irrelevant_counts=)"
    few, more = jnp.ones(3), jnp.ones(5)
    try:
        shape = jnp.shape(loss(few, more, relevant_counts=few, irrelevant_counts=more))
    except TypeError as error:
        raise InputError(f"Your function is called as {form}: {error}") from error
    if shape:
        raise InputError(f"{form} must give one number, and not an array of shape {shape}.")


def _with_other_blocks(config: JPR, feedback: Feedback, own: Feedback, data: Data) -> Data:
    description, weights = describe_items(config, feedback), config.block_weights
    if not config.choice_weight and description is None:
        return data
    interest, fixed, devices = interest_of(config, own), dict[str, Block](), data.layout.devices
    weighted = WeightedMatrix.of(interest, DEGREE_POWER, devices=devices).on_devices(data.layout)
    if description is not None:
        degrees = devices.total(column_degrees(interest))
        fixed["aspects"] = Aspects.fit(config, description, degrees, weighted)
    assert config.dislike_weight is not None
    fixed |= wide_blocks(config, feedback, config.dislike_weight, weights)
    if weight := weights["neighbours"]:
        fixed["neighbours"] = neighbour_block(config, devices.join_rows(interest), weight)
    if weights["popularity"]:
        likes = np.log1p(devices.total(own.signals.likes))
        biases = weights["popularity"] * likes / max(likes.max(), 1)
        fixed["popularity"] = Biases.of(biases, len(feedback.users))
    catalogue, chances = None, np.sqrt(devices.total(interest.sum(axis=0)))
    if _has_catalogue(config):
        catalogue = catalogue_examples(config, interest, chances, data.layout)
    fitted, start = (weighted if used else None for used in (weights["least_squares"], catalogue))
    is_linked = devices.total(interest.T @ (np.diff(interest.indptr) > 1)) > 0
    data = Data(data.layout, data.liking, catalogue, fitted, start, fixed, chances, is_linked)
    return _with_order(config, feedback, data) if config.uses_times else data


def _has_catalogue(config: JPR) -> bool:
    return bool(config.block_weights["catalogue"] and (config.pair_weight or config.push_weight))


def _with_order(config: JPR, feedback: Feedback, data: Data) -> Data:
    weights, timeline, fixed = config.block_weights, Timeline.of(feedback), dict(data.fixed)
    if weights["following"]:
        fixed["following"] = order.Following.of(config, feedback, timeline)
    if weights["rising"]:
        fixed["rising"] = order.rising_block(config, feedback)
    recent = None
    if weights["recent"]:
        if not _has_catalogue(config):
            raise InputError("recent_weight needs the catalogue block's vectors. Give it as 0.")
        recent = order.recent_history(config, feedback, timeline, order.RECENT_DECAY)
    return dataclasses.replace(data, fixed=fixed, recent=recent)
