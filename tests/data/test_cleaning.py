import itertools
import re

import networkx as nx
import numpy as np
import pandas as pd
import pytest

import jaxrec
from jaxrec.data.cleaning import clean_comments, projection_core


def comments(rows, **others):
    table = pd.DataFrame([(*row, "👍")[:3] for row in rows], columns=["user", "item", "text"])
    return jaxrec.read_feedback(comments=table, **others)


def network(pairs):
    graph = nx.Graph()
    graph.add_nodes_from(pairs)
    graph.add_edges_from(
        (a, b) for a, b in itertools.combinations(pairs, 2) if a[0] == b[0] or a[1] == b[1]
    )
    return graph


def random_pairs(seed):
    return list(
        map(tuple, np.argwhere(np.random.default_rng(seed).random((12, 10)) < 0.4).tolist())
    )


@pytest.mark.parametrize("seed", range(5))
def test_cores_are_those_of_the_built_network(seed):
    pairs = random_pairs(seed)
    numbers = nx.core_number(network(pairs))
    for k in range(max(numbers.values()) + 2):
        found = projection_core(np.array(pairs).T, k)
        assert set(zip(*found, strict=True)) == {pair for pair in pairs if numbers[pair] >= k}


@pytest.mark.parametrize("seed", range(5))
def test_the_maximum_core_keeps_all_between_its_users_and_items(seed):
    pairs = random_pairs(seed)
    users, items = map(set, zip(*nx.k_core(network(pairs)), strict=True))
    if min(len(users), len(items)) == 1:
        with pytest.raises(jaxrec.InputError, match="collapses"):
            clean_comments(comments(pairs), min_users=0)
        return
    kept = clean_comments(comments(pairs), min_users=0)[0].to_frame("comments")
    expected = {(str(user), str(item)) for user, item in pairs if user in users and item in items}
    assert set(zip(kept.user, kept.item, strict=True)) == expected


def test_each_step_reports_what_it_removed():
    rows = [*itertools.product("abc", "xyz"), ("a", "x", "👍👍🏽👍🏿😍😡")]
    rows += [("d", "x", "words :unheard_of:"), ("e", "x", "👍😍😡🚌")]
    rows += [("a", "rare"), ("a", "rare"), ("f", "rare"), ("g", "y")]
    ratings = pd.DataFrame({"user": ["a", "a", "g"], "item": ["x", "rare", "x"]})
    tags = pd.DataFrame({"item": ["x", "rare"], "attribute": "tag"})
    cleaned, steps = clean_comments(comments(rows, ratings=ratings, item_attributes=tags))
    assert steps.step.iloc[-1] == "all outside the 4-core"
    assert steps.comments.tolist() == [16, 15, 14, 11, 10]
    assert steps.removed_comments.tolist() == [0, 1, 1, 3, 1]
    assert steps.removed_users.tolist() == [0, 1, 1, 1, 1]
    assert steps.removed_items.tolist() == [0, 0, 0, 1, 0]
    assert cleaned.with_described().shape == (3, 3)
    assert {kind: len(t) for kind, t in cleaned.tables.items()} == {"ratings": 1, "comments": 10}


def test_a_collapsed_core_names_the_largest_that_works():
    feedback = comments([*itertools.product("abc", "xyz"), *((n, "hit") for n in range(50_000))])
    with pytest.raises(jaxrec.InputError, match=r"49999-core collapses to 50,000 x 1") as caught:
        clean_comments(feedback)
    assert re.search("up to core=4, which keeps 50,003 users and 4 items", str(caught.value))
    assert clean_comments(feedback, core=4)[0].shape == (50_003, 4)
    with pytest.raises(jaxrec.InputError, match="collapses"):
        clean_comments(feedback, core=5)


@pytest.mark.parametrize(
    ("text", "options", "message"),
    [
        ("words", {}, "lexicon"),
        ("👍😍", {"max_kinds": 1}, "Raise max_kinds"),
        ("👍", {"min_users": 4}, "Lower min_users"),
        ("👍", {"core": 9}, "0 x 0.*up to core=3"),
        ("👍", {"core": "most"}, 'or "max"'),
        ("👍", {"min_users": 1.5}, "min_users must"),
    ],
)
def test_mistakes_name_their_mend(text, options, message):
    with pytest.raises(jaxrec.InputError, match=message):
        clean_comments(comments(itertools.product("abc", "xy", [text])), **options)


def test_feedback_without_comments_is_refused(halves):
    with pytest.raises(jaxrec.InputError, match="comments="):
        clean_comments(halves[0])
