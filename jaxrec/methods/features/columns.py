"""Which of the aspects and attributes a dense profile holds, and which go to the other blocks."""

from typing import NamedTuple

import numpy as np
import pandas as pd
from scipy import sparse

from jaxrec.data.feedback import Feedback
from jaxrec.data.words import is_word
from jaxrec.linalg.rows import column_degrees

MOST_DENSE_ASPECTS, MOST_DENSE_ATTRIBUTES = 256, 128


class Columns(NamedTuple):
    """The names of the attributes, by the block that suits them.

    Attributes:
        dense: a few attributes with no negative value, such as genres.
        dimensions: those of an embedding, which most rows fill with values of their own.
        tags: any others.
        words: those of a plain text.
    """

    dense: pd.Index
    dimensions: pd.Index
    tags: pd.Index
    words: pd.Index

    @classmethod
    def of(cls, feedback: Feedback, owner: str = "item") -> "Columns":
        given = feedback.attributes.get(owner)
        names = pd.Index([] if given is None else sorted(given.attribute.unique()), object)
        names, words = names[~is_word(names)], names[is_word(names)]
        values = attribute_values(feedback, owner, names)
        is_signed = np.bincount(values.indices, values.data < 0, len(names)) > 0
        if len(names) <= MOST_DENSE_ATTRIBUTES and not is_signed.any():
            return cls(names, names[:0], names[:0], words)
        is_filled = 2 * column_degrees(values) > np.count_nonzero(np.diff(values.indptr))
        is_dimension = is_filled & (np.bincount(values.indices, values.data != 1, len(names)) > 0)
        dimensions, others = names[is_dimension], names[~is_dimension]
        if len(others) <= MOST_DENSE_ATTRIBUTES and not is_signed[~is_dimension].any():
            return cls(others, dimensions, names[:0], words)
        return cls(names[:0], dimensions, others, words)


def attribute_values(feedback: Feedback, owner: str, names: pd.Index) -> sparse.csr_array:
    """Items or users x these attributes, which the feedback need not have."""
    if owner in feedback.attributes and len(names):
        return feedback.attribute_matrix(owner, names)
    return sparse.csr_array((feedback.shape[owner == "item"], len(names)), dtype=np.float32)


def commonest(names: pd.Series, most: int) -> list[str]:
    """The values that occur most often, in sorted order. Ties go to the first of that order."""
    counts = names.astype(object).value_counts().sort_index()
    return sorted(counts.nlargest(most).index)
