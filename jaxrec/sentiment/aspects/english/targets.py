"""What an opinion word is about. Patterns are over the roles that `tagging` lists."""

import re

from jaxrec.sentiment.aspects.english import lexicon, wordlists
from jaxrec.sentiment.aspects.notation import Token, captured, words

_MODIFIERS = r"(?:j[,&]+(?=r*j)|[dcjr])*+"
_NOUN = rf"{_MODIFIERS}nc?"
_VERB_FOLLOWS = r"r*[bmve]"
# A last noun that has a verb of its own starts a new clause: "I like the case and the lid fits".
_MORE_NOUNS = rf"(?:[,&]+[dc]*n(?!{_VERB_FOLLOWS}))*"

_MODIFIED_NOUNS = re.compile(
    rf"(?:[,&]*r*j)*+c?(n(?:(?:,n)*(?:,?&n(?!{_VERB_FOLLOWS})|$|(?=,d)))?)"
)
_OBJECTS = re.compile(rf"({_NOUN}{_MORE_NOUNS})")
_PREPOSITION_OBJECTS = re.compile(rf"r*p({_NOUN}{_MORE_NOUNS})")
_COMPLEMENT = re.compile(
    rf"(?:p{_NOUN}|w?i?[mrx]*[veb])?(?:pi|p{_NOUN})?br*(?=d)({_NOUN}{_MORE_NOUNS})"
)
_PRONOUN_AFTER_NOUN = re.compile(
    rf"(?<![pdjc]){_MODIFIERS}(n)(?:p{_NOUN}|[rbej]+|;[^;]*;)?[,;&]+(i)[^ni]*$"
)
_EXAMPLES = re.compile(rf"[,;]?p({_NOUN}{_MORE_NOUNS})")
_LIKEWISE = re.compile(rf"[,&]*[rp]b({_NOUN}{_MORE_NOUNS})")
_INVERTED_SUBJECT = re.compile(rf"(?:b|(?=d))({_NOUN}{_MORE_NOUNS})")
_PREDICATE_OR_OBJECT = re.compile(r"n[rx]*([bv])[rx]*d?[jr,&]*$")
_SAID_OF_SUBJECT = re.compile(r"(?:b[rx]*d|[nr][ve][dx]*)[jr]*$")
_PURPOSE = re.compile(rf"p(n{_MORE_NOUNS})")
# "Everything from the soup to the cake was".
_RANGE = re.compile(rf"ip({_NOUN}(?:t{_NOUN})+)b[rx]*$")
_OPENING_FOR_NOUN = re.compile(r"(?:^|[,;])pd(n),?[^;,]*$")
_FOR_NOUN = re.compile(r"j*n?pd(n)")
_ABSENT_NOUN = re.compile(r"(n)(?![ne])")
_INFINITIVE = re.compile(rf"(?:&r*j)?t(v(?:&v|d{_NOUN})?)")
_ACTION = re.compile(r"([veb])[rx]*(?:j[,&]+r*)*$")
_VERBLESS_SUBJECT = re.compile(r"(?:^|[,;&])[dj]*(n(?:&n)?);*[rx]*(?:j[,&]+r*)*$")
_PREDICATE = re.compile(r"b[rx]*(?:j[,&]*[rx]*)*$")
_PREDICATE_NOUN = re.compile(r"b[rx]*d[djr,&]*$")
_SUBJECT = re.compile(
    rf"(?:(?<![pvegtdcjb])(?P<list>{_NOUN}(?:(?:,{_NOUN})*,?&{_NOUN}){{0,2}})(?:p(?:{_NOUN}|i))*+"
    rf"(?:;[njdc]+;|w?i[mr]*[ve]+(?:p{_NOUN})?(?=r*b)|,?[;r],)?|(?P<one>n),?w?|i)(?=[rx]*[bmve])"
)

_ABOUT = words("with about by of in on")
_YIELDING = words("delivers gives makes offers produces provides shows")
_INTRANSITIVE = words("crash die excel fail freeze froze lag overheat shine stink suck")
_FOR = words("for")
_FOR_EXAMPLE = words("including such_as especially")


