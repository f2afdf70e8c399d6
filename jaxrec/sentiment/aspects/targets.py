"""What an opinion word is about. Patterns are over the roles that `tagging` lists."""

import re

from jaxrec.sentiment.aspects import lexicon, wordlists
from jaxrec.sentiment.aspects.tagging import Token
from jaxrec.sentiment.aspects.wordlists import words

_MODIFIERS = r"(?:j[,&]+(?=r*j)|[dcjr])*+"
_NOUN = rf"{_MODIFIERS}nc?"
_VERB_FOLLOWS = r"r*[bmve]"
# A last noun that has a verb of its own starts a new clause: "I like the case and the lid fits".
_MORE_NOUNS = rf"(?:[,&]+[dc]*n(?!{_VERB_FOLLOWS}))*"

_MODIFIED_NOUNS = re.compile(rf"(?:[,&]*r*j)*+c?(n(?:(?:,n)*(?:,?&n(?!{_VERB_FOLLOWS})|$))?)")
_OBJECTS = re.compile(rf"({_NOUN}{_MORE_NOUNS})")
_PREPOSITION_OBJECTS = re.compile(rf"r*p({_NOUN}{_MORE_NOUNS})")
_COMPLEMENT = re.compile(rf"(?:p{_NOUN}|w?i[mrx]*[ve])?br*(?=d)({_NOUN}{_MORE_NOUNS})")
_PRONOUN_AFTER_NOUN = re.compile(rf"(?<![pdjc]){_MODIFIERS}(n)(?:p{_NOUN})?[,;&]+(i)[^ni]*$")
_FOR_NOUN = re.compile(r"j*n?pd(n)")
_ABSENT_NOUN = re.compile(r"(n)(?![ne])")
_INFINITIVE = re.compile(r"(?:&r*j)?t(v)")
_ACTION = re.compile(r"([veb])[rx]*(?:j[,&]+r*)*$")
_VERBLESS_SUBJECT = re.compile(r"(?:^|[,;&])d?(n);*[rx]*(?:j[,&]+r*)*$")
_PREDICATE = re.compile(r"b[rx]*(?:j[,&]*[rx]*)*$")
_PREDICATE_NOUN = re.compile(r"b[rx]*d[djr,&]*$")
_SUBJECT = re.compile(
    rf"(?:(?<![pvegtdcjb])(?P<list>{_NOUN}(?:(?:,{_NOUN})*,?&{_NOUN})?)(?:p(?:{_NOUN}|i))*+"
    rf"(?:;[njdc]+;)?|(?P<one>n),?w?|i)(?=[rx]*[bmve])"
)

_ABOUT = words("with about by of in on")


def find_targets(tokens: list[Token], roles: str, opinion: int) -> list[int]:
    """The positions of the tokens that the opinion word at position `opinion` is about."""
    rules = {"j": _of_adjective, "r": _of_adverb, "n": _of_noun, "x": _of_no}
    rule = rules.get(roles[opinion], _of_verb)
    targets = [_past_empty_noun(tokens, roles, at) for at in rule(tokens, roles, opinion)]
    return list(dict.fromkeys([*targets, *_price(tokens, roles, opinion)]))


def is_predicate(roles: str, at: int) -> bool:
    """Whether the adjective at a position follows a linking verb, as in "it is very thin"."""
    return _PREDICATE.search(roles, 0, at) is not None


def _of_adjective(tokens: list[Token], roles: str, at: int) -> list[int]:
    modified = _captured(_MODIFIED_NOUNS.match(roles, at + 1))
    if modified and not (roles[at + 1] in ",&" and is_predicate(roles, at)):
        return _of_modifier(tokens, roles, at, modified)
    if tokens[at].text == "worth":
        return _subjects(tokens, roles, at) or _captured(_OBJECTS.match(roles, at + 1))
    if verbless := _captured(_VERBLESS_SUBJECT.search(roles, 0, at)):  # "and the lid flimsy"
        return verbless
    subjects = _subjects(tokens, roles, at)
    if lexicon.adjective_forms(tokens[at].text) & wordlists.EASE:  # "it is easy to use"
        subjects += _captured(_INFINITIVE.match(roles, at + 1))
    return (
        subjects
        or _topics(tokens, roles, at)  # "I am happy with the fit"
        or _antecedent(tokens, roles, at)
        or _action(tokens, roles, at)
    )


