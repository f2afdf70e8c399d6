"""The field's files are read as they are published, and advice works when it is followed."""

import bz2
import json
import lzma
import re
import zipfile

import duckdb
import numpy as np
import pandas as pd
import pytest
import pyzstd
from scipy import io, sparse

import jaxrec
from jaxrec import InputError, read_feedback
from jaxrec.cli import options

CSV = "user,item,rating\n007,é,5\nb,x,1\n"
ROWS = [["007", "é", 5], ["b", "x", 1]]


@pytest.fixture
def saved(tmp_path):
    def save(content, name="file.txt"):
        (tmp_path / name).write_bytes(content.encode() if isinstance(content, str) else content)
        return tmp_path / name

    return save


def with_flags(kind, path, *flags):
    values = options.define(options.FEEDBACK)
    values(["", f"--{kind}={path}", *flags])
    return read_feedback(**options.sources_of(values), **options.reading_of(values))


def advice(kind, path, pattern=r"--columns=[\w.=,]+\w"):
    with pytest.raises(InputError) as error:
        read_feedback(**{kind: path})
    return re.search(pattern, str(error.value))[0]


def rows(feedback, kind="ratings"):
    return sorted(feedback.to_frame(kind).to_numpy().tolist())


def attributes(path, owner="item"):
    return sorted(read_feedback(**{f"{owner}_attributes": path}).attributes[owner].attribute)


