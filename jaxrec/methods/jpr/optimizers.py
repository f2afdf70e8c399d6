"""Applying the gradients of a batch's rows to whole tables."""

import math
from collections.abc import Callable
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp

from jaxrec.methods.base import Optimizer
from jaxrec.sharding import REPLICATED, SHARDED, on_cpu


class Params(NamedTuple):
    """The tables of a block that the ranking losses train, or something for each of them."""

    user_factors: Any
    item_factors: Any
    item_biases: Any


class Sides(NamedTuple):
    """Something for the users, and something for the items."""

    users: Any
    items: Any

    def like_params(self) -> Params:
        """A number for each row, shaped to broadcast against that row in each table."""
        return Params(self.users[..., None], self.items[..., None], self.items)


PARAMS_SPECS, SIDES_SPECS = Params(SHARDED, REPLICATED, REPLICATED), Sides(SHARDED, REPLICATED)


class Gradients(NamedTuple):
    """The gradients of some rows.

    Attributes:
        positions: the rows' numbers, which may repeat.
        values: their gradients.
        squares: the squared size of each, which Adagrad accumulates.
    """

    positions: Sides
    values: Params
    squares: Sides


class RowOptimizer(NamedTuple):
    """Like an optax transformation, but it takes the gradients of some rows, and applies them."""

    init: Callable[[Params], Any]
    update: Callable[[Params, Any, Gradients], tuple[Params, Any]]


def named(name: str, learning_rate: float, transformation: Optimizer) -> RowOptimizer:
    """A given optax transformation, or else the optimizer that the config names."""
    if transformation is not None:
        return _whole_tables(transformation)
    if name in ("sgd", "adagrad"):
        return (_sgd if name == "sgd" else _adagrad)(learning_rate)
    import optax  # It takes a while to import, and defines absl flags.

    return _whole_tables(getattr(optax, name)(learning_rate))


def penalised(gradients: Gradients, params: Params, strengths: Sides) -> Gradients:
    """The gradients, with that of an L2 penalty of strength |row|^2 / 2 added for each row."""
    values = jax.tree.map(
        lambda gradient, strength, row: gradient + strength * row,
        gradients.values,
        strengths.like_params(),
        params,
    )
    squares = jax.tree.map(
        lambda square, strength: square + strength**2, gradients.squares, strengths
    )
    return Gradients(gradients.positions, values, squares)


def preconditioned(gradients: Gradients, divisors: Sides) -> Gradients:
    """The gradients, each divided by a constant of its row."""
    values = jax.tree.map(jnp.divide, gradients.values, divisors.like_params())
    squares = jax.tree.map(lambda square, divisor: square / divisor**2, gradients.squares, divisors)
    return Gradients(gradients.positions, values, squares)


def users_only(optimizer: RowOptimizer) -> RowOptimizer:
    """The same optimizer, with the items held still."""

    def update(params: Params, state: Any, gradients: Gradients) -> tuple[Params, Any]:
        moved, state = optimizer.update(params, state, gradients)
        return params._replace(user_factors=moved.user_factors), state

    return RowOptimizer(optimizer.init, update)


def rows(table: jax.Array, positions: jax.Array) -> jax.Array:
    """`table[positions]`, for positions that are known to be in range."""
    folded = table
    if on_cpu() and table.ndim > 1:  # XLA copies a flat row number by number, a folded one at once.
        folded = table.reshape(len(table), -1, math.gcd(table.shape[1], 8))
    found = folded.at[positions].get(mode="promise_in_bounds", wrap_negative_indices=False)
    return found.reshape(positions.shape + table.shape[1:])


def _add(table: jax.Array, positions: jax.Array, changes: jax.Array) -> jax.Array:
    return table.at[positions].add(changes, mode="promise_in_bounds", wrap_negative_indices=False)


def _add_rows(tables: Params, positions: Sides, changes: Params) -> Params:
    return jax.tree.map(_add, tables, Params(*positions, positions.items), changes)


def _sgd(learning_rate: float) -> RowOptimizer:
    def update(params: Params, state: Any, gradients: Gradients) -> tuple[Params, Any]:
        changes = jax.tree.map(lambda gradient: -learning_rate * gradient, gradients.values)
        return _add_rows(params, gradients.positions, changes), state

    return RowOptimizer(lambda params: (), update)


def _adagrad(learning_rate: float) -> RowOptimizer:
    """Row-wise Adagrad, which has one accumulator for each user and item."""

    def init(params: Params) -> Sides:
        return Sides(*(jnp.full(len(table), 0.1, jnp.float32) for table in params[:2]))

    def update(params: Params, totals: Sides, gradients: Gradients) -> tuple[Params, Any]:
        positions, values, squares = gradients
        totals = jax.tree.map(_add, totals, positions, squares)
        rates = Sides(*(learning_rate * jax.lax.rsqrt(t) for t in map(rows, totals, positions)))
        changes = jax.tree.map(lambda rate, value: -rate * value, rates.like_params(), values)
        return _add_rows(params, positions, changes), totals

    return RowOptimizer(init, update)


def _whole_tables(transformation: Any) -> RowOptimizer:
    def update(params: Params, state: Any, gradients: Gradients) -> tuple[Params, Any]:
        zeros = jax.tree.map(jnp.zeros_like, params)
        dense = _add_rows(zeros, gradients.positions, gradients.values)
        changes, state = transformation.update(dense, state, params)
        return jax.tree.map(jnp.add, params, changes), state

    return RowOptimizer(transformation.init, update)
