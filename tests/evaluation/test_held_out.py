import numpy as np
import pandas as pd
import pytest

import jaxrec
from jaxrec import InputError, evaluate, read_feedback

pytestmark = pytest.mark.usefixtures("lists_on_devices")


def plain_ndcg(lists, liked):
    gains = 1 / np.log2(np.arange(2, 12))
    return np.mean(
        [
            sum(g for g, item in zip(gains, lists[user], strict=False) if item in items)
            / gains[: len(items)].sum()
            for user, items in liked.items()
        ]
    )


def test_agrees_with_the_lists_that_a_user_would_see(model, halves):
    test, figures = halves[1].to_frame(), evaluate(model, halves[1])
    liked = test[test.rating >= 4].groupby("user").item.agg(set)
    lists = model.recommend(test.user.unique())
    rated = model.predict(test).sort_values("score", ascending=False)
    pairs = halves[1].to_frame("comparisons")
    a, b = (
        model.predict(zip(pairs.user, pairs[side], strict=True)).score
        for side in ("item_a", "item_b")
    )
    expected = {
        "ndcg@10": plain_ndcg(lists.groupby("user").item.agg(list), liked),
        "rated_ndcg@10": plain_ndcg(rated.groupby("user").item.agg(list), liked),
        "precision@10": len(lists.merge(test[test.rating >= 4])) / 10 / len(liked),
        "coverage@10": lists.item.nunique() / len(model.items),
        "disliked@10": len(lists.merge(test[test.rating < 4])) / len(lists),
        "pair_accuracy": (a > b).mean(),
        "users": len(liked),
    }
    assert {name: figures[name] for name in expected} == pytest.approx(expected, rel=1e-5)


@pytest.fixture(scope="module")
def indifferent():
    """Gives a, b, c and d one score, and has seen u rate z on a scale of 1 to 5."""
    ratings = pd.DataFrame({"user": [*"vvvvu"], "item": [*"abcdz"], "rating": [5, 5, 5, 5, 1]})
    return jaxrec.fit(jaxrec.Popularity(), read_feedback(ratings))


def rated(**ratings):
    return read_feedback(
        pd.DataFrame({"user": "u", "item": ratings.keys(), "rating": ratings.values()})
    )


@pytest.mark.parametrize("item", "abcd")
def test_ties_earn_nothing(indifferent, item):
    figures = evaluate(indifferent, rated(**dict.fromkeys("abcd", 1) | {item: 5}), k=1)
    assert figures["precision@1"] == figures["rated_precision@1"] == 0


def test_unknown_and_hidden_rows_are_counted(indifferent):
    figures = evaluate(indifferent, rated(a=5, b=5, z=5, unheard=5), exclude=rated(b=1, c=1), k=2)
    assert (figures["unknown_rows"], figures["hidden_pairs"]) == (1, 2)
    assert (figures["recall@2"], figures["mrr@2"]) == (1, 0.5)


def test_the_threshold_comes_from_training(indifferent):
    with pytest.raises(InputError, match="Nothing to evaluate"):
        evaluate(indifferent, rated(a=2, b=3))
