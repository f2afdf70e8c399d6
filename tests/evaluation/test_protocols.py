"""Each protocol and grouping, against lists that are ranked one by one in NumPy."""

import json

import numpy as np
import pandas as pd
import pytest

import jaxrec
from jaxrec import InputError, Model


@pytest.fixture(scope="module")
def ratings(tables):
    return jaxrec.read_feedback(tables["ratings"])


@pytest.fixture(scope="module")
def sides(ratings):
    return jaxrec.split(ratings)


@pytest.fixture(scope="module")
def scores(sides):
    """Few distinct values, so that ties matter."""
    values = np.random.default_rng(0).integers(8, size=sides[0].shape)
    return pd.DataFrame(values, sides[0].users, sides[0].items, dtype=float)


@pytest.fixture(scope="module", params=["factors", "function"])
def given(request, sides, scores):
    if request.param == "factors":
        return Model.from_factors(sides[0], scores, np.eye(scores.shape[1]))
    return Model.from_scores(sides[0], lambda users: scores.to_numpy()[users])


def plain(scores, seen, test, k, choices=lambda user, items: items, wanted=None):
    """Each user's recall and NDCG."""
    seen, rows = seen.to_frame().groupby("user").item.agg(set), {}
    for user, liked in test.to_frame().query("rating >= 4").groupby("user").item.agg(set).items():
        items = set(choices(user, scores.columns)) & set(scores.columns) - seen.get(user, set())
        if counted := liked & items & set(items if wanted is None else wanted):
            row = scores.loc[user].to_dict()
            best = sorted(scores.columns.intersection(items), key=lambda i: (-row[i], i in liked))
            hits, gains = np.isin(best[:k], list(counted)), 1 / np.log2(np.arange(k) + 2)
            ndcg = hits @ gains[: len(hits)] / gains[: len(counted)].sum()
            rows[user] = {f"recall@{k}": hits.sum() / len(counted), f"ndcg@{k}": ndcg}
    return pd.DataFrame(rows).T


def agrees(figures, expected):
    return {name: figures[name] for name in expected} == pytest.approx(expected.mean().to_dict())


def test_several_lengths_and_each_user(given, sides, scores):
    figures = jaxrec.evaluate(given, sides[1], k=[3, 20])
    assert all(agrees(figures, plain(scores, *sides, k)) for k in (3, 20))
    assert figures | jaxrec.evaluate(given, sides[1], k=3) == figures
    expected, by_user = plain(scores, *sides, 10), jaxrec.evaluate(given, sides[1], per="user")
    np.testing.assert_allclose(by_user.loc[expected.index, expected.columns], expected, rtol=1e-5)


def test_shared_and_own_candidates(given, sides, scores):
    for shared in (scores.columns[::3], scores.columns[3:]):
        figures = jaxrec.evaluate(given, sides[1], candidates=shared)
        assert agrees(figures, plain(scores, *sides, 10, lambda *_, shared=shared: shared))
        assert figures["outside_candidates"] == (~sides[1].to_frame().item.isin(shared)).sum()
    own = scores.stack().sample(frac=0.3, random_state=0).index.to_frame(name=["user", "item"])
    expected = plain(scores, *sides, 10, lambda user, _: own.item[own.user == user])
    assert agrees(jaxrec.evaluate(given, sides[1], candidates=own), expected)


def test_sampled_negatives_give_a_constant_score_nothing_and_a_random_one_its_share(ratings):
    train, test = jaxrec.split(ratings, by="last")
    noise = np.random.default_rng(0).random(train.shape)
    flat, random = (Model.from_scores(train, m.__getitem__) for m in (0 * noise, noise))
    tied = jaxrec.evaluate(flat, test, k=[19, 20], negatives=19)
    assert (tied["hit_rate@19"], tied["hit_rate@20"]) == (0, 1)
    rates = [jaxrec.evaluate(random, test, negatives=19, seed=n)["hit_rate@10"] for n in range(3)]
    assert len(set(rates)) > 1 and np.mean(rates) == pytest.approx(0.5, abs=0.15)


def test_groups_of_users_and_of_items(given, sides, scores):
    expected, labels = plain(scores, *sides, 10), {user: user[:4] for user in scores.index}
    for label, figures in jaxrec.evaluate(given, sides[1], per=labels).iterrows():
        assert agrees(figures, expected[expected.index.str.startswith(label)])
    for per, role in (("activity", "user"), ("popularity", "item")):
        table, degrees = jaxrec.evaluate(given, sides[1], per=per), sides[0].to_frame()[role]
        degrees = degrees.value_counts()
        assert len(table) >= 3
        for label, figures in table.iterrows():
            ids = degrees.index[degrees.between(*map(int, label.split(" to ")))]
            own = expected[expected.index.isin(ids)]
            assert agrees(figures, own if role == "user" else plain(scores, *sides, 10, wanted=ids))


