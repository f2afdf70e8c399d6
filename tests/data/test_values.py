"""Ratings and counts are read by their bulk, and a reading that is in doubt is refused."""

import numpy as np
import pandas as pd
import pytest
from scipy import sparse

import jaxrec
from jaxrec import Feedback, InputError, read_feedback
from jaxrec.data.grades import unpack
from jaxrec.data.rating_scale import RatingScale
from jaxrec.model.archive import opened
from jaxrec.model.migrations import from_version_2
from tests.model.save_models import FOLDER

STARS = [1, 2, 3, 4, 5] * 20
PLAYS = np.ceil(300 ** np.linspace(0, 1, 200) ** 3).tolist()


def of(values, name="rating", **options):
    table = pd.DataFrame(
        {"user": np.arange(len(values)) % 7, "item": range(len(values)), name: values}
    )
    return read_feedback(table, **options)


def relevant(values, **options):
    feedback = of(values, **options)
    return feedback.signals.signs[feedback.locate(feedback.tables["ratings"])] > 0


@pytest.mark.parametrize("stray", [6, 7, 10, 99, 9999, 0, -1, -99])
def test_one_stray_rating_changes_no_other(stray):
    assert relevant([*STARS, stray])[:100].tolist() == [star >= 4 for star in STARS]
    assert of([*STARS, stray]).settled().rating_scale.scale == (1, 5)


@pytest.mark.parametrize("seed", range(20))
def test_no_one_row_decides_what_the_others_mean(seed):
    rng = np.random.default_rng(seed)
    values = [
        rng.choice([2, 3, 4, 5], 300),
        rng.integers(1, 11, 300),
        rng.integers(1, 11, 300) / 2,
        rng.integers(-1, 2, 300),
        np.ceil(rng.pareto(0.7, 300)),
    ][seed % 5]
    for stray in (-50, -1, 0, 1, 12, 1e6):
        assert (relevant([*values, stray])[:300] == relevant(values)).all()


@pytest.mark.parametrize("strays", [[7, 7], [99, 99, 10]])
def test_a_few_strays_above_a_gap_change_no_other(strays):
    assert relevant([*STARS, *strays])[:100].sum() == 40


def test_a_stray_rating_does_not_move_predicted_ratings():
    model = jaxrec.fit(jaxrec.NMF(rank=2, target="rating"), of([*STARS, 9999]))
    assert model.predict([("?", "?")]).score[0] == pytest.approx(3, abs=0.05)


@pytest.mark.parametrize(("code", "times"), [(0, 400), (-1, 30)], ids=["a crowd", "a gap"])
def test_a_code_below_the_scale_prompts_and_both_answers_work(code, times):
    values = [*range(1, 11)] * 20 + [code] * times
    with pytest.raises(InputError, match=rf"--unrated={code}\b.*--scale={code},10"):
        of(values).settled()
    assert of(values, scale=(code, 10)).settled().rating_scale.scale == (code, 10)
    feedback = of(values, unrated=code)
    assert feedback.settled().rating_scale.scale == (1, 10) and feedback.seen.nnz == len(values)
    assert np.isnan(feedback.signals.grades).sum() == (feedback.signals.signs == 0).sum() == times


def test_unrated_rows_are_no_ratings_to_fit_or_to_test(tmp_path):
    model = jaxrec.fit(jaxrec.NMF(rank=2, target="rating"), of(STARS + [0] * 300, unrated=0))
    model.save(tmp_path / "model")
    assert model.predict([("?", "?")]).score[0] == pytest.approx(3)
    test = pd.DataFrame({"user": 1, "item": [0, 2], "rating": [3, 0]})
    figures = jaxrec.evaluate(jaxrec.load(tmp_path / "model"), read_feedback(test))
    assert figures["rmse"] == pytest.approx(abs(model.predict(test).score[0] - 3), abs=1e-5)


def test_a_scale_that_starts_at_zero_is_not_in_doubt():
    assert of([0, 1, 2, 3, 4] * 20).settled().rating_scale.scale == (0, 4)


