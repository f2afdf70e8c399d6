"""Whole processes of the command line. The first finds the cache of compiled code empty."""

import functools
import os
import socket
import tempfile
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from pathlib import Path
from typing import Any
from unittest import mock

from experiments.benchmarks.timing import OURS, Row, Timed, race, run_python
from experiments.benchmarks.workload import Workload

# What a user of implicit would run in place of `jaxrec train`.
_PEER_TRAINING = """
import os, sys
os.environ["OPENBLAS_NUM_THREADS"] = "1"
import implicit, pandas, scipy.sparse
rows = pandas.read_csv(sys.argv[1])
cells = [pandas.factorize(rows[column])[0] for column in rows.columns[:2]]
model = implicit.als.AlternatingLeastSquares()
model.fit(scipy.sparse.csr_matrix((rows.iloc[:, 2], cells)), show_progress=False)
model.save(sys.argv[2])
"""


def cli_help(load: Workload) -> list[Row]:
    """`jaxrec --help`."""
    return race({OURS: _command("--help")}, load.repeats)


def cli_recommend(load: Workload) -> list[Row]:
    """`jaxrec recommend` for one user, from a model of JPR."""
    return _with_model(load, "recommend", users=load.ids("users")[0])


def cli_recommend_all(load: Workload) -> list[Row]:
    """`jaxrec recommend` for all users."""
    return _with_model(load, "recommend")


def cli_evaluate(load: Workload) -> list[Row]:
    """`jaxrec evaluate` on the test rows."""
    with _new_model_file() as path:
        load.test.to_frame().to_csv(path.with_name("test.csv"), index=False)
        return _with_model(load, "evaluate", ratings=path.with_name("test.csv"))


def cli_sentiment(load: Workload) -> list[Row]:
    """`jaxrec sentiment` on comments."""
    return race({OURS: _command("sentiment", comments=load.comments_file)}, load.repeats)


def train_beside_implicit(method: str, load: Workload) -> list[Row]:
    """`jaxrec train`, file to saved model, and unless the data is large, a script with implicit."""
    with _new_model_file() as out:
        calls = {OURS: _command("train", model=method, ratings=load.ratings_file, out=out)}
        if not load.is_large:
            calls["implicit"] = lambda: run_python("-c", _PEER_TRAINING, load.ratings_file, out)
        return race(calls, load.repeats, lambda _: _file_size(out))


def train_jpr_epoch(load: Workload) -> list[Row]:
    """`jaxrec train --epochs=1`, which is the task for the size huge."""
    return _train(load, model="jpr", epochs=1, ratings=load.ratings_file)


def train_pe_nmtf(load: Workload) -> list[Row]:
    """`jaxrec train --model=pe_nmtf`, with an aspect for one rating in 25."""
    return _train(load, model="pe_nmtf", ratings=load.ratings_file, aspects=load.aspects_file)


def train_hosvd(load: Workload) -> list[Row]:
    """`jaxrec train --model=hosvd` on ratings."""
    return _train(load, model="hosvd", ratings=load.ratings_file)


def train_comments(load: Workload) -> list[Row]:
    """`jaxrec train --model=hosvd` on a comment for each training row, or on 1.3 million."""
    return _train(load, model="hosvd", comments=load.comments_file)


def two_processes(method: str, load: Workload) -> list[Row]:
    """`jaxrec train` for two epochs in one process, and then in two on this host."""
    flags: dict[str, Any] = {"model": method, "ratings": load.ratings_file}
    flags |= {} if method == "hosvd" else {"epochs": 2}
    flags |= {"aspects": load.aspects_file} if method == "pe_nmtf" else {}
    with _new_model_file() as out, ThreadPoolExecutor(2) as pool:
        with socket.create_server(("127.0.0.1", 0)) as free:
            joined = {"coordinator": f"127.0.0.1:{free.getsockname()[1]}", "processes": 2}
        alone = _command("train", out=out, **flags)()
        both = [
            pool.submit(_command("train", out=out, **flags, **joined, process_id=n)) for n in (0, 1)
        ]
        runs = {"one process": alone} | {
            f"{n} of two": run.result() for n, run in enumerate(both, 1)
        }
    return [
        Row(
            name, seconds, peak_gb=peak / 1e9, remark=f"{peak / alone.peak_bytes:.2f} of the memory"
        )
        for name, (seconds, _, peak) in runs.items()
    ]


def _train(load: Workload, **flags: Any) -> list[Row]:
    with _new_model_file() as out:
        calls = {OURS: _command("train", out=out, **flags)}
        return race(calls, load.repeats, lambda _: _file_size(out))


def _with_model(load: Workload, command: str, **flags: Any) -> list[Row]:
    with _new_model_file() as path:
        load.trained("jpr").save(path)
        calls = {OURS: _command(command, model_file=path, **flags)}
        return race(calls, load.repeats, lambda _: _file_size(path))


def _command(name: str, **flags: Any) -> Callable[[], Timed]:
    options = [f"--{flag}={value}" for flag, value in flags.items()]
    return functools.partial(run_python, "-m", "jaxrec", name, *options)


@contextmanager
def _new_model_file() -> Iterator[Path]:
    """A path in an empty folder, which also serves commands as their cache."""
    with (
        tempfile.TemporaryDirectory() as folder,
        mock.patch.dict(os.environ, JAX_COMPILATION_CACHE_DIR=str(Path(folder, "compiled"))),
    ):
        yield Path(folder, "model.npz")


def _file_size(path: Path) -> str:
    return f"a model of {path.stat().st_size / 1e6:.3g} MB"


_USING = cli_recommend, cli_recommend_all, cli_evaluate, cli_sentiment
_TRAINING = train_jpr_epoch, train_pe_nmtf, train_hosvd, train_comments
TASKS = {task.__name__: task for task in _USING + _TRAINING}
TASKS |= {f"train_{m}": functools.partial(train_beside_implicit, m) for m in ("jpr", "als")}
TASKS |= {
    f"two_processes_{method}": functools.partial(two_processes, method)
    for method in ("jpr", "pe_nmtf", "hosvd")
}
SIZELESS_TASKS = {"cli_help": cli_help}
