"""A way out of plain NMF's local minima, of which sparse data have many."""

import dataclasses
from collections.abc import Callable

import numpy as np

from jaxrec.methods.nmtf import solvers
from jaxrec.methods.nmtf.config import NMF
from jaxrec.methods.nmtf.problems import Params

_SWEEPS = 8


def regrown(
    config: NMF,
    state: solvers.State,
    fresh: Params,
    advance: Callable[[NMF, solvers.State], solvers.State],
) -> solvers.State:
    """Lets a quarter more columns compete, then keeps the best. The loss cannot rise."""

    def settled(rows: np.ndarray, free: np.ndarray) -> solvers.State:
        sized = dataclasses.replace(config, rank=rows.shape[1])
        trial = solvers.start(sized, Params(rows, None, free))  # type: ignore[arg-type]
        for _ in range(_SWEEPS):
            trial = advance(sized, trial)
        return trial

    def sides(params: Params) -> tuple[np.ndarray, np.ndarray]:
        return np.asarray(params.row_factors), np.asarray(params.free)

    spare = -(-config.rank // 4)
    both = zip(sides(state.params), sides(fresh), strict=True)
    rows, free = sides(settled(*(np.hstack([old, new[:, :spare]]) for old, new in both)).params)
    best = np.argsort(-_removal_costs(rows, free), kind="stable")[: config.rank]
    trial = settled(rows[:, best], free[:, best])
    return trial if trial.loss < state.loss else state


def _removal_costs(rows: np.ndarray, free: np.ndarray) -> np.ndarray:
    """What the loss would gain without each column, once the others had made up what they can."""
    grams = [np.asarray(side.T @ side, np.float64) for side in (rows, free)]
    sizes = [np.diag(gram) for gram in grams]
    # The squared distance from each column to the span of the others.
    own = [
        np.minimum(np.diag(g), 1 / np.maximum(np.diag(np.linalg.pinv(g)), 1e-300)) for g in grams
    ]
    return np.minimum(own[0] * sizes[1], own[1] * sizes[0])
