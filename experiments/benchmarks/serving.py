"""What a trained model does. jaxrec and implicit get the same factors, those of a short ALS."""

import functools
import itertools
import os
import tempfile
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from scipy import sparse
from threadpoolctl import ThreadpoolController, threadpool_limits

import jaxrec
from experiments.benchmarks.timing import OURS, Row, race
from experiments.benchmarks.workload import Workload

_N_NEW_USERS = 1_000


def top_10(copies: int, load: Workload) -> list[Row]:
    """Ten unseen items each for all users, or for 10,000. Ours is a frame of ids."""
    model = load.trained("als")
    if copies > 1:
        model = jaxrec.Model.from_factors(
            load.train, *(np.tile(f, copies) for f in _factors(model))
        )
    peer, users = _as_implicit(model), load.tested_users
    ids = None if len(users) == len(model.users) else model.users[users]
    seen = sparse.csr_matrix(model.seen[users], dtype=np.float32)
    calls = {OURS: lambda: model.recommend(ids)} | _both_ways(lambda: peer.recommend(users, seen))
    return race(calls, load.repeats, _mean_score)


def top_10_jpr(load: Workload) -> list[Row]:
    """The same from the default JPR, with its neighbours, against factors of rank 128."""
    model, users = jaxrec.fit(jaxrec.JPR(), load.train, progress=False), load.tested_users
    factors = (np.tile(table, 2) for table in _factors(load.trained("als")))
    peer = _as_implicit(jaxrec.Model.from_factors(load.train, *factors))
    ids, seen = model.users[users], sparse.csr_matrix(model.seen[users], dtype=np.float32)
    calls = {OURS: lambda: model.recommend(ids)} | _both_ways(lambda: peer.recommend(users, seen))
    return race(calls, load.repeats)


def one_user(load: Workload) -> list[Row]:
    """Ten unseen items for one user, who is another in each call."""
    model = load.trained("als")
    peer, seen = _as_implicit(model), sparse.csr_matrix(model.seen, dtype=np.float32)
    ids = itertools.cycle(model.users[load.tested_users].tolist())
    users = itertools.cycle(load.tested_users.tolist())
    calls = {
        OURS: lambda: model.recommend(next(ids)),
        "implicit": lambda: peer.recommend(user := next(users), seen[user]),
    }
    return race(calls, load.repeats, _mean_score)


def new_users(load: Workload) -> list[Row]:
    """Ten items each for 1,000 users who come with their histories."""
    model, rows = load.trained("als"), load.matrix()[load.tested_users[:_N_NEW_USERS]]
    names, peer = [f"new {n}" for n in range(rows.shape[0])], _as_implicit(model)
    history = jaxrec.Feedback.from_sparse(rows, users=names, items=model.items)
    alpha, penalty = model.scorer.blocks["factors"].scales.weights(model.config)
    matrix = sparse.csr_matrix(history.settled(model.rating_scale).signals.interest())
    matrix.data, peer.regularization = np.float32(1 + alpha * matrix.data), float(penalty)
    users = np.arange(rows.shape[0])
    calls = {OURS: lambda: model.recommend(history=history)}
    calls |= _both_ways(lambda: peer.recommend(users, matrix, recalculate_user=True))
    return race(calls, load.repeats, _mean_score)


def evaluate(load: Workload) -> list[Row]:
    """Whole-catalogue metrics from the relevant test rows of all users, or of 10,000."""
    from implicit.evaluation import ranking_metrics_at_k

    model, liked, test = load.trained("als"), load.matrix("test"), load.test
    liked.data = liked.data * (model.rating_scale.judge_ratings(liked.data)[1] > 0)
    liked.eliminate_zeros()
    peer, relevant = _as_implicit(model), load.feedback(liked)
    matrices = [sparse.csr_matrix(matrix, dtype=np.float32) for matrix in (model.seen, liked)]
    calls = {
        OURS: lambda: jaxrec.evaluate(model, relevant)["ndcg@10"],
        f"{OURS}, with dislikes": lambda: jaxrec.evaluate(model, test)["ndcg@10"],
    }
    calls |= _both_ways(lambda: ranking_metrics_at_k(peer, *matrices, show_progress=False)["ndcg"])
    return race(calls, load.repeats, "NDCG@10 {:.4f}".format)


def save_and_load(load: Workload) -> list[Row]:
    """A model to a file and back. implicit's lacks ids and histories, and is not flushed."""
    model = load.trained("als")
    peer, seen = _as_implicit(model), sparse.csr_matrix(model.seen, dtype=np.float32)

    def with_the_rest() -> object:
        """All that implicit needs to recommend, on the disk."""
        paths = [path.with_name(f"{name}.npz") for name in ("factors", "seen", "ids")]
        peer.save(paths[0])
        sparse.save_npz(paths[1], seen, compressed=False)
        np.savez(paths[2], *(ids.to_numpy(str) for ids in (model.users, model.items)))
        for each in paths:
            with each.open("rb+") as file:
                os.fsync(file.fileno())
        return peer.load(paths[0]), sparse.load_npz(paths[1]), dict(np.load(paths[2]))

    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "model.npz")
        calls = {
            OURS: lambda: model.save(path) or jaxrec.load(path),
            "implicit": lambda: peer.save(path) or peer.load(path),
            "implicit, with the rest": with_the_rest,
        }
        return race(calls, load.repeats, lambda _: f"{path.stat().st_size / 1e6:.3g} MB")


def _factors(model: Any) -> list[np.ndarray]:
    return [np.array(model.scorer.user_factors), np.array(model.scorer.item_factors)]


def _as_implicit(model: jaxrec.Model) -> Any:
    from implicit.cpu.als import AlternatingLeastSquares

    users, items = _factors(model)
    with threadpool_limits(1, "blas"):  # It warns otherwise.
        peer = AlternatingLeastSquares(users.shape[1])
    peer.user_factors, peer.item_factors = users, items
    return peer


def _both_ways(call: Callable[[], Any]) -> dict[str, Callable[[], Any]]:
    """implicit advises one BLAS thread, but its scoring is often faster with all of them."""
    limited = ThreadpoolController().wrap(limits=1, user_api="blas")
    return {"implicit": call, "implicit, one BLAS thread": limited(call)}


def _mean_score(lists: Any) -> str:
    scores = lists.score if isinstance(lists, pd.DataFrame) else lists[1]
    return f"{np.size(scores):,} items, of mean score {np.mean(scores):.4f}"


TASKS = {"top_10": functools.partial(top_10, 1), "top_10_rank_128": functools.partial(top_10, 2)}
TASKS |= {
    task.__name__: task for task in (top_10_jpr, one_user, new_users, evaluate, save_and_load)
}
