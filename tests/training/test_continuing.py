import dataclasses

import numpy as np
import pandas as pd
import pytest

import jaxrec
from jaxrec import InputError, evaluate, fit, read_feedback
from jaxrec.model.arguments import pairs_in

CONFIGS = {
    "jpr": jaxrec.JPR(rank=16, negatives=32).with_fallbacks(),
    "bpr": jaxrec.BPR(rank=8),
    "als": jaxrec.ALS(rank=8),
    "nmtf": jaxrec.NMTF(rank=8),
    "ratings": jaxrec.NMF(rank=4, target="rating"),
    "pe_nmtf": jaxrec.PENMTF(rank=8),
    "by user": jaxrec.PENMTF(rank=8, prior_side="user"),
}


@pytest.fixture(scope="module")
def story():
    """Earlier ratings, later ones that bring new users and items, aspects and a test."""
    tables = jaxrec.synthetic_tables(440, 220, kinds=["ratings", "aspects"])
    train, test = jaxrec.split(read_feedback(**tables))
    ratings, aspects = train.to_frame(), train.to_frame("aspects")
    is_later = ratings.user.isin(train.users[::16]) | ratings.item.isin(train.items[::20])
    return ratings[~is_later], ratings[is_later], aspects, test


def merit(model, test):
    figures = evaluate(model, test)
    return 1 / figures["rmse"] if "rmse" in figures else figures["ndcg@10"]


@pytest.mark.parametrize("config", CONFIGS.values(), ids=CONFIGS)
def test_new_feedback_alone_adds_to_a_saved_model(config, story, tmp_path):
    earlier, later, aspects, test = story
    described = {"aspects": aspects} if config.name == "pe_nmtf" else {}
    known = {kind: t.merge(earlier[["user", "item"]]) for kind, t in described.items()}
    fit(config, read_feedback(earlier, **known)).save(tmp_path / "model.npz")
    start = jaxrec.load(tmp_path / "model.npz")
    brief = dataclasses.replace(config, epochs=max(config.epochs // 3, 2))
    model = fit(brief, read_feedback(later, **described), start_from=start)
    everything = read_feedback(pd.concat([earlier, later]), **described)
    whole = fit(config, everything)

    assert list(model.users[: len(start.users)]) == list(start.users) != list(model.users)
    assert (pairs_in(everything, model.users, model.items, "all") != model.seen).nnz == 0
    assert model.kinds == whole.kinds
    popularity = model.popularity[model.items.get_indexer(whole.items)]
    np.testing.assert_allclose(popularity, whole.popularity, atol=1e-4)
    assert merit(model, test) > 0.95 * merit(whole, test)


@pytest.mark.parametrize("config", CONFIGS.values(), ids=CONFIGS)
@pytest.mark.slow
def test_one_more_epoch_stays_near_the_model(config, story):
    train = read_feedback(story[0], aspects=story[2])
    start, once = fit(config, train), dataclasses.replace(config, epochs=1)
    before, after, afresh = (
        model.predict(story[3].to_frame()).score
        for model in (start, fit(once, train, start_from=start, seed=1), fit(once, train, seed=1))
    )
    assert (after - before).std() < 0.5 * (afresh - before).std()


def test_what_cannot_be_continued_is_named(story, model):
    earlier, later, aspects, _ = story
    for config, message in (
        (jaxrec.JPR(rank=8), "rank 16, not 8"),
        (jaxrec.NMF(rank=16), "method jpr, not nmf"),
        (jaxrec.EASE(), "no epochs"),
    ):
        with pytest.raises(InputError, match=message):
            fit(config, read_feedback(later), start_from=model)
    with pytest.raises(InputError, match="earlier feedback too"):
        fit(model.config, read_feedback(later), start_from=dataclasses.replace(model, grades=None))
    start = fit(CONFIGS["pe_nmtf"], read_feedback(earlier, aspects=aspects))
    with pytest.raises(InputError, match="earlier reviews or aspects"):
        fit(start.config, read_feedback(later, aspects=aspects[:50]), start_from=start)
