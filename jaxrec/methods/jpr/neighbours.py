"""The neighbour block: each past item speaks for the few items that it is most linked with.

With X the interest, and Du and Di its sums, the link from a past item j to an item i is

    (X' Du^-1 X)[j, i] / (Di[j]^0.8 Di[i]^0.2)

In a small catalogue it is j's weight in EASE's regression for i, which discounts indirect links
but takes a matrix of items x items. A history x counts as x / sqrt(sum of x).
"""

import numpy as np
from scipy import sparse

from jaxrec.linalg.gram import visit_gram
from jaxrec.linalg.rows import Largest, discount_rows, from_table, largest
from jaxrec.methods.baselines.config import EASE
from jaxrec.methods.baselines.ease import regress
from jaxrec.methods.baselines.item_item import count_neighbours
from jaxrec.methods.blocks import PastItems
from jaxrec.methods.jpr.config import JPR
from jaxrec.threads import in_threads

_MOST_LISTED, _ROWS_AT_ONCE = 5, 64
MOST_ITEMS_TO_REGRESS = 5000


def neighbour_block(config: JPR, interest: sparse.csr_array, weight: float) -> PastItems:
    """The links, scaled so that a past item gives its nearest neighbour `weight`, on average."""
    n_items = interest.shape[1]
    count = count_neighbours(config, n_items, "items")
    is_small = n_items <= MOST_ITEMS_TO_REGRESS and interest.nnz > 0
    targets, links = (_by_regression if is_small else _by_cooccurrence)(interest, count)
    degrees = interest.sum(axis=0)
    if total := degrees @ links.max(1):
        links *= weight * degrees.sum() / total
    weights = from_table(targets, links, n_items).sorted_indices()
    assert config.dislike_weight is not None
    return PastItems(
        discount_rows(interest, 0.5), weights, 0.5, config.dislike_weight, _MOST_LISTED
    )


def _by_cooccurrence(interest: sparse.csr_array, count: int) -> tuple[np.ndarray, np.ndarray]:
    degrees, nearest = np.maximum(interest.sum(axis=0), 1e-6), Largest(interest.shape[1], count)
    discounts = degrees**-0.2

    def keep_nearest(items: np.ndarray, others: np.ndarray, products: np.ndarray) -> None:
        links = products * discounts[others]
        np.copyto(links, 0, where=others == items[:, None])
        nearest.offer(items, others, links)

    visit_gram(discount_rows(interest, 0.5), keep_nearest)
    targets, links = nearest.table()
    return targets, links / degrees[:, None] ** 0.8


def _by_regression(interest: sparse.csr_array, count: int) -> tuple[np.ndarray, np.ndarray]:
    weights = regress(EASE(), interest)
    bands = np.array_split(weights, len(weights) // _ROWS_AT_ONCE + 1)
    targets = np.vstack(in_threads(lambda band: largest(band, count).astype(np.int32), bands))
    return targets, np.take_along_axis(weights, targets, 1)
