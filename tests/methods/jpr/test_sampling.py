import jax
import jax.numpy as jnp
import numpy as np
from scipy import sparse

from jaxrec.methods.jpr.pools import PairFilter, below


def test_draws_are_uniform_below_the_bound():
    bits = jax.random.bits(jax.random.key(0), (70_000,))
    np.testing.assert_allclose(np.bincount(below(bits, 7)), 10_000, rtol=0.05)
    assert not below(bits, 0).any()


def test_filter_is_exact_on_dense_data():
    members = np.random.default_rng(0).random((37, 53)) < 0.2
    pairs = jax.device_put(PairFilter.build(sparse.csr_array(members), 37, members.sum()))
    np.testing.assert_array_equal(pairs.holds(*jnp.indices(members.shape)), members)


def test_filter_stays_small_where_cells_overflow_int32():
    users, items, others = np.random.default_rng(0).integers(200_000, size=(3, 5000))
    matrix = sparse.csr_array((np.ones(5000), (users, items)), (200_000, 200_000))
    pairs = jax.device_put(PairFilter.build(matrix, 200_000, 5000))
    assert pairs.words.nbytes <= 8 * 5000
    assert pairs.holds(jnp.array(users), jnp.array(items)).all()
    assert pairs.holds(jnp.array(users), jnp.array(others)).mean() < 1 / 32
