"""The truncated higher-order singular value decomposition of a sparse three-way tensor."""

import logging
from collections.abc import Mapping, Sequence
from numbers import Integral, Real
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from jax.sharding import Mesh
from numpy.typing import ArrayLike
from scipy import sparse

from jaxrec.errors import InputError
from jaxrec.linalg.svd import leading_singular_vectors
from jaxrec.linalg.tucker import Tucker, core_of
from jaxrec.memory import DEFAULT_MAX_BYTES, require_fit
from jaxrec.ops.eigen import TOLERANCE

_log = logging.getLogger(__name__)

PAPER_THRESHOLDS = (0.5, 0.9, 0.5)
"""For users, sentiment levels and items, from Guo, Yue, Li and Liu (2018)."""


class Cut(NamedTuple):
    """Where a mode's singular values are cut off: at a rank, a share of their sum, or both.

    Attributes:
        name: what messages call the mode.
        tolerance: of the iterative solver's residuals.
    """

    name: str
    rank: int | None
    threshold: float
    tolerance: float = TOLERANCE


class Basis(NamedTuple):
    """The leading singular values of a mode's unfolding, and its left singular vectors."""

    values: np.ndarray
    vectors: np.ndarray


def decompose(
    indices: Sequence[np.ndarray],
    values: np.ndarray,
    shape: Sequence[int],
    cuts: Mapping[int, Cut],
    *,
    max_bytes: float,
    key: jax.Array | None,
    mesh: Mesh | None = None,
) -> dict[int, Basis]:
    """The basis of each mode that has a cut, for a tensor with these three rows of indices."""
    bases = {}
    for mode, (name, rank, threshold, tolerance) in cuts.items():
        unfolding = unfold(indices, values, mode, shape[mode])
        limits = {"threshold": threshold, "tolerance": tolerance, "max_bytes": max_bytes}
        try:
            found = leading_singular_vectors(unfolding, rank=rank, **limits, key=key, mesh=mesh)
        except InputError as error:
            raise InputError(f"{name}: {error}") from None
        bases[mode] = Basis(*found)
        _log.info("%s keeps %d vectors.", name, len(bases[mode].values))
    return bases


def hosvd(
    indices: ArrayLike,
    values: ArrayLike | None = None,
    shape: Sequence[int] | None = None,
    *,
    ranks: int | Sequence[int | None] | None = None,
    thresholds: float | Sequence[float] = PAPER_THRESHOLDS,
    max_bytes: float = DEFAULT_MAX_BYTES,
    key: jax.Array | None = None,
) -> Tucker:
    """Decompose a sparse tensor, without forming it or its unfoldings densely.

    Each mode's factor holds the leading left singular vectors of that mode's unfolding, and the
    core is the tensor projected on all three. Call it outside `jit`: shapes depend on the data.

    The first largest entry of each vector is positive. A threshold never splits tied singular
    values, but keeps them all. A given rank may split them, and then prefers low indices.

    Args:
        indices: The entries' positions, (entries, 3), from 0. Repeated ones are added together.
        values: The entries, by default ones.
        shape: The tensor's, by default the smallest that holds the indices.
        ranks: The most vectors to keep, for all modes or for each. Those whose singular value is
            zero are never kept.
        thresholds: A mode without a rank keeps the fewest vectors whose singular values (not
            squared) reach this share of their sum.
        max_bytes: A step that would take more memory is refused before it starts.
        key: Starts the iterative solver of large modes; a fixed one by default.

    >>> tucker = hosvd([[0, 0, 0], [1, 0, 0], [1, 1, 1], [2, 2, 1], [2, 2, 2]])
    >>> tucker.ranks
    (2, 3, 2)
    >>> user_factors, item_factors = tucker.slice_factors()
    >>> round(float(user_factors[1, 0] @ item_factors[1]), 2)  # User 0, level 1, item 1.
    0.32
    """
    indices, values, shape = _checked_entries(indices, values, shape)
    cuts = _checked_cuts(ranks, thresholds)
    dtype = jnp.result_type(float)
    scale = np.abs(values).max()  # Gram matrices square the values, which could overflow.
    scaled = (values / scale).astype(dtype)

    # Only the indices in use take part, so the cost follows the entries and not the shape.
    in_use, compact = zip(*(np.unique(row, return_inverse=True) for row in indices), strict=True)
    sizes = [len(used) for used in in_use]
    bases = decompose(compact, scaled, sizes, cuts, max_bytes=max_bytes, key=key).values()
    spectra, factors = [(b.values * scale).astype(dtype) for b in bases], [b.vectors for b in bases]
    core = core_of(np.stack(compact), values.astype(dtype), factors, max_bytes)
    whole = (_spread(*each, max_bytes) for each in zip(factors, in_use, shape, strict=True))
    return Tucker(core, jax.device_put(tuple(whole)), jax.device_put(tuple(spectra)))


