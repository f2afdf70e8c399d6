"""Dense profiles of items, or of users.

A profile has a column for the praise of each aspect, then one for its complaints, then one for
each attribute. `describe` counts them, and `profile` weighs the counts.
"""

from typing import NamedTuple

import numpy as np
import pandas as pd
from scipy import sparse

from jaxrec.data.feedback import Feedback
from jaxrec.errors import InputError
from jaxrec.linalg.rows import degree_scales, inverse_document_frequencies, unit_rows
from jaxrec.memory import DEFAULT_MAX_BYTES, require_fit
from jaxrec.methods.features.columns import (
    MOST_DENSE_ASPECTS,
    MOST_DENSE_ATTRIBUTES,
    Columns,
    attribute_values,
    commonest,
)
from jaxrec.methods.features.evidence import Evidence, are_merits

# No frozen factor is negative, so an attribute's negative values get a column of their own.
_BELOW_ZERO = " (below 0)"


class Vocabulary(NamedTuple):
    """The names of the aspects and attributes of training, and each aspect's IDF.

    Attributes:
        needs_extractor: whether an extractor of the user's own mined the reviews.
    """

    aspects: np.ndarray
    attributes: np.ndarray
    idf: np.ndarray
    needs_extractor: bool = False

    def check_extractor(self, feedback: Feedback) -> None:
        """Refuses reviews that the built-in extractor would mine in place of the user's."""
        if self.needs_extractor and "reviews" in feedback.tables and feedback.extractor is None:
            raise InputError(
                "The model was trained with an extractor of your own, which it does not hold. "
                "Give --extractor (in Python, extractor=) again with these reviews."
            )


class Encoding(NamedTuple):
    """How counts of mentions become a profile.

    Attributes:
        pooled: whether an aspect has one column, whatever was said of it.
        plain: whether any mention counts as 1 and attributes stay as given, in place of tf-idf.
        complaint_weight: the scale of the columns for complaints.
        degree_power: a row grows with its owner's degree to this power, since weights on the
            columns alone could not favour well-known items.
        non_merit_weight: the scale of a chosen item's aspects that are not among its merits.
        idf_power: an aspect weighs as its IDF to this power.
    """

    pooled: bool = False
    plain: bool = False
    complaint_weight: float = 1.0
    degree_power: float = 0.0
    non_merit_weight: float = 1.0
    idf_power: float = 1.0


class Description(NamedTuple):
    """A row for each item, or for each user.

    Attributes:
        praise, complaints: `[rows, aspects]`, the numbers of mentions.
        attributes: `[rows, attributes]`, the given values.
        evidence: for items, what stands behind the mentions.
    """

    praise: np.ndarray
    complaints: np.ndarray
    attributes: np.ndarray
    vocabulary: Vocabulary
    evidence: Evidence | None = None

    @property
    def is_blank(self) -> bool:
        return not any(table.any() for table in self[:3])


def describe(
    feedback: Feedback,
    owner: str = "item",
    vocabulary: Vocabulary | None = None,
    max_bytes: float = DEFAULT_MAX_BYTES,
    *,
    narrow: bool = False,
    quotations: bool = False,
) -> Description:
    """Counts the mentions and reads the attributes of each item, or with `owner="user"` each user.

    Args:
        feedback: what is known.
        owner: "item" or "user".
        vocabulary: training's, to describe new items or users in the same columns.
        max_bytes: the most memory that the profiles may take.
        narrow: whether to leave out what `Keywords` and `Embeddings` hold.
        quotations: whether the evidence is to hold sentences of the reviews.
    """
    if vocabulary is not None:
        vocabulary.check_extractor(feedback)
    ids = feedback.items if owner == "item" else feedback.users
    mentions = _mentions(feedback, None if vocabulary is None else vocabulary.aspects.tolist())
    aspects, attributes, *_ = vocabulary or _names(feedback, owner, mentions, narrow)
    require_fit(
        f"A profile of {len(ids):,} {owner}s, {len(aspects):,} aspects and {len(attributes):,} "
        "attributes",
        16 * len(ids) * (2 * len(aspects) + len(attributes)),
        max_bytes,
        "Keep fewer aspects (--vocabulary) or attributes",
    )
    columns = pd.Index(aspects.tolist(), object).get_indexer(mentions.aspect)
    cells = mentions[owner].to_numpy(np.int64) * len(aspects) + columns
    mentions, shape = mentions.assign(cell=cells)[columns >= 0], (len(ids), len(aspects))
    praise, complaints = (
        np.bincount(mentions.cell[side], minlength=np.prod(shape)).astype(np.int32).reshape(shape)
        for side in (mentions.polarity > 0, mentions.polarity < 0)
    )
    evidence = None
    if owner == "item":
        reviews = feedback.tables.get("reviews") if quotations else None
        evidence = Evidence.of(mentions, praise > complaints, reviews)
    is_own = "reviews" in feedback.tables and feedback.extractor is not None
    vocabulary = vocabulary or Vocabulary(
        aspects, attributes, _idf(praise + complaints > 0), is_own
    )
    values = _values(feedback, owner, attributes.tolist())
    return Description(praise, complaints, values, vocabulary, evidence)


