import dataclasses

import numpy as np
import pandas as pd
import pytest

import jaxrec
from experiments.nmtf import ASPECTS, generate
from jaxrec import FENMTF, NMF, PENMTF
from jaxrec.retrieval.index import index_items

TABLES = generate(240, 160)
CONFIGS = {
    "default": PENMTF(rank=8),
    "paper": PENMTF.paper(rank=8),
    "rating": PENMTF(rank=8, target="rating"),
    "user side": PENMTF(rank=8, prior_side="user"),
    "user side, rating": PENMTF(rank=8, prior_side="user", target="rating"),
}


@pytest.fixture(scope="module")
def sides():
    return jaxrec.split(jaxrec.read_feedback(**TABLES), seed=1)


@pytest.fixture(scope="module", params=CONFIGS.values(), ids=CONFIGS)
def fitted(request, sides):
    return jaxrec.fit(request.param, sides[0])


@pytest.fixture(scope="module")
def default(sides):
    return jaxrec.fit(CONFIGS["default"], sides[0])


def opinions(polarity):
    """An item for each aspect, of which nothing else is said."""
    names = [f"{aspect} {polarity}" for aspect in ASPECTS]
    return pd.DataFrame({"user": "critic", "item": names, "aspect": ASPECTS, "polarity": polarity})


def test_parts_add_up_and_no_complaint_is_a_merit(fitted, sides, tmp_path):
    fitted.save(tmp_path / "model.npz")
    loaded = jaxrec.load(tmp_path / "model.npz")
    mentions = sides[0].to_frame("aspects")
    for user, _, item, score in fitted.recommend(fitted.users[:6], k=2).to_numpy():
        parts = loaded.explain(user, item)
        assert parts.contribution.sum() == pytest.approx(score, rel=1e-4)
        for row in parts.dropna().itertuples():
            said = mentions.polarity[(mentions.item == item) & (mentions.aspect == row.part)]
            assert (row.praise, row.complaints) == ((said > 0).sum(), (said < 0).sum())
            if row.complaints >= max(row.praise, 1):
                assert (row.kind, row.contribution) == ("drawback", 0)


def test_folding_in_the_training_users_gives_their_scores_back(fitted, sides):
    pairs = fitted.recommend(k=5)
    again = fitted.fold_in(sides[0]).predict(pairs).score
    assert np.abs(again - pairs.score).mean() < 0.03 * pairs.score.mean()


def test_explanations_lead_with_the_aspect_that_the_user_cares_for(default):
    best = default.recommend(default.users[:40], k=1)
    firsts = [default.explain(*pair).part[0] for pair in best[["user", "item"]].to_numpy()]
    assert np.mean(firsts == ASPECTS[best.user.astype(int) % len(ASPECTS)]) > 0.7


def test_the_share_is_the_median_of_what_explanations_list(default):
    few = default.fold_in(jaxrec.read_feedback(TABLES["ratings"][:60]))
    shares = []
    for user, _, item, score in few.recommend(k=2).to_numpy():
        shares.append(few.explain(user, item).query("kind == 'merit'").contribution.sum() / score)
    assert few.aspect_share(2) == pytest.approx(np.median(shares), abs=1e-4)


def test_users_with_one_item_get_the_share_too(default):
    assert default.aspect_share() == pytest.approx(0.3, abs=0.02)
    firsts = jaxrec.read_feedback(
        TABLES["ratings"].groupby("user").head(1).assign(user=lambda t: -1 - t.user)
    )
    assert default.fold_in(firsts).aspect_share() > 0.2


def test_without_two_peoples_praise_the_free_block_is_not_drowned(sides):
    aspects = sides[0].to_frame("aspects").assign(user="critic")
    model = jaxrec.fit(
        CONFIGS["default"], jaxrec.read_feedback(sides[0].to_frame(), aspects=aspects)
    )
    best = model.recommend(model.users[:20], k=1)
    free = [
        model.explain(*pair).contribution.iloc[-1] for pair in best[["user", "item"]].to_numpy()
    ]
    assert model.aspect_share() == 0 and np.median(free / best.score) > 0.5


def test_shuffling_polarity_hurts(default, sides):
    train, test = sides
    aspects = train.to_frame("aspects")
    aspects["polarity"] = np.random.default_rng(0).permutation(aspects.polarity)
    shuffled = jaxrec.fit(default.config, jaxrec.read_feedback(train.to_frame(), aspects=aspects))
    real, blind = (jaxrec.evaluate(model, test)["ndcg@10"] for model in (default, shuffled))
    assert real > 1.1 * blind


