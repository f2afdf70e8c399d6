"""Eigenpairs of a symmetric operator that is known only by its products with blocks of vectors.

Pass the operator as `jax.tree_util.Partial(function, arrays)` to compile once for each shape; a
plain function works too, but compiles on every call, with its arrays as constants.
"""

import functools
from collections.abc import Callable
from typing import NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from jax.tree_util import Partial

from jaxrec.errors import InputError, JaxrecError

Matmul = Callable[[jax.Array], jax.Array]
"""From a block of vectors (size, width) to the operator times that block."""

TOLERANCE = 2e-5


class ConvergenceError(JaxrecError, ArithmeticError):
    """An iterative solver did not reach its tolerance."""


class Eigenpairs(NamedTuple):
    """Eigenvalues (k,), largest first, and orthonormal eigenvectors (size, k)."""

    values: jax.Array
    vectors: jax.Array


class Spectrum(NamedTuple):
    """An estimate of all eigenvalues: about `counts[i]` of them lie near `values[i]`."""

    values: jax.Array
    counts: jax.Array


def top_eigenpairs(
    matmul: Matmul,
    size: int,
    k: int,
    *,
    key: jax.Array | None = None,
    tolerance: float = TOLERANCE,
    max_sweeps: int = 200,
) -> Eigenpairs:
    """The k largest eigenvalues of a symmetric operator, and their eigenvectors.

    This is Chebyshev-filtered subspace iteration. It holds a few arrays of `block_width(size, k)`
    columns, and finds repeated eigenvalues. Call it outside `jit`: it compiles its own steps.

    Args:
        matmul: The operator, which need not be definite.
        size: Its number of rows.
        k: How many pairs to find.
        key: Draws the start; a fixed one by default.
        tolerance: Stop when each |A v - value v| is below this times |value|, or has met
            the rounding error of the operator's products.
        max_sweeps: Raise `ConvergenceError` after this many.

    >>> diagonal = jnp.arange(100.0)[:, None]
    >>> top_eigenpairs(lambda block: diagonal * block, 100, k=3).values.round().tolist()
    [99.0, 98.0, 97.0]
    """
    if not 1 <= k <= size:
        raise InputError(f"k must be from 1 to the operator's size, {size}, but is {k}.")
    matmul = _as_pytree(matmul)
    block, lowest, norm = _start(matmul, size, block_width(size, k), _or_fixed(key))
    least_residuals = np.full(block.shape[1], np.inf)
    # A loose tolerance is met early, so it is looked for after fewer products.
    max_degree = int(np.clip(-2.3 * np.log(max(tolerance, TOLERANCE)), 2, None))
    for _ in range(max_sweeps):
        pairs, residuals = _rayleigh_ritz(matmul, block)
        values, residuals = jax.device_get((pairs.values, residuals))
        converged = _has_converged(values, residuals, least_residuals, float(norm), tolerance)
        least_residuals = np.minimum(least_residuals, residuals)
        if converged[:k].all():
            return Eigenpairs(pairs.values[:k], pairs.vectors[:, :k])
        if not np.isfinite(values).all():
            raise ConvergenceError("The operator's products are not finite. Check its entries.")
        block = _filter(matmul, pairs, converged, lowest, norm, max_degree)
    raise ConvergenceError(
        f"Only {converged[:k].sum()} of {k} eigenpairs converged in {max_sweeps} sweeps. Check "
        "that the operator is symmetric, ask for another number of them, or loosen the tolerance."
    )


