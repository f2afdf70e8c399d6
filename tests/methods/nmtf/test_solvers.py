import jax
import jax.numpy as jnp
import numpy as np
import optax
import pandas as pd
import pytest
from scipy import sparse
from sklearn import decomposition

import jaxrec
from experiments.nmtf import generate
from jaxrec import FENMTF, NMF, NMTF, PENMTF
from jaxrec.methods import nmtf
from jaxrec.methods.nmtf import solvers
from jaxrec.methods.nmtf.objective import Filled, Params
from jaxrec.sharding import Axis


@pytest.fixture(scope="module")
def feedback():
    return jaxrec.read_feedback(**generate(48, 40))


def test_the_published_updates_give_the_worked_values():
    target = np.float32([[5, 3, 0], [4, 0, 1], [0, 2, 5]])
    problem = Filled.of(target, np.float32([[1], [0], [1]]), 0)
    arrays = [[1, 0.5], [0.5, 1], [1, 1]], [[1, 0.5], [0.5, 1]], [[0.5], [1], [1]]
    config, before = PENMTF.paper(rank=2, free_rank=1), Params(*map(jnp.array, arrays))
    after = jax.jit(solvers.advance)(config, problem, solvers.start(config, before)).params
    stages = [Params(*after[:n], *before[n:3]) for n in (0, 1)]
    stages += [after._replace(middle=before.middle), after]
    losses = [jax.jit(Filled.objective)(problem, config, params) for params in stages]
    np.testing.assert_allclose(losses, [37.703125, 36.507508, 35.071055, 35.007077], 1e-6)
    np.testing.assert_allclose(after.free.ravel(), [0.625524, 1.245327, 0.812545], 1e-5)


@pytest.mark.parametrize("target", ["ranking", "rating"])
def test_the_multiplicative_solver_is_the_dense_weighted_update(target, feedback):
    config = PENMTF.paper(rank=3, free_rank=2, target=target)
    data = nmtf.prepare(config, feedback)
    before = nmtf.init(config, data, jax.random.key(0))
    after, _ = jax.jit(nmtf.step)(config, before, data, None)
    (u, s, v2, *_), found = (each.params.moved(Axis.get, data.layout) for each in (before, after))
    u, s, v2, v1 = map(np.float64, (u, s, v2, data.context.frozen))
    x = data.context.cells.toarray() / data.context.scaling.spread
    w, k1 = x > 0 if target == "rating" else 1, v1.shape[1]

    def fitted():
        return w * (u @ s @ np.hstack([v1, v2]).T)

    u *= (x @ np.hstack([v1, v2]) @ s.T) / (fitted() @ np.hstack([v1, v2]) @ s.T)
    v2 *= (x.T @ u @ s[:, k1:]) / (fitted().T @ u @ s[:, k1:])
    s *= (u.T @ x @ np.hstack([v1, v2])) / (u.T @ fitted() @ np.hstack([v1, v2]))
    for ours, expected in zip(found, (u, s, v2), strict=False):
        np.testing.assert_allclose(ours, expected, rtol=1e-3, atol=1e-7)


@pytest.mark.parametrize(
    "config",
    [
        PENMTF(rank=3),
        PENMTF(rank=3, solver="multiplicative", middle="learned"),
        PENMTF(rank=3, blocks="joint", middle="learned", free_rank=2, prior_side="user"),
        PENMTF(rank=3, target="rating", middle="learned", regularization=0.3),
        PENMTF(rank=3, target="rating", solver="multiplicative"),
        PENMTF(rank=3, solver="optax"),
        FENMTF.paper(rank=3),
        NMTF.paper(rank=3, target="rating"),
    ],
    ids=lambda config: f"{config.name}-{config.target}-{config.solver}-{config.middle}",
)
def test_every_solver_lowers_frobenius_loss_and_keeps_the_constraints(config, feedback):
    data, step = nmtf.prepare(config, feedback), jax.jit(nmtf.step)
    objective = jax.jit(type(data.problem).objective)
    frozen = data.context.frozen.copy()
    for seed in range(3):
        state = jax.jit(nmtf.init)(config, data, jax.random.key(seed))
        losses = [objective(data.problem, config, state.params)]
        for _ in range(30):
            state, info = step(config, state, data, None)
            losses.append(info["loss"])
            assert all(
                np.min(x, initial=0) == 0 for x in jax.tree.leaves(jax.device_get(state.params[:3]))
            )
        assert np.isclose(losses[-1], objective(data.problem, config, state.params), rtol=1e-4)
        assert losses[-1] < 0.99 * losses[0]
        assert config.solver == "optax" or np.diff(losses).max() < 1e-5 * losses[0]
    scorer = nmtf.finish(config, state, data)
    side = (
        scorer.user_factors if getattr(config, "prior_side", "") == "user" else scorer.item_factors
    )
    assert np.asarray(side)[:, : frozen.shape[1]].tobytes() == frozen.tobytes()


