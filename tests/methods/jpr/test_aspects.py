import numpy as np
import pandas as pd
import pytest

import jaxrec


@pytest.fixture(scope="module")
def cold():
    """A model that has no feedback on 16 albums, and those albums' mentions by a stranger."""
    tables = jaxrec.synthetic_tables(160, 120, items_per_user=25, kinds=["ratings", "aspects"])
    new = tables["ratings"].item.value_counts().index[20:36]
    warm = jaxrec.read_feedback(**{kind: t[~t.item.isin(new)] for kind, t in tables.items()})
    mentions = tables["aspects"][tables["aspects"].item.isin(new)].assign(user="stranger")
    return (
        jaxrec.fit(jaxrec.JPR(rank=16).with_fallbacks(), warm),
        warm,
        jaxrec.read_feedback(aspects=mentions),
    )


def test_cold_items_go_to_the_fans_of_their_genre(cold):
    model, _, described = cold
    grown = model.add_items(described)
    best = grown.recommend(k=1, candidates=described.items)
    genres = best.user.str.split("-").str[0]
    on_offer = genres.isin(described.items.str.extract(r"\((\w+)\)")[0])
    assert (genres == best.item.str.extract(r"\((\w+)\)")[0])[on_offer].mean() > 0.8
    pd.testing.assert_frame_equal(grown.recommend(exclude=described.items), model.recommend())


def test_explanations_name_aspects_and_never_credit_a_complaint(cold):
    model = cold[0]
    for user, _, item, score in model.recommend(model.users[::10], k=2).to_numpy():
        parts = model.explain(user, item)
        merits = parts[parts.kind == "merit"]
        assert parts.contribution.sum() == pytest.approx(score, rel=1e-4)
        assert (merits.praise > merits.complaints).all()
    assert model.aspect_profile("jazz-fan-0").aspect[0] in ("saxophone", "trumpet")
    assert 0.05 < model.aspect_share() < 0.9


def test_a_known_history_gets_its_own_weights_again(cold):
    model, warm, _ = cold
    weights = [m.aspect_profile("folk-fan-1").weight for m in (model, model.fold_in(warm))]
    np.testing.assert_allclose(*weights, atol=1e-4)
