"""The sparse block: any number of tags, and the words of descriptions and reviews.

With F the items' tf-idf rows, a user's weights w approach the ridge regression of the interest x
on F. They start as the regression on each column by itself, of which the largest are kept. One
multiplicative update then discounts keywords that come together, by the largest entries of G = F'F:

    v_t = (x' F)_t / (G_tt + penalty)
    w_t = v_t |v_t| / (|v_t| + sum over s != t of |v_s G_st| / (G_tt + penalty))
    score_i = w . F_i / |w|

So nothing is of the size of users x keywords, items x keywords or keywords x keywords.
"""

import dataclasses
import functools
import itertools
from typing import Any, Self

import numpy as np
import pandas as pd
from scipy import sparse

from jaxrec.data.feedback import Feedback
from jaxrec.data.words import count_words, is_word, quoted
from jaxrec.linalg.rows import (
    column_degrees,
    degree_scales,
    inverse_document_frequencies,
    unit_sparse_rows,
)
from jaxrec.methods.blocks import Block
from jaxrec.methods.features.columns import MOST_DENSE_ASPECTS, Columns, attribute_values, commonest
from jaxrec.methods.features.frozen import MOST_REASONS
from jaxrec.methods.features.scales import typical_lead
from jaxrec.methods.parts import Part, Question, largest_terms
from jaxrec.retrieval.neighbours import Neighbours

# An item's other words would blur what it is.
_WORDS_OF_AN_ITEM, _WEIGHTS_OF_A_USER = 100, 256
_OVERLAPS_OF_A_KEYWORD = 32
# In units of a row's mean square.
_PENALTY = 4.0
# A row grows with its number of keywords, and a past item shrinks with its degree, to these powers.
_LENGTH_POWER, _DEGREE_POWER = 0.15, 0.25
_ROWS_AT_ONCE = 1024


