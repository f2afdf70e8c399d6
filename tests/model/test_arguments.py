"""Every argument that takes ids, pairs or a table is understood or refused."""

import dataclasses
import logging

import jax
import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest

import jaxrec
from jaxrec import InputError, read_feedback
from jaxrec.methods.base import ClosedForm
from jaxrec.methods.blocks import Biases, Blocks
from jaxrec.methods.config import Config, setting

pytestmark = pytest.mark.usefixtures("lists_on_devices")


@pytest.fixture(scope="module")
def model(halves):
    return jaxrec.fit(jaxrec.EASE(), halves[0])


FORMS = {
    "tuples": lambda frame: list(frame.itertuples(index=False)),
    "array": lambda frame: frame.to_numpy(),
    "generator": lambda frame: zip(frame.user, frame.item, strict=True),
    "polars": lambda frame: pl.DataFrame(frame.to_dict("list")),
    "lazy": lambda frame: pl.LazyFrame(frame.to_dict("list")),
    "arrow": lambda frame: pa.table(frame.to_dict("list")),
}


@pytest.mark.parametrize("form", FORMS.values(), ids=FORMS)
def test_pairs_in_any_form_do_what_a_pandas_frame_does(form, model):
    users = model.users[:2]
    pairs = model.recommend(users, k=1)[["user", "item"]]
    assert model.predict(form(pairs)).equals(model.predict(pairs))
    for name in ("exclude", "history", "candidates"):
        expected = model.recommend(users, **{name: pairs})
        assert model.recommend(users, **{name: form(pairs)}).equals(expected)
        assert not expected.equals(model.recommend(users))


def test_polars_frames_and_series_are_read(model):
    ratings = {"user": [7, 8], "item": ["a", "b"], "rating": [5, 1]}
    assert read_feedback(pl.DataFrame(ratings)).users.tolist() == ["7", "8"]
    with pytest.raises(InputError, match="row 1: the user is missing"):
        read_feedback(pl.DataFrame(ratings | {"user": [7, None]}))
    users = model.users[:3].tolist()
    assert model.recommend(pl.Series(users)).equals(model.recommend(users))


@pytest.mark.parametrize("name", ["users", "history", "candidates", "exclude"])
@pytest.mark.parametrize(
    "value", [{"u": ["a"]}, [None], [("a",)], ["a", ("u", "b")], [np.nan], [True]], ids=str
)
def test_other_shapes_are_refused_by_name(name, value, model):
    with pytest.raises(InputError, match=name.removesuffix("s")):
        model.recommend(**{name: value})


@pytest.mark.parametrize(
    "pairs", [("u", "ab"), ["ab", "cd"], {"u": "a"}, 7, [("u", "a", 5)]], ids=str
)
def test_predict_refuses_what_is_not_pairs(pairs, model):
    with pytest.raises(InputError, match="pairs must be"):
        model.predict(pairs)


def test_a_frame_in_place_of_feedback_is_named(model, tables):
    for call in (jaxrec.split, jaxrec.k_fold, jaxrec.k_core, model.fold_in, model.add_items):
        with pytest.raises(InputError, match=r"read_feedback|To add items"):
            call(tables["ratings"])


@pytest.mark.parametrize("seed", range(3))
def test_each_users_own_candidates_are_the_best_of_those(seed, model):
    everything = model.recommend(model.users[:9], k=len(model.items))
    own = everything.sample(frac=0.2, random_state=seed)
    found = model.recommend(everything.user.unique(), k=4, candidates=own)
    expected = own.sort_index().groupby("user").head(4)
    assert (
        found[["user", "item"]].to_numpy().tolist()
        == expected[["user", "item"]].to_numpy().tolist()
    )
    assert set(model.recommend(candidates=own[:1]).user) == {own.user.iloc[0]}


def test_candidates_of_many_lengths_compile_nothing_more(model, caplog):
    model.recommend(model.users[0], candidates=model.items[:1])
    with jax.log_compiles():
        for size in range(2, 100):
            lists = model.recommend(
                model.users[0], size, candidates=model.items[:size], include_seen=True
            )
            assert len(lists) == size and lists.score.is_monotonic_decreasing
    assert "Compiling" not in caplog.text


def test_a_history_adds_to_what_the_model_knows(model, halves):
    user, own = model.users[0], model.recommend(model.users[0])
    both = model.recommend([user, "new"], history=[model.items[0]])
    assert both[:10].equals(own) and len(both) == 20
    row = pd.DataFrame({"user": [user], "item": own.item[0], "rating": 5})
    whole = pd.concat([halves[0].to_frame().query("user == @user"), row]).assign(user="other")
    whole = whole.drop(columns="timestamp")
    added, expected = model.recommend(history=row), model.recommend(history=whole)
    assert added.item.equals(expected.item)
    np.testing.assert_allclose(added.score, expected.score, rtol=1e-4)


def test_pairs_that_training_had_count_in_no_figure(halves, caplog):
    train, test = halves
    model = jaxrec.fit(jaxrec.NMF(rank=4, target="rating"), train)
    tables = {kind: pd.concat([side.to_frame(kind) for side in halves]) for kind in train.tables}
    with caplog.at_level(logging.WARNING):
        leaky, clean = (jaxrec.evaluate(model, each) for each in (read_feedback(**tables), test))
    assert leaky == clean | {"hidden_pairs": train.seen.nnz} and "left out" in caplog.text
    assert {"rmse", "pair_accuracy"} <= clean.keys()
    with pytest.raises(InputError, match="Nothing to evaluate"):
        jaxrec.evaluate(model, train)


def test_the_table_counts_the_test_rows_that_it_leaves_out():
    rows = pd.DataFrame({"user": list("aabbaxyz"), "item": list("pqprrppp"), "timestamp": range(8)})
    table = jaxrec.compare(["popularity"], read_feedback(rows), by="time", test_fraction=0.5)
    for text in (repr(table), table.to_markdown(), table.to_latex()):
        assert "Left out: 3 test rows" in text


def by_position(config, feedback, key, mesh):
    biases = config.slope * np.arange(len(feedback.items))
    return Blocks({"position": Biases.of(biases, len(feedback.users))})


@dataclasses.dataclass(frozen=True, kw_only=True)
class Positional(Config):
    name = "positional"
    method = ClosedForm(solve=by_position, block_types=(Biases,))
    slope: float = setting(1.0, "What each place adds.")


@dataclasses.dataclass(frozen=True, kw_only=True)
class Namesake(jaxrec.EASE):
    name = "ease"
    extra: float = setting(1.0, "A setting that EASE lacks.")


def test_a_method_of_ones_own_opens_again_or_is_not_saved(halves, tmp_path):
    model = jaxrec.fit(Positional(slope=2), halves[0])
    model.save(tmp_path / "model")
    loaded = jaxrec.load(tmp_path / "model")
    assert loaded.config == model.config and loaded.recommend().equals(model.recommend())
    with pytest.raises(InputError, match="Namesake needs a `name`"):
        jaxrec.fit(Namesake(), halves[0]).save(tmp_path / "other")
