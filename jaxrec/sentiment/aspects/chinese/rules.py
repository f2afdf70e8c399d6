"""A Chinese sentence to mentions. Patterns are over the roles that `tagging` lists."""

import re
from collections.abc import Iterator

from jaxrec.sentiment.aspects.chinese import wordlists
from jaxrec.sentiment.aspects.chinese.tagging import tag
from jaxrec.sentiment.aspects.notation import Mention, Token, captured, words
from jaxrec.sentiment.aspects.sentences import MAX_SENTENCE_WORDS

_NOUNS = r"n(?:&n)*"
# Between a subject and its opinion: adverbs, a verb, a comparison, and other opinions.
_BRIDGE = r"r*+(?:x?[uvy][rd]*+|d|[px][onuvd]{1,4})?(?:[rxjy]|(?<=j)[&d])*$"
_SUBJECT = re.compile(rf"(?<!&)({_NOUNS}|(?<![^,;r])v(?=r*[rx]j)){_BRIDGE}")
# A clause without a subject speaks of the last one: "the screen is large, but not sharp".
_TOPIC = re.compile(rf"(?<![^,;od])({_NOUNS})(?:r*,+|[rxjd]*,*;)[rx]*$")
_MODIFIED = re.compile(r"j*d(n)(?![rx]*j|d)")
_OBJECTS = re.compile(rf"r?(?:[onj]+d|[oj]*)({_NOUNS})(?![rx]*j)")
_RECIPIENT = re.compile(r"p(n)o*$")
# In "not as good as the old lid", the lid is only the standard of comparison.
_STANDARD = re.compile(r"[xp][oruvd]*$")
_DOUBT = re.compile(r"h[^,;]*$")
_MODIFIERS = re.compile(r"(?:x[onuvd]{0,4})?[rxy]*$")

_TRANSITIVE = wordlists.PRAISING_VERBS | wordlists.COMPLAINING_VERBS
_EXCESS = words("太 过于")
_RESERVATIONS = words("有点 有点儿 有些 有一点 稍微 稍 略 略微 偏")


def find_mentions(sentence: list[str]) -> Iterator[Mention]:
    """Yields each opinion of an aspect, in the order of the opinion words."""
    everything = tag(sentence)
    for start in range(0, len(everything), MAX_SENTENCE_WORDS):
        tokens = everything[start : start + MAX_SENTENCE_WORDS]
        roles = "".join(token.role for token in tokens)
        for at, role in enumerate(roles):
            if role in "jn" and not (_DOUBT.search(roles, 0, at) or _is_question(tokens, at)):
                found = _of_opinion if role == "j" else _of_presence
                yield from (mention for mention in found(tokens, roles, at) if mention.polarity)


def _of_opinion(tokens: list[Token], roles: str, at: int) -> Iterator[Mention]:
    lead = _lead(tokens, roles, at)
    opinion = "".join(t.text for t in lead if t.role == "x" or t.text in _EXCESS | _RESERVATIONS)
    for target in _targets(tokens, roles, at):
        aspect = tokens[target].text
        if aspect not in wordlists.EMPTY_NOUNS and (len(aspect) > 1 or roles[target] == "n"):
            yield Mention(aspect, opinion + tokens[at].text, _judge(tokens[at], lead, aspect))


def _of_presence(tokens: list[Token], roles: str, at: int) -> Iterator[Mention]:
    """The verdict in "it came with a gift", "there is no manual" or "there is no smell"."""
    noun = tokens[at].text
    having = re.search(r"(?:x[ry]*|y[roj]*)$", roles[:at])
    if having is None or re.match("[rx]*j", roles[at + 1 :]):
        return
    if having[0][0] == "x":
        yield Mention(noun, "没有", (noun in wordlists.NUISANCES) - (noun in wordlists.NECESSITIES))
    else:
        yield Mention(noun, "有", (noun in wordlists.PERKS) - (noun in wordlists.NUISANCES))


def _targets(tokens: list[Token], roles: str, at: int) -> list[int]:
    """The positions of what the opinion word at a position is about."""
    subjects = captured(_SUBJECT.search(roles, 0, at))
    if subjects and _STANDARD.search(roles, 0, subjects[0]):
        subjects = []
    if tokens[at].text in _TRANSITIVE:  # Its subject is as likely to be the one who judges.
        things = [s for s in subjects if not tokens[s].text.endswith(wordlists.ENDINGS_OF_PEOPLE)]
        return captured(_OBJECTS.match(roles, at + 1)) or things
    return (
        subjects
        or captured(_MODIFIED.match(roles, at + 1))
        or captured(_TOPIC.search(roles, 0, at))
        or (captured(_RECIPIENT.search(roles, 0, at)) if "赞" in tokens[at].text else [])
    )


def _lead(tokens: list[Token], roles: str, at: int) -> list[Token]:
    """The negations and degree words that apply to an opinion word."""
    modifiers = _MODIFIERS.search(roles, 0, at)
    return tokens[modifiers.start() : at] if modifiers else []


def _judge(opinion: Token, lead: list[Token], aspect: str) -> int:
    """+1, -1 or 0 for what an opinion word, with the words that lead to it, says of an aspect."""
    texts = {token.text for token in lead}
    amount = (opinion.text in wordlists.MUCH) - (opinion.text in wordlists.LITTLE)
    is_count = opinion.text in wordlists.MANY | wordlists.FEW  # More of most things is welcome.
    polarity = opinion.polarity or amount * (_direction(aspect) or is_count)
    if opinion.text in ("快", "慢") and aspect.endswith(wordlists.WORSE_WHEN_FAST):
        polarity = -polarity
    if sum(token.role == "x" for token in lead) % 2:
        return -1 if "不够" in texts else -polarity
    if texts & _RESERVATIONS and (texts & _EXCESS or not opinion.polarity):
        return -1
    # "Too" is also an exclamation, so it leaves praise, and plenty of a listed good, as they are.
    if texts & _EXCESS and not opinion.polarity and aspect not in wordlists.BETTER_WHEN:
        return -1
    return polarity


def _direction(aspect: str) -> int:
    """+1 if more of an aspect is better, -1 if less is, and 0 if that is unknown."""
    endings = (aspect[start:] for start in range(len(aspect)))
    better = next(filter(None, map(wordlists.BETTER_WHEN.get, endings)), None)
    return (better == "more") - (better == "less")


def _is_question(tokens: list[Token], at: int) -> bool:
    return at + 1 < len(tokens) and tokens[at + 1].text == "吗"
