"""What the text in feedback says: opinions on aspects, and the sentiment of emoji.

The miners are imported on use, since most runs have no text and their word lists load slowly.
"""

import logging
from collections.abc import Mapping
from typing import Any

import numpy as np
import pandas as pd

_log = logging.getLogger(__name__)


def score_comments(comments: pd.DataFrame, lexicon: Mapping[str, float] | None) -> pd.DataFrame:
    """User, item, sentiment, n_emoji and n_kinds for each comment. Logs the unknown emoji."""
    from jaxrec.sentiment.emoji import comment_sentiment

    scored = comment_sentiment(comments.text, lexicon)
    if scored.unknown:
        _log.info(
            "The lexicon knows %.1f%% of emoji uses. It ignores %d uses of %d others, like %s.",
            100 * scored.coverage, sum(scored.unknown.values()), len(scored.unknown),
            " ".join(list(scored.unknown)[:5]),
        )  # fmt: skip
    return comments[["user", "item"]].assign(
        sentiment=scored.sentiment, n_emoji=scored.n_emoji, n_kinds=scored.n_kinds
    )


def average_by_pair(scored: pd.DataFrame) -> pd.DataFrame:
    from jaxrec.sentiment.emoji import pair_sentiment

    return pair_sentiment(scored.user, scored.item, scored.sentiment)


def gather_mentions(
    tables: Mapping[str, pd.DataFrame], extractor: Any, vocabulary: Any, mined: dict[str, Any]
) -> pd.DataFrame:
    """The given aspects, then those mined from the reviews, on the vocabulary if there is one."""
    columns = ["user", "item", "aspect", "opinion", "polarity"]
    found = []
    if (aspects := tables.get("aspects")) is not None:
        given = aspects.assign(opinion=aspects.get("opinion", ""))[columns]
        found.append(given if vocabulary is None else _on_vocabulary(given, vocabulary))
    if "reviews" in tables:
        from jaxrec.sentiment.aspects import mine_aspects

        reviews = tables["reviews"]
        found.append(
            mine_aspects(reviews, extractor=extractor, vocabulary=vocabulary, memory=mined)
        )
    found = [table for table in found if len(table)]
    if not found:
        types = np.int32, np.int32, object, object, float
        return pd.DataFrame(columns=columns).astype(dict(zip(columns, types, strict=True)))
    return pd.concat(found, ignore_index=True)


def _on_vocabulary(mentions: pd.DataFrame, vocabulary: Any) -> pd.DataFrame:
    from jaxrec.sentiment.aspects import apply_vocabulary

    return apply_vocabulary(mentions, vocabulary)
