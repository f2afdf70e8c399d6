import tracemalloc

import jax
import numpy as np
import pytest

from jaxrec.errors import InputError
from jaxrec.linalg import svd
from jaxrec.linalg.hosvd import hosvd


@pytest.fixture(autouse=True)
def strict_broadcasting():
    with jax.numpy_rank_promotion("raise"):
        yield


@pytest.fixture
def iterative(monkeypatch):
    """Send modes of over 50 rows to the solver that is meant for very large ones."""
    monkeypatch.setattr(svd, "MAX_DIRECT_SIZE_FOR_RANK", 50)
    monkeypatch.setattr(svd, "MAX_DIRECT_SIZE_FOR_THRESHOLD", 50)


def cells(text):
    """The papers' notation, in which 211 is the cell (1, 0, 0)."""
    return np.array([[int(digit) - 1 for digit in cell] for cell in text.split()])


def random_tensor(shape, density, seed=0):
    rng = np.random.default_rng(seed)
    return rng.normal(size=shape) * (rng.random(shape) < density)


def decompose(dense, **options):
    return hosvd(np.argwhere(dense), dense[dense != 0], dense.shape, **options)


def dense_svd(dense, mode):
    unfolding = np.moveaxis(dense, mode, 0).reshape(dense.shape[mode], -1)
    return np.linalg.svd(unfolding, full_matrices=False)


def dense_reconstruction(dense, ranks):
    bases = [dense_svd(dense, mode).U[:, :rank] for mode, rank in enumerate(ranks)]
    return np.einsum("abc,ia,jb,kc->ijk", dense, *(u @ u.T for u in bases), optimize=True)


def diagonal(size):
    return np.repeat(np.arange(size)[:, None], 3, axis=1)


def test_worked_example_of_guo_et_al():
    tucker = hosvd(cells("111 211 222 332 333"))
    expected = np.zeros((3, 3, 3))
    expected[tuple(cells("111 122 123 211 222 223 332 333").T)] = [
        0.723607, 0.323607, 0.2, 1.170820, 0.523607, 0.323607, 1.170820, 0.723607,
    ]  # fmt: skip
    assert tucker.ranks == (2, 3, 2)
    np.testing.assert_allclose(tucker.to_dense(), expected, atol=1e-5)


def test_worked_example_of_symeonidis_et_al():
    tucker = hosvd(cells("111 211 222 333"), ranks=(2, 3, 3))
    expected = np.zeros((3, 3, 3))
    expected[tuple(cells("111 222 211 122 333").T)] = [0.723607, 0.723607, 1.170820, 0.447214, 1]
    np.testing.assert_allclose(tucker.to_dense(), expected, atol=1e-5)


def test_a_share_that_is_met_exactly_is_enough():
    assert hosvd(diagonal(3), [0.3, 0.2, 0.1], thresholds=0.5).ranks == (1, 1, 1)


@pytest.mark.parametrize(
    ("shape", "ranks"),
    [((30, 4, 20), (6, 3, 5)), ((3, 40, 5), (2, 7, 5)), ((12, 11, 2), (4, 9, 1))],
)
def test_agrees_with_pyttb(shape, ranks):
    pyttb = pytest.importorskip("pyttb")
    dense = random_tensor(shape, 0.3)
    theirs = pyttb.hosvd(pyttb.tensor(dense), 0, verbosity=0, sequential=False, ranks=list(ranks))
    ours = decompose(dense, ranks=ranks)
    np.testing.assert_allclose(ours.to_dense(), theirs.full().data, atol=1e-4)
    np.testing.assert_allclose(np.abs(ours.core), np.abs(theirs.core.data), atol=1e-4)


@pytest.mark.parametrize("seed", range(8))
def test_agrees_with_dense_svds_at_random_shapes_and_thresholds(seed):
    rng = np.random.default_rng(seed)
    dense = random_tensor(rng.integers(1, 15, 3), rng.uniform(0.1, 0.6), seed)
    thresholds = rng.uniform(0.2, 1, 3)
    tucker = jax.device_get(decompose(dense, thresholds=thresholds))
    for mode, (factor, kept) in enumerate(zip(tucker.factors, tucker.singular_values, strict=True)):
        spectrum = dense_svd(dense, mode).S
        rank = np.argmax(spectrum.cumsum() >= thresholds[mode] * spectrum.sum()) + 1
        np.testing.assert_allclose(kept, spectrum[:rank], rtol=1e-5)
        np.testing.assert_allclose(factor.T @ factor, np.eye(rank), atol=1e-5)
        assert (factor.max(axis=0) >= -0.999 * factor.min(axis=0)).all()
    left, right = jax.device_get(tucker.slice_factors())
    expected = dense_reconstruction(dense, tucker.ranks)
    np.testing.assert_allclose(np.einsum("jir,kr->ijk", left, right), expected, atol=1e-4)


