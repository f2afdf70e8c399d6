import itertools

import jax
import numpy as np
import pandas as pd
import pytest
from scipy import sparse

import jaxrec
from experiments import recbole
from jaxrec import ALS, EASE, NNGK, ItemKNN, PersonalRank
from jaxrec.methods.baselines import als, ease, tiles
from jaxrec.methods.baselines.preferences import MAX_LEVELS, Preferences

CONFIGS = [ALS(rank=8), EASE(), ItemKNN(), NNGK(), PersonalRank()]
each_method = pytest.mark.parametrize("config", CONFIGS, ids=lambda config: config.name)


def random_stars(seed, shape=(30, 20)):
    rng = np.random.default_rng(seed)
    return rng.integers(1, 6, shape) * (rng.random(shape) < 0.4)


def feedback_of(stars):
    return jaxrec.Feedback.from_sparse(sparse.csr_array(stars), scale=(1, 5))


def all_scores(model):
    pairs = model.predict(list(itertools.product(model.users, model.items)))
    return pairs.score.to_numpy().reshape(model.scorer.shape)


STARS = random_stars(0)
INTEREST = (STARS / 5) ** 2


def test_ease_is_a_ridge_regression_of_each_item_on_the_others():
    penalty, weights = ease.penalty(EASE(), sparse.csr_array(INTEREST)), np.zeros((20, 20))
    for item in range(20):
        rest = np.arange(20) != item
        x = INTEREST[:, rest]
        weights[rest, item] = np.linalg.solve(
            x.T @ x + penalty * np.eye(19), x.T @ INTEREST[:, item]
        )
    model = jaxrec.fit(EASE(), feedback_of(STARS))
    np.testing.assert_allclose(all_scores(model), INTEREST @ weights, atol=1e-6)


def test_item_knn_agrees_with_implicit():
    peers = pytest.importorskip("implicit.nearest_neighbours")
    peer = peers.CosineRecommender(K=6)  # It counts an item as its own neighbour.
    peer.fit(sparse.csr_matrix(INTEREST), show_progress=False)
    model = jaxrec.fit(ItemKNN.paper(neighbours=5), feedback_of(STARS))
    expected = INTEREST @ (peer.similarity.toarray().T - np.eye(20))
    np.testing.assert_allclose(all_scores(model), expected, atol=1e-5)


def test_personal_rank_agrees_with_networkx():
    nx = pytest.importorskip("networkx")
    graph = nx.bipartite.from_biadjacency_matrix(sparse.csr_array(INTEREST))
    scores = all_scores(jaxrec.fit(PersonalRank.paper(), feedback_of(STARS)))
    for user in (0, 7):
        shares = nx.pagerank(graph, 0.85, {user: 1}, max_iter=500, tol=1e-12)
        np.testing.assert_allclose(scores[user], [shares[30 + i] for i in range(20)], rtol=1e-4)


def test_als_descends_to_the_exact_ridge_solutions():
    config = ALS(rank=4, epochs=80, regularization=0.2)
    model = jaxrec.fit(config, feedback_of(STARS))
    alpha, penalty = model.scorer.blocks["factors"].scales.weights(config)
    users, items = np.float64(model.scorer.user_factors), np.float64(model.scorer.item_factors)
    weights, seen = 1 + alpha * INTEREST, STARS > 0
    loss = np.sum(weights * (seen - users @ items.T) ** 2)
    loss += penalty * (np.sum(users**2) + np.sum(items**2))
    assert model.loss_history.loss.iloc[-1] == pytest.approx(loss, rel=1e-4)
    assert model.loss_history.loss.diff().max() < 1e-5 * loss
    exact = [
        np.linalg.solve(items.T * w @ items + penalty * np.eye(4), items.T @ (w * row))
        for w, row in zip(weights, seen, strict=True)
    ]
    np.testing.assert_allclose(users, exact, atol=5e-3)
    folded = model.fold_in(feedback_of(STARS))
    np.testing.assert_allclose(folded.scorer.user_factors, exact, atol=1e-4)


