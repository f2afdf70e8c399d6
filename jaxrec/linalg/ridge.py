"""The inverse (G + penalty I)^-1 of a Gram matrix, on which every ridge regression here rests."""

import jax
import jax.numpy as jnp
import numpy as np
from jax.typing import ArrayLike
from scipy import linalg

from jaxrec.sharding import on_cpu

_BAND = 128


@jax.jit
@jax.default_matmul_precision("highest")
def ridge_inverse(gram: jax.Array, penalty: ArrayLike) -> jax.Array:
    """(gram + diag(penalty))^-1, with one penalty for all columns or one for each."""
    identity = jnp.eye(len(gram), dtype=gram.dtype)
    factor = jax.scipy.linalg.cho_factor(gram.at[jnp.diag_indices(len(gram))].add(penalty))
    return jax.scipy.linalg.cho_solve(factor, identity)


def ridge_inverse_in_place(gram: np.ndarray, penalty: float | np.ndarray) -> np.ndarray:
    """(gram + diag(penalty))^-1 for a large matrix on the host, which it overwrites.

    Raises:
        numpy.linalg.LinAlgError: if the sum is not positive definite at its precision.
    """
    if on_cpu():
        gram[np.diag_indices_from(gram)] += penalty
        _invert_by_lapack(gram)
    else:
        gram[:] = ridge_inverse(gram, np.asarray(penalty, gram.dtype))
    if not np.isfinite(gram.diagonal()).all():
        raise np.linalg.LinAlgError("The matrix is not positive definite.")
    return gram


def _invert_by_lapack(matrix: np.ndarray) -> None:
    """LAPACK's `potri`, which JAX lacks, takes no more memory and less than half the work."""
    factorise, invert = linalg.get_lapack_funcs(("potrf", "potri"), (matrix,))
    factor, failed = factorise(matrix.T, overwrite_a=True, clean=False)
    if failed:
        matrix[0, 0] = np.nan
        return
    lower = invert(factor, overwrite_c=True)[0].T
    for start in range(0, len(matrix), _BAND):
        band = slice(start, start + _BAND)
        matrix[band, : band.start] = lower[band, : band.start]
        matrix[band, band.stop :] = lower[band.stop :, band].T
        matrix[band, band] = np.tril(lower[band, band]) + np.tril(lower[band, band], -1).T
