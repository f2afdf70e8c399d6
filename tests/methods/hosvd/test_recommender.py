import numpy as np
import pandas as pd
import pytest
from scipy import sparse

import jaxrec
from jaxrec import HOSVD

TEXTS = np.array(["😡", "😡🚌", "no emoji", "😍🚌", "😍"])
CONFIGS = {
    "default": HOSVD(rank=12),
    "paper": HOSVD.paper(),
    "category": HOSVD(third_mode="category"),
    "paper by category": HOSVD.paper(third_mode="category"),
    "all modes cut": HOSVD(user_rank=9, level_threshold=0.7, item_threshold=0.6),
    "maximum": HOSVD(scoring="max"),
}


def commented(cells, **others):
    users, levels, items = np.transpose(cells)
    rows = pd.DataFrame({"user": users, "item": items, "text": TEXTS[levels]})
    return jaxrec.read_feedback(comments=rows, **others)


def random_cells(seed, shape=(40, 25)):
    rng = np.random.default_rng(seed)
    users, items = np.nonzero(rng.random(shape) < 0.35)
    return np.column_stack([users, rng.integers(0, 5, len(users)), items])


def ones_at(cells):
    tensor = np.zeros(np.max(cells, axis=0) + 1, order="F")
    tensor[tuple(np.transpose(cells))] = 1
    return tensor


def scores(model):
    pairs = [(user, item) for user in model.users for item in model.items]
    return model.predict(pairs).score.to_numpy().reshape(model.seen.shape)


@pytest.fixture(scope="module")
def feedback():
    """Items 20 to 24 have no category, and the even ones before have two."""
    names = [f"c{item % 3}" + "|even" * (item % 2 == 0) for item in range(20)]
    tags = pd.DataFrame({"item": range(20), "attribute": names})
    return commented(random_cells(0), item_attributes=tags)


@pytest.fixture(scope="module", params=CONFIGS.values(), ids=CONFIGS)
def fitted(request, feedback, tmp_path_factory):
    path = tmp_path_factory.mktemp("hosvd") / "model.npz"
    jaxrec.fit(request.param, feedback).save(path)
    return jaxrec.load(path)


def test_the_papers_worked_example():
    cells = [(1, 0, 1), (2, 0, 1), (2, 2, 2), (3, 4, 2), (3, 4, 3)]
    model = jaxrec.fit(HOSVD.paper(), commented(cells))
    expected = [[0.723607, 0.323607, 0.2], [1.170820, 0.523607, 0.323607], [0, 1.170820, 0.723607]]
    np.testing.assert_allclose(scores(model), expected, atol=1e-5)
    assert model.recommend("1").item.tolist() == ["2", "3"]


def test_the_example_of_symeonidis():
    cells = [(1, 0, 1), (2, 0, 1), (2, 2, 2), (3, 4, 3)]
    config = HOSVD.paper(user_rank=2, user_threshold=1, level_threshold=1, item_threshold=1)
    expected = [[0.723607, 0.447214, 0], [1.170820, 0.723607, 0], [0, 0, 1]]
    np.testing.assert_allclose(scores(jaxrec.fit(config, commented(cells))), expected, atol=1e-5)


def pyttb_scores(tensor, thresholds):
    pyttb = pytest.importorskip("pyttb")
    ranks = []
    for mode, threshold in enumerate(thresholds):
        values = np.linalg.svdvals(np.moveaxis(tensor, mode, 0).reshape(tensor.shape[mode], -1))
        ranks.append(int(np.argmax(values.cumsum() >= threshold * values.sum())) + 1)
    tucker = pyttb.hosvd(pyttb.tensor(tensor), 0, verbosity=0, sequential=False, ranks=ranks)
    return tucker.full().double().max(axis=1)


@pytest.mark.parametrize("seed", range(3))
def test_the_paper_agrees_with_pyttb(seed):
    cells = random_cells(seed)
    model = jaxrec.fit(HOSVD.paper(level_threshold=0.7), commented(cells))
    expected = pyttb_scores(ones_at(cells), (0.5, 0.7, 0.5))
    np.testing.assert_allclose(scores(model), expected, atol=1e-4)