def unfold(
    indices: Sequence[np.ndarray], values: np.ndarray, mode: int, size: int
) -> sparse.csr_array:
    """One row for each index of the mode, and one column for each pair of the others in use."""
    first, second = (*indices[:mode], *indices[mode + 1 :])
    codes = first.astype(np.int64) * (int(second.max()) + 1) + second
    in_use = np.sort(codes)
    in_use = in_use[np.append(True, in_use[1:] != in_use[:-1])]
    cells = indices[mode].astype(np.int32), np.searchsorted(in_use, codes).astype(np.int32)
    return sparse.csr_array((values, cells), (size, len(in_use)))


def _spread(factor: np.ndarray, in_use: np.ndarray, size: int, max_bytes: float) -> np.ndarray:
    """The factor with rows of zeros for the indices that have no entry."""
    rank = factor.shape[1]
    require_fit(
        f"A factor of {size:,} x {rank:,}",
        size * rank * factor.itemsize,
        max_bytes,
        "Number the indices without gaps, lower the rank",
    )
    whole = np.zeros((size, rank), factor.dtype)
    whole[in_use] = factor
    return whole


def _checked_entries(
    indices: ArrayLike, values: ArrayLike | None, shape: Sequence[int] | None
) -> tuple[np.ndarray, np.ndarray, Sequence[int]]:
    """Distinct indices as (3, entries), their values, none of which is zero, and the shape."""
    indices = np.asarray(indices)
    if indices.ndim != 2 or indices.shape[1] != 3 or indices.dtype.kind not in "iu":
        raise InputError(
            f"indices must be integers of shape (entries, 3), not {indices.dtype} {indices.shape}."
        )
    indices = indices.astype(np.int64)
    values = np.ones(len(indices)) if values is None else np.asarray(values)
    if values.shape != (len(indices),) or values.dtype.kind == "c":
        raise InputError(f"values must be {len(indices)} real numbers, one for each entry.")
    values = values.astype(float)
    if not (usable := np.abs(values) <= jnp.finfo(jnp.result_type(float)).max).all():
        entry = usable.argmin()
        raise InputError(f"Entry {entry} is {values[entry]}. Values must be finite floats.")
    shape = indices.max(axis=0, initial=0) + 1 if shape is None else shape
    if np.shape(shape) != (3,):
        raise InputError(f"shape must have three sizes, but is {shape}.")
    shape = tuple(map(int, shape))
    if (outside := ((indices < 0) | (indices >= shape)).any(axis=1)).any():
        entry = outside.argmax()
        raise InputError(f"Entry {entry}, at {indices[entry].tolist()}, lies outside {shape}.")

    order = np.lexsort(indices.T)
    starts = np.flatnonzero(np.diff(indices[order], axis=0, prepend=-1).any(axis=1))
    indices, values = indices[order[starts]], np.add.reduceat(values[order], starts)
    if not values.any():
        raise InputError("The tensor is all zeros, so there is nothing to decompose.")
    return indices[values != 0].T, values[values != 0], shape


def _checked_cuts(ranks: Any, thresholds: Any) -> dict[int, Cut]:
    """Each mode's rank and threshold. A rank lifts the threshold."""
    ranks, thresholds = _for_each_mode("ranks", ranks), _for_each_mode("thresholds", thresholds)
    if not all(rank is None or (isinstance(rank, Integral) and int(rank) > 0) for rank in ranks):
        raise InputError(f"ranks must be positive integers or None, but are {ranks}.")
    if not all(isinstance(share, Real) and 0 < float(share) <= 1 for share in thresholds):
        raise InputError(f"thresholds must be above 0 and at most 1, but are {thresholds}.")
    each = enumerate(zip(ranks, thresholds, strict=True))
    return {n: Cut(f"Mode {n}", rank, 1 if rank else share) for n, (rank, share) in each}


def _for_each_mode(name: str, setting: Any) -> list[Any]:
    if np.shape(setting) not in [(), (3,)]:
        raise InputError(f"{name} must be one value, or one for each of 3 modes, but is {setting}.")
    return np.broadcast_to(setting, 3).tolist()