@pytest.mark.parametrize("rank", [1, 70])
def test_an_als_step_in_small_tiles_is_the_same_and_knows_its_loss(rank, monkeypatch):
    config, stars = ALS(rank=rank), random_stars(1, (90, 70))
    whole = als.prepare(config, feedback_of(stars))
    monkeypatch.setattr(tiles, "_MOST_RUNS_UNDIVIDED", 0)
    monkeypatch.setattr(tiles, "_RUNS_IN_A_TILE", 30)
    divided, state = (
        als.prepare(config, feedback_of(stars)),
        als.init(config, whole, jax.random.key(0)),
    )
    assert divided.users.n_real > 10 and whole.users.n_real == 1
    (expected, _), (state, report) = (als.step(config, state, d, None) for d in (whole, divided))
    np.testing.assert_allclose(state.item_factors, expected.item_factors, atol=1e-4)
    (users, items), (alpha, penalty) = map(np.float64, state), whole.scales.weights(config)
    loss = np.sum((1 + alpha * (stars / 5) ** 2) * ((stars > 0) - users[:90] @ items[:70].T) ** 2)
    loss += penalty * (np.sum(users**2) + np.sum(items**2))
    assert report["loss"] == pytest.approx(loss, rel=1e-4)


def test_als_starts_from_a_model_of_the_first_users_and_items():
    config = ALS(rank=4, epochs=20, regularization=0.2)
    model, data = (
        jaxrec.fit(config, feedback_of(STARS[:27, :18])),
        als.prepare(config, feedback_of(STARS)),
    )
    fresh = als.init(config, data, jax.random.key(0))
    state = als.start_from(config, fresh, data, model.scorer)
    assert jax.tree.map(np.shape, state) == jax.tree.map(np.shape, fresh)
    np.testing.assert_array_equal(state.user_factors[:27], model.scorer.user_factors)
    np.testing.assert_array_equal(state.item_factors[:18], model.scorer.item_factors)
    (warm, report), (_, cold) = (jax.jit(als.step)(config, s, data, None) for s in (state, fresh))
    assert report["loss"] < 0.95 * cold["loss"]
    assert np.any(warm.user_factors[27:30], 1).all() and np.any(warm.item_factors[18:20], 1).all()


def test_als_shares_its_compiled_step_between_similar_sizes():
    feedbacks = [feedback_of(random_stars(n, (50 + n, 42 + n))) for n in (0, 1)]
    first, second = (jax.tree.map(np.shape, als.prepare(ALS(), each)) for each in feedbacks)
    assert jax.tree.leaves(first) == jax.tree.leaves(second)


@pytest.mark.parametrize("seed", [0, 1])
def test_nn_gk_agrees_with_listing_every_pair(seed):
    stars, rng = random_stars(seed, (12, 8)), np.random.default_rng(seed)
    rows = [(u, *rng.choice(8, 2, replace=False), rng.integers(3) / 2) for u in [*range(12)] * 9]
    given = np.zeros((12, 8, 8))
    for user, a, b, label in rows:
        given[user, a, b] += label - 0.5
        given[user, b, a] -= label - 0.5
    both = (stars[:, :, None] > 0) & (stars[:, None] > 0) & ~np.eye(8, dtype=bool)
    pairs = np.stack([np.sign(given), np.sign(stars[:, :, None] - stars[:, None]) * both], 1)
    flat = pairs.reshape(12, -1)
    gamma = np.maximum(flat @ flat.T / np.maximum(abs(flat) @ abs(flat).T, 1), 0) * (1 - np.eye(12))
    votes = pairs.sum((1, 3)) / np.maximum((given != 0).sum(2) + both.sum(2), 1)

    comparisons = pd.DataFrame(rows, columns=["user", "item_a", "item_b", "label"])
    order = feedback_of(stars)
    feedback = jaxrec.read_feedback(ratings=order.to_frame(), comparisons=comparisons)
    model = jaxrec.fit(NNGK.paper(), feedback.reindex(order.users, order.items))
    expected = gamma @ votes / np.maximum(gamma.sum(1, keepdims=True), 1e-30)
    np.testing.assert_allclose(all_scores(model), expected, atol=1e-5)


def test_nn_gk_takes_users_with_a_billion_pairs():
    stars = np.tile(np.arange(50_000) % 5 + 1, (3, 1))
    stars[2], stars[0, :5] = 6 - stars[2], 0
    lists = jaxrec.fit(NNGK.paper(), feedback_of(stars)).recommend("0")
    assert lists.item.tolist() == ["4", "3", "2", "1", "0"]


def test_fine_grades_are_merged_in_order():
    ratings = pd.DataFrame({"user": "u", "item": range(100), "rating": np.linspace(-10, 10, 100)})
    levels = Preferences.read(jaxrec.read_feedback(ratings=ratings)).levels
    assert np.unique(levels).tolist() == [*range(MAX_LEVELS)] and (np.diff(levels) >= 0).all()


