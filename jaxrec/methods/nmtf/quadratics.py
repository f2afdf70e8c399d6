"""The loss as a quadratic in one factor, and steps that lower it and keep the factor non-negative.

Each row x of the factor has the loss x H x' - 2 x . b, with a positive semidefinite Hessian H and
a linear term b. No step raises it, and none has a rate to tune.
"""

from typing import NamedTuple, Protocol

import jax
import jax.numpy as jnp

from jaxrec.methods.nmtf.cells import Cells
from jaxrec.sharding import REPLICATED, Axis, on_cpu

_BLOCK = 16
_NUMBERS_AT_ONCE = 2**20
_TINY = 1e-30
_HEADROOM = 0.01


class Quadratic(Protocol):
    """A convex quadratic in each row of a matrix of variables."""

    @property
    def linear(self) -> jax.Array:
        """The linear term b, as `[rows, variables]`."""

    def hvp(self, x: jax.Array) -> jax.Array:
        """The Hessian-vector product x H, row by row."""

    def diagonal(self) -> jax.Array:
        """The diagonal of each row's H, or of the H that they share as `[1, variables]`."""


class SharedQuadratic(NamedTuple):
    """A quadratic whose rows all have the same H, as when every cell counts."""

    rows: Axis
    gram: jax.Array
    linear: jax.Array

    def hvp(self, x: jax.Array) -> jax.Array:
        return x @ self.gram

    def diagonal(self) -> jax.Array:
        return jnp.diag(self.gram)[None]

    def descend(self, x: jax.Array) -> jax.Array:
        own = self.rows.spec
        sweep = self.rows.devices.shard_map(coordinate_sweep, (REPLICATED, own, own), own)
        return sweep(self.gram, self.linear, x)

    def before(self, middle: jax.Array) -> "SharedQuadratic":
        """The same loss as a function of U, where the variables are U S."""
        return SharedQuadratic(self.rows, middle @ self.gram @ middle.T, self.linear @ middle.T)


class RowQuadratic(NamedTuple):
    """A quadratic in which each row's H comes from its own cells, and is never formed."""

    cells: Cells
    other: jax.Array
    penalties: jax.Array
    linear: jax.Array
    middle: jax.Array | None = None

    def hvp(self, x: jax.Array) -> jax.Array:
        x = x if self.middle is None else x @ self.middle
        product = self.cells.holding(self.cells.product(x, self.other)) @ self.other
        product += self.penalties * x
        return product if self.middle is None else product @ self.middle.T

    def diagonal(self) -> jax.Array:
        other, penalties = self.other, self.penalties
        if self.middle is not None:
            other, penalties = other @ self.middle.T, penalties @ self.middle.T**2
        return self.cells.holding(jnp.ones_like(self.cells.values)) @ other**2 + penalties

    def descend(self, x: jax.Array) -> jax.Array:
        return line_steps(self, x, 2)

    def before(self, middle: jax.Array) -> "RowQuadratic":
        """The same loss as a function of U, where the variables are U S."""
        return self._replace(linear=self.linear @ middle.T, middle=middle)


class MiddleQuadratic(NamedTuple):
    """A quadratic in U S as a function of S, whose entries make one row."""

    in_product: Quadratic
    u: jax.Array

    @property
    def linear(self) -> jax.Array:
        return (self.u.T @ self.in_product.linear).reshape(1, -1)

    def hvp(self, x: jax.Array) -> jax.Array:
        product = self.u @ x.reshape(self.u.shape[1], -1)
        return (self.u.T @ self.in_product.hvp(product)).reshape(1, -1)

    def diagonal(self) -> jax.Array:
        each = jnp.broadcast_to(self.in_product.diagonal(), self.in_product.linear.shape)
        return (self.u.T**2 @ each).reshape(1, -1)

    def descend(self, s: jax.Array) -> jax.Array:
        return bounded_steps(self, s.reshape(1, -1), 2).reshape(s.shape)


