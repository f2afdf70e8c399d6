"""Some of a scorer's items, laid out on the devices to be scored."""

from typing import Any, NamedTuple

import jax
import numpy as np
from numpy.typing import ArrayLike

from jaxrec.ops.devices import Devices
from jaxrec.ops.padding import pad_to, round_work
from jaxrec.ops.scorers import Ranker, Scorer

_PAIRS_AT_ONCE = 2**12


class Shelf(NamedTuple):
    """Every device has all the items, and takes its share of the users.

    Attributes:
        listed: the items' positions.
        items: the same as `[groups, items]`, padded with -1.
    """

    scorer: Scorer
    listed: np.ndarray
    devices: Devices
    items: jax.Array
    ranker: Ranker

    def score_pairs(self, users: ArrayLike, places: ArrayLike) -> np.ndarray:
        """Scores users against places in the list, of which either may be -1 for an unknown id."""
        pairs, size = np.array([users, places], np.int32).T, _PAIRS_AT_ONCE * self.devices.count
        scores = []
        for start in range(0, len(pairs) or 1, size):
            users, places = pad_to(pairs[start : start + size], size).T
            block = self.devices.split_arguments((self.scorer.queries(users), places))
            scores.append(_score_block(self.devices, self.ranker, *block))
        return np.concatenate(scores)[: len(pairs)]


def shelve(
    scorer: Scorer, items: np.ndarray | None = None, devices: Devices | None = None
) -> Shelf:
    """Lays out the items at these positions, or all."""
    devices, items = devices or Devices(), np.arange(scorer.shape[1]) if items is None else items
    width = 16 if len(items) < 2**14 else 32
    padded = pad_to(items.astype(np.int32), -(-round_work(len(items)) // width) * width, -1)
    arrays = devices.copy((padded.reshape(-1, width), scorer.ranker(padded)))
    return Shelf(scorer, items, devices, *arrays)


@jax.jit
def _score_block(devices: Devices, ranker: Ranker, queries: Any, places: Any) -> jax.Array:
    return devices.copy(ranker.pairs(queries, places))
