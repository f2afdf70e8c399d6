"""Which reviews the built-in extractor can read. English is told by how many words are known."""

import logging
import re
from collections.abc import Sequence

from jaxrec.errors import InputError
from jaxrec.sentiment.aspects.chinese.tagging import segmenter
from jaxrec.sentiment.aspects.english import lexicon
from jaxrec.sentiment.aspects.extraction import holds_chinese
from jaxrec.sentiment.aspects.sentences import HAN, split_sentences

_log = logging.getLogger(__name__)

_OPENING_CHARACTERS = 400
# Fewer unknown words than this may be only a typo, slang or a brand.
_MIN_UNKNOWN_WORDS = 3
_SAMPLED_REVIEWS = 500
# Without the segmenter, so small a share of Chinese reviews is skipped and stops nothing.
_MAX_STRAY_SHARE = 0.01
# These count once more, so that a list of foreign dishes joined by "and" is still English.
_ONLY_ENGLISH = frozenset(["and", "the", "this", "very", "with"])
_LATIN_WORD = re.compile(r"[a-z\u00df-\u024f]+")
_KANA = re.compile(r"[\u3041-\u30fa]")


def is_foreign(text: str) -> bool:
    """Whether a text is clearly in neither English nor Chinese.

    >>> is_foreign("La pantalla es muy buena"), is_foreign("Gr8 strat"), is_foreign("屏幕很好")
    (True, False, False)
    """
    return len(_foreign_words(text)) >= _MIN_UNKNOWN_WORDS


def unreadable(texts: Sequence[str]) -> set[str]:
    """The stray Chinese texts that must be skipped for want of the segmenter.

    Raises:
        InputError: Most texts are in another language, or more than a few need the segmenter.
    """
    worded = [text for text in texts if any(map(str.isalpha, text))]
    sample = worded[:: len(worded) // _SAMPLED_REVIEWS + 1]
    foreign = [words for words in map(_foreign_words, sample) if words]
    if 2 * len(foreign) > len(sample) and len(set().union(*foreign)) >= _MIN_UNKNOWN_WORDS:
        raise InputError(
            "Most reviews are not in English or Chinese, which the built-in extractor reads. "
            "Give your own (`extractor`), or mine them with another tool and give the result as "
            "`aspects` (user, item, aspect, polarity)."
        )
    chinese = [text for text in worded if holds_chinese(text) and not is_foreign(text)]
    try:
        if chinese:
            segmenter()
    except InputError as error:
        if len(chinese) > _MAX_STRAY_SHARE * len(worded):
            raise
        _log.warning("Skipping %d of %d reviews. %s", len(chinese), len(worded), error)
        return set(chinese)
    return set()


def _foreign_words(text: str) -> set[str]:
    """The unknown words of a text's opening if they outnumber the known ones; else none."""
    opening = text[:_OPENING_CHARACTERS]
    n_han = len(HAN.findall(opening))
    # Japanese writes with Chinese characters too, but no sentence does without its own.
    is_chinese = n_han > 3 * len(_KANA.findall(opening))
    words = []
    for sentence in split_sentences(HAN.sub(" ", opening) if is_chinese else opening):
        for word in filter(str.isalpha, sentence):
            # Scripts such as Thai put no spaces between words, so each letter counts as one.
            words += [word] if _LATIN_WORD.fullmatch(word) else list(word)
    # Most languages share some one- and two-letter words with English.
    telling = [word for word in words if len(word) > 2 or not word.isascii()]
    unknown = [word for word in telling if not lexicon.is_known(word)]
    known = len(telling) - len(unknown) + sum(word in _ONLY_ENGLISH for word in words)
    return set(unknown) if len(unknown) > known + n_han * is_chinese else set()
