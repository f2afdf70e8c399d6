import jax
import jax.numpy as jnp
import numpy as np
import pytest
from scipy import sparse

from jaxrec.ops.gram import as_table, gram, invert_in_place
from jaxrec.ops.history import HistoryProduct, PieceProduct
from jaxrec.ops.shelf import shelve


def random_matrix(shape, density):
    rng = np.random.default_rng(0)
    return sparse.csr_array(np.float32(rng.random(shape) * (rng.random(shape) < density)))


@pytest.mark.parametrize("form", ["dense", "table", "pieces"])
def test_scorers_agree_with_a_plain_product(form):
    history, matrix = random_matrix((9, 500), 0.6), random_matrix((500, 40), 0.2)
    biases = np.linspace(0, 1, 40, dtype=np.float32)
    scorer = {
        "dense": lambda: HistoryProduct.of(history, biases, matrix.toarray()),
        "table": lambda: HistoryProduct.of(history, biases, *as_table(matrix)[::-1]),
        "pieces": lambda: PieceProduct.of(history, biases, matrix),
    }[form]()
    expected = (history @ matrix).toarray() + biases
    users, items = np.array([8, 0, 8, 3]), np.array([39, 2, 0, 7])
    rows = jax.device_put(scorer.ranker(np.array([*items, -1])))(jnp.array(users))
    np.testing.assert_allclose(rows[:, :-1], expected[users][:, items], rtol=1e-5)
    assert (rows[:, -1] == -np.inf).all()
    pairs = shelve(scorer).score_pairs([*users, -1, 2], [*items, 5, -1])
    np.testing.assert_allclose(pairs, [*expected[users, items], biases[5], 0], rtol=1e-5)


@pytest.mark.parametrize("density", [0.002, 0.3])
def test_gram_and_its_inverse_for_sparse_and_dense_data(density):
    matrix = random_matrix((200, 257), density)
    expected = np.float64((matrix.T @ matrix).toarray())
    np.testing.assert_allclose(gram(matrix), expected, rtol=1e-5)
    expected += 5 * np.eye(257)
    inverse = invert_in_place(np.float32(expected))
    np.testing.assert_allclose(inverse, np.linalg.inv(expected), atol=1e-5)
