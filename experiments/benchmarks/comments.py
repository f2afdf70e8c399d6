"""Time `jaxrec train --model=hosvd` from a generated file to a saved model, with its peak memory.

The default size is that of the raw data in Guo, Yue, Li and Liu (2018).

python experiments/benchmarks/comments.py --users=200000 --items=20000 --rows=1300000
"""

import multiprocessing
import os
import sys
import tempfile
import time
from collections.abc import Sequence
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path

import duckdb
import numpy as np
import pandas as pd
from absl import app, flags

N_TASTES = 50
# From the worst feeling to the best.
TEXTS = ["😡 never again 👎🏽", "so dull [泪] 😢 🙂", "seen it 👀", "not bad :+1: 🚌", "❤️❤️ [哈哈]"]


def generate(kind: str, n_users: int, n_items: int, n_rows: int, seed: int) -> pd.DataFrame:
    """Every id occurs, a few are busy, and half of a user's rows go to items of one taste."""
    rng = np.random.default_rng(seed)
    users, items = (rng.random((2, n_rows)) ** [[2], [3]] * [[n_users], [n_items]]).astype(np.int32)
    of_own_taste = (items // N_TASTES * N_TASTES + users % N_TASTES) % n_items
    items = np.where(rng.random(n_rows) < 0.5, of_own_taste, items)
    users[:n_users], items[-n_items:] = np.arange(n_users), np.arange(n_items)
    feelings = rng.integers(0, 4, n_rows) + (users % N_TASTES == items % N_TASTES)
    rows = pd.DataFrame({"user": users, "item": items})
    if kind == "ratings":
        return rows.assign(rating=feelings + 1)
    # The number makes texts distinct, as real ones are.
    return rows.assign(text=pd.Series(TEXTS).to_numpy()[feelings] + " #" + rows.index.astype(str))


def write(path: Path, kind: str, *sizes: int) -> None:
    duckdb.from_df(generate(kind, *sizes)).write_csv(str(path))


def measure(kind: str, *sizes: int, options: Sequence[str] = ()) -> dict[str, float]:
    """Seconds, peak GB and the model's GB, for the arguments of `generate`."""
    with tempfile.TemporaryDirectory() as folder:
        source, model = Path(folder, "feedback.csv"), Path(folder, "model.npz")
        # A child's peak memory starts from its parent's, so the parent must never hold the data.
        with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as pool:
            pool.submit(write, source, kind, *sizes).result()
        command = [sys.executable, "-m", "jaxrec", "train", "--model=hosvd", *options]
        command += [f"--{kind}={source}", f"--out={model}"]
        start = time.perf_counter()
        _, status, usage = os.wait4(os.posix_spawn(sys.executable, command, os.environ), 0)
        seconds = time.perf_counter() - start
        if status:
            raise SystemExit("Training failed.")
        peak = usage.ru_maxrss * (1 if sys.platform == "darwin" else 1024)
        return {"seconds": seconds, "peak_gb": peak / 1e9, "model_gb": model.stat().st_size / 1e9}


def main(argv: Sequence[str]) -> None:
    given = flags.FLAGS
    sizes = given.users, given.items, given.rows, given.seed
    figures = measure(given.kind, *sizes, options=argv[1:])
    print(", ".join(f"{name} {value:.3g}" for name, value in figures.items()))


if __name__ == "__main__":
    flags.DEFINE_enum("kind", "comments", ["comments", "ratings"], "What the file holds.")
    flags.DEFINE_integer("users", 200_000, "Distinct users.")
    flags.DEFINE_integer("items", 20_000, "Distinct items.")
    flags.DEFINE_integer("rows", 1_300_000, "Rows in the file.")
    flags.DEFINE_integer("seed", 0, "Draws the rows. Flags after -- go to `jaxrec train`.")
    app.run(main)