def test_categories_agree_with_pyttb(feedback):
    cells = []
    for user, _, item in random_cells(0):
        levels = [4] if item >= 20 else [item % 3, 3] if item % 2 == 0 else [item % 3]
        cells += [(user, level, item) for level in levels]
    model = jaxrec.fit(HOSVD.paper(third_mode="category"), feedback)
    expected = pyttb_scores(ones_at(cells), (0.5, 0.9, 0.5))
    np.testing.assert_allclose(scores(model), expected, atol=1e-4)


def default_scores(tensor, config, trust=0.65):
    """The formula of docs/hosvd.md, dense and in float64."""
    users, items = (tensor.sum(axes) ** -config.degree_power for axes in [(1, 2), (0, 1)])
    weights = config.dislike_weight ** np.linspace(trust, 0, 5)
    tensor = tensor * users[:, None, None] * weights[:, None] * items
    pooled, sharing = tensor.sum(1), config.level_sharing
    levels = tensor.reshape(-1, len(items))
    values, vectors = np.linalg.eigh(
        (1 - sharing) * levels.T @ levels + sharing * pooled.T @ pooled
    )
    noise = (tensor**2).sum() * (len(users) ** -0.5 + len(items) ** -0.5) ** 2
    gains = (values / (values + config.shrinkage * noise)) ** 4
    gains[: -config.rank] = 0
    return pooled @ (vectors * gains / gains[-1]) @ vectors.T / items


@pytest.mark.parametrize("seed", range(3))
def test_the_default_follows_its_formula(seed):
    cells, config = random_cells(seed), HOSVD(rank=10 * (seed + 1), shrinkage=seed / 2)
    model = jaxrec.fit(config, commented(cells))
    np.testing.assert_allclose(scores(model), default_scores(ones_at(cells), config), atol=1e-4)


def test_the_iterative_solver_is_close_to_the_formula(tables, monkeypatch):
    ratings = jaxrec.read_feedback(tables["ratings"])
    cells = ratings.tables["ratings"].eval("rating = rating - 1")[["user", "rating", "item"]]
    monkeypatch.setattr("jaxrec.linalg.svd.MAX_DIRECT_SIZE_FOR_RANK", 0)
    expected = default_scores(ones_at(cells.to_numpy(int)), HOSVD(rank=8), trust=1)
    error = scores(jaxrec.fit(HOSVD(rank=8), ratings)) - expected
    assert 0 < np.linalg.norm(error) < 0.02 * np.linalg.norm(expected)


def test_a_rank_caps_a_threshold(feedback):
    ranks = [
        jaxrec.fit(HOSVD.paper(rank=rank), feedback).scorer.item_factors.shape[1]
        for rank in (0, 3, 24)
    ]
    assert ranks[1] == 3 < ranks[0] == ranks[2] < 24


def test_a_known_history_gets_the_known_scores(fitted, feedback):
    history = feedback.to_frame("comments").query("user in ['3', '17']")
    folded = fitted.fold_in(jaxrec.read_feedback(comments=history))
    np.testing.assert_allclose(scores(folded), scores(fitted)[[3, 17]], atol=1e-5)
    explained = [
        model.explain("17", "4").set_index("part").sort_index() for model in (folded, fitted)
    ]
    pd.testing.assert_frame_equal(*explained, atol=1e-5)


def test_past_items_add_up_to_the_score(fitted, feedback):
    lists = fitted.recommend(["0", "39"], k=3)
    for user, item, score in lists[["user", "item", "score"]].to_numpy():
        parts = fitted.explain(user, item)
        assert set(parts.part) <= set(feedback.to_frame("comments").query("user == @user").item)
        assert parts.contribution.is_monotonic_decreasing
        assert parts.contribution.sum() == pytest.approx(score, abs=1e-5)


def test_the_paper_ignores_a_level_that_an_item_never_had():
    model = jaxrec.fit(HOSVD.paper(), commented([(1, 0, 1), (2, 0, 1), (2, 4, 2), (3, 4, 2)]))
    assert not scores(model.fold_in(commented([(9, 4, 1)]))).any()
    assert scores(model.fold_in(commented([(9, 0, 1)]))).any()


