"""Find the emoji in texts."""

from collections.abc import Container, Iterable

import numpy as np
import pandas as pd
import regex
from scipy import sparse

from jaxrec.sentiment.emoji.lexicon import builtin_lexicon
from jaxrec.sentiment.emoji.spelling import JOINER, SPELLING, is_standard, plain_form

_END_OF_TEXT = "\n"
_find_spellings = regex.compile(f"{_END_OF_TEXT}|{SPELLING}").findall
_looks_like_emoticon = regex.compile(r":\p{L}.+:|\[.*\p{Han}.*\]").fullmatch
# Signs, arrows and bullets of ordinary text. They are emoji only when a selector asks for that.
_is_text_symbol = regex.compile(
    r"[\u00a9\u00ae\u203c-\u21aa\u24c2-\u25fc\u2934-\u2b07\u3030\u303d]\ufe0e?"
).fullmatch
_STICKER_SET = regex.compile(r"(?<=^\[)[a-z]+(?=\p{Han})")  # Weibo's [ppb鼓掌] is a drawn [鼓掌].


def extract_emoji(text: str, known: Container[str] | None = None) -> list[str]:
    """The emoji of one text in order, each in its plain form.

    Args:
        text: Any text.
        known: Plain forms, by default the built-in lexicon. A bracketed word without a Chinese
            character, such as `[doge]`, is an emoticon only if it is known.

    >>> extract_emoji("👍🏽 :tada: [哈哈] [1] 1#")
    ['👍', '🎉', '[哈哈]']
    """
    known = builtin_lexicon() if known is None else known
    return [emoji for found in _find_spellings(text) for emoji in _emoji_in(found, known)]


def count_emoji(
    texts: Iterable[object], known: Container[str]
) -> tuple[sparse.csr_array, pd.Index]:
    """How often each text holds each emoji (texts by emoji), and the emoji of the columns.

    All texts are searched in one pass, and each distinct spelling is interpreted once.
    """
    lines = [text.replace(_END_OF_TEXT, " ") if isinstance(text, str) else "" for text in texts]
    found = np.array(_find_spellings(_END_OF_TEXT.join(lines)), dtype=object)
    spelling_ids, spellings = pd.factorize(found)
    text_ids = np.cumsum((spellings == _END_OF_TEXT)[spelling_ids])
    uses = _count(text_ids, spelling_ids, (len(lines), len(spellings)))

    parts = pd.Series([_emoji_in(each, known) for each in spellings], dtype=object)
    parts = parts.explode().dropna()
    emoji_ids, emoji = pd.factorize(parts)
    return uses @ _count(parts.index.to_numpy(), emoji_ids, (len(spellings), len(emoji))), emoji


def _emoji_in(spelling: str, known: Container[str]) -> list[str]:
    """What a match stands for: one emoji, none, or several that were joined to no effect."""
    if _is_text_symbol(spelling):
        return []
    plain = plain_form(spelling)
    if plain in known or is_standard(plain):
        return [plain]
    if (pictured := _STICKER_SET.sub("", plain)) in known:
        return [pictured]
    if plain.startswith((":", "[", _END_OF_TEXT)):
        return [plain] if _looks_like_emoticon(plain) else []
    return [part for part in plain.split(JOINER) if part]


def _count(rows: np.ndarray, columns: np.ndarray, shape: tuple[int, int]) -> sparse.csr_array:
    return sparse.csr_array((np.ones(len(rows), np.int64), (rows, columns)), shape=shape)
