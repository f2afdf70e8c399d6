"""The limit on memory is the real one, and running out of it ends in one line."""

import subprocess
import sys

import jax
import pandas as pd
import pytest

import jaxrec
from jaxrec import memory

on_linux = pytest.mark.skipif(sys.platform != "linux", reason="only Linux enforces the limit")


def under_a_cap(*arguments):
    command = ["sh", "-c", 'ulimit -v 6000000; exec "$@"', "sh", sys.executable, *arguments]
    return subprocess.run(command, capture_output=True, text=True, timeout=200)


@pytest.mark.parametrize(
    ("line", "file"),
    [("0::/a/b", "a/memory.max"), ("4:memory:/docker/x", "memory/memory.limit_in_bytes")],
)
def test_a_limit_of_any_enclosing_cgroup_is_found(line, file, tmp_path):
    files = {
        "proc/self/cgroup": line,
        f"sys/fs/cgroup/{file}": "123",
        "sys/fs/cgroup/memory.max": "max",
    }
    for name, text in files.items():
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).write_text(text + "\n")
    assert list(memory._cgroup_limits(tmp_path)) == [123]


def test_the_default_limit_is_what_is_free(monkeypatch):
    monkeypatch.setattr(memory, "_free_bytes", lambda: [24e9, 20e9])
    memory.require_fit("EASE", 14e9, jaxrec.EASE().max_bytes, "Use als")
    with pytest.raises(jaxrec.InputError, match="21 GB, and only 20 GB is free"):
        memory.require_fit("EASE", 21e9, jaxrec.EASE().max_bytes, "Use als")


@on_linux
def test_too_much_for_a_ulimit_is_refused_in_one_line(tmp_path):
    items = pd.RangeIndex(600_000)
    pd.DataFrame({"user": items % 1000, "item": items}).to_csv(tmp_path / "r.csv", index=False)
    flags = f"--ratings={tmp_path}/r.csv", "--rank=1024", f"--out={tmp_path}/model"
    done = under_a_cap("-m", "jaxrec", "train", *flags)
    assert done.returncode == 1 and "Traceback" not in done.stderr
    assert "is free. Lower rank" in done.stderr.splitlines()[-1]


@on_linux
def test_a_few_candidates_take_no_more_memory_than_all_items():
    script = """import jaxrec; from scipy import sparse
matrix = sparse.random_array((70_000, 100_000), density=2e-5, rng=0)
model = jaxrec.fit(jaxrec.ItemKNN(), jaxrec.Feedback.from_sparse(matrix))
print(len(model.recommend(k=1, candidates=model.items[:16])))"""
    assert under_a_cap("-c", script).stdout == "70000\n"


def test_xlas_lack_of_memory_is_one_line(run, monkeypatch):
    def exhaust(*_, **__):
        raise jax.errors.JaxRuntimeError("RESOURCE_EXHAUSTED: Out of memory\nallocating 9 bytes.")

    monkeypatch.setattr(jaxrec, "load", exhaust)
    status, _, err = run("recommend", model_file="any")
    assert status == 1 and err.count("\n") == 1 and "Out of memory" in err
