"""Exact top-k that leaves out most of a long-tailed catalogue.

No score exceeds the product of the two vectors' lengths plus the item's bias, and the tail's
vectors are short. A search of the head shows how high a user's list reaches, and so how much of
the tail could still enter it.
"""

import numpy as np
from scipy import sparse

from jaxrec.retrieval.blocks import Sum
from jaxrec.retrieval.index import ItemIndex, index_items
from jaxrec.retrieval.top_k import top_k
from jaxrec.sharding import on_cpu

# Below these, compiling for more indices costs more than they save.
_FEWEST_ITEMS, _FEWEST_SCORES = 2**13, 2**29
_SHARES = 1 / 32, 1 / 8, 1 / 3
_ROUNDING = 1e-4


def pruned_top_k(
    index: ItemIndex,
    users: np.ndarray,
    k: int,
    hidden: sparse.csr_array,
    demoted: sparse.csr_array | None = None,
) -> tuple[np.ndarray, np.ndarray]:
    """The lists of `top_k`, found more quickly where many users are scored by inner products."""
    scorer, listed = index.scorer, index.listed
    is_large = len(listed) >= _FEWEST_ITEMS and len(users) * len(listed) >= _FEWEST_SCORES
    if not (on_cpu() and scorer.is_inner_product and is_large and k < _SHARES[0] * len(listed)):
        return top_k(index, users, k, hidden, demoted)
    heads, ceilings = _heads_and_ceilings(scorer, users, listed)

    def search(head: np.ndarray | None, rows: slice | np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        masks = [m if m is None or isinstance(rows, slice) else m[rows] for m in (hidden, demoted)]
        if head is None:
            return top_k(index, users[rows], k, *masks)
        masks = [m if m is None else m[:, head] for m in masks]
        return top_k(index_items(scorer, listed[head], index.devices), users[rows], k, *masks)

    items, scores = search(heads[0], slice(None))
    needs = (ceilings >= scores[:, -1]).sum(0)
    for need, head in enumerate([*heads[1:], None], 1):
        if (rows := np.flatnonzero(needs == need)).size:
            items[rows], scores[rows] = search(head, rows)
    return items, scores


def _heads_and_ceilings(
    scorer: Sum, users: np.ndarray, listed: np.ndarray
) -> tuple[list[np.ndarray], np.ndarray]:
    """Growing parts of the list, and as `[heads, users]`, the most that other items could score."""
    of_users, of_items = _lengths(scorer.user_factors)[users], _lengths(scorer.item_factors)[listed]
    biases = scorer.item_biases[listed]
    order = np.argsort(-(np.median(of_users) * of_items + biases), kind="stable")
    steps = np.quantile(of_users, np.linspace(0, 1, 17))
    bounds = steps[:, None] * of_items * (1 + _ROUNDING) + biases + _ROUNDING * np.abs(biases)
    heads, ceilings = [], []
    for share in _SHARES:
        head, tail = np.split(order, [int(share * len(order))])
        heads.append(np.sort(head))
        # A ceiling is convex in the user's length, so the chords between steps lie above it.
        ceilings.append(np.interp(of_users, steps, bounds[:, tail].max(1)))
    return heads, np.array(ceilings)


def _lengths(table: np.ndarray) -> np.ndarray:
    return np.sqrt(np.einsum("ij,ij->i", table, table, dtype=np.float64))
