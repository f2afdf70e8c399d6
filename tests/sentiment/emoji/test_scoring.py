from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from jaxrec.errors import InputError
from jaxrec.sentiment.emoji import builtin_lexicon, comment_sentiment, pair_sentiment

DATA = Path(__file__).parents[3] / "shared" / "data" / "emoji"


@pytest.mark.parametrize(
    ("text", "sentiment", "n_emoji", "n_kinds"),
    [
        ("👍🏻👍🏼👍🏽👍🏾👍🏿", 1, 5, 1),
        ("❤❤\ufe0f :heart:", 1, 3, 1),
        ("😭\n😭😍🚌", -0.25, 4, 3),
        ("[泪][没有这个]", -1, 1, 1),
        ("😍\u200d😡", 0, 2, 2),
        ("", 0, 0, 0),
        (None, 0, 0, 0),
        (np.nan, 0, 0, 0),
    ],
)
def test_one_comment(text, sentiment, n_emoji, n_kinds):
    scored = comment_sentiment([text])
    assert [column.tolist() for column in scored[:3]] == [[sentiment], [n_emoji], [n_kinds]]


def test_no_comments():
    scored = comment_sentiment([])
    assert (len(scored.sentiment), scored.unknown, scored.coverage) == (0, {}, 1)


def test_one_text_is_not_taken_for_its_characters():
    with pytest.raises(InputError, match=r"\[text\]"):
        comment_sentiment("😍")


def test_emoji_do_not_form_across_comments():
    assert comment_sentiment(["🇯", "🇵", "[哈", "哈]", ":smile", ":"]).n_emoji.sum() == 0


def test_random_comments_score_as_they_were_built():
    rng = np.random.default_rng(0)
    labels = {"😍": 1, "👎🏽": -1, "[哈哈]": 1, ":bus:": 0, "🇯🇵": 0}
    built = [rng.choice([*labels, "word", "\n"], rng.integers(8)) for _ in range(300)]
    scored = comment_sentiment(" ".join(parts) for parts in built)
    emoji = [[part for part in parts if part in labels] for parts in built]
    assert scored.n_emoji.tolist() == [len(each) for each in emoji]
    assert scored.n_kinds.tolist() == [len(set(each)) for each in emoji]
    expected = [np.mean([labels[one] for one in each] or [0]) for each in emoji]
    np.testing.assert_allclose(scored.sentiment, expected)


def test_a_users_lexicon_replaces_the_built_in_one_and_the_rest_are_counted():
    scored = comment_sentiment(["❤ 😡 😍", "😍😍"], {"❤\ufe0f": 0.5})
    assert scored.sentiment.tolist() == [0.5, 0]
    assert list(scored.unknown.items()) == [("😍", 3), ("😡", 1)]
    assert scored.coverage == pytest.approx(0.2)


def test_the_built_in_lexicon_can_be_amended_without_changing_it():
    amended = builtin_lexicon()
    amended["💀"] = 1
    assert comment_sentiment(["💀"], amended).sentiment == 1
    assert comment_sentiment(["💀"]).sentiment == 0


def test_pairs_average_by_position_and_equal_means_are_equal():
    users = pd.Series(["007", "7", "007"], index=[9, 8, 7])
    pairs = pair_sentiment(users, pd.Series(["a", "a", "a"]), np.array([0.1, 0.15, 0.2]))
    assert pairs.to_numpy().tolist() == [["007", "a", 0.15], ["7", "a", 0.15]]


@pytest.mark.real_data
@pytest.mark.parametrize("name", ["twitch.csv.gz", "weibo-brackets.csv.gz"])
def test_the_lexicon_knows_real_comments(name):
    if not (DATA / name).exists():
        pytest.skip(f"{name} is absent")
    assert comment_sentiment(pd.read_csv(DATA / name)["text"]).coverage >= 0.99
