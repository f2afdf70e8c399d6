import numpy as np
import pandas as pd
import pytest

from jaxrec.errors import InputError
from jaxrec.sentiment.aspects import apply_vocabulary, find_vocabulary


def spread(*aspects, over=6):
    """Each aspect, mentioned by `over` users on as many items."""
    rows = [(n, n, aspect) for aspect in aspects for n in range(over)]
    return pd.DataFrame(rows, columns=["user", "item", "aspect"])


def test_spellings_merge_under_the_commonest():
    mentions = pd.concat([spread("battery", "price"), spread("Batteries", "priced", over=2)])
    assert find_vocabulary(mentions) == ["battery", "price"]


def test_junk_is_left_out():
    assert find_vocabulary(spread("things", "time", "42", "bought", "battery life")) == [
        "battery life"
    ]


def test_an_aspect_needs_several_users_and_items():
    one_user, one_item = spread("zipper").assign(user=0), spread("strap").assign(item=0)
    assert find_vocabulary(pd.concat([spread("lid"), one_user, one_item])) == ["lid"]


def test_commonest_aspects_come_first():
    mentions = pd.concat([spread("lid", over=4), spread("zipper"), spread("strap", over=5)])
    assert find_vocabulary(mentions, max_aspects=2) == ["zipper", "strap"]


def test_tiny_corpora():
    assert find_vocabulary(spread("lid", over=1)) == ["lid"]
    assert find_vocabulary(spread()) == []


def test_aspects_in_other_scripts_are_kept():
    assert set(find_vocabulary(spread("屏幕", "味"))) == {"屏幕", "味"}


def test_phrases_go_to_the_longest_then_the_last_entry():
    mentions = spread("long battery life", "battery cases", "battery door", "lid", over=1)
    mapped = apply_vocabulary(mentions, ["battery", "battery life", "case"])
    assert mapped["aspect"].tolist() == ["battery life", "case", "battery"]


@pytest.mark.parametrize("vocabulary", ["lid", 3, ["lid", None], [""]])
def test_bad_vocabulary(vocabulary):
    with pytest.raises(InputError, match="vocabulary"):
        apply_vocabulary(spread("lid"), vocabulary)


@pytest.mark.parametrize("seed", range(5))
def test_row_order_is_irrelevant_and_mapping_twice_changes_nothing(seed):
    rng = np.random.default_rng(seed)
    aspects = rng.choice(["lid", "lids", "glass lid", "Glass", "glasses", "thing", "strap"], 60)
    users, items = rng.integers(8, size=(2, 60))
    mentions = pd.DataFrame({"user": users, "item": items, "aspect": aspects})
    vocabulary = find_vocabulary(mentions)
    assert vocabulary == find_vocabulary(mentions.sample(frac=1, random_state=seed))
    mapped = apply_vocabulary(mentions, vocabulary)
    assert set(mapped["aspect"]) == set(vocabulary)
    pd.testing.assert_frame_equal(apply_vocabulary(mapped, vocabulary), mapped)
