"""One epoch of stochastic descent on the ranking terms."""

import functools
from typing import Any

import jax
import jax.numpy as jnp

from jaxrec.methods.jpr.config import PairwiseConfig
from jaxrec.methods.jpr.data import Data, Sides
from jaxrec.methods.jpr.optimizers import RowOptimizer, rows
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
            positions = Factors(batch.users, batch.items, batch.items)
            losses[name], gradients = _gradients(carry[0], positions, batch, real, decay)
            if data.stiffness is not None:
                divisors = _for_rows(data.stiffness, positions, jnp.ones(real.shape))
                gradients = jax.tree.map(jnp.divide, gradients, divisors)
            carry = optimizer.update(*carry, positions, gradients)
        return carry, losses

    inputs = jnp.arange(batches), data.terms, bits
    (params, optimizer_state), losses = jax.lax.scan(update, (params, optimizer_state), inputs)
    return params, optimizer_state, jax.tree.map(jnp.sum, losses)


def _gradients(
    params: Factors, positions: Factors, batch: Batch, real: jax.Array, decay: Sides
) -> tuple[jax.Array, Factors]:
    """The batch's loss, and its penalised gradient for just the rows that it touches."""
    users, items, biases = gathered = jax.tree.map(rows, params, positions)
    # The last step of the chain rule is written out, and sums avoid `jnp.sum`: on CPUs that
    # halves the time.
    scores = jnp.matmul(users[None] * items, jnp.ones(users.shape[1]), precision=EXACT) + biases
    value, slopes = jax.value_and_grad(lambda s: jnp.where(real, batch.loss(s), 0).sum())(scores)
    k = len(items)
    for_users = functools.reduce(jnp.add, (slopes[n, :, None] * items[n] for n in range(k)))
    gradients = Factors(for_users, slopes[..., None] * users[None], slopes)
    rates = _for_rows(Sides(k * decay.users, decay.items), positions, 2.0 * real)
    return value, jax.tree.map(lambda g, rate, row: g + rate * row, gradients, rates, gathered)


def _for_rows(values: Sides, positions: Factors, scales: jax.Array) -> Factors:
    """Each touched row's value times its example's scale, shaped to broadcast against the row."""
    users = rows(values.users, positions.user_factors) * scales
    items = rows(values.items, positions.item_factors) * scales[None]
    return Factors(users[..., None], items[..., None], items)
