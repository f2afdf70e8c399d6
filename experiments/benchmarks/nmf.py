"""Time plain NMF to the loss at which scikit-learn's default solver stops.

python experiments/benchmarks/nmf.py [--ratings=F] --rank=32
"""

import time
import warnings
from collections.abc import Sequence
from typing import Any

import jax
import numpy as np
from absl import app, flags, logging
from scipy import sparse

import jaxrec
from jaxrec.methods.nmtf.matrices import epochs_of


def squared_error(matrix: Any, left: Any, right: Any) -> float:
    """In float64, and the same for both sides."""
    left, right = np.asarray(left, float), np.asarray(right, float)
    size = np.sum((left.T @ left) * (right.T @ right))
    return np.sum(np.float64(matrix.data) ** 2) - 2 * np.sum(left * (matrix @ right)) + size


def with_sklearn(matrix: Any, rank: int, seed: int) -> tuple[float, int, float]:
    """Seconds, iterations and loss."""
    from sklearn.decomposition import NMF
    from sklearn.exceptions import ConvergenceWarning

    peer, start = NMF(rank, random_state=seed), time.perf_counter()
    with warnings.catch_warnings(action="ignore", category=ConvergenceWarning):
        left = peer.fit_transform(matrix)
    seconds = time.perf_counter() - start
    return seconds, peer.n_iter_, squared_error(matrix, left, peer.components_.T)


def with_jaxrec(
    matrix: Any, rank: int, seed: int, goal: float, epochs: int = 400
) -> tuple[float, int, float]:
    """The same, from its own starting point until the loss is at most `goal`."""
    config, start = jaxrec.NMF(rank=rank, regularization=0, epochs=epochs), time.perf_counter()
    for epoch, state in enumerate(epochs_of(config, matrix, seed=seed), 1):  # noqa: B007
        if float(state.loss) <= goal * (1 - 1e-6):  # The margin covers float32's rounding.
            break
    seconds = time.perf_counter() - start
    return seconds, epoch, squared_error(matrix, state.params.row_factors, state.params.free)


def ratings_matrix(ratings: Any) -> sparse.csr_array:
    feedback = jaxrec.read_feedback(ratings)
    table = feedback.tables["ratings"]
    return sparse.csr_array((np.float32(table.rating), (table.user, table.item)), feedback.shape)


def main(_: Sequence[str]) -> None:
    given = flags.FLAGS
    logging.set_verbosity(logging.WARNING)
    matrix = ratings_matrix(given.ratings or jaxrec.synthetic_tables(3000, 2000)["ratings"])
    jax.devices()  # Start the backend before the clock does.
    theirs, iterations, goal = with_sklearn(matrix, given.rank, given.seed)
    print(f"{matrix.shape}, {matrix.nnz:,} entries, rank {given.rank}")
    print(f"scikit-learn: {theirs:.2f} s, {iterations} iterations, loss {goal:.0f}")
    for call in ("first call, which compiles", "later call"):
        ours, epochs, loss = with_jaxrec(matrix, given.rank, given.seed, goal)
        verdict = f"{theirs / ours:.1f} x as fast" if loss <= goal else "never reached that loss"
        print(f"jaxrec, {call}: {ours:.2f} s, {epochs} epochs, loss {loss:.0f}: {verdict}")


if __name__ == "__main__":
    flags.DEFINE_string("ratings", None, "File of user, item, rating; by default generated.")
    flags.DEFINE_integer("rank", 32, "Number of factors.", lower_bound=1)
    flags.DEFINE_integer("seed", 0, "Of both sides' starting points.")
    app.run(main)
