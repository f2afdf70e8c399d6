"""The score function of a block that the ranking losses train, and the block in its final form."""

import functools
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
import numpy as np

from jaxrec.errors import InputError
from jaxrec.methods.jpr.config import JPR, PairwiseConfig
from jaxrec.methods.jpr.objective import cosine, dot
from jaxrec.ops.blocks import Scored, ScoreFunction
from jaxrec.ops.scorers import Factors, unit_rows


class Scoring(NamedTuple):
    """How a block scores.

    Attributes:
        kind: "dot", "cosine", or a function of the user's own.
        temperature: what a cosine is divided by.
    """

    kind: str | ScoreFunction
    temperature: Any = 1.0

    @classmethod
    def of(cls, config: PairwiseConfig, block: str, n_items: Any) -> "Scoring":
        """To stand out among n items, a score must lead by ln n, which sets the temperature."""
        if not isinstance(config, JPR):
            return cls("dot")
        own = "cosine" if block == "catalogue" else "dot"
        log = np.log if isinstance(n_items, int) else jnp.log
        temperature = config.temperature / log(n_items + np.float32(2))
        return cls(own if config.score == "auto" else config.score, temperature)

    @property
    def function(self) -> ScoreFunction:
        if not isinstance(self.kind, str):
            return functools.partial(_one_number, self.kind)
        return (
            dot if self.kind == "dot" else functools.partial(cosine, temperature=self.temperature)
        )

    def block(self, params: Factors, weight: float) -> Factors | Scored:
        """Trained arrays on the host as a block, whose scores are `weight` times theirs."""
        if not isinstance(self.kind, str):
            return Scored(*params, np.float32(weight), self.kind)
        users, items, biases = params
        if self.kind == "cosine":
            users, items = (unit_rows(table) / self.temperature**0.5 for table in (users, items))
        # Splitting the weight evenly gives each block its say in how alike two items are.
        return Factors(weight**0.5 * users, weight**0.5 * items, weight * biases)

    def params(self, block: Factors | Scored, weight: float) -> Factors:
        """The reverse of `block`."""
        if isinstance(block, Scored):
            return block.factors
        length = (weight / self.temperature if self.kind == "cosine" else weight) ** 0.5
        return Factors(block[0] / length, block[1] / length, block.item_biases / weight)


def _one_number(score: ScoreFunction, user: jax.Array, item: jax.Array) -> jax.Array:
    if shape := jnp.shape(value := score(user, item)):
        raise InputError(f"score(user, item) must give one number, not an array of shape {shape}.")
    return value
