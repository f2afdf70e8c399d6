import numpy as np
import pytest
from scipy import sparse

from jaxrec.retrieval import pruning
from jaxrec.retrieval import top_k as module
from jaxrec.retrieval.index import index_items
from jaxrec.retrieval.scorers import Factors
from jaxrec.retrieval.top_k import top_k

pytestmark = pytest.mark.usefixtures("lists_on_devices")


def random_factors(rng, n_users, n_items):
    """Small integers, so that scores are exact and often tie."""
    shapes = (n_users, 3), (n_items, 3), (n_items,)
    users, items, biases = (np.float32(rng.integers(-4, 5, shape)) for shape in shapes)
    return Factors(users, items, biases), users @ items.T + biases


@pytest.mark.parametrize(
    ("n_users", "n_items", "k", "hidden_share"),
    [(1, 1, 1, 0), (5, 7, 30, 0.5), (40, 333, 10, 0.97), (203, 500, 7, 0.6), (9, 17_000, 50, 0.1)],
)
def test_agrees_with_a_full_sort(monkeypatch, n_users, n_items, k, hidden_share):
    monkeypatch.setattr(module, "_MOST_SCORES", 2**15)
    rng = np.random.default_rng(n_items)
    scorer, scores = random_factors(rng, n_users, n_items)
    users, hidden = rng.permutation(n_users), rng.random(scores.shape) < hidden_share
    index = index_items(scorer, np.arange(n_items))
    items, found = top_k(index, users, k, sparse.csr_array(hidden))
    for row, user in enumerate(users):
        listed = items[row][items[row] >= 0]
        expected = np.sort(scores[user, ~hidden[row]])[::-1][:k]
        np.testing.assert_array_equal(scores[user, listed], expected)
        np.testing.assert_array_equal(found[row, : len(listed)], expected)
        in_order = np.lexsort((np.arange(n_items), -scores[user]))
        np.testing.assert_array_equal(listed, in_order[~hidden[row, in_order]][:k])
    np.testing.assert_array_equal(top_k(index, users, 1, sparse.csr_array(hidden))[0], items[:, :1])


@pytest.mark.parametrize("score", [0.0, 1.0, -3.0, 1e20])
def test_demoted_cells_lose_every_tie(score):
    scorer = Factors(np.zeros((1, 1)), np.zeros((4, 1)), np.full(4, score))
    nothing, first = sparse.csr_array((1, 4)), sparse.csr_array(np.eye(1, 4))
    items, _ = top_k(index_items(scorer, np.arange(4)), np.arange(1), 4, nothing, demoted=first)
    assert items.tolist() == [[1, 2, 3, 0]]


@pytest.mark.parametrize("n_pairs", [0, 4096, 9000])
def test_pairs_score_as_rows_do(n_pairs):
    rng = np.random.default_rng(0)
    scorer, scores = random_factors(rng, 20, 20)
    users, items = rng.integers(20, size=(2, n_pairs))
    np.testing.assert_array_equal(
        index_items(scorer).score_pairs(users, items), scores[users, items]
    )


@pytest.mark.parametrize("seed", range(3))
def test_pruning_skips_items_and_changes_no_list(monkeypatch, seed):
    monkeypatch.setattr(pruning, "_FEWEST_ITEMS", 0)
    monkeypatch.setattr(pruning, "_FEWEST_SCORES", 0)
    rng = np.random.default_rng(seed)
    users, items, biases = vars(random_factors(rng, 64, 2000)[0]).values()
    items *= np.floor(rng.pareto(1.5, (2000, 1)).clip(max=60))
    users[0] = 0
    index = index_items(Factors(users, items, biases), np.flatnonzero(rng.random(2000) < 0.8))
    shares = np.where(np.arange(64) % 9 == 1, 0.999, rng.random(64))[:, None]
    hidden, demoted = (
        sparse.csr_array(rng.random((64, len(index.listed))) < s) for s in (shares, 0.1)
    )
    searched = []

    def counting(index, users, *rest):
        searched.append(len(users) * len(index.listed))
        return top_k(index, users, *rest)

    monkeypatch.setattr(pruning, "top_k", counting)
    question = index, rng.permutation(64), 5, hidden, demoted
    np.testing.assert_equal(pruning.pruned_top_k(*question), top_k(*question))
    assert len(searched) > 2 and sum(searched) < 0.6 * hidden.shape[0] * hidden.shape[1]
