"""Popularity, which is also what any model offers a user with no history."""

import jax
from jax.sharding import Mesh

from jaxrec.data.feedback import Feedback
from jaxrec.methods.base import ClosedForm
from jaxrec.methods.baselines.config import Popularity
from jaxrec.methods.blocks import Biases, Blocks


def solve(config: Popularity, feedback: Feedback, key: jax.Array, mesh: Mesh | None) -> Blocks:
    """Counts the likes."""
    return Blocks({"popularity": Biases.of(feedback.signals.popularity, len(feedback.users))})


METHOD = ClosedForm(solve=solve, block_types=(Biases,))
