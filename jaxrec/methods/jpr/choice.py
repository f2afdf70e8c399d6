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
from jaxrec.data.signals import Signals, read_interest
from jaxrec.ops.noise import noise_level
from jaxrec.ops.scorers import EXACT
from jaxrec.ops.sparse import SparseMatrix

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


def read_choices(feedback: Feedback, item_scales: Any = None) -> Choices:
    """`item_scales` are the training data's, when the feedback is that of new users."""
    matrix, user_scales, item_scales = _weigh(read_interest(feedback), item_scales)
    return Choices(SparseMatrix.from_scipy(matrix), user_scales, item_scales, noise_level(matrix))


def scales_of(counts: np.ndarray) -> np.ndarray:
    return (np.maximum(counts, 1) ** -0.25).astype(np.float32)


def look_assigned(signals: Signals, shape: tuple[int, int]) -> bool:
    """Whether users seem to have been dealt their items, as in a survey, and not to have chosen.

    The first singular value of who saw what is popularity, and the second is the strongest
    personal pattern. Items look dealt if shuffling them among the users leaves that as strong.
    """
    if min(shape) < 3:
        return False
    strengths = []
    for items in (signals.items, np.random.default_rng(0).permutation(signals.items)):
        seen = sparse.csr_array((np.ones(len(items), bool), (signals.users, items)), shape)
        strengths.append(_second_singular_value(_weigh(seen)[0]))
    return bool(strengths[0] < 1.04 * strengths[1])


def sweep(
    choices: Choices, item_factors: jax.Array, shrinkage: float
) -> tuple[jax.Array, jax.Array]:
    """Solves for the users and then for the items. Gives the items' factors and the loss."""
    penalty = shrinkage * choices.noise
    user_factors, _ = _solve(choices.matrix, item_factors, penalty)
    item_factors, sums = _solve(choices.matrix.T, user_factors, penalty)
    energy = jnp.sum(choices.matrix.by_row.values**2)
    return item_factors, energy - jnp.sum(item_factors * sums) + penalty * jnp.sum(user_factors**2)


@jax.jit
def user_vectors(
    choices: Choices, item_factors: jax.Array, shrinkage: float, average: jax.Array | None = None
) -> tuple[jax.Array, jax.Array]:
    """Each user's factors, scaled so that the user's own items score about 1.

    Light and heavy users then strike the same balance between choice and liking. Also gives the
    average user, whom new users lean on.
    """
    factors, sums = _solve(choices.matrix, item_factors, shrinkage * choices.noise)
    totals = choices.matrix @ choices.item_scales[:, None]
    own_scores = (factors * sums).sum(1, keepdims=True) / jnp.maximum(totals, 1e-30)
    vectors = jnp.hstack([factors, own_scores]) / choices.user_scales[:, None]
    average = vectors.mean(0) if average is None else average
    vectors += _PRIOR * average[None]
    return vectors[:, :-1] / jnp.maximum(vectors[:, -1:], 1e-30), average


def _solve(
    matrix: SparseMatrix, factors: jax.Array, penalty: jax.Array
) -> tuple[jax.Array, jax.Array]:
    """The ridge solution for the matrix's rows given its columns' factors, and matrix @ factors."""
    gram = jnp.matmul(factors.T, factors, precision=EXACT)
    sums = matrix @ factors
    inverse = jnp.linalg.inv(gram + penalty * jnp.eye(len(gram), dtype=gram.dtype))
    return jnp.matmul(sums, inverse, precision=EXACT), sums


def _weigh(matrix: sparse.csr_array, item_scales: Any = None) -> tuple[sparse.csr_array, Any, Any]:
    sizes = np.diff(matrix.indptr)
    user_scales = scales_of(sizes)
    if item_scales is None:
        item_scales = scales_of(np.bincount(matrix.indices, minlength=matrix.shape[1]))
    values = np.float32(matrix.data) * np.repeat(user_scales, sizes) * item_scales[matrix.indices]
    weighed = sparse.csr_array((values, matrix.indices, matrix.indptr), matrix.shape)
    return weighed, user_scales, item_scales


def _second_singular_value(matrix: sparse.csr_array) -> float:
    """Roughly, by subspace iteration."""
    basis = np.random.default_rng(0).random((matrix.shape[1], min(*matrix.shape, 8)), np.float32)
    for _ in range(12):
        basis = np.linalg.qr(matrix.T @ (matrix @ basis))[0]
    return np.linalg.svd(matrix @ basis, compute_uv=False)[1]
