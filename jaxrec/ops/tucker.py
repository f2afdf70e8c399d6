"""A three-way tensor held as a core and one factor matrix for each mode."""

import itertools
import math
from collections.abc import Sequence
from typing import NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from scipy import sparse

from jaxrec.ops.budget import DEFAULT_MAX_BYTES, require_fit


class Tucker(NamedTuple):
    """The tensor whose cell (i, j, k) is the sum of core[a, b, c] U[i, a] V[j, b] W[k, c]."""

    core: jax.Array
    """Its shape is the ranks."""
    factors: tuple[jax.Array, ...]
    """U, V and W: each is (the mode's size, its rank), with orthonormal columns."""
    singular_values: tuple[jax.Array, ...]
    """For each mode, one for each column of its factor, largest first."""

    @property
    def ranks(self) -> tuple[int, ...]:
        return self.core.shape

    @property
    def shape(self) -> tuple[int, ...]:
        return tuple(len(factor) for factor in self.factors)

    def slice_factors(self, *, max_bytes: float = DEFAULT_MAX_BYTES) -> tuple[jax.Array, jax.Array]:
        """Factors of each slice along the middle mode: `tensor[:, j, :] = left[j] @ right.T`.

        For users x levels x items, `left` is (levels, users, rank) and `right` is (items, rank),
        where the rank is the item mode's.
        """
        (n_rows, n_slices, _), (row_rank, _, rank) = self.shape, self.ranks
        require_fit(
            f"Factors of {n_slices:,} slices, each {n_rows:,} x {rank:,},",
            n_slices * (n_rows + row_rank) * rank * self.core.dtype.itemsize,
            max_bytes,
            "Lower the last mode's rank, use fewer levels in the middle one",
        )
        return _left_factors(self.core, *self.factors[:2]), self.factors[2]

    def to_dense(self, *, max_bytes: float = DEFAULT_MAX_BYTES) -> jax.Array:
        """The whole reconstruction, for tensors that are small enough to look at."""
        n_bytes = math.prod(self.shape) * self.core.dtype.itemsize
        require_fit(f"A dense tensor of {self.shape}", n_bytes, max_bytes, "Use slice_factors()")
        return jnp.einsum("abc,ia,jb,kc->ijk", self.core, *self.factors, precision="highest")


@jax.jit
def _left_factors(core: jax.Array, rows: jax.Array, slices: jax.Array) -> jax.Array:
    with jax.default_matmul_precision("highest"):
        return jax.lax.map(lambda weights: rows @ jnp.einsum("abc,b->ac", core, weights), slices)


def project(
    indices: np.ndarray, values: np.ndarray, factors: Sequence[np.ndarray], max_bytes: float
) -> jax.Array:
    """The core of a sparse tensor, with indices (3, entries), in the bases of the factors."""
    # Slice along the shortest mode, and contract first the mode of the lower rank.
    sliced = int(np.argmin([len(factor) for factor in factors]))
    contracted, kept = sorted({0, 1, 2} - {sliced}, key=lambda mode: factors[mode].shape[1])
    order = [sliced, kept, contracted]
    slices, rows, columns = indices[order]
    slice_factor, row_factor, column_factor = (factors[mode] for mode in order)

    # A fibre is the entries that share a slice and a row.
    fibres, fibre_ids = np.unique(slices * len(row_factor) + rows, return_inverse=True)
    fibre_slices, fibre_rows = np.divmod(fibres, len(row_factor))
    starts = np.searchsorted(fibre_slices, np.arange(len(slice_factor) + 1))

    ranks = [factor.shape[1] for factor in factors]
    require_fit(
        f"A core of {tuple(ranks)}",
        (3 * math.prod(ranks) + len(fibres) * ranks[contracted]) * values.itemsize,
        max_bytes,
        "Lower the ranks or thresholds",
    )
    by_fibre = sparse.csr_array((values, (fibre_ids, columns)), (len(fibres), len(column_factor)))
    sums = by_fibre @ column_factor
    spans = [slice(*ends) for ends in itertools.pairwise(starts)]
    core = np.zeros([ranks[mode] for mode in order], values.dtype)
    # On the host nothing is compiled. A batch of slices takes as much memory as the core does.
    for first in range(0, len(spans), len(core)):
        batch = slice(first, first + len(core))
        projected = np.stack([row_factor[fibre_rows[span]].T @ sums[span] for span in spans[batch]])
        core += np.tensordot(slice_factor[batch].T, projected, axes=1)
    return jax.device_put(core.transpose(np.argsort(order)))
