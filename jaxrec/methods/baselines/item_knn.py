"""Item kNN. With x_i the column of item i, and b the popularity discount:

similarity(i, j) = x_i . x_j / (|x_i|^(2 - 2b) |x_j|^(2b) + shrinkage)
"""

import numpy as np

from jaxrec.data.feedback import Feedback
from jaxrec.methods.baselines.config import ItemKNN
from jaxrec.methods.baselines.interest import discount_rows, read_interest, typical
from jaxrec.methods.baselines.item_item import SCORERS, explain, finish, fold_in, init, tie_breakers
from jaxrec.methods.protocol import register_configs
from jaxrec.ops.gram import largest, visit_gram
from jaxrec.ops.history import HistoryProduct

__all__ = ["SCORERS", "explain", "finish", "fold_in", "init", "prepare"]

register_configs(ItemKNN)


def prepare(config: ItemKNN, feedback: Feedback) -> HistoryProduct:
    """Finds each item's neighbours."""
    interest = read_interest(feedback)
    matrix = discount_rows(interest, config.activity_discount / 2)
    squares = np.maximum(matrix.power(2).sum(axis=0), 1e-12)
    as_source, as_target = (
        squares**p for p in (1 - config.popularity_discount, config.popularity_discount)
    )
    shrinkage = config.shrinkage * typical(matrix) ** 2
    shape = len(squares), min(config.neighbours, len(squares))
    targets, weights = np.zeros(shape, np.int32), np.zeros(shape, np.float32)

    def keep_nearest(items: np.ndarray, others: np.ndarray, products: np.ndarray) -> None:
        products /= as_source[items, None] * as_target[others] + shrinkage
        products[others == items[:, None]] = 0
        nearest, similarities = largest(others, products, shape[1])
        targets[items, : nearest.shape[1]], weights[items, : nearest.shape[1]] = (
            nearest,
            similarities,
        )

    visit_gram(matrix, keep_nearest)
    return HistoryProduct.of(interest, tie_breakers(interest), weights, targets)
