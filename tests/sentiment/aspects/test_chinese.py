import random
import sys
import time

import pandas as pd
import pytest

from jaxrec.errors import InputError
from jaxrec.sentiment.aspects import extract_mentions, find_vocabulary, mine_aspects
from jaxrec.sentiment.aspects.chinese.tagging import segmenter

rjieba = pytest.importorskip("rjieba")

NEGATIONS = "不 不太 不大 不是很 并不 并非 绝不 不怎么 一点也不 没那么 说不上"
SALAD = "屏幕 效果 的 很 不 没有 好 多 太 和 但是 ， 比 喜欢 有 赠品 吗 给 赞 the lid good 7 😀 ："


def verdicts(text):
    return {(mention.aspect, mention.polarity) for mention in extract_mentions(text)}


def reviews(*texts):
    return pd.DataFrame({"user": range(len(texts)), "item": range(len(texts)), "text": texts})


@pytest.fixture
def without_segmenter(monkeypatch):
    monkeypatch.setitem(sys.modules, "rjieba", None)
    segmenter.cache_clear()


def test_negation_and_contrast():
    found = extract_mentions("屏幕不好，但是电池很耐用。")
    assert found == [("屏幕", "不好", -1), ("电池", "耐用", 1)]


@pytest.mark.parametrize(
    ("text", "praised", "faulted"),
    [
        ("屏幕很大，但是不够清晰", ["屏幕"], ["屏幕"]),
        ("房间很干净，就是隔音太差了", ["房间"], ["隔音"]),
        ("上菜速度太慢了", [], ["上菜速度"]),
        ("牛肉很嫩，汤有点咸，价格偏高", ["牛肉"], ["汤", "价格"]),
        ("印刷清晰，翻译得不怎么样", ["印刷"], ["翻译"]),
        ("袖子太长了", [], ["袖子"]),
        ("性价比太高了", ["性价比"], []),
        ("蚊虫太多，温度有些高", [], ["蚊虫", "温度"]),
        ("电话太多", [], ["电话"]),
        ("隔音实在不好", [], ["隔音"]),
        ("系统很卡，还要买sd卡", [], ["系统"]),
        ("价格便宜", ["价格"], []),
        ("价格好贵", [], ["价格"]),
        ("价格比实体店便宜很多", ["价格"], []),
        ("拍照效果没有想象中那么好", [], ["拍照效果"]),
        ("耗电很快", [], ["耗电"]),
        ("音质和做工都不错", ["音质", "做工"], []),
        ("质量没有问题", ["质量"], []),
        ("做工一点都不精致", [], ["做工"]),
        ("键盘不是不好用", ["键盘"], []),
        ("不喜欢这个颜色，喜欢它的手感", ["手感"], ["颜色"]),
        ("精美的包装", ["包装"], []),
        ("清洁能力：很好", ["清洁能力"], []),
        ("没有说明书，也没有异味，还送了赠品", ["异味", "赠品"], ["说明书"]),
        ("wifi很快", ["wifi"], []),
        ("物流快 包装差", ["物流"], ["包装"]),
        ("屏幕 不 是 很 清晰", [], ["屏幕"]),
        ("没有我以前的键盘好用", [], []),
        ("希望质量好。质量好吗？", [], []),
        ("东西很好，老婆很喜欢", [], []),
        ("The screen is great, 但是电池不行", ["screen"], ["电池"]),
    ],
)
def test_rules_of_chinese(text, praised, faulted):
    assert verdicts(text) == {(a, 1) for a in praised} | {(a, -1) for a in faulted}


def test_negating_any_plain_verdict_reverses_it():
    rng = random.Random(0)
    for _ in range(200):
        aspect = rng.choice(["屏幕", "服务态度", "拉链", "早餐", "保温效果"])
        opinion, sign = rng.choice([("好", 1), ("满意", 1), ("差", -1), ("糟糕", -1)])
        degree = rng.choice(["", "很", "非常", "特别"])
        negation = rng.choice(NEGATIONS.split())
        assert verdicts(aspect + degree + opinion) == {(aspect, sign)}
        assert verdicts(aspect + negation + opinion) == {(aspect, -sign)}


def test_word_salad_gives_well_formed_mentions_sentence_by_sentence():
    rng = random.Random(0)
    for _ in range(500):
        first, second = ("".join(rng.choices(SALAD.split(), k=rng.randrange(15))) for _ in "ab")
        mentions = extract_mentions(f"{first}。{second}")
        assert mentions == extract_mentions(first) + extract_mentions(second)
        assert all(m.aspect and m.opinion and m.polarity in (1, -1) for m in mentions)


@pytest.mark.parametrize("unit", ["好", "不", "屏幕", "屏幕和", "很好", "屏幕很好", "龘", "效果"])
def test_endless_sentences_take_little_time(unit):
    start = time.process_time()
    extract_mentions(unit * (20_000 // len(unit)))
    assert time.process_time() - start < 5  # quadratic time would be minutes


def test_a_corpus_may_mix_the_languages():
    texts = ["Great lid.", "快递很快，朋友很满意", "物流太慢", "The lids broke."]
    assert set(find_vocabulary(mine_aspects(reviews(*texts)))) == {"lid", "物流"}


def test_what_reviews_call_the_item_is_no_aspect():
    texts = [f"这款水壶用了{n}天" for n in range(4)]
    found = mine_aspects(reviews(*texts, "水壶不错，盖子很结实"))
    assert found["aspect"].tolist() == ["盖子"]


def test_the_shared_segmenter_learns_nothing_from_ours():
    extract_mentions("物流很给力")
    assert segmenter().has_word("点个赞") and not rjieba.has_word("点个赞")


def test_without_the_extra_the_error_says_what_to_install(without_segmenter):
    with pytest.raises(InputError, match="pip install rjieba"):
        mine_aspects(reviews("Great lid.", "Bad lid.", "屏幕不好"))
    with pytest.raises(InputError, match="pip install rjieba"):
        extract_mentions("屏幕不好")


def test_without_the_extra_one_stray_review_stops_nothing(without_segmenter, caplog):
    found = mine_aspects(reviews(*["The 小笼包 we had was great."] * 200, "屏幕不好"))
    assert len(found) == 200 and "Skipping 1 of 201 reviews" in caplog.text


def test_own_extractor_and_vocabulary_need_no_segmenter(without_segmenter):
    found = mine_aspects(reviews("快递", "物流"), extractor=lambda text: [(text, "快", 1)])
    assert find_vocabulary(found) == ["物流"]
