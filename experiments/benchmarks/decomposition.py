"""Time `hosvd` at the paper's thresholds, beside pyttb and TensorLy at the ranks that it finds.

python experiments/benchmarks/decomposition.py --shape=3000,9,400 --entries=16000 --skew=1
"""

import statistics
import time
from collections.abc import Callable, Sequence
from typing import Any

import jax
import numpy as np
from absl import app, flags

from jaxrec.ops.hosvd import hosvd


def generate(shape: Sequence[int], entries: int, skew: float, seed: int) -> np.ndarray:
    """Distinct cells. Index n of a mode is drawn in proportion to n ** -(skew * its exponent)."""
    rng = np.random.default_rng(seed)
    # Users differ less in activity than items do in popularity, and few levels are common.
    exponents = (0.5, 2.0, 1.0)
    draws = []
    for size, exponent in zip(shape, exponents, strict=True):
        weights = np.arange(1.0, size + 1) ** -(skew * exponent)
        draws.append(rng.choice(size, 2 * entries, p=weights / weights.sum()))
    cells = np.stack(draws, axis=1)
    _, first_draws = np.unique(cells, axis=0, return_index=True)
    return cells[np.sort(first_draws)[:entries]]


def with_pyttb(dense: np.ndarray, ranks: Sequence[int]) -> tuple[np.ndarray, Sequence[np.ndarray]]:
    import pyttb

    tensor = pyttb.tensor(dense, copy=False)
    result = pyttb.hosvd(tensor, tol=0, verbosity=0, sequential=False, ranks=list(ranks))
    return result.core.double(), result.factor_matrices


def with_tensorly(
    dense: np.ndarray, ranks: Sequence[int]
) -> tuple[np.ndarray, Sequence[np.ndarray]]:
    from tensorly.decomposition import tucker

    return tucker(dense, list(ranks), init="svd", n_iter_max=0)  # Its start is the HOSVD.


PEERS = {"pyttb": with_pyttb, "tensorly": with_tensorly}


def timed(function: Callable[..., Any], *args: Any, **options: Any) -> tuple[float, Any]:
    start = time.perf_counter()
    result = jax.block_until_ready(function(*args, **options))
    return time.perf_counter() - start, result


def first_level(core: np.ndarray, factors: Sequence[np.ndarray]) -> np.ndarray:
    """The reconstruction's first level, which is enough to see that two results agree."""
    users, levels, items = map(np.asarray, factors)
    return users @ np.einsum("abc,b->ac", np.asarray(core), levels[0]) @ items.T


def main(_: Sequence[str]) -> None:
    options = flags.FLAGS
    shape = tuple(map(int, options.shape))
    indices = generate(shape, options.entries, options.skew, options.seed)
    ranks = [*map(int, options.ranks)] or None
    jax.devices()  # Start the backend, as the peers are imported, before the clock does.
    first, ours = timed(hosvd, indices, shape=shape, ranks=ranks)
    steady = statistics.median(
        timed(hosvd, indices, shape=shape, ranks=ranks)[0] for _ in range(options.repeats)
    )
    print(f"{shape}, {len(indices):,} entries, skew {options.skew}: ranks {ours.ranks}")
    print(f"jaxrec: first call {first:.2f} s, then {steady:.2f} s")
    for name in options.peers:
        dense = np.zeros(shape, order="F" if name == "pyttb" else "C")  # Each one's own layout.
        dense[tuple(indices.T)] = 1
        PEERS[name](np.ones((2, 2, 2), order="F"), (1, 1, 1))
        seconds, theirs = timed(PEERS[name], dense, ours.ranks)
        difference = np.abs(first_level(*theirs) - first_level(ours.core, ours.factors)).max()
        print(
            f"{name}: {seconds:.2f} s = {seconds / first:.1f} x the first call, "
            f"{seconds / steady:.1f} x later ones; largest difference {difference:.1e}"
        )


if __name__ == "__main__":
    flags.DEFINE_list("shape", "3000,9,400", "Users, levels and items.")
    flags.DEFINE_integer("entries", 16_000, "Cells that hold a 1.")
    flags.DEFINE_float("skew", 1.0, "0 draws cells uniformly; 1 is as uneven as comments are.")
    flags.DEFINE_list("ranks", [], "Three ranks, in place of the paper's thresholds.")
    flags.DEFINE_list("peers", list(PEERS), "Whom to compare with; empty for nobody.")
    flags.DEFINE_integer("repeats", 3, "Timed calls after the first.")
    flags.DEFINE_integer("seed", 0, "Draws the tensor.")
    app.run(main)
