"""Exact top-k that leaves out most of a long-tailed catalogue.

No score exceeds the product of the two vectors' lengths plus the item's bias, and the tail's
vectors are short. A search of the head shows how high a user's list reaches, and so how much of
the tail could still enter it.
"""

from typing import Any

import numpy as np

from jaxrec.ops.blocks import Blocks
from jaxrec.ops.scorers import Factors
from jaxrec.ops.shelf import Shelf, shelve
from jaxrec.ops.top_k import top_k

# Below these, compiling for more shelves costs more than they save.
_FEWEST_ITEMS, _FEWEST_SCORES = 2**13, 2**29
_SHARES = 1 / 32, 1 / 8, 1 / 3
_ROUNDING = 1e-4


def pruned_top_k(
    shelf: Shelf, users: np.ndarray, k: int, hidden: Any, demoted: Any = None
) -> tuple[np.ndarray, np.ndarray]:
    """The same as `top_k`, but quicker for many users of `Factors`."""
    scorer, listed = shelf.scorer, shelf.listed
    is_large = len(listed) >= _FEWEST_ITEMS and len(users) * len(listed) >= _FEWEST_SCORES
    if is_large and isinstance(scorer, Blocks):
        scorer = scorer.simplest()
    if not (isinstance(scorer, Factors) and is_large and k < _SHARES[0] * len(listed)):
        return top_k(shelf, users, k, hidden, demoted)
    heads, ceilings = _heads_and_ceilings(scorer, users, listed)

    def search(head: np.ndarray | None, rows: Any) -> tuple[np.ndarray, np.ndarray]:
        marks = [m if m is None or isinstance(rows, slice) else m[rows] for m in (hidden, demoted)]
        if head is None:
            return top_k(shelf, users[rows], k, *marks)
        marks = [m if m is None else m[:, head] for m in marks]
        return top_k(shelve(scorer, listed[head], shelf.devices), users[rows], k, *marks)

    items, scores = search(heads[0], slice(None))
    needs = (ceilings >= scores[:, -1]).sum(0)
    for need, head in enumerate([*heads[1:], None], 1):
        if (rows := np.flatnonzero(needs == need)).size:
            items[rows], scores[rows] = search(head, rows)
    return items, scores


def _heads_and_ceilings(
    scorer: Factors, users: np.ndarray, listed: np.ndarray
) -> tuple[list[np.ndarray], np.ndarray]:
    """Growing parts of the list, and as `[heads, users]`, the most that other items could score."""
    of_users, of_items = _lengths(scorer.user_factors)[users], _lengths(scorer.item_factors)[listed]
    biases = np.asarray(scorer.item_biases)[listed]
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


def _lengths(table: Any) -> np.ndarray:
    return np.sqrt(np.einsum("ij,ij->i", table, table, dtype=np.float64))
