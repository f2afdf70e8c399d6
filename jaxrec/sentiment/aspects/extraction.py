"""The built-in extractor: English or Chinese text to mentions, by rules."""

from itertools import groupby

from jaxrec.sentiment.aspects.chinese import rules as chinese
from jaxrec.sentiment.aspects.english import rules as english
from jaxrec.sentiment.aspects.notation import Mention
from jaxrec.sentiment.aspects.sentences import HAN, split_sentences


def extract_mentions(text: str) -> list[Mention]:
    """Every opinion of an aspect in an English or Chinese text, in lower case and in order.

    Raises:
        InputError: The text holds Chinese, and the segmenter is not installed.

    >>> for mention in extract_mentions("The screen is not good, but the battery life is great."):
    ...     print(mention)
    Mention(aspect='screen', opinion='not good', polarity=-1)
    Mention(aspect='battery life', opinion='great', polarity=1)
    """
    return [
        mention
        for sentence in split_sentences(text)
        for is_chinese, words in _by_language(sentence)
        for mention in (chinese if is_chinese else english).find_mentions(words)
    ]


def holds_chinese(text: str) -> bool:
    """Whether some clause of a text is for the rules of Chinese."""
    sentences = split_sentences(text) if HAN.search(text) else ()
    return any(is_chinese for sentence in sentences for is_chinese, _ in _by_language(sentence))


def _by_language(sentence: list[str]) -> list[tuple[bool, list[str]]]:
    """The stretches of a sentence that are in one language, each with whether that is Chinese."""
    if not HAN.search("".join(sentence)):
        return [(False, sentence)]
    clauses = [list(clause) for is_comma, clause in groupby(sentence, ",".__eq__) if not is_comma]
    return [
        (is_chinese, [word for clause in stretch for word in (",", *clause)][1:])
        for is_chinese, stretch in groupby(clauses, _is_chinese)
    ]


def _is_chinese(clause: list[str]) -> bool:
    """Whether there are more Chinese characters than English words."""
    n_english = sum(word.isascii() and word.isalpha() for word in clause)
    return len(HAN.findall("".join(clause))) > n_english
