import jax
import numpy as np
import pytest
from scipy import optimize

from jaxrec.methods.nmtf import quadratics
from jaxrec.methods.nmtf.quadratics import (
    SharedQuadratic,
    bounded_steps,
    coordinate_sweep,
    line_steps,
)
from jaxrec.sharding import Layout


def test_a_sweep_equals_one_column_after_another():
    rng = np.random.default_rng(0)
    basis, linear, x = rng.random((50, 37)) ** 4, rng.normal(5, 5, (9, 37)), rng.random((9, 37))
    basis[:, 20] = 0
    gram = basis.T @ basis
    swept = jax.jit(coordinate_sweep)(gram, linear, x)
    for k in np.flatnonzero(np.diag(gram)):
        x[:, k] = np.maximum(x[:, k] + (linear[:, k] - x @ gram[k]) / gram[k, k], 0)
    np.testing.assert_allclose(swept, x, atol=1e-4)


def test_line_steps_reach_scipys_solution():
    rng = np.random.default_rng(1)
    basis, targets = rng.normal(size=(30, 6)), rng.normal(size=(4, 30))
    quadratic = SharedQuadratic(
        Layout.plain((0, 0)).rows, *jax.device_put((basis.T @ basis, targets @ basis))
    )
    solved = jax.jit(line_steps)(quadratic, np.ones((4, 6)), 100)
    np.testing.assert_allclose(solved, [optimize.nnls(basis, t)[0] for t in targets], atol=1e-4)


@pytest.mark.parametrize("start", [0.0, 1.0])
def test_bounded_steps_only_descend_and_reach_scipys_solution(start):
    rng = np.random.default_rng(1)
    basis, targets = rng.random((30, 6)) ** 4, rng.normal(0.5, size=(4, 30))
    basis[:, 2] = 0
    quadratic = SharedQuadratic(
        Layout.plain((0, 0)).rows, *jax.device_put((basis.T @ basis, targets @ basis))
    )
    x, errors = np.full((4, 6), start, np.float32), []
    for _ in range(300):
        errors.append(np.linalg.norm(x @ basis.T - targets, axis=1))
        x = np.asarray(jax.jit(bounded_steps)(quadratic, x, 2))
    assert np.diff(errors, axis=0).max() < 1e-6 and x.min() >= 0
    np.testing.assert_allclose(errors[-1], [optimize.nnls(basis, t)[1] for t in targets], atol=1e-4)


def test_a_sweep_in_chunks_of_rows_is_the_same_sweep(monkeypatch):
    rng = np.random.default_rng(0)
    other, linear, x = (rng.random((n, 5), np.float32) for n in (9, 103, 103))
    whole = coordinate_sweep(other.T @ other, 9 * linear, x)
    monkeypatch.setattr(quadratics, "_NUMBERS_AT_ONCE", 100)
    chunked = coordinate_sweep(other.T @ other, 9 * linear, x)
    np.testing.assert_allclose(chunked, whole, atol=1e-5)
