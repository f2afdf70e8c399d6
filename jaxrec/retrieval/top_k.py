"""Exact top-k for many users, a block of users at a time.

The best k items lie in the k groups of items with the highest maxima. So one cheap pass finds
each group's maximum, and only those k groups are searched.
"""

import functools
import itertools
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from scipy import sparse

from jaxrec.padding import pad_to, round_up
from jaxrec.retrieval.index import ItemIndex
from jaxrec.retrieval.rankers import SumRanker
from jaxrec.sharding import REPLICATED, SHARDED, Devices, on_cpu

# A CPU likes the scores to stay in its cache, but its matrix products want enough users. Past
# `_MOST_SCORES`, each block's memory is mapped anew. An accelerator just likes large blocks.
_CACHED_SCORES, _ENOUGH_USERS, _MOST_SCORES = 2**20, 128, 8 * 10**6
_SCORES_ON_ACCELERATORS = 2**27
_CELLS_AT_ONCE = 2**13
_EXACT_LENGTHS = 16


def top_k(
    index: ItemIndex,
    users: np.ndarray,
    k: int,
    hidden: sparse.csr_array,
    demoted: sparse.csr_array | None = None,
) -> tuple[np.ndarray, np.ndarray]:
    """Each user's best items and their scores, as `[users, at most k]`.

    A short list ends in items of -1. Of tied items, the first in the index comes first.

    Args:
        index: the items to choose from. Its devices share the users.
        users: user positions.
        k: the length of a list.
        hidden: a SciPy CSR matrix, these users x the index's items, of cells to leave out.
        demoted: another, of cells that lose every tie.
    """
    size, devices = index.items.size, index.devices
    k, block = min(k, size), _block_size(-(-len(users) // devices.count), size)
    if not len(users):
        return np.zeros((0, k), np.int32), np.zeros((0, k), np.float32)
    # Long lists are searched at a few lengths, which share compiled code.
    length = k if k <= _EXACT_LENGTHS else min(round_up(k), size)
    step = block * devices.count
    masks = [m if m is None else _Mask(m, block, size, devices.count) for m in (hidden, demoted)]

    def search(start: int) -> tuple[jax.Array, jax.Array]:
        queries = index.scorer.queries(pad_to(users[start : start + step].astype(np.int32), step))
        cells = (mask and mask.from_row(start) for mask in masks)
        arrays = devices.shard_arguments((queries, *cells))
        return _search(devices, index.items, index.ranker, *arrays, k=length)

    # One block is searched while the next is made ready. On a mesh, they must start in order.
    starts = range(0, len(users), step)
    if len(starts) == 1 or devices.mesh is not None:
        pairs = itertools.pairwise(itertools.chain(map(search, starts), [None]))
        found = [jax.device_get(block) for block, _ in pairs]
    else:
        with ThreadPoolExecutor(3) as pool:
            found = list(pool.map(lambda start: jax.device_get(search(start)), starts))
    items, scores = (np.concatenate(each)[: len(users), :k] for each in zip(*found, strict=True))
    return items, scores


def _block_size(n_users: int, n_items: int) -> int:
    """How many users to score at once: a power of two, so that like calls share compiled code."""
    scores = _SCORES_ON_ACCELERATORS
    if on_cpu():
        scores = min(max(_CACHED_SCORES, _ENOUGH_USERS * n_items), _MOST_SCORES)
    return min(_power_of_two(n_users), _power_of_two(max(scores // n_items, 16) + 1) // 2)


class _Cells(NamedTuple):
    """Places in a block's flattened scores, and how many of them are not padding."""

    places: np.ndarray
    n_real: np.ndarray

    def change(self, scores: jax.Array, to: Callable[[Any], jax.Array]) -> jax.Array:
        if not on_cpu():  # The host would drive the loop.
            return scores.at[self.places].set(to(scores.at[self.places]), mode="drop")
        size = min(_CELLS_AT_ONCE, len(self.places))

        def change_some(n: jax.Array, scores: jax.Array) -> jax.Array:
            places = jax.lax.dynamic_slice_in_dim(self.places, n * size, size)
            return scores.at[places].set(to(scores.at[places]), mode="drop")

        return jax.lax.fori_loop(0, -(-self.n_real[0] // size), change_some, scores)


class _Mask:
    """A sparse matrix, cut into `_Cells` of one length: a block for each device."""

    def __init__(self, matrix: sparse.csr_array, block: int, n_items: int, n_devices: int) -> None:
        self.matrix, self.block, self.n_items, self.n_devices = matrix, block, n_items, n_devices
        most = np.diff(matrix.indptr[:-1:block], append=matrix.nnz).max()
        self.n_places = _power_of_two(max(most, _CELLS_AT_ONCE))

    def from_row(self, start: int) -> _Cells:
        places = np.full((self.n_devices, self.n_places), self.block * self.n_items, np.int32)
        counts = np.zeros(self.n_devices, np.int32)
        for n, own in enumerate(places):
            bounds = self.matrix.indptr[start + n * self.block :][: self.block + 1]
            if len(bounds) > 1:
                counts[n] = bounds[-1] - bounds[0]
                offsets = np.arange(len(bounds) - 1, dtype=np.int32) * self.n_items
                own[: counts[n]] = offsets.repeat(np.diff(bounds))
                own[: counts[n]] += self.matrix.indices[bounds[0] : bounds[-1]]
        return _Cells(places.ravel(), counts)


@functools.partial(jax.jit, static_argnames="k")
def _search(devices: Devices, items: jax.Array, ranker: SumRanker, *of_users: Any, k: int) -> Any:
    on_each = devices.shard_map(
        functools.partial(_best, k), (REPLICATED, REPLICATED, SHARDED), SHARDED
    )
    return devices.replicate(on_each(items, ranker, of_users))


def _best(
    k: int, items: jax.Array, ranker: SumRanker, of_users: Any
) -> tuple[jax.Array, jax.Array]:
    (n_groups, width), (queries, hidden, demoted) = items.shape, of_users
    scores = ranker(queries).ravel()
    if demoted is not None:
        scores = demoted.change(scores, lambda cells: _just_below(cells.get()))
    scores = hidden.change(scores, lambda cells: jnp.float32(-jnp.inf))
    best, places = grouped_top_k(scores.reshape(-1, n_groups, width), k)
    return jnp.where(best > -jnp.inf, items.ravel()[places], -1), best


def grouped_top_k(scores: jax.Array, k: int) -> tuple[jax.Array, jax.Array]:
    """`jax.lax.top_k` over the last two axes of `[users, groups, width]` as one."""
    _, n_groups, width = scores.shape
    _, groups = jax.lax.top_k(scores.max(2), min(k, n_groups))
    groups = jnp.sort(groups)  # Back in the index's order, which breaks ties.
    finalists = jax.vmap(lambda rows, chosen: rows[chosen].ravel())(scores, groups)
    best, places = jax.lax.top_k(finalists, k)
    return best, jnp.take_along_axis(groups, places // width, 1) * width + places % width


def _just_below(scores: jax.Array) -> jax.Array:
    """The next lower floats, skipping the subnormal ones, which XLA reads as 0."""
    limits = jnp.finfo(scores.dtype)
    return scores - jnp.maximum(jnp.abs(scores) * limits.eps, limits.tiny)


def _power_of_two(size: int) -> int:
    return 1 << int(size - 1).bit_length()
