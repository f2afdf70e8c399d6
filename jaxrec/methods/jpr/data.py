"""From feedback to the arrays that an epoch reads, and the blocks that need no training."""

import dataclasses
import logging
from typing import Any, NamedTuple

import jax.numpy as jnp
import numpy as np
from jax.sharding import Mesh
from scipy import sparse

from jaxrec.data.feedback import Feedback
from jaxrec.data.signals import as_matrix, count_likes, read_interest, read_likes, read_signals
from jaxrec.errors import InputError
from jaxrec.methods.jpr.aspects import Aspects, describes_items
from jaxrec.methods.jpr.config import BPR, CPR, JPR, PUSH, PairwiseConfig
from jaxrec.methods.jpr.examples import Examples, catalogue_examples, liking_examples
from jaxrec.methods.jpr.least_squares import Weighted, weigh_interest
from jaxrec.methods.jpr.neighbours import neighbour_block
from jaxrec.methods.profiles import describe
from jaxrec.methods.protocol import register_configs
from jaxrec.ops.budget import require_fit
from jaxrec.ops.history import HistoryProduct
from jaxrec.ops.layout import Layout

_log = logging.getLogger(__name__)

register_configs(JPR, CPR, PUSH, BPR)


class Fixed(NamedTuple):
    """What follows from the feedback alone.

    Attributes:
        likes: how many users like each item.
        chances: in proportion to which each item is drawn as a negative.
        is_liked: for each entry of the neighbours' histories, whether it is a like.
    """

    likes: np.ndarray | None = None
    chances: np.ndarray | None = None
    neighbours: HistoryProduct | None = None
    is_liked: np.ndarray | None = None
    aspects: Aspects | None = None


class Data(NamedTuple):
    """What each block learns from. A block that is left out has None.

    Attributes:
        start: the matrix whose singular vectors the catalogue block starts from.
    """

    layout: Layout
    liking: Examples | None
    catalogue: Examples | None = None
    least_squares: Weighted | None = None
    start: Weighted | None = None
    for_finish: Fixed = Fixed()


def prepare(config: PairwiseConfig, feedback: Feedback, mesh: Mesh | None = None) -> Data:
    """Builds the blocks that the config weighs and the feedback has something for."""
    config, (n_users, n_items) = config.with_fallbacks(), feedback.shape
    layout = Layout.of(feedback.shape, mesh)
    require_fit(
        f"Training {config.rank:,} factors for {n_users:,} users and {n_items:,} items",
        3 * 4 * config.rank * (n_users / layout.devices.count + n_items),
        config.max_bytes,
        "Lower rank, use more devices",
    )
    data = Data(layout, liking_examples(config, feedback, layout))
    if isinstance(config, JPR):
        if callable(config.loss):
            _check_own_loss(config.loss)
        data = _with_other_blocks(config, feedback, data)
    if all(part is None for part in (*data[1:-1], *data.for_finish)):
        _log.warning("These settings find no pair of items to learn from: every score will be 0.")
    return data


def suggest(config: PairwiseConfig, feedback: Feedback) -> PairwiseConfig:
    """The fewer likes users have, the more their dislikes must say of what they would choose."""
    if "dislike_weight" not in config.open_settings:
        return config
    users = read_signals(feedback).users[read_likes(feedback)]
    likes_each = len(users) / (np.count_nonzero(np.bincount(users)) or 1)
    weight: Any = {"dislike_weight": round(float(np.clip(4 / (likes_each or 1), 0.1, 0.7)), 2)}
    if (read_signals(feedback).signs < 0).any():
        _log.info("With %.1f likes a user, dislike_weight=%s.", likes_each, *weight.values())
    return dataclasses.replace(config, **weight)


def interest_of(config: JPR, feedback: Feedback) -> sparse.csr_array:
    assert config.dislike_weight is not None
    return read_interest(feedback, config.use_dislikes, config.dislike_weight)


def liked_entries(config: JPR, feedback: Feedback) -> np.ndarray:
    """For each entry of the interest, whether it is a like."""
    return as_matrix(feedback, read_likes(feedback), config.use_dislikes).data


def _check_own_loss(loss: Any) -> None:
    form = "loss(relevant, irrelevant, relevant_counts=, irrelevant_counts=)"
    few, more = jnp.ones(3), jnp.ones(5)
    try:
        shape = jnp.shape(loss(few, more, relevant_counts=few, irrelevant_counts=more))
    except TypeError as error:
        raise InputError(f"Your function is called as {form}: {error}") from error
    if shape:
        raise InputError(f"{form} must give one number, and not an array of shape {shape}.")


def _with_other_blocks(config: JPR, feedback: Feedback, data: Data) -> Data:
    description = None
    if config.aspect_weight and describes_items(feedback):
        description = describe(feedback, max_bytes=config.max_bytes)
        description = None if description.is_blank else description
    if not config.choice_weight and description is None:
        return data
    interest = interest_of(config, feedback)
    weights, fixed = config.block_weights, Fixed()
    if weights["neighbours"]:
        neighbours = neighbour_block(config, interest, weights["neighbours"])
        fixed = Fixed(neighbours=neighbours, is_liked=liked_entries(config, feedback))
    if weights["popularity"]:
        fixed = fixed._replace(likes=count_likes(feedback))
    weighted = weigh_interest(interest, data.layout)
    if description is not None:
        fixed = fixed._replace(aspects=Aspects(weighted, description))
    if weights["least_squares"]:
        data = data._replace(least_squares=weighted)
    if weights["catalogue"] and (config.pair_weight or config.push_weight):
        chances = np.sqrt(interest.sum(axis=0))
        fixed = fixed._replace(chances=chances)
        examples = catalogue_examples(config, interest, chances, data.layout)
        data = data._replace(catalogue=examples, start=examples and weighted)
    return data._replace(for_finish=fixed)