@pytest.mark.parametrize("config", [jaxrec.Popularity(), jaxrec.JPR(rank=4), jaxrec.EASE()])
def test_a_count_of_zero_is_no_like(config):
    clicks = pd.DataFrame({"user": list("uvwx"), "item": list("aaab"), "clicks": [0, 0, 0, 9]})
    model = jaxrec.fit(config, read_feedback(clicks))
    assert model.recommend(history=[], k=1).item[0] == "b"


def test_counts_add_up():
    rows = [("a", 24), ("a", 24), ("a", 1), ("b", 6), ("b", -6)]
    feedback = read_feedback(pd.DataFrame(rows, columns=["item", "quantity"]).assign(user="u"))
    assert feedback.to_frame().rating.tolist() == [49, 0]
    assert feedback.signals.signs.tolist() == [1, -1]
    unnamed = pd.concat([of(PLAYS).to_frame()] * 2)
    assert read_feedback(unnamed).to_frame().rating.sum() == 2 * sum(PLAYS)
    assert read_feedback(unnamed, counts=False).to_frame().rating.sum() == sum(PLAYS)


def test_one_negative_count_leaves_them_counts():
    assert relevant([*PLAYS, -1]).tolist() == [True] * 200 + [False]


def test_a_cell_that_is_stored_three_times_is_their_sum():
    matrix = sparse.coo_array(([1.0, 2.0, 4.0, 3.0], ([0, 0, 0, 1], [1, 1, 1, 0])))
    assert Feedback.from_sparse(matrix).to_frame().rating.tolist() == [7, 3]
    clicks = sparse.coo_array((np.ones(4), matrix.coords))
    assert Feedback.from_sparse(clicks).signals.signs.tolist() == [1, 1]


def test_later_counts_are_graded_as_in_training():
    model = jaxrec.fit(jaxrec.ALS(rank=4), of(PLAYS, "plays"))
    rows = pd.DataFrame({"user": ["x", "x", "y"], "item": [0, 1, 2], "plays": [1, 2, 1000]})
    alone, together = (model.recommend("x", history=history) for history in (rows[:2], rows))
    np.testing.assert_allclose(alone.score, together.score, atol=1e-5)
    later = jaxrec.fit(model.config, read_feedback(rows[:1]), start_from=model)
    grade = unpack(later.graded()[[later.users.get_loc("x")]].data)[0]
    assert grade == pytest.approx(0.5 + 0.5 * np.log(2) / np.log1p(PLAYS[-2]), abs=0.01)


def test_an_earlier_model_of_counts_keeps_its_reading():
    with opened(FOLDER / "popularity.v1.npz", "model", "format_version", 1) as (header, arrays):
        header["rubric"] |= {"counts": True, "scale": None, "relevant_from": None}
    reading = RatingScale(**from_version_2(header, arrays)[0]["rating_scale"])
    values = np.array([0.0, 3.0])
    grades, signs = reading.settled(values).judge_ratings(values)
    assert (grades.tolist(), signs.tolist()) == ([0.5, 1], [1, 1])


def test_a_split_by_time_never_leaves_a_side_empty():
    rows = pd.DataFrame({"user": "u", "item": range(5), "timestamp": [1, 2, 3, 4, 4]})
    assert jaxrec.split(read_feedback(rows), by="time")[1].items.tolist() == ["3", "4"]
    with pytest.raises(InputError, match="one side empty"):
        jaxrec.split(read_feedback(rows.assign(timestamp=1)), by="time")


def test_times_of_day_alone_are_refused_and_the_advice_works():
    days, times = ["2024-01-01", "2024-01-02", "2024-01-03"], ["23:00", "12:00", "01:00"]
    rows = pd.DataFrame({"user": "u", "item": list("abc"), "day": days, "time": times})
    with pytest.raises(InputError, match="--columns=timestamp=NAME"):
        jaxrec.split(read_feedback(rows), by="last")
    _, test = jaxrec.split(read_feedback(rows, columns={"timestamp": "day"}), by="last")
    assert test.items.tolist() == ["c"]
