"""Scorers that multiply each user's sparse history by a matrix, dense or sparse."""

from collections.abc import Callable
from typing import Any, NamedTuple, Self

import jax
import jax.numpy as jnp
import numpy as np
from scipy import sparse

from jaxrec.ops.scorers import rows_or_zeros, taken
from jaxrec.ops.sparse import Rows

_ENTRIES_AT_ONCE = 2**16
_PRODUCTS_AT_ONCE = 2**16


class HistoryProduct(NamedTuple):
    """score = item_biases[i] + sum over j of history[u, j] matrix[j, i]

    Attributes:
        values, columns, starts: the history, as compressed sparse rows with unused room at the end.
        item_biases: a number for each item.
        weights: the matrix, or each row's stored entries.
        targets: the items that those entries belong to; None if the matrix is dense.
    """

    values: jax.Array
    columns: jax.Array
    starts: jax.Array
    item_biases: Any
    weights: jax.Array
    targets: Any = None

    @classmethod
    def of(cls, history: Any, item_biases: Any, weights: Any, targets: Any = None) -> Self:
        """From a SciPy CSR history."""
        return cls(*Rows.from_scipy(history), *jax.device_put((item_biases, weights, targets)))

    def for_history(self, history: Any) -> Self:
        """The same matrix, for other users."""
        return self.of(history, self.item_biases, self.weights, self.targets)

    @property
    def shape(self) -> tuple[int, int]:
        return len(self.starts) - 1, len(self.item_biases)

    def queries(self, users: np.ndarray) -> np.ndarray:
        return users

    def ranker(self, items: np.ndarray) -> "_Ranker":
        scorer = self._replace(item_biases=taken(self.item_biases, items, -np.inf))
        if self.targets is None:
            return _Ranker(scorer, items)
        places = np.full(self.shape[1], len(items), np.int32)
        places[items[items >= 0]] = np.flatnonzero(items >= 0)
        return _Ranker(scorer._replace(targets=places[np.asarray(self.targets)]), items)

    def similarity(self) -> "HistoryProduct":
        """An item is like those that a history of it alone would recommend."""
        return self.for_history(sparse.eye_array(self.shape[1], format="csr"))

    def parts(self, user: int, item: int) -> tuple[np.ndarray, np.ndarray]:
        """The entries of a user's history, and what each adds to the item's score."""
        values, columns, starts, _, weights, targets = jax.device_get(self)
        entries = np.arange(starts[user], starts[user + 1])
        past = columns[entries]
        if targets is None:
            return entries, values[entries] * weights[past, item]
        return entries, values[entries] * (weights[past] * (targets[past] == item)).sum(1)

    def fold(
        self, users: jax.Array, add: Callable[[jax.Array, Rows], jax.Array], total: jax.Array
    ) -> jax.Array:
        """Adds up these users' histories in parts of one size. Each part has a row for each user.

        The work follows the lengths of the histories, whatever the longest. -1 has no history.
        """
        per_entry = 1 if self.targets is None else self.targets.shape[1]
        size = max(min(_ENTRIES_AT_ONCE, _PRODUCTS_AT_ONCE // per_entry, 128 * len(users)), 1)
        firsts = self.starts[users]
        bounds = jnp.pad(jnp.where(users < 0, 0, self.starts[users + 1] - firsts).cumsum(), (1, 0))

        def add_part(number: jax.Array, total: jax.Array) -> jax.Array:
            places = number * size + jnp.arange(size)
            part = Rows(places, places, jnp.clip(bounds - number * size, 0, size))
            entries = places + (firsts - bounds[:-1])[part.row_numbers()]
            values = jnp.where(places < bounds[-1], self.values[entries], 0)
            return add(total, part._replace(values=values, columns=self.columns[entries]))

        return jax.lax.fori_loop(0, -(-bounds[-1] // size), add_part, total)


class PieceProduct(NamedTuple):
    """A `HistoryProduct` for a sparse matrix whose rows differ too much in length to be padded.

    Each row is cut into pieces of one width, and a history has an entry for each piece.

    Attributes:
        owners: the row that each piece comes from.
    """

    values: jax.Array
    columns: jax.Array
    starts: jax.Array
    item_biases: jax.Array
    weights: jax.Array
    targets: jax.Array
    owners: jax.Array

    @classmethod
    def of(cls, history: Any, item_biases: Any, matrix: Any) -> "PieceProduct":
        """From a history and a matrix in SciPy's CSR form."""
        owners, targets, weights = cut_rows(matrix)
        rows = Rows.from_scipy(history @ _membership(owners))
        return cls(*rows, *jax.device_put((item_biases, weights, targets, owners)))

    def for_history(self, history: Any) -> "PieceProduct":
        """The same matrix, for other users."""
        return self._replace(**Rows.from_scipy(history @ _membership(self.owners))._asdict())

    @property
    def whole(self) -> HistoryProduct:
        return HistoryProduct(*self[:-1])

    @property
    def shape(self) -> tuple[int, int]:
        return self.whole.shape

    def queries(self, users: np.ndarray) -> np.ndarray:
        return users

    def ranker(self, items: np.ndarray) -> "_Ranker":
        return self.whole.ranker(items)

    def similarity(self) -> "PieceProduct":
        """The cosine between the matrix's columns."""
        weights, targets, owners = jax.device_get((self.weights, self.targets, self.owners))
        cells = targets.ravel(), owners.repeat(weights.shape[1])
        items = unit_sparse_rows(
            sparse.csr_array((weights.ravel(), cells), (self.shape[1], owners[-1] + 1))
        )
        return self.of(items, jnp.zeros_like(self.item_biases), items.T.tocsr())


class _Ranker(NamedTuple):
    """A scorer whose biases and targets follow the list of `items`. Queries are user positions."""

    scorer: HistoryProduct
    items: Any

    def __call__(self, queries: jax.Array) -> jax.Array:
        *_, biases, weights, targets = self.scorer
        if targets is not None:
            return self.onto(jnp.broadcast_to(biases, (len(queries), len(biases))), queries)
        zeros = jnp.zeros((len(queries), weights.shape[1]))
        scores = self.scorer.fold(queries, lambda scores, part: scores + part @ weights, zeros)
        return scores[:, self.items] + biases[None]

    def onto(self, scores: jax.Array, queries: jax.Array) -> jax.Array:
        """Adds a sparse matrix's products to other scores, and touches no other cell."""
        *_, weights, targets = self.scorer

        def add(cells: jax.Array, part: Rows) -> jax.Array:
            places = targets[part.columns]
            is_listed = places < scores.shape[1]
            places = jnp.where(
                is_listed, part.row_numbers()[:, None] * scores.shape[1] + places, scores.size
            )
            return cells.at[places].add(
                part.values[:, None] * weights[part.columns],
                mode="drop",
                wrap_negative_indices=False,
            )

        return self.scorer.fold(queries, add, scores.ravel()).reshape(scores.shape)

    def pairs(self, queries: jax.Array, places: jax.Array) -> jax.Array:
        *_, biases, weights, targets = self.scorer

        def add(scores: jax.Array, part: Rows) -> jax.Array:
            pairs = part.row_numbers()
            if targets is None:
                cells = weights[part.columns, self.items[places[pairs]]]
            else:
                matches = targets[part.columns] == places[pairs][:, None]
                cells = jnp.where(matches, weights[part.columns], 0).sum(1)
            return scores.at[pairs].add(part.values * cells, mode="drop")

        known = jnp.where(places < 0, -1, queries)
        return self.scorer.fold(known, add, jnp.zeros(len(known))) + rows_or_zeros(biases, places)


def cut_rows(matrix: sparse.csr_array) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Cuts each row into one or more pieces of one width, filled up with zeros.

    Gives the row that each piece comes from, and the pieces' columns and values.
    """
    lengths = np.diff(matrix.indptr)
    width = 16 if lengths.mean() > 32 else 4
    owners = np.arange(len(lengths), dtype=np.int32).repeat(np.maximum(-(-lengths // width), 1))
    before = width * (np.arange(len(owners)) - np.searchsorted(owners, owners))
    stored = np.arange(width) < (lengths[owners] - before)[:, None]
    columns, values = np.zeros(stored.shape, np.int32), np.zeros(stored.shape, np.float32)
    columns[stored], values[stored] = matrix.indices, matrix.data
    return owners, columns, values


def unit_sparse_rows(matrix: sparse.csr_array) -> sparse.csr_array:
    """Each row at length 1, unless it is all zeros."""
    lengths = np.maximum(np.sqrt(matrix.power(2).sum(axis=1)), 1e-30)
    return sparse.diags_array(1 / lengths, format="csr") @ matrix


def _membership(owners: Any) -> sparse.csr_array:
    """Rows x pieces."""
    pieces = np.arange(len(owners))
    return sparse.csr_array((np.ones(len(pieces), np.float32), (np.asarray(owners), pieces)))
