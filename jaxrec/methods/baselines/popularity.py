"""Popularity, which is also what any model offers a user with no history."""

from typing import Any

import jax
import jax.numpy as jnp
import numpy as np

from jaxrec.data.feedback import Feedback
from jaxrec.data.signals import read_signals
from jaxrec.methods.baselines.config import Popularity
from jaxrec.methods.protocol import Extras, register_configs
from jaxrec.ops.scorers import Factors

register_configs(Popularity)


def popularity(feedback: Feedback) -> np.ndarray:
    """For each item, the users who found it relevant. Those who only saw it break ties."""
    signals = read_signals(feedback)
    seen = np.bincount(signals.items, minlength=len(feedback.items))
    liked = np.bincount(signals.items[signals.signs > 0], minlength=len(seen))
    return (liked + seen / (seen.max(initial=0) + 1)).astype(np.float32)


def same_for_all(scores: Any, n_users: int) -> Factors:
    users, items = (jnp.zeros((size, 1), jnp.float32) for size in (n_users, len(scores)))
    return Factors(users, items, jnp.asarray(scores))


def prepare(config: Popularity, feedback: Feedback) -> Factors:
    return same_for_all(popularity(feedback), len(feedback.users))


def init(config: Popularity, data: Factors, key: jax.Array, optimizer: Any = None) -> Factors:
    return data


def finish(config: Popularity, state: Factors, data: Factors) -> tuple[Factors, Extras]:
    return state, {}


def fold_in(
    config: Popularity, scorer: Factors, extras: Extras, history: Feedback
) -> tuple[Factors, Extras]:
    return same_for_all(scorer.item_biases, len(history.users)), extras
