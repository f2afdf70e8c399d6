"""Which English phrases are aspects, which are the same aspect, and which name the item."""

import re
import unicodedata
from collections import Counter
from collections.abc import Iterable

from jaxrec.sentiment.aspects.english import lexicon, wordlists
from jaxrec.sentiment.aspects.notation import MIN_REVIEWS_OF_A_NAME

SEPARATOR = " "
SYNONYMS = wordlists.SYNONYMS

_JUNK = wordlists.EMPTY_NOUNS | wordlists.VAGUE_ASPECTS
_VERBS = wordlists.LIGHT_VERBS | wordlists.COMMON_VERBS
_PERSON = re.compile(r".{3,}(?:man|ician|[^lw]ist|alist)")
_ACCENT = re.compile("[\u0300-\u036f]")
_BRITISH_OUR = re.compile(r"(?<=\w{3})our\b")
_DETERMINED = re.compile(r"\b(the|this|these|my|your) (?=(\w+))")
_WITHIN_SENTENCE = re.compile(r"(?<=[a-z] )[A-Za-z][A-Za-z']+")
# Reviews say "this kettle" or "my kettle" about as often as "the kettle", but seldom "this lid".
_WEIGHT_FOR_A_NAME = {"this": 3, "these": 3, "my": 1, "your": 1, "the": -1}
_MIN_CAPITALS_OF_A_BRAND = 0.8


def base_forms(phrase: str) -> list[str]:
    """The words of a lower-case phrase, singular and in American spelling, the main noun last.

    >>> base_forms("colours of décor")
    ['decor', 'color']
    """
    plain = unicodedata.normalize("NFC", _ACCENT.sub("", unicodedata.normalize("NFD", phrase)))
    main, _, owner = plain.replace("-", " ").partition(" of ")
    return [_base_form(word) for word in f"{owner} {main}".split()]


def without_facet(forms: list[str]) -> list[str]:
    """The aspect of which a phrase names a facet: "sound" for "sound quality"."""
    if len(forms) < 2 or forms[-1] not in wordlists.FACETS:
        return forms
    return forms[-1:] if forms[-2] in _JUNK else forms[:-1]


def is_aspect(phrase: str, opinions: Iterable[str]) -> bool:
    """Whether a phrase, of which these opinions are held, is no person, verb or empty word."""
    *modifiers, head = base_forms(phrase) or [""]
    if head in wordlists.PEOPLE or _PERSON.fullmatch(head):
        return False
    if modifiers:
        return True
    if head in _JUNK or (len(head) < 2 and head.isascii()) or not any(map(str.isalpha, head)):
        return False
    verbs = lexicon.verb_forms(head) if head.endswith("ing") else {head}
    if verbs & _VERBS or lexicon.usual_tag(head) in ("VBD", "VBN"):
        return False
    # A verb is judged by how easy it is to do.
    is_of_ease = [opinion.rpartition(" ")[2] in wordlists.EFFORT for opinion in opinions]
    is_infinitive = head == phrase and not head.endswith("ing") and lexicon.can_be_verb(head)
    return not (is_infinitive and 3 * sum(is_of_ease) > len(is_of_ease))


def find_item_names(texts: Iterable[str], aspects: Iterable[str]) -> set[str]:
    """Those of the aspects that reviews use for the item itself, a brand, or the writer's own."""
    determined: Counter[tuple[str, str]] = Counter()
    written: Counter[str] = Counter()
    for text in texts:
        determined.update(set(_DETERMINED.findall(text.lower())))
        written.update(set(_WITHIN_SENTENCE.findall(text)))
    score: Counter[str] = Counter()
    evidence: Counter[str] = Counter()
    for (determiner, word), count in determined.items():
        noun = lexicon.singular(word)
        if determiner != "this" or noun == word:  # not "this sounds good"
            score[noun] += count * _WEIGHT_FOR_A_NAME[determiner]
            evidence[noun] += count * (determiner != "the")

    def is_kind(noun: str) -> bool:
        is_pointed_at = evidence[noun] >= MIN_REVIEWS_OF_A_NAME and score[noun] > 0
        return is_pointed_at and noun not in wordlists.NEVER_THE_ITEM

    def is_brand(word: str) -> bool:
        capitals = sum(written[form] for form in {word.title(), word.capitalize()})
        least = _MIN_CAPITALS_OF_A_BRAND * (capitals + written[word])
        return capitals >= max(least, MIN_REVIEWS_OF_A_NAME)

    return {a for a in aspects if is_kind(base_forms(a)[-1]) or is_brand(a)}


def _base_form(word: str) -> str:
    noun = lexicon.singular(word)
    american = _BRITISH_OUR.sub("or", noun.removesuffix("s"))
    return american if "our" in noun and lexicon.is_known(american) else noun
