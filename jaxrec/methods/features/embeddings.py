"""The block of item vectors of any sign, as a model of text or images gives them.

With E the centred vectors at unit length, a user's weights are the ridge regression of the
interest x on them, which also undoes a few directions' drowning of the rest:

    w = (E'E + penalty I)^-1 E' x,        score_i = w . E_i / |w|
"""

import dataclasses
from typing import Any, ClassVar, Self

import numpy as np
import pandas as pd
from scipy import linalg, sparse

from jaxrec.data.feedback import Feedback
from jaxrec.linalg.rows import column_degrees, unit_rows
from jaxrec.memory import require_fit
from jaxrec.methods.blocks import FactorBlock
from jaxrec.methods.features.columns import Columns, attribute_values
from jaxrec.methods.features.scales import typical_lead
from jaxrec.methods.parts import Part, Question

_MOST_LISTED = 5
_KIND = "because it is described like"


@dataclasses.dataclass(frozen=True, eq=False, kw_only=True)
class Embeddings(FactorBlock):
    """The item factors are E, and the user factors are `history @ E @ inverse`.

    Attributes:
        names: the attributes that are the dimensions.
        centre: the mean of the given vectors.
        inverse: (E'E + penalty I)^-1, with the mean of the diagonal of E'E as the penalty.
        history: each user's interest, scaled to give weights of this `length`.
        least_interest: the interest that the worst grade shows.
    """

    has_attributes: ClassVar[bool] = True

    names: pd.Index
    centre: np.ndarray
    inverse: np.ndarray
    history: sparse.csr_array
    least_interest: float
    length: float

    @classmethod
    def fit(
        cls, config: Any, feedback: Feedback, least_interest: float, weight: float = 1.0
    ) -> Self | None:
        """The block, if the items have embeddings. A typical list leads the rest by `weight`."""
        if not (width := len(names := Columns.of(feedback).dimensions)):
            return None
        require_fit(
            f"Embeddings of {width:,} dimensions",
            16 * width * (sum(feedback.shape) + 2 * width),
            config.max_bytes,
            "Use fewer dimensions",
        )
        given = attribute_values(feedback, "item", names).toarray()
        centre = given[given.any(1)].mean(0, dtype=float).astype(np.float32)
        items = _directions(given, centre)
        chosen = items[column_degrees(feedback.seen) > 0]
        gram = np.float64(chosen.T @ chosen)
        penalty = np.trace(gram) / width or 1.0
        block = cls.unbiased(
            items[:0],
            items,
            names=names,
            centre=centre,
            inverse=np.float32(penalty * linalg.inv(gram + penalty * np.eye(width))),
            history=sparse.csr_array((0, len(items))),
            least_interest=least_interest,
            length=1.0,
        ).fold_in(config, feedback)
        length = weight / typical_lead(lambda user: items @ block.user_factors[user], feedback.seen)
        return dataclasses.replace(block.scaled(np.full(block.shape[0], length)), length=length)

    @property
    def is_described(self) -> np.ndarray:
        """For each item, whether this block knows anything of it."""
        return np.count_nonzero(self.item_factors, axis=1) > 0

    def scaled(self, scales: np.ndarray) -> Self:
        """The block with each user's scores multiplied by a number."""
        by_user = sparse.diags_array(np.float32(scales), format="csr")
        users = {"user_factors": by_user @ self.user_factors, "history": by_user @ self.history}
        return dataclasses.replace(self, **users)

    def fold_in(self, config: Any, history: Feedback) -> Self:
        interest = np.float32(1) * history.signals.interest(
            config.use_dislikes, self.least_interest
        )
        users = interest @ self.item_factors @ self.inverse
        lengths = np.linalg.norm(users, axis=1)
        block = dataclasses.replace(self, user_factors=users, history=interest)
        return block.scaled(self.length / np.where(lengths > 1e-6, lengths, np.inf))

    def add_items(self, config: Any, described: Feedback) -> Self:
        new = _directions(attribute_values(described, "item", self.names).toarray(), self.centre)
        grown, history = super().add_items(config, described), self.history.copy()
        history.resize(grown.shape)
        items = np.vstack([self.item_factors, new])
        return dataclasses.replace(grown, item_factors=items, history=history)

    def explain(self, name: str, question: Question) -> list[Part]:
        """A dimension means nothing to a reader, so the parts are the user's past items."""
        asked = self.item_factors[question.item] @ self.inverse
        terms = question.history_terms(self.history, self.item_factors, asked)
        return question.past_items(terms, _MOST_LISTED, (_KIND, _KIND))


def _directions(vectors: np.ndarray, centre: np.ndarray) -> np.ndarray:
    """Centred and at unit length. A row of zeros is a missing vector, and stays one."""
    return unit_rows((vectors - centre) * vectors.any(1, keepdims=True))
