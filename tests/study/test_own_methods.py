"""A user's own models, configs and callbacks go wherever ours do."""

import dataclasses
import json

import numpy as np
import pytest

import jaxrec
from jaxrec import InputError, Model, losses


@pytest.fixture(scope="module")
def sides(tables):
    return jaxrec.split(jaxrec.read_feedback(tables["ratings"]))


def noise(train, seed):
    return Model.from_scores(train, np.random.default_rng(seed).random(train.shape).__getitem__)


def doubled(*scores, **counts):
    return 2 * losses.reverse_height_loss(*scores, **counts)


@dataclasses.dataclass(frozen=True, kw_only=True)
class Doubled(jaxrec.JPR):
    rank: int = 8
    choice_weight: float = 0.0
    loss: object = doubled
    spare: float = 2


def test_every_sort_of_entry_gets_its_own_figures(sides):
    train, test = sides
    fitted = jaxrec.fit(jaxrec.EASE(), train)
    result = jaxrec.compare(
        ["popularity", jaxrec.ItemKNN(), fitted, noise], train, test=test, seed=[0, 1]
    )
    ndcg = result.by_seed["ndcg@10"].unstack()
    assert ndcg.loc["ease"].tolist() == [jaxrec.evaluate(fitted, test)["ndcg@10"]] * 2
    assert (
        ndcg.loc["noise", 1]
        == jaxrec.evaluate(noise(train, 1), test)["ndcg@10"]
        != ndcg.loc["noise", 0]
    )
    assert f"{ndcg.loc['noise'].std():.4f} for ndcg@10" in str(result)
    with pytest.raises(InputError, match="holds no code"):
        jaxrec.repeat(json.loads(result.to_json()), train, test)


def test_several_seeds_draw_several_splits_and_repeat(sides):
    result = jaxrec.compare("popularity", sides[0], by="new_users", seed=[3, 4], k=[2, 5])
    alone = jaxrec.compare(["popularity"], sides[0], by="new_users", seed=4, metrics=["ndcg@5"])
    assert result.runs["ndcg@5"][0] != result.runs["ndcg@5"][1] == alone.runs["ndcg@5"][0]
    assert jaxrec.repeat(json.loads(result.to_json()), sides[0]).by_user.equals(result.by_user)


def test_a_model_that_has_seen_the_test_is_refused(sides, tables):
    train, test = sides
    more = tables["ratings"].sample(frac=0.9, random_state=0)
    leaky = jaxrec.fit(jaxrec.Popularity(), jaxrec.read_feedback(more))
    with pytest.raises(InputError, match="same rows"):
        jaxrec.compare({"ours": "popularity", "leaky": leaky}, train, test=test)
    with pytest.raises(InputError, match="any fold"):
        jaxrec.compare([leaky], train)


@pytest.mark.parametrize(
    ("entry", "message"),
    [
        (jaxrec.EASE, r"EASE\(\)"),
        (object(), "from_scores"),
        (lambda: None, "from_scores"),
        (lambda train: np.ones(train.shape), "not a Model"),
        (lambda train: Model.from_scores(train, np.ones(train.shape)), "takes a function"),
        (lambda train: Model.from_scores(train, lambda users: np.ones(3)), "shape"),
        (lambda train: Model.from_scores(train, np.full(train.shape, np.nan).__getitem__), "NaN"),
        (lambda train: Model.from_factors(train, {"w": 1}, None), "arrays of numbers"),
    ],
)
def test_wrong_entries_say_what_to_do(sides, entry, message):
    with pytest.raises(InputError, match=message):
        jaxrec.compare([entry], sides[0], test=sides[1])


def test_a_wrapped_function_lists_predicts_and_explains(sides, tmp_path):
    model = noise(sides[0], 0)
    lists = model.recommend(k=3)
    assert model.predict(lists).score.tolist() == lists.score.tolist()
    assert model.explain(lists.user[0], lists.item[0]).contribution.sum() == lists.score[0]
    for call in (
        model.vectors,
        lambda: model.save(tmp_path / "m"),
        lambda: model.fold_in(sides[1]),
    ):
        with pytest.raises(InputError):
            call()


def test_a_plain_subclass_tunes_compares_saves_and_loads(sides, tmp_path):
    train, test = sides
    space = {"loss": [doubled, "reverse_height"], "spare": (1, 3)}
    tuned = jaxrec.tune(Doubled(epochs=2).with_fallbacks(), train, trials=2, space=space)
    assert type(tuned.config) is Doubled and tuned.trials.spare.between(1, 3).all()
    model = jaxrec.fit(Doubled(epochs=2).with_fallbacks(), train)
    model.save(tmp_path / "m")
    loaded = jaxrec.load(tmp_path / "m")
    assert loaded.config == model.config and loaded.recommend().equals(model.recommend())
    result = jaxrec.compare([Doubled(epochs=2).with_fallbacks(), "popularity"], train, test=test)
    assert result.runs.method.tolist() == ["Doubled", "popularity"]


def test_a_setting_that_a_subclass_would_ignore_is_refused():
    class Bare(jaxrec.EASE):
        regularization = 3.0

    class Undecorated(jaxrec.EASE):
        power: float = 3.0

    for cls in (Bare, Undecorated):
        with pytest.raises(InputError, match="would ignore"):
            cls()


def test_tuning_searches_choices(sides, run, tables, tmp_path):
    tuned = jaxrec.tune("item_knn", sides[0], trials=6, space={"neighbours": [1, 50]})
    assert set(tuned.trials.neighbours[1:]) == {1, 50} and tuned.config.neighbours > 1
    for space in ({"neighbours": 5}, {"neighbours": [0]}, {"neighbours": (9, 2)}, ["neighbours"]):
        with pytest.raises(InputError, match=r"neighbours|mapping"):
            jaxrec.tune("item_knn", sides[0], space=space)
    tables["ratings"].to_csv(path := tmp_path / "r.csv")
    flags = {"model": "item_knn", "trials": 3, "space": "neighbours=100/100,shrinkage=1:9"}
    assert "--neighbours=100" in run("tune", ratings=path, **flags)[1]


def test_a_callback_sees_each_epoch_and_only_true_stops_it(sides):
    rows, config = [], jaxrec.ALS(rank=4, epochs=4)
    whole = jaxrec.fit(config, sides[0], callback=lambda row: rows.append(row) or 7)
    assert rows == whole.loss_history.to_dict("records") and len(rows) == 4
    stopped = jaxrec.fit(config, sides[0], callback=lambda row: np.bool_(row["epoch"] == 2))
    two = jaxrec.fit(dataclasses.replace(config, epochs=2), sides[0])
    assert stopped.config == two.config and stopped.recommend().equals(two.recommend())
    for config, callback in (("ease", print), ("als", lambda epoch, loss: None), ("als", 3)):
        with pytest.raises(InputError, match="callback"):
            jaxrec.fit(getattr(jaxrec, config.upper())(), sides[0], callback=callback)
