"""The loss of matrix tri-factorization, with a frozen block of prior knowledge."""

from typing import Any

import jax
import jax.numpy as jnp
from jax.typing import ArrayLike

from jaxrec.linalg.sparse import entries_of, is_sparse, product_at
from jaxrec.masking import masked, reduce


def frobenius_loss(
    target: Any,
    u: ArrayLike,
    s: ArrayLike | None,
    v_free: ArrayLike | None,
    v_frozen: ArrayLike | None = None,
    *,
    where: ArrayLike | None = None,
    weights: ArrayLike | None = None,
    unobserved_weight: ArrayLike = 1.0,
) -> jax.Array:
    """The squared error of X ~ P = U S V', where V = [v_frozen, v_free].

        sum over observed cells of w (X - P)^2  +  unobserved_weight * sum over the rest of P^2

    A sparse target costs time and memory for its stored entries and the factors only.

    >>> target = jnp.array([[1.0, 2.0], [2.0, jnp.nan]])
    >>> u = v = jnp.array([[1.0], [2.0]])
    >>> print(frobenius_loss(target, u, None, v, where=~jnp.isnan(target), unobserved_weight=0.5))
    8.0

    Args:
        target: `[users, items]`, X: an array, or a BCOO or BCSR matrix, observed where stored.
        u: `[users, r]`.
        s: `[r, k1 + k2]`; None is the identity.
        v_free: `[items, k2]`; None for no free block.
        v_frozen: `[items, k1]`. Its gradient is zero.
        where: false for cells that are not observed. It broadcasts to `[users, items]`, but for a
            sparse target one axis means a value for each stored entry.
        weights: w, shaped like `where`.
        unobserved_weight: 1 reads the other cells as zeros, and 0 ignores them.
    """
    frozen = None if v_frozen is None else jax.lax.stop_gradient(jnp.asarray(v_frozen))
    blocks = [masked(block, None) for block in (frozen, v_free) if block is not None]
    if not blocks:
        raise ValueError("frobenius_loss needs v_free, v_frozen or both.")
    left, right = masked(u, None), jnp.hstack(blocks)
    if s is not None:
        left = jnp.matmul(left, jnp.asarray(s), precision="highest")
    target = target if is_sparse(target) else jnp.asarray(target)
    if target.shape != (len(left), len(right)) or left.shape[1:] != right.shape[1:]:
        raise ValueError(
            f"U S of shape {left.shape} and V of shape {right.shape} do not make a target of "
            f"shape {target.shape}."
        )
    parts = _sparse_parts if is_sparse(target) else _dense_parts
    observed, unobserved = parts(target, left, right, where, weights)
    return observed + unobserved_weight * unobserved


def _dense_parts(
    target: jax.Array, left: jax.Array, right: jax.Array, where: Any, weights: Any
) -> tuple[jax.Array, jax.Array]:
    fitted = jnp.matmul(left, right.T, precision="highest")
    where = jnp.broadcast_to(jnp.asarray(True if where is None else where, bool), target.shape)
    return _error(target, fitted, where, weights), jnp.sum(masked(fitted, ~where) ** 2)


def _sparse_parts(
    target: Any, left: jax.Array, right: jax.Array, where: Any, weights: Any
) -> tuple[jax.Array, jax.Array]:
    rows, columns, values, observed = entries_of(target)

    def for_entries(option: Any) -> jax.Array:
        option = jnp.asarray(option)
        if option.ndim < 2:
            return option
        # Indexing, since broadcasting a column of users' weights would form users x items.
        return option[rows % option.shape[0], columns % option.shape[1]]

    if where is not None:
        observed &= for_entries(where).astype(bool)
    fitted = masked(product_at(left, right, rows, columns), observed)
    left_gram, right_gram = (
        jnp.matmul(side.T, side, precision="highest") for side in (left, right)
    )
    error = _error(values, fitted, observed, None if weights is None else for_entries(weights))
    return error, jnp.sum(left_gram * right_gram) - jnp.sum(fitted**2)


def _error(target: jax.Array, fitted: jax.Array, where: jax.Array, weights: Any) -> jax.Array:
    return reduce((masked(target, where) - masked(fitted, where)) ** 2, where, weights, jnp.sum)
