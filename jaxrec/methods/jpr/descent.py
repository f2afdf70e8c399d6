"""One epoch of stochastic descent on the ranking terms."""

import functools
import math
from collections.abc import Iterable
from typing import Any

import jax
import jax.numpy as jnp

from jaxrec.methods.jpr.config import PairwiseConfig
from jaxrec.methods.jpr.data import Data
from jaxrec.methods.jpr.optimizers import Gradients, RowOptimizer, Sides, rows
from jaxrec.methods.jpr.terms import Batch
from jaxrec.ops.scorers import EXACT, Factors


def descend(
    config: PairwiseConfig,
    params: Factors,
    optimizer_state: Any,
    data: Data,
    key: jax.Array,
    optimizer: RowOptimizer,
) -> tuple[Factors, Any, dict[str, jax.Array]]:
    """Alternates between the terms, a batch of each at a time. Also gives each term's total."""
    if not data.terms:
        return params, optimizer_state, {}
    # Each visit to a row pays its share of that row's penalty.
    power = config.regularization_power - 1
    decay = Sides(*(config.regularization * jnp.maximum(n, 1) ** power for n in data.visits))
    batches = len(next(iter(data.terms.values())).users)
    bits = {
        name: jax.random.bits(
            jax.random.fold_in(key, n), (batches, term.draws, term.users.shape[1])
        )
        for n, (name, term) in enumerate(data.terms.items())
    }

    def update(carry: tuple[Factors, Any], inputs: Any) -> tuple[tuple[Factors, Any], Any]:
        number, terms, bits = inputs
        losses = {}
        for name, term in terms.items():
            batch = term.batch(config, data.pool, bits[name])
            real = jnp.arange(len(batch.users)) * batches + number < data.sizes[name]
            losses[name], gradients = _gradients(carry[0], batch, real, decay)
            if data.stiffness is not None:
                gradients = _softened(gradients, data.stiffness)
            carry = optimizer.update(*carry, gradients)
        return carry, losses

    inputs = jnp.arange(batches), data.terms, bits
    (params, optimizer_state), losses = jax.lax.scan(update, (params, optimizer_state), inputs)
    return params, optimizer_state, jax.tree.map(jnp.sum, losses)


def _gradients(
    params: Factors, batch: Batch, real: jax.Array, decay: Sides
) -> tuple[jax.Array, Gradients]:
    """The batch's loss, and its penalised gradient for just the rows that it touches."""
    positions = Sides(batch.users, batch.items)
    users, items, biases = gathered = jax.tree.map(rows, params, Factors(*positions, batch.items))
    # The last step of the chain rule is written out, and sums avoid `jnp.sum`: on CPUs that
    # halves the time.
    halves = _total(jnp.split(users[None] * items, math.gcd(users.shape[1], 2), axis=-1))
    scores = jnp.matmul(halves, jnp.ones_like(halves[0, 0]), precision=EXACT) + biases
    loss, slopes = jax.value_and_grad(lambda s: jnp.where(real, batch.loss(s), 0).sum())(scores)
    for_users = _total(slope[:, None] * item for slope, item in zip(slopes, items, strict=True))
    values = Factors(for_users, slopes[..., None] * users[None], slopes)

    of_users, of_items = map(rows, decay, positions)
    pulls = Sides(2 * len(items) * real * of_users, 2 * real[None] * of_items)
    values = jax.tree.map(
        lambda g, pull, row: g + pull * row, values, pulls.like_factors(), gathered
    )
    sizes = Sides(_total(slopes**2) + pulls.users**2, slopes**2 + pulls.items**2)
    return loss, Gradients(positions, values, sizes)


def _softened(gradients: Gradients, stiffness: Sides) -> Gradients:
    positions, values, sizes = gradients
    divisors = jax.tree.map(rows, stiffness, positions)
    values = jax.tree.map(jnp.divide, values, divisors.like_factors())
    return Gradients(positions, values, jax.tree.map(lambda s, d: s / d**2, sizes, divisors))


def _total(arrays: Iterable[jax.Array]) -> jax.Array:
    return functools.reduce(jnp.add, arrays)
