import dataclasses

import numpy as np
import pandas as pd
import pytest

import jaxrec
from jaxrec import JPR, InputError, evaluate, fit, read_feedback
from jaxrec.data import hiding
from jaxrec.methods.jpr import weighing
from jaxrec.methods.registry import config_named


def pairs_of(feedback):
    users, items = feedback.seen.nonzero()
    return set(zip(feedback.users[users], feedback.items[items], strict=True))


@pytest.mark.parametrize("most_pairs", [10**6, 2000])
def test_hidden_pairs_are_real_and_gone_from_every_table(halves, most_pairs, monkeypatch):
    monkeypatch.setattr(hiding, "_MOST_PAIRS", most_pairs)
    part, hidden = hiding.hide(halves[0], 0)
    rows, places = np.nonzero(hidden.items >= 0)
    found = pd.DataFrame(
        {"user": part.users[hidden.users[rows]], "item": part.items[hidden.items[rows, places]]}
    )
    assert not set(found.itertuples(index=False)) & pairs_of(part)
    stars = found.merge(halves[0].to_frame(), how="left").rating
    np.testing.assert_array_equal(hidden.liked[rows, places], stars >= 4)
    np.testing.assert_allclose(hidden.grades[rows, places], (stars - 1) / 4)
    assert len(found) == pytest.approx(0.2 * min(halves[0].seen.nnz, most_pairs), rel=0.1)


def test_what_was_chosen_is_logged_and_trained_on_every_row(halves, model, caplog):
    with caplog.at_level("INFO", "jaxrec"):
        again = fit(JPR(rank=16), halves[0])
    assert f"catalogue_weight={model.config.catalogue_weight}," in caplog.text
    assert again.config == model.config != JPR(rank=16).with_fallbacks()
    assert not model.config.open_settings
    assert fit(model.config, halves[0]).recommend().equals(model.recommend())


def test_given_settings_are_kept(halves):
    given = {"choice_weight": 3.0, "neighbour_weight": 0.77, "dislike_weight": 0.5}
    model = fit(JPR(rank=16, **given), halves[0])
    assert given.items() <= vars(model.config).items()
    assert "neighbours" in model.scorer.blocks


def test_tiny_data_gets_fixed_values(tables):
    config = fit(JPR(rank=16, epochs=1), read_feedback(tables["ratings"][:300])).config
    fixed = JPR(rank=16, epochs=1, dislike_weight=config.dislike_weight).with_fallbacks()
    assert config == fixed


def test_merits_match_a_plain_count():
    rng = np.random.default_rng(0)
    hidden, negatives, weights = rng.normal(size=(2, 3, 4)), rng.normal(size=(2, 3, 30)), [1, 0.5]
    real, gains, grades = (
        rng.random((3, 30)) < 0.8,
        rng.random((3, 4)),
        rng.integers(3, size=(3, 4)),
    )
    liked = np.vstack([np.argwhere(gains), [3, 3]]).T
    is_above = grades[:, :, None] > grades[:, None]
    sample = weighing.Sample(hidden, negatives, real, gains, is_above, liked)
    ndcg, accuracy = weighing.merits(np.float32(weights), sample)
    for user in range(3):
        own, others = weights @ hidden[:, user], (weights @ negatives[:, user])[real[user]]
        ranks = np.array([(others >= score).sum() for score in own])
        fading = 1 / (1 + np.exp((ranks - 20) / 4))
        assert ndcg[user] == pytest.approx(gains[user] @ (fading / np.log2(ranks + 2)), rel=1e-5)
        right = [own[a] > own[b] for a, b in np.argwhere(sample.is_above[user])]
        assert accuracy[user] == pytest.approx((np.mean(right) - 0.5) / 103, abs=1e-7)


def survey(n_users=1000):
    """Each user is dealt six of 40 items, and orders them by one of two tastes."""
    rng = np.random.default_rng(0)
    tastes, rows = rng.normal(size=40) + 0.5 * rng.normal(size=(2, 40)), []
    for user in range(n_users):
        dealt = rng.choice(40, 6, replace=False)
        order = dealt[np.argsort(-tastes[user % 2, dealt] + rng.normal(size=6))]
        rows += [(user, a, b) for n, a in enumerate(order) for b in order[n + 1 :]]
    return pd.DataFrame(rows, columns=["user", "winner", "loser"])


@pytest.mark.slow
def test_only_a_survey_leaves_choice_out(tables):
    def weight(**sources):
        return fit(JPR(rank=16, epochs=1), read_feedback(**sources)).config.choice_weight

    dealt = survey()
    assert weight(comparisons=dealt) == weight(comparisons=survey(20)) == 0
    assert weight(comparisons=tables["comparisons"]) > 0
    ratings = pd.DataFrame({"user": dealt.user, "item": dealt.winner})
    assert weight(ratings=ratings, comparisons=dealt[:1]) > 0


@pytest.fixture(scope="module")
def swamped():
    """Everyone likes a few hits, and meets and dislikes many of the same duds: 86% of the rows."""
    rng = np.random.default_rng(0)
    chances = np.r_[0.5 / np.arange(1, 101) ** 0.7, np.linspace(0.8, 0, 70)]
    user, item = np.nonzero(rng.random((600, 170)) < chances)
    rows = pd.DataFrame({"user": user, "item": item, "rating": np.where(item < 100, 5, 1)})
    tags = pd.DataFrame({"item": range(170), "attribute": np.arange(170) % 7})
    train, test = jaxrec.split(read_feedback(rows, item_attributes=tags))
    return train, test, evaluate(fit(jaxrec.Popularity(), train), test)["ndcg@10"]


@pytest.mark.parametrize(
    "name",
    [
        "hosvd",
        "nmf",
        *(pytest.param(name, marks=pytest.mark.slow) for name in ("jpr", "nmtf", "pe_nmtf")),
    ],
)
def test_dislikes_never_swamp_a_method(name, swamped):
    train, test, popular = swamped
    model = fit(config_named(name, rank=16), train)
    assert evaluate(model, test)["ndcg@10"] > 0.9 * popular
    user, _, item, score = model.recommend(model.users[0], k=1).iloc[0]
    assert model.explain(user, item).contribution.sum() == pytest.approx(score, rel=1e-3)
    again = model.fold_in(train).recommend()
    assert (again.item == model.recommend().item).mean() > 0.8


@pytest.mark.parametrize("name", ["ease", "item_knn", "als", "nn_gk", "personal_rank"])
def test_no_baseline_is_worse_than_on_the_likes_alone(name, swamped):
    train, test, _ = swamped
    likes = read_feedback(train.to_frame().query("rating == 5")[["user", "item"]])
    relevant = read_feedback(test.to_frame().query("rating == 5")[["user", "item"]])
    relevant = relevant.reindex(likes.users, likes.items)
    both, alone = (evaluate(fit(config_named(name), each), relevant) for each in (train, likes))
    assert both["ndcg@10"] > 0.97 * alone["ndcg@10"]


def test_a_given_use_of_dislikes_is_kept_or_refused(swamped):
    train, test, popular = swamped
    model = fit(jaxrec.NMF(rank=16, use_dislikes=True, popularity_weight=0), train)
    assert evaluate(model, test)["ndcg@10"] < 0.5 * popular
    with pytest.raises(InputError, match="target=ranking"):
        jaxrec.NMF(target="rating", use_dislikes=False)
    dislikes = read_feedback(train.to_frame().query("rating == 1"), scale=(1, 5))
    with pytest.raises(InputError, match="only dislikes"):
        fit(dataclasses.replace(model.config, use_dislikes=False), dislikes)
