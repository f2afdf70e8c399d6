"""The three solvers, for either objective."""

import functools
from typing import Any, Literal, NamedTuple

import jax
import jax.numpy as jnp

from jaxrec.methods.base import Optimizer
from jaxrec.methods.nmtf.config import FactorizationConfig
from jaxrec.methods.nmtf.objective import Observed, Params, Problem
from jaxrec.methods.nmtf.quadratics import MiddleQuadratic
from jaxrec.methods.nmtf.updates import multiplicative_updates

_SWEEPS_OF_A_SIDE = 30
# While the factors are still alike, S would merge them for good.
_EPOCHS_BEFORE_MIDDLE = 6
# A smaller rise in the loss may be rounding, which differs with the devices.
_ROUNDING = 4e-6


class State(NamedTuple):
    """The factors, their loss, and what the solver remembers: its momentum, or optax's state."""

    params: Params
    loss: jax.Array
    memory: Any


class _Momentum(NamedTuple):
    previous: Params
    streak: jax.Array
    epochs: jax.Array


def random_params(config: FactorizationConfig, problem: Problem, key: jax.Array) -> Params:
    """Positive factors whose product is smaller than the data, and whose columns overlap little."""
    layout, width = problem.layout, problem.frozen.shape[1] + config.n_free
    rank = config.rank if config.learns_middle else width

    def sample(key: jax.Array, shape: tuple[int, ...]) -> jax.Array:
        return jax.random.uniform(key, shape, jnp.float32) ** 8 + 1e-3

    for_rows, for_free, for_middle = (
        functools.partial(sample, k) for k in jax.random.split(key, 3)
    )
    size = jnp.sqrt(jnp.sqrt(problem.energy / jnp.maximum(problem.n_cells, 1)) / width)
    middle = None
    if config.learns_middle:
        # Each factor starts with its own columns of V, counted from the free end.
        own = jnp.arange(rank)[:, None] % width == jnp.arange(width)[None, ::-1] % rank
        middle = own + for_middle((rank, width)) / rank
    rows, free = layout.rows.draw(for_rows, rank), layout.columns.draw(for_free, config.n_free)
    sizes = layout.padded_shape if isinstance(problem, Observed) and config.biases else ()
    return Params(size * rows, middle, size * free, *(jnp.zeros(n, jnp.float32) for n in sizes))


def start(config: FactorizationConfig, params: Params, optimizer: Optimizer = None) -> State:
    """The state before the first epoch. Its loss is infinite, since none has been computed."""
    memory: Any = None
    if optimizer is not None or config.solver == "optax":
        memory = _transformation(config, optimizer).init(params)
    elif config.solver == "coordinate":
        memory = _Momentum(params, jnp.float32(0), jnp.int32(0))
    return State(params, jnp.float32(jnp.inf), memory)


# Accelerators would otherwise round the Gram matrices, and the loss could rise.
@jax.default_matmul_precision("highest")
def advance(
    config: FactorizationConfig, problem: Problem, state: State, optimizer: Optimizer = None
) -> State:
    """One epoch. A given optax transformation overrides the config's solver."""
    if optimizer is not None or config.solver == "optax":
        return _projected_step(config, problem, state, _transformation(config, optimizer))
    if config.solver == "coordinate":
        return _extrapolated_sweep(config, problem, state)
    params = _with_biases(config, problem, state.params, "row")
    params = _with_biases(config, problem, params, "column")
    params = multiplicative_updates(config, problem, params)
    return State(params, problem.loss(config, params), None)


@functools.partial(jax.jit, static_argnames="side")
@jax.default_matmul_precision("highest")
def solve_side(
    config: FactorizationConfig, problem: Problem, params: Params, side: Literal["row", "column"]
) -> Params:
    """Solves for the factors and biases of one side, with all else held still."""
    descend = _descend_rows if side == "row" else _descend_columns
    return jax.lax.fori_loop(0, _SWEEPS_OF_A_SIDE, lambda _, p: descend(config, problem, p), params)


def _sweep(config: FactorizationConfig, problem: Problem, params: Params) -> Params:
    """Block coordinate descent on U, then V2, then S."""
    params = _descend_columns(config, problem, _descend_rows(config, problem, params))
    if params.middle is None:
        return params
    quadratic = MiddleQuadratic(problem.in_user_factors(config, params), params.row_factors)
    return params._replace(middle=quadratic.descend(params.middle))


def _descend_rows(config: FactorizationConfig, problem: Problem, params: Params) -> Params:
    params = _with_biases(config, problem, params, "row")
    quadratic = problem.in_user_factors(config, params)
    if params.middle is not None:
        quadratic = quadratic.before(params.middle)
    return params._replace(row_factors=quadratic.descend(params.row_factors))


def _descend_columns(config: FactorizationConfig, problem: Problem, params: Params) -> Params:
    params = _with_biases(config, problem, params, "column")
    if not config.n_free:
        return params
    return params._replace(free=problem.in_free(config, params).descend(params.free))


def _with_biases(
    config: FactorizationConfig, problem: Problem, params: Params, side: str
) -> Params:
    if isinstance(problem, Observed) and config.biases:
        return problem.with_best_biases(config, params, side)
    return params


def _extrapolated_sweep(config: FactorizationConfig, problem: Problem, state: State) -> State:
    """Sweeps from a point further along the last move. If the loss rose, momentum starts anew."""
    previous, streak, epochs = state.memory
    reach = streak / (streak + 2)
    ahead = jax.tree.map(lambda now, then: now + reach * (now - then), state.params, previous)
    trial = _sweep(config, problem, _project(ahead))
    if trial.middle is not None and state.params.middle is not None:
        is_free = epochs >= _EPOCHS_BEFORE_MIDDLE
        trial = trial._replace(middle=jnp.where(is_free, trial.middle, state.params.middle))
    loss = problem.loss(config, trial)
    # A plain sweep can rise by rounding alone. Refusing it would end all progress.
    keep = (loss <= (1 + _ROUNDING) * state.loss) | (streak == 0)
    params = jax.tree.map(functools.partial(jnp.where, keep), trial, state.params)
    memory = _Momentum(state.params, jnp.where(keep, streak + 1, 0), epochs + 1)
    return State(params, jnp.where(keep, loss, state.loss), memory)


def _projected_step(
    config: FactorizationConfig, problem: Problem, state: State, transformation: Any
) -> State:
    gradients = jax.grad(functools.partial(problem.objective, config))(state.params)
    changes, memory = transformation.update(gradients, state.memory, state.params)
    params = _project(jax.tree.map(jnp.add, state.params, changes))
    return State(params, problem.loss(config, params), memory)


def _project(params: Params) -> Params:
    """Projects onto the non-negative factors. Biases may have either sign."""
    projected = jax.tree.map(lambda x: jnp.maximum(x, 0), params)
    return projected._replace(row_biases=params.row_biases, column_biases=params.column_biases)


def _transformation(config: FactorizationConfig, given: Optimizer) -> Any:
    if given is not None:
        return given
    import optax  # It takes a while to import, and defines absl flags.

    return getattr(optax, config.optimizer)(config.learning_rate)
