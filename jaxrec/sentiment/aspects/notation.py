"""What the rules of every language are written in: tokens, mentions and lists of words.

Each token has a one-letter role. The roles of a sentence spell a string, so a rule of grammar is a
regular expression: "the battery life is not very good" spells `dnbxrj`.
"""

import re
from typing import NamedTuple

MAX_PHRASE_WORDS = 4
# So many reviews must use a word for the item before it is taken for a name of one.
MIN_REVIEWS_OF_A_NAME = 4


class Token(NamedTuple):
    text: str
    role: str
    polarity: int


class Mention(NamedTuple):
    """One opinion of one aspect. `polarity` is +1 for praise and -1 for a complaint."""

    aspect: str
    opinion: str
    polarity: int


def words(text: str) -> frozenset[str]:
    """The words of a text, where an underscore joins the parts of an idiom."""
    return frozenset(word.replace("_", " ") for word in text.split())


def labelled(lists: dict[str, str]) -> dict[str, str]:
    """Each word of some lists, with the label of its list."""
    return {word: label for label, listed in lists.items() for word in words(listed)}


def captured(match: re.Match[str] | None) -> list[int]:
    """The positions of the nouns and verbs in the first group of a match over roles."""
    if match is None:
        return []
    return [at for at in range(*match.span(1)) if match.string[at] in "nve"]
