"""Leading singular vectors of a sparse matrix, from the Gram matrix of its smaller side."""

import bisect
import functools
from collections.abc import Callable

import jax
import jax.numpy as jnp
import numpy as np
from jax.sharding import Mesh
from jax.tree_util import Partial
from scipy import linalg, sparse

from jaxrec.linalg.eigh import LeadingVectors, lazy_eigh
from jaxrec.linalg.sparse import SparseMatrix
from jaxrec.linalg.truncation import (
    canonical_vectors,
    rank_reaching,
    singular_values_from,
    through_ties,
)
from jaxrec.memory import memory_limit, require_fit
from jaxrec.ops.eigen import TOLERANCE, Matmul, block_width, estimate_spectrum, top_eigenpairs
from jaxrec.padding import round_work
from jaxrec.sharding import Devices, Layout

# A threshold is exact only with the whole spectrum, so it is worth a larger direct solve.
MAX_DIRECT_SIZE_FOR_RANK = 1500
MAX_DIRECT_SIZE_FOR_THRESHOLD = 6000
_MAX_ITERATIVE_SHARE = 1 / 6  # Of all eigenpairs; for more, the direct solver is quicker.
_STRIP_WIDTH = 64

_Solution = tuple[np.ndarray, LeadingVectors]


def leading_singular_vectors(
    matrix: sparse.csr_array,
    *,
    rank: int | None,
    threshold: float,
    max_bytes: float,
    key: jax.Array | None,
    tolerance: float = TOLERANCE,
    mesh: Mesh | None = None,
) -> tuple[np.ndarray, np.ndarray]:
    """Singular values above zero and their left vectors, up to `rank` and up to `threshold`.

    The iterative solver shards the matrix's longer side over a `mesh`.
    """
    is_tall = matrix.shape[0] > matrix.shape[1]
    wide = matrix.T.tocsr() if is_tall else matrix
    rank = min(rank or wide.shape[0], wide.shape[0])
    on_devices = functools.cache(lambda: _gram_matmul(wide, mesh))
    estimate = functools.partial(_estimate_target_and_rank, on_devices, wide.shape[0], key)
    iterate = functools.partial(
        _solve_iteratively,
        on_devices,
        wide.shape,
        Devices.of(mesh).count,
        max_bytes,
        key,
        tolerance,
    )
    if threshold < 1:
        values, leading = _solve_for_threshold(wide, threshold, rank, estimate, iterate, max_bytes)
    elif _is_direct(wide, rank, MAX_DIRECT_SIZE_FOR_RANK, max_bytes):
        values, leading = _solve_directly(wide)
    else:
        values, leading = iterate(rank)
    values = values[: through_ties(values, rank)]
    require_fit(
        f"{len(values):,} singular vectors of {matrix.shape[0]:,} rows",
        4 * matrix.shape[0] * len(values) * matrix.dtype.itemsize,
        max_bytes,
        "Lower this mode's rank or threshold",
    )
    vectors = leading(len(values))
    if is_tall:
        # Dividing by the values would do, but loses orthogonality where they are small.
        vectors, _ = linalg.qr(matrix @ vectors, mode="economic")
    return values[:rank], canonical_vectors(values, vectors)[:, :rank]


def _solve_for_threshold(
    wide: sparse.csr_array,
    threshold: float,
    most: int,
    estimate: Callable[[float], tuple[float, int]],
    iterate: Callable[[int], _Solution],
    max_bytes: float,
) -> _Solution:
    if not _is_direct(wide, 1, MAX_DIRECT_SIZE_FOR_THRESHOLD, max_bytes):
        target, rank = estimate(threshold)
        rank = min(rank, most)
        while not _is_direct(wide, rank, MAX_DIRECT_SIZE_FOR_THRESHOLD, max_bytes):
            values, leading = iterate(rank)
            if (kept := rank_reaching(values, target)) < rank or rank == most:
                return values[:kept], leading
            rank = min(most, rank * 3 // 2)
    values, leading = _solve_directly(wide)
    return values[: rank_reaching(values, threshold * values.sum())], leading


def _estimate_target_and_rank(
    on_devices: Callable[[], Matmul], size: int, key: jax.Array | None, threshold: float
) -> tuple[float, int]:
    """The threshold's share of the sum of singular values, and a generous rank that reaches it."""
    eigenvalues, counts = jax.device_get(estimate_spectrum(on_devices(), size, key=key))
    descending = np.argsort(-eigenvalues)
    sums = np.cumsum((counts * singular_values_from(eigenvalues))[descending])
    rank = np.interp(threshold * sums[-1], sums, np.cumsum(counts[descending]))
    return threshold * sums[-1], min(size, int(1.05 * rank) + 8)


def _is_direct(wide: sparse.csr_array, rank: int, max_size: int, max_bytes: float) -> bool:
    size = wide.shape[0]
    fits = 6 * size**2 * wide.dtype.itemsize <= memory_limit(max_bytes)  # With workspace.
    return fits and (size <= max_size or rank > _MAX_ITERATIVE_SHARE * size)


def _solve_directly(wide: sparse.csr_array) -> _Solution:
    precise = wide.astype(float)  # A cell of the Gram matrix can sum millions of products.
    eigenvalues, leading = lazy_eigh(precise @ precise.T, wide.dtype)
    return singular_values_from(eigenvalues), leading


def _solve_iteratively(
    on_devices: Callable[[], Matmul],
    shape: tuple[int, int],
    n_devices: int,
    max_bytes: float,
    key: jax.Array | None,
    tolerance: float,
    rank: int,
) -> _Solution:
    size, length = shape

    def n_bytes(rank: int) -> int:
        cells = 7 * size * block_width(size, rank) + length // n_devices * min(rank, _STRIP_WIDTH)
        return cells * jnp.result_type(float).itemsize

    largest = bisect.bisect_right(range(1, size + 1), memory_limit(max_bytes), key=n_bytes)
    require_fit(
        f"Finding {rank:,} singular vectors of a {size:,} x {length:,} unfolding",
        n_bytes(rank),
        max_bytes,
        f"Give this mode a rank of at most {largest:,}" if largest else "Use fewer entries",
    )
    # The padding adds eigenvalues of 0, which are never wanted.
    pairs = top_eigenpairs(on_devices(), round_work(size), rank, key=key, tolerance=tolerance)
    eigenvalues, vectors = jax.device_get(pairs)
    return singular_values_from(eigenvalues), lambda k: vectors[:size, :k]


def _gram_matmul(wide: sparse.csr_array, mesh: Mesh | None) -> Matmul:
    return Partial(_times_gram, SparseMatrix.from_scipy(wide, Layout.of(wide.shape[::-1], mesh).T))


def _times_gram(matrix: SparseMatrix, block: jax.Array) -> jax.Array:
    """In strips of columns, which bounds the memory of the product on the matrix's longer side."""
    size, width = block.shape
    n_strips = -(-width // _STRIP_WIDTH)
    padded_size = matrix.shape[0]
    strips = jnp.pad(block, [(0, padded_size - size), (0, -width % n_strips)]).reshape(
        padded_size, n_strips, -1
    )
    products = jax.lax.map(lambda strip: matrix @ (matrix.T @ strip), strips.swapaxes(0, 1))
    return products.swapaxes(0, 1).reshape(padded_size, -1)[:size, :width]
