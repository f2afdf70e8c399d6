import numpy as np
import pandas as pd
import pytest

import jaxrec
from jaxrec.methods.features import Encoding, describe, profile

ASPECTS = pd.DataFrame(
    [("u", "a", "电池", 1)] * 3 + [("v", "a", "电池", -1), ("v", "b", "Things", -1)],
    columns=["user", "item", "aspect", "polarity"],
)


def test_given_aspects_are_counted_as_they_are():
    tags = pd.DataFrame({"item": ["b", "b"], "attribute": ["red", "big"], "value": [3, 4]})
    feedback = jaxrec.read_feedback(aspects=ASPECTS, item_attributes=tags)
    items = describe(feedback)
    assert [names.tolist() for names in items.vocabulary[:2]] == [
        ["Things", "电池"],
        ["big", "red"],
    ]
    assert (items.praise.tolist(), items.complaints.tolist()) == (
        [[0, 3], [0, 0]],
        [[0, 1], [1, 0]],
    )
    expected = [[0, 0.75, 0, 0.25, 0, 0], [0, 0, 1, 0, 0.8, 0.6]]
    np.testing.assert_allclose(profile(items), expected, atol=1e-6)
    assert profile(items, Encoding(pooled=True, plain=True)).tolist() == [
        [0, 1, 0, 0],
        [1, 0, 4, 3],
    ]
    assert describe(feedback, "user").complaints.tolist() == [[0, 0], [1, 1]]


def test_mined_aspects_join_the_vocabulary_and_new_ones_are_read_in_it():
    texts = ["The battery is great.", "The batteries are bad.", "The battery is good."]
    reviews = pd.DataFrame({"user": list("uvw"), "item": "a", "text": texts})
    items = describe(jaxrec.read_feedback(reviews=reviews, aspects=ASPECTS))
    assert items.vocabulary.aspects.tolist() == ["Things", "battery", "电池"]
    assert (items.praise[0, 1], items.complaints[0, 1]) == (2, 1)
    new = reviews[:1].assign(item="c", text="The batteries are great, but the lid is awful.")
    described = describe(jaxrec.read_feedback(reviews=new), vocabulary=items.vocabulary)
    assert (described.praise.tolist(), described.complaints.sum()) == ([[0, 1, 0]], 0)
    texts = [f"I bought this battery {n} times." for n in range(5)]
    crowd = pd.concat([new, pd.DataFrame({"user": list("abcde"), "item": "c", "text": texts})])
    described = describe(jaxrec.read_feedback(reviews=crowd), vocabulary=items.vocabulary)
    assert described.praise.tolist() == [[0, 1, 0]]


def test_a_profile_too_large_is_refused():
    with pytest.raises(jaxrec.InputError, match=r"2 aspects.*--vocabulary"):
        describe(jaxrec.read_feedback(aspects=ASPECTS), max_bytes=10)
