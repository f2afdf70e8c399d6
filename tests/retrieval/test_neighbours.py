import numpy as np
import pytest
from scipy import sparse

from jaxrec.retrieval import history_rankers
from jaxrec.retrieval.index import index_items
from jaxrec.retrieval.neighbours import Neighbours

pytestmark = pytest.mark.usefixtures("lists_on_devices")


def random_matrix(shape, densities):
    rng = np.random.default_rng(0)
    return sparse.csr_array(np.float32(rng.normal(size=shape) * (rng.random(shape) < densities)))


@pytest.mark.parametrize("items", [np.arange(90), np.array([2, 7, 39, 88])], ids=["all", "some"])
@pytest.mark.parametrize("form", ["dense", "made dense", "whole rows", "pieces"])
def test_every_kernel_agrees_with_a_plain_product(form, items, monkeypatch):
    history = random_matrix((9, 500), np.linspace(0, 1, 9)[:, None])
    uneven = np.random.default_rng(1).random((500, 1)) ** 6
    weights = random_matrix((500, 90), 0.6 if form == "whole rows" else uneven)
    if "dense" not in form:
        monkeypatch.setattr(history_rankers, "_MOST_DENSE_CELLS", 0)
    index = index_items(
        Neighbours(history, weights.toarray() if form == "dense" else weights), items
    )
    expected = np.float64(history.toarray()) @ weights.toarray()[:, items]
    users, places = np.array([8, 0, 8, 3] * 3), np.arange(12) * 7 % len(items)
    scores = index.ranker(index.scorer.queries(users))
    np.testing.assert_allclose(scores[:, : len(items)], expected[users], atol=1e-4)
    np.testing.assert_allclose(index.scorer.scores(users)[:, items], expected[users], atol=1e-4)
    assert (scores[:, len(items) :] == -np.inf).all()
    pairs = index.score_pairs([*users, -1, 2], [*places, 1, -1])
    np.testing.assert_allclose(pairs, [*expected[users, places], 0, 0], atol=1e-4)
