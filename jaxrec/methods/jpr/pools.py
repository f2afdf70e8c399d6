"""What the items of an example are drawn from. A device has the part for its own users."""

from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from scipy import sparse

from jaxrec.data.signals import Signals
from jaxrec.linalg.sparse import Rows
from jaxrec.methods.jpr.optimizers import Sides
from jaxrec.sharding import Layout

_BITS_PER_PAIR = 32


class Graded(NamedTuple):
    """On the host, the grades in three rows for each user: irrelevant, neutral and relevant."""

    matrix: sparse.csr_array

    @classmethod
    def build(cls, signals: Signals) -> "Graded":
        (n_users, n_items), kept = signals.seen.shape, ~np.isnan(signals.grades)
        cells = 3 * signals.users[kept] + (signals.signs[kept] + 1), signals.items[kept]
        return cls(sparse.csr_array((signals.grades[kept], cells), (3 * n_users, n_items)))

    @property
    def counts(self) -> np.ndarray:
        """Each user's numbers of irrelevant, neutral and relevant items, as `[users, 3]`."""
        return np.diff(self.matrix.indptr).reshape(-1, 3)

    @property
    def by_user(self) -> sparse.csr_array:
        """The grades with each user's three rows joined into one."""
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
    sizes: jax.Array
    n_irrelevant: jax.Array
    n_relevant: jax.Array

    @classmethod
    def build(cls, graded: Graded, layout: Layout) -> "Histories":
        users, counts = layout.rows, graded.counts.astype(np.int32)
        rows = Rows.from_shards(layout.shards(graded.by_user), users.shard_size, layout.devices)
        return cls(rows, *map(users.put, (counts.sum(1, np.int32), counts[:, 0], counts[:, 2])))


class Catalogue(NamedTuple):
    """What shared negatives are drawn from.

    Attributes:
        items: each item about as often as its chance calls for, so that a draw is one look-up.
        size: how many items have any chance.
    """

    items: jax.Array
    size: jax.Array

    @classmethod
    def build(cls, chances: np.ndarray, layout: Layout) -> "Catalogue":
        totals, length = np.cumsum(chances, dtype=float), 8 * layout.columns.padded_size
        items = np.searchsorted(totals, (np.arange(length) + 0.5) / length * totals[-1])
        copies = items.astype(np.int32), np.full(1, np.count_nonzero(chances), np.int32)
        return cls(*(layout.devices.shard(np.tile(each, layout.devices.count)) for each in copies))


class PairFilter(NamedTuple):
    """A set of (user, item) pairs that answers with one look-up, in at most 64 bits a pair.

    It never misses a member. It is exact if there is a bit for every cell; otherwise cells share
    bits, and on average at most 1 in 32 other pairs passes for a member.
    """

    words: jax.Array
    row_starts: jax.Array

    @classmethod
    def build(cls, pairs: sparse.csr_array, n_rows: int, most_pairs: int) -> "PairFilter":
        """Hashes a matrix's cells on the host, into arrays whose shapes follow the two bounds."""
        n_columns = pairs.shape[1]
        cells = n_rows * n_columns
        n_bits = (
            1 << int(min(cells, _BITS_PER_PAIR * max(most_pairs, 1), 2**32) - 1 | 31).bit_length()
        )
        if cells <= n_bits:
            row_starts = np.arange(n_rows, dtype=np.uint32) * np.uint32(n_columns)
        else:  # Scattered starts keep popular items from shadowing the same others for all users.
            row_starts = np.random.default_rng(0).integers(n_bits, size=n_rows, dtype=np.uint32)
        words, (users, items) = np.zeros(n_bits // 32, np.uint32), pairs.nonzero()
        np.bitwise_or.at(words, *_word_and_bit(row_starts[users], items, len(words)))
        return cls._make((words, row_starts))

    def holds(self, users: jax.Array, items: jax.Array) -> jax.Array:
        word, bit = _word_and_bit(self.row_starts[users], items, len(self.words))
        return self.words[word] & bit != 0


class Unliked(NamedTuple):
    """What it takes to draw an item that a user has not liked."""

    liked: PairFilter
    size: jax.Array

    @classmethod
    def build(cls, liked: sparse.csr_array, layout: Layout) -> "Unliked":
        shards = layout.shards(liked)
        most = layout.devices.of_each_process(max(shard.nnz for shard in shards)).max()
        bounds = layout.rows.shard_size, int(most)
        each = [
            cls._make((PairFilter.build(shard, *bounds), np.full(1, shard.shape[1], np.int32)))
            for shard in shards
        ]
        return layout.devices.shard_own(jax.tree.map(lambda *parts: np.concatenate(parts), *each))


def below(bits: jax.Array, bound: jax.Array | int) -> jax.Array:
    """Turns random uint32 bits into integers from 0 up to `bound`; 0 where the bound is 0."""
    return (bits % jnp.maximum(bound, 1).astype(jnp.uint32)).astype(jnp.int32)


def _word_and_bit(row_starts: Any, items: Any, n_words: int) -> tuple[Any, Any]:
    cells = row_starts + items.astype(np.uint32)
    return (cells >> 5 & n_words - 1).astype(np.int32), np.uint32(1) << (cells & 31)
