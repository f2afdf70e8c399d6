"""The least-squares block: factors that fit every cell, with unseen ones as weak zeros.

    sum over all u, i of (target_ui - p_u . q_i)^2 / sqrt(n_u n_i)  +  a penalty

The weights are a product of a user's and an item's part, so they fold into the matrix and the
factors. Alternating least squares then takes two sparse products and two small solves a sweep.
"""

from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from scipy import sparse

from jaxrec.ops.layout import Axis, Layout
from jaxrec.ops.scorers import EXACT
from jaxrec.ops.sparse import SparseMatrix
from jaxrec.ops.weighting import degree_scales, noise_level, rescaled

# The weight of the average user in everyone's vector. It speaks for those with no history.
_PRIOR = 0.02


class Weighted(NamedTuple):
    """The weighted problem.

    Attributes:
        matrix: the targets, times the users' and the items' scales.
        user_scales: n_u^-1/4.
        item_scales: n_i^-1/4.
        noise: about the largest singular value that the matrix would have with no pattern in it.
    """

    matrix: SparseMatrix
    user_scales: Any
    item_scales: Any
    noise: Any

    @property
    def scales_of_items(self) -> np.ndarray:
        """On the host, with no padding."""
        return self.matrix.layout.columns.get(self.item_scales)


def weigh_interest(interest: sparse.csr_array, layout: Layout, item_scales: Any = None) -> Weighted:
    """`item_scales` are the training data's, when the interest is that of new users."""
    user_scales = scales_of(np.diff(interest.indptr))
    if item_scales is None:
        item_scales = scales_of(np.bincount(interest.indices, minlength=interest.shape[1]))
    matrix = rescaled(interest, user_scales, item_scales)
    of_users, of_items = map(Axis.put, layout, (user_scales, item_scales), (1, 1))
    return Weighted(
        SparseMatrix.from_scipy(matrix, layout), of_users, of_items, noise_level(matrix)
    )


def scales_of(counts: np.ndarray) -> np.ndarray:
    return degree_scales(counts, 0.25)


def sweep(
    weighted: Weighted, item_factors: jax.Array, shrinkage: float
) -> tuple[jax.Array, jax.Array]:
    """Solves for the users and then for the items. Gives the items' factors and the loss."""
    penalty = shrinkage * weighted.noise
    user_factors, _ = _solve(weighted.matrix, item_factors, penalty)
    item_factors, sums = _solve(weighted.matrix.T, user_factors, penalty)
    energy = jnp.sum(weighted.matrix.by_row.values**2)
    return item_factors, energy - jnp.sum(item_factors * sums) + penalty * jnp.sum(user_factors**2)


def user_vectors(
    weighted: Weighted, item_factors: np.ndarray, shrinkage: float, average: Any = None
) -> tuple[np.ndarray, np.ndarray]:
    """Each user's factors, scaled so that the user's own items score about 1.

    Light and heavy users then strike the same balance between the blocks. Also gives the
    average user, whom new users lean on.
    """
    users, items = weighted.matrix.layout
    vectors, average = _user_vectors(weighted, items.put(item_factors), shrinkage, average)
    return users.get(vectors), np.asarray(average)


@jax.jit
def _user_vectors(
    weighted: Weighted, item_factors: jax.Array, shrinkage: float, average: Any
) -> tuple[jax.Array, jax.Array]:
    users = weighted.matrix.layout.rows
    factors, sums = _solve(weighted.matrix, item_factors, shrinkage * weighted.noise)
    totals = weighted.matrix @ weighted.item_scales[:, None]
    own_scores = (factors * sums).sum(1, keepdims=True) / jnp.maximum(totals, 1e-30)
    vectors = jnp.hstack([factors, own_scores]) / weighted.user_scales[:, None]
    average = vectors.sum(0) / users.size if average is None else average
    vectors += _PRIOR * average[None]
    scaled = vectors[:, :-1] / jnp.maximum(vectors[:, -1:], 1e-30)
    return users.place(scaled), users.devices.copy(average)


def _solve(
    matrix: SparseMatrix, factors: jax.Array, penalty: jax.Array
) -> tuple[jax.Array, jax.Array]:
    """The ridge solution for the matrix's rows given its columns' factors, and matrix @ factors."""
    gram = jnp.matmul(factors.T, factors, precision=EXACT)
    sums = matrix @ factors
    inverse = jnp.linalg.inv(gram + penalty * jnp.eye(len(gram), dtype=gram.dtype))
    return jnp.matmul(sums, inverse, precision=EXACT), sums
