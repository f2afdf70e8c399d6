"""A table of reviews to a table of mentions."""

import logging
import reprlib
from collections.abc import Callable, Iterable
from numbers import Real
from typing import Any

import pandas as pd

from jaxrec.errors import InputError
from jaxrec.sentiment.aspects.chinese import nouns as chinese
from jaxrec.sentiment.aspects.english import nouns as english
from jaxrec.sentiment.aspects.extraction import extract_mentions
from jaxrec.sentiment.aspects.language import is_foreign, unreadable
from jaxrec.sentiment.aspects.notation import Mention
from jaxrec.sentiment.aspects.sentences import HAN
from jaxrec.sentiment.aspects.vocabulary import apply_vocabulary, checked_vocabulary

_log = logging.getLogger(__name__)

Extractor = Callable[[str], Iterable[tuple[str, str, int]]]
"""Takes one review's text, and gives (aspect, opinion, polarity) with polarity +1 or -1."""


def mine_aspects(
    reviews: pd.DataFrame,
    *,
    extractor: Extractor | None = None,
    vocabulary: Iterable[str] | None = None,
    keep_names: bool = False,
    memory: dict[str, list[Mention]] | None = None,
) -> pd.DataFrame:
    """Every mention in the reviews, as the columns user, item, aspect, opinion and polarity.

    Words that these reviews use for the item itself, as in "this kettle", are no aspects. They are
    left out, unless an extractor or a vocabulary is given.

    Args:
        reviews: A frame with the columns user, item and text. Rows without text are skipped.
        extractor: Replaces the built-in extractor and its check of the language.
        vocabulary: Keeps only the mentions of these aspects, as `apply_vocabulary` does.
        keep_names: Keeps the words for the item itself in any case.
        memory: Keeps each text's mentions, for later calls with the same extractor.

    Raises:
        InputError: A column is missing, the built-in extractor cannot read the reviews, or the
            user's gives something other than mentions.

    >>> text = "Great strings, but the tuners feel flimsy."
    >>> mine_aspects(pd.DataFrame({"user": ["ann"], "item": [7], "text": [text]}))
      user  item   aspect opinion  polarity
    0  ann     7  strings   great         1
    1  ann     7   tuners  flimsy        -1
    """
    if missing := [name for name in ("user", "item", "text") if name not in reviews.columns]:
        raise InputError(f"Reviews need the columns user, item and text; {missing[0]} is missing.")
    if vocabulary is not None:
        vocabulary = checked_vocabulary(vocabulary)
    texts = ["" if pd.isna(text) else str(text) for text in reviews["text"]]
    if extractor is not None and not callable(extractor):
        raise InputError(f"extractor must be a function of a review's text, not {extractor!r}.")
    extract = _built_in_for(texts) if extractor is None else extractor

    memory = {} if memory is None else memory
    for row, text in enumerate(texts):
        if text not in memory:
            memory[text] = _checked_mentions(extract(text), row) if text.strip() else []
    found = [(row, *mention) for row, text in enumerate(texts) for mention in memory[text]]
    table = pd.DataFrame(found, columns=["row", *Mention._fields]).astype(
        {"row": "int64", "aspect": str, "opinion": str, "polarity": "int64"}
    )
    ids = reviews[["user", "item"]].iloc[table.pop("row")].reset_index(drop=True)
    mentions = ids.join(table)
    if vocabulary is not None:
        return apply_vocabulary(mentions, vocabulary)
    return mentions if keep_names or extractor else _without_item_names(mentions, set(texts))


def _built_in_for(texts: list[str]) -> Extractor:
    skipped = unreadable(texts)
    return lambda text: [] if text in skipped or is_foreign(text) else extract_mentions(text)


def _without_item_names(mentions: pd.DataFrame, texts: set[str]) -> pd.DataFrame:
    aspects = set(mentions["aspect"])
    in_chinese = set(filter(HAN.search, aspects))
    names = english.find_item_names(texts, aspects - in_chinese)
    names |= chinese.find_item_names(filter(HAN.search, texts), in_chinese)
    is_name = mentions["aspect"].isin(names)
    if names:
        commonest = ", ".join(mentions["aspect"][is_name].value_counts().index[:5])
        _log.info("Taken for names of items, and not for aspects (see vocabulary): %s.", commonest)
    return mentions[~is_name].reset_index(drop=True)


def _checked_mentions(output: Any, row: int) -> list[Mention]:
    def refusal(value: object) -> InputError:
        return InputError(
            f"The extractor gave {reprlib.repr(value)} for review {row + 1}. It must give a list "
            "of (aspect, opinion, polarity): non-empty text, text, and +1 or -1."
        )

    if isinstance(output, str) or not isinstance(output, Iterable):
        raise refusal(output)
    mentions = []
    for mention in output:
        match mention:
            case (str(aspect), str(opinion), Real() as sign) if aspect.strip() and sign in (1, -1):
                mentions.append(Mention(aspect, opinion, 1 if sign == 1 else -1))
            case _:
                raise refusal(mention)
    return mentions
