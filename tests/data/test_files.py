"""A file as people save it reads as the clean one does, or is refused with the cause."""

import gzip
import logging
import os

import duckdb
import pandas as pd
import pytest

from jaxrec import InputError, read_feedback
from jaxrec.data.io.reading import read_any_kind, read_candidates

CLEAN = [["1", "007", 3.5], ["2", "7", 5.0]]
SAME_AS_CLEAN = {
    "comma": "user,item,rating\n1,007,3.5\n2,7,5\n",
    "tab, no header": "1\t007\t3.5\t881250949\n2\t7\t5\t881250950\n",
    "double colon": "1::007::3.5::9\n2::7::5::9\n",
    "spaces": "1 007 3.5\n2 7 5\n",
    "pipe": "user|item|rating\n1|007|3.5\n2|7|5",
    "decimal commas": "user;item;rating\n1;007;3,5\n2;7;5,0\n",
    "decimal commas, no header": "1;007;3,5\n2;7;5,0\n",
    "mark and CRLF": "\ufeffuser,item,rating\r\n1,007,3.5\r\n2,7,5\r\n",
    "mixed line ends": "user,item,rating\r\n1,007,3.5\n2,7,5\r\n",
    "no-break spaces": "user,item,rating\n1,007\xa0,3.5\n2,7,5\n",
    "old Mac": "user,item,rating\r1,007,3.5\r2,7,5\r",
    "other spellings": "Stars,Movie ID,userId\n3.5,007,1\n5,7,2\n",
    "RecBole": "user_id:token\titem_id:token\trating:float\n1\t007\t3.5\n2\t7\t5\n",
    "title": "User item ratings\n\nuser,item,rating\n1,007,3.5\n2,7,5\n",
    "title, CRLF": "Export,,\r\n,,\r\n\r\nuser,item,rating\r\n1,007,3.5\r\n2,7,5\r\n",
    "blank rows": "\nuser,item,rating\n1,007,3.5\n\n,,\n  \n2,7,5\n\n",
    "padding": "user, item, rating\n1, 007 , 3.5\n2, 7, 5\n",
    "index and notes": ',user,item,rating,note\n0,1,007,3.5,"a,\nb"\n1,2,7,5,#it\'s\n',
    "bad unused dates": "user,item,rating,date\n1,007,3.5,soon\n2,7,5,\n",
    "header again": "user,item,rating\n1,007,3.5\n\ufeffuser,item,rating\n2,7,5\n",
    "ids saved as floats": "user,item,rating\n1.0,007,3.5\n2.0,7,5\n",
    "full-width digits": "user,item,rating\n1,007,３．５\n2,7,5\n",
    "quote in the title": 'Top 12" records, "best of\nuser,item,rating\n1,007,3.5\n2,7,5\n',
    "one lone CR": "\nuser,item,rating\r1,007,3.5\n2,7,5\n",
    "stray bytes, unused": "note,user,item,rating\ncaf\udce9,1,007,3.5\n,2,7,5\n",
    "spaces and quotes": 'note user item rating\nx 1 007 3.5\n"a, b" 2 7 5\n',
    "separators in notes": "1,007,3.5,a; b; c\n2,7,5,d\n",
    "name beside id": "user,user_id,item,rating\nann,1,007,3.5\nbo,2,7,5\n",
}


def rows(path, **options):
    return read_feedback(path, **options).to_frame()[["user", "item", "rating"]].to_numpy().tolist()


def saved(folder, text, name="ratings.csv", encoding="utf-8"):
    (folder / name).write_bytes(text.encode(encoding, "surrogateescape"))
    return folder / name


@pytest.mark.parametrize("text", SAME_AS_CLEAN.values(), ids=SAME_AS_CLEAN)
def test_text_layouts(tmp_path, text):
    assert rows(saved(tmp_path, text)) == CLEAN


@pytest.mark.parametrize("name", ["r.csv.gz", "r.jsonl", "r.json.gz", "r.parquet", "r.xlsx"])
def test_containers(tmp_path, name):
    frame, path = (
        pd.DataFrame(CLEAN, columns=["user", "item", "rating"], dtype=object),
        tmp_path / name,
    )
    frame.loc[0, "item"] = " 007\xa0"
    if "json" in name:
        frame.to_json(path, orient="records", lines=True)
    elif "parquet" in name:
        duckdb.from_df(frame).write_parquet(str(path))
    elif "xlsx" in name:
        frame.to_excel(path, startrow=2)
    else:
        frame.to_csv(path, index=False)
    assert rows(path) == CLEAN


