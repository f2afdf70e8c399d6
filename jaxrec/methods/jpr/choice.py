"""The choice factors: which items a user would pick at all.

Pairs and pushes only order the items that a user has met, so alone they rank the catalogue worse
than popularity does. These factors fit every cell, with unseen ones as weak zeros:

    sum over all u, i of (target_ui - p_u . q_i)^2 / sqrt(n_u n_i)  +  a penalty

The weights are a product of a user's and an item's part, so they fold into the matrix and the
factors. Alternating least squares then takes two sparse products and two small solves a sweep.
"""

from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from scipy import sparse

from jaxrec.data.feedback import Feedback
from jaxrec.data.signals import read_interest
from jaxrec.ops.layout import Axis, Layout
from jaxrec.ops.scorers import EXACT
from jaxrec.ops.sparse import SparseMatrix
from jaxrec.ops.weighting import degree_scales, noise_level, rescaled

# The weight of the average user in everyone's vector. It speaks for those with no history.
_PRIOR = 0.02


class Choices(NamedTuple):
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


def read_choices(feedback: Feedback, layout: Layout, item_scales: Any = None) -> Choices:
    """`item_scales` are the training data's, when the feedback is that of new users."""
    matrix, *scales = _weigh(read_interest(feedback), item_scales)
    of_users, of_items = map(Axis.put, layout, scales, (1, 1))
    return Choices(SparseMatrix.from_scipy(matrix, layout), of_users, of_items, noise_level(matrix))


def scales_of(counts: np.ndarray) -> np.ndarray:
    return degree_scales(counts, 0.25)


def look_assigned(seen: sparse.csr_array) -> bool:
    """Whether users seem to have been dealt their items, as in a survey, and not to have chosen.

    The first singular value of who saw what is popularity, and the second is the strongest
    personal pattern. Items look dealt if shuffling them among the users leaves that as strong.
    """
    if min(seen.shape) < 3:
        return False
    items = np.random.default_rng(0).permutation(seen.indices)
    shuffled = sparse.csr_array((seen.data, items, seen.indptr), seen.shape, copy=True)
    shuffled.sum_duplicates()
    real, chance = (_second_singular_value(_weigh(matrix)[0]) for matrix in (seen, shuffled))
    return bool(real < 1.04 * chance)


def sweep(
    choices: Choices, item_factors: jax.Array, shrinkage: float
) -> tuple[jax.Array, jax.Array]:
    """Solves for the users and then for the items. Gives the items' factors and the loss."""
    penalty = shrinkage * choices.noise
    user_factors, _ = _solve(choices.matrix, item_factors, penalty)
    item_factors, sums = _solve(choices.matrix.T, user_factors, penalty)
    energy = jnp.sum(choices.matrix.by_row.values**2)
    return item_factors, energy - jnp.sum(item_factors * sums) + penalty * jnp.sum(user_factors**2)


def user_vectors(
    choices: Choices, item_factors: np.ndarray, shrinkage: float, average: Any = None
) -> tuple[np.ndarray, np.ndarray]:
    """Each user's factors, scaled so that the user's own items score about 1.

    Light and heavy users then strike the same balance between choice and liking. Also gives the
    average user, whom new users lean on.
    """
    users, items = choices.matrix.layout
    vectors, average = _user_vectors(choices, items.put(item_factors), shrinkage, average)
    return users.get(vectors), np.asarray(average)


@jax.jit
def _user_vectors(
    choices: Choices, item_factors: jax.Array, shrinkage: float, average: Any
) -> tuple[jax.Array, jax.Array]:
    users = choices.matrix.layout.rows
    factors, sums = _solve(choices.matrix, item_factors, shrinkage * choices.noise)
    totals = choices.matrix @ choices.item_scales[:, None]
    own_scores = (factors * sums).sum(1, keepdims=True) / jnp.maximum(totals, 1e-30)
    vectors = jnp.hstack([factors, own_scores]) / choices.user_scales[:, None]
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


def _weigh(matrix: sparse.csr_array, item_scales: Any = None) -> tuple[sparse.csr_array, Any, Any]:
    user_scales = scales_of(np.diff(matrix.indptr))
    if item_scales is None:
        item_scales = scales_of(np.bincount(matrix.indices, minlength=matrix.shape[1]))
    return rescaled(matrix, user_scales, item_scales), user_scales, item_scales


def _second_singular_value(matrix: sparse.csr_array) -> float:
    """Roughly, by subspace iteration."""
    basis = np.random.default_rng(0).random((matrix.shape[1], min(*matrix.shape, 8)), np.float32)
    for _ in range(12):
        basis = np.linalg.qr(matrix.T @ (matrix @ basis))[0]
    return np.linalg.svd(matrix @ basis, compute_uv=False)[1]