def profile(
    description: Description, encoding: Encoding | None = None, degrees: np.ndarray | None = None
) -> np.ndarray:
    """Non-negative `[rows, columns]`. A row's aspects have unit length, and so have its attributes.

    An aspect's strength is the log of its mentions times its IDF, and is shared between its two
    columns as the mentions are. With `degrees`, the rows are then scaled as the encoding says.
    """
    praise, complaints, attributes, vocabulary, evidence = description
    mentions, encoding = np.float32(praise + complaints), encoding or Encoding()
    if encoding.plain:
        strengths = np.minimum(mentions, 1)
    else:
        strengths = unit_rows(np.log1p(mentions) * vocabulary.idf**encoding.idf_power)
        attributes = unit_rows(attributes)
        if evidence is not None and degrees is not None:
            is_merit = are_merits(praise, complaints, *evidence[:2])
            # An item that is only described has too few reviews to tell its merits from the rest.
            strengths[~is_merit & (degrees[:, None] > 0)] *= encoding.non_merit_weight
    each = strengths / np.maximum(mentions, 1)
    apart = each * praise, encoding.complaint_weight * each * complaints
    rows = np.hstack([*([strengths] if encoding.pooled else apart), attributes], dtype=np.float32)
    if degrees is None:
        return rows
    return rows / degree_scales(degrees, encoding.degree_power)[:, None]


def require_reviews(feedback: Feedback) -> None:
    """Refuses to keep quotations if there is nothing to quote."""
    if "reviews" not in feedback.tables:
        raise InputError("quotations are sentences of --reviews. Give those, or leave it out.")


def _names(
    feedback: Feedback, owner: str, mentions: pd.DataFrame, narrow: bool
) -> tuple[np.ndarray, np.ndarray]:
    """The aspects and the attributes. Of the words of a text, a profile holds only some."""
    is_limited = narrow and feedback.vocabulary is None
    aspects = commonest(mentions.aspect, MOST_DENSE_ASPECTS if is_limited else len(mentions))
    columns = Columns.of(feedback, owner)
    if narrow or owner not in feedback.attributes:
        return np.array(aspects, str), np.array(columns.dense.tolist(), str)
    given = feedback.attributes[owner]
    words = given.attribute[given.attribute.isin(columns.words)].astype(object)
    # A word that most rows have says nothing of any.
    words = words[words.map(words.value_counts()) <= max(given[owner].nunique() // 2, 1)]
    negative = [name + _BELOW_ZERO for name in given.attribute[given.value < 0].unique()]
    attributes = [*columns.dense, *columns.dimensions, *columns.tags, *negative]
    attributes += commonest(words, 2 * MOST_DENSE_ATTRIBUTES)
    return np.array(aspects, str), np.array(sorted(set(attributes)), str)


def _values(feedback: Feedback, owner: str, attributes: list[str]) -> np.ndarray:
    places, names = pd.factorize(
        np.array([a.removesuffix(_BELOW_ZERO) for a in attributes], object)
    )
    values = attribute_values(feedback, owner, pd.Index(names, object)).toarray()[:, places]
    signs = np.array([-1 if a.endswith(_BELOW_ZERO) else 1 for a in attributes], np.float32)
    return np.maximum(values * signs, 0)


def _mentions(feedback: Feedback, known: list[str] | None) -> pd.DataFrame:
    """Given aspects stay as they are. Mined ones go onto the known names, or else the commonest."""
    mentions = feedback.mentions.assign(wording=feedback.mentions.aspect)
    if "reviews" in feedback.tables and feedback.vocabulary is None:
        from jaxrec.sentiment import aspects  # Slow to load.

        n_given = len(feedback.tables.get("aspects", ()))
        given, mined = mentions.iloc[:n_given], mentions.iloc[n_given:]
        if known is not None:  # Or one newcomer's words could make another's aspect a name.
            how = {"extractor": feedback.extractor, "memory": feedback.mined}
            mined = aspects.mine_aspects(feedback.tables["reviews"], keep_names=True, **how)
            mined = mined.assign(wording=mined.aspect)
        if len(mined):
            names = (
                [*given.aspect.unique(), *aspects.find_vocabulary(mined)]
                if known is None
                else known
            )
            mined = aspects.apply_vocabulary(mined, names)
        mentions = pd.concat([given, mined], ignore_index=True) if n_given else mined
    return mentions[mentions.polarity != 0]


def _idf(mentioned: np.ndarray) -> np.ndarray:
    return inverse_document_frequencies(sparse.csr_array(mentioned)).astype(np.float32)
