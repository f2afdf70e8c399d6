"""What it takes to score users against items, and the commonest way to: a product of factors.

A scorer's arrays stay on the host, where `scores` serves a few users with no import of JAX. For
many, what it knows of the items goes to the devices as a ranker, and users follow as queries.
"""

import abc
import dataclasses
from typing import TYPE_CHECKING, Any, ClassVar, Self

import numpy as np

from jaxrec.linalg.rows import taken, unit_rows
from jaxrec.padding import pad_to

if TYPE_CHECKING:
    from jaxrec.retrieval.rankers import Queries, Ranker

_PAIRS_AT_ONCE = 2**12


class Scorer(abc.ABC):
    """Scores by position. Callers check positions on the host, because JAX clamps them."""

    @property
    @abc.abstractmethod
    def shape(self) -> tuple[int, int]:
        """The numbers of users and items."""

    @abc.abstractmethod
    def scores(self, users: np.ndarray) -> np.ndarray:
        """A new array of `[users, items]`. A position of -1 is an unknown user."""

    @abc.abstractmethod
    def queries(self, users: np.ndarray) -> "Queries":
        """What the ranker needs of these users. A position of -1 is an unknown user."""

    @abc.abstractmethod
    def ranker(self, items: np.ndarray) -> "Ranker":
        """The ranker for these items, which may end in padding of -1."""

    @abc.abstractmethod
    def similarity(self) -> "Scorer":
        """A scorer whose users are the items, and whose scores say how alike two items are."""

    @abc.abstractmethod
    def padded(self, n_items: int) -> Self:
        """The same with items added up to this number, which score 0."""

    @property
    def is_inner_product(self) -> bool:
        """Whether a score is just `item_biases[i] + user_factors[u] @ item_factors[i]`."""
        return False


@dataclasses.dataclass(frozen=True, eq=False)
class Factors(Scorer):
    """score = item_biases[i] + user_factors[u] . item_factors[i]

    Attributes:
        item_tables: the names of the fields that have a row for each item.
    """

    item_tables: ClassVar[tuple[str, ...]] = "item_factors", "item_biases"

    user_factors: np.ndarray
    item_factors: np.ndarray
    item_biases: np.ndarray

    @classmethod
    def unbiased(cls, user_factors: np.ndarray, item_factors: np.ndarray, **fields: Any) -> Self:
        """Factors whose biases are all 0."""
        return cls(user_factors, item_factors, np.zeros(len(item_factors), np.float32), **fields)

    @property
    def shape(self) -> tuple[int, int]:
        *_, n_users, width = self.user_factors.shape
        if self.item_factors.shape != (len(self.item_biases), width):
            raise ValueError("The factors and biases do not fit together.")
        return n_users, len(self.item_factors)

    @property
    def is_inner_product(self) -> bool:
        return True

    def scores(self, users: np.ndarray) -> np.ndarray:
        return self.queries(users) @ self.item_factors.T + self.item_biases

    def queries(self, users: np.ndarray) -> np.ndarray:
        return taken(self.user_factors, users)

    def ranker(self, items: np.ndarray) -> "Ranker":
        from jaxrec.retrieval.rankers import Product

        return Product.of([(self.item_factors, self.item_biases)], items)

    def similarity(self) -> "Factors":
        return cosines(self.item_factors)

    def padded(self, n_items: int) -> Self:
        tables = {name: getattr(self, name) for name in self.item_tables}
        longer = {name: pad_to(t, n_items) for name, t in tables.items() if t is not None}
        return dataclasses.replace(self, **longer)

    def dot(self, users: np.ndarray, items: np.ndarray) -> np.ndarray:
        """The products of the vectors of these pairs of known users and items, on the host."""
        products = np.zeros(len(users))
        for start in range(0, len(users), _PAIRS_AT_ONCE):
            some = slice(start, start + _PAIRS_AT_ONCE)
            vectors = self.user_factors[users[some]], self.item_factors[items[some]]
            products[some] = np.einsum("ij,ij->i", *vectors, dtype=float)
        return products


def cosines(vectors: np.ndarray) -> Factors:
    """A scorer of the cosine between any two of these vectors."""
    directions = unit_rows(vectors)
    return Factors.unbiased(directions, directions)
