import numpy as np
import pandas as pd
import pytest
from scipy import sparse

from jaxrec import Feedback, InputError, k_core, k_fold, read_feedback, split


def pairs(feedback):
    """Every (user, item) that any row mentions, found without `seen`."""
    frames = [feedback.to_frame(kind) for kind in feedback.tables]
    columns = [(frame.user, frame[role]) for frame in frames for role in frame if "item" in role]
    return {pair for users, items in columns for pair in zip(users, items, strict=True)}


@pytest.fixture(scope="module")
def ratings(tables):
    return read_feedback(tables["ratings"])


@pytest.mark.parametrize("seed", range(3))
@pytest.mark.parametrize("by", ["random", "user", "last", "time"])
def test_no_pair_is_on_both_sides(tables, by, seed):
    texts = tables["ratings"].sample(900, replace=True, random_state=seed)[["user", "item"]]
    feedback = read_feedback(
        **tables, comments=texts.assign(text="👍"), reviews=texts.assign(text="")
    )
    train, test = split(feedback, by=by, seed=seed)
    assert pairs(test) and not pairs(train) & pairs(test)
    for kind in ("ratings", "comments", "reviews"):
        assert len(train.tables[kind]) + len(test.tables[kind]) == len(feedback.tables[kind])


def test_shares_and_seeds(ratings):
    assert len(split(ratings, 0.3)[1]) == 1200
    assert set(split(ratings, 0.2, by="user")[1].to_frame().user.value_counts()) == {5}
    assert split(ratings, 0.99, by="user")[0].shape[0] == 160
    first, again, other = (pairs(split(ratings, seed=seed)[1]) for seed in (1, 1, 2))
    assert first == again != other


def test_splits_by_time(ratings, tables):
    train, test = (side.to_frame() for side in split(ratings, 0.25, by="time"))
    assert train.timestamp.max() < test.timestamp.min() and len(test) == 1000
    latest = tables["ratings"].groupby("user").timestamp.max()
    assert (
        split(ratings, by="last")[1].to_frame().set_index("user").timestamp.to_dict()
        == latest.to_dict()
    )
    with pytest.raises(InputError, match="timestamp"):
        split(read_feedback(tables["ratings"].drop(columns="timestamp")), by="last")


@pytest.mark.parametrize("by", ["user", "last"])
def test_users_with_no_pair_or_one_hold_none_out(by):
    feedback = Feedback.from_sparse(sparse.csr_array([[0, 0], [1, 0], [1, 2], [0, 0]]))
    feedback.tables["ratings"]["timestamp"] = 5
    train, test = split(feedback, 0.99, by=by)
    assert (train.to_frame().user.tolist(), test.to_frame().user.tolist()) == (["1", "2"], ["2"])


def test_the_dates_of_aspects_are_not_read(tables):
    aspects = tables["ratings"][["user", "item"]].assign(aspect="a", polarity=1, date="?", time="?")
    assert len(split(read_feedback(tables["ratings"], aspects=aspects), by="last")[1]) == 2 * 160


def test_folds_test_each_pair_once(ratings):
    tested = [pair for _, test in k_fold(ratings, 3) for pair in pairs(test)]
    assert sorted(tested) == sorted(pairs(ratings))


@pytest.mark.parametrize("seed", range(3))
def test_k_core_agrees_with_plain_peeling(seed):
    rows = np.random.default_rng(seed).integers(60, size=(330, 2)).astype(str)
    rows = pd.DataFrame(rows, columns=["user", "item"]).drop_duplicates()
    feedback = read_feedback(rows)
    for _ in range(60):
        rows = rows[rows.user.map(rows.user.value_counts()) >= 4]
        rows = rows[rows.item.map(rows.item.value_counts()) >= 3]
    assert pairs(k_core(feedback, 4, item_k=3)) == set(map(tuple, rows.to_numpy()))
    with pytest.raises(InputError, match="Lower k"):
        k_core(feedback, 30)
