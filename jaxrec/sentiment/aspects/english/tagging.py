"""A sentence's words to tokens, each with a one-letter role.

n  noun phrase     j  adjective      r  adverb        x  negation       d  determiner
i  pronoun         b  linking verb   v  other verb    m  auxiliary      e  participle
g  -ing form       p  preposition    t  "to"          w  "which"        c  number
&  "and", "or"     ,  comma          ;  end of clause
"""

import re
from functools import lru_cache

from jaxrec.sentiment.aspects.english import lexicon, wordlists
from jaxrec.sentiment.aspects.notation import MAX_PHRASE_WORDS, Token, labelled, words

_FUNCTION_WORDS = {
    "b": """am is are was were be been being 's 're 'm seem seems seemed appears became become
        becomes remains stays felt looked sounded tasted smelled""",
    "m": "do does did can ca could will wo would should may might must 'll 'd 've",
    "x": "not no never hardly barely without neither nor less far_from no_longer rarely nothing",
    "d": """this these those other another only own same whole entire first second last next new
        additional basic different extra original regular special typical
        many much several few such various major main overall actual particular usual certain
        a_few a_couple_of one_of all_of some_of most_of""",
    "i": "i you he she it we they me him us them there im ive everything",
    "r": """very so too pretty quite super really real more most just also way a_bit a_little
        a_lot a_tad kind_of sort_of kinda not_only as_well at_all at_least so_far of_course ever
        itself a_little_bit without_a_doubt here all both by_far no_doubt""",
    "p": "than as due_to because_of out_of including such_as especially",
    "t": "to",
    "w": "which that who",
    "&": "and or / as_well_as along_with",
    ",": ",",
    ";": """but however although though yet while whereas except because since if when unless until
        where whether how what why then ; : ( ) -""",
}
_ROLE_OF_WORD = labelled(_FUNCTION_WORDS)
_ROLE_OF_TAG = {
    **dict.fromkeys(["NN", "NNS", "NNP", "NNPS", "FW"], "n"),
    **dict.fromkeys(["JJ", "JJR", "JJS"], "j"),
    **dict.fromkeys(["RB", "RBR", "RBS", "RP"], "r"),
    **dict.fromkeys(["DT", "PDT", "PRP$"], "d"),
    **dict.fromkeys(["VB", "VBP", "VBZ"], "v"),
    **dict.fromkeys(["VBD", "VBN"], "e"),
    **{"VBG": "g", "IN": "p", "CD": "c", "PRP": "i", "MD": "m", "CC": "&"},
}
_GRADED = wordlists.MUCH | wordlists.LITTLE
_VERBS = wordlists.PRAISING_VERBS | wordlists.COMPLAINING_VERBS | wordlists.PHRASAL_VERBS
_NOUNS = wordlists.PRAISING_NOUNS | wordlists.COMPOUND_NOUNS
_IDIOMS = {
    tuple(entry.split())
    for entry in {*_ROLE_OF_WORD, *wordlists.JUDGING_ADJECTIVES, *_GRADED, *_VERBS, *_NOUNS}
    if " " in entry
}
_IDIOM_OPENERS = {idiom[:2] for idiom in _IDIOMS}
_LONGEST_IDIOM = max(map(len, _IDIOMS))
_SENSES = words("look looks feel feels sound sounds taste tastes smell smells")
_OPERATING = words("runs work works")
# Nouns, verbs and adverbs aside, only these words take their role from their neighbours.
_AMBIGUOUS = _SENSES | words("'s as enough its light like that there these this those")
_HAVE = words("have has had having")
_SUBJECT_PRONOUNS = words("i you he she it we they")

