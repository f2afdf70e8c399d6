"""A model's factors, in the form that an index of inner products takes."""

from typing import NamedTuple

import numpy as np
import pandas as pd

from jaxrec.errors import InputError
from jaxrec.methods.blocks import Blocks
from jaxrec.retrieval.scorers import Factors


class Vectors(NamedTuple):
    """C-contiguous float32 tables, whose product `user_vectors @ item_vectors.T` is the score.

    Attributes:
        users, items: the ids of the rows.
        user_vectors, item_vectors: their last column is 1 for a user, and an item's bias.
        left_out: the names of the blocks that are no inner product, and that the product lacks.
    """

    users: pd.Index
    items: pd.Index
    user_vectors: np.ndarray
    item_vectors: np.ndarray
    left_out: tuple[str, ...]


def vectors_of(scorer: Blocks, users: pd.Index, items: pd.Index, partial: bool) -> Vectors:
    """The blocks that are inner products, side by side. Only if `partial` may others be dropped."""
    kept = {n: b for n, b in scorer.blocks.items() if isinstance(b, Factors) and b.is_inner_product}
    left_out, product = tuple(n for n in scorer.blocks if n not in kept), Blocks(kept)
    is_sum = scorer.is_inner_product or left_out
    if not (is_sum and kept) or (left_out and not product.item_factors.size):
        raise InputError(
            "This model's scores are no inner product. For an index, train jpr, bpr, als, nmf or "
            "hosvd with its default target and score."
        )
    if left_out and not partial:
        raise InputError(
            f"The vectors would lack the model's {' and '.join(left_out)}, and give other lists. "
            "Pass partial=True to accept that, or train without them: neighbour_weight=0 and "
            "keyword_weight=0 for jpr, description_weight=0 for pe_nmtf."
        )
    sides = (product.user_factors, np.ones(len(users))), (product.item_factors, product.item_biases)
    of_users, of_items = (np.ascontiguousarray(np.column_stack(s), np.float32) for s in sides)
    return Vectors(users, items, of_users, of_items, left_out)