def test_json_ids_stay_as_written(tmp_path):
    text = '{"user": 9007199254740993, "item": "2024-1-2", "rating": 1}\n'
    assert rows(saved(tmp_path, text, "r.jsonl")) == [["9007199254740993", "2024-1-2", 1]]


@pytest.mark.parametrize("name", ["g[1].csv", "g*.csv", "it's.csv", "g?.csv"])
def test_names_are_literal(tmp_path, name):
    (folder := tmp_path / "user=9").mkdir()
    saved(folder, "user,item,rating\nx,y,1\n", "g1.csv")
    text = "user,item,it's [1]*\n1,007,3.5\n2,7,5\n"
    assert rows(saved(folder, text, name), columns={"rating": "it's [1]*"}) == CLEAN


@pytest.mark.parametrize("encoding", ["cp1252", "utf-16-le"])
@pytest.mark.parametrize("plain_rows", [0, 5000])
def test_other_encodings_need_naming(tmp_path, encoding, plain_rows):
    text = "user,item,rating\n" + "a,b,1\n" * plain_rows + "zoë,café,4\n"
    path = saved(tmp_path, text, encoding=encoding)
    with pytest.raises(InputError, match="--encoding"):
        read_feedback(path)
    assert rows(path, encoding=encoding)[-1] == ["zoë", "café", 4]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("", "empty"),
        ("user,item,rating\na,b,1\nc,d,2,9\n", "line 3"),
        ("1,2\n1,3,4\n2,3,5\n", "line 2"),
        ('user,item\na,"b\nc,d\n', "line 2 opens a quote"),
        ("user,item,rating\na,b,1\n,d,2\n", "row 2: the user is missing"),
        ("user,item,rating\na,b,good\n", "row 1: the rating 'good'"),
        ("user,item,rating\na,b,inf\n", "row 1"),
        ('user,item,rating\na,b,"1,234"\n', "'1,234'"),
        ('user,item,rating\na,b,"0,5"\na,c,1.234\n', "'1.234' may have decimals"),
        ('user,item\na,"b" side\n', "line 2.*--quotes=false"),
        ("user,item\na,caf\udce9\n", "--encoding"),
        ("note,user,item\nx,a,caf\udce9\n", "--encoding"),
        ("who,what\nann,dune\n", "--columns"),
        ("who,what,2024\n1,2,3\n", "header=false"),
        ("user,item,date\na,b,Mon 01/02/2024\na,b,Tue 02/01/2024\n", "--day_first"),
        ("ann,dune\nbo,emma\n", "header=false"),
        ("0,1,2\n5,6,1\n", "header=false"),
        ("user,movie_id,product_id\na,b,c\n", "'movie_id' or 'product_id'"),
        ("user,item,date\na,b,01/02/2024\na,b,02/01/2024\n", "--day_first"),
    ],
)
def test_refusals_name_the_file_and_the_cause(tmp_path, text, message):
    with pytest.raises(InputError, match=rf"ratings\.csv.*{message}"):
        read_feedback(saved(tmp_path, text))


