import csv
import dataclasses
import io
import logging
import time

import numpy as np
import pandas as pd
import pytest
from scipy import sparse

from jaxrec import Feedback, InputError, k_fold, read_feedback
from jaxrec.data.fingerprint import fingerprint


def frame(columns, *rows):
    return pd.DataFrame(rows, columns=columns.split())


def signs_of(values, **options):
    ratings = pd.DataFrame({"user": "u", "item": range(len(values)), "rating": values})
    return read_feedback(ratings, **options).signals.signs.tolist()


def test_numbers_name_the_same_ids_as_text():
    ratings = pd.DataFrame({"user": [7.0, 8.0], "item": pd.Series([7, "7"], dtype=object)})
    feedback = read_feedback(ratings)
    assert (feedback.users.tolist(), feedback.items.tolist()) == (["7", "8"], ["7"])


@pytest.mark.parametrize("gap", [np.nan, None, ""])
def test_a_missing_id_names_its_row(gap):
    with pytest.raises(InputError, match="row b: the item is missing"):
        read_feedback(pd.DataFrame({"user": 1, "item": [7.0, gap]}, index=["a", "b"]))


def test_both_ways_to_write_an_accent_are_one_id():
    assert read_feedback(frame("user item", ("Zo\xeb", 1), ("Zoe\u0308", 2))).shape == (1, 2)


def test_a_heap_of_accents_takes_little_time():
    heap, start = "e" + "\u0301\u0316" * 200_000, time.process_time()
    feedback = read_feedback(comments=frame("user item text", (heap, 1, heap + "👍")))
    assert feedback.pair_sentiment.sentiment.tolist() == [1]
    assert time.process_time() - start < 10  # Quadratic time would be minutes.


@pytest.mark.parametrize("cell", [[1], {"a": 1}, 10**400, 1j, b"x"], ids=type)
def test_a_cell_that_is_no_number_is_refused(cell):
    with pytest.raises(InputError, match="rating"):
        read_feedback(
            pd.DataFrame({"user": 1, "item": 1, "rating": pd.Series([cell], dtype=object)})
        )


def test_ids_that_floats_have_spoilt_are_refused():
    with pytest.raises(InputError, match="lost digits"):
        read_feedback(pd.DataFrame({"user": [9007199254740993.0], "item": 1}))


@pytest.mark.parametrize(
    ("times", "rating"),
    [
        (None, 5),
        ([9, 8], 1),
        ([8, 8], 5),
        (["2024-02-01", "2024-01-02T10:00:00Z"], 1),
        (["01/02/2024", "13/01/2024"], 1),
        (["Feb 1, 2024", "2 January 2024"], 1),
        (pd.to_datetime(["2024-02-01", "2024-01-02"]), 1),
    ],
)
def test_the_latest_rating_stands(times, rating):
    ratings = frame("user item rating", ("u", "a", 1), ("u", "a", 5))
    feedback = read_feedback(ratings if times is None else ratings.assign(timestamp=times))
    assert (feedback.to_frame().rating.tolist(), feedback.repeats) == ([rating], 1)


def test_the_latest_signed_event_stands_and_the_rest_rank_between():
    rows = [("a", "apply"), ("a", "delete"), ("a", "view"), ("b", "view"), ("c", "Ａpply")]
    events = frame("item action", *rows).assign(user="u")
    feedback = read_feedback(events=events, positive="apply", negative=["delete"])
    signals = feedback.signals
    assert (signals.signs.tolist(), signals.grades.tolist()) == ([-1, 0, 1], [0, 0.5, 1])
    assert feedback.repeats == 1
    with pytest.raises(InputError, match=r"--positive.*'view'"):
        _ = read_feedback(events=events).signals


