"""One epoch of stochastic descent on the ranking terms."""

import functools
import math
import operator
from collections.abc import Iterable
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp

from jaxrec.methods.jpr.config import PairwiseConfig
from jaxrec.methods.jpr.data import Data
from jaxrec.methods.jpr.optimizers import Gradients, RowOptimizer, Sides, rows
from jaxrec.methods.jpr.terms import Batch
from jaxrec.ops.devices import COPIED, SPLIT
from jaxrec.ops.scorers import EXACT, Factors


class _Traits(NamedTuple):
    """For each user, or each item: a visit's share of its penalty, and any stiffness."""

    decay: jax.Array
    stiffness: jax.Array | None

    def at(self, positions: jax.Array) -> "_Traits":
        return jax.tree.map(lambda table: rows(table, positions), self)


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
    power = config.regularization_power - 1
    decay = (config.regularization * jnp.maximum(n, 1) ** power for n in data.visits)
    traits = Sides(*map(_Traits, decay, data.stiffness or (None, None)))
    layout, devices = data.layout, data.layout.devices
    bits = {}
    for n, (name, term) in enumerate(data.terms.items()):
        room, width = term.users.shape
        shape = room, devices.count * term.draws, width // devices.count
        bits[name] = devices.split(jax.random.bits(jax.random.fold_in(key, n), shape), axis=1)

    def of_own_users(own: Any, params: Factors, traits: Sides, shared: Any) -> Any:
        """A device's part of a batch. All devices then get every part's gradients."""
        (term, bits, size, pool), (config, number, n_batches) = own, shared
        batch = term.batch(config, pool, bits)
        real = jnp.arange(len(batch.users)) * n_batches + number < size[0]
        loss, gradients = _gradients(params, batch, real, traits)
        users = batch.users + devices.number() * layout.rows.share
        return devices.gather((loss, gradients._replace(positions=Sides(users, batch.items))))

    takes = SPLIT, Factors(SPLIT, COPIED, COPIED), Sides(SPLIT, COPIED), COPIED
    of_all_users = devices.each(of_own_users, takes, COPIED)

    def update(number: jax.Array, carry: Any) -> Any:
        params, optimizer_state, losses = carry
        for name, term in data.terms.items():
            examples = jax.tree.map(operator.itemgetter(number), (term, bits[name]))
            own, shared = (*examples, data.sizes[name], data.pool), (config, number, data.n_batches)
            loss, gradients = of_all_users(own, params, traits, shared)
            params, optimizer_state = optimizer.update(params, optimizer_state, gradients)
            losses = losses | {name: losses[name] + loss.sum()}
        return *layout.arrange((params, optimizer_state)), losses

    losses = dict.fromkeys(data.terms, jnp.zeros((), params.item_biases.dtype))
    return jax.lax.fori_loop(0, data.n_batches, update, (params, optimizer_state, losses))


def _gradients(
    params: Factors, batch: Batch, real: jax.Array, traits: Sides
) -> tuple[jax.Array, Gradients]:
    """The batch's loss, and its penalised gradient for just the rows that it touches."""
    positions = Sides(batch.users, batch.items)
    users, items, biases = gathered = jax.tree.map(rows, params, Factors(*positions, batch.items))
    # The last step of the chain rule is written out, and sums avoid `jnp.sum`: on CPUs that
    # halves the time.
    halves = _total(jnp.split(users[None] * items, math.gcd(users.shape[1], 2), axis=-1))
    scores = jnp.matmul(halves, jnp.ones_like(halves[0, 0]), precision=EXACT) + biases
    loss, slopes = jax.value_and_grad(lambda s: jnp.where(real, batch.loss(s), 0).sum())(scores)
    slopes = jnp.where(real[None], slopes, 0)
    for_users = _total(slope[:, None] * item for slope, item in zip(slopes, items, strict=True))
    values = Factors(for_users, slopes[..., None] * users[None], slopes)

    decay, stiffness = map(Sides, *map(_Traits.at, traits, positions))
    pulls = Sides(2 * len(items) * real * decay.users, 2 * real[None] * decay.items)
    values = jax.tree.map(
        lambda g, pull, row: g + pull * row, values, pulls.like_factors(), gathered
    )
    sizes = Sides(_total(slopes**2) + pulls.users**2, slopes**2 + pulls.items**2)
    if stiffness.users is not None:
        values = jax.tree.map(jnp.divide, values, stiffness.like_factors())
        sizes = jax.tree.map(lambda size, divisor: size / divisor**2, sizes, stiffness)
    return loss, Gradients(positions, values, sizes)


def _total(arrays: Iterable[jax.Array]) -> jax.Array:
    return functools.reduce(jnp.add, arrays)