def test_missing_and_cut_off_files(tmp_path):
    whole = gzip.compress(b"user,item\n" + b"".join(b"%d,%d\n" % (n, n * n) for n in range(50_000)))
    (tmp_path / "cut.csv.gz").write_bytes(whole[: len(whole) // 2])
    (tmp_path / "junk.xlsx").write_text("no")
    (tmp_path / "junk.parquet").write_text("no")
    (tmp_path / "junk.zip").write_text("user,item\n")
    for name in ("cut.csv.gz", "absent.csv", "junk.zip", "junk.xlsx", "junk.parquet", ""):
        with pytest.raises(InputError, match=name or tmp_path.name):
            read_feedback(tmp_path / name)


def test_options_settle_what_is_ambiguous(tmp_path):
    assert rows(saved(tmp_path, "0,1,2\n5,6,1\n"), header=False)[0] == ["0", "1", 2]
    path = saved(tmp_path, "who,what,rating\n1,007,3.5\n2,7,5\n")
    for columns in ({"ratings": {"user": "who", "item": "what"}}, {"who": "user", "what": "item"}):
        assert rows(path, columns=columns) == CLEAN
    path = saved(tmp_path, "user,item,rating,date\na,b,1,01/02/2024\na,b,2,02/01/2024\n")
    assert [rows(path, day_first=first)[0][2] for first in (True, False)] == [1, 2]


def test_more_options_settle_what_is_ambiguous(tmp_path):
    path = saved(tmp_path, 'user\titem\trating\n1\t"A" side\t3\n')
    assert rows(path, quotes=False) == [["1", '"A" side', 3]]
    path = saved(tmp_path, "user,item,rating,date,time\na,b,1,9,1\na,b,2,8,2\n")
    with pytest.raises(InputError, match=r"'date' or 'time'.*--columns=ratings.timestamp"):
        read_feedback(path)
    assert rows(path, columns={"timestamp": "date"}) == [["a", "b", 1]]
    assert rows(path, columns={"timestamp": None}) == [["a", "b", 2]]
    path = saved(tmp_path, "user,item,rating,date\na,b,1,13/01/2024\na,b,2,01/02/2024\n")
    with pytest.raises(InputError, match="cannot read '13/01/2024'"):
        read_feedback(path, day_first=False)


@pytest.mark.parametrize(
    ("late", "expected"),
    [
        ("007,2,2.5,2024-01-02 00:00:00", ["007", "2", 2.5]),
        ('1,9007199254740993,"2,5",2 Jan 2024', ["1", "9007199254740993", 2.5]),
        ("+1,2.0,0.1,2024-01-02T02:00:00+02:00", ["+1", "2.0", 0.1]),
    ],
)
def test_a_late_cell_is_read_as_an_early_one_would_be(tmp_path, late, expected):
    early = "".join(f"{n},1,4,2024-01-01\n" for n in range(3000))
    frame = read_feedback(saved(tmp_path, f"user,item,rating,date\n{early}{late}\n")).to_frame()
    assert frame.iloc[0].tolist() == ["0", "1", 4, 1_704_067_200]
    assert frame.iloc[-1].tolist() == [*expected, 1_704_153_600]


@pytest.mark.parametrize("text", [",item\n0,a b\n", "item,\na b,\n", '"","Item ID"\n"1","a b"\n'])
def test_one_wanted_column_among_others(tmp_path, text):
    assert read_candidates(saved(tmp_path, text)).item.tolist() == ["a b"]


@pytest.mark.parametrize(
    ("text", "said"),
    [
        ("1,2\nuser,item\n3,4\n", "header is line 2; 1 above"),
        ("user,item\n3,4\nuser,item\n", "1 rows repeat the header"),
        ("user,item,spend\n3,4,9\n,,9\n", "1 rows are empty"),
    ],
)
def test_no_row_is_left_out_in_silence(tmp_path, caplog, text, said):
    with caplog.at_level(logging.INFO):
        assert len(read_feedback(saved(tmp_path, text))) == 1
    assert said in caplog.text


def test_further_sheets_are_not_left_out_in_silence(tmp_path, caplog):
    with pd.ExcelWriter(tmp_path / "r.xlsx") as book:
        for name in ("May", "June"):
            pd.DataFrame({"user": [name], "item": 1}).to_excel(book, sheet_name=name)
    assert read_feedback(tmp_path / "r.xlsx").users.tolist() == ["May"]
    assert "June" in caplog.text


@pytest.mark.skipif(not hasattr(os, "mkfifo"), reason="needs named pipes")
def test_a_pipe_is_refused_before_it_is_half_read(tmp_path):
    os.mkfifo(tmp_path / "pipe")
    with pytest.raises(InputError, match="Save it to a file"):
        read_feedback(tmp_path / "pipe")


@pytest.mark.parametrize(
    ("name", "start", "unit", "count", "end", "message"),
    [
        ("r.csv", "a,b,", "x", 40_000_000, "\n", "40.0 MB"),
        ("r.csv", 'a,b,"', "x\n", 2_000_000, "", "opens a quote"),
        ("r.csv", "a,b,", "映", 2_100_000, "\n", "a line runs to 2.1 MB"),
        ("r.jsonl", '{"user": 1, "item": 1, "text": "', "x", 3_000_000, '"}', "row 1.*3.0 MB"),
        ("r.jsonl", '{"user": 1, "item": 1, "text": "', "x", 40_000_000, '"}', "one record"),
    ],
)
def test_a_huge_cell_is_refused(tmp_path, name, start, unit, count, end, message):
    above = "user,item,text\n" + "a,b,c\n" * 30 if name == "r.csv" else ""
    with pytest.raises(InputError, match=f"{message}.*limit.* 2 MB"):
        read_feedback(comments=saved(tmp_path, above + start + unit * count + end, name))


def test_a_long_cell_within_the_limit_is_whole(tmp_path):
    text = "a, b\n" * 380_000 + "end"
    path = saved(tmp_path, f'user,item,text\n1,2,"{text}"\n3,4,x\n')
    assert read_feedback(comments=path).to_frame("comments").text.tolist() == [text, "x"]


def test_attributes_as_people_keep_them(tmp_path, caplog):
    def read(text, name="items.csv"):
        feedback = read_feedback(item_attributes=saved(tmp_path, text, name))
        return feedback.attributes["item"].to_numpy().tolist()

    assert read("item,title,value\na,Dune,2\n") == [["a", "value", 2]]
    assert "title" in caplog.text
    listed = read('{"item": "a", "genres": ["war", "drama"]}', "items.jsonl")
    assert listed == [["a", "war", 1], ["a", "drama", 1]]
    with pytest.raises(InputError, match="row 3: it is the total"):
        read("item,war\na,1\nb,2\nTotal,3\n")
    with pytest.raises(InputError, match="header=false"):
        read("a,1,0\nb,0,1\n")


def test_a_lexicon_with_decimal_commas_and_notes(tmp_path):
    path = saved(tmp_path, "Emoji;Label;note;note\n👍;0,5;a;b\n😡;−1;;\n", "lexicon.csv")
    comments = pd.DataFrame({"user": [1], "item": 1, "text": "👍"})
    assert read_feedback(comments=comments, lexicon=path).rating_scale.lexicon == {
        "👍": 0.5,
        "😡": -1,
    }


@pytest.mark.parametrize("separator", [",", ", ", ";", "\t"])
def test_both_sentires_layouts(tmp_path, separator):
    cornac = "bo,x\nann,x,screen:sharp:1,price:high:-1\n,,\n".replace(",", separator)
    mter = "ann,x,4.0,0:1 1:-1,\nbo,x,2.0,\n".replace(",", separator)
    cornac, mter = saved(tmp_path, cornac, "cornac.txt"), saved(tmp_path, mter, "phones.entry")
    saved(tmp_path, "0=screen=9\n1=price=4\n", "phones.featuremap")
    for path in (cornac, mter):
        mentions = read_feedback(aspects=path).to_frame("aspects")
        assert mentions[["aspect", "polarity"]].to_numpy().tolist() == [
            ["screen", 1],
            ["price", -1],
        ]
    assert read_feedback(aspects=mter).to_frame("ratings").rating.tolist() == [4, 2]


@pytest.mark.real_data
def test_movielens_as_published(real_data):
    published = read_feedback(real_data / "movielens" / "u.data.gz")
    assert (published.shape, len(published)) == ((943, 1682), 100_000)
    assert published.to_frame().equals(
        read_feedback(real_data / "movielens" / "100k.csv.gz").to_frame()
    )


@pytest.mark.parametrize(
    ("text", "trained_on", "kind"),
    [
        ("user,item,vote\n1,2,1\n", ["ratings"], "ratings"),
        ("user,item,vote\n1,2,1\n", ["events"], "events"),
        ("user,item,text\n1,2,ok\n", ["ratings"], "ratings"),
        ("user,item,text\n1,2,ok\n", ["ratings", "comments"], "comments"),
        ("user,winner,loser\n1,2,3\n", ["ratings"], "comparisons"),
        ("user,item\n1,2\n", ["comparisons"], "ratings"),
        ("1,2,3\n", ["comparisons"], "comparisons"),
    ],
)
def test_a_history_is_read_as_the_kind_that_fits(tmp_path, text, trained_on, kind):
    assert list(read_any_kind(saved(tmp_path, text), trained_on).tables) == [kind]


def test_a_bad_history_is_refused_as_its_own_kind(tmp_path):
    with pytest.raises(InputError, match="row 1: the action is missing"):
        read_any_kind(saved(tmp_path, "user,item,action\n1,2,\n"), ["events"])


@pytest.mark.parametrize("given", [{}, {"scale": (1, 5)}])
def test_a_trained_threshold_outlives_a_repeated_scale(tmp_path, given):
    path = saved(tmp_path, "user,item,rating\na,b,1\nc,d,5\n")
    trained = read_feedback(path, relevant_from=3).settled().rating_scale
    assert read_feedback(path, **given).settled(trained).rating_scale.relevant_from == 3
