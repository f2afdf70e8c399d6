"""Training as pure functions: `init`, a `step` for each epoch, and `finish`."""

import functools
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp

from jaxrec.linalg.rows import unit_rows
from jaxrec.linalg.weighted import DeviceMatrix
from jaxrec.methods.base import Iterative, Losses, Optimizer
from jaxrec.methods.blocks import Biases, Blocks, PastItems
from jaxrec.methods.features import Embeddings, Keywords
from jaxrec.methods.jpr import least_squares, optimizers, starting
from jaxrec.methods.jpr.aspects import Aspects
from jaxrec.methods.jpr.config import JPR, PairwiseConfig
from jaxrec.methods.jpr.data import Data, prepare, suggest, takes_shard
from jaxrec.methods.jpr.descent import descend
from jaxrec.methods.jpr.least_squares import LeastSquares
from jaxrec.methods.jpr.objective import unit
from jaxrec.methods.jpr.optimizers import PARAMS_SPECS, SIDES_SPECS, Params
from jaxrec.methods.jpr.order import Following, Recent
from jaxrec.methods.jpr.trained import Choice, Liking
from jaxrec.methods.jpr.weighing import weigh
from jaxrec.sharding import Axis, Layout


class State(NamedTuple):
    """All that training carries from one epoch to the next.

    Attributes:
        params: the liking block's factors and biases.
        optimizer_state: the optimizer's state for them.
        catalogue, catalogue_optimizer_state: both for the catalogue block, if there is one.
        least_squares: that block's item factors, if any. The users' follow from them.
    """

    params: Params
    optimizer_state: Any
    catalogue: Params | None = None
    catalogue_optimizer_state: Any = None
    least_squares: jax.Array | None = None


def init(config: PairwiseConfig, data: Data, key: jax.Array, optimizer: Optimizer = None) -> State:
    """The starting factors. `optimizer` is any optax transformation, in place of the config's."""
    config = config.with_fallbacks()
    rule = optimizers.named(config.optimizer, config.learning_rate, optimizer)
    n_liking, n_fitted, n_catalogue = _widths(config.rank, data)

    def draw(key: jax.Array, axis: Axis, width: int) -> jax.Array:
        uniform = functools.partial(jax.random.uniform, key, minval=-0.17, maxval=0.17)
        return axis.draw(lambda shape: uniform(shape, jnp.float32), width)

    widths = n_liking + n_fitted + n_catalogue, n_liking
    users, items = map(draw, jax.random.split(key), data.layout, widths)
    biases = jnp.zeros(len(items), jnp.float32)
    # A row that no loss visits would keep its noise for ever.
    visited = [(n > 0)[:, None] for n in data.liking.visits] if data.liking else (False, False)
    params = Params(users[:, :n_liking] * visited[0], items * visited[1], biases)
    state = State(params, rule.init(params))
    if data.least_squares is not None:
        # Sums over each item's users already lean towards the patterns in the data.
        sums = data.least_squares.scaled.T @ users[:, n_liking : n_liking + n_fitted]
        state = state._replace(least_squares=sums)
    if data.start is not None:
        catalogue = Params(
            *starting.singular_directions(data.start, users[:, -n_catalogue:]), biases
        )
        state = state._replace(catalogue=catalogue, catalogue_optimizer_state=rule.init(catalogue))
    return data.layout.devices.partition(state, PARAMS_SPECS, SIDES_SPECS)


def step(
    config: PairwiseConfig, state: State, data: Data, key: jax.Array, optimizer: Optimizer = None
) -> tuple[State, Losses]:
    """One epoch of each block. Gives the next state, and the `loss` with its parts."""
    rule = optimizers.named(config.optimizer, config.learning_rate, optimizer)
    params, optimizer_state, catalogue, catalogue_optimizer_state, fitted = state
    losses: Losses = {}
    if data.liking is not None:
        score = Liking.score_function(config, data.layout.columns.size)
        params, optimizer_state, losses = descend(
            config, score, params, optimizer_state, data.liking, key, rule
        )
    if data.catalogue is not None and catalogue is not None:
        score = Choice.score_function(config, data.layout.columns.size)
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
    state = data.layout.devices.partition(state, PARAMS_SPECS, SIDES_SPECS)
    return state, {"loss": sum(losses.values(), jnp.float32(0)), **losses}


