"""Item kNN. With x_i the column of item i, and b the popularity discount, a past item i gives

    x_i . x_j / (|x_i|^(2 - 2b) |x_j|^(2b) + shrinkage)

to an item j that has i among its neighbours. Letting i keep the neighbours instead ranks worse on
dense data.
"""

import numpy as np

from jaxrec.data.feedback import Feedback
from jaxrec.data.signals import read_interest
from jaxrec.methods.baselines.config import ItemKNN
from jaxrec.methods.baselines.interest import discount_rows, typical
from jaxrec.methods.baselines.item_item import SCORERS, explain, finish, fold_in, init, tie_breakers
from jaxrec.methods.baselines.neighbours import NeighbourProduct, count_neighbours
from jaxrec.methods.protocol import register_configs
from jaxrec.ops.gram import Largest, visit_gram
from jaxrec.ops.sparse import Rows

__all__ = ["SCORERS", "explain", "finish", "fold_in", "init", "prepare"]

register_configs(ItemKNN)


def prepare(config: ItemKNN, feedback: Feedback) -> NeighbourProduct:
    """Finds each item's neighbours."""
    n_items = len(feedback.items)
    nearest = Largest(n_items, count_neighbours(config, n_items, "items"))
    interest = read_interest(feedback, config.use_dislikes)
    matrix = discount_rows(interest, config.activity_discount / 2)
    squares = np.maximum(np.bincount(matrix.indices, matrix.data**2, n_items), 1e-12)
    as_target = (squares**config.popularity_discount).astype(np.float32)
    as_source = (squares / as_target).astype(np.float32)
    shrinkage = config.shrinkage * typical(matrix) ** 2

    def keep_nearest(items: np.ndarray, others: np.ndarray, products: np.ndarray) -> None:
        similarities = as_target[items, None] * as_source[others]
        similarities += shrinkage
        np.divide(products, similarities, out=similarities)
        np.copyto(similarities, 0, where=others == items[:, None])
        nearest.offer(items, others, similarities)

    visit_gram(matrix, keep_nearest)
    sources, weights = nearest.table()
    return NeighbourProduct(*Rows.from_scipy(interest), tie_breakers(interest), weights, sources)
