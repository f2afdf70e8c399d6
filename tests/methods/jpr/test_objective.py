"""The trainer against plain float64 forms of what it claims to minimise."""

import dataclasses

import jax
import jax.numpy as jnp
import numpy as np
import pandas as pd
import pytest
from scipy import sparse

from jaxrec import BPR, JPR, Feedback, read_feedback, synthetic_tables
from jaxrec.linalg.weighted import WeightedMatrix
from jaxrec.methods import jpr
from jaxrec.methods.jpr import least_squares
from jaxrec.methods.jpr.examples import catalogue_examples
from jaxrec.methods.jpr.optimizers import Params
from jaxrec.sharding import Layout


def softplus(x):
    return np.logaddexp(0, x)


def published_objective(params, feedback, penalty):
    users, items, biases = params
    scores = users @ items.T + biases
    pairs = feedback.tables["comparisons"]
    total = softplus(scores[pairs.user, pairs.item_b] - scores[pairs.user, pairs.item_a]).sum()
    for user, rows in feedback.tables["ratings"].groupby("user"):
        good, bad = (
            scores[user, rows.item[rows.rating >= 4]],
            scores[user, rows.item[rows.rating < 4]],
        )
        total += (softplus(bad[None] - good[:, None]).sum(1) ** 2).sum() / len(rows)
    return total + penalty * sum((table**2).sum() for table in params)


def random_like(params, seed):
    rng = np.random.default_rng(seed)
    return Params(*(0.5 * rng.normal(size=table.shape) for table in params))


def mean_epoch(config, data, params, n_keys=3000):
    """The change that an epoch makes, and its losses, averaged over many draws."""
    state = jpr.init(config, data, jax.random.key(0))._replace(params=jax.device_put(params))
    keys = jax.random.split(jax.random.key(1), n_keys)
    states, losses = jax.jit(jax.vmap(lambda key: jpr.step(config, state, data, key)))(keys)
    changes = jax.tree.map(
        lambda new, old: np.float64(new - old[None]).mean(0), states.params, state.params
    )
    return changes, jax.tree.map(np.mean, losses)


@pytest.fixture(scope="module")
def small():
    return read_feedback(**synthetic_tables(8, 24, items_per_user=13), scale=(1, 5))


def test_paper_descends_the_published_objective(small):
    config = JPR.paper(rank=3, learning_rate=1e-4, regularization=0.7, batch_size=40)
    data = jpr.prepare(config, small)
    params = random_like(jpr.init(config, data, jax.random.key(0)).params, 0)
    params.user_factors[len(small.users) :] = 0  # Padding.
    changes, losses = mean_epoch(config, data, params)
    assert losses["loss"] == pytest.approx(published_objective(params, small, 0), rel=0.01)

    users, items = (np.asarray(side) for side in data.liking.preconditioner)
    divisors = users[:, None], items[:, None], items
    for n, (change, divisor) in enumerate(zip(changes, divisors, strict=True)):
        expected = np.zeros(change.shape)
        for cell in np.ndindex(change.shape):
            moved = [table.copy() for table in params]
            moved[n][cell] += 1e-6
            expected[cell] = published_objective(moved, small, 0.7) - published_objective(
                params, small, 0.7
            )
        found = -change * divisor / config.learning_rate
        assert np.linalg.norm(found - expected / 1e-6) < 0.03 * np.linalg.norm(found)


def test_default_terms_have_their_documented_expectations(small):
    config = JPR(
        rank=3,
        learning_rate=1e-9,
        choice_weight=0,
        pair_weight=2,
        push_weight=3,
        loss="squared_push",
    )
    data = jpr.prepare(config, small)
    params = random_like(jpr.init(config, data, jax.random.key(0)).params, 1)
    scores, pairs, push = params[0] @ params[1].T + params[2], 0, 0
    for user, rows in small.tables["ratings"].groupby("user"):
        own, grades = scores[user, rows.item], (rows.rating.to_numpy() - 1) / 4
        gaps, table = grades[:, None] - grades[None], softplus(own[None] - own[:, None])
        pairs += 4 * (gaps.clip(0) * table).sum() / len(rows)
        if (heights := table[grades >= 0.75][:, grades < 0.75]).size:
            push += (heights.mean(1) ** 2).sum() * heights.shape[1] / len(rows)
    _, losses = mean_epoch(config, data, params)
    assert losses["rating_pairs"] == pytest.approx(2 * pairs, rel=0.02)
    assert losses["push"] == pytest.approx(3 * push, rel=0.02)