@pytest.mark.parametrize(
    ("suffix", "pack"), [("xz", lzma.compress), ("bz2", bz2.compress), ("zst", pyzstd.compress)]
)
def test_compressed_files_and_damaged_ones(suffix, pack, saved):
    whole = pack((CSV + "".join(f"u{n},i,3\n" for n in range(50_000))).encode())
    assert rows(read_feedback(saved(whole, f"r.csv.{suffix}")))[:2] == ROWS
    with pytest.raises(InputError, match=suffix):
        read_feedback(saved(whole[: len(whole) * 9 // 10], f"r.csv.{suffix}"))


def test_a_zip_must_hold_one_table(tmp_path):
    with zipfile.ZipFile(path := tmp_path / "r.zip", "w") as archive:
        for name in ("../data/r.csv", "data/README.txt", "__MACOSX/._r.csv"):
            archive.writestr(name, CSV)
    assert rows(read_feedback(path)) == ROWS
    with zipfile.ZipFile(path, "a") as archive:
        archive.writestr("tags.csv", CSV)
    with pytest.raises(InputError, match=r"tags\.csv.*not one table"):
        read_feedback(path)


@pytest.mark.parametrize("encoding", ["utf-16-le", "utf-16-be"])
def test_a_byte_order_mark_names_utf_16(encoding, saved):
    assert rows(read_feedback(saved(("\ufeff" + CSV).encode(encoding)))) == ROWS


def test_matrices(tmp_path):
    matrix = sparse.coo_array(([5.0, 1.0, 2.0], ([0, 2, 2], [1, 0, 0])))
    io.mmwrite(tmp_path / "r.mtx", matrix)
    sparse.save_npz(tmp_path / "r.npz", matrix)
    assert rows(read_feedback(tmp_path / "r.mtx")) == [["1", "2", 5], ["3", "1", 3]]
    assert rows(read_feedback(tmp_path / "r.npz")) == [["0", "1", 5], ["2", "0", 3]]
    np.savez(tmp_path / "other.npz", x=[1])
    with pytest.raises(InputError, match="not a sparse matrix"):
        read_feedback(tmp_path / "other.npz")


@pytest.mark.parametrize("parting", ["PER_THREAD_OUTPUT", "PARTITION_BY user"])
def test_a_folder_of_parquet_parts(parting, tmp_path):
    table = "SELECT * FROM (VALUES ('007', 'é', 5), ('b', 'x', 1)) t(user, item, rating)"
    duckdb.sql(f"COPY ({table}) TO '{tmp_path / 'parts'}' (FORMAT parquet, {parting})")
    assert rows(read_feedback(tmp_path / "parts")) == ROWS


@pytest.mark.parametrize("text", ["0 1 2 3 4 7\n1 2\n2\n", "1 2\n0 1 2 3 4 7\n2\n"])
def test_adjacency_lists_must_be_named(text, saved):
    flag = advice("ratings", saved(text), r"--\S*layout=lists")
    expected = [["0", item] for item in "12347"] + [["1", "2"]]
    assert rows(with_flags("ratings", saved(text), flag)) == expected


@pytest.mark.parametrize(
    ("line", "places", "expected"),
    [
        ("1,11,9001,pv,1511544070", "12", ["1", "11"]),
        ("user_01\t2009-05-04T23:08:57Z\t\tBand\t\tSong", "14", ["user_01", "Band"]),
        ("4,-7.5,8.25,99,1.5,3.0", "14", ["4", "99"]),
        ("4,-7.5,8.25,99", "14", ["4", "99", 8.25]),
    ],
)
def test_an_implausible_file_without_a_header_needs_places(line, places, expected, saved):
    path = saved(line + "\n")
    with pytest.raises(InputError):
        read_feedback(path)
    flag = "--columns=ratings.user={},ratings.item={}".format(*places)
    assert rows(with_flags("ratings", path, flag)) == [expected]


def test_times_are_not_taken_for_ratings_and_no_name_is_ignored(saved):
    path = saved("1,2,1511544070\n")
    flag = advice("ratings", path, r"ratings.timestamp=\d")
    assert "rating" not in with_flags("ratings", path, f"--columns={flag}").tables["ratings"]
    with pytest.raises(InputError, match="no place"):
        read_feedback(path, header=False, columns={"user": "shopper"})


def test_taobaos_log_by_the_advice(saved):
    path = saved("1,11,9001,pv,1511544070\n1,12,9001,buy,1511544071\n")
    flag = advice("events", path).replace("=N", "={}").format(1, 2, 4) + ",events.timestamp=5"
    feedback = with_flags("events", path, flag, "--positive=buy")
    assert feedback.signals.signs.tolist() == [0, 1] and "timestamp" in feedback.tables["events"]


@pytest.mark.parametrize("header", ["", "thing,who,stars,when\n"])
def test_places_and_options_for_each_file(header, saved):
    ratings = saved(header + "B001,AUSER1,5.0,1365811200\n", "r.csv")
    tags = saved("item,tag\nB001,café\n".encode("cp1252"), "t.csv")
    flags = f"--item_attributes={tags}", "--item_attributes.encoding=cp1252"
    feedback = with_flags("ratings", ratings, "--columns=ratings.user=2,ratings.item=1", *flags)
    assert rows(feedback)[0][:3] == ["AUSER1", "B001", 5]
    assert feedback.attributes["item"].attribute.tolist() == ["café"]


@pytest.mark.parametrize(("mark", "cells"), [(",", ["1,234", "2.5"]), (".", ["1.234", "2,5"])])
def test_marks_for_thousands(mark, cells, saved):
    path = saved("user;item;plays\na;x;{}\nb;y;{}\n".format(*cells))
    assert read_feedback(path, thousands=mark).to_frame().rating.tolist() == [1234, 2.5]


def test_points_among_whole_counts_may_mark_thousands(saved):
    path = saved("user;item;plays\na;x;1.380\nb;y;49\n")
    with pytest.raises(InputError, match=r"'1.380' may have decimals.*--thousands"):
        read_feedback(path)
    assert read_feedback(path, thousands=".").to_frame().rating.tolist() == [1380, 49]
    assert read_feedback(path, thousands=",").to_frame().rating.tolist() == [1.38, 49]
    means = saved("user;item;rating\na;x;3.667\nb;y;4\n")
    assert read_feedback(means).to_frame().rating.tolist() == pytest.approx([3.667, 4])


@pytest.mark.parametrize(
    ("owner", "content", "expected"),
    [
        ("item", "1::Kité (1995)::Comedy|Drama", ["Comedy", "Drama"]),
        ("item", "1|Kité|01-Jan-1995||url|0|1" + "|0" * 16 + "|1", ["Action", "Western"]),
        ("user", "1::F::25::10::11111", ["age=25", "gender=F", "occupation=10"]),
        ("user", "1|24|M|artist|85711", ["age=24", "gender=M", "occupation=artist"]),
    ],
)
def test_movielens_descriptions(owner, content, expected, saved):
    assert attributes(saved(content.encode("latin-1") + b"\n"), owner) == expected


@pytest.mark.parametrize(
    ("name", "content", "expected"),
    [
        ("ml.item", "item_id:token\tclass:token_seq\n1\tComedy Drama", ["Comedy", "Drama"]),
        ("a.item", "item_id:token\tcategories:token_seq\n1\t'A, B', 'C'", ["A, B", "C"]),
        ("y.csv", 'business_id,categories\n1,"Food, Bars"', ["Bars", "Food"]),
        ("one.csv", 'item,attribute\n1,"Food, Bars"', ["Food, Bars"]),
        ("l.csv", 'item,genres\n1,"[""A, B"", ""C""]"', ["A, B", "C"]),
        ("y.json", {"business_id": 1, "attributes": {"a": 1}, "categories": "A, B"}, ["A", "B"]),
        ("a.jsonl", {"parent_asin": "1", "categories": ["A, B", "Toys"]}, ["A, B", "Toys"]),
        ("a.jsonl", {"asin": "1", "categories": [["A", "B"], ["A", "C"]]}, ["A", "B", "C"]),
    ],
)
def test_lists_in_a_cell(name, content, expected, saved):
    text = content if isinstance(content, str) else json.dumps(content)
    assert attributes(saved(text + "\n", name)) == expected


def test_lists_in_a_frames_cells():
    assert attributes(pd.DataFrame({"item": [1, 2, 3], "tags": [["a", "b"], [], None]})) == [
        "a",
        "b",
    ]


def test_arena_battles(saved):
    verdicts = "model_a", "model_b", "tie", "tie (bothbad)", "y"
    battles = ({"model_a": "x", "model_b": "y", "winner": w, "judge": "j1"} for w in verdicts)
    feedback = read_feedback(comparisons=saved("\n".join(map(json.dumps, battles)), "b.jsonl"))
    assert feedback.items.tolist() == ["x", "y"]
    assert feedback.to_frame("comparisons").label.tolist() == [1, 0, 0.5, 0.5, 0]


@pytest.mark.parametrize("name", ["weight", "margin"])
def test_a_heavy_comparison_outweighs_two_light_ones(name):
    table = pd.DataFrame(
        {"user": "u", "winner": list("abb"), "loser": list("baa"), name: [9, 1, 1]}
    )
    for given, is_a_better in ((table, True), (table.drop(columns=name), False)):
        feedback = read_feedback(comparisons=given)
        assert (np.diff(feedback.signals.filled_grades) < 0) == is_a_better
        best = jaxrec.fit(jaxrec.CPR.paper(rank=2), feedback).recommend(include_seen=True).item[0]
        assert (best == "a") == is_a_better


def test_a_signed_margin_names_the_winner():
    table = pd.DataFrame({"user": "u", "item_a": "a", "item_b": "b", "margin": [-6, 0, 2]})
    found = read_feedback(comparisons=table).to_frame("comparisons")
    assert (found.label.tolist(), found.weight.tolist()) == ([0, 0.5, 1], [1.5, 1, 0.5])


def test_ranked_lists_in_three_forms(saved):
    expected = [[u, a, b, 1] for u in "12" for a, b in ("12", "31", "32")]
    table = pd.DataFrame({"user": list("111222"), "item": list("123") * 2, "rank": [2, 3, 1] * 2})
    for source, layout in (
        (saved("# TITLE: a, b\n2: 3,1,2\n", "votes.soc"), "table"),
        (saved("1 3 1 2\n2 3 1 2\n"), "lists"),
        (table, "table"),
    ):
        assert rows(read_feedback(comparisons=source, layout=layout), "comparisons") == expected
    tied = read_feedback(comparisons=saved("1: {1,2}\n", "votes.toi"))
    assert rows(tied, "comparisons") == [["1", "1", "2", 0.5]]


def test_advice_names_every_missing_column_of_its_own_file(saved):
    path = saved("谁,什么,话\n甲,乙,丙\n")
    flag = advice("comments", path).replace("NAME", "{}").format("谁", "什么", "话")
    assert rows(with_flags("comments", path, flag), "comments") == [["甲", "乙", "丙"]]
    assert len(read_feedback(comments=saved("用户,商品,评论\n甲,乙,丙\n"))) == 1


def test_amazons_two_ids_are_asked_about(saved):
    path = saved(json.dumps({"user_id": "u", "asin": "a", "parent_asin": "p"}), "r.jsonl")
    flag = advice("ratings", path).replace("NAME", "parent_asin")
    assert rows(with_flags("ratings", path, flag)) == [["u", "p"]]
