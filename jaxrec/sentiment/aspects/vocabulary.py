"""The aspects worth modelling, and the mapping of mentions onto them."""

from collections.abc import Iterable
from functools import cache

import pandas as pd

from jaxrec.errors import InputError
from jaxrec.sentiment.aspects import lexicon, wordlists

_JUNK = wordlists.EMPTY_NOUNS | wordlists.LIGHT_VERBS | wordlists.VAGUE_ASPECTS


def find_vocabulary(
    mentions: pd.DataFrame, *, max_aspects: int = 200, min_users: int = 3, min_items: int = 3
) -> list[str]:
    """The aspects that most users speak of, commonest first.

    Spellings that differ in case or number are one aspect, named by the commonest of them.

    Args:
        mentions: A frame with the columns user, item and aspect.
        max_aspects: The most aspects to return.
        min_users: How many users must mention an aspect. Capped at half of the corpus's users,
            so that a small corpus has a vocabulary too.
        min_items: The same for items.

    >>> aspects = ["strings", "Strings", "string", "thing", "tone"]
    >>> find_vocabulary(pd.DataFrame({"user": list("abbab"), "item": 1, "aspect": aspects}))
    ['strings', 'tone']
    """
    if max_aspects < 1:
        raise InputError(f"max_aspects must be 1 or more, not {max_aspects}.")
    mentions = mentions[["user", "item", "aspect"]].dropna().reset_index(drop=True)
    spellings = mentions["aspect"].astype(object).map(cache(_tidy))
    keys = spellings.map(cache(_key))
    reach = mentions.groupby(keys)[["user", "item"]].nunique()
    common = reach[
        (reach["user"] >= min(min_users, mentions["user"].nunique() // 2))
        & (reach["item"] >= min(min_items, mentions["item"].nunique() // 2))
    ].sort_values(["user", "item"], ascending=False, kind="stable")
    chosen = [key for key in common.index if not _is_junk(key)][:max_aspects]
    names = spellings[keys.isin(chosen)].groupby(keys).agg(lambda group: group.mode()[0])
    return [key if key in wordlists.QUALITIES else names[key] for key in chosen]


def apply_vocabulary(mentions: pd.DataFrame, vocabulary: Iterable[str]) -> pd.DataFrame:
    """Renames each mention's aspect to its entry in a vocabulary, and drops those with none.

    Case and number are ignored. A phrase that is not listed goes to the longest entry inside it,
    and of equally long ones to the last, since an English phrase ends in its main noun.

    >>> mentions = pd.DataFrame({"aspect": ["Batteries", "lid", "touch screen", "battery life"]})
    >>> apply_vocabulary(mentions, ["battery", "screen"])["aspect"].tolist()
    ['battery', 'screen', 'battery']
    """
    entries = {_key(entry): entry for entry in reversed(checked_vocabulary(vocabulary))}
    longest = max((len(key.split()) for key in entries), default=0)

    def entry_for(aspect: str) -> str | None:
        words = _key(aspect).split()
        parts = (
            " ".join(words[start : start + length])
            for length in range(longest, 0, -1)
            for start in range(len(words) - length, -1, -1)
        )
        return next((entries[part] for part in parts if part in entries), None)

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


def _tidy(aspect: object) -> str:
    return " ".join(str(aspect).lower().split())


def _key(aspect: str) -> str:
    """What all spellings of an aspect share."""
    return " ".join(map(_base_form, _tidy(aspect).replace("-", " ").split()))


def _base_form(word: str) -> str:
    """The singular, or the quality that a participle speaks of: "price" for "priced"."""
    return min(lexicon.verb_forms(word) & wordlists.QUALITIES, default=lexicon.singular(word))


def _is_junk(key: str) -> bool:
    if key in _JUNK or not any(map(str.isalpha, key)) or (len(key) == 1 and key.isascii()):
        return True
    return " " not in key and lexicon.usual_tag(key) in ("VBD", "VBN")