def test_bpr_visits_each_relevant_item_once_against_the_others(small):
    config = BPR(rank=3, learning_rate=1e-9, batch_size=5)
    data = jpr.prepare(config, small)
    params = random_like(jpr.init(config, data, jax.random.key(0)).params, 2)
    scores, expected = params[0] @ params[1].T + params[2], 0
    for user, liked in small.tables["ratings"].query("rating >= 4").groupby("user").item:
        others = np.delete(scores[user], liked)
        expected += softplus(others[None] - scores[user, liked][:, None]).sum() / scores.shape[1]
    assert mean_epoch(config, data, params)[1]["loss"] == pytest.approx(expected, rel=0.02)


def test_choice_sweeps_reach_the_shrunk_singular_values(halves):
    choices = WeightedMatrix.of(halves[0].signals.interest(), 0.25).on_devices(
        Layout.plain(halves[0].shape)
    )
    matrix, penalty = (
        np.float64(choices.scaled @ jnp.eye(choices.scaled.shape[1])),
        0.8 * choices.penalty_unit,
    )
    values = np.linalg.svd(matrix, compute_uv=False)
    least = (values**2).sum() - ((values[:8] - penalty).clip(0) ** 2).sum()
    factors, losses = jax.random.normal(jax.random.key(0), (matrix.shape[1], 8)), []
    sweep = jax.jit(least_squares.sweep)
    for _ in range(60):
        factors, loss = sweep(choices, factors, 0.8)
        losses.append(float(loss))
    assert losses[-1] == pytest.approx(least, rel=1e-4) and (np.diff(losses) < 1e-3).all()


@pytest.mark.parametrize("optimizer", ["adagrad", "sgd"])
def test_an_epoch_leaves_untouched_rows_alone(optimizer):
    matrix = sparse.coo_array(([5.0, 1.0], ([0, 0], [1, 2])), shape=(3, 4))
    config = JPR(rank=2, choice_weight=0, optimizer=optimizer, learning_rate=0.1)
    data = jpr.prepare(config, Feedback.from_sparse(matrix))
    params = random_like(jpr.init(config, data, jax.random.key(0)).params, 3)
    changes, _ = mean_epoch(config, data, params, n_keys=2)
    assert np.flatnonzero(changes.user_factors.any(1)).tolist() == [0]
    assert np.flatnonzero(changes.item_factors.any(1)).tolist() == [1, 2]


def test_paper_takes_pairs_from_ratings_only_without_comparisons(small, tables):
    assert set(jpr.prepare(JPR.paper(), small).liking.terms) == {"comparisons", "push"}
    assert set(jpr.prepare(JPR.paper(), read_feedback(tables["ratings"])).liking.terms) == {
        "rating_pairs",
        "push",
    }