@dataclasses.dataclass(frozen=True, eq=False, kw_only=True)
class Keywords(Neighbours, Block):
    """`history` holds the users' weights for the keywords, and `weights` is F', keywords x items.

    Attributes:
        names: the keywords. Words are in quotation marks.
        idf, shrinkage: each one's IDF, and its 1 / (G_tt + penalty).
        overlaps: keywords x keywords, the largest |G_st| / (G_tt + penalty) for each t.
        item_scales: what each item counts for in a history.
        least_interest: the interest that the worst grade shows.
        length: that of a user's weights.
        has_attributes: whether any keyword came from attributes, and not from reviews.
    """

    names: pd.Index
    idf: np.ndarray
    shrinkage: np.ndarray
    overlaps: sparse.csr_array
    item_scales: np.ndarray
    least_interest: float
    length: float
    has_attributes: bool

    @classmethod
    def fit(
        cls, config: Any, feedback: Feedback, least_interest: float, weight: float = 1.0
    ) -> Self | None:
        """The block, if the items have keywords. A typical list leads the rest by `weight`."""
        texts = _Reviews.of(feedback)
        columns, aspects = Columns.of(feedback), feedback.tables.get("aspects", {}).get("aspect")
        names = columns.tags.union(columns.words).union(texts.words)
        if aspects is not None and feedback.vocabulary is None:  # A profile has only so many.
            rare = set(aspects.unique()) - set(commonest(aspects, MOST_DENSE_ASPECTS))
            names = names.union(quoted(sorted(rare)))
        counts = _counts(feedback, texts, names)
        # A word that only one item has links it to no other.
        is_useful = ~is_word(names) | (column_degrees(counts) > 1)
        idf = (inverse_document_frequencies(counts) * is_useful).astype(np.float32)
        rows = _rows(counts, names, idf)
        if not (used := np.unique(rows.indices)).size:
            return None
        rows, degrees = rows[:, used], column_degrees(feedback.seen)
        chosen = rows[degrees > 0]
        penalty = _PENALTY * rows.power(2).sum() / np.count_nonzero(np.diff(rows.indptr))
        shrinkage = 1 / (chosen.power(2).sum(axis=0) + penalty)
        block = cls(
            sparse.csr_array((0, len(used))),
            rows.T.tocsr(),
            names=names[used].astype(object),
            idf=idf[used],
            shrinkage=shrinkage.astype(np.float32),
            overlaps=_overlaps(chosen, shrinkage),
            item_scales=degree_scales(degrees, _DEGREE_POWER),
            least_interest=least_interest,
            length=1.0,
            has_attributes=len(columns.tags) + len(columns.words) > 0,
        )
        users = block._weights(config, feedback, texts)
        length = weight / typical_lead(
            lambda user: users[[user]].toarray()[0] @ block.weights, feedback.seen
        )
        return dataclasses.replace(block, history=users * np.float32(length), length=length)

    @functools.cached_property
    def item_rows(self) -> sparse.csr_array:
        """F: items x keywords."""
        return sparse.csr_array(self.weights.T)

    @property
    def is_described(self) -> np.ndarray:
        """For each item, whether this block knows anything of it."""
        return np.diff(self.item_rows.indptr) > 0

    def scaled(self, scales: np.ndarray) -> Self:
        """The block with each user's scores multiplied by a number."""
        return dataclasses.replace(self, history=_times_rows(self.history, scales))

    def fold_in(self, config: Any, history: Feedback) -> Self:
        users = self._weights(config, history, _Reviews.of(history))
        return dataclasses.replace(self, history=users * np.float32(self.length))

    def add_items(self, config: Any, described: Feedback) -> Self:
        new = _rows(_counts(described, _Reviews.of(described), self.names), self.names, self.idf)
        return dataclasses.replace(
            self,
            weights=sparse.hstack([self.weights, new.T], format="csr"),
            item_scales=np.pad(self.item_scales, (0, new.shape[0]), constant_values=1),
        )

    def explain(self, name: str, question: Question) -> list[Part]:
        terms = self.history[question.user].astype(float) * self.item_rows[question.item]
        pairs, columns, values, smaller = largest_terms(terms, MOST_REASONS)
        names = self.names.to_numpy()[columns]
        kinds = np.where(is_word(names), "word", "attribute")
        return [Part(names, values, kinds, pairs), Part("other keywords", smaller).nonzero()]

    def weights_of(self, user: int) -> pd.Series:
        """The user's weights for tags, by name."""
        row = self.history[[user]]
        weights = pd.Series(row.data, self.names[row.indices])
        return weights[~is_word(weights.index)]

    def _weights(self, config: Any, feedback: Feedback, texts: "_Reviews") -> sparse.csr_array:
        """Users x keywords at unit length. What a user writes counts as much as what was chosen."""
        interest = feedback.signals.interest(config.use_dislikes, self.least_interest)
        written = texts.counts_by("user", len(feedback.users), self.names).log1p()
        interest = _times_columns(interest, self.item_scales)
        written, chunks = _times_columns(written, self.idf), []
        for start in range(0, len(feedback.users) or 1, _ROWS_AT_ONCE):
            users = slice(start, start + _ROWS_AT_ONCE)
            sums = _unit(interest[users] @ self.item_rows) + _unit(written[users])
            alone = _strongest(_times_columns(sums, self.shrinkage), _WEIGHTS_OF_A_USER)
            sizes = abs(alone)
            discounts = sizes + (sizes @ self.overlaps) * sizes.sign()
            discounts.data = 1 / discounts.data
            chunks.append(_unit(alone * (sizes * discounts)))
        return sparse.vstack(chunks, format="csr")


