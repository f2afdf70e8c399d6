"""Models that were trained elsewhere; see `Model.from_factors` and `Model.from_scores`."""

import dataclasses
import functools
from collections.abc import Callable
from typing import Self

import numpy as np
from numpy.typing import ArrayLike

from jaxrec.data.feedback import Feedback
from jaxrec.errors import InputError, accepts
from jaxrec.methods.blocks import Blocks, FactorBlock, Part, Question
from jaxrec.methods.config import Config
from jaxrec.retrieval import host
from jaxrec.retrieval.scorers import Scorer

UserScores = Callable[[np.ndarray], ArrayLike]
"""From the positions of some users to their scores for all items, as `[users, items]`."""


@dataclasses.dataclass(frozen=True, kw_only=True)
class External(Config):
    """The config of a model of whose training nothing is known."""

    name = "external"
    method = "jaxrec.methods.base:NO_TRAINING"


def factor_blocks(
    shape: tuple[int, int], users: ArrayLike, items: ArrayLike, biases: ArrayLike | None
) -> Blocks:
    """The blocks for a user's own factors, once they are checked."""
    try:
        biases = np.zeros(shape[1]) if biases is None else biases
        arrays = [np.array(array, np.float32) for array in (users, items, biases)]
    except (TypeError, ValueError) as error:
        raise InputError(f"The factors and biases must be arrays of numbers: {error}") from error
    rank = arrays[0].shape[-1] if arrays[0].ndim else 0
    expected = [(shape[0], rank), (shape[1], rank), (shape[1],)]
    if (found := [array.shape for array in arrays]) != expected:
        raise InputError(f"The factors and biases must have the shapes {expected}, not {found}.")
    if not all(np.isfinite(array).all() for array in arrays):
        raise InputError("The factors hold NaN or infinity.")
    return Blocks({"factors": FactorBlock(*arrays)})


@dataclasses.dataclass(frozen=True, eq=False)
class GivenScores(Blocks):
    """Scores from a function of the user's own, in place of any block.

    Attributes:
        size: the numbers of users and items.
        for_history: from new users' feedback to the function for those users.
    """

    function: UserScores
    size: tuple[int, int]
    for_history: Callable[[Feedback], UserScores] | None

    def __post_init__(self) -> None:
        if not (accepts(self.function, 0) and accepts(self.for_history or id, 0)):
            raise InputError(
                "from_scores takes a function from users' positions to [users, items], such as "
                "lambda users: matrix[users]. Its fold_in takes feedback, and gives another."
            )

    @functools.cached_property
    def shape(self) -> tuple[int, int]:
        return self.size

    @property
    def is_inner_product(self) -> bool:
        return False

    @property
    def stays_on_host(self) -> bool:
        return True

    def scores(self, users: np.ndarray) -> np.ndarray:
        scores, known = np.zeros((len(users), self.size[1]), np.float32), users >= 0
        if not known.any():
            return scores
        given, shape = np.asarray(self.function(users[known])), (int(known.sum()), self.size[1])
        if given.shape != shape or given.dtype.kind in "OSU":
            raise InputError(
                f"The function must give a dense array of [users, items], here {shape}, with its "
                f"columns as in train.items. It gave {given.dtype} of shape {given.shape}."
            )
        scores[known] = given
        if not (scores < np.inf).all():
            raise InputError("The function's scores hold NaN or infinity.")
        return scores

    def fold_in(self, config: External, history: Feedback) -> Self:
        if self.for_history is None:
            raise InputError("To take in new users, give from_scores a function as fold_in.")
        return dataclasses.replace(self, function=self.for_history(history), size=history.shape)

    def parts(self, question: Question) -> list[Part]:
        return [Part("score", host.score_pairs(self, question.user, question.item))]

    def similarity(self) -> Scorer:
        raise InputError("A function of users says nothing of items. Use Model.from_factors.")
