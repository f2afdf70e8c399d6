"""A file as people save it reads as the clean one does, or is refused with the cause."""

import gzip

import duckdb
import pandas as pd
import pytest

from jaxrec import InputError, read_feedback
from jaxrec.data.reading import read_any_kind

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
    "name beside id": "user,user_id,item,rating\nann,1,007,3.5\nbo,2,7,5\n",
}


def rows(path, **options):
    return read_feedback(path, **options).to_frame()[["user", "item", "rating"]].to_numpy().tolist()


def saved(folder, text, name="ratings.csv", encoding="utf-8"):
    (folder / name).write_bytes(text.encode(encoding))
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


@pytest.mark.parametrize("encoding", ["cp1252", "utf-16"])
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
        ('user,item\na,"b\nc,d\n', "row 1 opens a quote"),
        ("user,item,rating\na,b,1\n,d,2\n", "row 2: the user is missing"),
        ("user,item,rating\na,b,good\n", "row 1: the rating 'good'"),
        ("user,item,rating\na,b,inf\n", "row 1"),
        ('user,item,rating\na,b,"1,234"\n', "'1,234'"),
        ("who,what\nann,dune\n", "--columns"),
        ("ann,dune\nbo,emma\n", "--header=false"),
        ("0,1,2\n5,6,1\n", "--header=false"),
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
    for name in ("cut.csv.gz", "absent.csv", "junk.xlsx", "junk.parquet", ""):
        with pytest.raises(InputError, match=name or tmp_path.name):
            read_feedback(tmp_path / name)


def test_options_settle_what_is_ambiguous(tmp_path):
    assert rows(saved(tmp_path, "0,1,2\n5,6,1\n"), header=False)[0] == ["0", "1", 2]
    path = saved(tmp_path, "who,what,rating\n1,007,3.5\n2,7,5\n")
    for columns in ({"ratings": {"user": "who", "item": "what"}}, {"who": "user", "what": "item"}):
        assert rows(path, columns=columns) == CLEAN
    path = saved(tmp_path, "user,item,rating,date\na,b,1,01/02/2024\na,b,2,02/01/2024\n")
    assert [rows(path, day_first=first)[0][2] for first in (True, False)] == [1, 2]


def test_both_sentires_layouts(tmp_path):
    cornac = saved(tmp_path, "ann,x,screen:sharp:1,price:high:-1\nbo,x\n", "cornac.txt")
    mter = saved(tmp_path, "ann,x,4.0,0:1 1:-1\nbo,x,2.0,\n", "phones.entry")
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


@pytest.mark.parametrize("given", [{}, {"scale": (1, 5)}])
def test_a_trained_threshold_outlives_a_repeated_scale(tmp_path, given):
    path = saved(tmp_path, "user,item,rating\na,b,1\nc,d,5\n")
    trained = read_feedback(path, relevant_from=3).settled().rubric
    assert read_feedback(path, **given).settled(trained).rubric.relevant_from == 3
