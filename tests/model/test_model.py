import logging

import numpy as np
import pandas as pd
import pytest

import jaxrec
from jaxrec import InputError

pytestmark = pytest.mark.usefixtures("lists_on_devices")


@pytest.fixture(scope="module")
def model(halves):
    """With every block, whatever a trial would choose."""
    return jaxrec.fit(jaxrec.JPR(rank=16).with_fallbacks(), halves[0])


def factors_of(model):
    return model.scorer.user_factors, model.scorer.item_factors, model.scorer.item_biases


def all_scores(model):
    users, items, biases = map(np.float64, factors_of(model))
    near = model.scorer.blocks["neighbours"]
    history, links = near.history, np.float64(near.weights.toarray())
    return pd.DataFrame(users @ items.T + biases + history @ links, model.users, model.items)


def test_lists_are_the_best_unseen_items(model, halves):
    scores, seen = all_scores(model), halves[0].to_frame().groupby("user").item.agg(list)
    lists = model.recommend(k=5)
    assert lists.columns.tolist() == ["user", "rank", "item", "score"]
    for user, rows in lists.groupby("user"):
        best = scores.loc[user].drop(seen[user]).nlargest(5)
        assert (rows.item.tolist(), rows["rank"].tolist()) == (best.index.tolist(), [1, 2, 3, 4, 5])
        np.testing.assert_allclose(rows.score, best, rtol=1e-4)


def test_candidates_and_exclusions(model):
    users = model.users[[7, 3]].tolist()
    lists = model.recommend(users, k=4)
    assert lists.user.unique().tolist() == users
    own = lists.item[:4].tolist()
    for candidates in ([own[3], own[1], "unheard of"], pd.DataFrame({"item": own[1::2]})):
        assert model.recommend(users[0], candidates=candidates).item.tolist() == own[1::2]
    for exclude in (own[:2], lists[:2], jaxrec.read_feedback(lists[["user", "item"]][:2])):
        assert model.recommend(users[0], k=2, exclude=exclude).item.tolist() == own[2:]
    assert model.recommend(users, k=4, exclude=lists[:2]).item[4:].equals(lists.item[4:])
    assert len(model.recommend(users[0], k=999, include_seen=True)) == len(model.items)
    assert model.recommend([]).empty and model.recommend(candidates=[]).empty


def test_mistakes_are_named(model):
    with pytest.raises(InputError, match=r"'nobody'.*history"):
        model.recommend(["nobody"])
    with pytest.raises(InputError, match="k must be"):
        model.recommend(k=0)
    with pytest.raises(InputError, match="none of the candidates"):
        model.recommend(candidates=["x"])
    with pytest.raises(InputError, match="'x'"):
        model.similar_items(["x"])


def test_predict_falls_back_on_biases(model, caplog):
    user, item = model.users[-1], model.items[-1]
    with caplog.at_level(logging.WARNING):
        table = model.predict([("nobody", item), (user, item), (user, "nothing")])
    expected = [model.scorer.item_biases[-1], all_scores(model).loc[user, item], 0]
    np.testing.assert_allclose(table.score, expected, rtol=1e-4)
    assert table.user.tolist() == ["nobody", user, user] and "2 of 3 rows" in caplog.text


def test_similar_items_share_a_genre(model):
    similar = model.similar_items(model.items, k=3)
    genres = similar[["item", "similar"]].map(lambda title: title.split()[-1])
    assert (genres.item == genres.similar).mean() > 0.8 and (similar.item != similar.similar).all()
    assert similar.score.between(-1, 1.0001).all()


def test_histories_in_every_form(model):
    jazz = [item for item in model.items if "jazz" in item][:6]
    lists = model.recommend(history=jazz, k=3)
    assert set(lists.user) == {"new"} and lists.item.str.contains("jazz").all()
    mixed = pd.DataFrame({"user": ["z"] * 6 + ["lost"], "item": [*jazz, "unheard of"]})
    both = model.recommend(["z", "lost"], k=3, history=mixed)
    assert both.item.tolist() == [*lists.item, *model.recommend(history=[], k=3).item]
    pairs = pd.DataFrame({"user": "c", "winner": jazz, "loser": model.items[0]})
    assert model.recommend(history=pairs, k=1).item.str.contains("jazz").all()


def test_a_history_is_read_on_the_trained_scale(model):
    items = [item for item in model.items if "jazz" in item]
    rated = pd.DataFrame({"user": "u", "item": items[:6], "rating": 1})
    assert (
        model.fold_in(jaxrec.read_feedback(rated)).predict([("u", items[7])]).score[0]
        < (
            model.fold_in(jaxrec.read_feedback(rated.assign(rating=5)))
            .predict([("u", items[7])])
            .score[0]
        )
    )


def test_factors_from_elsewhere_make_a_model(model, halves, tmp_path):
    users, items, biases = factors_of(model)
    jaxrec.Model.from_factors(halves[0], users, items, biases).save(tmp_path / "m")
    best = jaxrec.load(tmp_path / "m").recommend(k=1, include_seen=True)
    np.testing.assert_allclose(best.score, (users @ items.T + biases).max(1), rtol=1e-5)
    with pytest.raises(InputError, match="shapes"):
        jaxrec.Model.from_factors(halves[0], model.scorer.item_factors, model.scorer.user_factors)
