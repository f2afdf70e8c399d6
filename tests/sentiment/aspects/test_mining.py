import subprocess
import sys

import numpy as np
import pandas as pd
import pytest

from jaxrec import read_feedback
from jaxrec.errors import InputError
from jaxrec.sentiment.aspects import mine_aspects

COLUMNS = ["user", "item", "aspect", "opinion", "polarity"]
CHINESE = "屏幕不好，但是电池很耐用。"
SPANISH = "La pantalla no es buena, pero la batería dura mucho."
GERMAN = "Der Bildschirm ist nicht gut, aber der Akku ist super."


def reviews(*texts):
    return pd.DataFrame({"user": "ann", "item": range(len(texts)), "text": list(texts)})


@pytest.mark.parametrize(
    "ids",
    [
        pd.Series(["007", "NA"]),
        pd.Series([9007199254740993, 7]),
        pd.Series([None, 7], dtype="Int32"),
        pd.Series(["b", "a"], dtype="category"),
    ],
)
def test_ids_pass_through(ids):
    texts = ["Great lid, bad handle.", "Nice color."]
    frame = pd.DataFrame({"user": ids, "item": ids, "text": texts}).set_axis([5, 5])
    mentions = mine_aspects(frame)
    assert list(mentions.columns) == COLUMNS
    for column in ("user", "item"):
        expected = ids.iloc[[0, 0, 1]].reset_index(drop=True).rename(column)
        pd.testing.assert_series_equal(mentions[column], expected)
    assert mentions["polarity"].tolist() == [1, -1, 1]


@pytest.mark.parametrize("texts", [(), (None, np.nan, "", " "), ("5/5", "👍", 10)])
@pytest.mark.parametrize("vocabulary", [None, ["lid"]])
def test_nothing_to_read_gives_an_empty_table(texts, vocabulary):
    mentions = mine_aspects(reviews(*texts), vocabulary=vocabulary)
    assert mentions.empty
    assert list(mentions.columns) == COLUMNS


def test_missing_column_is_named():
    with pytest.raises(InputError, match="text is missing"):
        mine_aspects(reviews("Good.").drop(columns="text"))


@pytest.mark.parametrize(
    "texts",
    [
        ["画面はきれいですが、電池の持ちがよくないです。"],
        [SPANISH],
        [GERMAN],
        ["Отличный звук"],
        ["L'écran n'est pas bon, mais la batterie est excellente."],
        ["Muy bueno", "Excelente producto", "Perfecto"],
        [SPANISH, GERMAN, "Great lid.", "", None],
    ],
)
def test_foreign_corpus_points_to_aspects(texts):
    with pytest.raises(InputError, match="`aspects`"):
        mine_aspects(reviews(*texts))


def test_a_few_foreign_reviews_are_skipped():
    mentions = mine_aspects(reviews("Great lid.", GERMAN, None, "Bad lid.", SPANISH, "It is fine."))
    assert mentions["item"].tolist() == [0, 3]


@pytest.mark.parametrize(
    "texts",
    [["ok"], ["Meh"], ["Gr8", "luv it", "A+++"], ["Awsome", "Thx", "Meh"], ["Nice ukelele"]],
)
def test_terse_english_is_read(texts):
    assert list(mine_aspects(reviews(*texts)).columns) == COLUMNS


def test_given_vocabulary_filters_and_renames():
    frame = reviews("The batteries are bad. Great lid. The touch screen is sharp.")
    mentions = mine_aspects(frame, vocabulary=["Battery", "screen"])
    assert mentions[["aspect", "polarity"]].to_numpy().tolist() == [["Battery", -1], ["screen", 1]]


def test_own_extractor_reads_any_language():
    def extractor(text):
        yield text[:2], text[2:4], np.int8(-1)

    mentions = mine_aspects(reviews(CHINESE, None), extractor=extractor)
    assert mentions.to_numpy().tolist() == [["ann", 0, "屏幕", "不好", -1]]


@pytest.mark.parametrize(
    "output",
    [
        None,
        "lid",
        ("lid", "good", 1),
        [("lid", 1)],
        [("lid", "good", 0)],
        [("lid", "good", 0.7)],
        [("lid", "good", "1")],
        [(" ", "good", 1)],
        [(3, "good", 1)],
    ],
)
def test_bad_extractor_output_names_the_review(output):
    with pytest.raises(InputError, match="for review 2"):
        mine_aspects(reviews("", "Good lid."), extractor=lambda text: output)


def test_extractor_must_be_callable():
    with pytest.raises(InputError, match="extractor must be a function"):
        mine_aspects(reviews("Good lid."), extractor="spacy")


KETTLES = [
    *(f"I use this kettle on day {day}, at this price, from my Acme." for day in range(4)),
    "Great kettle, good price, but the lid is flimsy and the Acme is noisy. Nice steel kettles.",
]


def test_what_reviews_call_the_item_is_no_aspect():
    assert mine_aspects(reviews(*KETTLES))["aspect"].tolist() == ["price", "lid"]


def test_one_review_does_not_make_a_name_however_often_it_is_repeated():
    found = mine_aspects(reviews(*[KETTLES[0] * 9] * 9, KETTLES[-1]))
    assert "kettle" in set(found["aspect"])


def test_a_part_that_is_seldom_pointed_at_stays_an_aspect():
    texts = [f"{'This' if n < 5 else 'The'} lid is {n} cm wide." for n in range(30)]
    assert mine_aspects(reviews(*texts, "Great lid."))["aspect"].tolist() == ["lid"]


def test_a_brand_is_known_by_its_capital():
    texts = [f"I bought {n} from Zorbex, with a lid." for n in range(4)]
    assert mine_aspects(reviews(*texts, "Great zorbex, nice lid."))["aspect"].tolist() == ["lid"]


def test_a_vocabulary_or_an_extractor_overrules_the_names():
    listed = read_feedback(reviews=reviews(*KETTLES), vocabulary=["kettle"]).mentions
    own = mine_aspects(reviews(*KETTLES), extractor=lambda text: [("kettle", "hot", 1)])
    assert (listed["aspect"].tolist(), len(own)) == (["kettle", "kettle"], len(KETTLES))


def test_import_loads_no_heavy_library():
    code = "import sys, jaxrec.sentiment.aspects; print(*sys.modules)"
    loaded = subprocess.check_output([sys.executable, "-c", code], text=True).split()
    assert not {"jax", "textblob", "nltk", "vaderSentiment", "rjieba"} & set(loaded)


def test_borrowed_words_do_not_make_a_review_foreign():
    mentions = mine_aspects(reviews("Delicious gnocchi, bruschetta and tiramisu"))
    assert mentions["aspect"].tolist() == ["gnocchi", "bruschetta", "tiramisu"]
