"""Evidence for merits, and the sentences that give the reasons."""

import io

import numpy as np
import pandas as pd
import pytest

import jaxrec
from jaxrec.methods.features import describe
from jaxrec.methods.parts import Part, tabulate
from jaxrec.model import explaining, reasons

REVIEWS = [
    ("ann", "a", "I bought it in May. The tone is warm. I gig a lot."),
    ("bo", "a", "=1+1 and the tone is warm! The case is flimsy."),
    ("cy", "a", "After a year, the tone is rich as ever. The case is flimsy."),
    ("di", "a", "The neck is great. The neck is fine. The neck is good."),
    ("ann", "b", "买了很久了。它的音色非常温暖。还会再来！"),
    ("bo", "b", "音色非常温暖，我和家里人都觉得很好！"),
    ("ed", "c", "The tone is warm. The neck is great."),
    ("cy", "c", "The tone is warm. The neck is good."),
]
OPINIONS = {"tone": "warm rich", "neck": "great fine good", "case": "flimsy", "音色": "温暖"}


def extractor(text):
    return [
        (aspect, opinion, -1 if opinion == "flimsy" else 1)
        for aspect, opinions in OPINIONS.items()
        for opinion in opinions.split()
        if aspect in text and opinion in text
    ]


@pytest.fixture(scope="module")
def reviews():
    table = pd.DataFrame(REVIEWS, columns=["user", "item", "text"])
    return jaxrec.read_feedback(reviews=table, extractor=extractor, vocabulary=list(OPINIONS))


@pytest.fixture(scope="module")
def quoting(reviews):
    return jaxrec.fit(jaxrec.FENMTF(epochs=5, quotations=True), reviews)


def test_a_merit_needs_two_people_and_comes_with_their_words(quoting, tmp_path):
    quoting.save(tmp_path / "model.npz")
    model = jaxrec.load(tmp_path / "model.npz")
    parts = model.explain("ed", "a").set_index("part")
    assert parts.contribution.sum() == pytest.approx(model.predict([("ed", "a")]).score[0])
    assert "neck" not in parts.index and parts.contribution["smaller reasons"] > 0
    columns = ["kind", "people", "opinions", "quotation"]
    assert parts.loc["tone", columns].tolist() == ["merit", 3, "warm, rich", "The tone is warm."]
    assert parts.loc["case", columns].tolist() == ["drawback", 2, "flimsy", "The case is flimsy."]
    assert model.explain("ann", "b").quotation[0] == "它的音色非常温暖。"
    assert model.recommend("ed", k=1, explain=True).reason[0] == (
        "Recommended because reviewers praise its tone (warm, rich), though some complain of its "
        "case (flimsy); one writes “The tone is warm”."
    )
    assert model.recommend(history=["b"], include_seen=True, k=1, explain="zh").reason[0] == (
        "推荐理由：评论者称赞它的音色（温暖）；有人写道“它的音色非常温暖”。"
    )


def test_sentences_of_reviews_are_stored_only_if_asked_for(reviews, quoting, tmp_path):
    for model in (quoting, jaxrec.fit(jaxrec.FENMTF(epochs=5), reviews)):
        model.save(tmp_path / "model.npz")
        held = b"".join(array.tobytes() for array in np.load(tmp_path / "model.npz").values())
        assert (b"The tone is warm" in held) == model.config.quotations
    aspects = reviews.with_ids(reviews.mentions)
    for config in (jaxrec.PENMTF(quotations=True), jaxrec.JPR(quotations=True)):
        with pytest.raises(jaxrec.InputError, match="sentences of --reviews"):
            jaxrec.fit(config, jaxrec.read_feedback(aspects=aspects))