@pytest.mark.parametrize("target", ["ranking", "rating"])
def test_descent_ends_where_the_gradient_allows_no_more(target, feedback):
    config = PENMTF(rank=3, target=target, blocks="joint", regularization=0.4)
    data, step = nmtf.prepare(config, feedback), jax.jit(nmtf.step)
    state = jax.jit(nmtf.init)(config, data, jax.random.key(0))
    for _ in range(300):
        state, _ = step(config, state, data, None)
    gradients = jax.jit(jax.grad(type(data.problem).objective, 2))(
        data.problem, config, state.params
    )
    for x, gradient in zip(*map(jax.tree.leaves, (state.params, gradients)), strict=True):
        assert np.abs(np.minimum(x, gradient) if x.ndim == 2 else gradient).max() < 0.01


def test_plain_nmf_does_as_well_as_scikit_learn():
    matrix = sparse.random_array((60, 40), density=0.3, rng=0)
    peer = decomposition.NMF(4, random_state=0, max_iter=2000).fit(matrix)
    params, losses = nmtf.factorize(NMF(rank=4, regularization=0, epochs=100), matrix)
    error = np.linalg.norm(matrix.toarray() - params.user_factors @ params.free.T)
    assert error**2 == pytest.approx(losses[-1], rel=1e-4)
    assert error < 1.005 * peer.reconstruction_err_


def test_a_missing_cell_is_completed_and_a_zero_is_a_rating():
    config = NMF(rank=1, target="rating", regularization=0, biases=False, epochs=200)
    for ratings, expected in (([1, 2, 2], 4), ([1, 0, 2], 0)):
        table = pd.DataFrame({"user": list("aab"), "item": list("xyx"), "rating": ratings})
        model = jaxrec.fit(config, jaxrec.read_feedback(table, scale=(0, 5)))
        assert model.predict([("b", "y")]).score[0] == pytest.approx(expected, abs=0.05)


def test_any_optax_transformation_serves_and_divergence_is_named(feedback):
    model = jaxrec.fit(NMF(rank=3, target="rating"), feedback, optimizer=optax.adam(0.05))
    assert model.loss_history.loss.iloc[-1] < 0.95 * model.loss_history.loss[0]
    with pytest.raises(jaxrec.DivergenceError, match=r"epoch \d+.*learning_rate"):
        config = NMF(rank=3, target="rating", solver="optax", optimizer="sgd", learning_rate=1e6)
        jaxrec.fit(config, feedback)


@pytest.mark.parametrize(
    ("config", "arrays", "message"),
    [
        (NMF(), [[[1, -1]]], "holds -1"),
        (NMF(), [[[np.nan]]], "holds nan"),
        (NMF(), [[1, 2]], "rows and columns"),
        (NMF(), [[[1]], [[1]]], "has no frozen block"),
        (PENMTF(), [[[1]]], "needs a frozen block"),
        (PENMTF(), [[[1, 2]], [[1]]], "1 rows, but matrix has 2"),
        (NMF(learning_rate=0.5), [[[1]]], "give solver=optax"),
        (NMF(max_bytes=100), [[[1]]], "GB.*Lower rank"),
    ],
)
def test_factorize_names_what_it_cannot_take(config, arrays, message):
    with pytest.raises(jaxrec.InputError, match=message):
        nmtf.factorize(config, *arrays)


def test_fit_refuses_an_optimizer_that_the_solver_would_ignore():
    train = jaxrec.read_feedback(**jaxrec.synthetic_tables(12, 16, items_per_user=5))
    with pytest.raises(jaxrec.InputError, match="give solver=optax"):
        jaxrec.fit(NMF(optimizer="sgd"), train)


def test_a_learned_middle_loses_no_factor():
    train = jaxrec.read_feedback(**jaxrec.synthetic_tables(400, 200, kinds=["ratings"]))
    for seed in range(3):
        plain, tri = (jaxrec.fit(variant(rank=8), train, seed=seed) for variant in (NMF, NMTF))
        assert tri.loss_history.loss.iloc[-1] < 1.001 * plain.loss_history.loss.iloc[-1]


def test_a_learned_middle_does_not_magnify_rounding():
    ratings = jaxrec.synthetic_tables(400, 200, kinds=["ratings"])["ratings"]
    matrix = pd.crosstab(ratings.user, ratings.item).to_numpy(np.float32)
    config = NMTF(rank=32, regularization=0.3)
    fits = (nmtf.factorize(config, x)[0] for x in (matrix, np.float32(1 + 1e-7) * matrix))
    one, other = (params.user_factors @ params.free.T for params in fits)
    np.testing.assert_allclose(one, other, atol=1e-3 * one.max())
