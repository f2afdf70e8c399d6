"""The many ways to write an emoji, and the one plain form that stands for them all."""

import functools

import regex
from emoji import EMOJI_DATA

JOINER = "\N{ZERO WIDTH JOINER}"

_STYLE = r"[\ufe0e\ufe0f\p{Emoji_Modifier}]"  # Selectors and skin tones.
_TAG = r"[\U000e0020-\U000e007f]"  # Spells the region in flags such as Scotland's.
_PICTURE = rf"\p{{Extended_Pictographic}}{_STYLE}*+{_TAG}*+"
_SLACK_TONE = regex.compile(r"(?<=:):skin-tone-[2-6]:")
_NAME = r"[\p{Latin}0-9_+\-&.!#*()\u2019]{1,80}+"

# Repeats are possessive, and bounded where a match can still fail, so matching takes linear time.
SPELLING = "|".join(
    [
        rf"{_PICTURE}(?:{JOINER}++{_PICTURE})*+",
        r"\p{Regional_Indicator}{2}",
        r"[0-9#*]\ufe0f?\u20e3",
        r"\[[\p{L}0-9]{1,12}+\]",
        # Colons with letters or digits on both outer sides are a time or a path: 12:100:30.
        rf":(?:(?<![A-Za-z0-9]:){_NAME}:|{_NAME}:(?![A-Za-z0-9]))(?:{_SLACK_TONE.pattern})?",
    ]
)

_is_spelling = regex.compile(SPELLING).fullmatch
_without_style = functools.partial(regex.compile(_STYLE).sub, "")
_TONE_IN_NAME = regex.compile(r"(_person_person)?(_(medium-)?(light|medium|dark)_skin_tone)+")


def plain_form(spelling: str) -> str:
    """An emoji without selectors or skin tones; for a known shortcode, the emoji that it names.

    >>> [plain_form(spelling) for spelling in ("👍🏽", ":+1:", "[OK]")]
    ['👍', '👍', '[ok]']
    """
    spelling = _SLACK_TONE.sub("", _without_style(spelling))
    if spelling.startswith((":", "[")) and spelling not in _plain_forms():
        spelling = spelling.lower()
    return _plain_forms().get(spelling, spelling)


def is_one_spelling(text: str) -> bool:
    """Whether the whole text has the form of a single emoji, shortcode or bracket emoticon."""
    return _is_spelling(text) is not None


def is_standard(emoji: str) -> bool:
    """Whether Unicode lists this plain form."""
    return emoji in _plain_forms()


@functools.cache
def _plain_forms() -> dict[str, str]:
    """From shortcodes, and from emoji without their style marks, to plain forms.

    Names are the link, since two tones can change the pictures: a handshake becomes two hands.
    """
    by_name = {entry["en"]: _without_style(emoji) for emoji, entry in EMOJI_DATA.items()}
    forms: dict[str, str] = {}
    aliases: dict[str, str] = {}
    for emoji, entry in EMOJI_DATA.items():
        plain = by_name.get(_TONE_IN_NAME.sub("", entry["en"]), _without_style(emoji))
        if plain:  # A skin tone alone is no emoji.
            forms[_without_style(emoji)] = forms[entry["en"]] = plain
            aliases |= dict.fromkeys(entry.get("alias", ()), plain)
    forms |= aliases  # Where they clash, people mean the alias of GitHub and Slack.
    return {name.lower(): plain for name, plain in forms.items() if name.startswith(":")} | forms
