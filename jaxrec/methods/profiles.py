"""What is known of items, or of users, besides who chose what: a block for methods to freeze.

A profile has a column for the praise of each aspect, then one for its complaints, then one for
each attribute. `describe` counts them, and `profile` weighs the counts.
"""

import dataclasses
from collections.abc import Mapping
from typing import Any, NamedTuple

import jax
import numpy as np
import pandas as pd

from jaxrec.data.attributes import attribute_matrix
from jaxrec.data.feedback import Feedback
from jaxrec.ops.budget import DEFAULT_MAX_BYTES, require_fit
from jaxrec.ops.scorers import unit_rows


@jax.tree_util.register_dataclass
@dataclasses.dataclass(frozen=True)
class Vocabulary:
    """A profile's columns, as training settled them. The names pass through `jit` as they are.

    Attributes:
        rarity: each aspect's inverse document frequency.
        aspects, attributes: their names.
    """

    rarity: Any
    aspects: tuple[str, ...] = dataclasses.field(metadata={"static": True})
    attributes: tuple[str, ...] = dataclasses.field(metadata={"static": True})

    def to_extras(self) -> dict[str, np.ndarray]:
        names = {name: np.array(getattr(self, name), str) for name in ("aspects", "attributes")}
        return {"rarity": np.asarray(self.rarity), **names}

    @classmethod
    def from_extras(cls, extras: Mapping[str, Any]) -> "Vocabulary":
        aspects, attributes = (tuple(extras[name].tolist()) for name in ("aspects", "attributes"))
        return cls(extras["rarity"], aspects, attributes)


class Description(NamedTuple):
    """A row for each item, or for each user.

    Attributes:
        praise, complaints: `[rows, aspects]`, the numbers of mentions.
        attributes: `[rows, attributes]`, the given values.
    """

    praise: np.ndarray
    complaints: np.ndarray
    attributes: np.ndarray
    vocabulary: Vocabulary

    @property
    def is_blank(self) -> bool:
        return not any(table.any() for table in self[:3])


def describe(
    feedback: Feedback,
    owner: str = "item",
    vocabulary: Vocabulary | None = None,
    max_bytes: float = DEFAULT_MAX_BYTES,
) -> Description:
    """Counts the mentions and reads the attributes of each item, or with `owner="user"` each user.

    Pass training's `vocabulary` to describe new items or users in the same columns.
    """
    ids = feedback.items if owner == "item" else feedback.users
    mentions = _mentions(feedback, None if vocabulary is None else vocabulary.aspects)
    given = feedback.attributes.get(owner)
    if vocabulary is None:
        aspects = tuple(sorted(mentions.aspect.unique()))
        attributes = () if given is None else tuple(sorted(given.attribute.unique()))
    else:
        aspects, attributes = vocabulary.aspects, vocabulary.attributes
    require_fit(
        f"A profile of {len(ids):,} {owner}s, {len(aspects):,} aspects and {len(attributes):,} "
        "attributes",
        16 * len(ids) * (2 * len(aspects) + len(attributes)),
        max_bytes,
        "Keep fewer aspects (--vocabulary) or attributes",
    )
    columns = pd.Index(aspects, object).get_indexer(mentions.aspect)
    praise, complaints = (np.zeros((len(ids), len(aspects)), np.int32) for _ in range(2))
    for counts, sign in ((praise, 1), (complaints, -1)):
        chosen = (columns >= 0) & (sign * mentions.polarity.to_numpy() > 0)
        np.add.at(counts, (mentions[owner].to_numpy()[chosen], columns[chosen]), 1)
    values = np.zeros((len(ids), len(attributes)), np.float32)
    if given is not None and attributes:
        values = attribute_matrix(given, ids, pd.Index(attributes, object))[0].toarray()
    vocabulary = vocabulary or Vocabulary(_rarity(praise + complaints > 0), aspects, attributes)
    return Description(praise, complaints, values, vocabulary)


def profile(description: Description, *, pooled: bool = False, plain: bool = False) -> np.ndarray:
    """Non-negative `[rows, columns]`. A row's aspects have unit length, and so have its attributes.

    An aspect's strength is the log of its mentions times its rarity, and is shared between its
    two columns as the mentions are.

    Args:
        description: from `describe`.
        pooled: one column for each aspect, whatever was said of it.
        plain: a strength of 1 for any mention, and the attributes as they were given.
    """
    praise, complaints, attributes, vocabulary = description
    mentions = np.float32(praise + complaints)
    if plain:
        strengths = np.minimum(mentions, 1)
    else:
        strengths = unit_rows(np.log1p(mentions) * vocabulary.rarity)
        attributes = unit_rows(attributes)
    each = strengths / np.maximum(mentions, 1)
    aspects = [strengths] if pooled else [each * praise, each * complaints]
    return np.hstack([*aspects, attributes], dtype=np.float32)


def _mentions(feedback: Feedback, known: tuple[str, ...] | None) -> pd.DataFrame:
    """Given aspects stay as they are. Mined ones go onto the known names, or else the commonest."""
    mentions = feedback.mentions
    if "reviews" in feedback.tables and feedback.vocabulary is None:
        from jaxrec.sentiment.aspects import apply_vocabulary, find_vocabulary  # Slow to load.

        n_given = len(feedback.tables.get("aspects", ()))
        given, mined = mentions.iloc[:n_given], mentions.iloc[n_given:]
        if len(mined):
            names = [*given.aspect.unique(), *find_vocabulary(mined)] if known is None else known
            mined = apply_vocabulary(mined, names)
            mentions = pd.concat([given, mined]) if n_given else mined
    return mentions[mentions.polarity != 0]


def _rarity(mentioned: np.ndarray) -> np.ndarray:
    described = mentioned.any(1).sum()
    return np.log((described + 1) / np.maximum(mentioned.sum(0), 1)).astype(np.float32)
