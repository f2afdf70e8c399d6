"""A three-way tensor held as a core and one factor matrix for each mode."""

import functools
import math
from collections.abc import Sequence
from typing import NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from scipy import sparse

from jaxrec.memory import DEFAULT_MAX_BYTES, require_fit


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


def core_of(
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
    slots, chunk_slices, width = _pack(fibre_slices)
    n_slots = len(chunk_slices) * width

    ranks = [factor.shape[1] for factor in factors]
    require_fit(
        f"A core of {tuple(ranks)}",
        2 * (math.prod(ranks) + n_slots * ranks[contracted]) * values.itemsize,
        max_bytes,
        "Lower the ranks or thresholds",
    )
    slot_rows = np.zeros(n_slots, np.int32)
    slot_rows[slots] = fibre_rows
    packed = sparse.csr_array((values, (slots[fibre_ids], columns)), (n_slots, len(column_factor)))
    return _sum_chunks(
        slice_factor[chunk_slices],
        slot_rows.reshape(-1, width),
        (packed @ column_factor).reshape(len(chunk_slices), width, -1),
        row_factor,
        tuple(np.argsort(order).tolist()),
    )


def _pack(slices: np.ndarray) -> tuple[np.ndarray, np.ndarray, int]:
    """Divides fibres, sorted by slice, into equal chunks that each lie within one slice.

    Returns each fibre's slot, each chunk's slice, and the chunks' width. That is the slices' mean
    size, so padding at most doubles the work, however uneven they are.
    """
    sizes = np.bincount(slices)
    width = math.ceil(sizes.mean())
    n_chunks = -(-sizes // width)
    padding = n_chunks * width - sizes
    slots = np.arange(len(slices)) + (np.cumsum(padding) - padding)[slices]
    return slots, np.repeat(np.arange(len(sizes)), n_chunks), width


@functools.partial(jax.jit, static_argnums=4)
def _sum_chunks(
    weights: jax.Array,
    rows: jax.Array,
    fibres: jax.Array,
    row_factor: jax.Array,
    axes: tuple[int, ...],
) -> jax.Array:
    def add_chunk(core: jax.Array, chunk: tuple[jax.Array, ...]) -> tuple[jax.Array, None]:
        weights, rows, fibres = chunk
        projected = jnp.matmul(row_factor[rows].T, fibres, precision="highest")
        return core + weights[:, None, None] * projected[None], None

    empty = jnp.zeros((weights.shape[1], row_factor.shape[1], fibres.shape[2]), fibres.dtype)
    return jax.lax.scan(add_chunk, empty, (weights, rows, fibres))[0].transpose(axes)
