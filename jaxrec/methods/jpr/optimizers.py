"""Applying the gradients of a batch's rows to whole tables."""

import math
from collections.abc import Callable
from typing import TYPE_CHECKING, Any, NamedTuple

import jax
import jax.numpy as jnp

from jaxrec.ops.scorers import Factors

if TYPE_CHECKING:
    import optax


class Sides(NamedTuple):
    """Something for the users, and something for the items."""

    users: Any
    items: Any

    def like_factors(self) -> Factors:
        """A number for each row, shaped to broadcast against that row in each table."""
        return Factors(self.users[..., None], self.items[..., None], self.items)


class Gradients(NamedTuple):
    """The gradients of some rows.

    Attributes:
        positions: the rows' numbers, which may repeat.
        values: their gradients.
        squares: the size of each, as Adagrad adds it up.
    """

    positions: Sides
    values: Factors
    squares: Sides


class RowOptimizer(NamedTuple):
    init: Callable[[Factors], Any]
    update: Callable[[Factors, Any, Gradients], tuple[Factors, Any]]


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


def penalised(gradients: Gradients, params: Factors, strengths: Sides) -> Gradients:
    """With the gradient of strength |row|^2 / 2 added for each row."""
    values = jax.tree.map(
        lambda gradient, strength, row: gradient + strength * row,
        gradients.values,
        strengths.like_factors(),
        params,
    )
    squares = jax.tree.map(
        lambda square, strength: square + strength**2, gradients.squares, strengths
    )
    return Gradients(gradients.positions, values, squares)


def preconditioned(gradients: Gradients, divisors: Sides) -> Gradients:
    """With each row's gradient divided by a constant of its own."""
    values = jax.tree.map(jnp.divide, gradients.values, divisors.like_factors())
    squares = jax.tree.map(lambda square, divisor: square / divisor**2, gradients.squares, divisors)
    return Gradients(gradients.positions, values, squares)


def users_only(optimizer: RowOptimizer) -> RowOptimizer:
    """Holds the items still."""

    def update(params: Factors, state: Any, gradients: Gradients) -> tuple[Factors, Any]:
        moved, state = optimizer.update(params, state, gradients)
        return params._replace(user_factors=moved.user_factors), state

    return RowOptimizer(optimizer.init, update)


def rows(table: jax.Array, positions: jax.Array) -> jax.Array:
    # XLA on CPUs copies a flat row one number at a time, and a folded row as a block.
    folded = table.reshape(len(table), -1, math.gcd(table.shape[1], 8)) if table.ndim > 1 else table
    found = folded.at[positions].get(mode="promise_in_bounds", wrap_negative_indices=False)
    return found.reshape(positions.shape + table.shape[1:])


def _add(table: jax.Array, positions: jax.Array, changes: jax.Array) -> jax.Array:
    return table.at[positions].add(changes, mode="promise_in_bounds", wrap_negative_indices=False)


def _add_rows(tables: Factors, positions: Sides, changes: Factors) -> Factors:
    return jax.tree.map(_add, tables, Factors(*positions, positions.items), changes)


def _sgd(learning_rate: float) -> RowOptimizer:
    def update(params: Factors, state: Any, gradients: Gradients) -> tuple[Factors, Any]:
        changes = jax.tree.map(lambda gradient: -learning_rate * gradient, gradients.values)
        return _add_rows(params, gradients.positions, changes), state

    return RowOptimizer(lambda params: (), update)


def _adagrad(learning_rate: float) -> RowOptimizer:
    """Adagrad with one accumulator for each user and item, which costs next to nothing."""

    def init(params: Factors) -> Sides:
        return Sides(*(jnp.full(size, 0.1, jnp.float32) for size in params.shape))

    def update(params: Factors, totals: Sides, gradients: Gradients) -> tuple[Factors, Any]:
        positions, values, squares = gradients
        totals = jax.tree.map(_add, totals, positions, squares)
        rates = Sides(*(learning_rate * jax.lax.rsqrt(t) for t in map(rows, totals, positions)))
        changes = jax.tree.map(lambda rate, value: -rate * value, rates.like_factors(), values)
        return _add_rows(params, positions, changes), totals

    return RowOptimizer(init, update)


def _whole_tables(transformation: "optax.GradientTransformation") -> RowOptimizer:
    def update(params: Factors, state: Any, gradients: Gradients) -> tuple[Factors, Any]:
        zeros = jax.tree.map(jnp.zeros_like, params)
        dense = _add_rows(zeros, gradients.positions, gradients.values)
        changes, state = transformation.update(dense, state, params)
        return jax.tree.map(jnp.add, params, changes), state

    return RowOptimizer(transformation.init, update)