def _of_modifier(tokens: list[Token], roles: str, at: int, modified: list[int]) -> list[int]:
    head = lexicon.singular(tokens[modified[0]].text).rpartition(" ")[2]
    ranks = lexicon.usual_tag(tokens[at].text) == "JJS"
    if _PREDICATE_NOUN.search(roles, 0, at) and not (ranks or head in wordlists.QUALITIES):
        # In "the lid is a nice touch" and "it is a good kettle", the noun renames the subject.
        return _subjects(tokens, roles, at)
    if head in wordlists.EMPTY_NOUNS:  # "the best thing about the screen"
        return _topics(tokens, roles, modified[0]) or _complement(roles, modified[0])
    return modified


def _of_adverb(tokens: list[Token], roles: str, at: int) -> list[int]:
    if re.match("r*j", roles[at + 1 :]):  # in "awfully good", the adjective decides
        return []
    if not (roles.startswith("e", at + 1) or _ACTION.search(roles, 0, at)):
        return []
    return _subjects(tokens, roles, at) + _action(tokens, roles, at)


def _of_verb(tokens: list[Token], roles: str, at: int) -> list[int]:
    return (
        _captured(_OBJECTS.match(roles, at + 1))
        or _subjects(tokens, roles, at)
        or _topics(tokens, roles, at)
    )


def _of_no(tokens: list[Token], roles: str, at: int) -> list[int]:
    return _captured(_ABSENT_NOUN.match(roles, at + 1))


def _of_noun(tokens: list[Token], roles: str, at: int) -> list[int]:
    if tokens[at].text == "fan of":
        return _captured(_OBJECTS.match(roles, at + 1))
    if roles[:at].endswith("n"):  # "battery problems"
        return [at - 1]
    if re.search(r"b[rx]*d[jr]*$", roles[:at]) and (subjects := _subjects(tokens, roles, at)):
        return subjects  # "the lid is a pain"
    return _complement(roles, at) or _topics(tokens, roles, at)


def _past_empty_noun(tokens: list[Token], roles: str, at: int) -> int:
    """Moves from "pair" to "gloves" in "a pair of gloves"."""
    is_empty = lexicon.singular(tokens[at].text) in wordlists.EMPTY_NOUNS
    topics = _topics(tokens, roles, at) if is_empty else []
    return topics[0] if topics and tokens[at + 1].text == "of" else at


def _price(tokens: list[Token], roles: str, at: int) -> list[int]:
    """The price, which "good for the price" judges too."""
    match = _FOR_NOUN.match(roles, at + 1)
    if match and tokens[at].polarity and tokens[match.start(1) - 2].text == "for":
        return [noun for noun in _captured(match) if tokens[noun].text in ("price", "cost")]
    return []


def _action(tokens: list[Token], roles: str, at: int) -> list[int]:
    """The verb that is judged in "it sounds great" or "reasonably priced"."""
    before = _ACTION.search(roles, 0, at)
    verbs = [at + 1] if roles.startswith("re", at) else [before.start()] if before else []
    return [
        verb for verb in verbs if lexicon.verb_forms(tokens[verb].text) & wordlists.JUDGED_VERBS
    ]


def _complement(roles: str, at: int) -> list[int]:
    """What a noun is said to be: "the price", in "the one drawback is the price"."""
    return _captured(_COMPLEMENT.match(roles, at + 1))


def _antecedent(tokens: list[Token], roles: str, at: int) -> list[int]:
    """What "it" or "they" stands for: in "I tried the lid and it is flimsy", the lid."""
    match = _PRONOUN_AFTER_NOUN.search(roles, 0, at)
    return _captured(match) if match and tokens[match.start(2)].text in ("it", "they") else []


def _subjects(tokens: list[Token], roles: str, at: int) -> list[int]:
    """The nouns of the last subject before a position; none if that subject is a pronoun."""
    earlier = [match for match in _SUBJECT.finditer(roles) if match.end() <= at]
    if not earlier or not earlier[-1].lastgroup:
        return []
    start, end = earlier[-1].span(earlier[-1].lastgroup)
    return [position for position in range(start, end) if roles[position] == "n"]


def _topics(tokens: list[Token], roles: str, at: int) -> list[int]:
    match = _PREPOSITION_OBJECTS.match(roles, at + 1)
    return _captured(match) if match and tokens[match.start(1) - 1].text in _ABOUT else []


def _captured(match: re.Match[str] | None) -> list[int]:
    """The positions of the nouns and verbs in a match's first group."""
    if match is None:
        return []
    return [at for at in range(*match.span(1)) if match.string[at] in "nve"]
