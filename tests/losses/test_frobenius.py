import jax
import jax.numpy as jnp
import numpy as np
import pytest
from jax.experimental.sparse import BCOO, BCSR
from jax.test_util import check_grads

from jaxrec.losses import frobenius_loss

FORMS = ["dense", "bcoo", "bcsr"]


def case(seed=0):
    rng = np.random.default_rng(seed)
    shapes = (7, 5), (7, 3), (3, 4), (5, 1), (5, 3)
    target, *factors = (rng.random(shape, np.float32) for shape in shapes)
    target[0, 0] = 0  # A stored zero is an observation.
    observed = (rng.random((7, 5)) < 0.5) | (target == 0)
    return target, observed, rng.random((7, 5), np.float32), factors


def given(form, target, observed, weights):
    if form == "dense":
        blank = np.where(observed, 0, np.nan)
        return target + blank, {"where": observed, "weights": weights + blank}
    matrix = BCOO((target[observed], np.argwhere(observed)), shape=target.shape)
    return matrix if form == "bcoo" else BCSR.from_bcoo(matrix), {"weights": weights[observed]}


def plain(target, observed, weights, rest, u, s, free, frozen):
    fitted = np.float64(u) @ s @ np.hstack([frozen, free]).T
    errors = np.where(observed, weights, rest) * (fitted - np.where(observed, target, 0))
    value = np.sum(errors * (fitted - np.where(observed, target, 0)))
    return value, 2 * errors.T @ u @ s[:, frozen.shape[1] :]


@pytest.mark.parametrize("form", FORMS)
def test_value_and_gradient_match_a_plain_version(form):
    target, observed, weights, factors = case()
    matrix, options = given(form, target, observed, weights)
    function = jax.jit(jax.value_and_grad(frobenius_loss, (3, 4)))
    for rest in (0.0, 0.1, 1.0):
        value, (of_free, of_frozen) = function(matrix, *factors, **options, unobserved_weight=rest)
        expected = plain(target, observed, weights, rest, *factors)
        np.testing.assert_allclose(value, expected[0], rtol=1e-4)
        np.testing.assert_allclose(of_free, expected[1], rtol=1e-4)
        assert not of_frozen.any()


@pytest.mark.parametrize("form", ["dense", "bcsr"])
def test_it_takes_vmap_and_second_derivatives(form):
    target, observed, weights, (u, *others) = case(1)
    matrix, options = given(form, target, observed, weights)
    loss = jax.jit(lambda u: frobenius_loss(matrix, u, *others, **options, unobserved_weight=0.3))
    np.testing.assert_allclose(jax.vmap(loss)(np.stack([u, 2 * u])), [loss(u), loss(2 * u)], 1e-5)
    check_grads(loss, (u,), order=2, modes=["rev"], eps=0.01, rtol=1e-2)


def test_repeats_add_up_and_padding_and_masked_entries_are_nothing():
    cells = jnp.array([[1, 1], [0, 0], [2, 2], [1, 1], [0, 1]])
    matrix = BCOO((jnp.array([1.0, 3.0, jnp.nan, 4.0, jnp.inf]), cells), shape=(2, 2))
    ones, where = jnp.ones((2, 1)), jnp.array([True, True, True, True, False])
    loss = jax.jit(jax.value_and_grad(frobenius_loss, 1))
    value, gradient = loss(matrix, ones, None, ones, where=where)
    assert value == 4**2 + 2**2 + 2
    assert gradient.tolist() == [[-2], [-6]]


def test_a_huge_sparse_target_takes_little_memory():
    size = 200_000
    matrix = BCOO((jnp.ones(2), jnp.array([[0, 5], [size - 1, size - 1]])), shape=(size, size))
    u = jnp.full((size, 2), 0.01)
    loss = jax.jit(jax.value_and_grad(frobenius_loss, 1))
    value, _ = loss(matrix, u, None, u, weights=jnp.full((size, 1), 3.0))
    assert value == pytest.approx((size * 2e-4) ** 2 + 6, rel=2e-3)


def test_shapes_that_do_not_fit_are_named():
    with pytest.raises(ValueError, match=r"target of shape \(1, 3\)"):
        frobenius_loss(jnp.ones((1, 3)), jnp.ones((2, 1)), None, jnp.ones((3, 1)))
