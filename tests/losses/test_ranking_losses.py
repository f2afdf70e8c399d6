import functools

import jax
import jax.numpy as jnp
import numpy as np
import pytest
import rax

from jaxrec import losses


def table(good, bad):
    return np.logaddexp(0, np.float64(bad)[None, :] - np.float64(good)[:, None])


# Each loss, its plain float64 form on the full table of pairs, and a value worked out apart.
PUSHES = {
    "push": (losses.push_loss, lambda t: (t.sum(1) ** 2).sum(), 0.951642),
    "reverse": (losses.reverse_height_loss, lambda t: np.log1p(t.sum(1)).sum(), 0.348284),
    "p=2": (losses.p_push_loss, lambda t: (t.sum(0) ** 2).sum(), 0.660755),
    "p=1.5": (
        functools.partial(losses.p_push_loss, p=1.5),
        lambda t: (t.sum(0) ** 1.5).sum(),
        None,
    ),
    "infinite": (losses.infinite_push_loss, lambda t: t.sum(0).max(), 0.289631),
}
GOOD, BAD = jnp.array([1.0, 0.0]), jnp.array([0.5, -1.0, 0.0])


@pytest.mark.parametrize(("loss", "plain", "known"), PUSHES.values(), ids=PUSHES)
class TestEveryPushLoss:
    def test_known_value(self, loss, plain, known):
        assert loss(GOOD, BAD) == pytest.approx(known or plain(table(GOOD, BAD)) / 5, abs=1e-6)

    @pytest.mark.parametrize("sizes", [(3, 7), (700, 901)], ids=["whole", "in blocks"])
    def test_value_and_gradient_match_float64(self, loss, plain, known, sizes):
        rng = np.random.default_rng(0)
        good, bad, direction = (rng.normal(size=n) for n in (*sizes, sizes[1]))
        value, gradient = jax.jit(jax.value_and_grad(loss, 1))(good, bad)
        low, middle, high = (plain(table(good, bad + h * direction)) for h in (-1e-6, 0, 1e-6))
        assert value == pytest.approx(middle / sum(sizes), rel=1e-4)
        assert gradient @ direction == pytest.approx((high - low) / 2e-6 / sum(sizes), rel=1e-3)

    @pytest.mark.parametrize("junk", [np.nan, np.inf, -np.inf])
    def test_masked_entries_add_nothing(self, loss, plain, known, junk):
        masks = {"relevant_where": np.arange(3) < 2, "irrelevant_where": np.arange(4) < 3}
        padded = jnp.append(GOOD, junk), jnp.append(BAD, junk)
        masked = functools.partial(loss, **masks)
        assert masked(*padded) == pytest.approx(float(loss(GOOD, BAD)), rel=1e-6)
        for derivative in (jax.grad, jax.hessian):
            expected = jax.jit(derivative(loss))(GOOD, BAD)
            np.testing.assert_allclose(
                jax.jit(derivative(masked))(*padded), np.pad(expected, (0, 1)), atol=1e-6
            )

    def test_counts_act_as_repeats(self, loss, plain, known):
        good, bad = np.array([2, 1]), np.array([0, 3, 1])
        expected = plain(table(GOOD.repeat(good), BAD.repeat(bad))) / 7
        found = loss(GOOD, BAD, relevant_counts=good, irrelevant_counts=bad)
        assert found == pytest.approx(expected, rel=1e-5)

    def test_batches_weights_and_reductions(self, loss, plain, known):
        good, bad = np.random.default_rng(1).normal(size=(2, 3, 4))
        each = np.array([plain(table(g, b)) / 8 for g, b in zip(good, bad, strict=True)])
        weights = np.array([1.0, 0.0, 2.0])
        np.testing.assert_allclose(loss(good, bad, reduce_fn=None), each, rtol=1e-5)
        np.testing.assert_allclose(jax.vmap(loss)(good, bad), each, rtol=1e-5)
        assert loss(good, bad, weights=weights, reduce_fn=jnp.sum) == pytest.approx(each @ weights)
        where = np.arange(3)[:, None] < 2
        padded = loss(good, bad, relevant_where=where, irrelevant_where=where)
        assert padded == pytest.approx(each[:2].mean(), rel=1e-5)

    def test_extremes_are_finite(self, loss, plain, known):
        for good, bad in [([1e4], [-1e4]), ([-1e4], [1e4]), ([], [1.0]), ([1.0], [])]:
            value, gradients = jax.value_and_grad(loss, (0, 1))(jnp.array(good), jnp.array(bad))
            assert np.isfinite([value, *np.concatenate(gradients)]).all()
        assert loss(GOOD, BAD, relevant_where=False, irrelevant_where=False) == 0


def test_long_lists_never_hold_the_table_of_pairs():
    scores = jnp.zeros(8_000)
    compiled = jax.jit(jax.value_and_grad(losses.push_loss, (0, 1))).lower(scores, scores).compile()
    assert compiled.memory_analysis().temp_size_in_bytes < 4 * 8_000**2 / 30
    assert compiled(scores, scores)[0] == pytest.approx((8_000 * np.log(2)) ** 2 / 2, rel=1e-3)


def test_sampled_push_is_unbiased():
    i, j, k = np.indices((2, 3, 3)).reshape(3, -1, 1)
    sizes = {"n_relevant": 2, "n_irrelevant": 3}
    assert losses.sampled_push_loss(GOOD[i], BAD[j], BAD[k], **sizes) == pytest.approx(0.951642)
    assert losses.sampled_push_loss(GOOD[i], BAD[j], BAD[j], **sizes) > 1.1


def test_pairwise_matches_rax():
    scores = jnp.array(np.random.default_rng(0).normal(size=(50, 2)))
    expected = rax.pairwise_logistic_loss(scores, jnp.tile(jnp.array([[1.0, 0.0]]), (50, 1)))
    assert losses.pairwise_log_loss(scores[:, 0], scores[:, 1]) == pytest.approx(
        float(expected), rel=1e-5
    )


@pytest.mark.parametrize("label", [0.0, 0.3, 0.5, 1.0])
def test_pairwise_is_cross_entropy_with_its_derivatives(label):
    gaps = np.array([-1e4, -20, -1, 0, 2, 20, 1e4])
    loss = functools.partial(losses.pairwise_log_loss, scores_j=0.0, labels=label)
    expected = label * np.logaddexp(0, -gaps) + (1 - label) * np.logaddexp(0, gaps)
    chances = np.exp(-np.logaddexp(0, -gaps))
    np.testing.assert_allclose(loss(gaps, reduce_fn=None), expected, rtol=1e-5)
    np.testing.assert_allclose(jax.vmap(jax.grad(loss))(gaps), chances - label, atol=1e-6)
    curvatures = jax.vmap(jax.grad(jax.grad(loss)))(gaps)
    np.testing.assert_allclose(curvatures, chances * (1 - chances), atol=1e-5)


def test_pairwise_mask_hides_scores_labels_and_weights():
    junk, where = jnp.array([1.0, np.nan]), jnp.array([True, False])
    loss = jax.value_and_grad(losses.pairwise_log_loss)
    value, gradient = loss(junk, junk, junk, where=where, weights=junk)
    np.testing.assert_allclose([value, *gradient], [np.log(2), -0.5, 0], rtol=1e-6)
    assert loss(junk, junk, where=jnp.zeros(2, bool))[0] == 0