@pytest.mark.parametrize(
    "config", [EASE(max_bytes=4e9), PersonalRank(max_bytes=4e9)], ids=lambda config: config.name
)
def test_a_catalogue_that_cannot_fit_is_refused(config):
    feedback = jaxrec.Feedback.from_sparse(sparse.eye_array(100_000))
    with pytest.raises(jaxrec.InputError, match=r"100,000 items .* 80 GB.*item_knn or als"):
        jaxrec.fit(config, feedback)


@pytest.mark.parametrize(
    ("config", "message"),
    [
        (ALS(rank=4096, max_bytes=1e10), r"rank 4096 on 100,000 users .* 13.1 GB.*Lower rank"),
        (
            ItemKNN(neighbours=10**6, max_bytes=1e10),
            r"100,000 neighbours .* 100,000 items.* 240 GB.*Lower neigh",
        ),
        (
            NNGK(neighbours=10**4, max_bytes=1e10),
            r"10,000 neighbours .* 100,000 users.* 24 GB.*Lower neigh",
        ),
    ],
)
def test_settings_that_cannot_fit_are_refused(config, message):
    with pytest.raises(jaxrec.InputError, match=message):
        jaxrec.fit(config, jaxrec.Feedback.from_sparse(sparse.eye_array(100_000)))


def test_item_knn_ranks_any_candidates_and_likens_items_by_their_neighbours():
    model = jaxrec.fit(ItemKNN(neighbours=5), feedback_of(STARS))
    weights = model.scorer.blocks["neighbours"].weights.T.toarray()
    lists = model.recommend(candidates=["17", "2", "9"], include_seen=True)
    cells = lists.user.astype(int), lists.item.astype(int)
    np.testing.assert_allclose(lists.score, (INTEREST @ weights.T)[cells], atol=1e-6)
    weights /= np.linalg.norm(weights, axis=1, keepdims=True)
    similar = model.similar_items("3", k=19)
    cosines = weights[similar.similar.astype(int)] @ weights[3]
    np.testing.assert_allclose(similar.score, cosines, atol=1e-6)


@each_method
def test_a_saved_model_recommends_folds_in_and_finds_similar_items(config, halves, tmp_path):
    train, test = halves
    model = jaxrec.fit(config, train)
    popular = jaxrec.evaluate(jaxrec.fit(jaxrec.Popularity(), train), test)
    assert jaxrec.evaluate(model, test)["ndcg@10"] > 1.5 * popular["ndcg@10"]
    model.save(tmp_path / "model.npz")
    loaded, lists = jaxrec.load(tmp_path / "model.npz"), model.recommend()
    np.testing.assert_allclose(loaded.predict(lists).score, lists.score, rtol=1e-4, atol=1e-7)
    assert len(loaded.recommend(history=train).merge(lists[["user", "item"]])) > 0.8 * len(lists)
    similar = loaded.similar_items(model.items, k=1)
    genres = [similar[column].str.extract(r"\((\w+)\)")[0] for column in ("item", "similar")]
    assert (genres[0] == genres[1]).mean() > 0.4  # By chance, an eighth would match.


@pytest.mark.parametrize("config", [EASE(), ItemKNN(), PersonalRank()], ids=lambda c: c.name)
def test_an_explanation_adds_up_to_the_score(config):
    model = jaxrec.fit(config, feedback_of(STARS))
    parts = model.explain("3", "4")
    assert parts.contribution.sum() == pytest.approx(all_scores(model)[3, 4], rel=1e-4)
    assert set(parts.part[:-1]) <= set(map(str, np.flatnonzero(STARS[3])))


@each_method
@pytest.mark.parametrize("stars", [[[5]], 5 * np.eye(10), [[5, 1, 0], [0, 0, 0], [4, 2, 0]]])
def test_degenerate_feedback_gives_finite_scores(config, stars):
    assert np.isfinite(all_scores(jaxrec.fit(config, feedback_of(np.array(stars))))).all()


def test_recbole_protocol():
    feedback = jaxrec.read_feedback(ratings=jaxrec.synthetic_tables(200, 80)["ratings"])
    parts = recbole.divide(feedback, seed=1)
    sizes = np.array([len(part) for part in parts])
    np.testing.assert_allclose(sizes / sizes.sum(), [0.8, 0.1, 0.1], atol=0.01)
    assert not pd.concat([part.to_frame() for part in parts]).duplicated().any()
    assert recbole.run(feedback)["ndcg@10"].between(0.15, 1).all()
