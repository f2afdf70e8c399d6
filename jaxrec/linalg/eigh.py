"""All eigenvalues of a symmetric matrix, and then only the eigenvectors that they justify."""

from collections.abc import Callable

import jax
import jax.numpy as jnp
import numpy as np
from scipy import linalg, sparse

from jaxrec.sharding import on_cpu

LeadingVectors = Callable[[int], np.ndarray]
"""From k to the first k eigenvectors, as columns."""

_MAX_SMALL_SIZE = 512  # Up to here, double precision costs less than one compilation.
_LAPACK_BLOCK = 64


def lazy_eigh(matrix: sparse.csr_array, dtype: np.dtype) -> tuple[np.ndarray, LeadingVectors]:
    """Eigenvalues, largest first, and a function that gives leading eigenvectors, in `dtype`."""
    if matrix.shape[0] <= _MAX_SMALL_SIZE:
        values, vectors = linalg.eigh(matrix.toarray(), driver="evd")
    elif on_cpu():
        return _by_tridiagonal(matrix.astype(dtype).toarray())
    else:
        values, vectors = jax.device_get(jnp.linalg.eigh(matrix.astype(dtype).toarray()))
    return values[::-1].astype(dtype), lambda k: vectors[:, ::-1][:, :k].astype(dtype)


def _by_tridiagonal(matrix: np.ndarray) -> tuple[np.ndarray, LeadingVectors]:
    """The LAPACK steps behind `jnp.linalg.eigh` on a CPU, with the last done for k vectors only."""
    reduce, reflect = linalg.get_lapack_funcs(("sytrd", "ormqr"), (matrix,))
    work = len(matrix) * _LAPACK_BLOCK + _LAPACK_BLOCK**2 * 2
    # OpenBLAS is quicker on the upper triangle. In reverse order, the result is that of the lower.
    upper = reduce(matrix.T, lower=False, lwork=work, overwrite_a=True)
    reflectors, diagonal, off_diagonal, scales = map(np.flip, upper[:4])
    values, reduced_vectors = linalg.eigh_tridiagonal(diagonal, off_diagonal)

    def leading(k: int) -> np.ndarray:
        vectors = reduced_vectors[:, ::-1][:, :k]
        # The reflections leave the first row alone.
        rest, _, _ = reflect("L", "N", reflectors[1:, :-1], scales, vectors[1:], work)
        return np.concatenate([vectors[:1], rest])[::-1]

    return values[::-1], leading


def product(left: np.ndarray, right: np.ndarray) -> np.ndarray:
    """`left @ right` on the threads of SciPy's LAPACK, which would fight with NumPy's own."""
    return linalg.get_blas_funcs("gemm", (left, right))(1, right.T, left.T).T