def finish(config: PairwiseConfig, state: State, data: Data) -> Blocks:
    """The scorer: the trained blocks and the fixed ones, each with its weight."""
    config, layout = config.with_fallbacks(), data.layout
    blocks = data.fixed | {"liking": Liking.of(config, _to_host(state.params, layout), 1.0)}
    if not isinstance(config, JPR):
        return Blocks(blocks)
    if (params := state.catalogue) and data.start is not None and data.is_linked is not None:
        weight, unsmoothed = config.block_weights["catalogue"], None
        if Choice.kind(config) == "cosine":
            unsmoothed = unit_rows(layout.columns.get(params.item_factors))
            params = _smoothed(params, data.start)
        params = _to_host(params, layout)
        params = params._replace(item_factors=params.item_factors * data.is_linked[:, None])
        choice = Choice.of(config, params, weight, chances=data.chances, unsmoothed=unsmoothed)
        blocks["catalogue"] = choice
        if data.recent is not None:
            blocks["recent"] = Recent.of(config, data.recent, choice.item_factors)
    if state.least_squares is not None and data.least_squares is not None:
        blocks["least_squares"] = LeastSquares.of(config, data.least_squares, state.least_squares)
    return Blocks(blocks)


def start_from(config: PairwiseConfig, state: State, data: Data, scorer: Blocks) -> State:
    """A fresh state, moved to a model's trained blocks. The others follow from the feedback."""
    liking, choice, fitted = map(scorer.blocks.get, ("liking", "catalogue", "least_squares"))
    if data.liking and isinstance(liking, Liking):
        params = starting.resumed(state.params, liking.params(config), data.layout)
        totals = starting.warmed_up(state.optimizer_state, data.liking, scorer.shape, per_visit=2)
        state = state._replace(params=params, optimizer_state=totals)
    if data.catalogue and data.start and state.catalogue and isinstance(choice, Choice):
        params = starting.resumed(state.catalogue, choice.params(config), data.layout)
        params = starting.amid_neighbours(params, scorer.shape, data.start.scaled)
        totals = state.catalogue_optimizer_state
        totals = starting.warmed_up(totals, data.catalogue, scorer.shape, per_visit=100)
        state = state._replace(catalogue=params, catalogue_optimizer_state=totals)
    if data.least_squares and state.least_squares is not None and isinstance(fitted, LeastSquares):
        items = data.layout.columns
        scales = items.get(data.least_squares.column_scales)[: scorer.shape[1], None]
        factors = items.begin_with(state.least_squares, fitted.item_vectors * scales)
        state = state._replace(least_squares=factors)
    return state


def _widths(rank: int, data: Data) -> tuple[int, int, int]:
    """How the liking, least-squares and catalogue blocks share the rank. Each gets at least 1."""
    if data.catalogue is None:
        n_liking = rank if data.least_squares is None else max(rank // 4, 1)
        return n_liking, max(rank - n_liking, data.least_squares is not None), 0
    n_liking = 0 if data.liking is None else max(rank // 8, 1)
    n_fitted = max(rank // 4, 1)
    return n_liking, n_fitted * (data.least_squares is not None), max(rank - n_liking - n_fitted, 1)


def _to_host(params: Params, layout: Layout) -> Params:
    return Params(*map(Axis.get, (*layout, layout.columns), params))


@jax.jit
def _smoothed(params: Params, interest: DeviceMatrix) -> Params:
    """Turns each item halfway to the mean of its users, which steadies the rare ones."""
    users = unit(params.user_factors) / interest.row_scales[:, None]
    return params._replace(item_factors=unit(params.item_factors) + unit(interest.scaled.T @ users))


def _compiler_options(config: PairwiseConfig) -> dict[str, str | int]:
    options: dict[str, str | int] = {"xla_cpu_prefer_vector_width": 512}
    if not (isinstance(config, JPR) and config.block_weights["catalogue"]):
        # Without shared negatives, a batch is over sooner than a second thread takes to wake.
        options["xla_disable_hlo_passes"] = "cpu-parallel-task-assigner"
    return options


METHOD = Iterative(
    prepare=prepare,
    init=init,
    step=step,
    finish=finish,
    start_from=start_from,
    suggest=suggest,
    weigh=weigh,
    compiler_options=_compiler_options,
    takes_mesh=True,
    takes_shard=takes_shard,
    takes_optimizer=True,
    block_types=(
        Liking,
        Choice,
        LeastSquares,
        PastItems,
        Biases,
        Aspects,
        Recent,
        Following,
        Keywords,
        Embeddings,
    ),
)
