"""Item kNN. With x_i the column of item i, and b the popularity discount, a past item i gives

    x_i . x_j / (|x_i|^(2 - 2b) |x_j|^(2b) + shrinkage)

to an item j that has i among its neighbours. Letting i keep the neighbours instead ranks worse on
dense data.
"""

import jax
import numpy as np
from jax.sharding import Mesh

from jaxrec.data.feedback import Feedback
from jaxrec.linalg.gram import visit_gram
from jaxrec.linalg.rows import (
    Largest,
    discount_rows,
    from_table,
)
from jaxrec.linalg.weighted import WeightedMatrix
from jaxrec.methods.base import ClosedForm
from jaxrec.methods.baselines.config import ItemKNN
from jaxrec.methods.baselines.item_item import (
    count_neighbours,
    with_tie_breakers,
)
from jaxrec.methods.blocks import Biases, Blocks, PastItems


def solve(config: ItemKNN, feedback: Feedback, key: jax.Array, mesh: Mesh | None) -> Blocks:
    """Finds each item's neighbours."""
    n_items = len(feedback.items)
    nearest = Largest(n_items, count_neighbours(config, n_items, "items"))
    interest = feedback.signals.interest(config.use_dislikes)
    matrix = discount_rows(interest, config.activity_discount / 2)
    squares = np.maximum(np.bincount(matrix.indices, matrix.data**2, n_items), 1e-12)
    as_target = (squares**config.popularity_discount).astype(np.float32)
    as_source = (squares / as_target).astype(np.float32)
    shrinkage = config.shrinkage * WeightedMatrix.of(matrix).typical_entry ** 2

    def keep_nearest(items: np.ndarray, others: np.ndarray, products: np.ndarray) -> None:
        similarities = as_target[items, None] * as_source[others]
        similarities += shrinkage
        np.divide(products, similarities, out=similarities)
        np.copyto(similarities, 0, where=others == items[:, None])
        nearest.offer(items, others, similarities)

    visit_gram(matrix, keep_nearest)
    weights = from_table(*nearest.table(), n_items).T.tocsr()
    return with_tie_breakers(PastItems(interest, weights), interest)


METHOD = ClosedForm(solve=solve, block_types=(PastItems, Biases))
