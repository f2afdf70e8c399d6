"""The result of every method: named blocks that score, take in newcomers and explain."""

import dataclasses
from collections.abc import Mapping
from typing import Any, NamedTuple, Self

import numpy as np
import pandas as pd

from jaxrec.data.feedback import Feedback
from jaxrec.errors import InputError
from jaxrec.linalg.rows import discount_rows
from jaxrec.retrieval.blocks import Sum
from jaxrec.retrieval.index import index_items
from jaxrec.retrieval.neighbours import Neighbours
from jaxrec.retrieval.scorers import Factors, Scorer


class Part(NamedTuple):
    """A row of an explanation. Only an aspect has counts of praise and complaints."""

    part: str
    contribution: float
    kind: str = "rest"
    praise: int | None = None
    complaints: int | None = None


class Question(NamedTuple):
    """The pair whose score is to be explained, by position.

    Attributes:
        item_ids: the ids of all items.
        liked: the positions of the items that the user is known to like.
    """

    user: int
    item: int
    item_ids: pd.Index
    liked: np.ndarray

    def past_items(self, items: np.ndarray, terms: np.ndarray, most: int | None) -> list[Part]:
        """Parts for the user's past items, largest first. With a limit, the rest are pooled."""
        order = np.argsort(-terms, kind="stable")
        listed = order[terms[order] != 0] if most is None else order[terms[order] > 0][:most]
        kinds = np.where(np.isin(items, self.liked), "because you liked", "because you saw")
        parts = [Part(self.item_ids[items[n]], terms[n], str(kinds[n])) for n in listed]
        others = np.delete(terms, listed).sum()
        return [*parts, Part("other past items", others)] if others else parts


class Block(Scorer):
    """One term of a model's score: a frozen dataclass of arrays, which a model file can hold."""

    def fold_in(self, config: Any, history: Feedback) -> Self:
        """The block for the users of `history`, whose items are the model's."""
        raise InputError(f"The method {config.name} cannot take in new users.")

    def add_items(self, config: Any, described: Feedback) -> Self:
        """The block with the items of `described` added last. By default they score 0."""
        return self.padded(self.shape[1] + len(described.items))

    def explain(self, name: str, question: Question) -> list[Part]:
        """Parts that add up to this block's score. By default there is one, with its name."""
        return [Part(name.replace("_", " "), self.score_pair(question.user, question.item))]

    def score_pair(self, user: int, item: int) -> float:
        return float(index_items(self, np.array([item])).score_pairs([user], [0])[0])


@dataclasses.dataclass(frozen=True, eq=False)
class FactorBlock(Factors, Block):
    """A block of user vectors, item vectors and item biases."""

    def score_pair(self, user: int, item: int) -> float:
        if not self.is_inner_product:
            return super().score_pair(user, item)
        return float(self.item_biases[item] + self.dot(np.array([user]), np.array([item]))[0])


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
        return question.past_items(*self.terms(question.user, question.item), self.most_listed)


@dataclasses.dataclass(frozen=True, eq=False)
class Blocks(Sum):
    """A trained model's score. Unless a subclass couples them, each block works on its own."""

    blocks: Mapping[str, Block]

    def fold_in(self, config: Any, history: Feedback) -> Self:
        """The blocks for the users of `history`, whose items are the model's."""
        blocks = {name: block.fold_in(config, history) for name, block in self.blocks.items()}
        return dataclasses.replace(self, blocks=blocks)

    def add_items(self, config: Any, described: Feedback) -> Self:
        """The blocks with the items of `described` added last."""
        blocks = {name: block.add_items(config, described) for name, block in self.blocks.items()}
        return dataclasses.replace(self, blocks=blocks)

    def parts(self, question: Question) -> list[Part]:
        """The parts of a score, block by block."""
        return [part for name, b in self.blocks.items() for part in b.explain(name, question)]

    def explain(self, question: Question) -> pd.DataFrame:
        """A row for each part of a score: first the reasons, and then the rest, pooled by name."""
        reasons, rest = [], dict[str, float]()
        for part in self.parts(question):
            if part.kind == "rest":
                rest[part.part] = rest.get(part.part, 0) + part.contribution
            else:
                reasons.append(part)
        rows = [*reasons, *(Part(name, total) for name, total in rest.items())]
        types = {"part": str, "kind": str, "contribution": float}
        types |= dict.fromkeys(("praise", "complaints"), pd.Int64Dtype())
        return pd.DataFrame(rows, columns=Part._fields)[list(types)].astype(types)

    def share_of(
        self, block: Factors, users: np.ndarray, items: np.ndarray, scores: np.ndarray
    ) -> float:
        """A block's mean share of these pairs' scores. No part counts for more than its score."""
        if not len(users):
            return 0.0
        parts = block.dot(users, items)
        return float(np.mean(parts / np.where(scores > 0, np.maximum(scores, parts), 1)))
