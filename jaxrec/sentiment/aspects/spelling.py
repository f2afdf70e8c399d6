"""Mending a slip of one letter, by symmetric deletion."""

from collections.abc import Iterable

# Short words are too often one letter from each other, and no long string is a word.
_LENGTHS = range(7, 25)


class Speller:
    """Takes a word for the known one that it nearly spells.

    >>> speller = Speller(["battery", "keyboard"])
    >>> [speller.correct(word) for word in ["batterry", "keybaord", "cupboard"]]
    ['battery', 'keyboard', 'cupboard']
    """

    def __init__(self, known: Iterable[str]) -> None:
        ranked = reversed(list(enumerate(known)))
        self._known = {form: (rank, word) for rank, word in ranked for form in _deletions(word)}

    def correct(self, word: str) -> str:
        """The first known word within a letter added, lost, changed or moved; or else `word`."""
        near = [self._known[form] for form in _deletions(word) if form in self._known]
        return min(near)[1] if near else word


def _deletions(word: str) -> list[str]:
    """The word, and the word less each letter but the first, which is seldom mistyped."""
    if len(word) not in _LENGTHS or not (word.isascii() and word.isalpha()):
        return []
    return [word, *(word[:at] + word[at + 1 :] for at in range(1, len(word)))]
