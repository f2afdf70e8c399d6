"""The same solvers for any non-negative matrix, with no users, items or weights."""

from collections.abc import Iterator
from typing import Any

import jax
import numpy as np
from numpy.typing import ArrayLike
from scipy import sparse

from jaxrec.errors import DivergenceError, InputError
from jaxrec.linalg.weighted import WeightedMatrix
from jaxrec.methods.nmtf import solvers
from jaxrec.methods.nmtf.config import FactorizationConfig, PriorConfig
from jaxrec.methods.nmtf.data import require_memory
from jaxrec.methods.nmtf.objective import Filled, Params
from jaxrec.sharding import Layout

type Matrix = ArrayLike | sparse.sparray


def factorize(
    config: FactorizationConfig, matrix: Matrix, frozen: Matrix | None = None, *, seed: int = 0
) -> tuple[Params, np.ndarray]:
    """Fits every cell of X ~ U S [V1, V2]'. Gives the factors, and the loss after each epoch.

    Of the config, only the ranks, the solver, the penalties and `blocks` apply.

    >>> from jaxrec import NMF
    >>> params, losses = factorize(NMF(rank=1, regularization=0), [[1, 2], [2, 4]])
    >>> print((params.user_factors @ params.free.T).round(2))
    [[1. 2.]
     [2. 4.]]

    Args:
        config: the variant and its settings.
        matrix: X, an array or a SciPy sparse matrix.
        frozen: V1, with a row for each column of X. PE-NMTF and FE-NMTF need it.
        seed: draws the starting point.
    """
    losses = []
    for state in epochs_of(config, matrix, frozen, seed=seed):
        losses.append(float(state.loss))
        if not np.isfinite(losses[-1]):
            mend = "Lower learning_rate" if config.solver == "optax" else "Scale the matrix down"
            raise DivergenceError(f"Training diverged in epoch {len(losses)}. {mend}.")
    return state.params, np.array(losses)


def epochs_of(
    config: FactorizationConfig, matrix: Matrix, frozen: Matrix | None = None, *, seed: int = 0
) -> Iterator[solvers.State]:
    """The state of `factorize` after each epoch, for callers with their own stopping rule."""
    config.refuse_idle_settings()
    if config.predicts_ratings:
        raise InputError("factorize fits every cell. For target=rating, use jaxrec.fit.")
    if isinstance(config, PriorConfig) == (frozen is None):
        raise InputError(f"{config.name} {'needs a' if frozen is None else 'has no'} frozen block.")
    matrix = non_negative("matrix", matrix)
    if frozen is None:
        frozen = np.zeros((matrix.shape[1], 0), np.float32)
    else:
        frozen = non_negative("frozen", frozen, dense=True)
    if len(frozen) != matrix.shape[1]:
        raise InputError(
            f"frozen has {len(frozen)} rows, but matrix has {matrix.shape[1]} columns."
        )
    require_memory(config, Layout.plain(matrix.shape), frozen.shape[1])
    unit = WeightedMatrix.of(sparse.csr_array(matrix)).penalty_unit if config.regularization else 0
    problem = Filled.of(matrix, frozen, float(unit))
    state = _start(config, problem, seed)
    for _ in range(config.epochs):
        state = _advance(config, problem, state)
        yield state


def non_negative(name: str, matrix: Any, *, dense: bool = False) -> Any:
    """The matrix in float32, or an error that names it."""
    if sparse.issparse(matrix):
        matrix = sparse.csr_array(matrix, dtype=np.float32, copy=True)
        matrix.sum_duplicates()
        values = matrix.data
    else:
        values = matrix = np.asarray(matrix, np.float32)
    if matrix.ndim != 2 or 0 in matrix.shape:
        raise InputError(f"{name} must have rows and columns; its shape is {matrix.shape}.")
    if (wrong := ~(np.isfinite(values) & (values >= 0))).any():
        raise InputError(f"{name} must be finite and 0 or more; it holds {values[wrong][0]:g}.")
    return matrix.toarray() if dense and sparse.issparse(matrix) else matrix


@jax.jit
def _start(config: FactorizationConfig, problem: Filled, seed: int) -> solvers.State:
    return solvers.start(config, solvers.random_params(config, problem, jax.random.key(seed)))


_advance = jax.jit(solvers.advance)
