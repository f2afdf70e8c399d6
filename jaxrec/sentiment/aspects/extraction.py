"""The built-in extractor: English text to mentions, by rules."""

from collections.abc import Iterator
from typing import NamedTuple

from jaxrec.sentiment.aspects import lexicon, wordlists
from jaxrec.sentiment.aspects.polarity import judge, may_judge
from jaxrec.sentiment.aspects.sentences import split_sentences
from jaxrec.sentiment.aspects.tagging import Token, tag
from jaxrec.sentiment.aspects.targets import find_targets, is_predicate

_EMPTY_WORDS = wordlists.EMPTY_NOUNS | wordlists.LIGHT_VERBS


class Mention(NamedTuple):
    """One opinion of one aspect. `polarity` is +1 for praise and -1 for a complaint."""

    aspect: str
    opinion: str
    polarity: int


def extract_mentions(text: str) -> list[Mention]:
    """Every opinion of an aspect in an English text, in lower case and in order.

    >>> for mention in extract_mentions("The screen is not good, but the battery life is great."):
    ...     print(mention)
    Mention(aspect='screen', opinion='not good', polarity=-1)
    Mention(aspect='battery life', opinion='great', polarity=1)
    """
    return [mention for words in split_sentences(text) for mention in _in_sentence(tag(words))]


def _in_sentence(tokens: list[Token]) -> Iterator[Mention]:
    roles = "".join(token.role for token in tokens)
    for at in range(len(tokens)):
        targets = find_targets(tokens, roles, at) if may_judge(tokens, at) else []
        for target in targets:
            aspect = tokens[target].text
            opinion, polarity = judge(tokens, at, aspect, is_predicate(roles, at))
            if polarity and _is_aspect(tokens, target):
                yield Mention(aspect, opinion, polarity)


def _is_aspect(tokens: list[Token], at: int) -> bool:
    text = tokens[at].text
    head = text.rpartition(" ")[2]
    if tokens[at].polarity or head == "ones" or lexicon.is_name(text):
        return False
    # "This kettle" is the item itself, not an aspect of it.
    is_item = at > 0 and tokens[at - 1].text in ("this", "these")
    return not is_item and _EMPTY_WORDS.isdisjoint([text, lexicon.singular(text)])
