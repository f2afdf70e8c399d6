import time

import emoji
import numpy as np
import pytest

from jaxrec.sentiment.emoji import builtin_lexicon, extract_emoji

JOINER = "\u200d"
FAMILY = JOINER.join("👨👩👧")
SCOTLAND = emoji.emojize(":Scotland:")
LEXICON = builtin_lexicon()
SELECTOR = "\ufe0f"  # Without it, signs such as (c) and arrows are text.
ALIASES = {alias for entry in emoji.EMOJI_DATA.values() for alias in entry.get("alias", ())}


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("❤ ❤\ufe0f ❤\ufe0e", ["❤"] * 3),
        ("👍👍🏻👍🏼👍🏽👍🏾👍🏿", ["👍"] * 6),
        ("☕\ufe0f", ["☕"]),
        ("🙂🙂", ["🙂", "🙂"]),
        (FAMILY, [FAMILY]),
        (f"🤦🏽{JOINER}♀\ufe0f", [f"🤦{JOINER}♀"]),
        (f"🫱🏻{JOINER}🫲🏿", ["🤝"]),
        (f"😍{JOINER}😡{JOINER}", ["😍", "😡"]),
        ("🇯🇵🇫🇷🇯", ["🇯🇵", "🇫🇷"]),
        (SCOTLAND, [SCOTLAND]),
        ("1\ufe0f\u20e3 #\u20e3", ["1\u20e3", "#\u20e3"]),
        ("1# * 🏽 \ufe0f", []),
        ("[哈哈][[泪]] [Doge]", ["[哈哈]", "[泪]", "[doge]"]),
        ("[ppb鼓掌] [din推撞]", ["[鼓掌]", "[din推撞]"]),
        ("[1] [sic] [deleted] [] [a b] [这是一句话，不是表情]", []),
        (":smile::thumbs_down: nice:HEART:", ["😄", "👎", "❤"]),
        (":+1::skin-tone-3: :thumbs_up_dark_skin_tone:", ["👍", "👍"]),
        (":turkey: :Turkey: :japan: :Japan:", ["🦃", "🇹🇷", "🗾", "🇯🇵"]),
        ("note:this:smile:", ["😄"]),
        (":partyparrot:", [":partyparrot:"]),
        ("12:100:30 a:b:c at 10:30: http://x :) ::", []),
    ],
)
def test_cases(text, expected):
    assert extract_emoji(text) == expected


def test_a_lexicon_can_add_bracketed_words():
    assert extract_emoji("[Smile] [sic]", known={"[smile]"}) == ["[smile]"]


def test_every_emoji_and_its_name_are_one_known_emoji():
    for spelling, entry in emoji.EMOJI_DATA.items():
        if entry["status"] != emoji.STATUS["component"] and entry["E"] <= 18:
            (plain,) = extract_emoji(f"a{spelling}{SELECTOR * (len(spelling) == 1)}b", LEXICON)
            (named,) = extract_emoji(entry["en"], LEXICON)
            assert plain in LEXICON
            assert named == plain or entry["en"] in ALIASES


def test_every_entry_of_the_lexicon_can_be_found():
    assert extract_emoji(" ".join(e + SELECTOR * (len(e) == 1) for e in LEXICON)) == list(LEXICON)


def test_agrees_with_the_emoji_package_on_random_text():
    rng = np.random.default_rng(0)
    whole = [key for key, entry in emoji.EMOJI_DATA.items() if entry["status"] == 2]
    text = "".join(rng.choice(whole + ["word", " ", "7", "文", "\n"] * 500, 3000))
    theirs = [extract_emoji(found["emoji"], LEXICON)[0] for found in emoji.emoji_list(text)]
    assert extract_emoji(text) == theirs


@pytest.mark.parametrize(
    ("unit", "found"),
    [
        (JOINER, 1),
        ("\ufe0f", 1),
        ("]", 1),
        ("a", 1),
        ("[", 1),
        ("[哈", 1),
        (":", 1),
        ("a:b", 1),
        ("🏽", 1),
        (f"{JOINER}😀", 100_001),
    ],
)
def test_long_runs_take_linear_time(unit, found):
    start = time.process_time()
    assert len(extract_emoji("😀" + unit * 100_000)) == found
    assert time.process_time() - start < 3


def test_a_symbol_shown_as_text_is_no_emoji():
    assert extract_emoji("Acme™ Widget® ©2020 ▪ ↔ 😍") == ["😍"]
    assert extract_emoji("™\ufe0f ❤") == ["™", "❤"]
