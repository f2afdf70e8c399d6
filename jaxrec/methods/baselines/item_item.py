"""What the methods that end in history x an item-item matrix share.

They have no epochs, and their `prepare` gives the finished scorer.
"""

from typing import Any

import jax
import numpy as np
import pandas as pd
from scipy import sparse

from jaxrec.data.feedback import Feedback
from jaxrec.data.signals import read_interest
from jaxrec.methods.baselines.config import NNGK, BoundedConfig, DenseConfig, ItemKNN
from jaxrec.methods.config import Config
from jaxrec.methods.protocol import Extras
from jaxrec.ops.budget import require_fit
from jaxrec.ops.history import HistoryProduct, PieceProduct, cut_rows

SCORERS = HistoryProduct, PieceProduct
ItemItem = HistoryProduct | PieceProduct
_BYTES_OF_A_NEIGHBOUR = 48
_BYTES_OF_A_PIECE_USED = 24


def init(config: Config, data: Any, key: jax.Array, optimizer: Any = None) -> None:
    """There is no state."""


def finish(config: Config, state: None, data: ItemItem) -> tuple[ItemItem, Extras]:
    return data, {}


def fold_in(
    config: Config, scorer: ItemItem, extras: Extras, history: Feedback
) -> tuple[ItemItem, Extras]:
    return scorer.for_history(read_interest(history)), extras


def explain(
    config: Config, scorer: ItemItem, extras: Extras, user: int, item: int, items: pd.Index
) -> pd.DataFrame:
    """What each item of the user's history adds, most first, and the item's bias."""
    entries = slice(*np.asarray(scorer.starts)[user : user + 2])
    past, weights = np.asarray(scorer.columns)[entries], np.asarray(scorer.weights)
    if isinstance(scorer, PieceProduct):
        cells = (weights[past] * (np.asarray(scorer.targets)[past] == item)).sum(1)
        past = np.asarray(scorer.owners)[past]
    else:
        cells = weights[past, item]
    parts = pd.Series(np.asarray(scorer.values)[entries] * cells, items[past])
    parts = parts[parts != 0].sort_values(ascending=False)
    bias = np.asarray(scorer.item_biases)[item]
    return pd.DataFrame({"part": [*parts.index, "item bias"], "contribution": [*parts, bias]})


def tie_breakers(interest: sparse.csr_array) -> np.ndarray:
    """Biases too small to matter, except that items which nothing speaks for go by popularity."""
    totals = interest.sum(axis=0)
    return (1e-8 * totals / max(totals.max(), 1)).astype(np.float32)


def in_pieces(
    config: BoundedConfig, history: sparse.csr_array, biases: np.ndarray, matrix: sparse.csr_array
) -> PieceProduct:
    """The scorer of `history @ matrix`, with pieces nearly as wide as the rows that are most used.

    Each entry of the history is stored once for each piece of its row, and popular rows are long.
    """
    owners, *tables = cut_rows(matrix)
    counts, uses = np.bincount(owners), np.bincount(history.indices, minlength=matrix.shape[0])
    wanted = min(0.7 * counts @ uses / max(history.nnz, 1), 2 * counts.mean())
    joined = 2 ** int(np.log2(max(wanted, 1)))
    _require_room(config, "The history", _BYTES_OF_A_PIECE_USED * (-(-counts // joined) @ uses))
    places = (np.arange(len(owners)) - np.searchsorted(owners, owners)) % joined
    pieces = np.cumsum(places == 0) - 1

    def widened(table: np.ndarray) -> np.ndarray:
        wide = np.zeros((pieces[-1] + 1, joined, table.shape[1]), table.dtype)
        wide[pieces, places] = table
        return wide.reshape(len(wide), -1)

    targets, weights = map(widened, tables)
    arrays = jax.device_put((None, None, None, biases, weights, targets, owners[places == 0]))
    return PieceProduct(*arrays).for_history(history)


def count_neighbours(config: ItemKNN | NNGK, size: int, noun: str) -> int:
    """How many neighbours each of so many users or items keeps, if they fit."""
    count = min(config.neighbours, size)
    _require_room(
        config, f"{count:,} neighbours for {size:,} {noun}", _BYTES_OF_A_NEIGHBOUR * size * count
    )
    return count


def _require_room(config: BoundedConfig, what: str, n_bytes: float) -> None:
    require_fit(f"{what} in {config.name}", n_bytes, config.max_bytes, "Lower neighbours, use als")


def require_dense_fit(config: DenseConfig, n_items: int) -> None:
    """Refuses a catalogue whose matrix cannot fit twice: the device gets a copy."""
    require_fit(
        f"{config.name} on {n_items:,} items",
        2 * 4 * n_items**2,
        config.max_bytes,
        "Use item_knn or als, drop rare items with k_core",
    )
