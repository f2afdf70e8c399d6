"""Whether text is English, judged by how many of its words the tagger knows."""

import re
from collections.abc import Sequence

from jaxrec.errors import InputError
from jaxrec.sentiment.aspects import lexicon
from jaxrec.sentiment.aspects.sentences import split_sentences

_OPENING_CHARACTERS = 400
# Fewer unknown words than this may be only a typo, slang or a brand.
_MIN_UNKNOWN_WORDS = 3
_SAMPLED_REVIEWS = 500
# These count once more, so that a list of foreign dishes joined by "and" is still English.
_ONLY_ENGLISH = frozenset(["and", "the", "this", "very", "with"])
_LATIN_WORD = re.compile(r"[a-z\u00df-\u024f]+")


def is_foreign(text: str) -> bool:
    """Whether a text is clearly in another language.

    >>> is_foreign("La pantalla es muy buena"), is_foreign("Gr8 strat")
    (True, False)
    """
    return len(_foreign_words(text)) >= _MIN_UNKNOWN_WORDS


def require_english(texts: Sequence[str]) -> None:
    """Raises an `InputError` if most of the texts that hold words are in another language."""
    worded = [text for text in texts if any(map(str.isalpha, text))]
    sample = worded[:: len(worded) // _SAMPLED_REVIEWS + 1]
    foreign = [words for words in map(_foreign_words, sample) if words]
    if 2 * len(foreign) > len(sample) and len(set().union(*foreign)) >= _MIN_UNKNOWN_WORDS:
        raise InputError(
            "Most reviews are not in English, the one language that the built-in extractor reads. "
            "Mine them with another tool and give the result as `aspects` "
            "(user, item, aspect, polarity)."
        )


def _foreign_words(text: str) -> set[str]:
    """The unknown words of a text's opening if they outnumber the English ones; else none."""
    words = []
    for sentence in split_sentences(text[:_OPENING_CHARACTERS]):
        for word in filter(str.isalpha, sentence):
            # Scripts such as Chinese put no spaces between words, so each letter counts as one.
            words += [word] if _LATIN_WORD.fullmatch(word) else list(word)
    # Most languages share some one- and two-letter words with English.
    telling = [word for word in words if len(word) > 2 or not word.isascii()]
    unknown = [word for word in telling if not lexicon.is_known(word)]
    english = len(telling) - len(unknown) + sum(word in _ONLY_ENGLISH for word in words)
    return set(unknown) if len(unknown) > english else set()
