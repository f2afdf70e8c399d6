"""Which Chinese phrases are aspects, which are the same aspect, and which name the item.

Nothing here needs the segmenter, so aspects from a user's own extractor can do without it.
"""

import re
from collections import Counter
from collections.abc import Iterable

from jaxrec.sentiment.aspects.chinese import wordlists
from jaxrec.sentiment.aspects.notation import MIN_REVIEWS_OF_A_NAME

SEPARATOR = ""
SYNONYMS = {aspect: aspect for aspect in wordlists.ASPECTS} | wordlists.SYNONYMS

_FACET = re.compile(f"(?<=..)(?:{'|'.join(sorted(wordlists.FACETS))})$")
_LONGEST_NAME = 4
# "This", with a measure word of goods or shops; or "the ... that I bought".
_POINTED_AT = re.compile(
    rf"(?:这[款家台部本件双套条瓶盒支辆]|买的|这个牌子的)(?=(\w{{1,{_LONGEST_NAME}}}))"
)
_MIN_POINTING_FOR_A_NAME = 0.05


def base_forms(phrase: str) -> list[str]:
    """The characters of a phrase, without the 的 that may join its words."""
    return [character for character in phrase if character not in "的 "]


def without_facet(forms: list[str]) -> list[str]:
    """The aspect of which a phrase names a facet: 清洁 (cleaning) for 清洁能力 (its power)."""
    phrase = "".join(forms)
    stem = _FACET.sub("", phrase)
    # A listed aspect needs no owner: 酒店位置 (the hotel's location) is 位置.
    endings = (form[start:] for form in (phrase, stem) for start in range(len(form) - 1))
    return list(next((ending for ending in endings if ending in wordlists.ASPECTS), stem))


def is_aspect(phrase: str, opinions: Iterable[str]) -> bool:
    """Whether a phrase is no person, common verb or empty word. The opinions tell nothing here."""
    stem = "".join(without_facet(base_forms(phrase)))
    is_empty = stem in wordlists.EMPTY_NOUNS or stem in wordlists.COMMON_VERBS
    return not (is_empty or phrase.endswith(wordlists.ENDINGS_OF_PEOPLE))


def find_item_names(texts: Iterable[str], aspects: Iterable[str]) -> set[str]:
    """Those of the aspects that end in a word that reviews use for the item itself."""
    texts, aspects = list(texts), set(aspects)

    def longest_aspect(words: str) -> str:
        return max((words[:end] for end in range(len(words) + 1)), key=lambda w: (w in aspects, w))

    pointed = Counter(
        name for text in texts for name in set(map(longest_aspect, _POINTED_AT.findall(text)))
    )
    # Some dishes and parts are pointed at too, but in few of the reviews that speak of them.
    names = {
        name
        for name in aspects - wordlists.ASPECTS
        if pointed[name] >= MIN_REVIEWS_OF_A_NAME
        and pointed[name] >= _MIN_POINTING_FOR_A_NAME * sum(name in text for text in texts)
    }
    endings = tuple(name for name in names if len(name) > 1)
    return {aspect for aspect in aspects if aspect in names or aspect.endswith(endings)}