def test_new_items_go_to_those_who_want_them_as_if_training_had_described_them(default, sides):
    new = pd.concat([opinions(1), opinions(-1)])
    grown = default.add_items(jaxrec.read_feedback(aspects=new))
    best = grown.recommend(k=1, candidates=new.item)
    wanted = ASPECTS[best.user.astype(int) % len(ASPECTS)]
    assert np.mean(best.item == np.char.add(wanted, " 1")) > 0.8
    assert grown.explain(best.user[0], "grip -1").kind.tolist().count("drawback") == 1
    old = default.recommend(k=3)
    np.testing.assert_allclose(grown.predict(old).score, old.score, rtol=1e-5)

    aspects = pd.concat([sides[0].to_frame("aspects"), new])
    whole = jaxrec.fit(default.config, jaxrec.read_feedback(sides[0].to_frame(), aspects=aspects))
    assert np.corrcoef(whole.predict(best).score, best.score)[0, 1] > 0.9
    liked = grown.recommend(history=["grip 1"], k=1)
    assert grown.explain(default.users[0], liked.item[0]).contribution.sum() > 0
    assert grown.scorer.blocks["aspects"].praise[grown.items.get_loc(liked.item[0]), 2] > 0


def test_ratings_beat_the_mean_and_stay_on_the_scale_in_order(sides):
    train, test = sides
    model = jaxrec.fit(CONFIGS["rating"], train)
    assert jaxrec.evaluate(model, test)["rmse"] < 0.99 * test.to_frame().rating.std()
    assert model.predict([("new", "new")]).score[0] == pytest.approx(train.to_frame().rating.mean())
    raised = dataclasses.replace(model.scorer, user_biases=model.scorer.user_biases + 3)
    items = np.arange(len(model.items))
    scores, before = (index_items(s).score_pairs(0 * items, items) for s in (raised, model.scorer))
    assert 4.999 < scores.min() <= scores.max() <= 5
    assert scores.argmax() == before.argmax()


def test_a_new_user_is_served_from_attributes_alone():
    ids = TABLES["ratings"].user.unique()
    groups = pd.DataFrame({"user": ids, "attribute": ASPECTS[ids % len(ASPECTS)]})
    feedback = jaxrec.read_feedback(TABLES["ratings"], user_attributes=groups)
    model = jaxrec.fit(FENMTF(prior_side="user"), feedback)
    newcomer = jaxrec.read_feedback(user_attributes=groups[:1].assign(user="new"))
    peer = model.recommend([ids[0]], k=3, include_seen=True)
    assert model.recommend(history=newcomer, k=3).item.tolist() == peer.item.tolist()
    assert model.explain(ids[0], peer.item[0]).part[0] == groups.attribute[0]


def test_what_is_missing_is_named(sides):
    ratings = sides[0].to_frame()
    with pytest.raises(jaxrec.InputError, match=r"--reviews, --aspects or --item_attributes"):
        jaxrec.fit(PENMTF(), jaxrec.read_feedback(ratings))
    with pytest.raises(jaxrec.InputError, match="needs ratings with values"):
        jaxrec.fit(NMF(target="rating"), jaxrec.read_feedback(ratings[["user", "item"]]))
    with pytest.raises(jaxrec.InputError, match="prior_side=item"):
        model = jaxrec.fit(CONFIGS["user side"], sides[0])
        model.add_items(jaxrec.read_feedback(aspects=opinions(1)))


@pytest.mark.real_data
@pytest.mark.slow
def test_reviews_alone_give_a_model_that_aspects_help_to_explain(real_data):
    feedback = jaxrec.read_feedback(reviews=real_data / "amazon" / "instruments-reviews.json.gz")
    assert jaxrec.fit(PENMTF(), feedback).aspect_share(5) > 0.25


@pytest.mark.real_data
@pytest.mark.slow
def test_genres_cost_next_to_nothing(real_data):
    folder = real_data / "movielens"
    feedback = jaxrec.read_feedback(folder / "100k.csv.gz", item_attributes=folder / "u.item")
    train, test = jaxrec.split(feedback)
    described, plain = (jaxrec.evaluate(jaxrec.fit(c, train), test) for c in (PENMTF(), NMF()))
    assert described["ndcg@10"] > 0.99 * plain["ndcg@10"]
