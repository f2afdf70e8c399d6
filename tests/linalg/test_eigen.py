import jax
import jax.numpy as jnp
import numpy as np
import pytest
from jax.tree_util import Partial
from scipy import sparse

from jaxrec.errors import InputError
from jaxrec.linalg.eigh import lazy_eigh
from jaxrec.ops.eigen import ConvergenceError, estimate_spectrum, top_eigenpairs

SIZE, K = 200, 12
RANKS = np.arange(1.0, SIZE + 1)
SPECTRA = {
    "even": RANKS,
    "power law": 1 / RANKS,
    "one dominant": np.append(RANKS[1:], 2e5),
    "indefinite": RANKS - 170,
    "negative": -RANKS,
    "repeated": np.repeat([5.0, 4.0, 3.0, 1.0], [5, 5, 5, SIZE - 15]),
    "tie wider than the block": np.repeat([3.0, 2.0, 1.0], [4, 96, 100]),
    "low rank": np.where(RANKS < 4, RANKS, 0),
    "identity": np.ones(SIZE),
    "zero": np.zeros(SIZE),
    "huge": RANKS * 1e12,
    "tiny": RANKS * 1e-12,
}


@pytest.fixture(autouse=True)
def strict_broadcasting():
    with jax.numpy_rank_promotion("raise"):
        yield


def with_spectrum(values):
    basis, _ = np.linalg.qr(np.random.default_rng(0).normal(size=(len(values), len(values))))
    return (basis * values) @ basis.T


def operator(matrix):
    return Partial(jnp.matmul, jnp.asarray(matrix))


@pytest.mark.parametrize("name", SPECTRA)
def test_finds_the_top_of_a_planted_spectrum(name):
    matrix, scale = with_spectrum(SPECTRA[name]), np.abs(SPECTRA[name]).max()
    values, vectors = jax.device_get(top_eigenpairs(operator(matrix), SIZE, K))
    expected = np.sort(SPECTRA[name])[::-1][:K]
    np.testing.assert_allclose(values, expected, rtol=1e-4, atol=2e-6 * scale)
    np.testing.assert_allclose(vectors.T @ vectors, np.eye(K), atol=1e-5)
    np.testing.assert_allclose(matrix @ vectors, vectors * values, atol=2e-5 * scale)


@pytest.mark.parametrize("size", [1, 5])
def test_finds_every_pair_of_a_plain_function(size):
    matrix = jnp.asarray(with_spectrum(RANKS[:size]))
    values, _ = top_eigenpairs(lambda block: matrix @ block, size, size)
    np.testing.assert_allclose(values, RANKS[:size][::-1], rtol=1e-5)


def test_failures_raise():
    with pytest.raises(InputError, match="from 1 to"):
        top_eigenpairs(operator(np.eye(3)), 3, 4)
    with pytest.raises(ConvergenceError, match="not finite"):
        top_eigenpairs(operator(np.full((SIZE, SIZE), np.nan)), SIZE, K)
    lopsided = np.random.default_rng(0).normal(size=(SIZE, SIZE))
    with pytest.raises(ConvergenceError, match="symmetric"):
        top_eigenpairs(operator(lopsided), SIZE, K, max_sweeps=5)


@pytest.mark.parametrize("name", ["even", "power law", "identity", "repeated"])
def test_estimates_the_sum_of_roots(name):
    values, counts = estimate_spectrum(operator(with_spectrum(SPECTRA[name])), SIZE)
    assert counts.sum() == pytest.approx(SIZE, rel=1e-4)
    assert counts @ np.sqrt(np.abs(values)) == pytest.approx(np.sqrt(SPECTRA[name]).sum(), rel=0.04)


@pytest.mark.parametrize(("size", "backend"), [(30, "cpu"), (520, "cpu"), (520, "gpu")])
def test_each_dense_solver_recovers_a_planted_spectrum(size, backend, monkeypatch):
    monkeypatch.setattr(jax, "default_backend", lambda: backend)
    planted = np.linspace(1, 0, size)
    matrix = with_spectrum(planted)
    values, leading = lazy_eigh(sparse.csr_array(matrix), np.dtype("float32"))
    vectors = leading(7)
    np.testing.assert_allclose(values, planted, atol=1e-5)
    np.testing.assert_allclose(vectors.T @ matrix @ vectors, np.diag(planted[:7]), atol=1e-5)