def test_comments_are_signed_by_the_mean_of_their_emoji():
    rows = [("a", "😍"), ("a", "😡"), ("b", "nice 👍"), ("c", "👎"), ("d", None)]
    comments = frame("item text", *rows).assign(user="u")
    assert read_feedback(comments=comments).signals.signs.tolist() == [0, 1, -1, 0]
    own = read_feedback(comments=comments, lexicon={"👎": 1})
    assert own.signals.signs.tolist() == [0, 0, 1, 0]


def test_reviews_bring_their_ratings():
    reviews = frame("reviewerID asin reviewText overall", ("u", "a", "The screen is great.", 2))
    feedback = read_feedback(reviews=reviews)
    assert feedback.to_frame("ratings").rating.tolist() == [2]
    assert feedback.with_ids(feedback.mentions).iloc[0].tolist() == ["u", "a", "screen", "great", 1]


def test_a_review_may_lack_its_rating():
    reviews = frame("user item text rating", ("u", "a", "", 2), ("u", "b", "", None))
    assert [len(table) for table in read_feedback(reviews=reviews).tables.values()] == [1, 2]


def test_folds_mine_each_review_once_and_keep_only_their_own():
    mined = []

    def extractor(text):
        mined.append(text)
        return [(text, "good", 1)]

    reviews = frame("user item text", *((n, n, f"aspect {n}") for n in range(9)))
    for train, _ in k_fold(read_feedback(reviews=reviews, extractor=extractor), 3):
        assert train.settled().mentions.aspect.tolist() == train.to_frame("reviews").text.tolist()
    assert sorted(mined) == reviews.text.tolist()


def test_a_table_of_another_kind_is_seen_and_has_no_grade():
    feedback = read_feedback(frame("user item rating", ("u", "a", 5), ("v", "b", 1)))
    past = pd.DataFrame({"user": [0], "item": [1]}, dtype=np.int32)
    signals = dataclasses.replace(feedback, tables={**feedback.tables, "seen": past}).signals
    np.testing.assert_equal([signals.grades, signals.signs], [[1, np.nan, 0], [1, 0, -1]])


def test_narrow_storage_changes_no_value_and_no_fingerprint():
    ratings = frame("user item rating timestamp", ("u", "a", 3.5, 9.0), ("u", "b", 0.1, 2.0**40))
    whole, half = read_feedback(ratings), read_feedback(ratings[:1])
    assert whole.to_frame().to_numpy().tolist() == ratings.to_numpy().tolist()
    assert half.tables["ratings"].memory_usage(index=False).sum() == 16
    assert fingerprint(half) == fingerprint(whole.select({"ratings": np.array([True, False])}))


def test_described_items_join_the_catalogue():
    long = frame("movieId genres", ("a", "war|drama"), ("b", "drama"))
    wide = frame("item war drama", ("a", 1, 1), ("b", 0, 1))
    for attributes in (long, wide):
        feedback = read_feedback(frame("user item", ("u", "a")), item_attributes=attributes)
        assert feedback.with_described().items.tolist() == ["a", "b"]
        found = sorted(map(tuple, feedback.attributes["item"].to_numpy()))
        assert found == [("a", "drama", 1), ("a", "war", 1), ("b", "drama", 1)]


def test_contradictions_are_kept_and_self_comparisons_refused():
    pairs = frame("user winner loser", ("u", "a", "b"), ("u", "b", "a"), ("u", "a", "a"))
    assert len(read_feedback(comparisons=pairs[:2])) == 2
    with pytest.raises(InputError, match="row 2: an item is compared with itself"):
        read_feedback(comparisons=pairs)
    with pytest.raises(InputError, match="row 0: a label"):
        read_feedback(comparisons=frame("user item_a item_b label", ("u", "a", "b", -1)))


