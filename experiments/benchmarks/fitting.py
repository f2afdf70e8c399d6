"""Each method's fit, an epoch at two sizes, and the ranking methods against their peers."""

import contextlib
import dataclasses
import functools
import math
import time
from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np
from scipy import sparse
from threadpoolctl import threadpool_limits

import jaxrec
from experiments.benchmarks.timing import OURS, Row, Timed, installed, race, race_epochs
from experiments.benchmarks.workload import Workload
from jaxrec.methods.baselines import als as our_als
from jaxrec.methods.baselines import ease as our_ease
from jaxrec.methods.blocks import Blocks, PastItems
from jaxrec.methods.nmtf.config import PriorConfig
from jaxrec.methods.registry import METHODS, config_named

_RANK = 64
# A peer has reached a quality when it has this share of it.
_NEARLY = 0.995
_fit = functools.partial(jaxrec.fit, progress=False)


class Progress(NamedTuple):
    """A peer after some epochs."""

    epochs: int
    seconds: float
    ndcg: float

    def __str__(self) -> str:
        return f"NDCG@10 {self.ndcg:.4f} after {self.epochs} epochs"


def fit_default(method: str, load: Workload) -> list[Row]:
    """The method with its default settings."""
    if method == "nn_gk" and load.is_large:
        return [Row(remark="left out: it would take too long")]
    config, train = config_named(method), load.train
    if isinstance(config, PriorConfig | jaxrec.ContentKNN):
        train = jaxrec.read_feedback(train.to_frame(), aspects=load.aspects_file)
    return race({OURS: lambda: _fit(config, train)}, load.repeats, load.quality)


def scaling(method: str, load: Workload) -> list[Row]:
    """An epoch on a tenth of the users, and then on all. The ratio is the growth in time."""
    rows = []
    for part in ("tenth", "train"):
        train = jaxrec.Feedback.from_sparse(load.matrix(part)).settled()
        fits = {
            OURS: lambda n, train=train: _fit(
                config_named(method, epochs=n).with_fallbacks(), train
            )
        }
        (row,) = race_epochs(fits, 4 if load.is_large else 15, load.repeats)
        rows.append(dataclasses.replace(row, remark=f"{len(train):,} rows"))
    small, large = rows
    remark = f"{large.remark}; {large.peak_gb / small.peak_gb:.1f} x the memory"
    return [small, dataclasses.replace(large, ratio=large.seconds / small.seconds, remark=remark)]


def bpr_epoch(load: Workload) -> list[Row]:
    """An epoch of BPR at rank 64, with sampling."""
    train, liked, epochs = load.train, _liked(load), 4 if load.is_large else 40

    def with_implicit(epochs: int) -> tuple:
        peer = _implicit_bpr(epochs)
        peer.fit(liked, show_progress=False)
        return peer.user_factors, peer.item_factors

    def with_cornac(epochs: int) -> tuple:
        from cornac.models import BPR

        peer = BPR(k=_RANK, max_iter=epochs, learning_rate=0.05, lambda_reg=0.01).fit(dataset)
        return peer.u_factors, peer.i_factors, peer.i_biases

    fits = {
        OURS: lambda epochs: _fit(jaxrec.BPR(rank=_RANK, epochs=epochs), train),
        "implicit": with_implicit,
    }
    if installed("cornac"):
        fits["Cornac"], dataset = with_cornac, _cornac_dataset(liked)
    return race_epochs(
        fits, epochs, load.repeats, lambda model: f"{load.quality(model)} after {epochs} epochs"
    )


def jpr_to_bpr(load: Workload) -> list[Row]:
    """JPR with no trial and just enough epochs, to the best NDCG@10 of implicit's BPR."""
    return _jpr_against(load, lambda: _watch(load, _implicit_bpr(100), _liked(load), every=2))


def jpr_to_als(load: Workload) -> list[Row]:
    """Likewise to the best NDCG@10 of implicit's ALS in 15 epochs, given our ALS's weights."""
    return _jpr_against(load, lambda: _implicit_als(load))


def als(load: Workload) -> list[Row]:
    """Two fits of one objective, each with just the epochs to be within 0.5% of our NDCG@10."""
    train, default = load.train, jaxrec.ALS()
    (whole,) = race({OURS: lambda: _fit(default, train)}, load.repeats, load.ndcg)
    goal, config = _NEARLY * float(whole.remark), default
    for epochs in range(1, default.epochs):
        if load.ndcg(_fit(jaxrec.ALS(epochs=epochs), train)) >= goal:
            config = jaxrec.ALS(epochs=epochs)
            break

    def with_implicit() -> Timed:
        last = _implicit_als(load, goal=goal)[-1]
        return Timed(last.seconds, last)

    def judge(result: Any) -> str:
        is_ours = isinstance(result, jaxrec.Model)
        return str(Progress(config.epochs, math.nan, load.ndcg(result)) if is_ours else result)

    ours, peer = race(
        {OURS: lambda: _fit(config, train), "implicit": with_implicit}, load.repeats, judge
    )
    remark = str(Progress(default.epochs, math.nan, float(whole.remark)))
    ratio = whole.seconds / ours.seconds
    return [
        dataclasses.replace(ours, first=math.nan),
        peer,
        dataclasses.replace(whole, library=f"{OURS}, default", ratio=ratio, remark=remark),
    ]


