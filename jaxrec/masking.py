"""Masks and reductions, as the losses and metrics share them."""

from collections.abc import Callable

import jax
import jax.numpy as jnp
from jax.typing import ArrayLike

ReduceFn = Callable[..., jax.Array] | None


def masked(values: ArrayLike, where: ArrayLike | None) -> jax.Array:
    """Floats, with zeros where masked. Masking the inputs keeps NaN out of the gradients too."""
    values = jnp.asarray(values)
    if values.dtype != (dtype := jnp.promote_types(values.dtype, jnp.float32)):
        values = values.astype(dtype)  # A needless cast would let a Python float widen the rest.
    return values if where is None else jnp.where(jnp.asarray(where), values, 0)


def reduce(
    values: jax.Array, where: ArrayLike | None, weights: ArrayLike | None, reduce_fn: ReduceFn
) -> jax.Array:
    """Weighs the values, and reduces those that are not masked. With none left, the result is 0."""
    if weights is not None:
        values = jnp.multiply(*jnp.broadcast_arrays(values, masked(weights, where)))
    values = masked(values, where)
    if reduce_fn is None:
        return values
    if where is None:
        return reduce_fn(values)
    where = jnp.broadcast_to(jnp.asarray(where, bool), values.shape)
    return reduce_fn(values, where=where | ~where.any())
