"""What the methods that end in history x an item-item matrix share.

They have no epochs, and their `prepare` gives the finished scorer.
"""

from typing import Any, get_args

import jax
import numpy as np
import pandas as pd
from scipy import sparse

from jaxrec.data.feedback import Feedback
from jaxrec.data.signals import read_interest
from jaxrec.methods.baselines.config import DenseConfig, InterestConfig
from jaxrec.methods.baselines.neighbours import NeighbourProduct
from jaxrec.methods.config import Config
from jaxrec.methods.protocol import Extras
from jaxrec.ops.budget import require_fit
from jaxrec.ops.history import HistoryProduct, PieceProduct

ItemItem = HistoryProduct | NeighbourProduct | PieceProduct
SCORERS = get_args(ItemItem)


def init(config: Config, data: Any, key: jax.Array, optimizer: Any = None) -> None:
    """There is no state."""


def finish(config: Config, state: None, data: ItemItem) -> tuple[ItemItem, Extras]:
    return data, {}


def fold_in(
    config: InterestConfig, scorer: ItemItem, extras: Extras, history: Feedback
) -> tuple[ItemItem, Extras]:
    return scorer.for_history(read_interest(history, config.use_dislikes)), extras


def explain(
    config: Config, scorer: ItemItem, extras: Extras, user: int, item: int, items: pd.Index
) -> pd.DataFrame:
    """What each item of the user's history adds, most first, and the item's bias."""
    if isinstance(scorer, NeighbourProduct):
        entries = slice(*np.asarray(scorer.starts)[user : user + 2])
        past = np.asarray(scorer.columns)[entries]
        cells = (past[:, None] == scorer.sources[item]) @ scorer.weights[item]
        values = np.asarray(scorer.values)[entries] * cells
    elif isinstance(scorer, PieceProduct):  # Item kNN, as version 1 of the model file has it.
        pieces, values = scorer.whole.parts(user, item)
        past = np.asarray(scorer.owners)[np.asarray(scorer.columns)[pieces]]
    else:
        places, values = scorer.parts(user, item)
        past = np.asarray(scorer.columns)[places]
    parts = pd.Series(values, items[past])
    parts = parts[parts != 0].sort_values(ascending=False)
    bias = np.asarray(scorer.item_biases)[item]
    return pd.DataFrame({"part": [*parts.index, "item bias"], "contribution": [*parts, bias]})


def tie_breakers(interest: sparse.csr_array) -> np.ndarray:
    """Biases too small to matter, except that items which nothing speaks for go by popularity."""
    totals = interest.sum(axis=0)
    return (1e-8 * totals / max(totals.max(), 1)).astype(np.float32)


def require_dense_fit(config: DenseConfig, n_items: int) -> None:
    """Refuses a catalogue whose matrix cannot fit twice: the device gets a copy."""
    require_fit(
        f"{config.name} on {n_items:,} items",
        2 * 4 * n_items**2,
        config.max_bytes,
        "Use item_knn or als, drop rare items with k_core",
    )
