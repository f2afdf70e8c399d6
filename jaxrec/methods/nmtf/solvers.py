"""The three solvers, for either objective."""

import functools
from collections.abc import Callable
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp

from jaxrec.methods.nmtf.config import FactorizationConfig
from jaxrec.methods.nmtf.problems import Observed, Params, Problem
from jaxrec.ops.nonnegative import bounded_steps, multiplicative_step

Update = Callable[[Any, jax.Array], jax.Array]
_SETTLING_SWEEPS = 30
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


def _exactly(function: Callable[..., Any]) -> Callable[..., Any]:
    """Accelerators would otherwise round the Gram matrices, and the loss could rise."""

    @functools.wraps(function)
    def exact(*arguments: Any, **options: Any) -> Any:
        with jax.default_matmul_precision("highest"):
            return function(*arguments, **options)

    return exact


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
    sizes = layout.shape if isinstance(problem, Observed) and config.biases else ()
    return Params(size * rows, middle, size * free, *(jnp.zeros(n, jnp.float32) for n in sizes))


def start(config: FactorizationConfig, params: Params, optimizer: Any = None) -> State:
    """The state before the first epoch. Its loss is infinite, since none has been computed."""
    memory: Any = None
    if optimizer is not None or config.solver == "optax":
        memory = _transformation(config, optimizer).init(params)
    elif config.solver == "coordinate":
        memory = _Momentum(params, jnp.float32(0), jnp.int32(0))
    return State(params, jnp.float32(jnp.inf), memory)


@_exactly
def advance(
    config: FactorizationConfig, problem: Problem, state: State, optimizer: Any = None
) -> State:
    """One epoch. A given optax transformation overrides the config's solver."""
    if optimizer is not None or config.solver == "optax":
        return _projected_step(config, problem, state, _transformation(config, optimizer))
    if config.solver == "coordinate":
        return _extrapolated_sweep(config, problem, state)
    params = _sweep(config, problem, state.params, multiplicative_step)
    return State(params, problem.loss(config, params), None)


@functools.partial(jax.jit, static_argnames="side")
@_exactly
def settle(config: FactorizationConfig, problem: Problem, params: Params, side: str) -> Params:
    """Solves for the "rows" or the "columns", with all else held still."""
    update = _update_rows if side == "rows" else _update_columns
    return jax.lax.fori_loop(
        0, _SETTLING_SWEEPS, lambda _, params: update(config, problem, params, _descend), params
    )


def _sweep(config: FactorizationConfig, problem: Problem, params: Params, update: Update) -> Params:
    """U, then V2, then S, as published."""
    params = _update_rows(config, problem, params, update)
    params = _update_columns(config, problem, params, update)
    if params.middle is None:
        return params
    quadratic = _MiddleQuadratic(problem.for_tastes(config, params), params.row_factors)
    middle = update(quadratic, params.middle.reshape(1, -1))
    return params._replace(middle=middle.reshape(params.middle.shape))


def _update_rows(config: FactorizationConfig, problem: Any, params: Params, update: Update) -> Any:
    if params.row_biases is not None:
        params = params._replace(row_biases=problem.best_row_biases(config, params))
    quadratic = problem.for_tastes(config, params)
    if params.middle is not None:
        quadratic = quadratic.before(params.middle)
    return params._replace(row_factors=update(quadratic, params.row_factors))


def _update_columns(
    config: FactorizationConfig, problem: Any, params: Params, update: Update
) -> Any:
    if params.column_biases is not None:
        params = params._replace(column_biases=problem.best_column_biases(config, params))
    if not config.n_free:
        return params
    return params._replace(free=update(problem.for_free(config, params), params.free))


def _descend(quadratic: Any, x: jax.Array) -> jax.Array:
    return quadratic.descend(x)


class _MiddleQuadratic(NamedTuple):
    """The loss in the tastes U S as a function of S, whose entries make one row."""

    of_tastes: Any
    rows: jax.Array
    push: float = 0.0

    @property
    def pull(self) -> jax.Array:
        return (self.rows.T @ self.of_tastes.pull).reshape(1, -1)

    def curve(self, x: jax.Array) -> jax.Array:
        tastes = self.rows @ x.reshape(self.rows.shape[1], -1)
        return (self.rows.T @ self.of_tastes.curve(tastes)).reshape(1, -1)

    def diagonal(self) -> jax.Array:
        each = jnp.broadcast_to(self.of_tastes.diagonal(), self.of_tastes.pull.shape)
        return (self.rows.T**2 @ each).reshape(1, -1)

    def descend(self, x: jax.Array) -> jax.Array:
        return bounded_steps(self, x, 2)


def _extrapolated_sweep(config: FactorizationConfig, problem: Problem, state: State) -> State:
    """Sweeps from a point further along the last move. If the loss rose, momentum starts anew."""
    previous, streak, epochs = state.memory
    reach = streak / (streak + 2)
    ahead = jax.tree.map(lambda now, then: now + reach * (now - then), state.params, previous)
    trial = _sweep(config, problem, _project(ahead), _descend)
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
    """Onto the non-negative factors. Biases may have either sign."""
    projected = jax.tree.map(lambda x: jnp.maximum(x, 0), params)
    return projected._replace(row_biases=params.row_biases, column_biases=params.column_biases)


def _transformation(config: FactorizationConfig, given: Any) -> Any:
    if given is not None:
        return given
    import optax  # It takes a while to import, and defines absl flags.

    return getattr(optax, config.optimizer)(config.learning_rate)
