"""Time the fits of ALS, EASE and item kNN beside implicit's and Cornac's, on one split.

python experiments/benchmarks/baselines.py --ratings=DATA/movielens/1m.csv.gz

Our times include turning feedback into a matrix. The peers are handed that matrix.
"""

import dataclasses
import time
from collections.abc import Callable, Sequence
from typing import Any

import jax
import numpy as np
from absl import app, flags
from scipy import sparse

import jaxrec
from jaxrec.data.signals import read_interest
from jaxrec.methods.baselines import als, ease
from jaxrec.methods.config import Config
from jaxrec.ops.scorers import Factors


def timed(work: Callable[[], Any]) -> tuple[float, Any]:
    start = time.perf_counter()
    result = work()
    return time.perf_counter() - start, result


def time_fit(config: Config, train: jaxrec.Feedback) -> tuple[float, jaxrec.Model]:
    def fit() -> jaxrec.Model:
        model = jaxrec.fit(config, train, progress=False)
        jax.block_until_ready(model.scorer)
        return model

    first, (steady, model) = timed(fit)[0], timed(fit)
    print(f"{config.name}: first fit {first:.2f} s, then {steady:.2f} s")
    return steady, model


def race_als(train: jaxrec.Feedback, test: jaxrec.Feedback) -> float:
    """implicit minimises the same objective, and stops once its NDCG is within 0.5% of ours."""
    from implicit.cpu.als import AlternatingLeastSquares
    from threadpoolctl import threadpool_limits

    config = jaxrec.ALS()
    seconds, model = time_fit(config, train)
    ours, matrix = jaxrec.evaluate(model, test)["ndcg@10"], sparse.csr_matrix(read_interest(train))
    alpha, penalty = als.Units(**model.extras).weights(config)
    matrix.data = np.float32(1 + alpha * matrix.data)
    epochs: list[tuple[float, Factors]] = []

    def keep(_: int, elapsed: float, loss: Any) -> None:
        factors = peer.user_factors.copy(), peer.item_factors.copy(), model.scorer.item_biases
        epochs.append((elapsed, jax.device_put(Factors(*factors))))

    with threadpool_limits(1, "blas"):  # As implicit asks; its own threads use all cores.
        peer = AlternatingLeastSquares(config.rank, float(penalty), random_state=0)
        peer.fit(matrix, show_progress=False, callback=keep)
    spent = 0.0
    for elapsed, scorer in epochs:
        spent += elapsed
        theirs = jaxrec.evaluate(dataclasses.replace(model, scorer=scorer), test)["ndcg@10"]
        if theirs >= 0.995 * ours:
            break
    print(f"  implicit: {spent:.2f} s for NDCG@10 {theirs:.4f}; ours is {ours:.4f}")
    return spent / seconds


def race_ease(train: jaxrec.Feedback, test: jaxrec.Feedback) -> float:
    from cornac.data import Dataset
    from cornac.models import EASE

    seconds, _ = time_fit(jaxrec.EASE(), train)
    interest = read_interest(train)
    ids = (dict(zip(range(size), range(size), strict=True)) for size in interest.shape)
    dataset = Dataset(*interest.shape, *ids, (*interest.nonzero(), interest.data))
    assert dataset.matrix.nnz == interest.nnz  # This builds it, before the clock starts.
    peer = EASE(lamb=ease.penalty(jaxrec.EASE(), interest), posB=False, verbose=False)
    spent, _ = timed(lambda: peer.fit(dataset))
    print(f"  Cornac: {spent:.2f} s")
    return spent / seconds


def race_item_knn(train: jaxrec.Feedback, test: jaxrec.Feedback) -> float:
    from implicit.nearest_neighbours import CosineRecommender

    seconds, _ = time_fit(jaxrec.ItemKNN(), train)
    matrix = sparse.csr_matrix(read_interest(train), dtype=np.float64)
    peer = CosineRecommender(K=jaxrec.ItemKNN().neighbours)
    spent = min(timed(lambda: peer.fit(matrix, show_progress=False))[0] for _ in range(2))
    print(f"  implicit: {spent:.2f} s")
    return spent / seconds


RACES = {"als": race_als, "ease": race_ease, "item_knn": race_item_knn}


def main(_: Sequence[str]) -> None:
    ratings = flags.FLAGS.ratings or jaxrec.synthetic_tables(3000, 1000)["ratings"]
    train, test = jaxrec.split(jaxrec.read_feedback(ratings=ratings), seed=1)
    print(train)
    for name in flags.FLAGS.models:
        print(f"  {RACES[name](train.settled(), test):.2f} x the peer's speed")


if __name__ == "__main__":
    flags.DEFINE_string("ratings", None, "A file of ratings; by default, generated ones.")
    flags.DEFINE_list("models", list(RACES), "Which methods to time.")
    app.run(main)
