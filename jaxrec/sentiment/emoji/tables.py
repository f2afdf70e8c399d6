"""Turn a user's table into a lexicon."""

import logging
from collections.abc import Mapping

import numpy as np
import pandas as pd

from jaxrec.errors import InputError
from jaxrec.sentiment.agreement import krippendorff_alpha, modal_labels
from jaxrec.sentiment.emoji.lexicon import SENTIMENT_OF_CLASS, Lexicon
from jaxrec.sentiment.emoji.spelling import is_one_spelling, plain_form

_log = logging.getLogger(__name__)

_SYNONYMS = {"emoticon": "emoji", "label": "sentiment", "annotator": "rater"}
_MISSING = ["", ".", "na", "n/a", "nan"]

# Comments with emoji lean positive (the Emoji Sentiment Ranking's mean score is about 0.3), so the
# neutral band of a table of counts lies above zero.
_POSITIVE_FROM = 0.2
_NEGATIVE_BELOW = 0.1
_LEAST_NEGATIVE_SHARE = 0.25
_LEAST_OCCURRENCES = 5


def lexicon_from_table(
    table: pd.DataFrame | Lexicon, *, min_alpha: float = 0.6
) -> dict[str, float]:
    """Make a lexicon, keyed by plain forms, from a mapping or from any of these tables.

    - emoji, sentiment: numbers from -1 to 1, or the names of classes.
    - emoji, negative, neutral, positive: counts, as in the Emoji Sentiment Ranking.
    - emoji, rater, sentiment: raters' labels, of which the mode counts, or 0 for a tied vote.
    - emoji, then a column for each rater: the same.

    Cells may be text. Raters' labels are refused unless Krippendorff's alpha exceeds `min_alpha`.

    >>> lexicon_from_table(pd.DataFrame({"emoji": ["👍🏽", ":bug:"], "label": ["+1", "negative"]}))
    {'👍': 1.0, '🐛': -1.0}
    """
    if isinstance(table, Mapping):
        table = pd.DataFrame(list(table.items()), columns=["emoji", "sentiment"])
    cells = _as_text(table)
    if set(SENTIMENT_OF_CLASS) <= set(cells):
        lexicon = _from_counts(cells)
    elif "sentiment" in cells and "rater" not in cells:
        lexicon = _from_sentiments(cells)
    else:
        lexicon = _from_raters(cells, min_alpha)
    if lexicon.empty:
        raise InputError("The lexicon gives no emoji a sentiment. Add rows, or leave it out.")
    return lexicon.astype(float).to_dict()


def _from_sentiments(cells: pd.DataFrame) -> pd.Series:
    emoji, sentiments = _emoji(cells["emoji"]), _sentiments(cells["sentiment"])
    _require(cells["sentiment"], sentiments.notna(), "is empty. Fill it in or remove the row")
    first = sentiments.groupby(emoji).transform("first")
    _require(cells["emoji"], sentiments == first, "has another sentiment above. Keep one of them")
    return sentiments.groupby(emoji, sort=False).first()


def _from_counts(cells: pd.DataFrame) -> pd.Series:
    # The Ranking also lists symbols that are not emoji, such as box-drawing characters.
    cells = cells.loc[[is_one_spelling(text) for text in cells["emoji"]]]
    counts = pd.DataFrame({label: _counts(cells[label]) for label in SENTIMENT_OF_CLASS})
    counts = counts.groupby(_emoji(cells["emoji"]), sort=False).sum()
    counts = counts[counts.sum(axis=1) >= _LEAST_OCCURRENCES] + 1  # Laplace's smoothing.
    shares = counts.div(counts.sum(axis=1), axis=0)
    score = shares["positive"] - shares["negative"]
    # A low score alone may only mean that nearly all uses are neutral.
    negative = (score < _NEGATIVE_BELOW) & (shares["negative"] >= _LEAST_NEGATIVE_SHARE)
    return (score >= _POSITIVE_FROM).astype(int) - negative.astype(int)


