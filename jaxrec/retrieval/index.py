"""Some of a scorer's items, laid out on the devices to be scored."""

from typing import NamedTuple

import jax
import numpy as np
from numpy.typing import ArrayLike

from jaxrec.padding import pad_to, round_work
from jaxrec.retrieval.blocks import Sum
from jaxrec.retrieval.rankers import Queries, SumRanker
from jaxrec.retrieval.scorers import Scorer
from jaxrec.sharding import REPLICATED, Devices

_PAIRS_AT_ONCE = 2**12


class ItemIndex(NamedTuple):
    """A list of items that is replicated on the devices, each of which scores a shard of users.

    Attributes:
        listed: the items' positions.
        items: the same as `[groups, items]`, padded with -1.
    """

    scorer: Sum
    listed: np.ndarray
    devices: Devices
    items: jax.Array
    ranker: SumRanker

    def score_pairs(self, users: ArrayLike, places: ArrayLike) -> np.ndarray:
        """Scores users against places in the list, of which either may be -1 for an unknown id."""
        pairs, size = np.array([users, places], np.int32).T, _PAIRS_AT_ONCE * self.devices.count
        scores = []
        for start in range(0, len(pairs) or 1, size):
            users, places = pad_to(pairs[start : start + size], size, -1).T
            batch = self.devices.shard_arguments((self.scorer.queries(users), places))
            scores.append(_score_batch(self.devices, self.ranker, *batch))
        return np.concatenate(scores)[: len(pairs)]


def index_items(
    scorer: Sum | Scorer, items: np.ndarray | None = None, devices: Devices | None = None
) -> ItemIndex:
    """An index of the items at these positions, or of all."""
    scorer = scorer if isinstance(scorer, Sum) else Sum({"": scorer})
    devices, items = devices or Devices(), np.arange(scorer.shape[1]) if items is None else items
    width = 16 if len(items) < 2**14 else 32
    padded = pad_to(items.astype(np.int32), -(-round_work(len(items)) // width) * width, -1)
    groups = devices.place(REPLICATED, padded.reshape(-1, width))
    return ItemIndex(scorer, items, devices, groups, devices.replicate(scorer.ranker(padded)))


@jax.jit
def _score_batch(
    devices: Devices, ranker: SumRanker, queries: Queries, places: jax.Array
) -> jax.Array:
    return devices.replicate(ranker.pairs(queries, places))
