"""Training as pure functions: `init`, and a `step` for each epoch."""

import functools
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp

from jaxrec.methods.jpr import least_squares, optimizers
from jaxrec.methods.jpr.config import JPR, PairwiseConfig
from jaxrec.methods.jpr.data import Data
from jaxrec.methods.jpr.descent import descend
from jaxrec.methods.jpr.least_squares import Weighted
from jaxrec.methods.jpr.objective import unit
from jaxrec.methods.jpr.scoring import Scoring
from jaxrec.ops.layout import Axis
from jaxrec.ops.scorers import EXACT, Factors

_POWER_ITERATIONS = 3


class State(NamedTuple):
    """All that training carries from one epoch to the next.

    Attributes:
        params: the liking block's factors and biases.
        optimizer_state: the optimizer's state for them.
        catalogue, catalogue_optimizer_state: the same for the catalogue block, if there is one.
        least_squares: that block's item factors, if any. The users' follow from them.
    """

    params: Factors
    optimizer_state: Any
    catalogue: Factors | None = None
    catalogue_optimizer_state: Any = None
    least_squares: jax.Array | None = None


def compiler_options(config: PairwiseConfig) -> dict[str, str | int]:
    """Both concern CPUs alone."""
    options: dict[str, str | int] = {"xla_cpu_prefer_vector_width": 512}
    if not (isinstance(config, JPR) and config.block_weights["catalogue"]):
        # Without shared negatives, a batch is over sooner than a second thread takes to wake.
        options["xla_disable_hlo_passes"] = "cpu-parallel-task-assigner"
    return options


def init(config: PairwiseConfig, data: Data, key: jax.Array, optimizer: Any = None) -> State:
    """The starting factors. `optimizer` is any optax transformation, in place of the config's."""
    config = config.with_fallbacks()
    rule = optimizers.choose(config.optimizer, config.learning_rate, optimizer)
    n_liking, n_fitted, n_catalogue = _widths(config.rank, data)

    def draw(key: jax.Array, axis: Axis, width: int) -> jax.Array:
        uniform = functools.partial(jax.random.uniform, key, minval=-0.17, maxval=0.17)
        return axis.draw(lambda shape: uniform(shape, jnp.float32), width)

    widths = n_liking + n_fitted + n_catalogue, n_liking
    users, items = map(draw, jax.random.split(key), data.layout, widths)
    biases = jnp.zeros(len(items), jnp.float32)
    # A row that no loss visits would keep its noise for ever.
    visited = [(n > 0)[:, None] for n in data.liking.visits] if data.liking else (False, False)
    params = Factors(users[:, :n_liking] * visited[0], items * visited[1], biases)
    state = State(params, rule.init(params))
    if data.least_squares is not None:
        # Sums over each item's users already lean towards the patterns in the data.
        sums = data.least_squares.matrix.T @ users[:, n_liking : n_liking + n_fitted]
        state = state._replace(least_squares=sums)
    if data.start is not None:
        catalogue = Factors(*_singular_directions(data.start, users[:, -n_catalogue:]), biases)
        state = state._replace(catalogue=catalogue, catalogue_optimizer_state=rule.init(catalogue))
    return state


def step(
    config: PairwiseConfig, state: State, data: Data, key: jax.Array, optimizer: Any = None
) -> tuple[State, dict[str, jax.Array]]:
    """One epoch of each block. Gives the next state, and the `loss` with its parts."""
    rule = optimizers.choose(config.optimizer, config.learning_rate, optimizer)
    params, optimizer_state, catalogue, catalogue_optimizer_state, fitted = state
    losses: dict[str, jax.Array] = {}
    if data.liking is not None:
        score = Scoring.of(config, "liking", data.layout.columns.size).function
        params, optimizer_state, losses = descend(
            config, score, params, optimizer_state, data.liking, key, rule
        )
    if data.catalogue is not None and catalogue is not None:
        score = Scoring.of(config, "catalogue", data.layout.columns.size).function
        key = jax.random.fold_in(key, len(losses))
        catalogue, catalogue_optimizer_state, loss = descend(
            config, score, catalogue, catalogue_optimizer_state, data.catalogue, key, rule
        )
        losses |= loss
    if data.least_squares is not None and fitted is not None:
        assert isinstance(config, JPR)
        fitted, losses["choice"] = least_squares.sweep(
            data.least_squares, fitted, config.choice_shrinkage
        )
    state = State(params, optimizer_state, catalogue, catalogue_optimizer_state, fitted)
    return state, {"loss": sum(losses.values(), jnp.float32(0)), **losses}


def _widths(rank: int, data: Data) -> tuple[int, int, int]:
    """How the liking, least-squares and catalogue blocks share the rank. Each gets at least 1."""
    if data.catalogue is None:
        n_liking = rank if data.least_squares is None else max(rank // 4, 1)
        return n_liking, max(rank - n_liking, data.least_squares is not None), 0
    n_liking = 0 if data.liking is None else max(rank // 8, 1)
    n_fitted = max(rank // 4, 1)
    return n_liking, n_fitted * (data.least_squares is not None), max(rank - n_liking - n_fitted, 1)


def _singular_directions(weighted: Weighted, users: jax.Array) -> tuple[jax.Array, jax.Array]:
    """Unit vectors from the leading singular subspaces of Du^-1/2 X Di^-1/2, given random ones."""
    of_users, of_items = weighted.user_scales[:, None], weighted.item_scales[:, None]

    def iterate(_: int, carry: tuple[jax.Array, jax.Array]) -> tuple[jax.Array, jax.Array]:
        items = of_items * (weighted.matrix.T @ (of_users * carry[0]))
        values, vectors = jnp.linalg.eigh(jnp.matmul(items.T, items, precision=EXACT))
        whitening = vectors * jax.lax.rsqrt(values.clip(0) + 1e-6 * values[-1] + 1e-30)[None]
        basis = jnp.matmul(items, whitening, precision=EXACT)
        return of_users * (weighted.matrix @ (of_items * basis)), basis

    start = users, jnp.zeros((len(of_items), users.shape[1]), users.dtype)
    users, items = jax.lax.fori_loop(0, _POWER_ITERATIONS, iterate, start)
    return unit(users), unit(items)
