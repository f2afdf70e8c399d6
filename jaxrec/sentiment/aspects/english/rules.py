"""The words of an English sentence to mentions."""

from collections.abc import Iterator

from jaxrec.sentiment.aspects.english import lexicon, wordlists
from jaxrec.sentiment.aspects.english.polarity import judge, may_judge
from jaxrec.sentiment.aspects.english.tagging import tag
from jaxrec.sentiment.aspects.english.targets import find_targets, is_predicate
from jaxrec.sentiment.aspects.notation import Mention, Token


def find_mentions(sentence: list[str]) -> Iterator[Mention]:
    """Yields each opinion of an aspect, in the order of the opinion words."""
    tokens = tag(sentence)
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
    is_empty = tokens[at].role == "n" and lexicon.singular(text) in wordlists.EMPTY_NOUNS
    return not (is_item or is_empty or text in wordlists.LIGHT_VERBS)
