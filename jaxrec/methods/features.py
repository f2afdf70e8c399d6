"""What is known of items, or of users, besides who chose what: the frozen block of any method.

A profile has a column for the praise of each aspect, then one for its complaints, then one for
each attribute. `describe` counts them, and `profile` weighs the counts.
"""

import dataclasses
import itertools
import logging
from typing import Any, NamedTuple, Self

import numpy as np
import pandas as pd

from jaxrec.data.feedback import Feedback
from jaxrec.linalg.rows import unit_rows
from jaxrec.linalg.weighted import degree_scales
from jaxrec.memory import DEFAULT_MAX_BYTES, require_fit
from jaxrec.methods.blocks import Blocks, FactorBlock, Part, Question

_log = logging.getLogger(__name__)
_MOST_REASONS, _MOST_DRAWBACKS = 10, 3


class Vocabulary(NamedTuple):
    """The names of the aspects and attributes of training, and each aspect's IDF."""

    aspects: np.ndarray
    attributes: np.ndarray
    idf: np.ndarray


class Encoding(NamedTuple):
    """How counts of mentions become a profile.

    Attributes:
        pooled: whether an aspect has one column, whatever was said of it.
        plain: whether any mention counts as 1 and attributes stay as given, in place of tf-idf.
        complaint_weight: the scale of the columns for complaints.
        degree_power: a row grows with its owner's degree to this power, since weights on the
            columns alone could not favour well-known items.
    """

    pooled: bool = False
    plain: bool = False
    complaint_weight: float = 1.0
    degree_power: float = 0.0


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
    mentions = _mentions(feedback, None if vocabulary is None else vocabulary.aspects.tolist())
    given = feedback.attributes.get(owner)
    if vocabulary is None:
        aspects = np.array(sorted(mentions.aspect.unique()), str)
        attributes = np.array([] if given is None else sorted(given.attribute.unique()), str)
    else:
        aspects, attributes, _ = vocabulary
    require_fit(
        f"A profile of {len(ids):,} {owner}s, {len(aspects):,} aspects and {len(attributes):,} "
        "attributes",
        16 * len(ids) * (2 * len(aspects) + len(attributes)),
        max_bytes,
        "Keep fewer aspects (--vocabulary) or attributes",
    )
    columns = pd.Index(aspects.tolist(), object).get_indexer(mentions.aspect)
    praise, complaints = (np.zeros((len(ids), len(aspects)), np.int32) for _ in range(2))
    for counts, sign in ((praise, 1), (complaints, -1)):
        chosen = (columns >= 0) & (sign * mentions.polarity.to_numpy() > 0)
        np.add.at(counts, (mentions[owner].to_numpy()[chosen], columns[chosen]), 1)
    values = np.zeros((len(ids), len(attributes)), np.float32)
    if given is not None and len(attributes):
        values = feedback.attribute_matrix(owner, pd.Index(attributes.tolist(), object)).toarray()
    vocabulary = vocabulary or Vocabulary(aspects, attributes, _idf(praise + complaints > 0))
    return Description(praise, complaints, values, vocabulary)


def profile(
    description: Description, encoding: Encoding | None = None, degrees: np.ndarray | None = None
) -> np.ndarray:
    """Non-negative `[rows, columns]`. A row's aspects have unit length, and so have its attributes.

    An aspect's strength is the log of its mentions times its IDF, and is shared between its two
    columns as the mentions are. With `degrees`, the rows then grow as the encoding says.
    """
    (praise, complaints, attributes, vocabulary), encoding = description, encoding or Encoding()
    mentions = np.float32(praise + complaints)
    if encoding.plain:
        strengths = np.minimum(mentions, 1)
    else:
        strengths = unit_rows(np.log1p(mentions) * vocabulary.idf)
        attributes = unit_rows(attributes)
    each = strengths / np.maximum(mentions, 1)
    apart = each * praise, encoding.complaint_weight * each * complaints
    rows = np.hstack([*([strengths] if encoding.pooled else apart), attributes], dtype=np.float32)
    if degrees is None:
        return rows
    return rows / degree_scales(degrees, encoding.degree_power)[:, None]


