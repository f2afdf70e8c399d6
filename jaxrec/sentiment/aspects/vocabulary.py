"""The aspects worth modelling, and the mapping of mentions onto them."""

from collections.abc import Iterable, Iterator
from functools import cache, lru_cache
from itertools import islice

import pandas as pd

from jaxrec.errors import InputError
from jaxrec.sentiment.aspects.chinese import nouns as chinese
from jaxrec.sentiment.aspects.english import lexicon
from jaxrec.sentiment.aspects.english import nouns as english
from jaxrec.sentiment.aspects.sentences import HAN
from jaxrec.sentiment.aspects.spelling import Speller

# A rare spelling is taken for a slip only beside one that is this many times as common.
_MIN_RATIO_TO_A_SLIP = 3
# Only so many words or characters at the end of a phrase are searched for an entry.
_LONGEST_PHRASE = 12


def find_vocabulary(
    mentions: pd.DataFrame, *, max_aspects: int = 200, min_users: int = 3, min_items: int = 3
) -> list[str]:
    """The aspects that most users speak of, commonest first, without people, verbs or empty words.

    Spellings and near-synonyms are one aspect, under its listed name or else its commonest.

    Args:
        mentions: A frame with the columns user, item and aspect. With opinion too, more verbs
            are told from nouns.
        max_aspects: The most aspects to return.
        min_users: How many users must mention an aspect. Capped at half of the corpus's users,
            so that a small corpus has a vocabulary too.
        min_items: The same for items.

    >>> aspects = ["strings", "Strings", "string", "lady", "going", "cost", "priced"]
    >>> find_vocabulary(pd.DataFrame({"user": list("abcabab"), "item": 1, "aspect": aspects}))
    ['strings', 'price']
    """
    if max_aspects < 1:
        raise InputError(f"max_aspects must be 1 or more, not {max_aspects}.")
    opinions = mentions["opinion"].astype(object).fillna("") if "opinion" in mentions else ""
    mentions = mentions[["user", "item", "aspect"]].assign(opinion=opinions).dropna()
    mentions = mentions.assign(aspect=mentions["aspect"].astype(object).map(cache(_tidy)))
    meanings = _without_slips(mentions["aspect"].map(_meaning))
    groups = mentions.assign(meaning=meanings.to_numpy()).groupby("meaning")
    reach = groups[["user", "item"]].nunique()
    common = reach[
        (reach["user"] >= min(min_users, mentions["user"].nunique() // 2))
        & (reach["item"] >= min(min_items, mentions["item"].nunique() // 2))
    ].sort_values(["user", "item"], ascending=False, kind="stable")
    names = (_name(meaning, groups.get_group(meaning)) for meaning in common.index)
    return list(islice(filter(None, names), max_aspects))


def apply_vocabulary(mentions: pd.DataFrame, vocabulary: Iterable[str]) -> pd.DataFrame:
    """Renames each mention's aspect to its entry in a vocabulary, and drops those with none.

    An aspect goes to the entry that it spells, or else to a near-synonym. Failing that, a phrase
    goes to the longest entry inside it, and of equally long ones to the last, its main noun.

    >>> mentions = pd.DataFrame({"aspect": ["Batteries", "lid", "touch screen", "battery life"]})
    >>> apply_vocabulary(mentions, ["battery", "display"])["aspect"].tolist()
    ['battery', 'display', 'battery']
    """
    entries = checked_vocabulary(vocabulary)[::-1]
    by_spelling = {_spelling(_tidy(entry)): entry for entry in entries}
    by_meaning = {_meaning(_tidy(entry)): entry for entry in entries}
    speller = Speller(reversed(by_meaning))

    def entry_for(aspect: str) -> str | None:
        for part in _parts(_tidy(aspect)):
            if entry := by_spelling.get(_spelling(part)) or by_meaning.get(_meaning(part)):
                return entry
        return by_meaning.get(_mended(_meaning(_tidy(aspect)), speller))

    renamed = {aspect: entry_for(aspect) for aspect in mentions["aspect"].dropna().unique()}
    mapped = mentions.assign(aspect=mentions["aspect"].astype(object).map(renamed))
    return mapped.dropna(subset="aspect").reset_index(drop=True)


def checked_vocabulary(vocabulary: Iterable[str]) -> list[str]:
    """The vocabulary as a list, or an `InputError` if it is not a collection of names."""
    if isinstance(vocabulary, str) or not isinstance(vocabulary, Iterable):
        raise InputError(f"vocabulary must be a list of aspects, not {vocabulary!r}.")
    entries = list(vocabulary)
    for entry in entries:
        if not isinstance(entry, str) or not entry.strip():
            raise InputError(f"vocabulary holds {entry!r}; each aspect must be non-empty text.")
    return entries


def _name(meaning: str, mentions: pd.DataFrame) -> str | None:
    """What to call the aspect that some mentions share, or None if it is no aspect."""
    if meaning in _listed_names():
        return _listed_names()[meaning]
    name = mentions["aspect"].mode()[0]
    is_aspect = (chinese if HAN.search(name) else english).is_aspect
    return name if is_aspect(name, mentions["opinion"].astype(str)) else None


def _tidy(aspect: object) -> str:
    return " ".join(str(aspect).lower().split())


@lru_cache(maxsize=100_000)
def _spelling(phrase: str) -> str:
    """What all spellings of a phrase share: "keyboard" for "key-boards"."""
    return "".join((chinese if HAN.search(phrase) else english).base_forms(phrase))


@lru_cache(maxsize=100_000)
def _meaning(phrase: str) -> str:
    """What all near-synonyms share: "price" for "cost", and "sound" for "audio quality"."""
    language = chinese if HAN.search(phrase) else english
    forms = language.base_forms(phrase)
    whole, stem = "".join(forms), "".join(language.without_facet(forms))
    name = _listed_names().get(whole) or _listed_names().get(stem)
    return _spelling(name) if name else stem


def _parts(phrase: str) -> Iterator[str]:
    """A phrase, then the phrases inside it: the longest first, and of those the last."""
    yield phrase
    language = chinese if HAN.search(phrase) else english
    forms = language.base_forms(phrase)[-_LONGEST_PHRASE:]
    # A Chinese character inside a word seldom means what it does alone.
    for length in range(len(forms) - 1, 1 if language is chinese else 0, -1):
        for start in range(len(forms) - length, -1, -1):
            yield language.SEPARATOR.join(forms[start : start + length])


def _without_slips(meanings: pd.Series) -> pd.Series:
    """Replaces each unknown word by a much commoner one that it misspells."""
    counts = meanings.value_counts().sort_index().sort_values(ascending=False, kind="stable")
    speller = Speller(counts.index)
    mended = {meaning: _mended(meaning, speller) for meaning in counts.index}
    slips = {
        slip: word
        for slip, word in mended.items()
        if counts[word] >= _MIN_RATIO_TO_A_SLIP * counts[slip]
    }
    return meanings.map(lambda meaning: slips.get(meaning, meaning))


def _mended(word: str, speller: Speller) -> str:
    return word if lexicon.is_known(word) else speller.correct(word)


@cache
def _listed_names() -> dict[str, str]:
    """The name of each listed aspect, by the spelling of each of its synonyms."""
    synonyms = english.SYNONYMS | chinese.SYNONYMS
    return {_spelling(each): name for word, name in synonyms.items() for each in (word, name)}
