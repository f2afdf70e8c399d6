"""Steps that lower a convex quadratic, and keep its variables non-negative.

Each row x of the variables has the loss x H x' - 2 x . (pull - push), where H is positive
semidefinite. No step raises it, and none has a rate to tune.
"""

from typing import Any, Protocol

import jax
import jax.numpy as jnp

from jaxrec.ops.scorers import EXACT

_BLOCK = 16
_NUMBERS_AT_ONCE = 2**20
_TINY = 1e-30
# A variable at zero could never be multiplied back up.
_FLOOR = 1e-10
_HEADROOM = 0.01


class Quadratic(Protocol):
    @property
    def pull(self) -> jax.Array:
        """`[rows, variables]`."""

    @property
    def push(self) -> jax.Array | float:
        """Likewise, and not negative: the part of the pull that fixed terms already meet."""

    def curve(self, x: jax.Array) -> jax.Array:
        """x H, row by row."""

    def diagonal(self) -> jax.Array:
        """The diagonal of each row's H, or of the H that they share as `[1, variables]`."""


def multiplicative_step(quadratic: Quadratic, x: jax.Array) -> jax.Array:
    """Lee and Seung's update, for an H with no negative entry."""
    moved = x * quadratic.pull / jnp.maximum(quadratic.curve(x) + quadratic.push, _TINY)
    return jnp.maximum(moved, jnp.minimum(x, _FLOOR))


def bounded_steps(quadratic: Quadratic, x: jax.Array, count: int) -> jax.Array:
    """Steps under a diagonal bound on an H with no negative entry: H <= diag(H v / v) if v > 0.

    With v = x the first would be `multiplicative_step`. A little more lets a variable leave zero.
    Where a row has thousands of variables, `line_steps` zigzags and magnifies rounding instead.
    """
    scales = jnp.sqrt(jnp.maximum(quadratic.diagonal(), _TINY))
    typical = jnp.maximum(jnp.mean(x * scales, 1, keepdims=True), _TINY)
    v = (x * scales / typical + _HEADROOM) / scales
    bound, pull = jnp.maximum(quadratic.curve(v) / v, _TINY), quadratic.pull - quadratic.push
    return jax.lax.fori_loop(
        0, count, lambda _, x: jnp.maximum(x + (pull - quadratic.curve(x)) / bound, 0), x
    )


def line_steps(quadratic: Quadratic, x: jax.Array, count: int) -> jax.Array:
    """Aims each variable at its own best value, and goes the best share of the way."""
    diagonal = jnp.maximum(quadratic.diagonal(), _TINY)

    def step(_: Any, carry: tuple[jax.Array, jax.Array]) -> tuple[jax.Array, jax.Array]:
        x, downhill = carry
        way = jnp.maximum(downhill / diagonal, -x)
        bend = quadratic.curve(way)
        gain, cost = (jnp.sum(way * each, 1, keepdims=True) for each in (downhill, bend))
        share = jnp.clip(gain / jnp.maximum(cost, _TINY), 0, 1)
        return x + share * way, downhill - share * bend

    downhill = quadratic.pull - quadratic.push - quadratic.curve(x)
    return jax.lax.fori_loop(0, count, step, (x, downhill))[0]


def coordinate_sweep(gram: jax.Array, pull: jax.Array, x: jax.Array) -> jax.Array:
    """Solves exactly for one column after another (HALS), when all rows share H = `gram`.

    One matrix product serves a block of columns and a chunk of rows, so the work stays in a cache.

    >>> print(coordinate_sweep(2 * jnp.eye(2), jnp.array([[4.0, -1.0]]), jnp.ones((1, 2))))
    [[2. 0.]]
    """
    n_chunks = -(-x.size // _NUMBERS_AT_ONCE) if jax.default_backend() == "cpu" else 1
    if n_chunks < 4:
        return _sweep(gram, pull, x)
    size = -(-len(x) // n_chunks)

    def solve_chunk(number: jax.Array, solved: jax.Array) -> jax.Array:
        # The last chunk is moved back to fit, and solves a few rows again.
        chunks = (jax.lax.dynamic_slice_in_dim(each, number * size, size) for each in (pull, x))
        return jax.lax.dynamic_update_slice_in_dim(solved, _sweep(gram, *chunks), number * size, 0)

    return jax.lax.fori_loop(0, n_chunks, solve_chunk, jnp.zeros_like(x))


def _sweep(gram: jax.Array, pull: jax.Array, x: jax.Array) -> jax.Array:
    rank = len(gram)
    size = min(_BLOCK, rank)
    padding = -rank % size
    pulls, columns = (jnp.pad(each.T, [(0, padding), (0, 0)]) for each in (pull, x))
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
        aims = part(pulls) * part(scales) - jnp.matmul(outer, columns, precision=EXACT)

        def solve(n: jax.Array, block: jax.Array) -> jax.Array:
            best = aims[n] - jnp.matmul(inner[n], block, precision=EXACT)
            return block.at[n].set(jnp.maximum(best, 0))

        block = jax.lax.fori_loop(0, size, solve, part(columns))
        return jax.lax.dynamic_update_slice_in_dim(columns, block, number * size, 0)

    return jax.lax.fori_loop(0, len(gram) // size, solve_block, columns)[:rank].T