def bounded_steps(quadratic: Quadratic, x: jax.Array, count: int) -> jax.Array:
    """Steps under a diagonal bound on an H with no negative entry: H <= diag(H v / v) if v > 0.

    With v = x the first would be the multiplicative update. A little more lets x leave zero.
    Where a row has thousands of variables, `line_steps` zigzags and magnifies rounding instead.
    """
    scales = jnp.sqrt(jnp.maximum(quadratic.diagonal(), _TINY))
    typical = jnp.maximum(jnp.mean(x * scales, 1, keepdims=True), _TINY)
    v = (x * scales / typical + _HEADROOM) / scales
    bound, linear = jnp.maximum(quadratic.hvp(v) / v, _TINY), quadratic.linear
    return jax.lax.fori_loop(
        0, count, lambda _, x: jnp.maximum(x + (linear - quadratic.hvp(x)) / bound, 0), x
    )


def line_steps(quadratic: Quadratic, x: jax.Array, count: int) -> jax.Array:
    """Projected steps along the Jacobi direction, each with an exact line search."""
    diagonal = jnp.maximum(quadratic.diagonal(), _TINY)

    def step(_: int, carry: tuple[jax.Array, jax.Array]) -> tuple[jax.Array, jax.Array]:
        x, residual = carry
        direction = jnp.maximum(residual / diagonal, -x)
        product = quadratic.hvp(direction)
        gain, cost = (jnp.sum(direction * each, 1, keepdims=True) for each in (residual, product))
        length = jnp.clip(gain / jnp.maximum(cost, _TINY), 0, 1)
        return x + length * direction, residual - length * product

    residual = quadratic.linear - quadratic.hvp(x)
    return jax.lax.fori_loop(0, count, step, (x, residual))[0]


def coordinate_sweep(gram: jax.Array, linear: jax.Array, x: jax.Array) -> jax.Array:
    """Solves exactly for one column after another (HALS), when all rows share H = `gram`.

    One matrix product serves a block of columns and a chunk of rows, so the work stays in a cache.

    >>> print(coordinate_sweep(2 * jnp.eye(2), jnp.array([[4.0, -1.0]]), jnp.ones((1, 2))))
    [[2. 0.]]
    """
    n_chunks = -(-x.size // _NUMBERS_AT_ONCE) if on_cpu() else 1
    if n_chunks < 4:
        return _sweep(gram, linear, x)
    size = -(-len(x) // n_chunks)

    def solve_chunk(number: jax.Array, solved: jax.Array) -> jax.Array:
        # The last chunk is moved back to fit, and solves a few rows again.
        chunks = (jax.lax.dynamic_slice_in_dim(each, number * size, size) for each in (linear, x))
        return jax.lax.dynamic_update_slice_in_dim(solved, _sweep(gram, *chunks), number * size, 0)

    return jax.lax.fori_loop(0, n_chunks, solve_chunk, jnp.zeros_like(x))


def _sweep(gram: jax.Array, linear: jax.Array, x: jax.Array) -> jax.Array:
    rank = len(gram)
    size = min(_BLOCK, rank)
    padding = -rank % size
    linears, columns = (jnp.pad(each.T, [(0, padding), (0, 0)]) for each in (linear, x))
    gram = jnp.pad(gram, (0, padding))
    diagonal = jnp.diag(gram)
    # A column that meets only zeros has no bearing on the loss. It stays, so that it can recover.
    idle = diagonal < _TINY
    scales = jnp.where(idle, 0, 1 / jnp.maximum(diagonal, _TINY))[:, None]
    links = gram * scales * (1 - jnp.eye(len(gram), dtype=gram.dtype)) - jnp.diag(idle)

    def solve_block(number: jax.Array, columns: jax.Array) -> jax.Array:
        def part(array: jax.Array, axis: int = 0) -> jax.Array:
            return jax.lax.dynamic_slice_in_dim(array, number * size, size, axis)

        inner = part(part(links), 1)
        outer = jax.lax.dynamic_update_slice_in_dim(part(links), 0 * inner, number * size, 1)
        aims = part(linears) * part(scales) - jnp.matmul(outer, columns, precision="highest")

        def solve(n: jax.Array, block: jax.Array) -> jax.Array:
            best = aims[n] - jnp.matmul(inner[n], block, precision="highest")
            return block.at[n].set(jnp.maximum(best, 0))

        block = jax.lax.fori_loop(0, size, solve, part(columns))
        return jax.lax.dynamic_update_slice_in_dim(columns, block, number * size, 0)

    return jax.lax.fori_loop(0, len(gram) // size, solve_block, columns)[:rank].T
