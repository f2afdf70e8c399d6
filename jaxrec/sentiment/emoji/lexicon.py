"""The built-in lexicon, which is model-labelled."""

import functools
import tomllib
from collections.abc import Mapping
from importlib import resources

Lexicon = Mapping[str, float]
"""From an emoji to its sentiment, between -1 and 1."""

SENTIMENT_OF_CLASS = {"positive": 1.0, "neutral": 0.0, "negative": -1.0}


def builtin_lexicon() -> dict[str, float]:
    """Every Unicode emoji and the common bracket emoticons, model-labelled +1, 0 or -1.

    The dictionary is the caller's own, so `builtin_lexicon() | {"💀": 1}` changes one label.

    >>> [builtin_lexicon()[emoji] for emoji in ("😍", "🚌", "[泪]")]
    [1.0, 0.0, -1.0]
    """
    return _read("unicode.toml") | _read("brackets.toml")


@functools.cache
def _read(name: str) -> dict[str, float]:
    classes = tomllib.loads(resources.files(__package__).joinpath(name).read_text("utf-8"))
    return {
        emoji: SENTIMENT_OF_CLASS[label]
        for label, members in classes.items()
        for emoji in members.split()
    }
