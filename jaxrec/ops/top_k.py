"""Exact top-k for many users, a block of users at a time.

The best k items lie in the k groups of items with the highest maxima. So one cheap pass finds
each group's maximum, and only those k groups are searched.
"""

import functools
import math
from collections.abc import Callable
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
import numpy as np

from jaxrec.ops.scorers import Ranker, Scorer

_SCORES_AT_ONCE = 2**22
_CELLS_AT_ONCE = 2**13


class Shelf(NamedTuple):
    """Items to choose from, as `[groups, items]` padded with -1, and their ranker."""

    items: jax.Array
    ranker: Ranker


def shelve(scorer: Scorer, items: np.ndarray) -> Shelf:
    """Lays out these item positions for `top_k`."""
    width = 16 if len(items) < 2**14 else 32
    padded = np.pad(items.astype(np.int32), (0, -len(items) % width), constant_values=-1)
    return _shelve(scorer, padded.reshape(-1, width))


@jax.jit
def _shelve(scorer: Scorer, items: jax.Array) -> Shelf:
    return Shelf(items, scorer.ranker(items.ravel()))


def top_k(
    shelf: Shelf, users: np.ndarray, k: int, hidden: Any, demoted: Any = None
) -> tuple[np.ndarray, np.ndarray]:
    """Each user's best items and their scores, as `[users, at most k]`.

    A short list ends in items of -1. Ties fall in a fixed order that does not depend on k.

    Args:
        shelf: the items to choose from.
        users: user positions.
        k: the length of a list.
        hidden: a SciPy CSR matrix, these users x the shelf's items, of cells to leave out.
        demoted: another, of cells that lose every tie.
    """
    size = shelf.items.size
    k = min(k, size)
    if not len(users) or not k:
        return np.zeros((len(users), k), np.int32), np.zeros((len(users), k), np.float32)
    # Sizes are rounded up, so that calls of about the same size share compiled code.
    most = min(max(_SCORES_AT_ONCE // size, 16), 2**30 // size)
    n_blocks = math.ceil(len(users) / most)
    block = min(_power_of_two(len(users)), most) if n_blocks == 1 else -(-len(users) // n_blocks)
    blocks = np.resize(users.astype(np.int32), (n_blocks, block))
    cells = [None if m is None else _Cells.of(m, block, size) for m in (hidden, demoted)]
    items, scores = jax.device_get(_top_k(shelf, blocks, *cells, k))
    return items.reshape(-1, k)[: len(users)], scores.reshape(-1, k)[: len(users)]


class _Cells(NamedTuple):
    """Places in each block's flattened scores; block b owns those from starts[b] to starts[b+1]."""

    places: Any
    starts: Any

    @classmethod
    def of(cls, matrix: Any, block: int, size: int) -> "_Cells":
        row_starts = np.arange(matrix.shape[0], dtype=np.int32) % block * size
        places = np.zeros(_power_of_two(matrix.nnz + _CELLS_AT_ONCE), np.int32)
        offsets = np.repeat(row_starts, np.diff(matrix.indptr))
        np.add(offsets, matrix.indices, out=places[: matrix.nnz], casting="unsafe")
        return cls(places, np.append(matrix.indptr[:-1:block], matrix.nnz).astype(np.int32))

    def change(
        self, scores: jax.Array, block: jax.Array, to: Callable[[Any], jax.Array]
    ) -> jax.Array:
        start, end = self.starts[block], self.starts[block + 1]

        def change_some(n: jax.Array, scores: jax.Array) -> jax.Array:
            first = start + n * _CELLS_AT_ONCE
            places = jax.lax.dynamic_slice_in_dim(self.places, first, _CELLS_AT_ONCE)
            places = jnp.where(first + jnp.arange(_CELLS_AT_ONCE) < end, places, scores.size)
            return scores.at[places].set(to(scores.at[places]), mode="drop")

        return jax.lax.fori_loop(0, -((start - end) // _CELLS_AT_ONCE), change_some, scores)


@functools.partial(jax.jit, static_argnames="k")
def _top_k(
    shelf: Shelf, blocks: jax.Array, hidden: _Cells, demoted: _Cells | None, k: int
) -> tuple[jax.Array, jax.Array]:
    n_groups, width = shelf.items.shape

    def best_of(block: jax.Array) -> tuple[jax.Array, jax.Array]:
        scores = shelf.ranker(blocks[block]).ravel()
        if demoted is not None:
            scores = demoted.change(scores, block, lambda cells: _just_below(cells.get()))
        scores = hidden.change(scores, block, lambda cells: jnp.float32(-jnp.inf))
        scores = scores.reshape(-1, n_groups, width)
        _, groups = jax.lax.top_k(scores.max(2), min(k, n_groups))
        finalists = jax.vmap(lambda rows, chosen: rows[chosen].ravel())(scores, groups)
        best, places = jax.lax.top_k(finalists, k)
        items = shelf.items[jnp.take_along_axis(groups, places // width, 1), places % width]
        return jnp.where(best > -jnp.inf, items, -1), best

    return jax.lax.map(best_of, jnp.arange(len(blocks)))


def _just_below(scores: jax.Array) -> jax.Array:
    """`nextafter` would not do: below 0 lies a subnormal number, which XLA reads as 0."""
    limits = jnp.finfo(scores.dtype)
    return scores - jnp.maximum(jnp.abs(scores) * limits.eps, limits.tiny)


def _power_of_two(size: int) -> int:
    return 1 << (size - 1).bit_length()
