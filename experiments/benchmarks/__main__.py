"""Times every feature beside its fastest peers, each task in a process of its own.

    python -m experiments.benchmarks --sizes=small,medium --tasks=main
    python -m experiments.benchmarks --ratings=DATA/movielens/1m.csv.gz --tasks=als,top_10
    python -m experiments.benchmarks --tasks=accelerator

"steady" is the median of the calls after the "first", which compiles. Libraries take turns, and
a slow one takes fewer. "ratio" is the row's time over ours, so above 1 we are the faster. "GB" is
the process's peak during the first call, the data included. Fits in Python use four fifths of the
rows, and NDCG comes from the rest, for at most 10,000 users. The benchmark extra has all the peers.
"""

import dataclasses
import math
import os
import re
import tempfile
from collections.abc import Iterator, Sequence
from pathlib import Path

import pandas as pd
from absl import app, flags

from experiments.benchmarks import accelerator, tasks
from experiments.benchmarks.generation import Size
from experiments.benchmarks.timing import Row, in_new_process
from experiments.benchmarks.workload import SIZES, Workload

FLAGS = flags.FLAGS
_LINE = "  {:<26}{:>10}{:>10}{:>7}{:>8}{:>7}  {}"


def sources() -> dict[str, Size | Path]:
    if FLAGS.ratings:
        if not Path(FLAGS.ratings).is_file():
            raise app.UsageError(f"There is no file {FLAGS.ratings}.")
        return {Path(FLAGS.ratings).name: Path(FLAGS.ratings)}
    sizes: dict[str, Size | Path] = {}
    for name in FLAGS.sizes or ["medium" if FLAGS.tasks == ["accelerator"] else "small"]:
        if name not in SIZES and not re.fullmatch(r"[1-9]\d*(x[1-9]\d*){2}", name):
            raise app.UsageError(f"A size is USERSxITEMSxROWS or one of {', '.join(SIZES)}.")
        sizes[name] = size = SIZES.get(name) or Size(*map(int, name.split("x")))
        if 4 * size.rows > size.users * size.items:
            raise app.UsageError(f"The rows of {name} must fill at most a quarter of its cells.")
    return sizes


def plan(cache: Path) -> Iterator[tuple[str, str, Workload]]:
    """Task, size and workload. A task whose data is its own runs once."""
    names = dict.fromkeys(task for name in FLAGS.tasks for task in tasks.GROUPS.get(name, [name]))
    if unknown := names.keys() - tasks.TASKS.keys():
        choices = ", ".join([*tasks.GROUPS, *tasks.TASKS])
        raise app.UsageError(f"No task is called {min(unknown)}. Choose from {choices}.")
    for turn, (size, source) in enumerate(sources().items()):
        for name in names:
            if name not in tasks.SIZELESS or not turn:
                load = Workload(source, cache, FLAGS.repeats)
                yield name, "any size" if name in tasks.SIZELESS else size, load


def line(row: Row) -> str:
    def shown(value: float, form: str) -> str:
        return "" if math.isnan(value) else form.format(value)

    times = (
        shown(1e3 * seconds, "{:.3g} ms") if seconds < 0.9995 else shown(seconds, "{:.2f} s")
        for seconds in (row.seconds, row.first)
    )
    figures = row.calls or "", shown(row.ratio, "{:.2f}"), shown(row.peak_gb, "{:.2f}")
    return _LINE.format(row.library, *times, *figures, row.remark).rstrip()


def main(_: Sequence[str]) -> None:
    if FLAGS.best_blas:  # The tasks' processes inherit this.
        for name in ("OPENBLAS_CORETYPE", "OPENBLAS_L2_SIZE"):
            os.environ.pop(name, None)
    records = []
    with tempfile.TemporaryDirectory() as folder:
        if FLAGS.tasks == ["accelerator"]:
            for source in sources().values():
                for text in accelerator.table(Workload(source, Path(FLAGS.cache or folder), 0)):
                    print(text, flush=True)
            return
        steps = list(plan(Path(FLAGS.cache or folder)))
        print(in_new_process(tasks.machine))
        print(_LINE.format("", "steady", "first", "calls", "ratio", "GB", "").rstrip())
        for name, size, load in steps:
            print(f"{name}, {size}: {tasks.describe(name)}", flush=True)
            for row in tasks.run(name, load):
                print(line(row), flush=True)
                records.append({"task": name, "size": size, **dataclasses.asdict(row)})
            if FLAGS.out:
                pd.DataFrame(records).to_csv(FLAGS.out, index=False)


if __name__ == "__main__":
    flags.DEFINE_list("sizes", None, f"Of {', '.join(SIZES)}, or USERSxITEMSxROWS.")
    flags.DEFINE_list(
        "tasks", "main", f"Of {', '.join([*tasks.GROUPS, *tasks.TASKS])}; or accelerator."
    )
    flags.DEFINE_string("ratings", None, "A CSV file of user, item, rating, in place of sizes.")
    flags.DEFINE_integer("repeats", 3, "The most turns after the first call.", lower_bound=0)
    flags.DEFINE_string("cache", None, "A folder that keeps generated data from run to run.")
    flags.DEFINE_string("out", None, "A CSV file for the figures.")
    flags.DEFINE_bool("best_blas", True, "Let OpenBLAS pick its kernels, whatever is set outside.")
    app.run(main)
