"""The target "next": its blocks against plain counts, and what it promises about times."""

import itertools

import numpy as np
import pandas as pd
import pytest

import jaxrec
from jaxrec import JPR, InputError
from jaxrec.data.timeline import Timeline
from jaxrec.methods.jpr import order

NEXT = JPR(rank=16, epochs=6, negatives=32, target="next")


@pytest.fixture(scope="module")
def walks():
    """Each user goes up a ring of items by steps of one or two. Nothing else tells the way."""
    rng = np.random.default_rng(0)
    items = (rng.integers(120, size=(300, 1)) + rng.integers(1, 3, (300, 12)).cumsum(1)) % 120
    users, times = np.indices(items.shape).reshape(2, -1)
    return pd.DataFrame({"user": users, "item": items.ravel(), "timestamp": times})


@pytest.fixture(scope="module")
def sides(walks):
    return jaxrec.split(jaxrec.read_feedback(walks), by="last")


@pytest.fixture(scope="module")
def fitted(sides):
    return jaxrec.fit(NEXT, sides[0])


def ndcg(config, rows):
    train, test = jaxrec.split(jaxrec.read_feedback(rows), by="last")
    return jaxrec.evaluate(jaxrec.fit(config, train), test)["ndcg@10"]


def test_order_is_learnt_and_without_any_costs_little(walks):
    default = JPR(rank=16, epochs=6, negatives=32)
    assert ndcg(NEXT, walks) > 1.3 * ndcg(default, walks)
    shuffled = walks.assign(timestamp=np.random.default_rng(0).permutation(len(walks)))
    assert ndcg(NEXT, shuffled) > 0.93 * ndcg(default, shuffled)


def test_ties_get_the_mean_over_all_their_orders():
    times = np.array([0, 1, 1, 1, 2, 3, 3])
    rows = pd.DataFrame({"user": 0, "item": range(7), "timestamp": times})
    feedback = jaxrec.read_feedback(pd.concat([rows, rows.assign(user=1, item=rows.item + 7)]))
    orders = [o for o in itertools.permutations(range(7)) if (np.diff(times[list(o)]) >= 0).all()]
    places = np.argsort(orders)
    timeline = Timeline.of(feedback)
    np.testing.assert_allclose(timeline.recency(0.5).data[:7], (0.5 ** (6 - places)).mean(0), 1e-6)
    steps = places[:, None, :] - places[:, :, None]
    weights = order._STEP_DECAY ** (abs(steps) - 1.0) * np.where(steps > 0, 1, order._BACKWARDS)
    targets, links = order._strongest(feedback, feedback.signals.interest(), timeline, 14)
    found = order.from_table(targets, links, 14).toarray()
    np.testing.assert_allclose(found, np.kron(np.eye(2), (weights * (steps != 0)).mean(0)), 1e-5)


def test_neither_ids_nor_the_files_order_break_ties(walks):
    rows = walks.assign(timestamp=walks.timestamp // 4)
    config = JPR(rank=16, target="next", pair_weight=0, push_weight=0, least_squares_weight=0)
    config = JPR(**vars(config) | {"recent_weight": 0, "neighbours": 120}).with_fallbacks()
    renamed = rows.assign(item=119 - rows.item).sample(frac=1, random_state=0)
    pairs = np.indices((20, 120)).reshape(2, -1).T
    first, second = (jaxrec.fit(config, jaxrec.read_feedback(each)) for each in (rows, renamed))
    expected = first.predict(pairs).score.to_numpy().reshape(20, 120)
    found = second.predict(pairs).score.to_numpy().reshape(20, 120)[:, ::-1]
    np.testing.assert_allclose(found, expected, atol=1e-3)


def test_a_list_or_times_give_a_visitor_the_next_item(fitted, tmp_path):
    fitted.save(tmp_path / "m")
    model = jaxrec.load(tmp_path / "m")
    assert model.recommend().equals(fitted.recommend())
    assert model.recommend(history=[10, 60], k=1).item[0] in ("61", "62")
    assert model.recommend(history=[60, 10], k=1).item[0] in ("11", "12")
    dated = pd.DataFrame({"user": "new", "item": [10, 60], "timestamp": [9, 5]})
    assert model.recommend(history=dated).equals(model.recommend(history=[60, 10]))
    with pytest.raises(InputError, match="timestamp"):
        model.recommend(history=dated[["user", "item"]])


def test_a_known_user_keeps_the_times_of_training(fitted, walks):
    own = walks.query("user == 0 and timestamp < 11")
    late = own[:1].assign(item=(own.item.iloc[0] + 60) % 120, timestamp=50)
    whole = fitted.recommend(history=pd.concat([own, late]).assign(user="twin"))
    for history in (late, [(0, late.item.iloc[0])]):
        np.testing.assert_allclose(fitted.recommend(history=history).score, whole.score, rtol=1e-4)


def test_explanations_name_the_latest_items(fitted, walks):
    best = fitted.recommend(0, k=1)
    parts = fitted.explain(0, best.item[0])
    assert parts.contribution.sum() == pytest.approx(best.score[0], rel=1e-4)
    first = parts[parts.kind == "because you recently liked"].nlargest(1, "contribution")
    assert int(first.part.iloc[0]) in walks.item[9:11].tolist()


def test_training_on_carries_the_times(fitted, sides, walks):
    later = jaxrec.fit(NEXT, sides[1], start_from=fitted)
    np.testing.assert_array_equal(later.times, jaxrec.read_feedback(walks).times)
    with pytest.raises(InputError, match="timestamp"):
        jaxrec.fit(NEXT, jaxrec.read_feedback(walks[["user", "item"]][:5]), start_from=fitted)


def test_later_likes_rise_and_dislikes_do_not():
    rows = [(u, "old", 5, u) for u in range(9)] + [(u, "new", 5, 20) for u in range(3)]
    rows += [(u, "bad", 1, 30) for u in range(9)]
    feedback = jaxrec.read_feedback(pd.DataFrame(rows, columns=["user", "item", "rating", "time"]))
    biases = order.rising_block(NEXT.with_fallbacks(), feedback).item_biases
    biases = dict(zip(feedback.items, biases, strict=True))
    assert biases["new"] > biases["old"] > biases["bad"] == 0


def test_validation_holds_out_the_latest_pairs(walks):
    train, test = jaxrec.split(jaxrec.read_feedback(walks), 0.25, by=NEXT.validation_split)
    assert set(test.to_frame().timestamp) == {9, 10, 11} and train.to_frame().timestamp.max() == 8


def test_mistakes_are_named(walks, sides):
    with pytest.raises(InputError, match="needs a timestamp"):
        jaxrec.fit(NEXT, jaxrec.read_feedback(walks[["user", "item"]]))
    with pytest.raises(InputError, match='for target="next"'):
        JPR(recent_weight=1)
    assert 'target="next"' in str(
        jaxrec.compare([JPR(rank=16, epochs=1).with_fallbacks()], sides[0], by="last")
    )
