import subprocess
import sys
import time
from pathlib import Path

import pandas as pd
import pytest

from experiments.benchmarks import algebra, generation, timing
from experiments.benchmarks.workload import SIZES, Workload


@pytest.fixture(scope="module")
def cache(tmp_path_factory):
    return tmp_path_factory.mktemp("cache")


@pytest.mark.slow
def test_the_command_races_peers_and_whole_processes(cache):
    flags = ["--sizes=tiny", "--tasks=item_knn,cli_help", "--repeats=1", "--nobest_blas"]
    command = [sys.executable, "-m", "experiments.benchmarks", *flags]
    command += [f"--cache={cache}", f"--out={cache / 'figures.csv'}"]
    subprocess.run(command, cwd=Path(__file__).parents[2], check=True)
    figures = pd.read_csv(cache / "figures.csv", index_col=["task", "library"])
    ours, peer = (figures.loc["item_knn", name] for name in ("jaxrec", "implicit"))
    assert peer.ratio == pytest.approx(peer.seconds / ours.seconds)
    assert all(float(row.remark.removeprefix("NDCG@10")) > 0.1 for row in (ours, peer))
    assert 0 < figures.peak_gb["cli_help", "jaxrec"] < 0.1


def test_a_race_sets_the_first_call_apart(monkeypatch):
    monkeypatch.setattr(timing, "_TURN", 0.001)
    times = {"peer": iter([7, 6, 9, 5]), "jaxrec": iter([50, 2, 1, 3])}
    calls = {n: lambda n=n: time.sleep(0.002) or timing.Timed(next(times[n])) for n in times}
    ours, peer = timing.race(calls, repeats=3)
    assert (ours.first, ours.seconds, peer.seconds, peer.ratio) == (50, 2, 6, 3)


def test_generated_ratings_are_distinct_long_tailed_and_in_no_order(monkeypatch):
    monkeypatch.setattr(generation, "_ROWS_AT_ONCE", 30_000)
    rows = pd.concat(generation.ratings(SIZES["small"]))
    assert len(rows.drop_duplicates(["user", "item"])) == len(rows) == 100_000
    for role in ("user", "item"):
        counts = rows[role].value_counts()
        assert counts.max() > 5 * counts.median()
        assert abs(counts.corr(counts.index.to_series())) < 0.1


def test_nmf_reaches_the_peers_loss(cache):
    rows = algebra.nmf(4, Workload(SIZES["tiny"], cache, repeats=0))
    ours, peer = (float(row.remark.split()[1]) for row in rows)
    assert ours == pytest.approx(peer, rel=0.01)


def test_hosvd_keeps_as_much_as_its_peers_do():
    rows = algebra.decomposition((40, 4, 20), 200, Workload(SIZES["tiny"], Path(), repeats=0))
    kept = [float(row.remark.split("keeps")[1].split()[0]) for row in rows]
    assert kept[1:] and kept == pytest.approx([kept[0]] * len(kept), abs=1e-4)
