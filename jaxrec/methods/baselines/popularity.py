"""Popularity, which is also what any model offers a user with no history."""

import jax
import numpy as np
from jax.sharding import Mesh

from jaxrec.data.feedback import Feedback
from jaxrec.methods.base import ClosedForm
from jaxrec.methods.baselines.config import Popularity
from jaxrec.methods.blocks import Biases, Blocks


def popularity(feedback: Feedback) -> np.ndarray:
    """For each item, the users who found it relevant. Those who only saw it break ties."""
    signals = feedback.signals
    seen = np.bincount(signals.items, minlength=len(feedback.items))
    liked = np.bincount(signals.items[signals.signs > 0], minlength=len(seen))
    return (liked + seen / (seen.max(initial=0) + 1)).astype(np.float32)


def solve(config: Popularity, feedback: Feedback, key: jax.Array, mesh: Mesh | None) -> Blocks:
    """Counts the likes."""
    return Blocks({"popularity": Biases.of(popularity(feedback), len(feedback.users))})


METHOD = ClosedForm(solve=solve, block_types=(Biases,))
