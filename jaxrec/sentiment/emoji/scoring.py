"""From the emoji of comments to the sentiment of comments, and of (user, item) pairs."""

from collections.abc import Iterable
from typing import NamedTuple

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from jaxrec.errors import InputError
from jaxrec.sentiment.emoji.extraction import count_emoji
from jaxrec.sentiment.emoji.lexicon import Lexicon, builtin_lexicon
from jaxrec.sentiment.emoji.tables import lexicon_from_table

# Means that are equal as fractions must be equal as floats, since each value can become a level.
_DECIMALS = 10


class CommentSentiment(NamedTuple):
    """The three arrays have one entry a comment. An emoji is usable if the lexicon has it."""

    sentiment: np.ndarray
    """The mean label of the usable emoji, or 0 where there is none."""
    n_emoji: np.ndarray
    """Uses of usable emoji."""
    n_kinds: np.ndarray
    """Distinct usable emoji."""
    unknown: dict[str, int]
    """Uses of each emoji that the lexicon lacks, commonest first."""

    @property
    def coverage(self) -> float:
        """The share of emoji uses that the lexicon knows; 1 if there are none."""
        unknown = sum(self.unknown.values())
        return 1 - unknown / max(int(self.n_emoji.sum()) + unknown, 1)


def comment_sentiment(texts: Iterable[object], lexicon: Lexicon | None = None) -> CommentSentiment:
    """Score each comment as (positive emoji - negative emoji) / usable emoji.

    Args:
        texts: The comments. A missing one has no emoji.
        lexicon: Sentiments by emoji, in any spelling. It replaces the built-in lexicon.

    >>> scored = comment_sentiment(["😍😍 but 😡🚌", "no emoji", "👎🏽 :partyparrot:"])
    >>> scored.sentiment.tolist(), scored.n_emoji.tolist(), scored.n_kinds.tolist()
    ([0.25, 0.0, -1.0], [4, 0, 1], [3, 0, 1])
    >>> scored.unknown
    {':partyparrot:': 1}
    """
    if isinstance(texts, str):
        raise InputError("Expected a sequence of comments, but got one text. Pass [text].")
    lexicon = builtin_lexicon() if lexicon is None else lexicon_from_table(lexicon)
    counts, emoji = count_emoji(texts, lexicon)
    labels = np.array([lexicon.get(each, np.nan) for each in emoji])
    usable = ~np.isnan(labels)
    n_emoji = counts @ usable
    unknown = pd.Series(counts.sum(axis=0), emoji)[~usable]
    return CommentSentiment(
        sentiment=counts @ np.nan_to_num(labels) / np.maximum(n_emoji, 1),
        n_emoji=n_emoji,
        n_kinds=counts.sign() @ usable,
        unknown=unknown.sort_values(ascending=False, kind="stable").to_dict(),
    )


def pair_sentiment(users: ArrayLike, items: ArrayLike, sentiment: ArrayLike) -> pd.DataFrame:
    """The mean sentiment of each (user, item) over its comments, in order of first appearance.

    >>> pair_sentiment(["ann", "bo", "ann"], ["x", "x", "x"], [1.0, -1.0, 0.0])
      user item  sentiment
    0  ann    x        0.5
    1   bo    x       -1.0
    """
    columns = {"user": users, "item": items, "sentiment": sentiment}
    # Rows are matched by position, whatever index a Series carries.
    comments = pd.DataFrame({name: pd.Series(column).array for name, column in columns.items()})
    by_pair = comments.groupby(["user", "item"], sort=False, observed=True, dropna=False)
    return (by_pair["sentiment"].mean().round(_DECIMALS) + 0.0).reset_index()  # No -0.0.
