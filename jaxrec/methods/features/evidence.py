"""What stands behind an aspect of an item: who said so, in which words, and in which sentence."""

import re
from typing import NamedTuple

import numpy as np
import pandas as pd
from scipy import sparse

from jaxrec.data.words import plain

FEWEST_PEOPLE = 2
_MOST_OPINIONS = 3
_MOST_REVIEWS_READ = 20
# In bytes of UTF-8, of which a Chinese character takes three, and says about as much.
_SHORTEST_QUOTATION, _LONGEST_QUOTATION = 15, 140
_SENTENCE_END = re.compile(r"(?<=[.!?])(?![\d.!?])|(?<=[\u3002\uff01\uff1f])|[\n;\uff1b]")


class Texts(NamedTuple):
    """A text for some cells of items x aspects.

    Attributes:
        places: each cell's place in `texts`. The first text is empty.
    """

    places: sparse.csr_array
    texts: pd.Index

    @classmethod
    def of(cls, texts: pd.Series, shape: tuple[int, ...]) -> "Texts":
        """From a series whose index numbers the cells row by row."""
        places, distinct = pd.factorize(np.array(["", *texts], object))
        cells = np.divmod(texts.index.to_numpy(np.int64), max(shape[1], 1))
        return cls(
            sparse.csr_array((np.int32(places[1:]), cells), shape), pd.Index(distinct, object)
        )

    def at(self, items: np.ndarray, aspects: np.ndarray) -> np.ndarray:
        return self.texts.to_numpy()[self.places[items, aspects] if len(items) else items]

    def followed_by(self, other: "Texts") -> "Texts":
        places = other.places.copy()
        places.data += len(self.texts)
        places = sparse.vstack([self.places, places], format="csr")
        return Texts(places, self.texts.append(other.texts))


class Evidence(NamedTuple):
    """A row for each item. The texts are from the side that has more mentions.

    Attributes:
        praisers, complainers: `[items, aspects]`, the numbers of people.
        opinions: the words that most of them use.
        quotations: a sentence by one of them, if those were asked for.
    """

    praisers: np.ndarray
    complainers: np.ndarray
    opinions: Texts
    quotations: Texts

    @classmethod
    def of(
        cls, mentions: pd.DataFrame, is_praised: np.ndarray, reviews: pd.DataFrame | None
    ) -> "Evidence":
        """Gathers the evidence, with quotations if there are reviews to take them from.

        Args:
            mentions: user, item, cell (in items x aspects), wording, opinion and polarity.
            is_praised: `[items, aspects]`, whether praise outnumbers complaints.
            reviews: user, item and text.
        """
        shape, is_praise = is_praised.shape, mentions.polarity.to_numpy() > 0
        people = (
            np.bincount(own.drop_duplicates().cell, minlength=is_praised.size).astype(np.int32)
            for own in (mentions.loc[side, ["user", "cell"]] for side in (is_praise, ~is_praise))
        )
        praisers, complainers = (counts.reshape(shape) for counts in people)
        cells = mentions.cell.to_numpy()
        prevails = is_praise == is_praised.ravel()[cells]
        said = mentions[prevails & (~is_praise | (praisers.ravel()[cells] >= FEWEST_PEOPLE))]
        quotations = pd.Series([], dtype=object)
        if reviews is not None:
            # A review that also says the opposite could be misquoted.
            mixed = pd.MultiIndex.from_frame(mentions.loc[~prevails, ["user", "cell"]])
            is_mixed = pd.MultiIndex.from_frame(said[["user", "cell"]]).isin(mixed)
            quotations = _quotations(said[~is_mixed], reviews)
        return cls(
            praisers, complainers, *(Texts.of(t, shape) for t in (_opinions(said), quotations))
        )

    def followed_by(self, other: "Evidence") -> "Evidence":
        """The same with the rows of more items."""
        return Evidence(
            np.vstack([self.praisers, other.praisers]),
            np.vstack([self.complainers, other.complainers]),
            self.opinions.followed_by(other.opinions),
            self.quotations.followed_by(other.quotations),
        )


def are_merits(praise: np.ndarray, complaints: np.ndarray, *people: np.ndarray) -> np.ndarray:
    """Whether two people praise an aspect, and it has more praise and no more critics than that.

    Without the numbers of `people` who praise and who complain, each mention counts as one.
    """
    praisers, complainers = people or (praise, complaints)
    return (praise > complaints) & (praisers >= np.maximum(complainers, FEWEST_PEOPLE))


def _opinions(mentions: pd.DataFrame) -> pd.Series:
    """For each cell, the opinions that most people voice."""
    voiced = mentions.loc[mentions.opinion != "", ["cell", "opinion", "user"]].drop_duplicates()
    counts = voiced.groupby(["cell", "opinion"]).size().sort_values(ascending=False, kind="stable")
    listed: dict[int, list[str]] = {}
    for cell, opinion in counts.groupby("cell").head(_MOST_OPINIONS).index:
        listed.setdefault(cell, []).append(_one_line(opinion))
    return pd.Series({cell: ", ".join(words) for cell, words in listed.items()}, dtype=object)


def _quotations(mentions: pd.DataFrame, reviews: pd.DataFrame) -> pd.Series:
    """For each cell, the shortest whole sentence that has both a mention's aspect and opinion."""
    mentions = mentions.groupby("cell").head(_MOST_REVIEWS_READ)
    rows = mentions.merge(reviews[["user", "item", "text"]], on=["user", "item"])
    sentences = {text: _sentences(text) for text in rows.text.unique()}
    best: dict[int, str] = {}
    for cell, aspect, opinion, text in rows[["cell", "wording", "opinion", "text"]].to_numpy():
        words = f"{aspect} {opinion}".lower().split()
        for sentence in sentences[text]:
            spelt = sentence.lower().replace("n't", " not")
            if len(sentence) < len(best.get(cell, sentence + ".")) and all(
                w in spelt for w in words
            ):
                best[cell] = sentence
    return pd.Series(best, dtype=object)


def _sentences(text: str) -> list[str]:
    """The sentences that are of a length to quote.

    >>> _sentences("Worth all of 4.5 stars!Wow. 音色很好听。很好。")
    ['Worth all of 4.5 stars!', '音色很好听。']
    """
    sentences = map(_one_line, _SENTENCE_END.split(plain(text)))
    return [s for s in sentences if _SHORTEST_QUOTATION <= len(s.encode()) <= _LONGEST_QUOTATION]


def _one_line(text: str) -> str:
    """Without line breaks, or the codes that steer a terminal or the direction of writing."""
    text = " ".join(text.split())
    return text if text.isprintable() else "".join(filter(str.isprintable, text))
