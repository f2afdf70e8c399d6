"""The multiplicative updates of Chen, Zhang and Yu (2022), which `paper()` runs."""

import jax
import jax.numpy as jnp

from jaxrec.methods.nmtf.config import FactorizationConfig
from jaxrec.methods.nmtf.objective import Params, Problem


def multiplicative_updates(config: FactorizationConfig, problem: Problem, params: Params) -> Params:
    """Updates U, V2 and S once, in that order. P = U S V' is formed anew for each.

        U  <- U  * [X V S']    / [(P V + l U S) S']
        V2 <- V2 * [X' U S2]   / [P' U S2 + l V2]
        S  <- S  * [U' X V]    / [U' (P V + l U S)]

    The paper has no penalty l. With `target="rating"`, X and P hold only the observed cells.
    """
    x, v1, (l_us, l_v2) = problem.target(params), problem.frozen, problem.penalties(config)
    u, v2 = params.row_factors, params.free
    s = jnp.eye(u.shape[1], dtype=u.dtype) if params.middle is None else params.middle
    s2, v = s[:, v1.shape[1] :], jnp.hstack([v1, v2])

    p = problem.fitted(config, u @ s, v)
    u = _times_ratio(u, x @ v @ s.T, (p @ v + l_us * (u @ s)) @ s.T)

    p = problem.fitted(config, u @ s, v)
    v2 = _times_ratio(v2, x.T @ (u @ s2), p.T @ (u @ s2) + l_v2 * v2)

    p = problem.fitted(config, u @ s, v := jnp.hstack([v1, v2]))
    s = _times_ratio(s, u.T @ (x @ v), u.T @ (p @ v + l_us * (u @ s)))

    return params._replace(row_factors=u, free=v2, middle=None if params.middle is None else s)


def _times_ratio(factor: jax.Array, numerator: jax.Array, denominator: jax.Array) -> jax.Array:
    """factor * numerator / denominator, kept off zero, from which it could never grow again."""
    moved = factor * numerator / jnp.maximum(denominator, 1e-30)
    return jnp.maximum(moved, jnp.minimum(factor, 1e-10))
