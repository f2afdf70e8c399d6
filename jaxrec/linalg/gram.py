"""The products of all pairs of a sparse matrix's columns, a block at a time."""

import functools
from collections.abc import Callable

import jax
import jax.numpy as jnp
import numpy as np
from scipy import sparse

from jaxrec.linalg.rows import as_table
from jaxrec.linalg.sparse import Rows
from jaxrec.padding import round_up
from jaxrec.sharding import Devices
from jaxrec.threads import in_threads

_CELLS_AT_ONCE = 2**18
_CELLS_OF_A_PANEL = 2**25
_CELLS_IN_CACHE = 2**22
_PANEL_WIDTH = 512
_STRIP_WIDTH = 128


class _Costs:
    """The cost of each sort of work, in terms of a sparse-dense product that fits a cache."""

    UNCACHED_TERM = 10
    SCATTERED_TERM = 40
    SPARSE_TERM = 120
    VISITED_CELL = 50


Visit = Callable[[np.ndarray, np.ndarray, np.ndarray], None]
"""Takes row numbers `[rows]`, column numbers `[rows or 1, width]` and values `[rows, width]`."""


def visit_gram(matrix: sparse.csr_array, visit: Visit) -> None:
    """Shows `visit` each cell of `matrix.T @ matrix` once. Threads never share a row.

    Cells that are left out are zeros. Short rows are filled up with zeros in column -1.

    Rare columns meet each other in a sparse product. Each common column meets only those that are
    rarer, as a dense row, and symmetry gives the other half.
    """
    counts = np.bincount(matrix.indices, minlength=matrix.shape[1])
    ids = np.argsort(counts, kind="stable").astype(np.int32)
    ranks = np.argsort(ids).astype(np.int32)
    rows = sparse.csr_array((matrix.data, ranks[matrix.indices], matrix.indptr), matrix.shape)
    columns, (n_rare, n_scattered) = rows.T.tocsr(), _plan(matrix, counts[ids])
    width = int(np.clip(_CELLS_OF_A_PANEL // max(len(ids), 1), 16, _PANEL_WIDTH))
    if n_scattered < len(ids):
        multiplier = _DenseMultiplier(columns)
        for panel in _slices(n_scattered, len(ids), width):
            _visit_panel(ids, panel, multiplier.strips(panel), multiplier.multiply, visit)
    for panel in reversed(_slices(n_rare, n_scattered, width)):
        rows = rows[:, : panel.stop]
        terms = np.diff(rows.indptr)[columns[panel].indices].sum()
        step = 2 * _CELLS_AT_ONCE // max(terms // (panel.stop - panel.start), panel.stop)
        multiply = functools.partial(_scattered_product, columns, rows)
        _visit_panel(ids, panel, _slices(panel.start, panel.stop, step), multiply, visit)
    if n_rare:
        left, right = columns[:n_rare], rows[:, :n_rare]
        right = sparse.csr_array((right.data, ids[right.indices], right.indptr), matrix.shape)
        # Small blocks have less padding, but SciPy clears a number for each column in each product.
        blocks = product_blocks(left, right, max(_CELLS_AT_ONCE // 2, 8 * len(ids)))
        in_threads(lambda block: visit(ids[block], *as_table(left[block] @ right)), blocks)


def _plan(matrix: sparse.csr_array, counts: np.ndarray) -> tuple[int, int]:
    """Where, among columns whose counts rise, the sparse and the scattered products should end."""
    # For each column, its products' terms with the rarer ones, were rows filled at random.
    rarer, lengths = counts.cumsum(), np.diff(matrix.indptr).astype(float)
    terms = counts * (np.sum(lengths**2) / max(matrix.nnz, 1) ** 2 * rarer)
    visits = _Costs.VISITED_CELL * np.arange(len(counts))
    is_cached = 32 * len(lengths) <= _CELLS_IN_CACHE
    dense = (rarer + len(lengths)) * (1 if is_cached else _Costs.UNCACHED_TERM) + visits
    scattered = _Costs.SCATTERED_TERM * terms + visits

    def switch(before: np.ndarray, after: np.ndarray) -> int:
        return int(np.argmin(np.append(0, np.cumsum(before - after))))

    n_rare = switch(2 * _Costs.SPARSE_TERM * terms, np.minimum(dense, scattered))
    return n_rare, n_rare + switch(scattered[n_rare:], dense[n_rare:])


def _visit_panel(
    ids: np.ndarray,
    panel: slice,
    strips: list[slice],
    multiply: Callable[[slice, int], np.ndarray],
    visit: Visit,
) -> None:
    """Visits these rows up to the panel's last column, and then their mirror image."""
    kept = np.empty((panel.stop - panel.start, panel.start), np.float32)

    def visit_strip(strip: slice) -> None:
        products = multiply(strip, panel.stop)
        kept[strip.start - panel.start : strip.stop - panel.start] = products[:, : panel.start]
        for rows in _slices(0, len(products), _CELLS_AT_ONCE // panel.stop):
            visit(ids[strip][rows], ids[None, : panel.stop], products[rows])

    in_threads(visit_strip, strips)
    mirrored = _slices(0, panel.start, _CELLS_AT_ONCE // len(kept))
    in_threads(lambda rows: visit(ids[rows], ids[None, panel], kept[:, rows].T), mirrored)


def _scattered_product(
    left: sparse.csr_array, right: sparse.csr_array, strip: slice, end: int
) -> np.ndarray:
    """`left[strip] @ right`, by listing its terms and adding them into dense rows."""
    entries = slice(left.indptr[strip.start], left.indptr[strip.stop])
    terms = right[left.indices[entries]]
    terms.data *= left.data[entries].repeat(np.diff(terms.indptr))
    starts = terms.indptr[left.indptr[strip.start : strip.stop + 1] - entries.start]
    return sparse.csr_array((terms.data, terms.indices, starts), (len(starts) - 1, end)).toarray()


class _DenseMultiplier:
    """Multiplies a sparse matrix's rows with each other on the device, one factor made dense."""

    def __init__(self, matrix: sparse.csr_array) -> None:
        self._matrix, self._length = matrix, round_up(matrix.shape[1])
        self._width = int(np.clip(_CELLS_IN_CACHE // self._length // 16 * 16, 16, _STRIP_WIDTH))
        self._on_device = Rows.from_shards([matrix], round_up(matrix.shape[0]), Devices())
        self.multiply(slice(0, 0), 0)  # Alone, so that it compiles once.

    def strips(self, panel: slice) -> list[slice]:
        return _slices(panel.start, panel.stop, self._width)

    def multiply(self, strip: slice, end: int) -> np.ndarray:
        """`matrix[strip] @ matrix[:end].T`."""
        block = self._matrix[strip]
        block.resize(self._width, self._length)
        products = _first_rows_times(self._on_device, end, block.T.toarray(order="C"))
        return np.asarray(products)[: strip.stop - strip.start, :end]


@jax.jit
def _first_rows_times(matrix: Rows, n_rows: int, dense: jax.Array) -> jax.Array:
    """`(matrix[:n_rows] @ dense).T`. Later rows count as empty, so that calls have one shape."""
    return (matrix._replace(starts=jnp.minimum(matrix.starts, matrix.starts[n_rows])) @ dense).T


def _slices(start: int, stop: int, step: int) -> list[slice]:
    step = max(step, 1)
    return [slice(first, min(first + step, stop)) for first in range(start, stop, step)]


def gram(matrix: sparse.csr_array) -> np.ndarray:
    """`matrix.T @ matrix`, dense."""
    size = matrix.shape[1]
    result = np.zeros((size, size), np.float32)

    def fill(rows: np.ndarray, columns: np.ndarray, values: np.ndarray) -> None:
        if columns.min() >= 0:
            result.ravel()[size * rows[:, None].astype(np.int64) + columns] = values
        else:
            stored = columns >= 0
            result[rows.repeat(stored.sum(1)), columns[stored]] = values[stored]

    visit_gram(matrix, fill)
    return result


def product_blocks(
    left: sparse.csr_array, right: sparse.csr_array, cells: int, most_rows: int = 2**16
) -> list[np.ndarray]:
    """Groups the rows of `left @ right` by length, so that a group's table has about `cells`."""
    bounds = np.minimum(left.astype(bool) @ np.diff(right.indptr).astype(np.int64), right.shape[1])
    return blocks_by_length(bounds, cells, most_rows)


def blocks_by_length(bounds: np.ndarray, cells: int, most_rows: int = 2**16) -> list[np.ndarray]:
    """Groups rows by bounds on their lengths, so that a group's table has about `cells`."""
    order, blocks, bounds = np.argsort(-bounds), [], bounds.astype(np.int64)
    while len(order):
        block, order = np.split(order, [np.clip(cells // (bounds[order[0]] + 1), 1, most_rows)])
        blocks.append(block)
    return blocks
