"""The sentiment of comments, read from their emoji."""

from jaxrec.sentiment.emoji.extraction import extract_emoji
from jaxrec.sentiment.emoji.lexicon import Lexicon, builtin_lexicon
from jaxrec.sentiment.emoji.scoring import CommentSentiment, comment_sentiment, pair_sentiment
from jaxrec.sentiment.emoji.tables import lexicon_from_table

__all__ = [
    "CommentSentiment",
    "Lexicon",
    "builtin_lexicon",
    "comment_sentiment",
    "extract_emoji",
    "lexicon_from_table",
    "pair_sentiment",
]
