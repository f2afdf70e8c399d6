"""Content kNN: score = sum over past items j of interest[u, j] cosine(profile[j], profile[i])."""

import dataclasses
from typing import Self

import jax
from jax.sharding import Mesh

from jaxrec.data.feedback import Feedback
from jaxrec.errors import InputError
from jaxrec.methods.base import ClosedForm
from jaxrec.methods.baselines.config import ContentKNN
from jaxrec.methods.blocks import Blocks
from jaxrec.methods.features import Encoding, Frozen, describe, profile

_ENCODING = Encoding(pooled=True)


@dataclasses.dataclass(frozen=True, eq=False, kw_only=True)
class Content(Frozen):
    """The items' profiles, and for each user the sum of those in the history."""

    def fold_in(self, config: ContentKNN, history: Feedback) -> Self:
        interest = history.signals.interest(config.use_dislikes)
        return dataclasses.replace(self, user_factors=interest @ self.item_factors)


def solve(config: ContentKNN, feedback: Feedback, key: jax.Array, mesh: Mesh | None) -> Blocks:
    """Weighs each item's description by tf-idf."""
    if (items := describe(feedback, max_bytes=config.max_bytes)).is_blank:
        raise InputError("content_knn needs reviews, aspects or item attributes.")
    profiles = profile(items, _ENCODING)
    users = feedback.signals.interest(config.use_dislikes) @ profiles
    return Blocks({"content": Content.of(users, profiles, items, encoding=_ENCODING)})


METHOD = ClosedForm(solve=solve, block_types=(Content,))