@pytest.mark.parametrize("loss", ["reverse_height", "squared_push"])
def test_an_epoch_against_the_catalogue_is_adagrad_on_its_objective(loss):
    """One user chose two of three items, and the third is the only negative to be drawn."""
    config = JPR(rank=4, loss=loss, negatives=1, pair_weight=2, push_weight=3, temperature=2)
    layout = Layout.of((1, 3))
    interest = sparse.csr_array(np.float32([[1, 0.4, 0]]))
    data = jpr.Data(layout, None, catalogue_examples(config, interest, np.array([0, 0, 1]), layout))
    start = jpr.init(config, dataclasses.replace(data, catalogue=None), jax.random.key(0))
    params = random_like(start.params, 4)
    state = start._replace(catalogue=jax.device_put(params), catalogue_optimizer_state=start[1])

    def plain(vectors):
        units = vectors / np.linalg.norm(vectors, axis=1, keepdims=True)
        scores = units[1:] @ units[0] * np.log(5) / 2
        pairs = softplus(scores[2] - scores[:2])
        pushes = np.log1p(pairs / 5) if loss == "reverse_height" else (pairs / 5) ** 2
        return np.dot([1, 0.4], 2 * pairs + 3 * pushes)

    vectors = np.vstack([params.user_factors[:1], params.item_factors[:3]])
    nudges = 1e-6 * np.eye(vectors.size).reshape(-1, *vectors.shape)
    gradient = np.reshape([(plain(vectors + n) - plain(vectors)) / 1e-6 for n in nudges], (4, 4))
    totals = 0.1 + (gradient**2).sum(1)
    after, losses = jpr.step(config, state, data, jax.random.key(0))
    found = np.vstack([after.catalogue.user_factors[:1], after.catalogue.item_factors[:3]])
    assert losses["catalogue"] == pytest.approx(plain(vectors), rel=1e-4)
    np.testing.assert_allclose(found, vectors - 0.5 * gradient / totals[:, None] ** 0.5, atol=1e-4)


def test_the_default_optimizer_is_row_wise_adagrad_with_a_penalty():
    """One comparison makes every batch, so three epochs can be followed by hand."""
    won = pd.DataFrame({"user": ["u"], "winner": "a", "loser": "b"})
    config = JPR(rank=3, choice_weight=0, regularization=0.3, regularization_power=1)
    data = jpr.prepare(config, read_feedback(comparisons=won))
    state = jpr.init(config, data, jax.random.key(0))
    p, q, b = (np.float64(table[:n]) for table, n in zip(state.params, (1, 2, 2), strict=True))
    of_user, of_items = 0.1, 0.1
    for _ in range(3):
        state, _ = jpr.step(config, state, data, jax.random.key(0))
        scores = q @ p[0] + b
        gradients = np.array([-1, 1]) / (1 + np.exp(scores[0] - scores[1]))
        # The user is visited once for each item. Accumulators take the penalty's strength too.
        of_user += (gradients**2).sum() + 1.2**2
        of_items += gradients**2 + 0.6**2
        p, q, b = (
            p - 0.5 * (gradients @ q + 1.2 * p) / of_user**0.5,
            q - 0.5 * (gradients[:, None] * p + 0.6 * q) / of_items[:, None] ** 0.5,
            b - 0.5 * (gradients + 0.6 * b) / of_items**0.5,
        )
    for table, expected in zip(state.params, (p, q, b), strict=True):
        np.testing.assert_allclose(table[: len(expected)], expected, atol=1e-5)


def test_a_setting_changes_the_push_against_dislikes_too():
    """With one like and one dislike, every draw is the same."""
    feedback = Feedback.from_sparse(sparse.csr_array([[5.0, 1.0]]))
    config = JPR.paper(rank=2, pair_weight=0, learning_rate=1e-9, loss="reverse_height")
    data = jpr.prepare(config, feedback)
    params = random_like(jpr.init(config, data, jax.random.key(0)).params, 5)
    good, bad = (params[1] @ params[0][0] + params[2])[:2]
    expected = np.log1p(softplus(bad - good)) / 2
    assert mean_epoch(config, data, params, 2)[1]["push"] == pytest.approx(expected, rel=1e-4)


def test_rates_sweep_under_vmap(small):
    config, key = JPR(rank=4), jax.random.key(0)
    data = jpr.prepare(config, small)
    state = jax.jit(jpr.init)(config, data, key)

    @jax.jit
    def biases(rate):
        changed = dataclasses.replace(config, learning_rate=rate)
        return jpr.step(changed, state, data, key)[0].params.item_biases

    np.testing.assert_allclose(jax.vmap(biases)(jnp.array([0.1, 0.3]))[1], biases(0.3), atol=1e-5)
