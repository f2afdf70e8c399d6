"""What is known of one word out of context: its part of speech, base form and polarity.

TextBlob and VADER take seconds to load, so they are imported on first use.
"""

import re
from functools import cache, lru_cache

from jaxrec.sentiment.aspects.english import wordlists
from jaxrec.sentiment.aspects.spelling import Speller

_remembered = lru_cache(maxsize=100_000)

# Weaker entries are mostly descriptions, not judgements. VADER runs to 4 and TextBlob to 1.
_MIN_VALENCE = 1.0
_MIN_VERB_VALENCE = 1.7
_MIN_TEXTBLOB_POLARITY = 0.3

_VERB_ENDINGS = [("s", ""), ("es", ""), ("d", ""), ("ed", ""), ("ing", ""), ("ing", "e")]
_COMPARATIVE_ENDINGS = [("r", ""), ("er", ""), ("ier", "y"), ("st", ""), ("est", ""), ("iest", "y")]
_ADVERB_ENDINGS = [("ly", ""), ("ily", "y"), ("ly", "le")]


def is_known(word: str) -> bool:
    """Whether a lower-case word is English, names and borrowed words aside."""
    return _tags().get(word, "FW") not in ("FW", "NNP")


def is_name(word: str) -> bool:
    """Whether English knows a lower-case word only with a capital, as it does "paris"."""
    return word not in _tags() and _tags().get(word.title()) == "NNP"


@_remembered
def respelt(word: str) -> str:
    """The opinion word that an unknown word misspells, or else the word itself.

    >>> respelt("excelent"), respelt("freindly"), respelt("gnocchi")
    ('excellent', 'friendly', 'gnocchi')
    """
    is_word = is_known(word) or word in _valences() or word in wordlists.JUDGING_ADJECTIVES
    return word if is_word else _opinion_speller().correct(word)


@_remembered
def usual_tag(word: str) -> str:
    """The word's most frequent Penn Treebank tag, or a guess from its ending."""
    from textblob.en import parser

    return parser.find_tags([word])[0][1]


@_remembered
def singular(noun: str) -> str:
    """The singular of a noun, or of the last word of a phrase.

    TextBlob's `singularize` is checked, since alone it spoils words such as "bass".

    >>> [singular(noun) for noun in ["batteries", "phone cases", "glasses", "bass", "lens"]]
    ['battery', 'phone case', 'glass', 'bass', 'lens']
    """
    from textblob.en.inflect import singularize

    modifiers, space, head = noun.rpartition(" ")
    if head.endswith("ss") or usual_tag(head) not in ("NNS", "VBZ"):
        return noun
    stems = [singularize(head), head.removesuffix("s")]
    if not head.endswith(("ies", "ves")):  # or "bases" would be "basis"
        stems.reverse()
    guess = head if is_known(head) else head.removesuffix("s")
    return modifiers + space + next(filter(is_known, stems), guess)


@_remembered
def verb_forms(word: str) -> frozenset[str]:
    """The word, and the verbs from which it may come: "price" for "priced"."""
    return frozenset([word, *_stems(word, _VERB_ENDINGS)])


@_remembered
def can_be_verb(word: str) -> bool:
    """Whether a word is, among other things, a form of a verb that has a participle."""
    stems = {stem for form in verb_forms(word) for stem in (form, form + form[-1:], form[:-1])}
    return any(_tags().get(stem + "ing") == "VBG" for stem in stems)


@_remembered
def adjective_forms(word: str) -> frozenset[str]:
    """The word, and the adjectives from which it may come: "easy" for "easier"."""
    is_compared = word.endswith(("er", "est")) and usual_tag(word) != "JJ"
    if is_compared or not is_known(word):
        stems = _stems(word, _COMPARATIVE_ENDINGS)
        return frozenset([word, *stems, *(re.sub(r"(.)\1$", r"\1", stem) for stem in stems)])
    return frozenset([word, *_stems(word, _ADVERB_ENDINGS)])


@_remembered
def adjective_polarity(word: str) -> int:
    """+1, -1 or 0 for an adjective, a participle or an adverb."""
    from textblob.en import sentiment

    if word in wordlists.NEUTRAL_WORDS:
        return 0
    forms = adjective_forms(word)
    if listed := _listed(forms, wordlists.PRAISING_ADJECTIVES, wordlists.COMPLAINING_ADJECTIVES):
        return listed
    if word == "cheaply":  # unlike "cheap", seldom of the price
        return -1
    if forms & (wordlists.MUCH | wordlists.LITTLE):
        return 0
    if word.startswith("well-"):
        return 1
    if word.startswith("un") and is_known(word[2:]) and (opposite := adjective_polarity(word[2:])):
        return _sign(_valences().get(word, -opposite), _MIN_VALENCE)
    textblob_polarity = sentiment[word][None][0] if word in sentiment else 0.0
    min_valence = _MIN_VERB_VALENCE if usual_tag(word).startswith("V") else _MIN_VALENCE
    vader_sign = _sign(_valences().get(word, 0.0), min_valence)
    return vader_sign or _sign(textblob_polarity, _MIN_TEXTBLOB_POLARITY)


@_remembered
def verb_polarity(word: str) -> int:
    """+1, -1 or 0 for a verb in any tense."""
    return _listed(verb_forms(word), wordlists.PRAISING_VERBS, wordlists.COMPLAINING_VERBS)


@_remembered
def noun_polarity(word: str) -> int:
    """+1, -1 or 0 for a noun that is itself a verdict, such as "bargain" or "problems"."""
    forms = frozenset([word, singular(word)])
    return _listed(forms, wordlists.PRAISING_NOUNS, wordlists.COMPLAINING_NOUNS)


def _stems(word: str, endings: list[tuple[str, str]]) -> list[str]:
    return [word.removesuffix(old) + new for old, new in endings if word.endswith(old)]


def _listed(forms: frozenset[str], praise: frozenset[str], complaints: frozenset[str]) -> int:
    return bool(forms & praise) - bool(forms & complaints)


def _sign(score: float, threshold: float) -> int:
    return (score >= threshold) - (score <= -threshold)


@cache
def _opinion_speller() -> Speller:
    adjectives = {word for word in _valences() if _tags().get(word) == "JJ"}
    return Speller(sorted(adjectives | wordlists.JUDGING_ADJECTIVES))


@cache
def _tags() -> dict[str, str]:
    from textblob.en import lexicon

    return dict(lexicon.items())


@cache
def _valences() -> dict[str, float]:
    from vaderSentiment.vaderSentiment import SentimentIntensityAnalyzer

    return SentimentIntensityAnalyzer().lexicon
