import numpy as np
import pandas as pd
import pytest

from jaxrec.errors import InputError
from jaxrec.sentiment.aspects import apply_vocabulary, find_vocabulary

ASPECTS = ["lid", "lids", "glass lid", "Glass", "glasses", "thing", "cost", "use", "快递", "屏幕"]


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


@pytest.mark.parametrize(
    "junk",
    ["lady", "young ladies", "guitarist", "fisherman", "going", "eat", "place", "朋友", "安装师傅"],
)
def test_people_verbs_and_the_item_are_left_out(junk):
    assert find_vocabulary(spread(junk, "lid")) == ["lid"]


@pytest.mark.parametrize(
    "aspect", ["bed", "acting", "stitching", "playlist", "finish", "wrist", "ending", "拍照", "汤"]
)
def test_aspects_that_resemble_people_or_verbs_are_kept(aspect):
    assert find_vocabulary(spread(aspect)) == [aspect]


def test_a_verb_is_known_by_being_judged_easy():
    mentions = spread("fold", "controls", "cleaning").assign(opinion="not easy")
    mentions = pd.concat([mentions, spread("handle").assign(opinion="sturdy")])
    assert set(find_vocabulary(mentions)) == {"controls", "cleaning", "handle"}


@pytest.mark.parametrize(
    ("name", "others"),
    [
        ("keyboard", ["key board", "key-boards", "keybaord"]),
        ("color", ["colours"]),
        ("decor", ["décor"]),
        ("sound", ["audio", "sound quality", "quality of sound"]),
        ("quality", ["product quality"]),
        ("staff", ["waiter", "waitresses", "wait staff"]),
        ("物流", ["快递", "送货速度", "快递的速度"]),
        ("补水", ["补水效果"]),
        ("位置", ["酒店位置", "地段"]),
    ],
)
def test_spellings_and_near_synonyms_are_one_aspect(name, others):
    mentions = pd.concat([spread(name, over=12), spread(*others, over=3)])
    assert find_vocabulary(mentions) == [name]
    assert apply_vocabulary(mentions, [name])["aspect"].tolist() == [name] * len(mentions)


def test_words_one_letter_apart_stay_apart():
    mentions = pd.concat([spread("shipping", "battery", over=12), spread("chipping", "batters")])
    assert len(find_vocabulary(mentions)) == 4


def test_a_verb_is_named_by_its_quality():
    assert find_vocabulary(spread("use", "install")) == ["installation", "ease of use"]


def test_a_given_vocabulary_may_keep_synonyms_apart():
    entries = ["price", "cost", "sound quality", "sound", "快递", "物流"]
    assert apply_vocabulary(spread(*entries, over=1), entries)["aspect"].tolist() == entries


def test_a_chinese_phrase_goes_to_a_word_inside_it_but_not_to_a_character():
    mapped = apply_vocabulary(spread("手机屏幕", "音量", over=1), ["屏幕", "量"])
    assert mapped["aspect"].tolist() == ["屏幕"]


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
    assert set(find_vocabulary(spread("屏幕", "вкус"))) == {"屏幕", "вкус"}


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
    aspects = rng.choice(ASPECTS, 120)
    users, items = rng.integers(8, size=(2, 120))
    mentions = pd.DataFrame({"user": users, "item": items, "aspect": aspects})
    vocabulary = find_vocabulary(mentions)
    assert vocabulary == find_vocabulary(mentions.sample(frac=1, random_state=seed))
    mapped = apply_vocabulary(mentions, vocabulary)
    assert set(mapped["aspect"]) == set(vocabulary)
    pd.testing.assert_frame_equal(apply_vocabulary(mapped, vocabulary), mapped)
