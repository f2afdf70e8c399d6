"""Text as people type it, to sentences of plain lower-case words."""

import html
import re
from collections.abc import Iterator

# Rules search within a sentence, so this cap keeps time linear in the length of the text.
MAX_SENTENCE_WORDS = 80

HAN = re.compile(r"[\u3400-\u9fff]")

_ENTITY = re.compile(r"&(?:amp;)?(#?\w{1,10};)")
_MARKUP = re.compile(r"</?[a-z][^<>]{0,200}>")
_LINK = re.compile(r"(?:https?://|www\.)[!-~]+")
_PLAIN_PUNCTUATION = str.maketrans(
    dict.fromkeys("\u2018\u2019\u00b4`", "'")
    | dict.fromkeys("\u2013\u2014", " - ")
    | {"\u2026": ".", "&": " and ", "/": " / ", "\u3001": " / ", "\u3002": "\n"}
    | {chr(code + 0xFEE0): chr(code) for code in range(0x21, 0x7F)}  # Full-width forms.
)
_CONTRACTED_NOT = re.compile(
    r"n't\b|\b(is|are|was|were|do|does|did|has|have|had|ca|wo|could|would|should)nt\b|\b(can)not\b"
)
_SENTENCE_END = re.compile(r"[!?\n]|\.(?!\d)|(?<!\d)\.")
_WORD = re.compile(
    r"\w+(?:(?:-|\.(?=\d)|(?<=\b[a-z])'(?=\w{3}))\w+)*|'(?:s|re|ve|m|d|ll)\b|[-,;:()/]"
)


def split_sentences(text: str) -> Iterator[list[str]]:
    """Yields each sentence's words, with the punctuation that separates clauses.

    Chinese puts no spaces between words, so a run of its characters stays in one piece.

    >>> list(split_sentences("It ISN'T loud.Fit &amp; finish: 4.5"))
    [['it', 'is', 'not', 'loud'], ['fit', 'and', 'finish', ':', '4.5']]
    """
    text = _ENTITY.sub(lambda entity: html.unescape("&" + entity[1]), text).lower()
    text = _MARKUP.sub(lambda tag: "\n" if tag[0].startswith(("<br", "<p", "<li")) else " ", text)
    text = _LINK.sub(" ", text).translate(_PLAIN_PUNCTUATION)
    for sentence in _SENTENCE_END.split(_CONTRACTED_NOT.sub(r"\1\2 not", text)):
        words = _WORD.findall(sentence)
        for start in range(0, len(words), MAX_SENTENCE_WORDS):
            yield words[start : start + MAX_SENTENCE_WORDS]
