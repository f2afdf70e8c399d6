"""A BPR epoch, top 10 for all users and a whole `jaxrec train`, each beside its peers.

python experiments/benchmarks/ranking.py [--ratings=FILE]
"""

import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any

import jax
import numpy as np
import pandas as pd
from absl import app, flags, logging
from scipy import sparse

import jaxrec
from jaxrec.data.signals import read_signals

FLAGS = flags.FLAGS
RANK = 64
# What a user of implicit would run in place of `jaxrec train`.
PEER_TRAINING = """
import sys, implicit, pandas, scipy.sparse
rows = pandas.read_csv(sys.argv[1])
cells = pandas.factorize(rows.user)[0], pandas.factorize(rows.item)[0]
model = implicit.als.AlternatingLeastSquares()
model.fit(scipy.sparse.csr_matrix((rows.rating, cells)), show_progress=False)
model.save(sys.argv[2])
"""


def timed(call: Callable[..., Any], *arguments: Any) -> tuple[float, Any]:
    start = time.perf_counter()
    result = jax.block_until_ready(call(*arguments))
    return time.perf_counter() - start, result


def bpr_trainers(train: jaxrec.Feedback) -> dict[str, Callable[[int], Any]]:
    """By library, a function from a number of epochs to factors. Peers use their best rates."""
    import cornac
    import implicit

    signals = read_signals(train)
    liked = sparse.csr_matrix(signals.matrix(signals.signs > 0, train.shape), dtype=np.float32)
    ids = ({n: n for n in range(size)} for size in train.shape)
    triples = cornac.data.Dataset(*train.shape, *ids, (*liked.nonzero(), liked.data))

    def with_implicit(epochs: int) -> Any:
        model = implicit.bpr.BayesianPersonalizedRanking(RANK, 0.01, 0.01, iterations=epochs)
        model.fit(liked, show_progress=False)
        return model.user_factors, model.item_factors

    def with_cornac(epochs: int) -> Any:
        model = cornac.models.BPR(k=RANK, max_iter=epochs, learning_rate=0.05, lambda_reg=0.01)
        model.fit(triples)
        return model.u_factors, model.i_factors, model.i_biases

    def with_jaxrec(epochs: int) -> Any:
        return jaxrec.fit(jaxrec.BPR(rank=RANK, epochs=epochs), train, progress=False).scorer

    return {"jaxrec": with_jaxrec, "implicit": with_implicit, "Cornac": with_cornac}


def bpr_epoch(train: jaxrec.Feedback, test: jaxrec.Feedback, epochs: int, repeats: int) -> list:
    """An epoch's time is the difference between a long fit and one of a single epoch."""
    trainers, rows = bpr_trainers(train), []
    trainers["jaxrec"](1)
    for _ in range(repeats):
        for name, trainer in trainers.items():
            (short, _), (long, factors) = timed(trainer, 1), timed(trainer, epochs)
            quality = jaxrec.evaluate(jaxrec.Model.from_factors(train, *factors), test)["ndcg@10"]
            rows.append(("BPR epoch", name, (long - short) / (epochs - 1), quality))
    return rows


def top_ten(train: jaxrec.Feedback, rank: int, repeats: int) -> list:
    """Both get the same factors. implicit returns positions; jaxrec returns a frame of ids."""
    import implicit

    rng = np.random.default_rng(0)
    factors = [rng.standard_normal((size, rank), np.float32) for size in train.shape]
    ours, peer = (
        jaxrec.Model.from_factors(train, *factors),
        implicit.als.AlternatingLeastSquares(rank),
    )
    peer.user_factors, peer.item_factors = factors
    users, seen = np.arange(train.shape[0]), sparse.csr_matrix(train.seen, dtype=np.float32)
    calls = {"jaxrec": ours.recommend, "implicit": lambda: peer.recommend(users, seen, 10)}
    agreement = np.mean(train.items[calls["implicit"]()[0].ravel()] == calls["jaxrec"]().item)
    assert agreement > 0.999, agreement
    return [
        (f"Top 10, rank {rank}", name, statistics.median(timed(call)[0] for _ in range(3)), None)
        for _ in range(repeats)
        for name, call in calls.items()
    ]


def whole_training(feedback: jaxrec.Feedback, repeats: int) -> list:
    """New processes, from a CSV file to a saved model, with nothing compiled beforehand."""
    with tempfile.TemporaryDirectory() as folder:
        source, out = Path(folder, "ratings.csv"), Path(folder, "model.npz")
        feedback.to_frame().to_csv(source, index=False)
        commands = {
            "jaxrec": ["-m", "jaxrec", "train", f"--ratings={source}", f"--out={out}"],
            "implicit ALS": ["-c", PEER_TRAINING, source, out],
        }

        def run(arguments: list) -> None:
            subprocess.run([sys.executable, *arguments], check=True, capture_output=True)

        return [
            ("Whole training", name, timed(run, arguments)[0], None)
            for _ in range(repeats)
            for name, arguments in commands.items()
        ]


def main(_: Sequence[str]) -> None:
    logging.set_verbosity(logging.WARNING)
    source = FLAGS.ratings or jaxrec.synthetic_tables(6000, 3700, items_per_user=160)["ratings"]
    feedback = jaxrec.read_feedback(source)
    rows = bpr_epoch(*jaxrec.split(feedback), FLAGS.epochs, FLAGS.repeats)
    rows += top_ten(feedback, RANK, FLAGS.repeats) + top_ten(feedback, 128, FLAGS.repeats)
    rows += whole_training(feedback, FLAGS.repeats)
    table = pd.DataFrame(rows, columns=["task", "library", "seconds", "ndcg@10"])
    table = table.groupby(["task", "library"], sort=False).median()
    table["times ours"] = table.seconds / table.groupby("task").seconds.transform("first")
    print(feedback, table.round(4).to_string(na_rep=""), sep="\n")


if __name__ == "__main__":
    flags.DEFINE_string("ratings", None, "A ratings file. By default, a million synthetic ratings.")
    flags.DEFINE_integer("epochs", 60, "BPR epochs, the same for every library.", lower_bound=2)
    flags.DEFINE_integer("repeats", 3, "Rounds, in which the libraries take turns; medians count.")
    app.run(main)