def block_width(size: int, k: int) -> int:
    """Columns that `top_eigenpairs` iterates on: spare ones speed up the last that are wanted."""
    return min(size, k + max(16, k // 4))


def estimate_spectrum(
    matmul: Matmul, size: int, *, key: jax.Array | None = None, steps: int = 80, probes: int = 32
) -> Spectrum:
    """Stochastic Lanczos quadrature: `sum(counts * f(values))` estimates the trace of f(A).

    >>> diagonal = jnp.arange(100.0)[:, None]
    >>> values, counts = estimate_spectrum(lambda block: diagonal * block, 100, steps=20)
    >>> round(float(counts @ values))
    4950
    """
    return _lanczos(_as_pytree(matmul), size, min(steps, size), probes, _or_fixed(key))


def _has_converged(
    values: np.ndarray, residuals: np.ndarray, before: np.ndarray, norm: float, tolerance: float
) -> np.ndarray:
    eps = np.finfo(values.dtype).eps
    small = residuals <= tolerance * np.abs(values) + 4 * eps * norm
    # Products that sum very many terms round more, and their residuals level off sooner.
    plausibly_rounding = residuals <= np.sqrt(eps) * np.abs(values) + 100 * eps * norm
    return small | (plausibly_rounding & (residuals > 0.9 * before))


def _as_pytree(matmul: Matmul) -> Partial:
    return matmul if isinstance(matmul, Partial) else Partial(matmul)


def _or_fixed(key: jax.Array | None) -> jax.Array:
    return jax.random.key(0) if key is None else key


@functools.partial(jax.jit, static_argnums=(1, 2, 3))
@jax.default_matmul_precision("highest")
def _lanczos(matmul: Matmul, size: int, steps: int, probes: int, key: jax.Array) -> Spectrum:
    Carry = tuple[jax.Array, jax.Array]

    def step(carry: Carry, _: None) -> tuple[Carry, Carry]:
        current, behind = carry
        product = matmul(current)
        diagonal = jnp.sum(current * product, axis=0, keepdims=True)
        ahead = product - diagonal * current - behind
        length = jnp.linalg.norm(ahead, axis=0, keepdims=True)
        return (ahead / jnp.where(length > 0, length, 1), length * current), (diagonal, length)

    start = jax.random.rademacher(key, (size, probes), float) / size**0.5
    _, bands = jax.lax.scan(step, (start, jnp.zeros_like(start)), length=steps)
    tridiagonals = jax.vmap(lambda on, off: jnp.diag(on) + jnp.diag(2 * off[:-1], -1), in_axes=1)
    # `eigh` averages a matrix with its transpose, which halves the doubled band into place.
    values, vectors = jnp.linalg.eigh(tridiagonals(*(band[:, 0] for band in bands)))
    return Spectrum(values.ravel(), vectors[:, 0].ravel() ** 2 * (size / probes))


@functools.partial(jax.jit, static_argnums=(1, 2))
def _start(
    matmul: Matmul, size: int, width: int, key: jax.Array
) -> tuple[jax.Array, jax.Array, jax.Array]:
    """A random block, a bound below the spectrum, and the operator's norm."""
    block_key, probe_key = jax.random.split(key)
    values = _lanczos(matmul, size, min(size, 40), 1, probe_key).values
    # Lanczos approaches the ends from within. The filter forgives a bound that is slightly high.
    lowest = values.min() - 0.05 * jnp.abs(values.min())
    return jax.random.uniform(block_key, (size, width), minval=-1), lowest, jnp.abs(values).max()


@jax.jit
@jax.default_matmul_precision("highest")
def _rayleigh_ritz(matmul: Matmul, block: jax.Array) -> tuple[Eigenpairs, jax.Array]:
    """The best eigenpairs within the span of the block, and the norms of their residuals."""
    basis, _ = jnp.linalg.qr(block)
    product = matmul(basis)
    values, rotation = jnp.linalg.eigh(basis.T @ product)
    values, rotation = values[::-1], rotation[:, ::-1]
    vectors = basis @ rotation
    residuals = jnp.linalg.norm(product @ rotation - vectors * values[None], axis=0)
    return Eigenpairs(values, vectors), residuals


@jax.jit
@jax.default_matmul_precision("highest")
def _filter(
    matmul: Matmul,
    pairs: Eigenpairs,
    converged: np.ndarray,
    lowest: jax.Array,
    norm: jax.Array,
    max_degree: int,
) -> jax.Array:
    """Multiply the vectors by a Chebyshev polynomial that is small below the block's values."""
    values, vectors = pairs
    eps = jnp.finfo(values.dtype).eps
    radius = jnp.maximum((values[-1] - lowest) / 2, eps * norm)
    # Stay just under the last value, or a tie that fills the block would gain nothing.
    centre = values[-1] - 1.002 * radius

    # A dominant direction would swamp the rest, so those that have converged are projected out.
    lockable = min(len(values) - 1, max(32, len(values) // 8))
    n_locked = jnp.cumprod(converged[:lockable]).sum()
    is_locked = (jnp.arange(len(values)) < n_locked)[None]
    locked = jnp.where(is_locked, vectors, 0)[:, :lockable]

    def shifted(block: jax.Array) -> jax.Array:
        product = (matmul(block) - centre * block) / radius
        return product - locked @ (locked.T @ product)

    # The degree is as high as it can be before the weakest direction is lost in rounding.
    highest = jnp.where(n_locked > 0, values[n_locked], jnp.maximum(values[0], norm))
    growth = jnp.arccosh(jnp.maximum((highest - centre) / radius, 1))
    degree = jnp.clip(-jnp.log(eps) / growth, 1, max_degree).astype(int)
    _, filtered = jax.lax.fori_loop(
        1,
        degree,
        lambda _, terms: (terms[1], 2 * shifted(terms[1]) - terms[0]),
        (vectors, shifted(vectors)),
    )
    return jnp.where(is_locked, vectors, filtered)
