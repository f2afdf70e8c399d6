import numpy as np
import pytest
from scipy import sparse

from jaxrec.linalg.weighted import WeightedMatrix
from jaxrec.sharding import Layout

MATRIX = sparse.random_array((30, 20), density=0.4, format="csr", rng=0)


def test_entries_are_divided_by_both_degrees_and_new_rows_by_the_known_ones():
    dense, weighted = MATRIX.toarray(), WeightedMatrix.of(MATRIX, 0.3)
    expected = dense / np.outer((dense > 0).sum(1), (dense > 0).sum(0)) ** 0.3
    np.testing.assert_allclose(weighted.scaled.toarray(), expected, rtol=1e-5)
    new = WeightedMatrix.of(MATRIX[:2], 0.3, weighted.column_scales)
    np.testing.assert_allclose(new.scaled.toarray(), expected[:2], rtol=1e-5)


def test_the_noise_is_the_edge_of_the_spectrum_without_the_pattern():
    noise = np.random.default_rng(0).normal(size=(300, 200))
    weighted = WeightedMatrix.of(sparse.csr_array(noise + 0.3))
    assert weighted.penalty_unit == pytest.approx(np.linalg.norm(noise, 2), rel=0.1)
    assert WeightedMatrix.of(sparse.csr_array((2, 2))).penalty_unit == 0
    assert WeightedMatrix.of(sparse.eye_array(9, format="csr")).penalty_unit == pytest.approx(0.6)


def test_empty_rows_and_columns_add_no_noise():
    larger = MATRIX.copy()
    larger.resize(90, 70)
    assert WeightedMatrix.of(larger, 0.3).noise == WeightedMatrix.of(MATRIX, 0.3).noise


def test_the_ridge_solves_its_normal_equations():
    factors = np.random.default_rng(0).normal(size=(20, 4)).astype(np.float32)
    found, _ = WeightedMatrix.of(MATRIX).on_devices(Layout.plain(MATRIX.shape)).ridge(factors, 2.0)
    expected = np.linalg.solve(factors.T @ factors + 2 * np.eye(4), (MATRIX @ factors).T).T
    np.testing.assert_allclose(found, expected, atol=1e-5)
