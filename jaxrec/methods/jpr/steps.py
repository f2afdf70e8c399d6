"""Training as pure functions: `init`, and a `step` for each epoch."""

import functools
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp

from jaxrec.methods.jpr import choice, optimizers
from jaxrec.methods.jpr.config import JPR, PairwiseConfig
from jaxrec.methods.jpr.data import Data
from jaxrec.methods.jpr.descent import descend
from jaxrec.ops.layout import Axis
from jaxrec.ops.scorers import Factors

# Both concern CPUs alone. A batch is over sooner than a second thread takes to wake.
COMPILER_OPTIONS = {
    "xla_disable_hlo_passes": "cpu-parallel-task-assigner",
    "xla_cpu_prefer_vector_width": 512,
}


class State(NamedTuple):
    """All that training carries from one epoch to the next.

    Attributes:
        params: the factors and biases that the ranking losses train.
        optimizer_state: the optimizer's state for them.
        choice_factors: the items' choice factors, if any. The users' follow from them.
    """

    params: Factors
    optimizer_state: Any
    choice_factors: jax.Array | None


def init(config: PairwiseConfig, data: Data, key: jax.Array, optimizer: Any = None) -> State:
    """Small random factors. `optimizer` is any optax transformation, in place of the config's."""
    rank = config.rank if data.choices is None else max(config.rank // 4, 1)

    def draw(key: jax.Array, axis: Axis, width: int) -> jax.Array:
        uniform = functools.partial(jax.random.uniform, key, minval=-0.17, maxval=0.17)
        return axis.draw(lambda shape: uniform(shape, jnp.float32), width)

    users, items = map(draw, jax.random.split(key), data.layout, (config.rank, rank))
    # A row that no loss visits would keep its noise for ever.
    params = Factors(
        jnp.where(data.visits.users[:, None] > 0, users[:, :rank], 0),
        jnp.where(data.visits.items[:, None] > 0, items, 0),
        jnp.zeros(len(items), jnp.float32),
    )
    state = optimizers.choose(config.optimizer, config.learning_rate, optimizer).init(params)
    if data.choices is None:
        return State(params, state, None)
    # Sums over each item's users already lean towards the patterns in the data.
    return State(params, state, data.choices.matrix.T @ users[:, rank:])


def step(
    config: PairwiseConfig, state: State, data: Data, key: jax.Array, optimizer: Any = None
) -> tuple[State, dict[str, jax.Array]]:
    """One epoch. Gives the next state, and the `loss` with its parts."""
    rule = optimizers.choose(config.optimizer, config.learning_rate, optimizer)
    params, optimizer_state, losses = descend(
        config, state.params, state.optimizer_state, data, key, rule
    )
    choice_factors = state.choice_factors
    if data.choices is not None:
        assert isinstance(config, JPR) and choice_factors is not None
        choice_factors, losses["choice"] = choice.sweep(
            data.choices, choice_factors, config.choice_shrinkage
        )
    total = sum(losses.values(), jnp.float32(0))
    return State(params, optimizer_state, choice_factors), {"loss": total, **losses}