def _from_raters(cells: pd.DataFrame, min_alpha: float) -> pd.Series:
    votes = _votes(cells)
    alpha = krippendorff_alpha(votes["emoji"], votes["sentiment"])
    if round(alpha, 12) <= min_alpha:
        raise InputError(
            f"The raters agree too little: Krippendorff's alpha is {alpha:.3f}, and must exceed "
            f"{min_alpha}. Settle the emoji that they dispute, or lower min_alpha."
        )
    _log.info("The raters agree with a Krippendorff's alpha of %.3f.", alpha)
    return modal_labels(votes["emoji"], votes["sentiment"], tie=0.0)


def _votes(cells: pd.DataFrame) -> pd.DataFrame:
    """One row a judgement, from a table with a rater column or with a column for each rater."""
    if {"rater", "sentiment"} <= set(cells):
        columns = [(cells["rater"], cells["sentiment"])]
    elif len(cells.columns) > 2:
        columns = list(cells.drop(columns="emoji").items())
    else:
        raise _unknown_layout(cells)
    emoji = _emoji(cells["emoji"])
    votes = pd.concat(
        pd.DataFrame({"emoji": emoji, "rater": rater, "sentiment": _sentiments(labels)})
        for rater, labels in columns
    )
    votes = votes.dropna().drop_duplicates()  # Raters must not be seen to agree with themselves.
    consistent = ~votes.duplicated(["emoji", "rater"])
    _require(votes["emoji"], consistent, "has another label from the same rater. Keep one of them")
    return votes.reset_index(drop=True)


def _as_text(table: pd.DataFrame) -> pd.DataFrame:
    """Trimmed text under the usual headers, with rows numbered from 1."""
    headers = [str(header).strip().lower() for header in table.columns]
    headers = [_SYNONYMS.get(header, header) for header in headers]
    if "emoji" not in headers or len(set(headers)) < len(headers):
        raise _unknown_layout(table)
    cells = table.astype(object).map(lambda cell: "" if pd.isna(cell) else str(cell).strip())
    cells = pd.DataFrame(cells.to_numpy(), pd.RangeIndex(1, len(table) + 1), headers, dtype=object)
    return cells[cells.ne("").any(axis=1)]


def _emoji(column: pd.Series) -> pd.Series:
    _require(column, column.map(is_one_spelling), "must be one emoji, :shortcode: or [emoticon]")
    return column.map(plain_form)


def _sentiments(column: pd.Series) -> pd.Series:
    """Numbers from -1 to 1, with NaN for an empty cell."""
    text = column.str[:100].str.normalize("NFKC").str.lower()
    text = text.str.replace("\N{MINUS SIGN}", "-").str.replace(",", ".")
    numbers = pd.to_numeric(text.map(lambda cell: SENTIMENT_OF_CLASS.get(cell, cell)), "coerce")
    valid = numbers.between(-1, 1) | text.isin(_MISSING)
    _require(column, valid, "must be a number from -1 to 1, or positive, neutral or negative")
    return numbers.astype(float)


def _counts(column: pd.Series) -> pd.Series:
    numbers = pd.to_numeric(column, errors="coerce").astype(float)
    _require(column, np.isfinite(numbers) & (numbers >= 0), "must be a count, 0 or more")
    return numbers


def _require(column: pd.Series, valid: pd.Series, complaint: str) -> None:
    if not valid.all():
        first = valid.to_numpy().argmin()
        raise InputError(
            f"Lexicon row {column.index[first]}, column {column.name!r}: "
            f"{column.iloc[first][:80]!r} {complaint}."
        )


def _unknown_layout(table: pd.DataFrame) -> InputError:
    return InputError(
        f"The lexicon's columns are {list(table.columns)}. It needs, once each, emoji and one of: "
        "sentiment; negative, neutral and positive; rater and sentiment; a column for each rater."
    )
