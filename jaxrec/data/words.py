"""Plain text as counts of words, in any language."""

import array
import collections
import html
import re
from collections.abc import Iterable

import numpy as np
import pandas as pd
from scipy import sparse

_UNSPACED = "\u0e00-\u0e7f\u3040-\u30ff\u3400-\u9fff"  # Thai, Japanese and Chinese.
_MARKS = "\u0300-\u036f\u0900-\u0dff"  # Accents, and Indic scripts, whose vowels \w lacks.
_WORD = re.compile(f"(?:[^\\W_{_UNSPACED}]|[{_MARKS}]){{2,40}}")
_TWO_CHARACTERS = re.compile(f"(?=([{_UNSPACED}]{{2}}))")
_MARKUP = re.compile(r"</?[a-zA-Z][^<>]{0,200}>|https?://\S+")
_OPENING, _CLOSING = "\N{LEFT DOUBLE QUOTATION MARK}", "\N{RIGHT DOUBLE QUOTATION MARK}"


def plain(text: str) -> str:
    """A text without HTML and links, each of which gives way to a line break."""
    return html.unescape(_MARKUP.sub("\n", text))


def count_words(texts: Iterable[str]) -> tuple[sparse.csr_array, pd.Index]:
    """Texts x words, and the words. Where a script has no spaces, any two characters are a word.

    >>> counts, words = count_words(["A tune, a TUNE!", "好音色 tune"])
    >>> words.tolist(), counts.toarray().tolist()
    (['tune', '好音', '音色'], [[2.0, 0.0, 0.0], [1.0, 1.0, 1.0]])
    """
    numbers: dict[str, int] = collections.defaultdict(lambda: len(numbers))
    columns, starts = array.array("i"), [0]
    for text in texts:
        text = plain(text).lower()
        words = _WORD.findall(text) + ([] if text.isascii() else _TWO_CHARACTERS.findall(text))
        columns.extend(map(numbers.__getitem__, words))
        starts.append(len(columns))
    entries = np.ones(len(columns), np.float32), np.array(columns, np.int32), starts
    counts = sparse.csr_array(entries, (len(starts) - 1, len(numbers)))
    counts.sum_duplicates()
    return counts, pd.Index(list(numbers), object)


def quoted(words: Iterable[str]) -> pd.Index:
    """Words in quotation marks, which tell them from attributes of the same name."""
    return pd.Index([f"{_OPENING}{word}{_CLOSING}" for word in words], object)


def is_word(names: Iterable[str]) -> np.ndarray:
    """Which of these names of attributes are words of a text."""
    return np.array([name.startswith(_OPENING) for name in names], bool)