def find_targets(tokens: list[Token], roles: str, opinion: int) -> list[int]:
    """The positions of the tokens that the opinion word at position `opinion` is about."""
    rules = {"j": _of_adjective, "r": _of_adverb, "n": _of_noun, "x": _of_no}
    rule = rules.get(roles[opinion], _of_verb)
    targets = [_past_empty_noun(tokens, roles, at) for at in rule(tokens, roles, opinion)]
    examples = [example for at in targets for example in _examples(tokens, roles, at)]
    targets += [*examples, *_likewise(tokens, roles, opinion), *_price(tokens, roles, opinion)]
    return list(dict.fromkeys(targets))


def is_predicate(roles: str, at: int) -> bool:
    """Whether the adjective at a position follows a linking verb, as in "it is very thin"."""
    return _PREDICATE.search(roles, 0, at) is not None


def _of_adjective(tokens: list[Token], roles: str, at: int) -> list[int]:
    modified = captured(_MODIFIED_NOUNS.match(roles, at + 1))
    if modified and not (roles[at + 1] in ",&" and is_predicate(roles, at)):
        return _of_modifier(tokens, roles, at, modified)
    if tokens[at].text == "worth":
        return _subjects(tokens, roles, at) + captured(_OBJECTS.match(roles, at + 1))
    if verbless := captured(_VERBLESS_SUBJECT.search(roles, 0, at)):  # "and the lid flimsy"
        return verbless
    subjects = captured(_RANGE.search(roles, 0, at)) or _subjects(tokens, roles, at)
    if lexicon.adjective_forms(tokens[at].text) & wordlists.EASE:  # "it is easy to use"
        subjects += captured(_INFINITIVE.match(roles, at + 1))
    subjects += _activities(tokens, roles, at)
    actions = _action(tokens, roles, at)
    if subjects:  # In "the lid looks good", the verb only links.
        return subjects + [action for action in actions if roles[action] != "b"]
    return (
        _topics(tokens, roles, at)  # "I am happy with the fit"
        or actions
        or _antecedent(tokens, roles, at)
        or captured(_INVERTED_SUBJECT.match(roles, at + 1))
    )


def _of_modifier(tokens: list[Token], roles: str, at: int, modified: list[int]) -> list[int]:
    head = lexicon.singular(tokens[modified[0]].text).rpartition(" ")[2]
    ranks = lexicon.usual_tag(tokens[at].text) == "JJS"
    if _PREDICATE_NOUN.search(roles, 0, at) and not (ranks or head in wordlists.QUALITIES):
        # In "the lid is a nice touch" and "it is a good kettle", the noun renames the subject.
        return _subjects(tokens, roles, at)
    if head in wordlists.EMPTY_NOUNS:  # "the best thing about the screen"
        return (
            _topics(tokens, roles, modified[0])
            or _complement(roles, modified[0])
            or (_subjects(tokens, roles, at) if is_predicate(roles, at) else [])
        )
    verb = _PREDICATE_OR_OBJECT.search(roles, 0, at)
    if verb and (head in wordlists.QUALITIES or tokens[verb.start(1)].text in _YIELDING):
        return _subjects(tokens, roles, at) + modified  # "the lid has a nice finish"
    return modified


def _of_adverb(tokens: list[Token], roles: str, at: int) -> list[int]:
    if re.match("r*j", roles[at + 1 :]):  # in "awfully good", the adjective decides
        return []
    if not (roles.startswith("e", at + 1) or _ACTION.search(roles, 0, at)):
        return []
    return _subjects(tokens, roles, at) + _action(tokens, roles, at)


def _of_verb(tokens: list[Token], roles: str, at: int) -> list[int]:
    is_intransitive = lexicon.verb_forms(tokens[at].text) & _INTRANSITIVE
    return (
        captured(None if is_intransitive else _OBJECTS.match(roles, at + 1))
        or _subjects(tokens, roles, at)
        or _topics(tokens, roles, at)
        or _antecedent(tokens, roles, at)
        or captured(_INVERTED_SUBJECT.match(roles, at + 1))
    )


