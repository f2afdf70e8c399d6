import jax
import numpy as np
import pytest

from jaxrec import NMF
from jaxrec.methods.nmtf import solvers
from jaxrec.methods.nmtf.problems import Filled, Params
from jaxrec.methods.nmtf.regrowth import regrown


@pytest.mark.parametrize(("held", "loss_before"), [(0, 1.0), (1, 9.0)], ids=["best", "stuck"])
def test_regrowth_ends_on_the_stronger_of_two_blocks(held, loss_before):
    config, matrix = NMF(rank=1, regularization=0), np.diag([3.0, 1.0])
    problem = Filled.of(matrix, np.zeros((2, 0), np.float32), 0)

    def advance(config, state):
        return jax.jit(solvers.advance)(config, problem, state)

    column = np.eye(2, dtype=np.float32)[:, [held]]
    state = advance(config, solvers.start(config, Params(column, None, column)))
    assert state.loss == pytest.approx(loss_before)
    fresh = Params(np.ones_like(column), None, np.ones_like(column))
    assert regrown(config, state, fresh, advance).loss == pytest.approx(1, abs=1e-4)
