import jax
import jax.numpy as jnp
import numpy as np
import pytest
import rax

from jaxrec import metrics


@pytest.mark.parametrize("k", [1, 4, 9])
@pytest.mark.parametrize(
    ("ours", "theirs"),
    [
        (metrics.precision, rax.precision_metric),
        (metrics.recall, rax.recall_metric),
        (metrics.mrr, rax.mrr_metric),
        (metrics.average_precision, rax.ap_metric),
        (metrics.ndcg, rax.ndcg_metric),
    ],
)
def test_agrees_with_rax(ours, theirs, k):
    rng = np.random.default_rng(k)
    scores, labels = jnp.array(rng.normal(size=(40, 12))), np.float32(rng.random((40, 12)) < 0.3)
    labels[:, 0] = 1
    where = jnp.array(np.arange(12) < rng.integers(9, 13, (40, 1)))
    with jax.numpy_rank_promotion("allow"):
        expected = theirs(scores, jnp.array(labels), topn=k, where=where, reduce_fn=None)
    found = ours(jnp.where(where, scores, jnp.nan), labels, k=k, where=where, reduce_fn=None)
    np.testing.assert_allclose(found, expected, atol=1e-6)


def test_graded_ndcg_agrees_with_rax():
    rng = np.random.default_rng(0)
    scores, labels = jnp.array(rng.normal(size=9)), jnp.array(rng.integers(0, 5, 9), float)
    expected = rax.ndcg_metric(scores, labels, topn=4, gain_fn=lambda gains: gains)
    assert metrics.ndcg(scores, labels, k=4) == pytest.approx(float(expected), rel=1e-5)


def test_known_values():
    first_of_three = [3, 2, 1], [1, 0, 0]
    names = "precision", "recall", "f1", "ndcg", "mrr", "hit_rate"
    found = [getattr(metrics, name)(*first_of_three, k=3) for name in names]
    np.testing.assert_allclose(found, [1 / 3, 1, 0.5, 1, 1, 1], rtol=1e-6)
    assert metrics.recall([2, 1], [1, 0], k=2, n_relevant=3) == pytest.approx(1 / 3)
    assert metrics.ndcg([2], [1], k=2, n_relevant=3) == pytest.approx(1 / (1 + 1 / np.log2(3)))


@pytest.mark.parametrize("relevant", range(4))
def test_order_among_equal_scores_earns_nothing(relevant):
    labels = np.arange(4) == relevant
    assert metrics.precision(np.zeros(4), labels, k=1) == 0
    assert metrics.mrr(np.zeros(4), labels) == 0.25


def test_users_without_relevant_items_are_not_averaged():
    assert metrics.hit_rate([[2, 1], [2, 1]], [[1, 0], [0, 0]], k=1) == 1


def test_metrics_without_a_ranking():
    assert metrics.pair_accuracy([2, 1, 0, 0, 9], [1, 1, 3, 3, 0], [1, 1, 0, 1, 0.5]) == 0.625
    assert metrics.rmse([1, 2, np.nan], [4, 6, 0], where=[True, True, False]) == pytest.approx(
        12.5**0.5
    )
    assert metrics.coverage([[0, 2], [2, -1]], 8) == 0.25
    assert metrics.disliked_share([1, 0, 1], where=[True, True, False]) == 0.5