def _of_no(tokens: list[Token], roles: str, at: int) -> list[int]:
    return captured(_ABSENT_NOUN.match(roles, at + 1))


def _of_noun(tokens: list[Token], roles: str, at: int) -> list[int]:
    if tokens[at].text.endswith(" of"):  # "a fan of"
        return captured(_OBJECTS.match(roles, at + 1))
    if roles[:at].endswith("n"):  # "battery problems"
        return [at - 1]
    if _SAID_OF_SUBJECT.search(roles, 0, at) and (subjects := _subjects(tokens, roles, at)):
        return subjects  # "the lid is a pain", "the lid has problems"
    return _complement(roles, at) or _topics(tokens, roles, at)


def _past_empty_noun(tokens: list[Token], roles: str, at: int) -> int:
    """Moves from "pair" to "gloves" in "a pair of gloves"."""
    is_empty = lexicon.singular(tokens[at].text) in wordlists.EMPTY_NOUNS
    topics = _topics(tokens, roles, at) if is_empty else []
    return topics[0] if topics and tokens[at + 1].text == "of" else at


def _activities(tokens: list[Token], roles: str, at: int) -> list[int]:
    """What something is said to be good or bad for: "gaming", in "it is fine for gaming"."""
    nouns = _after(_PURPOSE, tokens, roles, at, _FOR)
    return [noun for noun in nouns if tokens[noun].text.endswith("ing")]


def _examples(tokens: list[Token], roles: str, at: int) -> list[int]:
    """The nouns that share a target's verdict in "great extras, such as the strap"."""
    return _after(_EXAMPLES, tokens, roles, at, _FOR_EXAMPLE)


def _likewise(tokens: list[Token], roles: str, at: int) -> list[int]:
    """The nouns that share a verdict in "the lid is good, and so is the handle"."""
    match = _LIKEWISE.match(roles, at + 1)
    return captured(match) if match and tokens[match.start(1) - 2].text in ("so", "as") else []


def _price(tokens: list[Token], roles: str, at: int) -> list[int]:
    """The price, which "good for the price" judges too."""
    match = _FOR_NOUN.match(roles, at + 1) or _OPENING_FOR_NOUN.search(roles, 0, at)
    if match and tokens[at].polarity and tokens[match.start(1) - 2].text == "for":
        return [noun for noun in captured(match) if tokens[noun].text in ("price", "cost")]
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
    return captured(_COMPLEMENT.match(roles, at + 1))


def _antecedent(tokens: list[Token], roles: str, at: int) -> list[int]:
    """What "it" or "they" stands for: in "I tried the lid and it is flimsy", the lid."""
    match = _PRONOUN_AFTER_NOUN.search(roles, 0, at)
    if match is None:
        return []
    noun = tokens[match.start(1)].text
    pronoun = "it" if lexicon.singular(noun) == noun else "they"
    return captured(match) if tokens[match.start(2)].text == pronoun else []


def _subjects(tokens: list[Token], roles: str, at: int) -> list[int]:
    """The nouns of the last subject before a position; none if that subject is a pronoun."""
    earlier = [match for match in _SUBJECT.finditer(roles) if match.end() <= at]
    if not earlier or not earlier[-1].lastgroup:
        return []
    start, end = earlier[-1].span(earlier[-1].lastgroup)
    return [position for position in range(start, end) if roles[position] == "n"]


def _topics(tokens: list[Token], roles: str, at: int) -> list[int]:
    return _after(_PREPOSITION_OBJECTS, tokens, roles, at, _ABOUT)


def _after(
    pattern: re.Pattern[str], tokens: list[Token], roles: str, at: int, prepositions: frozenset[str]
) -> list[int]:
    """The nouns that a pattern finds after a position, if one of the prepositions leads them."""
    match = pattern.match(roles, at + 1)
    return captured(match) if match and tokens[match.start(1) - 1].text in prepositions else []
