"""Bradley-Terry, biases and content kNN, against scikit-learn."""

import numpy as np
import pandas as pd
import pytest
from sklearn.linear_model import LogisticRegression, Ridge
from sklearn.metrics.pairwise import cosine_similarity

import jaxrec


def test_bradley_terry_is_logistic_regression_on_differences(tables):
    table = tables["comparisons"].assign(weight=lambda t: 1 + np.arange(len(t)) % 3)
    model = jaxrec.fit(
        jaxrec.BradleyTerry(regularization=1), jaxrec.read_feedback(comparisons=table)
    )
    one_hot = pd.DataFrame(np.eye(len(model.items)), model.items)
    x = one_hot.loc[table.winner].to_numpy() - one_hot.loc[table.loser].to_numpy()
    signs = np.resize([1, -1], len(x))
    peer = LogisticRegression(fit_intercept=False, tol=1e-9, max_iter=1000)
    peer.fit(x * signs[:, None], signs, table.weight)
    np.testing.assert_allclose(model.scorer.item_biases, peer.coef_[0], atol=1e-3)


def test_biases_are_a_ridge_regression_also_for_unknown_and_new_users(tables):
    table = tables["ratings"]
    model = jaxrec.fit(jaxrec.RatingBiases(), jaxrec.read_feedback(table))
    x, mean = pd.get_dummies(table[["user", "item"]], dtype=float), table.rating.mean()
    peer = Ridge(5.0, fit_intercept=False).fit(x, table.rating - mean)
    expected = (mean + peer.predict(x)).clip(1, 5)
    np.testing.assert_allclose(model.predict(table).score, expected, atol=1e-3)
    user = table.user[0]
    own = peer.coef_[x.columns.get_loc(f"user_{user}")]
    found = model.predict([(user, "?"), ("?", "?")]).score
    assert found.tolist() == pytest.approx([mean + own, mean], abs=1e-3)
    twin = model.recommend(history=table[table.user == user].assign(user="twin"))
    np.testing.assert_allclose(twin.score, model.recommend(user).score, atol=1e-3)


def test_content_knn_sums_the_cosines_of_past_items():
    rng = np.random.default_rng(0)
    tags, seen = rng.random((12, 5)) * (rng.random((12, 5)) < 0.6), rng.random((6, 12)) < 0.4
    seen[:, 0], seen[:, -1] = True, False
    feedback = jaxrec.read_feedback(
        pd.DataFrame(np.argwhere(seen), columns=["user", "item"]),
        item_attributes=pd.DataFrame(tags, columns=[*"abcde"]).rename_axis("item").reset_index(),
    )
    scores = jaxrec.fit(jaxrec.ContentKNN(), feedback).predict(list(np.ndindex(6, 12))).score
    idf = np.log((tags.any(1).sum() + 1) / (tags > 0).sum(0))
    np.testing.assert_allclose(scores, (seen @ cosine_similarity(tags * idf)).ravel(), atol=1e-5)