def ease(load: Workload) -> list[Row]:
    """Default EASE. Cornac is handed the same matrix and penalty."""
    train, interest = load.train, load.train.signals.interest()
    calls = {OURS: lambda: _fit(jaxrec.EASE(), train)}
    if installed("cornac"):
        from cornac.models import EASE

        dataset, penalty = _cornac_dataset(interest), our_ease.penalty(jaxrec.EASE(), interest)
        calls["Cornac"] = lambda: EASE(lamb=penalty, posB=False, verbose=False).fit(dataset).B
    return race(calls, load.repeats, functools.partial(_item_item_quality, load))


def item_knn(load: Workload) -> list[Row]:
    """Default item kNN, and implicit's cosine with as many neighbours."""
    from implicit.nearest_neighbours import CosineRecommender

    train, matrix = load.train, sparse.csr_matrix(load.train.signals.interest(), dtype=np.float64)

    def with_implicit() -> Any:
        peer = CosineRecommender(K=jaxrec.ItemKNN().neighbours)
        peer.fit(matrix, show_progress=False)
        return peer.similarity

    calls = {OURS: lambda: _fit(jaxrec.ItemKNN(), train), "implicit": with_implicit}
    return race(calls, load.repeats, functools.partial(_item_item_quality, load))


def _jpr_against(load: Workload, curve_of_peer: Callable[[], list[Progress]]) -> list[Row]:
    if load.is_large:
        return [Row(remark="left out: the peer's whole curve would take too long")]
    curve = curve_of_peer()
    best = max(point.ndcg for point in curve)
    peer = next(point for point in curve if point.ndcg >= _NEARLY * best)
    for epochs in range(1, jaxrec.JPR().epochs + 1):
        config = jaxrec.JPR(epochs=epochs).with_fallbacks()
        if (ndcg := load.ndcg(_fit(config, load.train))) >= peer.ndcg:
            break
    (ours,) = race({OURS: lambda: _fit(config, load.train)}, load.repeats)
    ratio = peer.seconds / ours.seconds if ndcg >= peer.ndcg else math.nan
    remark = f"{Progress(epochs, ours.seconds, ndcg)}{': not reached' * math.isnan(ratio)}"
    return [
        dataclasses.replace(ours, first=math.nan, remark=remark),
        Row("implicit", peer.seconds, calls=1, ratio=ratio, remark=str(peer)),
    ]


def _watch(
    load: Workload, peer: Any, matrix: Any, every: int = 1, goal: float = math.inf
) -> list[Progress]:
    """Fits one of implicit's models until it reaches the goal. Evaluating is off the clock."""
    curve: list[Progress] = []

    def look(epoch: int, *_: Any) -> None:
        nonlocal start
        if (epoch + 1) % every == 0:
            seconds = time.perf_counter() - start
            ndcg = load.ndcg((peer.user_factors, peer.item_factors))
            curve.append(Progress(epoch + 1, seconds, ndcg))
            if ndcg >= goal:
                raise StopIteration
            start = time.perf_counter() - seconds

    # implicit asks for one BLAS thread; its own threads use all cores.
    with threadpool_limits(1, "blas"), contextlib.suppress(StopIteration):
        start = time.perf_counter()
        peer.fit(matrix, show_progress=False, callback=look)
    return curve


def _implicit_als(load: Workload, goal: float = math.inf) -> list[Progress]:
    from implicit.cpu.als import AlternatingLeastSquares

    matrix = sparse.csr_matrix(load.train.signals.interest())
    alpha, penalty = our_als.Scales.of(matrix).weights(jaxrec.ALS())
    matrix.data = np.float32(1 + alpha * matrix.data)
    with threadpool_limits(1, "blas"):
        peer = AlternatingLeastSquares(_RANK, float(penalty), random_state=0)
    return _watch(load, peer, matrix, goal=goal)


def _implicit_bpr(epochs: int) -> Any:
    """With the best of the rates and penalties that were tried on MovieLens 1M."""
    from implicit.cpu.bpr import BayesianPersonalizedRanking

    return BayesianPersonalizedRanking(_RANK, 0.01, 0.001, iterations=epochs, random_state=0)


def _liked(load: Workload) -> sparse.csr_matrix:
    signals = load.train.signals
    return sparse.csr_matrix(signals.with_sign(1), dtype=np.float32)


def _cornac_dataset(matrix: Any) -> Any:
    from cornac.data import Dataset

    ids = ({n: n for n in range(size)} for size in matrix.shape)
    dataset = Dataset(*matrix.shape, *ids, (*matrix.nonzero(), matrix.data))
    assert dataset.matrix.nnz == matrix.nnz  # This builds it, before the clock starts.
    return dataset


def _item_item_quality(load: Workload, result: Any) -> str:
    """Of our model, or of a peer's items x items matrix."""
    if not isinstance(result, jaxrec.Model):
        weights = (sparse.csr_array if sparse.issparse(result) else np.asarray)(result, dtype="f")
        scorer = Blocks({"neighbours": PastItems(load.train.signals.interest(), weights)})
        result = jaxrec.Model.of(jaxrec.ItemKNN(), load.train, scorer)
    return load.quality(result)


_RACES = bpr_epoch, jpr_to_bpr, jpr_to_als, als, ease, item_knn
TASKS: dict[str, Callable[[Workload], list[Row]]] = {task.__name__: task for task in _RACES}
TASKS |= {f"fit_{m}": functools.partial(fit_default, m) for m in METHODS if m not in TASKS}
TASKS |= {f"scaling_{m}": functools.partial(scaling, m) for m in ("jpr", "nmtf", "als")}