def test_new_users_are_folded_in_from_what_is_not_tested(ratings):
    train, test = jaxrec.split(ratings, 0.25, by="new_users")
    assert len(train.users) == 120 and not train.users.isin(test.history.users).any()
    assert (len(test), len(test.history)) == (40 * 5, 40 * 20)
    model = jaxrec.fit(jaxrec.EASE(), train)
    lists = model.recommend(history=test.history, k=1000)
    scores = lists.pivot(index="user", columns="item", values="score")
    assert agrees(jaxrec.evaluate(model, test), plain(scores, test.history, test, 10))

    def by_count(history):
        return lambda users: np.tile(train.seen.sum(0), (len(users), 1))

    own = Model.from_scores(train, by_count(train), fold_in=by_count)
    counts = pd.DataFrame(by_count(train)(test.users), test.users, train.items)
    assert agrees(jaxrec.evaluate(own, test), plain(counts, test.history, test, 10))


def test_cold_items_have_equal_descriptions_and_are_in_no_history():
    tables = jaxrec.synthetic_tables(80, 40, items_per_user=12, kinds=["ratings", "aspects"])
    feedback = jaxrec.read_feedback(**tables)
    train, test = jaxrec.split(feedback, by="new_items")
    cold, said = test.candidates, train.to_frame("aspects")
    assert len(cold) > 4 and not train.to_frame().item.isin(cold).any()
    said = said[said.item.isin(cold)]
    assert (said.groupby("item").user.nunique() == 3).all()
    assert not said.user.isin(feedback.users).any()
    assert len(train.to_frame()) + len(test.to_frame()) == len(tables["ratings"]) - 3 * len(cold)
    model = jaxrec.fit(jaxrec.ContentKNN(), train)
    scores = model.recommend(k=99, candidates=cold).pivot(index="user", columns="item").score
    assert agrees(jaxrec.evaluate(model, test, k=3), plain(scores, train, test, 3))


def test_held_out_comparisons_are_all_tested_and_never_repeat_training(tables):
    table = tables["comparisons"]
    both = pd.concat([table, table.rename(columns={"winner": "loser", "loser": "winner"})[::2]])
    train, test = jaxrec.split(jaxrec.read_feedback(comparisons=both), by="comparison")
    trained, tested = (side.to_frame("comparisons") for side in (train, test))
    keys = [
        {(u, *sorted(pair)) for u, *pair in t.iloc[:, :3].to_numpy()} for t in (trained, tested)
    ]
    assert len(trained) + len(tested) == len(both) and not keys[0] & keys[1]
    model = jaxrec.fit(jaxrec.BradleyTerry(), train)
    strength = pd.Series(model.scorer.item_biases, model.items)
    gaps = (tested.item_a.map(strength) - tested.item_b.map(strength)) * (tested.label - 0.5)
    expected = (np.sign(gaps.dropna()) + 1).mean() / 2
    assert jaxrec.evaluate(model, test)["pair_accuracy"] == pytest.approx(expected)


@pytest.mark.parametrize(
    ("by", "flags"),
    [
        ("new_users", {"history": "history-ratings.parquet"}),
        ("new_items", {"candidates": "candidates.parquet"}),
        ("comparison", {"seen_comparisons": True}),
    ],
)
def test_the_files_of_a_split_give_the_figures_of_compare(
    by, flags, tables, run, tmp_path, monkeypatch
):
    monkeypatch.chdir(tmp_path)
    kind = "comparisons" if by == "comparison" else "ratings"
    tables[kind].to_csv("all.csv", index=False)
    items = tables["ratings"].item.unique()
    pd.DataFrame({"item": items, "tag": [i[:5] + "|" + i[-6:] for i in items]}).to_csv("tags.csv")
    given = {kind: "all.csv", "item_attributes": "tags.csv"}
    assert f"--{min(flags)}" in run("split", **given, by=by, out=".")[2]
    run("train", **given | {kind: f"train-{kind}.parquet"}, model="content_knn", out="m")
    found = run(
        "evaluate", model_file="m", **{kind: f"test-{kind}.parquet"}, **flags, json=True, k="5,9"
    )
    table = run("compare", **given, by=by, models="content_knn", k="5,9", json=True)
    expected, found = json.loads(table[1])["runs"][0], json.loads(found[1])
    assert found == pytest.approx({name: expected[name] for name in found}) and len(found) > 3


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"k": []}, "k must be"),
        ({"k": [5, "10"]}, "k must be"),
        ({"per": "users"}, "activity"),
        ({"per": 3}, "activity"),
        ({"per": {"nobody": 1}}, "none of the test's users"),
        ({"negatives": 0.5}, "whole number"),
        ({"history": ["no such item"]}, "none of the test's users"),
    ],
)
def test_wrong_arguments_say_what_to_do(sides, options, message):
    with pytest.raises(InputError, match=message):
        jaxrec.evaluate(jaxrec.fit(jaxrec.Popularity(), sides[0]), sides[1], **options)


def test_candidates_without_the_test_items_are_refused(sides):
    model, seen = jaxrec.fit(jaxrec.Popularity(), sides[0]), sides[0].to_frame()[["user", "item"]]
    with pytest.raises(InputError, match="test items too"):
        jaxrec.evaluate(model, sides[1], candidates=seen)


@pytest.mark.parametrize(
    ("by", "message"), [("new_items", "described"), ("comparison", "needs comparisons")]
)
def test_a_split_names_what_it_lacks(ratings, by, message):
    with pytest.raises(InputError, match=message):
        jaxrec.split(ratings, by=by)