def test_the_top_quarter_of_the_scale_is_relevant():
    assert signs_of([1, 2, 3, 4, 5]) == [-1, -1, -1, 1, 1]
    assert signs_of([-10, 0, 4.9, 5, 10]) == [-1, -1, -1, 1, 1]
    assert signs_of([0, 20, 55, 80, 100]) == [-1, -1, -1, 1, 1]
    assert signs_of([0, 1]) == [-1, 1]
    assert signs_of([3, 3]) == [1, 1]
    assert signs_of([3, 4], scale=(1, 5)) == signs_of([2, 3], relevant_from=3) == [-1, 1]
    with pytest.raises(InputError, match="row 1: the rating is outside"):
        signs_of([3, 99], scale=(1, 5))


@pytest.mark.parametrize(
    "plays", [[1, 2, 40, 350_000], [1] * 40 + [2] * 9 + [3, 17], [1] * 40 + [2] * 9 + [3]]
)
def test_counts_are_all_relevant_and_the_log_says_so(plays, caplog):
    with caplog.at_level(logging.INFO):
        assert set(signs_of(plays)) == {1}
    assert "counts" in caplog.text


def test_sparse_input_keeps_zeros_and_empty_rows():
    matrix = sparse.coo_array(([0.0, 2.0, 5.0], ([0, 2, 2], [1, 0, 0])), shape=(3, 2))
    feedback = Feedback.from_sparse(matrix, items=["a", "b"])
    assert (feedback.shape, feedback.repeats) == ((3, 2), 1)
    assert feedback.to_frame().to_numpy().tolist() == [["0", "b", 0], ["2", "a", 7]]


@pytest.mark.parametrize("seed", range(16))
def test_any_ids_survive_any_layout_of_a_file(tmp_path, seed):
    rng = np.random.default_rng(seed)
    letters = [*"ab07,;|\"'#\\:=映é😀", "NA", "a b", "a\nb"] if seed % 2 else [*"0017-"]
    rows = [["".join(rng.choice(letters, 3)) for _ in range(3)] for _ in range(40)]
    text = io.StringIO(newline="")
    text.write(rng.choice(["", "\ufeff", "\n", 'A "title\r\n\r\n']))
    dialect = {"delimiter": rng.choice([*",;\t|"]), "quoting": int(rng.integers(2))}
    ends = ["\r\n"] if seed % 4 < 2 else ["\n", "\r\n", "\n\n", "\n \n"]
    for row in [["note", "winner", "user", "loser"], *([*row, "z"] for row in rows)]:
        csv.writer(text, lineterminator=rng.choice(ends), **dialect).writerow(row)
    (tmp_path / "r.csv").write_bytes(text.getvalue().encode())
    read = read_feedback(comparisons=tmp_path / "r.csv").to_frame("comparisons")
    assert read[["item_a", "user"]].to_numpy().tolist() == [row[1:] for row in rows]


@pytest.mark.parametrize("seed", range(5))
def test_positions_repeats_and_signals_agree_with_a_dictionary(seed):
    rng = np.random.default_rng(seed)
    ids = rng.choice(["1", "2", "10", "007", "7", "a", "B", "é"], (2, 90))
    numbers = {"rating": rng.integers(1, 6, 90), "timestamp": rng.permutation(90)}
    ratings = pd.DataFrame({"user": ids[0], "item": ids[1], **numbers})
    latest = {(r.user, r.item): r.rating for r in ratings.sort_values("timestamp").itertuples()}
    feedback = read_feedback(ratings, scale=(1, 5))
    users, items, grades = (getattr(feedback.signals, n) for n in ("users", "items", "grades"))
    pairs = zip(feedback.users[users], feedback.items[items], strict=True)
    assert dict(zip(pairs, 1 + 4 * grades, strict=True)) == latest
    assert feedback.users.tolist() == ["1", "2", "7", "10", "007", "B", "a", "é"]
    assert (feedback.repeats, feedback.seen.has_canonical_format) == (90 - len(latest), True)
    shuffled = read_feedback(ratings.sample(frac=1, random_state=seed), scale=(1, 5))
    assert fingerprint(shuffled) == fingerprint(feedback)
