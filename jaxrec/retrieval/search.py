"""Lists and scores of pairs, each by the quickest way for the size of the request."""

import dataclasses
import functools
import math
from typing import TYPE_CHECKING

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike
from scipy import sparse

from jaxrec.retrieval import host
from jaxrec.retrieval.blocks import Sum

if TYPE_CHECKING:
    from jax.sharding import Mesh

    from jaxrec.retrieval.index import ItemIndex

# Up to so many pairs of users and candidates are scored one by one, which compiles nothing new.
_FEW_PAIRS = 2**14
# So many users are scored on the host sooner than a device is even asked.
_FEW_USERS = 8
# A model with so few scores in all is served from the host sooner than its lists would compile.
_FEW_SCORES = 2**17


@dataclasses.dataclass(frozen=True, eq=False)
class Search:
    """A scorer, whose items go to the devices when a request first needs them, and stay there."""

    scorer: Sum
    mesh: "Mesh | None" = None

    def score_pairs(self, users: ArrayLike, items: ArrayLike) -> np.ndarray:
        """The scores of pairs of positions, of which either may be -1 for an unknown id."""
        users, items = np.asarray(users), np.asarray(items)
        if self._is_for_host(len(pd.unique(users))):
            return host.score_pairs(self.scorer, users, items)
        return self._index.score_pairs(users, items)

    def top_k(
        self,
        users: np.ndarray,
        k: int,
        hidden: sparse.csr_array,
        demoted: sparse.csr_array | None = None,
        allowed: np.ndarray | sparse.csr_array | None = None,
    ) -> tuple[np.ndarray, np.ndarray]:
        """Each user's best items and their scores, as `[users, at most k]`.

        A short list ends in items of -1. Of tied items, the one with the lower position is first.

        Args:
            users: user positions.
            k: the length of a list.
            hidden: these users x all items, true for the cells to leave out.
            demoted: likewise, for the cells that lose every tie.
            allowed: the sorted positions of the items to choose from, or a matrix like `hidden`.
        """
        is_for_host = self._is_for_host(len(users))
        if isinstance(allowed, np.ndarray) and not is_for_host and _are_few(users, allowed):
            row = sparse.csr_array(np.isin(np.arange(hidden.shape[1]), allowed)[None])
            allowed = row[np.zeros_like(users)]
        if isinstance(allowed, sparse.csr_array):
            return self._top_k_among(users, k, allowed > hidden, demoted)
        if allowed is not None:
            hidden, demoted = hidden[:, allowed], None if demoted is None else demoted[:, allowed]
        if is_for_host:
            return host.top_k(self.scorer, users, k, hidden, demoted, allowed)
        from jaxrec.retrieval.pruning import pruned_top_k

        index = self._index if allowed is None else self._index_of(allowed)
        return pruned_top_k(index, users, k, hidden, demoted)

    def _is_for_host(self, n_users: int) -> bool:
        is_small = n_users <= _FEW_USERS or math.prod(self.scorer.shape) <= _FEW_SCORES
        return self.scorer.stays_on_host or (is_small and self.mesh is None)

    def _top_k_among(
        self, users: np.ndarray, k: int, allowed: sparse.csr_array, demoted: sparse.csr_array | None
    ) -> tuple[np.ndarray, np.ndarray]:
        """Only the allowed pairs are scored, by code that is the same for any number of them."""
        rows, items = allowed.nonzero()
        loses = 0 * rows if demoted is None or not len(rows) else demoted[rows, items]
        scores = self.score_pairs(users[rows], items)
        return host.in_lists(len(users), k, rows, items, scores, loses)

    @functools.cached_property
    def _index(self) -> "ItemIndex":
        return self._index_of(None)

    def _index_of(self, items: np.ndarray | None) -> "ItemIndex":
        from jaxrec.retrieval.index import index_items
        from jaxrec.sharding import Devices

        return index_items(self.scorer, items, Devices.of(self.mesh))


def _are_few(users: np.ndarray, items: np.ndarray) -> bool:
    return len(users) * len(items) <= _FEW_PAIRS