@pytest.mark.parametrize("kind", ["comments", "ratings", "events", "comparisons"])
def test_taste_is_found_in_every_kind_of_feedback(kind):
    """Users meet items at random, so only the levels can show their group."""
    users, items = np.nonzero(np.random.default_rng(1).random((200, 80)) < 0.3)
    rows, likes = pd.DataFrame({"user": users, "item": items}), users % 4 == items % 4
    table = {
        "comments": rows.assign(text=np.where(likes, "😍", "😡")),
        "ratings": rows.assign(rating=np.where(likes, 5, 2)),
        "events": rows.assign(action=np.where(likes, "apply", "delete")),
        "comparisons": rows[likes].merge(rows[~likes], on="user", suffixes=("_a", "_b")),
    }[kind]
    table = table.assign(label=1) if kind == "comparisons" else table
    feedback = jaxrec.read_feedback(**{kind: table}, positive="apply", negative="delete")

    def share_in_group(config):
        lists = jaxrec.fit(config, feedback).recommend(k=3)
        return np.mean(lists.user.astype(int) % 4 == lists.item.astype(int) % 4)

    assert share_in_group(HOSVD(emoji_trust=1)) > 0.7
    assert share_in_group(HOSVD()) > 0.5  # Chance is 0.25.
    assert share_in_group(HOSVD(third_mode="none", dislike_weight=1)) < 0.35


def test_ratings_come_first_unless_sentiment_is_asked_for():
    cells = random_cells(0)
    ratings = pd.DataFrame({"user": cells[:, 0], "item": cells[:, 2], "rating": 5 - cells[:, 1]})
    both = commented(cells, ratings=ratings)
    rated = jaxrec.read_feedback(ratings)
    for mode, alone in {"auto": rated, "rating": rated, "sentiment": commented(cells)}.items():
        expected = scores(jaxrec.fit(HOSVD(), alone))
        np.testing.assert_allclose(scores(jaxrec.fit(HOSVD(third_mode=mode), both)), expected)


def test_levels_are_rounded_unless_every_value_is_kept():
    rated = jaxrec.Feedback.from_sparse(sparse.csr_array([np.arange(1.0, 12)]), scale=(1, 11))
    for levels, expected in {0: 11, 1: 1, 3: 3, 500: 11}.items():
        assert len(jaxrec.fit(HOSVD.paper(levels=levels), rated).scorer.user_factors) == expected


@pytest.mark.parametrize(
    ("mode", "flag"),
    [("sentiment", "--comments"), ("rating", "--ratings"), ("category", "--item_attributes")],
)
def test_a_third_mode_without_its_data_is_an_error(mode, flag):
    plain = jaxrec.read_feedback(pd.DataFrame({"user": ["a"], "item": ["x"]}))
    with pytest.raises(jaxrec.InputError, match=flag):
        jaxrec.fit(HOSVD(third_mode=mode), plain)


@pytest.mark.parametrize("config", [HOSVD(), HOSVD.paper()], ids=["default", "paper"])
def test_a_huge_shape_with_few_entries_stays_small(config):
    ids = np.arange(10) * 9_999
    matrix = sparse.coo_array((np.arange(10) % 3 + 1, (ids, ids[::-1])), (100_000, 100_000))
    model = jaxrec.fit(config, jaxrec.Feedback.from_sparse(matrix))
    assert model.scorer.item_factors.shape[1] <= 10
    assert model.explain("1", "0").empty


@pytest.mark.parametrize("config", [HOSVD(max_bytes=3e3), HOSVD.paper(max_bytes=3e3)])
def test_what_cannot_fit_is_refused(config, feedback):
    with pytest.raises(jaxrec.InputError, match=r"GB.*raise max_bytes"):
        jaxrec.fit(config, feedback)


@pytest.mark.real_data
def test_the_default_keeps_up_with_ease(real_data):
    train, test = jaxrec.split(jaxrec.read_feedback(real_data / "movielens/100k.csv.gz"), seed=3)
    ours, ease = (jaxrec.evaluate(jaxrec.fit(c, train), test) for c in (HOSVD(), jaxrec.EASE()))
    assert ours["ndcg@10"] > 0.96 * ease["ndcg@10"]
