import dataclasses

import numpy as np
import optax
import pandas as pd
import pytest

import jaxrec
from jaxrec import BPR, CPR, JPR, PUSH, evaluate, fit, read_feedback


@pytest.fixture(scope="module")
def popular(halves):
    return evaluate(fit(jaxrec.Popularity(), halves[0]), halves[1])


@pytest.mark.parametrize("config", [JPR(), CPR(), PUSH(), BPR()], ids=lambda config: config.name)
def test_defaults_beat_popularity(config, halves, popular):
    assert evaluate(fit(config, halves[0]), halves[1])["ndcg@10"] > 1.5 * popular["ndcg@10"]


@pytest.mark.parametrize("method", [JPR, CPR, PUSH])
def test_paper_orders_rated_items(method, halves, popular):
    figures = evaluate(fit(method.paper(), halves[0]), halves[1])
    assert figures["pair_accuracy"] > popular["pair_accuracy"]


@pytest.mark.parametrize("kind", ["comparisons", "events"])
def test_each_kind_of_feedback_teaches_alone(kind, halves, popular):
    ratings = halves[0].to_frame()
    actions = ratings.rating.map({1: "hide", 2: "hide", 3: "view", 4: "buy", 5: "buy"})
    sources = {
        "comparisons": {"comparisons": halves[0].to_frame("comparisons")},
        "events": {"events": ratings.assign(action=actions), "positive": "buy", "negative": "hide"},
    }
    test = read_feedback(halves[1].to_frame(), scale=(1, 5))
    model = fit(JPR(rank=16), read_feedback(**sources[kind]))
    assert evaluate(model, test)["ndcg@10"] > 1.5 * popular["ndcg@10"]


@pytest.mark.parametrize("how", ["by name", "given"])
def test_any_optax_optimizer(how, halves):
    config = JPR(rank=8, choice_weight=0, learning_rate=0.02)
    if how == "given":
        model = fit(config, halves[0], optimizer=optax.chain(optax.clip(1), optax.lion(0.005)))
    else:
        model = fit(dataclasses.replace(config, optimizer="adam"), halves[0])
    assert model.loss_history.loss.iloc[-1] < 0.85 * model.loss_history.loss.iloc[0]


def test_paper_is_stable_on_a_heavy_user(tables):
    stars = np.random.default_rng(0).integers(1, 6, 6000)
    heavy = pd.DataFrame({"user": "heavy", "item": range(6000), "rating": stars})
    model = fit(JPR.paper(), read_feedback(pd.concat([tables["ratings"], heavy])))
    scores = model.predict(heavy).score
    assert scores[stars >= 4].mean() > scores[stars < 4].mean()
    assert model.loss_history.push.iloc[-1] < model.loss_history.push.iloc[0]


def test_a_toy_with_two_tastes_is_understood():
    rows = [
        (u, i)
        for group in ("abc", "xyz")
        for u in group
        for i in group
        if u + i not in ("ac", "xz")
    ]
    model = fit(JPR(), read_feedback(pd.DataFrame(rows, columns=["user", "item"])))
    assert model.recommend(["a", "x"], k=1).item.tolist() == ["c", "z"]


def test_folding_in_a_known_history_finds_its_user_again(model, halves):
    again = model.fold_in(halves[0]).scorer.user_factors
    assert np.corrcoef(np.ravel(again), np.ravel(model.scorer.user_factors))[0, 1] > 0.97
