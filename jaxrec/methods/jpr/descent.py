"""One epoch of stochastic descent on one block's terms."""

import functools
import operator
from collections.abc import Callable
from typing import Any

import jax
import jax.numpy as jnp

from jaxrec.methods.jpr import optimizers
from jaxrec.methods.jpr.config import PairwiseConfig
from jaxrec.methods.jpr.examples import Examples, group_size
from jaxrec.methods.jpr.objective import Batch, Rows, ScoreFunction, objective
from jaxrec.methods.jpr.optimizers import (
    PARAMS_SPECS,
    SIDES_SPECS,
    Gradients,
    Params,
    RowOptimizer,
    Sides,
    rows,
)
from jaxrec.methods.jpr.sampling import Term
from jaxrec.sharding import REPLICATED, SHARDED, on_cpu

# Of a batch's examples, the parameters, the penalties, the preconditioner and the rest.
_SPECS = SHARDED, PARAMS_SPECS, SIDES_SPECS, SIDES_SPECS, REPLICATED


def descend(
    config: PairwiseConfig,
    score: ScoreFunction,
    params: Params,
    optimizer_state: Any,
    examples: Examples,
    key: jax.Array,
    optimizer: RowOptimizer,
) -> tuple[Params, Any, dict[str, jax.Array]]:
    """Alternates between the terms, a batch of each at a time. Also gives each term's total."""
    estimators = {
        name: _estimator(config, score, examples, name, jax.random.fold_in(key, n))
        for n, name in enumerate(examples.terms)
    }

    def update(number: jax.Array, carry: Any) -> Any:
        params, optimizer_state, losses = carry
        for name, estimate in estimators.items():
            loss, gradients = estimate(params, number)
            params, optimizer_state = optimizer.update(params, optimizer_state, gradients)
            losses = losses | {name: losses[name] + loss.sum()}
        carry = params, optimizer_state, losses
        return examples.layout.devices.partition(carry, PARAMS_SPECS, SIDES_SPECS)

    losses = dict.fromkeys(examples.terms, jnp.zeros((), params.item_biases.dtype))
    # An accelerator's batches have no padding, since the host would drive a loop of traced length.
    n_batches = examples.n_batches if on_cpu() else len(next(iter(examples.terms.values())).users)
    carry = jax.lax.fori_loop(0, n_batches, update, (params, optimizer_state, losses))
    return examples.layout.devices.reconcile(carry, PARAMS_SPECS, SIDES_SPECS)


def _estimator(
    config: PairwiseConfig, score: ScoreFunction, examples: Examples, name: str, key: jax.Array
) -> Callable[[Params, jax.Array], tuple[jax.Array, Gradients]]:
    """From the parameters and a batch's number to that batch's loss and gradients.

    Each device works on the examples of its own users, and then gets those of all the others.
    """
    term, users, devices = examples.terms[name], examples.layout.rows, examples.layout.devices
    n_batches, width = term.users.shape[0], term.users.shape[1] // devices.count
    group = group_size(config, width, devices)
    shape = n_batches, devices.count * term.draws(config, group), width  # type: ignore[arg-type]
    bits = devices.shard(jax.random.bits(key, shape, jnp.uint32), axis=1)
    power = config.regularization_power - 1
    penalties = Sides(*(config.regularization * n.clip(1) ** power for n in examples.visits))

    def on_device(own: Any, params: Params, penalties: Sides, divisors: Sides, shared: Any) -> Any:
        (term, bits, size, pool), (config, number, n_batches) = own, shared

        def on_group(term: Term, bits: jax.Array, real: jax.Array) -> tuple[jax.Array, Gradients]:
            batch = term.batch(config, pool, bits.T)

            def total(gathered: Rows) -> jax.Array:
                return jnp.where(real, objective(config, score, gathered, batch), 0).sum()

            if batch.negatives is None:
                return _penalised_gradients(total, params, batch, real, penalties)
            return _shared_gradients(total, params, batch, batch.negatives)

        real = jnp.arange(width) * n_batches + number < size[0]
        loss, gradients = _for_each_group(on_group, group, term, bits.T, real)
        if divisors.users is not None:
            at_rows = jax.tree.map(rows, divisors, gradients.positions)
            gradients = optimizers.preconditioned(gradients, at_rows)
        users_at = gradients.positions.users + devices.index() * users.shard_size
        positions = gradients.positions._replace(users=users_at)
        return devices.all_gather((loss, gradients._replace(positions=positions)))

    def estimate(params: Params, number: jax.Array) -> tuple[jax.Array, Gradients]:
        own = jax.tree.map(operator.itemgetter(number), (term, bits))
        return devices.shard_map(on_device, _SPECS, REPLICATED)(
            (*own, examples.sizes[name], examples.pool),
            params,
            penalties,
            examples.preconditioner or Sides(None, None),
            (config, number, examples.n_batches),
        )

    return estimate


def _for_each_group(function: Callable[..., Any], size: int, *examples: Any) -> Any:
    """The function of all the examples, or if they are more than `size`, of each such group."""
    if len(jax.tree.leaves(examples)[0]) == size:
        return function(*examples)
    return jax.vmap(function)(
        *jax.tree.map(lambda x: x.reshape(len(x) // size, size, *x.shape[1:]), examples)
    )


def _penalised_gradients(
    total: Callable[[Rows], jax.Array],
    params: Params,
    batch: Batch,
    real: jax.Array,
    penalties: Sides,
) -> tuple[jax.Array, Gradients]:
    """The loss and its gradient for a block with biases. Adagrad follows the score gradients."""
    positions = Sides(batch.users, batch.items)
    gathered = jax.tree.map(rows, params, Params(*positions, batch.items))
    loss, found = jax.value_and_grad(total)(Rows(*gathered))
    squares = found.biases**2  # A bias's gradient is its score's.
    of_users = functools.reduce(jnp.add, squares)
    gradients = Gradients(positions, Params(*found[:3]), Sides(of_users, squares))
    of_users, of_items = jax.tree.map(rows, penalties, positions)
    strengths = Sides(2 * len(batch.items) * real * of_users, 2 * real[None] * of_items)
    return loss, optimizers.penalised(gradients, gathered, strengths)


def _shared_gradients(
    total: Callable[[Rows], jax.Array], params: Params, batch: Batch, negatives: jax.Array
) -> tuple[jax.Array, Gradients]:
    """The loss and its gradient against shared negatives. Adagrad follows its rows' norms."""
    users, items, _ = params
    gathered = Rows(rows(users, batch.users), rows(items, batch.items), 0.0, rows(items, negatives))
    loss, found = jax.value_and_grad(total)(gathered)
    positions = Sides(batch.users, jnp.concatenate([batch.items.ravel(), negatives]))
    of_items = jnp.concatenate([found.items.reshape(-1, items.shape[1]), found.negatives])
    values = Params(found.users, of_items, jnp.zeros_like(of_items[:, 0]))
    return loss, Gradients(positions, values, Sides(*((v**2).sum(1) for v in values[:2])))
