import io
from pathlib import Path

import pandas as pd
import pytest

from jaxrec.errors import InputError
from jaxrec.sentiment.emoji import lexicon_from_table

RANKING = Path(__file__).parents[3] / "shared" / "data" / "emoji" / "Emoji_Sentiment_Data_v1.0.csv"
WIDE = "emoji,ann,bo,cy 😍,1,1,1 😡,-1,-1,-1 👍,1,1,0 👎,-1,,-1 🚌,0,0,0 🚲,0,0,. 😅,1,0,"
MODES = {"😍": 1, "😡": -1, "👍": 1, "👎": -1, "🚌": 0, "🚲": 0, "😅": 0}


@pytest.fixture(params=[{}, {"dtype": str, "keep_default_na": False}], ids=["typed", "text"])
def table(request):
    return lambda rows: pd.read_csv(io.StringIO(rows.replace(" ", "\n")), **request.param)


def test_sentiments(table):
    rows = "Sentiment,note,EMOJI +1,a,❤\ufe0f 1.0,b,❤ -0.5,c,:bug: Neutral,d,[Smile]"
    assert lexicon_from_table(table(rows)) == {"❤": 1, "🐛": -0.5, "[smile]": 0}


def test_counts_allow_for_the_positive_lean(table):
    rows = (
        "Emoji,Negative,Neutral,Positive "
        "😍,5,15,80 😢,38,22,40 🚌,2,95,3 🚲,0,0,2 ─,0,50,0 👍,0,0,3 👍🏽,0,0,3"
    )
    assert lexicon_from_table(table(rows)) == {"😍": 1, "😢": -1, "🚌": 0, "👍": 1}


def test_raters_in_columns_or_rows(table):
    wide = table(WIDE)
    assert lexicon_from_table(wide) == MODES
    assert lexicon_from_table(wide.melt("emoji", var_name="rater", value_name="label")) == MODES


def test_alpha_must_exceed_the_minimum(table):
    raters = table("emoji,ann,bo 😍,1,1 🚌,0,0 👍,1,0")  # Alpha is 1 - 5 / 9.
    with pytest.raises(InputError, match=r"alpha is 0\.444.*min_alpha"):
        lexicon_from_table(raters)
    with pytest.raises(InputError, match="agree too little"):
        lexicon_from_table(raters, min_alpha=4 / 9)
    assert lexicon_from_table(raters, min_alpha=0.4) == {"😍": 1, "🚌": 0, "👍": 0}


@pytest.mark.parametrize(
    ("rows", "message"),
    [
        ("face,sentiment 😍,1", "columns are"),
        ("emoji,score 😍,1", "columns are"),
        ("emoji,sentiment,label 😍,1,1", "once each"),
        ("emoji,sentiment", "no emoji"),
        ("emoji,negative,neutral,positive", "no emoji"),
        ("emoji,sentiment 😍,1 😡,5", "row 2.*from -1 to 1"),
        ("emoji,sentiment 😍,1 😡,", "row 2.*empty"),
        ("emoji,sentiment 😍😍,1", "row 1.*one emoji"),
        ("emoji,sentiment ,1", "row 1.*one emoji"),
        ("emoji,sentiment 👍,1 👍🏽,-1", "row 2.*another sentiment"),
        ("emoji,negative,neutral,positive 😍,1,many,3", "row 1.*count"),
        ("emoji,rater,label 😍,ann,1 😍,ann,1", "two raters"),
        ("emoji,rater,label 😍,ann,1 😍,ann,0", "row 2.*same rater"),
        ("emoji,ann,bo", "two raters"),
        ("emoji,ann,bo 😍,1,yes", "row 1, column 'bo'"),
    ],
)
def test_mistakes_are_named(table, rows, message):
    with pytest.raises(InputError, match=message):
        lexicon_from_table(table(rows))


@pytest.mark.real_data
@pytest.mark.skipif(not RANKING.exists(), reason="the Emoji Sentiment Ranking is absent")
def test_the_emoji_sentiment_ranking():
    lexicon = lexicon_from_table(pd.read_csv(RANKING, dtype=str))
    assert [lexicon[emoji] for emoji in "😭😢😡😂😍❤"] == [-1, -1, -1, 1, 1, 1]
