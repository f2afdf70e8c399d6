"""Review text to mentions: an aspect, the opinion held of it, and that opinion's polarity."""

from jaxrec.sentiment.aspects.extraction import extract_mentions
from jaxrec.sentiment.aspects.mining import Extractor, mine_aspects
from jaxrec.sentiment.aspects.notation import Mention
from jaxrec.sentiment.aspects.vocabulary import apply_vocabulary, find_vocabulary

__all__ = [
    "Extractor",
    "Mention",
    "apply_vocabulary",
    "extract_mentions",
    "find_vocabulary",
    "mine_aspects",
]
