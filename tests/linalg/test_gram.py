import jax
import numpy as np
import pytest
from scipy import sparse

from jaxrec.linalg import gram
from jaxrec.linalg.ridge import ridge_inverse_in_place
from jaxrec.linalg.rows import Largest, from_table


@pytest.mark.parametrize("plan", [(90, 90), (0, 90), (0, 0), (17, 55), (89, 90), (1, 2)])
def test_every_mix_of_products_visits_each_cell_once(plan, monkeypatch):
    monkeypatch.setattr(gram, "_plan", lambda *_: plan)
    for name, size in {"_PANEL_WIDTH": 24, "_STRIP_WIDTH": 16, "_CELLS_AT_ONCE": 200}.items():
        monkeypatch.setattr(gram, name, size)
    rng = np.random.default_rng(0)
    dense = np.float32(rng.random((70, 90)) * (rng.random((70, 90)) < rng.random(90) ** 4))
    total, nearest = np.zeros((90, 90)), Largest(90, 5)

    def visit(rows, columns, values):
        np.add.at(total, (rows[:, None], columns), values)
        nearest.offer(rows, columns, values)

    gram.visit_gram(sparse.csr_array(dense), visit)
    np.testing.assert_allclose(total, np.float64(dense).T @ dense, rtol=1e-5)
    best = np.where(total >= np.sort(total)[:, -5:-4], total, 0)
    np.testing.assert_array_equal(from_table(*nearest.table(), 90).toarray(), best)


@pytest.mark.parametrize("backend", ["cpu", "gpu"])
def test_the_inverse_on_the_host_and_by_the_accelerators_route(backend, monkeypatch):
    monkeypatch.setattr(jax, "default_backend", lambda: backend)
    factor = np.random.default_rng(0).normal(size=(300, 150))
    matrix = np.float32(factor.T @ factor)
    np.testing.assert_allclose(
        ridge_inverse_in_place(matrix.copy(), 3) @ (matrix + 3 * np.eye(150)),
        np.eye(150),
        atol=1e-4,
    )
    matrix[-1, -1] = -1
    with pytest.raises(np.linalg.LinAlgError):
        ridge_inverse_in_place(matrix, 0)


@pytest.mark.parametrize("density", [0.002, 0.3])
def test_gram_of_sparse_and_dense_data(density):
    matrix = sparse.random_array((200, 257), density=density, format="csr", dtype="f", rng=0)
    np.testing.assert_allclose(gram.gram(matrix), (matrix.T @ matrix).toarray(), rtol=1e-5)
