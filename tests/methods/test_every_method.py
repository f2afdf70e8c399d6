"""What every method owes its users, whatever its mathematics."""

import dataclasses
import hashlib
import subprocess
import sys
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from scipy import sparse

import jaxrec
from jaxrec.data.signals import Signals
from jaxrec.methods.registry import METHODS
from jaxrec.model.flattening import flatten
from jaxrec.retrieval import host
from jaxrec.retrieval.index import index_items
from jaxrec.retrieval.top_k import top_k

IDS = ["007", "7", "NA", "null", "9007199254740993", "映画", "a,b"]
CONFIGS = {name: method() for name, method in METHODS.items()}
CONFIGS |= {f"{name} paper": METHODS[name].paper() for name in ("jpr", "pe_nmtf", "hosvd")}
DESCRIBED = "pe_nmtf", "fe_nmtf", "content_knn"


def described(config, feedback):
    """Some methods need a description of the items."""
    if config.name not in DESCRIBED:
        return feedback
    tags = pd.DataFrame({"item": feedback.items, "attribute": np.arange(len(feedback.items)) % 3})
    return dataclasses.replace(
        feedback, attributes=jaxrec.read_feedback(item_attributes=tags).attributes
    )


# CPR and PUSH run JPR's code with a weight of 0.
PARAMS = [
    pytest.param(config, id=name, marks=[pytest.mark.slow] * (name in ("cpr", "push")))
    for name, config in CONFIGS.items()
]


@pytest.fixture(scope="module", params=PARAMS)
def config(request):
    return request.param


def bits(model):
    arrays = flatten("", model.scorer).values()
    return hashlib.sha256(b"".join(array.tobytes() for array in arrays)).hexdigest()


def triangle(config):
    """User n has rated the first n + 1 items. The last likes them all, and the first none."""
    rng = np.random.default_rng(0)
    rows = [(user, item, rng.integers(1, 6)) for n, user in enumerate(IDS) for item in IDS[: n + 1]]
    ratings = pd.DataFrame(rows, columns=["user", "item", "rating"])
    ratings["rating"] = ratings.rating.mask(ratings.user == IDS[0], 1).mask(
        ratings.user == IDS[-1], 5
    )
    contradiction = [(IDS[1], IDS[0], IDS[2]), (IDS[1], IDS[2], IDS[0])]
    compared = pd.DataFrame(contradiction, columns=["user", "winner", "loser"])
    return described(config, jaxrec.read_feedback(ratings, comparisons=compared))


@pytest.fixture(scope="module")
def train(config):
    return triangle(config)


@pytest.fixture(scope="module")
def fitted(config, train):
    return jaxrec.fit(config, train)


def test_lists_hold_just_the_unseen_items_as_given(fitted):
    lists = fitted.recommend(k=50)
    expected = {user: set(IDS[n + 1 :]) for n, user in enumerate(IDS[:-1])}
    expected[IDS[1]].remove(IDS[2])
    assert lists.groupby("user").item.agg(set).to_dict() == expected
    np.testing.assert_allclose(fitted.predict(lists).score, lists.score, rtol=1e-3, atol=1e-4)


def test_the_host_and_the_devices_give_the_same_scores(fitted):
    users, items = np.indices((len(IDS) + 1,) * 2).reshape(2, -1) - 1
    index, on_host = index_items(fitted.scorer), host.score_pairs(fitted.scorer, users, items)
    close = {"rtol": 1e-4, "atol": 1e-5 * abs(on_host).max()}
    np.testing.assert_allclose(index.score_pairs(users, items), on_host, **close)
    everyone = np.arange(len(IDS))
    expected = host.top_k(fitted.scorer, everyone, 3, fitted.seen, None, None)
    np.testing.assert_allclose(top_k(index, everyone, 3, fitted.seen)[1], expected[1], **close)
    one, two = fitted.recommend(IDS[0]), fitted.recommend(IDS[:1])
    pd.testing.assert_frame_equal(one, two)


def test_unknown_ids_get_finite_scores(fitted):
    assert np.isfinite(fitted.predict([("?", "7"), ("7", "?"), ("?", "?")]).score).all()


def test_a_saved_model_does_all_that_it_did(fitted, tmp_path):
    fitted.save(tmp_path / "model.npz")
    loaded = jaxrec.load(tmp_path / "model.npz")
    assert sorted(loaded.items) == sorted(loaded.users) == sorted(IDS)
    for ask in (
        lambda model: model.recommend(),
        lambda model: model.recommend(history=IDS[:2]),
        lambda model: model.similar_items(IDS),
    ):
        assert len(ask(fitted)) and ask(loaded).equals(ask(fitted))


def test_new_users_move_no_one_and_start_from_popularity(fitted, train):
    before, lists = fitted.recommend(), fitted.recommend(history=IDS[:2])
    assert set(lists.item) == set(IDS[2:]) and fitted.recommend().equals(before)
    likes = train.to_frame().query("rating >= 4").item.value_counts()
    assert likes[fitted.recommend(history=[], k=1).item[0]] == likes.max()


