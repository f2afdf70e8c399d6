import dataclasses

import jax
import numpy as np
import optax
import pandas as pd
import pytest

import jaxrec
from jaxrec import BPR, CPR, JPR, PUSH, evaluate, fit, read_feedback
from jaxrec.methods.blocks import Blocks
from jaxrec.methods.jpr.objective import unit


@pytest.fixture(scope="module")
def popular(halves):
    return evaluate(fit(jaxrec.Popularity(), halves[0]), halves[1])


def test_defaults_beat_popularity(halves, popular):
    for config in (JPR(), BPR()):
        assert evaluate(fit(config, halves[0]), halves[1])["ndcg@10"] > 1.5 * popular["ndcg@10"]


@pytest.mark.parametrize("method", [JPR, CPR, PUSH])
def test_the_losses_alone_teach_both_trained_blocks(method, halves, monkeypatch):
    """The other blocks, and the start from an SVD, would hide a loss that does nothing."""

    def at_random(interest, users):
        shape = len(interest.column_scales), users.shape[1]
        return unit(users), unit(jax.random.normal(jax.random.key(0), shape))

    monkeypatch.setattr("jaxrec.methods.jpr.starting.singular_directions", at_random)
    alone = {"least_squares_weight": 0, "neighbour_weight": 0, "popularity_weight": 0}
    model = fit(method(rank=13, **alone).with_fallbacks(), halves[0])
    catalogue, liking = (
        evaluate(dataclasses.replace(model, scorer=Blocks({name: block})), halves[1])
        for name, block in sorted(model.scorer.blocks.items())
    )
    # By chance they would be about 0.05 and 0.5.
    assert catalogue["ndcg@10"] > 0.18 and liking["pair_accuracy"] > 0.62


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
    train = read_feedback(**sources[kind])
    assert (
        evaluate(fit(JPR(rank=16).with_fallbacks(), train), test)["ndcg@10"]
        > 1.5 * popular["ndcg@10"]
    )
    liking = fit(JPR(rank=16, choice_weight=0), train)
    assert evaluate(liking, halves[1])["pair_accuracy"] > 0.65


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
