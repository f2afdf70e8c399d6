"""The result of every method: named blocks that score, take in newcomers and explain."""

import dataclasses
from collections.abc import Mapping
from typing import Any, ClassVar, Self

import numpy as np
import pandas as pd
from scipy import sparse

from jaxrec.data.feedback import Feedback
from jaxrec.errors import InputError
from jaxrec.linalg.rows import discount_rows, unit_sparse_rows
from jaxrec.methods.parts import Part, Question, tabulate
from jaxrec.retrieval.blocks import Sum
from jaxrec.retrieval.neighbours import Neighbours
from jaxrec.retrieval.scorers import Factors, Scorer
from jaxrec.retrieval.search import Search


class Block(Scorer):
    """One term of a model's score: a frozen dataclass of arrays, which a model file can hold."""

    @property
    def item_rows(self) -> sparse.csr_array | None:
        """Sparse vectors that describe the items, if the block has any."""
        return None

    def fold_in(self, config: Any, history: Feedback) -> Self:
        """The block for the users of `history`, whose items are the model's."""
        raise InputError(f"The method {config.name} cannot take in new users.")

    def add_items(self, config: Any, described: Feedback) -> Self:
        """The block with the items of `described` added last. By default they score 0."""
        return self.padded(self.shape[1] + len(described.items))

    def explain(self, name: str, question: Question) -> list[Part]:
        """Parts that add up to this block's scores. By default there is one, with its name."""
        return [Part(name.replace("_", " "), self.score_pair(question.user, question.item))]

    def score_pair(self, users: np.ndarray, items: np.ndarray) -> np.ndarray:
        """The score of each pair of a known user and item."""
        return Search(Sum({"": self})).score_pairs(users, items).astype(float)


@dataclasses.dataclass(frozen=True, eq=False)
class FactorBlock(Factors, Block):
    """A block of user vectors, item vectors and item biases."""

    def score_pair(self, users: np.ndarray, items: np.ndarray) -> np.ndarray:
        if not self.is_inner_product:
            return super().score_pair(users, items)
        return self.item_biases[items] + self.dot(users, items)


@dataclasses.dataclass(frozen=True, eq=False)
class Biases(FactorBlock):
    """A score for each item that is the same for every user."""

    @classmethod
    def of(cls, item_biases: np.ndarray, n_users: int) -> Self:
        users, items = (np.zeros((size, 0), np.float32) for size in (n_users, len(item_biases)))
        return cls(users, items, item_biases.astype(np.float32, copy=False))

    def fold_in(self, config: Any, history: Feedback) -> Self:
        return self.of(self.item_biases, len(history.users))

    def explain(self, name: str, question: Question) -> list[Part]:
        return super().explain(name, question) if self.item_biases.any() else []


@dataclasses.dataclass(frozen=True, eq=False)
class PastItems(Neighbours, Block):
    """A user's interest in past items, times a matrix of items x items.

    Attributes:
        activity_power: a history is divided by its sum to this power.
        least_interest: the interest that the worst grade shows.
        most_listed: how many past items an explanation names, if not all.
    """

    activity_power: float = 0.0
    least_interest: float = 0.04
    most_listed: int | None = None

    def fold_in(self, config: Any, history: Feedback) -> Self:
        use_dislikes = getattr(config, "use_dislikes", True)
        interest = history.signals.interest(use_dislikes, self.least_interest)
        return dataclasses.replace(self, history=discount_rows(interest, self.activity_power))

    def explain(self, name: str, question: Question) -> list[Part]:
        return question.past_items(self.past_terms(question), self.most_listed)

    def past_terms(self, question: Question) -> sparse.csr_array:
        """Pairs x items, with what each item of the user's history adds to the pair's score."""
        terms = self.history[question.user].astype(float)
        if terms.nnz:
            terms.data *= self.weights[terms.indices, question.item.repeat(np.diff(terms.indptr))]
        return terms


@dataclasses.dataclass(frozen=True, eq=False)
class Blocks(Sum):
    """A trained model's score. Unless a subclass couples them, each block works on its own.

    Attributes:
        baseline_parts: the parts of a score that say nothing of its item.
    """

    baseline_parts: ClassVar[tuple[str, ...]] = ()

    blocks: Mapping[str, Block]

    def fold_in(self, config: Any, history: Feedback) -> Self:
        """The blocks for the users of `history`, whose items are the model's."""
        blocks = {name: block.fold_in(config, history) for name, block in self.blocks.items()}
        return dataclasses.replace(self, blocks=blocks)

    def add_items(self, config: Any, described: Feedback) -> Self:
        """The blocks with the items of `described` added last."""
        blocks = {name: block.add_items(config, described) for name, block in self.blocks.items()}
        return dataclasses.replace(self, blocks=blocks)

    def similarity(self) -> Scorer:
        """The cosine between items, in which any sparse vectors count as much as the dense ones."""
        rows = [b.item_rows for b in self.blocks.values() if b.item_rows is not None]
        if not rows:
            return super().similarity()
        vectors = map(unit_sparse_rows, (sparse.csr_array(self.item_factors), *rows))
        items = unit_sparse_rows(sparse.hstack(list(vectors), format="csr"))
        return Neighbours(items, items.T.tocsr())

    def parts(self, question: Question) -> list[Part]:
        """The parts of the scores, block by block."""
        return [part for name, b in self.blocks.items() for part in b.explain(name, question)]

    def explain(self, question: Question) -> pd.DataFrame:
        """A row for each part of each score, with its `pair` and its `share`."""
        return tabulate(self.parts(question), len(question.user), self.baseline_parts)
