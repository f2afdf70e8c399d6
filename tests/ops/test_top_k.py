import jax.numpy as jnp
import numpy as np
import pytest
from scipy import sparse

from jaxrec.ops import top_k as module
from jaxrec.ops.scorers import Factors, score_pairs
from jaxrec.ops.top_k import shelve, top_k


def random_factors(rng, n_users, n_items):
    """Small integers, so that scores are exact and often tie."""
    shapes = (n_users, 3), (n_items, 3), (n_items,)
    users, items, biases = (np.float32(rng.integers(-4, 5, shape)) for shape in shapes)
    return Factors(*map(jnp.array, (users, items, biases))), users @ items.T + biases


@pytest.mark.parametrize(
    ("n_users", "n_items", "k", "hidden_share"),
    [(1, 1, 1, 0), (5, 7, 30, 0.5), (40, 333, 10, 0.97), (203, 500, 7, 0.6), (9, 17_000, 50, 0.1)],
)
def test_agrees_with_a_full_sort(monkeypatch, n_users, n_items, k, hidden_share):
    monkeypatch.setattr(module, "_SCORES_AT_ONCE", 2**15)
    rng = np.random.default_rng(n_items)
    scorer, scores = random_factors(rng, n_users, n_items)
    users, hidden = rng.permutation(n_users), rng.random(scores.shape) < hidden_share
    shelf = shelve(scorer, np.arange(n_items))
    items, found = top_k(shelf, users, k, sparse.csr_array(hidden))
    for row, user in enumerate(users):
        listed = items[row][items[row] >= 0]
        expected = np.sort(scores[user, ~hidden[row]])[::-1][:k]
        np.testing.assert_array_equal(scores[user, listed], expected)
        np.testing.assert_array_equal(found[row, : len(listed)], expected)
        assert len(set(listed)) == len(listed) and not hidden[row, listed].any()
    np.testing.assert_array_equal(top_k(shelf, users, 1, sparse.csr_array(hidden))[0], items[:, :1])


@pytest.mark.parametrize("score", [0.0, 1.0, -3.0, 1e20])
def test_demoted_cells_lose_every_tie(score):
    scorer = Factors(jnp.zeros((1, 1)), jnp.zeros((4, 1)), jnp.full(4, score))
    nothing, first = sparse.csr_array((1, 4)), sparse.csr_array(np.eye(1, 4))
    items, _ = top_k(shelve(scorer, np.arange(4)), np.arange(1), 4, nothing, demoted=first)
    assert items.tolist() == [[1, 2, 3, 0]]


@pytest.mark.parametrize("n_pairs", [0, 4096, 9000])
def test_pairs_score_as_rows_do(n_pairs):
    rng = np.random.default_rng(0)
    scorer, scores = random_factors(rng, 20, 20)
    users, items = rng.integers(20, size=(2, n_pairs))
    np.testing.assert_array_equal(score_pairs(scorer, users, items), scores[users, items])
