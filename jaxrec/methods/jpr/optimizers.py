"""Applying the gradients of a batch's rows to whole tables."""

from collections.abc import Callable
from typing import TYPE_CHECKING, Any, NamedTuple

import jax
import jax.numpy as jnp

from jaxrec.ops.scorers import Factors

if TYPE_CHECKING:
    import optax


class RowOptimizer(NamedTuple):
    """`update(params, state, positions, gradients)` gives the next params and state.

    `positions` holds each table's row numbers, which may repeat, and `gradients` those rows'.
    """

    init: Callable[[Factors], Any]
    update: Callable[[Factors, Any, Factors, Factors], tuple[Factors, Any]]


def choose(
    name: str, learning_rate: float, transformation: "optax.GradientTransformation | None"
) -> RowOptimizer:
    """A given optax transformation, or else the optimizer that the config names."""
    if transformation is not None:
        return _whole_tables(transformation)
    if name in ("sgd", "adagrad"):
        return (_sgd if name == "sgd" else _adagrad)(learning_rate)
    import optax  # It takes a while to import, and defines absl flags.

    return _whole_tables(getattr(optax, name)(learning_rate))


def users_only(optimizer: RowOptimizer) -> RowOptimizer:
    """Holds the items still."""

    def update(params: Factors, state: Any, positions: Factors, gradients: Factors) -> Any:
        moved, state = optimizer.update(params, state, positions, gradients)
        return params._replace(user_factors=moved.user_factors), state

    return RowOptimizer(optimizer.init, update)


def rows(table: jax.Array, positions: jax.Array) -> jax.Array:
    return table.at[positions].get(mode="promise_in_bounds", wrap_negative_indices=False)


def _add(table: jax.Array, positions: jax.Array, changes: jax.Array) -> jax.Array:
    return table.at[positions].add(changes, mode="promise_in_bounds", wrap_negative_indices=False)


def _sgd(learning_rate: float) -> RowOptimizer:
    def update(params: Factors, state: Any, positions: Factors, gradients: Factors) -> Any:
        changes = jax.tree.map(lambda gradient: -learning_rate * gradient, gradients)
        return jax.tree.map(_add, params, positions, changes), state

    return RowOptimizer(lambda params: (), update)


def _adagrad(learning_rate: float) -> RowOptimizer:
    """Adagrad with one accumulator a row, so that its state costs next to nothing."""

    def init(params: Factors) -> Factors:
        return jax.tree.map(lambda table: jnp.full(len(table), 0.1, table.dtype), params)

    def accumulate(total: jax.Array, positions: jax.Array, gradient: jax.Array) -> jax.Array:
        squares = gradient.reshape(*positions.shape, -1) ** 2
        return _add(total, positions, squares @ jnp.ones(squares.shape[-1]))

    def change(total: jax.Array, positions: jax.Array, gradient: jax.Array) -> jax.Array:
        rates = learning_rate * jax.lax.rsqrt(rows(total, positions))
        return -jnp.expand_dims(rates, range(rates.ndim, gradient.ndim)) * gradient

    def update(params: Factors, totals: Factors, positions: Factors, gradients: Factors) -> Any:
        totals = jax.tree.map(accumulate, totals, positions, gradients)
        changes = jax.tree.map(change, totals, positions, gradients)
        return jax.tree.map(_add, params, positions, changes), totals

    return RowOptimizer(init, update)


def _whole_tables(transformation: "optax.GradientTransformation") -> RowOptimizer:
    def update(params: Factors, state: Any, positions: Factors, gradients: Factors) -> Any:
        dense = jax.tree.map(_add, jax.tree.map(jnp.zeros_like, params), positions, gradients)
        changes, state = transformation.update(dense, state, params)
        return jax.tree.map(jnp.add, params, changes), state

    return RowOptimizer(transformation.init, update)