@dataclasses.dataclass(frozen=True, eq=False, kw_only=True)
class Frozen(FactorBlock):
    """A block whose item vectors are profiles, and whose user vectors are weights on those.

    Attributes:
        praise, complaints: `[items, aspects]`, the numbers of mentions.
        describes_users: whether, the other way round, the users have profiles and items weights.
    """

    vocabulary: Vocabulary
    encoding: Encoding
    praise: np.ndarray
    complaints: np.ndarray
    describes_users: bool = False

    @classmethod
    def of(
        cls,
        user_factors: np.ndarray,
        item_factors: np.ndarray,
        items: Description,
        **fields: Any,
    ) -> Self:
        """The block, with the mentions of the items for explanations to quote."""
        said = {"praise": items.praise, "complaints": items.complaints}
        return cls.unbiased(
            user_factors, item_factors, vocabulary=items.vocabulary, **said, **fields
        )

    def new_degrees(self, described: Feedback) -> np.ndarray:
        """The degrees that new items have for their profiles: by default, none."""
        return np.zeros(len(described.items))

    def add_items(self, config: Any, described: Feedback) -> Self:
        new = describe(described, "item", self.vocabulary, config.max_bytes)
        profiles = profile(new, self.encoding, self.new_degrees(described))
        if (blank := described.items[~profiles.any(1)]).size:
            _log.warning(
                "%d new items, such as %r, have no aspect or attribute that training had.",
                blank.size, blank[0],
            )  # fmt: skip
        return dataclasses.replace(
            super().add_items(config, described),
            item_factors=np.vstack([self.item_factors, profiles]),
            praise=np.vstack([self.praise, new.praise]),
            complaints=np.vstack([self.complaints, new.complaints]),
        )

    def explain(self, name: str, question: Question) -> list[Part]:
        """The largest merits and attributes, the worst drawbacks, and what is left over.

        A merit is praised more than it is criticised, and a drawback is any other aspect with a
        complaint. An interest is an aspect of the user's on which the item has no mention.

        No frozen factor is negative, so a complaint can only add to a score: it shows what sort of
        thing the item is. That goes to "topics of complaints", and a drawback contributes 0.
        """
        terms = self.user_factors[question.user].astype(float) * self.item_factors[question.item]
        praise, complaints = self.praise[question.item], self.complaints[question.item]
        of_praise, of_complaints, of_attributes = self.split_columns(terms)
        totals, is_drawback = of_praise + of_complaints, (complaints > 0) & (complaints >= praise)
        credits = np.where(is_drawback, 0, totals if self.describes_users else of_praise)
        kinds = np.select([is_drawback, praise > 0], ["drawback", "merit"], "interest").tolist()
        names, attribute_names = (names.tolist() for names in self.vocabulary[:2])
        aspects = list(map(Part, names, credits, kinds, praise, complaints))
        attributes = map(Part, attribute_names, of_attributes, itertools.repeat("attribute"))
        reasons = [part for part in (*aspects, *attributes) if part.contribution > 0]
        reasons.sort(key=lambda part: -part.contribution)
        worst = [aspects[n] for n in np.lexsort((-totals, praise - complaints)) if is_drawback[n]]
        rest = (
            Part("smaller reasons", sum(part.contribution for part in reasons[_MOST_REASONS:])),
            Part("topics of complaints", (totals - credits).sum()),
        )
        listed = reasons[:_MOST_REASONS] + worst[:_MOST_DRAWBACKS]
        return listed + [part for part in rest if part.contribution]

    def weights_of(self, user: int) -> pd.DataFrame:
        """A frame of each aspect or attribute and the user's weight for it, largest first."""
        of_praise, of_complaints, of_attributes = self.split_columns(self.user_factors[user])
        names = np.concatenate(self.vocabulary[:2]).tolist()
        weights = np.append(of_praise + of_complaints, of_attributes)
        table = pd.DataFrame({"aspect": names, "weight": weights})
        return table.sort_values("weight", ascending=False, kind="stable", ignore_index=True)

    def split_columns(self, table: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """The columns for praise, complaints and attributes. Pooled ones all count as praise."""
        first, rest = np.split(table, [len(self.vocabulary.aspects)], axis=-1)
        if self.encoding.pooled:
            return first, np.zeros_like(first), rest
        second, rest = np.split(rest, [len(self.vocabulary.aspects)], axis=-1)
        return first, second, rest


def frozen_in(scorer: Blocks) -> Frozen | None:
    """A model's frozen block, if it has one."""
    return next((block for block in scorer.blocks.values() if isinstance(block, Frozen)), None)


def _mentions(feedback: Feedback, known: list[str] | None) -> pd.DataFrame:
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


def _idf(mentioned: np.ndarray) -> np.ndarray:
    described = mentioned.any(1).sum()
    return np.log((described + 1) / np.maximum(mentioned.sum(0), 1)).astype(np.float32)