def test_a_new_items_quotation_stays_text(quoting, run, tmp_path):
    text = "=A1 \x1b[2J{0} says the tone is rich"
    new = pd.DataFrame({"user": ["x", "y"], "item": "d", "text": text})
    grown = quoting.add_items(jaxrec.read_feedback(reviews=new, extractor=extractor))
    assert grown.explain("ed", "a").quotation[0] == "The tone is warm."
    grown.save(path := tmp_path / "model.npz")
    _, parts, _ = run("explain", model_file=path, user="ed", item="d")
    assert pd.read_csv(io.StringIO(parts)).quotation[0] == "'=A1 [2J{0} says the tone is rich"
    _, lists, _ = run("recommend", model_file=path, users="ed", explain=True)
    assert "one writes “=A1 [2J{0} says the tone is rich”." in lists
    assert "推荐理由" in run("recommend", model_file=path, users="ed", language="zh")[1]
    assert "en or zh" in run("recommend", model_file=path, language="fr")[2]


def test_a_review_that_says_both_is_not_quoted():
    texts = [
        "The tone is good. The tone is not good.",
        "To my ears the tone is good.",
        "Tone: good",
    ]
    table = pd.DataFrame({"user": list("abc"), "item": "a", "text": texts})

    def mine(text):
        return [("tone", "good", 1), *[("tone", "not good", -1)] * ("not" in text)]

    feedback = jaxrec.read_feedback(reviews=table, extractor=mine, vocabulary=["tone"])
    assert describe(feedback, quotations=True).evidence.quotations.texts.tolist() == ["", texts[1]]


def test_a_negligible_reason_is_folded_into_the_rest():
    merits = Part(np.array(["tone", "neck"]), np.array([0.5, 0.005]), "merit", np.zeros(2, int))
    parts = [merits, Part("smaller reasons", np.array([0.1])), Part("base", np.array([99.0]))]
    table = tabulate(parts, 1, baseline=["base"])
    assert table.part.tolist() == ["tone", "smaller reasons", "base"]
    np.testing.assert_allclose(table.contribution, [0.5, 0.105, 99])


@pytest.mark.parametrize(
    ("parts", "expected"),
    [
        ([("tone", 0.05, "merit"), ("popularity", 1, "rest")], "it is popular"),
        (
            [("free", 2, "rest"), ("jazz", 1, "attribute")],
            "people with your taste go for it, and it matches you on jazz",
        ),
        (
            [("7", 2, "because you once bought"), ("8", 3, "because you once bought")],
            "you once bought 8 and Dune",
        ),
        ([("7", 0.1, "because you saw"), ("other past items", 2, "rest")], "you saw Dune"),
    ],
)
def test_a_sentence_says_what_carries_the_score(parts, expected):
    table = tabulate([Part(name, np.array([size, -1.0]), kind) for name, size, kind in parts], 2)
    first, second = reasons.worded(table, 2, names={"7": "Dune"})
    assert first == f"Recommended because {expected}."
    assert "nothing that is known speaks for it" in second


@pytest.mark.parametrize(
    "config", [jaxrec.ItemKNN(), jaxrec.HOSVD(), None], ids=["knn", "hosvd", "jpr"]
)
def test_batches_give_what_single_explanations_do(config, model, halves, monkeypatch):
    model = jaxrec.fit(config, halves[0]) if config else model
    monkeypatch.setattr(explaining, "_PAST_ITEMS_AT_ONCE", 100)
    titles = {item: item.upper() for item in model.items}
    lists = model.recommend(model.users[:6], k=3, explain=True, item_table=titles)
    for user, item, reason in lists[["user", "item", "reason"]].to_numpy():
        alone = model.recommend(user, candidates=[item], explain=True, item_table=titles)
        assert alone.reason[0] == reason
        if "you liked" in reason:
            liked = model.explain(user, item).query("kind == 'because you liked'")
            assert titles[liked.part[liked.contribution.idxmax()]] in reason
    assert config is None or lists.reason.str.contains("you liked").any()


def test_a_stranger_is_told_that_items_are_popular(model):
    lists = model.recommend(history=[], k=2, explain=True)
    assert lists.reason.tolist() == ["Recommended because it is popular."] * 2
