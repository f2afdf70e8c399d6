import logging

import numpy as np
import pandas as pd
import pytest
from scipy import sparse

from jaxrec import Feedback, InputError, read_feedback
from jaxrec.data.signals import read_signals


def frame(columns, *rows):
    return pd.DataFrame(rows, columns=columns.split())


def signs_of(values, **options):
    ratings = pd.DataFrame({"user": "u", "item": range(len(values)), "rating": values})
    return read_signals(read_feedback(ratings, **options)).signs.tolist()


def test_numbers_name_the_same_ids_as_text():
    ratings = pd.DataFrame({"user": [7.0, 8.0], "item": pd.Series([7, "7"], dtype=object)})
    feedback = read_feedback(ratings)
    assert (feedback.users.tolist(), feedback.items.tolist()) == (["7", "8"], ["7"])


@pytest.mark.parametrize("gap", [np.nan, None, ""])
def test_a_missing_id_names_its_row(gap):
    with pytest.raises(InputError, match="row b: the item is missing"):
        read_feedback(pd.DataFrame({"user": 1, "item": [7.0, gap]}, index=["a", "b"]))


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
    rows = [("a", "apply"), ("a", "delete"), ("a", "view"), ("b", "view"), ("c", "Apply")]
    events = frame("item action", *rows).assign(user="u")
    feedback = read_feedback(events=events, positive="apply", negative=["delete"])
    signals = read_signals(feedback)
    assert (signals.signs.tolist(), signals.grades.tolist()) == ([-1, 0, 1], [0, 0.5, 1])
    assert feedback.repeats == 1
    with pytest.raises(InputError, match=r"--positive.*'view'"):
        read_signals(read_feedback(events=events))


def test_comments_are_signed_by_the_mean_of_their_emoji():
    rows = [("a", "😍"), ("a", "😡"), ("b", "nice 👍"), ("c", "👎"), ("d", None)]
    comments = frame("item text", *rows).assign(user="u")
    assert read_signals(read_feedback(comments=comments)).signs.tolist() == [0, 1, -1, 0]
    own = read_feedback(comments=comments, lexicon={"👎": 1})
    assert read_signals(own).signs.tolist() == [0, 0, 1, 0]


def test_reviews_bring_their_ratings():
    reviews = frame("reviewerID asin reviewText overall", ("u", "a", "The screen is great.", 2))
    feedback = read_feedback(reviews=reviews)
    assert feedback.to_frame("ratings").rating.tolist() == [2]
    assert feedback.with_ids(feedback.mentions).iloc[0].tolist() == ["u", "a", "screen", "great", 1]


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


@pytest.mark.parametrize("plays", [[1, 2, 40, 350_000], [1] * 40 + [2] * 9 + [3, 17]])
def test_counts_are_all_relevant_and_the_log_says_so(plays, caplog):
    with caplog.at_level(logging.INFO):
        assert set(signs_of(plays)) == {1}
    assert "counts" in caplog.text


def test_sparse_input_keeps_zeros_and_empty_rows():
    matrix = sparse.coo_array(([0.0, 2.0, 5.0], ([0, 2, 2], [1, 0, 0])), shape=(3, 2))
    feedback = Feedback.from_sparse(matrix, items=["a", "b"])
    assert (feedback.shape, feedback.repeats) == ((3, 2), 1)
    assert feedback.to_frame().to_numpy().tolist() == [["0", "b", 0], ["2", "a", 5]]


@pytest.mark.parametrize("seed", range(5))
def test_any_ids_survive_a_file(tmp_path, seed):
    rng = np.random.default_rng(seed)
    letters = [*"ab07,;|\"'#\\:=映é😀", "NA", "a b"]
    ids = {role: ["".join(rng.choice(letters, 3)) for _ in range(40)] for role in ("user", "item")}
    ratings = pd.DataFrame(ids).drop_duplicates()
    ratings.to_csv(tmp_path / "r.csv", index=False, sep=",;\t|,"[seed])
    assert (
        read_feedback(tmp_path / "r.csv").to_frame().to_numpy().tolist()
        == ratings.to_numpy().tolist()
    )