@dataclasses.dataclass(frozen=True)
class _Reviews:
    """The reviews' users and items, and reviews x words, which is 1 where a word is used."""

    owners: pd.DataFrame
    uses: sparse.csr_array
    words: pd.Index

    @classmethod
    def of(cls, feedback: Feedback) -> Self:
        table = feedback.tables.get("reviews", pd.DataFrame(columns=["user", "item", "text"]))
        counts, words = count_words(table.text)
        return cls(table[["user", "item"]], counts.sign(), quoted(words))

    def counts_by(self, owner: str, n_owners: int, names: pd.Index) -> sparse.csr_array:
        """Users or items x these keywords: how many of each one's reviews have the word."""
        uses = self.uses.tocoo()
        rows, columns = self.owners[owner].to_numpy(int), names.get_indexer(self.words)
        return _counted(rows[uses.row], columns[uses.col], (n_owners, len(names)))


def _counts(feedback: Feedback, texts: _Reviews, names: pd.Index) -> sparse.csr_array:
    """Items x keywords: the values of tags, and the counts of words and of given aspects."""
    counts = attribute_values(feedback, "item", names)
    counts = counts + texts.counts_by("item", len(feedback.items), names)
    if (aspects := feedback.tables.get("aspects")) is None:
        return counts
    places, distinct = pd.factorize(aspects.aspect)
    columns = names.get_indexer(quoted(distinct))[places]
    return counts + _counted(aspects.item.to_numpy(), columns, counts.shape)


def _counted(rows: np.ndarray, columns: np.ndarray, shape: tuple[int, int]) -> sparse.csr_array:
    """How often each cell occurs. A column of -1 is none."""
    known = columns >= 0
    return sparse.csr_array(
        (np.ones(known.sum(), np.float32), (rows[known], columns[known])), shape
    )


def _rows(counts: sparse.csr_array, names: pd.Index, idf: np.ndarray) -> sparse.csr_array:
    """Tf-idf, in which an item's tags count as much as its words."""
    words = _times_columns(abs(counts).log1p(), idf * is_word(names))
    tags = _times_columns(counts, idf * ~is_word(names))
    rows = _unit(_unit(tags) + _unit(_strongest(words, _WORDS_OF_AN_ITEM)))
    return _times_rows(rows, np.diff(rows.indptr) ** _LENGTH_POWER)


def _overlaps(rows: sparse.csr_array, shrinkage: np.ndarray) -> sparse.csr_array:
    """For each keyword t, a column of |G_st| shrinkage_t for the others that are most like it."""
    columns, scaled, chunks = rows.T.tocsr(), _times_columns(rows, shrinkage**0.5), []
    for start in range(0, len(shrinkage), _ROWS_AT_ONCE):
        gram = abs(columns[start : start + _ROWS_AT_ONCE] @ scaled)
        gram.data[gram.indices == start + gram.tocoo().row] = 0
        chunks.append(_strongest(gram, _OVERLAPS_OF_A_KEYWORD))
    strongest = _times_columns(sparse.vstack(chunks, format="csr"), shrinkage**-0.5)
    return _times_rows(strongest, shrinkage).T.tocsr()


def _strongest(matrix: sparse.csr_array, most: int) -> sparse.csr_array:
    """Each row's entries of the largest size. Of equal ones, the first columns' are kept."""
    matrix = matrix.sorted_indices()
    for start, end in itertools.pairwise(matrix.indptr.tolist()):
        if end - start > most:
            row = matrix.data[start:end]
            row[np.argsort(-np.abs(row), kind="stable")[most:]] = 0
    matrix.eliminate_zeros()
    return matrix


def _unit(matrix: sparse.csr_array) -> sparse.csr_array:
    return unit_sparse_rows(matrix).astype(np.float32)


def _times_columns(matrix: sparse.csr_array, scales: np.ndarray) -> sparse.csr_array:
    return matrix @ sparse.diags_array(np.float32(scales), format="csr")


def _times_rows(matrix: sparse.csr_array, scales: np.ndarray) -> sparse.csr_array:
    return sparse.diags_array(np.float32(scales), format="csr") @ matrix
