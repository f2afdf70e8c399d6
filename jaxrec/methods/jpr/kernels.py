"""A form of the examples' dot products that is tuned for CPUs, where it halves BPR's time.

XLA on CPUs is slow at batches of tiny matrix products, and at sums over short axes.
"""

import functools
import math

import jax
import jax.numpy as jnp


@jax.custom_vjp
def example_dots(users: jax.Array, items: jax.Array) -> jax.Array:
    """The dot products `[k, n]` of users `[n, rank]` with their items `[k, n, rank]`."""
    halves = jnp.split(users[None] * items, math.gcd(users.shape[1], 2), axis=-1)
    products = functools.reduce(jnp.add, halves)
    return jnp.matmul(products, jnp.ones_like(products[0, 0]), precision="highest")


def _backward(rows: tuple[jax.Array, jax.Array], gradients: jax.Array) -> tuple[jax.Array, ...]:
    users, items = rows
    each = (gradient[:, None] * item for gradient, item in zip(gradients, items, strict=True))
    return functools.reduce(jnp.add, each), gradients[..., None] * users[None]


example_dots.defvjp(lambda *rows: (example_dots(*rows), rows), _backward)
