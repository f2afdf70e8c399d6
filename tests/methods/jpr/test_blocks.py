"""The blocks of the default model, and losses and scores of the user's own."""

import dataclasses

import jax
import jax.numpy as jnp
import numpy as np
import pytest

import jaxrec
from jaxrec import JPR, InputError, evaluate, fit, read_feedback
from jaxrec.methods.jpr import kernels, neighbours, objective
from tests.model.save_models import FOLDER

ALONE = {"least_squares_weight": 0, "neighbour_weight": 0, "popularity_weight": 0}


def fixed(**settings):
    return JPR(**{"rank": 16} | settings).with_fallbacks()


@pytest.fixture(scope="module")
def whole(halves):
    return fit(fixed(), halves[0])


@pytest.fixture(scope="module")
def clicks(halves):
    """Likes alone, so that only the catalogue block has anything to train on."""
    train = read_feedback(halves[0].to_frame().query("rating >= 4")[["user", "item"]])
    test = read_feedback(halves[1].to_frame().query("rating >= 4")[["user", "item"]])
    return train, test, evaluate(fit(jaxrec.Popularity(), train), test)["ndcg@10"]


def test_cooccurrence_neighbours_follow_their_formula(halves, monkeypatch):
    monkeypatch.setattr(neighbours, "MOST_ITEMS_TO_REGRESS", 0)
    interest = halves[0].signals.interest()
    x = np.float64(interest.toarray())
    degrees = x.sum(0)
    links = x.T @ (x / x.sum(1, keepdims=True)) / np.outer(degrees**0.8, degrees**0.2)
    np.fill_diagonal(links, 0)
    links *= (links >= np.sort(links)[:, -5, None]) * 2 / np.average(links.max(1), weights=degrees)
    found = neighbours.neighbour_block(fixed(neighbours=5), interest, 2).weights.toarray()
    np.testing.assert_allclose(np.sort(found), np.sort(links) * (np.sort(found) > 0), rtol=1e-4)
    assert ((found > 0).sum(1) == 5).all() and links[found > 0].all()


def test_explanations_name_past_items_by_what_the_user_said(whole, halves):
    stars = halves[0].to_frame().set_index(["user", "item"]).rating
    kinds = set()
    for user, _, item, score in whole.recommend(whole.users[:20], k=1).to_numpy():
        parts = whole.explain(user, item)
        assert parts.contribution.sum() == pytest.approx(score, rel=1e-4)
        for past in parts[parts.kind.str.startswith("because")].itertuples():
            assert past.kind.endswith("liked") == (stars[user, past.part] >= 4)
            kinds.add(past.kind)
    assert kinds == {"because you liked", "because you saw"}


def test_new_users_do_about_as_well_as_trained_ones(whole, halves):
    trained, folded = (evaluate(m, halves[1])["ndcg@10"] for m in (whole, whole.fold_in(halves[0])))
    assert folded > 0.95 * trained


def hinge(relevant, irrelevant, relevant_counts, irrelevant_counts):
    heights = jax.nn.relu(1 + irrelevant[None] - relevant[:, None]) @ irrelevant_counts
    return relevant_counts @ jnp.log1p(heights) / (relevant_counts.sum() + irrelevant_counts.sum())


def closeness(user, item):
    return -4 * jnp.sum((user - item) ** 2)


@pytest.mark.parametrize(
    "change",
    [{"loss": name} for name in ("squared_push", "p_push", "infinite_push")] + [{"score": "dot"}],
    ids=str,
)
def test_each_loss_and_score_learns(change, clicks):
    train, test, popular = clicks
    model = fit(fixed(**ALONE, **change), train)
    losses = model.loss_history.catalogue
    assert losses.iloc[-1] < losses.iloc[0] and evaluate(model, test)["ndcg@10"] > popular


def test_a_loss_and_a_score_of_ones_own_do_all_that_ours_do(halves, tmp_path):
    model = fit(JPR(rank=16, loss=hinge, score=closeness), halves[0])
    popular = evaluate(fit(jaxrec.Popularity(), halves[0]), halves[1])["ndcg@10"]
    assert evaluate(model, halves[1])["ndcg@10"] > 1.2 * popular
    lists, block = model.recommend(k=3), model.scorer.blocks["liking"]
    np.testing.assert_allclose(model.predict(lists).score, lists.score, rtol=1e-4, atol=1e-4)
    parts = model.explain(model.users[1], model.items[2]).set_index("part").contribution
    distance = np.linalg.norm(block.user_factors[1] - block.item_factors[2])
    assert parts["liking"] == pytest.approx(-4 * distance**2, rel=1e-4)

    model.save(path := tmp_path / "model.npz")
    with pytest.raises(InputError, match=r"load\(path, loss="):
        jaxrec.load(path)
    loaded, history = jaxrec.load(path, loss=hinge, score=closeness), model.items[:4]
    assert loaded.recommend(history=history).equals(model.recommend(history=history))
    assert loaded.similar_items(history).equals(model.similar_items(history))


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"loss": lambda relevant, irrelevant: 0.0}, "is called as loss"),
        ({"loss": lambda relevant, irrelevant, **counts: relevant}, "one number"),
        ({"score": jnp.multiply}, "one number"),
    ],
)
def test_functions_of_the_wrong_form_are_named(change, message, clicks):
    with pytest.raises(InputError, match=message):
        fit(fixed(**change), clicks[0])


def test_the_cpu_kernel_equals_the_plain_product():
    rng = np.random.default_rng(0)
    users, items, weights = (rng.normal(size=s) for s in ((5, 6), (3, 5, 6), (3, 5)))

    def plain(users, items):
        return objective.score_examples(jnp.dot, users, items)

    (found, back), (expected, plain_back) = (
        jax.vjp(f, jnp.float32(users), jnp.float32(items)) for f in (kernels.example_dots, plain)
    )
    np.testing.assert_allclose(found, expected, atol=1e-5)
    for a, b in zip(back(jnp.float32(weights)), plain_back(jnp.float32(weights)), strict=True):
        np.testing.assert_allclose(a, b, atol=1e-5)


def test_a_released_model_trains_on_in_its_own_form():
    start = jaxrec.load(FOLDER / "cpr.v1.npz")
    kinds = "ratings", "comparisons", "aspects"
    again = read_feedback(**jaxrec.synthetic_tables(16, 16, items_per_user=6, kinds=kinds))
    model = fit(jaxrec.CPR(epochs=1), again, start_from=start)
    given = {name: getattr(model.config, name) for name in ("epochs", "loss", "batch_size")}
    assert model.config == dataclasses.replace(start.config, **given)
    before, after = (m.predict(again.to_frame()).score for m in (start, model))
    assert before.corr(after) > 0.95
