"""What the items of an example are drawn from. A device has the part for its own users."""

from typing import Any, NamedTuple

import jax
import numpy as np
from scipy import sparse

from jaxrec.data.signals import Signals
from jaxrec.methods.jpr.optimizers import Sides
from jaxrec.ops.layout import Layout
from jaxrec.ops.sampling import PairFilter
from jaxrec.ops.sparse import Rows


class Graded(NamedTuple):
    """On the host, the grades in three rows for each user: irrelevant, neutral and relevant."""

    matrix: sparse.csr_array

    @classmethod
    def build(cls, signals: Signals, shape: tuple[int, int]) -> "Graded":
        if (lacking := np.isnan(signals.grades)).any():
            signals = Signals(*(column[~lacking] for column in signals))
        cells = 3 * signals.users + (signals.signs + 1), signals.items
        return cls(sparse.csr_array((signals.grades, cells), (3 * shape[0], shape[1])))

    @property
    def counts(self) -> np.ndarray:
        """`[users, 3]`."""
        return np.diff(self.matrix.indptr).reshape(-1, 3)

    @property
    def by_user(self) -> sparse.csr_array:
        """With each user's three rows joined."""
        shape = self.matrix.shape[0] // 3, self.matrix.shape[1]
        starts = self.matrix.indptr[::3].copy()
        return sparse.csr_array((self.matrix.data, self.matrix.indices, starts), shape)

    def vary(self) -> np.ndarray:
        """Whether each user has given unequal grades."""
        varied, grades = self.counts.sum(1) > 0, self.matrix.data
        starts = self.matrix.indptr[:-1:3][varied]
        varied[varied] = np.maximum.reduceat(grades, starts) > np.minimum.reduceat(grades, starts)
        return varied

    def visits(self, rates: np.ndarray) -> Sides:
        """Each user's and item's total, given the visits to an item in each of a user's rows."""
        rates, matrix = np.broadcast_to(np.float32(rates), self.counts.shape), self.matrix
        ones = np.ones(matrix.nnz, np.float32)
        pattern = sparse.csr_array((ones, matrix.indices, matrix.indptr), matrix.shape)
        return Sides((rates * self.counts).sum(1), pattern.T @ rates.ravel())


class Histories(NamedTuple):
    """Each user's grades in a row: the irrelevant items, the neutral, then the relevant."""

    rows: Rows
    sizes: Any
    n_irrelevant: Any
    n_relevant: Any

    @classmethod
    def build(cls, graded: Graded, layout: Layout) -> "Histories":
        users, counts = layout.rows, graded.counts.astype(np.int32)
        rows = Rows.from_parts(layout.parts(graded.by_user), users.share, layout.devices)
        return cls(rows, *map(users.put, (counts.sum(1, np.int32), counts[:, 0], counts[:, 2])))


class Catalogue(NamedTuple):
    """What shared negatives are drawn from.

    Attributes:
        items: each item about as often as its chance calls for, so that a draw is one look-up.
        size: how many items have any chance.
    """

    items: Any
    size: Any

    @classmethod
    def build(cls, chances: np.ndarray, layout: Layout) -> "Catalogue":
        totals, length = np.cumsum(chances, dtype=float), 8 * layout.columns.room
        items = np.searchsorted(totals, (np.arange(length) + 0.5) / length * totals[-1])
        copies = items.astype(np.int32), np.full(1, np.count_nonzero(chances), np.int32)
        return cls(*(layout.devices.split(np.tile(each, layout.devices.count)) for each in copies))


class Unliked(NamedTuple):
    """What it takes to draw an item that a user has not liked."""

    liked: PairFilter
    size: Any

    @classmethod
    def build(cls, liked: sparse.csr_array, layout: Layout) -> "Unliked":
        parts = layout.parts(liked)
        bounds = layout.rows.share, max(part.nnz for part in parts)
        each = [
            cls(PairFilter.build(part, *bounds), np.full(1, part.shape[1], np.int32))
            for part in parts
        ]
        return layout.devices.split(jax.tree.map(lambda *arrays: np.concatenate(arrays), *each))