def test_the_iterative_solver_agrees_with_dense_svds(iterative):
    dense = random_tensor((300, 3, 40), 0.05)
    tucker = decompose(dense, ranks=(8, 2, 6))
    np.testing.assert_allclose(tucker.to_dense(), dense_reconstruction(dense, (8, 2, 6)), atol=1e-4)


def test_an_estimated_threshold_is_close_to_the_exact_one(iterative):
    dense = random_tensor((300, 8, 40), 0.02)
    spectrum = dense_svd(dense, 0).S
    exact = np.argmax(spectrum.cumsum() >= 0.2 * spectrum.sum()) + 1
    assert abs(decompose(dense, thresholds=0.2).ranks[0] - exact) <= 1


def test_the_order_of_entries_changes_no_bit():
    dense = random_tensor((30, 4, 20), 0.3)
    order = np.random.default_rng(0).permutation(np.count_nonzero(dense))
    shuffled = hosvd(np.argwhere(dense)[order], dense[dense != 0][order], dense.shape)
    jax.tree.map(np.testing.assert_array_equal, decompose(dense), shuffled)


def test_a_threshold_keeps_all_tied_values():
    assert hosvd(diagonal(5), [3, 2, 2, 2, 1], thresholds=0.4).ranks == (4, 4, 4)


def test_a_rank_that_splits_a_tie_prefers_low_indices():
    tucker = hosvd(diagonal(5), [1, 2, 2, 2, 3], ranks=3)
    for factor in tucker.factors:
        np.testing.assert_allclose(factor, np.eye(5)[:, [4, 1, 2]], atol=1e-6)


def test_ranks_stop_at_the_tensors_own():
    assert hosvd(diagonal(10), ranks=15).ranks == (10, 10, 10)
    ones = decompose(np.ones((6, 5, 4)), ranks=3)
    assert ones.ranks == (1, 1, 1)
    np.testing.assert_allclose(ones.to_dense(), 1, atol=1e-5)


def test_a_mode_without_a_rank_uses_its_threshold():
    assert hosvd(cells("111 211 222 332 333"), ranks=(1, None, 3)).ranks == (1, 3, 3)


@pytest.mark.parametrize("scale", [1e-30, 1, 1e30])
def test_repeated_entries_add_at_any_scale(scale):
    tucker = hosvd([[1, 0, 2], [1, 0, 2]], [2 * scale, -5 * scale])
    assert tucker.shape == (2, 1, 3)
    np.testing.assert_allclose(tucker.to_dense()[1, 0], [0, 0, -3 * scale], rtol=1e-6)


def test_a_huge_shape_with_few_entries_is_small():
    shape = (100_000, 3, 100_000)
    indices = np.random.default_rng(0).integers(0, shape, (10, 3))
    tracemalloc.start()
    tucker = hosvd(indices, shape=shape)
    _, peak = tracemalloc.get_traced_memory()
    tracemalloc.stop()
    assert peak < 50e6
    left, right = jax.device_get(tucker.slice_factors())
    users, levels, items = indices.T
    np.testing.assert_allclose(np.sum(left[levels, users] * right[items], axis=1), 1, atol=1e-5)
    with pytest.raises(InputError, match=r"120 GB.*slice_factors"):
        tucker.to_dense()


@pytest.mark.parametrize("options", [{}, {"ranks": 20_000}])
def test_a_request_that_cannot_fit_is_refused_with_its_size_and_an_alternative(options):
    with pytest.raises(InputError, match=r"Mode 0: .* \d+\.?\d* GB.* rank of at most [\d,]+"):
        hosvd(diagonal(50_000), **options)


def test_a_core_that_cannot_fit_is_refused():
    with pytest.raises(InputError, match=r"core of \(200, 200, 200\).*Lower the ranks"):
        hosvd(diagonal(200), max_bytes=1e7)


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"indices": [[0, 0]]}, "shape"),
        ({"indices": [[0.5, 0, 0]]}, "integers"),
        ({"indices": [[0, 0, 0], [0, -1, 0]]}, "Entry 1"),
        ({"indices": np.zeros((0, 3), int)}, "all zeros"),
        ({"shape": (1, 2, 1)}, "outside"),
        ({"shape": (2, 2)}, "three sizes"),
        ({"values": [1, 2]}, "one for each entry"),
        ({"values": [np.nan]}, "finite"),
        ({"values": [0]}, "all zeros"),
        ({"ranks": 0}, "positive integers"),
        ({"ranks": 0.5}, "positive integers"),
        ({"ranks": (1, 1)}, "3 modes"),
        ({"thresholds": 50}, "at most 1"),
    ],
)
def test_mistakes_are_named(arguments, message):
    with pytest.raises(InputError, match=message):
        hosvd(**{"indices": [[0, 1, 1]]} | arguments)