def test_explanations_add_up_in_one_set_of_columns(fitted):
    score, parts = fitted.predict([("7", "a,b")]).score[0], fitted.explain("7", "a,b")
    assert parts.contribution.sum() == pytest.approx(score, rel=1e-3, abs=1e-4)
    assert parts.columns.tolist() == [
        "part",
        "kind",
        "contribution",
        "praise",
        "complaints",
        "people",
        "opinions",
        "quotation",
    ]
    assert (
        fitted.recommend(k=2, explain=True).reason.str.fullmatch(r"(Recommended|Listed) .+\.").all()
    )
    past = parts[parts.kind.str.startswith("because")]
    assert set(past.part) <= set(IDS[:3]) and not set(parts.part) - set(past.part) & set(IDS)


def test_a_fit_works_out_the_signals_once(config, monkeypatch):
    calls, judge = [], Signals.of
    monkeypatch.setattr(Signals, "of", lambda *given: calls.append(1) or judge(*given))
    jaxrec.fit(config.with_fallbacks(), triangle(config))
    assert len(calls) == 1


@pytest.fixture(scope="module")
def bits_elsewhere():
    script = """from tests.methods.test_every_method import CONFIGS, bits, jaxrec, triangle
for config in CONFIGS.values():
    print(bits(jaxrec.fit(config, triangle(config))))"""
    root = Path(__file__).parents[2]
    lines = subprocess.check_output([sys.executable, "-c", script], cwd=root, text=True).split()
    return dict(zip(CONFIGS.values(), lines, strict=True))


@pytest.mark.slow
def test_one_seed_gives_the_same_bits_in_another_process(config, fitted, bits_elsewhere):
    assert bits(fitted) == bits_elsewhere[config]


def test_a_wild_rate_is_named(config, train):
    if not hasattr(config, "learning_rate"):
        pytest.skip("it has no learning rate")
    # The NMTF family's other solvers have no use for a rate.
    stepping = {"solver": "optax"} if hasattr(config, "solver") else {}
    wild = dataclasses.replace(config, learning_rate=1e30, **stepping)
    with pytest.raises(jaxrec.DivergenceError, match=r"epoch \d+\. Lower learning_rate"):
        jaxrec.fit(wild, train)


@pytest.mark.parametrize(
    "matrix", [[[3.0]], np.eye(11, 10)], ids=["one rating", "identity and an empty row"]
)
def test_degenerate_data_gives_finite_scores(config, matrix):
    if config.name == "bradley_terry":
        pytest.skip("it learns from comparisons alone")
    config = dataclasses.replace(config, rank=15) if hasattr(config, "rank") else config
    feedback = jaxrec.Feedback.from_sparse(sparse.csr_array(matrix))
    lists = jaxrec.fit(config, described(config, feedback)).recommend(include_seen=True)
    assert len(lists) == np.size(matrix) and np.isfinite(lists.score).all()


def test_two_and_two_epochs_give_the_bits_of_four(config, train, tmp_path):
    if not hasattr(config, "epochs"):
        pytest.skip("it has no epochs")
    two, four = (dataclasses.replace(config, epochs=n) for n in (2, 4))
    jaxrec.fit(two, train, checkpoint=tmp_path / "run")
    resumed = jaxrec.fit(four, train, checkpoint=tmp_path / "run", resume=True)
    unbroken = jaxrec.fit(four, train)
    assert bits(resumed) == bits(unbroken) and resumed.loss_history.equals(unbroken.loss_history)


def test_unknown_ids_are_named_or_counted(fitted):
    with pytest.raises(jaxrec.InputError, match=r"'nobody'.*history"):
        fitted.recommend("nobody")
    test = pd.DataFrame({"user": ["7", "7", "?"], "item": ["a,b", "?", "7"], "rating": 5})
    assert jaxrec.evaluate(fitted, jaxrec.read_feedback(test))["unknown_rows"] == 2


def test_the_later_of_two_ratings_stands(config, train, fitted):
    ratings = train.to_frame()
    earlier = ratings.assign(rating=6 - ratings.rating)
    both = jaxrec.read_feedback(
        pd.concat([earlier, ratings]), comparisons=train.to_frame("comparisons")
    )
    assert both.repeats == len(ratings)
    assert bits(jaxrec.fit(config, described(config, both))) == bits(fitted)


SCALES = {
    "-10 to 10": lambda stars: 5 * (stars - 3),
    "plays": lambda stars: np.round(350_000 ** (stars / 5) ** 3),
}


@pytest.mark.parametrize("scale", SCALES)
@pytest.mark.slow
def test_other_scales_rank_sensibly(config, scale, tables):
    if config.name in ("bradley_terry", "biases"):
        pytest.skip("it learns nothing of what users choose")
    if config.name in ("cpr", "push"):
        pytest.skip("it reads a scale as jpr does")
    config = config.with_fallbacks()
    ratings = tables["ratings"].assign(rating=lambda table: SCALES[scale](table.rating))
    train, test = jaxrec.split(jaxrec.read_feedback(ratings))
    genres = pd.DataFrame({"item": train.items, "attribute": train.items.str.split().str[-1]})
    if config.name in DESCRIBED:
        train = jaxrec.read_feedback(train.to_frame(), item_attributes=genres)
    figures = jaxrec.evaluate(jaxrec.fit(config, train), test)
    shuffled = np.random.default_rng(0).random((len(train.items), 1))
    chance = jaxrec.evaluate(
        jaxrec.Model.from_factors(train, np.ones((len(train.users), 1)), shuffled), test
    )
    assert (train.settled().rating_scale.counts) == (scale == "plays")
    assert figures["ndcg@10"] > 1.5 * chance["ndcg@10"]