# The tagger gives each word its most frequent role. Each repair changes the role in the group.
_REPAIRS = [
    (re.compile(pattern), role)
    for pattern, role in [
        (r"d[rj]*(v)(?![di])", "n"),  # "the *finish*"
        (r"(?:^|[;,&p])r*j+(v)(?![dijr])", "n"),  # "great *build*"
        (r"(?:^|[;,p])(v)n?(?=b)", "n"),  # "*build* quality is"
        (r"n(v)(?=[bm])", "n"),  # "the hard *drive* is"
        (r"(?:^|[dj])(g)(?![dij])", "n"),  # "the *packaging*"
        (r"(?:n|jp)(g)(?=[b,&;]|$)", "n"),  # "video *editing*", "good for *gaming*"
        (r"[djp&,]r*(e)(?=n)", "j"),  # "the *fried* rice"
        (r"d(j)(?=[bmp]|$)", "n"),  # "the *remote* is"
        (r"n(j)(?=b)", "n"),  # "the power *cable* is"
        (r"m[rx]*(n)", "v"),  # "does not *work*"
        (r"[je]t(n)", "v"),  # "easy to *use*"
        (r"(?:^|[t,;])(n)(?=d)", "v"),  # "*mount* the bracket"
        (r"b[rx]*r(n)(?=[,;&]|$)", "j"),  # "is very *plasticky*"
    ]
]
# Here a is a classifying adjective, o is "of", and N is an empty noun: "pair of | gloves".
# And q is "quality", which ends a phrase: "high quality | wool".
_NOUN_PHRASE = re.compile(r"(?:a*[nN]*[nq]o(?=a*n))?a*[nN](?:c?[nN])*(?:q|c(?![anNc]))?")


def tag(sentence: list[str]) -> list[Token]:
    """Tokens for a sentence's words, with each idiom and noun phrase joined into one.

    >>> [token.text for token in tag("the hard drive is a bit slow".split())]
    ['the', 'hard drive', 'is', 'a bit', 'slow']
    """
    texts = _join_idioms([lexicon.respelt(word) for word in sentence])
    roles = [_usual_role(text) for text in texts]
    for position, word in enumerate(texts):
        if roles[position] in "nvegr" or word in _AMBIGUOUS:
            roles[position] = _role_among_neighbours(texts, roles, position)
    for pattern, role in _REPAIRS:
        for match in pattern.finditer("".join(roles)):
            word = texts[match.start(1)]
            is_verdict = match[1] == "j" and lexicon.adjective_polarity(word)  # "it is the *best*"
            if word not in _HAVE and not is_verdict:
                roles[match.start(1)] = role
    tokens = list(map(_token, texts, roles))
    for at, text in enumerate(texts):
        if text == "try" and (at == 0 or roles[at - 1] in ";,"):  # advice, unlike "I will try the"
            tokens[at] = Token("try", "v", int(roles[at + 1 : at + 2] != ["t"]))
    return _join_noun_phrases(tokens)


def _is_graded(word: str) -> bool:
    """Whether an adjective tells how much there is of something, as "high" and "smaller" do."""
    return bool(lexicon.adjective_forms(word) & _GRADED)


def _join_idioms(sentence: list[str]) -> list[str]:
    joined, start = [], 0
    while start < len(sentence):
        length = 1
        if tuple(sentence[start : start + 2]) in _IDIOM_OPENERS:
            lengths = range(_LONGEST_IDIOM, 1, -1)
            length = next((n for n in lengths if tuple(sentence[start : start + n]) in _IDIOMS), 1)
        joined.append(" ".join(sentence[start : start + length]))
        start += length
    return joined


@lru_cache(maxsize=100_000)
def _usual_role(word: str) -> str:
    if word in _ROLE_OF_WORD:
        return _ROLE_OF_WORD[word]
    if word in wordlists.JUDGING_ADJECTIVES or word in wordlists.MUCH:
        return "j"
    if " " in word:
        return "v" if word in _VERBS else "n"
    if word[0].isdigit():
        return "c"
    role = _ROLE_OF_TAG.get(lexicon.usual_tag(word), ";")
    if role in "eg" and lexicon.adjective_polarity(word) and not lexicon.verb_polarity(word):
        return "j"
    return role


