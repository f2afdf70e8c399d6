"""A score as a sum of named blocks."""

import dataclasses
import functools
from collections.abc import Mapping
from typing import TYPE_CHECKING

import numpy as np

from jaxrec.retrieval.scorers import Factors, Scorer, cosines

if TYPE_CHECKING:
    from jaxrec.retrieval.rankers import Queries, SumRanker


@dataclasses.dataclass(frozen=True, eq=False)
class Sum:
    """The sum of its blocks' scores. All that are inner products are scored as one product."""

    blocks: Mapping[str, Scorer]

    @functools.cached_property
    def shape(self) -> tuple[int, int]:
        """The numbers of users and items."""
        (shape,) = {block.shape for block in self.blocks.values()}
        return shape

    @property
    def is_inner_product(self) -> bool:
        """Whether a score is just `item_biases[i] + user_factors[u] @ item_factors[i]`."""
        return not self._others

    @property
    def stays_on_host(self) -> bool:
        """Whether it has no form for the devices."""
        return False

    def scores(self, users: np.ndarray) -> np.ndarray:
        """A new array of `[users, items]` on the host. A position of -1 is an unknown user."""
        return sum((b.scores(users) for b in self._others), self._product_scores(users))

    def unknown_item_scores(self, users: np.ndarray) -> np.ndarray:
        """What each user gives an item that the blocks do not know."""
        return np.zeros(len(users), np.float32)

    @property
    def user_factors(self) -> np.ndarray:
        """The user vectors of the blocks that have factors, side by side."""
        return _side_by_side([block.user_factors for block in self._factors], self.shape[0])

    @property
    def item_factors(self) -> np.ndarray:
        """The item vectors of the blocks that have factors, side by side."""
        return _side_by_side([block.item_factors for block in self._factors], self.shape[1])

    @property
    def item_biases(self) -> np.ndarray:
        """The sum of the blocks' item biases."""
        return sum((b.item_biases for b in self._factors), np.zeros(self.shape[1], np.float32))

    def queries(self, users: np.ndarray) -> "Queries":
        """What the ranker needs of these users. A position of -1 is an unknown user."""
        vectors = _side_by_side([block.queries(users) for block in self._products], len(users))
        return vectors, tuple(block.queries(users) for block in self._others)

    def ranker(self, items: np.ndarray) -> "SumRanker":
        """The ranker for these items, which may end in padding of -1 that scores -inf."""
        from jaxrec.retrieval.rankers import Product, SumRanker

        product = Product.of([(b.item_factors, b.item_biases) for b in self._products], items)
        return SumRanker(product, tuple(block.ranker(items) for block in self._others))

    def similarity(self) -> Scorer:
        """The cosine between the items' vectors, or without any, what the neighbours say."""
        vectors = self.item_factors
        if self._others and not vectors.any():
            return self._others[0].similarity()
        return cosines(vectors)

    def _product_scores(self, users: np.ndarray) -> np.ndarray:
        if not self._products:
            return np.zeros((len(users), self.shape[1]), np.float32)
        return functools.reduce(np.add, (block.scores(users) for block in self._products))

    @property
    def _factors(self) -> list[Factors]:
        return [block for block in self.blocks.values() if isinstance(block, Factors)]

    @functools.cached_property
    def _products(self) -> list[Factors]:
        return [block for block in self._factors if block.is_inner_product]

    @functools.cached_property
    def _others(self) -> list[Scorer]:
        return [block for block in self.blocks.values() if not block.is_inner_product]


def _side_by_side(tables: list[np.ndarray], n_rows: int) -> np.ndarray:
    tables = [t for t in tables if t.shape[-1]] or [np.zeros((n_rows, 0), np.float32)]
    return np.concatenate(tables, axis=-1) if tables[1:] else tables[0]
