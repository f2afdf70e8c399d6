"""Lists and scores of pairs in plain NumPy, from whole rows of scores."""

from collections.abc import Iterator

import numpy as np
from scipy import sparse

from jaxrec.retrieval.blocks import Sum

_SCORES_AT_ONCE = 2**22


def score_pairs(scorer: Sum, users: np.ndarray, items: np.ndarray) -> np.ndarray:
    """The scores of pairs of positions. Either may be -1 for an unknown id."""
    distinct, rows = np.unique(users, return_inverse=True)
    found, order = np.zeros(len(users), np.float32), np.argsort(rows, kind="stable")
    starts = np.searchsorted(rows[order], np.arange(len(distinct) + 1))
    for block in _blocks(scorer, len(distinct)):
        own = order[starts[block.start] : starts[block.stop]]
        found[own] = scorer.scores(distinct[block])[rows[own] - block.start, items[own]]
    return np.where(items < 0, scorer.unknown_item_scores(users), found)


def top_k(
    scorer: Sum,
    users: np.ndarray,
    k: int,
    hidden: sparse.csr_array,
    demoted: sparse.csr_array | None,
    listed: np.ndarray | None,
) -> tuple[np.ndarray, np.ndarray]:
    """The lists of `Search.top_k`, where the masks have a column for each listed item."""
    k = min(k, hidden.shape[1])
    items = np.full((len(users), k), -1, np.int32)
    best = np.full((len(users), k), -np.inf, np.float32)
    for block in _blocks(scorer, len(users) if k else 0):
        scores = scorer.scores(users[block])
        for n, row in enumerate(scores if listed is None else scores[:, listed], block.start):
            places = best_places(
                row, k, row_of(hidden, n), None if demoted is None else row_of(demoted, n)
            )
            items[n, : len(places)] = places if listed is None else listed[places]
            best[n, : len(places)] = row[places]
    return items, best


def best_places(
    scores: np.ndarray, k: int, hidden: np.ndarray, demoted: np.ndarray | None = None
) -> np.ndarray:
    """The places of the best `k` of one user's scores, in which it overwrites the hidden ones."""
    scores[hidden] = -np.inf
    least = np.partition(scores, -k)[-k] if k < len(scores) else -np.inf
    (places,) = (scores >= least if least > -np.inf else scores > least).nonzero()
    loses = () if demoted is None else (np.isin(places, demoted),)
    return places[np.lexsort((*loses, -scores[places]))[:k]]


def in_lists(
    n_users: int, k: int, rows: np.ndarray, items: np.ndarray, scores: np.ndarray, loses: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """The best `k` items and scores of each row, from scored cells in order of their rows."""
    order = np.lexsort((items, loses, -scores, rows))
    ranks = np.arange(len(rows)) - np.searchsorted(rows, rows)
    kept, shape = ranks < k, (n_users, min(k, ranks.max(initial=0) + 1))
    lists, best = np.full(shape, -1, np.int32), np.full(shape, -np.inf, np.float32)
    lists[rows[kept], ranks[kept]] = items[order[kept]]
    best[rows[kept], ranks[kept]] = scores[order[kept]]
    return lists, best


def row_of(matrix: sparse.csr_array, n: int) -> np.ndarray:
    """The columns of a row's entries."""
    return matrix.indices[matrix.indptr[n] : matrix.indptr[n + 1]]


def _blocks(scorer: Sum, n_users: int) -> Iterator[slice]:
    step = max(_SCORES_AT_ONCE // max(scorer.shape[1], 1), 1)
    return (slice(start, min(start + step, n_users)) for start in range(0, n_users, step))