def _role_among_neighbours(texts: list[str], roles: list[str], position: int) -> str:
    """Settles the words whose role turns on a neighbouring word, not just on its role."""
    word, role = texts[position], roles[position]
    earlier = next((at for at in range(position - 1, -1, -1) if roles[at] not in "rx"), None)
    before, role_before = ("", ";") if earlier is None else (texts[earlier], roles[earlier])
    after = "".join(roles[position + 1 : position + 4])
    if word in _SENSES:
        links = role_before not in "dj" or before in ("this", "these")
        if links and re.match("[rx]*[jp]", after):  # "it *sounds* great"
            return "b"
        return "v" if role_before in "im" else "n"
    if word == "'s" and role_before == "n" and re.match("j*n|v", after):
        return "d"
    if word == "its" and re.match("[rx]*(?:d|j(?![njv]))", after):  # typed for "it's"
        return "b"
    if word in ("that", "as") and re.match("j(?!n)", after):  # "not *that* good"
        return "r"
    if word in ("this", "these", "those", "that") and re.match("r*[bmve]|[,;p&]|$", after):
        return "w" if word == "that" and role_before == "n" else "i"
    if word == "enough" and role_before in "jv":  # "strong *enough*"
        return "r"
    if role == "r" and role_before == "b" and word.endswith("er") and word not in _ROLE_OF_WORD:
        is_adjective = _is_graded(word) or lexicon.adjective_polarity(word)  # "it is *longer*"
        return "j" if is_adjective else role
    if word == "there" and role_before == "n" and after.startswith("b"):  # "the staff *there* is"
        return "r"
    if role == "v" and _continues_noun(texts, roles, position):
        return "n"
    if word == "like":
        return "v" if before in ("i", "we", "you", "they") or role_before in "m;" else "p"
    if word == "light" and role_before in "djn" and not after.startswith("n"):
        return "n"
    if role in "eg" and role_before == "b" and lexicon.verb_polarity(word):
        return "j"
    if role != "n":
        return role
    if word in _OPERATING and role_before in ";,&" and re.match("r|j(?!n)", after):
        return "v"  # "*works* well"
    if before in _SUBJECT_PRONOUNS:
        return "v"
    if lexicon.verb_polarity(word) and role_before not in "djp" and not re.match("[bn]", after):
        return role if lexicon.noun_polarity(word) else "v"
    if role_before in "nw&" and word.endswith("s") and re.match("d|r*j(?!n)|r+(?:[,;&]|$)", after):
        return "v" if lexicon.can_be_verb(word) else role  # "the battery *lasts* forever"
    return role


def _continues_noun(texts: list[str], roles: list[str], position: int) -> bool:
    """Whether a bare verb follows a singular noun, with which it does not agree: "lamb *chop*"."""
    word, noun = texts[position], texts[position - 1]
    if position == 0 or roles[position - 1] != "n" or lexicon.usual_tag(noun) == "NNS":
        return False
    has_object = roles[position + 1 : position + 2] in (["d"], ["i"], ["j"], ["r"])
    is_plain = word not in wordlists.LIGHT_VERBS and not lexicon.verb_polarity(word)
    return lexicon.usual_tag(word) == "VB" and is_plain and not has_object


@lru_cache(maxsize=100_000)
def _token(word: str, role: str) -> Token:
    return Token(word, role, _polarity(word, role))


def _polarity(word: str, role: str) -> int:
    if role == "j":
        return lexicon.adjective_polarity(word) or lexicon.verb_polarity(word)
    if role == "r" and word not in _ROLE_OF_WORD:
        return lexicon.adjective_polarity(word)
    if role in "veg":
        return lexicon.verb_polarity(word)
    return lexicon.noun_polarity(word) if role == "n" else 0


@lru_cache(maxsize=100_000)
def _part_in_phrase(token: Token) -> str:
    if token.polarity:
        return "-"
    if token.text in ("quality", "of"):
        return token.text[0]
    if token.role == "n" and lexicon.singular(token.text) in wordlists.EMPTY_NOUNS:
        return "N"
    return "a" if token.role == "j" and not _is_graded(token.text) else token.role


def _join_noun_phrases(tokens: list[Token]) -> list[Token]:
    """Joins nouns with the adjectives that classify them ("hard drive") but pass no judgement."""
    joined = list(tokens)
    for phrase in reversed(list(_NOUN_PHRASE.finditer("".join(map(_part_in_phrase, tokens))))):
        start, end = phrase.span()
        texts = [token.text for token in tokens[start:end]][-MAX_PHRASE_WORDS:]
        joined[start:end] = [Token(" ".join(texts).removeprefix("of "), "n", 0)]
    return joined
