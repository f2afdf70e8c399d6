"""The parts that are used without a recommender: NMF, HOSVD and the push loss."""

import functools
import warnings
from collections.abc import Sequence
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
import pandas as pd

import jaxrec
from experiments.benchmarks import generation
from experiments.benchmarks.timing import OURS, Row, installed, race
from experiments.benchmarks.workload import Workload
from jaxrec.methods.nmtf.matrices import epochs_of

_MOST_EPOCHS = 400
_LIST_LENGTH = 4096


def nmf(rank: int, load: Workload) -> list[Row]:
    """Plain NMF, to the loss at which scikit-learn's default solver stops."""
    from sklearn.decomposition import NMF
    from sklearn.exceptions import ConvergenceWarning

    matrix, losses = load.matrix(), []

    def with_sklearn() -> tuple:
        peer = NMF(rank, random_state=0)
        with warnings.catch_warnings(action="ignore", category=ConvergenceWarning):
            return peer.fit_transform(matrix), peer.components_.T, peer.n_iter_

    def with_jaxrec() -> tuple:
        config = jaxrec.NMF(rank=rank, regularization=0, epochs=_MOST_EPOCHS)
        for epoch, state in enumerate(epochs_of(config, matrix), 1):  # noqa: B007
            if float(state.loss) <= losses[0] * (1 - 1e-6):  # The margin is float32's rounding.
                break
        return state.params.row_factors, state.params.free, epoch

    def judge(result: tuple) -> str:
        left, right = (np.asarray(factors, float) for factors in result[:2])
        size = np.sum(np.float64(matrix.data) ** 2) + np.sum((left.T @ left) * (right.T @ right))
        losses.append(size - 2 * np.sum(left * (matrix @ right)))
        missed = ": not reached" * bool(losses[-1] > losses[0] * (1 + 1e-6))
        return f"loss {losses[-1]:.7g} after {result[2]} epochs{missed}"

    return race({"scikit-learn": with_sklearn, OURS: with_jaxrec}, load.repeats, judge)


def decomposition(
    shape: tuple[int, int, int],
    entries: int,
    load: Workload,
    *,
    skew: float = 1,
    ranks: Sequence[int] | None = None,
) -> list[Row]:
    """HOSVD of a sparse tensor. Peers get it dense, with the ranks that our thresholds find."""
    cells, found = generation.cells(shape, entries, skew), []

    @functools.cache
    def dense(order: Any) -> np.ndarray:
        tensor = np.zeros(shape, order=order)
        tensor[tuple(cells.T)] = 1
        return tensor

    def with_pyttb() -> tuple:
        tensor, ranks = pyttb.tensor(dense("F"), copy=False), list(found[0].shape)
        result = pyttb.hosvd(tensor, tol=0, verbosity=0, sequential=False, ranks=ranks)
        return result.core.double(), result.factor_matrices

    def with_tensorly() -> tuple:  # Tucker's start is the HOSVD.
        return tuple(tucker(dense("C"), list(found[0].shape), init="svd", n_iter_max=0))

    def judge(result: tuple) -> str:
        found.append(np.asarray(result[0], float))
        kept = np.sum(found[-1] ** 2) / len(cells)
        return f"{shape} to {found[-1].shape}, which keeps {kept:.5f} of the squared norm"

    calls = {OURS: lambda: jaxrec.hosvd(cells, shape=shape, ranks=ranks)[:2]}
    if ranks is None:
        import pyttb

        calls["pyttb"] = with_pyttb
        if installed("tensorly"):
            from tensorly.decomposition import tucker

            calls["TensorLy"] = with_tensorly
    return race(calls, load.repeats, judge)


def hosvd_fit(load: Workload) -> list[Row]:
    """`fit(HOSVD.paper())` on 2,500 x 5 x 600. pyttb gets the dense tensor, and the same ranks."""
    import pyttb

    shape = 2_500, 5, 600
    rows = pd.DataFrame(generation.cells(shape, 22_000, 0.5), columns=["user", "rating", "item"])
    rows = rows.drop_duplicates(["user", "item"])[:20_000]
    train, dense = jaxrec.read_feedback(rows, scale=(0, 4)), np.zeros(shape, order="F")
    dense[tuple(rows.to_numpy().T)] = 1
    tensor, ranks = pyttb.tensor(dense, copy=False), list(jaxrec.hosvd(rows).ranks)
    calls = {
        OURS: lambda: jaxrec.fit(jaxrec.HOSVD.paper(), train),
        "pyttb": lambda: pyttb.hosvd(tensor, tol=0, verbosity=0, sequential=False, ranks=ranks),
    }
    return race(calls, load.repeats, lambda _: f"ranks {ranks}")


def push_loss(load: Workload) -> list[Row]:
    """Value and gradient for 4,096 items, a tenth of them relevant, and the same from all pairs."""
    from rax.utils import compute_pairs

    scores = jax.random.normal(jax.random.key(0), (_LIST_LENGTH,))
    n_relevant = _LIST_LENGTH // 10
    labels = jnp.float32(jnp.arange(_LIST_LENGTH) < n_relevant)

    def ours(scores: jax.Array, _: jax.Array) -> jax.Array:
        return jaxrec.push_loss(scores[:n_relevant], scores[n_relevant:])

    def from_all_pairs(scores: jax.Array, labels: jax.Array) -> jax.Array:
        losses = jax.nn.softplus(-compute_pairs(scores, jnp.subtract))
        losses = jnp.where(compute_pairs(labels, jnp.greater), losses, 0)
        return jnp.mean(losses.reshape(_LIST_LENGTH, -1).sum(1) ** 2)

    calls = {
        name: functools.partial(jax.jit(jax.value_and_grad(loss)), scores, labels)
        for name, loss in {OURS: ours, "Rax's pairs": from_all_pairs}.items()
    }
    return race(
        calls, load.repeats, lambda r: f"value {r[0]:.6g}, gradient {np.linalg.norm(r[1]):.6g}"
    )


TASKS = {"nmf": functools.partial(nmf, 32), "nmf_128": functools.partial(nmf, 128)}
SIZELESS_TASKS = {
    "push_loss": push_loss,
    "hosvd_fit": hosvd_fit,
    "hosvd": functools.partial(decomposition, (3_000, 9, 400), 16_000),
    "hosvd_uniform": functools.partial(decomposition, (3_000, 9, 400), 16_000, skew=0),
    "hosvd_medium": functools.partial(decomposition, (5_000, 9, 600), 27_000),
    "hosvd_large": functools.partial(
        decomposition, (200_000, 9, 20_000), 1_300_000, ranks=(64, 9, 64)
    ),
}
