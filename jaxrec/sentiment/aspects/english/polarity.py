"""An opinion word's polarity in its sentence: negation, excess, wishes, and amounts."""

from itertools import takewhile

from jaxrec.sentiment.aspects.english import lexicon, wordlists
from jaxrec.sentiment.aspects.notation import Token, words

_NEGATION_REACH = 6
_EXCESS = words("too overly excessively")
_RESERVATIONS = words("a_bit a_little a_little_bit a_tad kind_of kinda rather somewhat")
_IMPRESSIONS = words("feel feels felt look looks looked seem seems seemed sound sounds")
_WISHES = words("wish wished")
_HYPOTHETICALS = words("could should would 'd need needs")
_POSSESSION = words("is are was were 's has have had with")
_PROVIDING = words("come_with have include offer provide")
_UNSURPASSED = words("could ca can never")
_NOBODY = words("nobody noone none")
_ENDLESS_PRAISE = words("recommend praise rave say thank")


def may_judge(tokens: list[Token], at: int) -> bool:
    """Whether the token at a position can carry an opinion."""
    token = tokens[at]
    if token.polarity or token.role == "j" or token.text == "no":
        return True
    return token.role == "v" and (_lacks(tokens, at) or _fails(tokens, at))


def judge(tokens: list[Token], at: int, aspect: str, is_predicate: bool) -> tuple[str, int]:
    """The opinion that the token at a position gives of an aspect, and +1, -1 or 0 for none."""
    word = tokens[at].text
    lead = _lead(tokens, at)
    texts = {token.text for token in lead}
    degree = lead[0].text if lead else ""
    negations = sum(token.role == "x" or token.text in _NOBODY for token in lead)
    is_comparative = lexicon.usual_tag(word) in ("JJR", "RBR") or degree == "more"
    polarity = -1 if word == "cheap" and texts & _IMPRESSIONS else _polarity_for(tokens[at], aspect)

    if word == "no":  # "there is no manual"; a bare "no tools needed" is no complaint
        return word, polarity or -(degree in _POSSESSION)
    if _lacks(tokens, at):
        return "no", _polarity_for(Token("no", "x", 0), aspect) or -1
    if _fails(tokens, at):
        return f"not {word}", -1
    if negations and texts & _UNSURPASSED and _is_never_enough(tokens, at, texts):
        return word, polarity
    if degree in _EXCESS:
        if negations:  # "not too good" is "not good", and "not too big" is praise
            return f"not {degree} {word}", -polarity or 1
        return f"{degree} {word}", -1
    if negations and is_comparative and texts & _UNSURPASSED:
        return f"never {word}", polarity
    if negations % 2 or "nor" in texts:
        return f"{'no' if tokens[at].role == 'n' else 'not'} {word}", -polarity
    if texts & _WISHES or (is_comparative and texts & _HYPOTHETICALS):
        return f"could be {word}", -1
    if degree in _RESERVATIONS and not is_comparative and polarity <= 0:
        return f"{degree} {word}", -1
    if not polarity and is_predicate and word not in wordlists.NEUTRAL_WORDS:
        return word, _mood(tokens, at)
    return word, polarity


def _lacks(tokens: list[Token], at: int) -> bool:
    """Whether a token is the verb of a phrase such as "does not come with a manual"."""
    if tokens[at].text not in _PROVIDING or not any(t.role == "x" for t in tokens[:at][-2:]):
        return False
    rest = list(takewhile(lambda token: token.role in "djnrc", tokens[at + 1 :]))
    return bool(rest) and not any(token.polarity for token in rest)


def _fails(tokens: list[Token], at: int) -> bool:
    """Whether a token is the verb of a phrase such as "does not work"."""
    is_duty = tokens[at].role == "v" and tokens[at].text in wordlists.DUTIES
    return is_duty and at > 0 and tokens[at - 1].role == "x"


def _is_never_enough(tokens: list[Token], at: int, lead: set[str]) -> bool:
    """Whether the clause is like "I can't recommend it enough", where the negation is emphasis."""
    clause = lead | {t.text for t in takewhile(lambda token: token.role != ";", tokens[at:])}
    return "enough" in clause and bool((lead | {tokens[at].text}) & _ENDLESS_PRAISE)


def _mood(tokens: list[Token], at: int) -> int:
    """The polarity that a mere description takes from its company, as in "tall and sturdy"."""
    total = 0
    for positions in (range(at - 1, -1, -1), range(at + 1, len(tokens))):
        for position in takewhile(lambda other: tokens[other].role != ";", positions):
            is_negated = any(token.role == "x" for token in _lead(tokens, position))
            total += -tokens[position].polarity if is_negated else tokens[position].polarity
    return (total > 0) - (total < 0)


def _lead(tokens: list[Token], at: int) -> list[Token]:
    """The tokens that can alter an opinion word, nearest first: those before it in its clause."""
    lead: list[Token] = []
    following = tokens[at + 1].role if at + 1 < len(tokens) else ""
    is_presupposed = following == "n" and lexicon.usual_tag(tokens[at].text) == "JJ"
    for token in reversed(tokens[max(at - _NEGATION_REACH, 0) : at]):
        if (token.role in ";,&w" and token.text != "or") or token.text == "despite":
            break
        # "I do not like the loud fan" takes for granted that it is loud.
        if token.text == "the" and is_presupposed and not any(t.role == "n" for t in lead):
            break
        lead.append(token)
    return lead


def _polarity_for(opinion: Token, aspect: str) -> int:
    """The polarity of a word for one aspect: "high" praises quality, and faults a price."""
    forms = lexicon.adjective_forms(opinion.text)
    nouns = {lexicon.singular(noun) for noun in aspect.split()}
    if opinion.polarity:
        reverses = any(nouns & wordlists.REVERSING_ASPECTS.get(form, set()) for form in forms)
        return -opinion.polarity if reverses else opinion.polarity
    amount = bool(forms & wordlists.MUCH) - bool(forms & wordlists.LITTLE)
    if nouns & wordlists.BETTER_WHEN_LESS:
        return -amount
    return amount if nouns & wordlists.BETTER_WHEN_MORE else 0
