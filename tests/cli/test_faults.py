"""Whole processes that are killed, interrupted, or short of disk or memory."""

import os
import signal
import subprocess
import sys
import time
from pathlib import Path

import numpy as np
import pytest

import jaxrec
from jaxrec.cli.main import main
from jaxrec.model import archive
from jaxrec.model.flattening import flatten

# So wide, and with so little to learn, that much of the time goes on writing.
CONFIG = jaxrec.BPR(rank=2048, epochs=16)


def start(*arguments, limit="", **options):
    """`limit` holds options for `ulimit`."""
    shell = ["sh", "-c", f'ulimit {limit}; exec "$@"', "sh"] if limit else []
    command = [*shell, sys.executable, "-m", "jaxrec", *arguments]
    return subprocess.Popen(command, stderr=subprocess.PIPE, text=True, **options)


def ending_of(process):
    try:
        log = process.communicate(timeout=120)[1]
    finally:
        process.kill()
    assert "Traceback" not in log
    return process.returncode, log


def wait_for(path, process):
    while not path.exists():
        assert process.poll() is None, process.stderr.read()
        time.sleep(0.002)


def bits(model):
    return b"".join(array.tobytes() for array in flatten("", model.scorer).values())


@pytest.fixture(scope="module")
def ratings(tmp_path_factory):
    path = tmp_path_factory.mktemp("faults") / "ratings.csv"
    jaxrec.synthetic_tables(400, 400, items_per_user=3)["ratings"].to_csv(path, index=False)
    return path


@pytest.fixture(scope="module")
def unbroken(ratings):
    return jaxrec.fit(CONFIG, jaxrec.read_feedback(ratings))


@pytest.fixture
def out(model, tmp_path):
    """An older model is in the way."""
    model.save(tmp_path / "model.npz")
    return tmp_path / "model.npz"


@pytest.fixture
def training(ratings, out):
    settings = f"--model={CONFIG.name}", f"--rank={CONFIG.rank}", f"--epochs={CONFIG.epochs}"
    return "train", f"--ratings={ratings}", f"--out={out}", *settings, "--checkpoint_every=0"


@pytest.mark.slow
def test_kills_at_random_moments_damage_nothing(training, out, model, unbroken, request):
    checkpoint, rng, kills = Path(f"{out}.checkpoint"), np.random.default_rng(0), 0
    process = start(*training)
    wait_for(checkpoint, process)
    began = time.monotonic()
    assert ending_of(process)[0] == 0
    span = time.monotonic() - began
    while kills < request.config.getoption("--kills"):
        model.save(out)
        process = start(*training)
        wait_for(checkpoint, process)
        time.sleep(rng.uniform(0, span))
        process.kill()
        kills += ending_of(process)[0] == -signal.SIGKILL
        assert bits(jaxrec.load(out)) in (bits(model), bits(unbroken))
        if checkpoint.exists():
            with archive.opened(checkpoint, "checkpoint", "checkpoint_version", 2) as (header, _):
                assert header["history"]
            assert ending_of(start(*training, "--resume"))[0] == 0
        assert bits(jaxrec.load(out)) == bits(unbroken) and not checkpoint.exists()
    print(f"{kills} kills, {len(list(out.parent.glob('.*')))} of them in the midst of a write")


@pytest.mark.parametrize("stop", [signal.SIGINT, signal.SIGTERM])
def test_an_interrupted_run_keeps_its_checkpoint(stop, training, out, model, unbroken, capsys):
    if signal.getsignal(stop) == signal.SIG_IGN:
        pytest.skip("a background job hands its deafness on")
    process = start(*training)
    wait_for(Path(f"{out}.checkpoint"), process)
    process.send_signal(stop)
    status, log = ending_of(process)
    assert status == 130 and "--resume" in log and bits(jaxrec.load(out)) == bits(model)
    assert main([*training, "--resume", "--seed=1"]) == 1
    assert "seed=0, not 1" in capsys.readouterr().err
    assert main([*training, "--resume"]) == 0 and "Resuming" in capsys.readouterr().err
    assert bits(jaxrec.load(out)) == bits(unbroken) and list(out.parent.iterdir()) == [out]


def test_a_full_disk_leaves_the_old_files(training, out):
    before, lists = out.read_bytes(), out.with_name("lists.parquet")
    lists.write_text("old")
    recommending = "recommend", f"--model_file={out}", "--k=99"
    for command in ((*training, "--checkpoint_every=99"), (*recommending, f"--out={lists}")):
        status, log = ending_of(start(*command, limit="-f 100"))
        assert status == 1 and "Cannot write" in log.splitlines()[-1]
    assert (out.read_bytes(), lists.read_text()) == (before, "old")
    assert set(out.parent.iterdir()) == {out, lists}
    if Path("/dev/full").exists():
        with Path("/dev/full").open("w") as full:
            status, log = ending_of(start(*recommending, stdout=full))
        assert status == 1 and "No space left" in log


def test_compiled_code_is_kept_in_the_users_cache_and_mended(out, tmp_path):
    environment = os.environ | {"HOME": str(tmp_path), "XDG_CACHE_HOME": str(tmp_path / "cache")}
    del environment["JAX_COMPILATION_CACHE_DIR"]

    def entries_after_a_run():
        command = "recommend", f"--model_file={out}", f"--out={tmp_path}/lists.csv", "--devices=1"
        assert ending_of(start(*command, env=environment)) == (0, "")
        return {path: path.stat().st_mtime_ns for path in tmp_path.glob("**/jaxrec/compiled/*")}

    entries = entries_after_a_run()
    assert entries and entries_after_a_run() == entries
    for path in entries:
        path.write_bytes(path.read_bytes()[:100])
    assert all(path.stat().st_size > 100 for path in entries_after_a_run())


REFUSALS = {
    "EASE()": "item_knn",
    "JPR(rank=4096)": "Lower rank",
    "NMF(rank=4096)": "Lower rank",
    "ALS(rank=4096)": "rank",
    "HOSVD(rank=10**9)": "rank of at most",
    "HOSVD.paper()": "rank of at most",
}


@pytest.mark.slow
def test_what_cannot_fit_is_refused_within_a_cap_on_memory():
    script = f"""import resource
resource.setrlimit(resource.RLIMIT_DATA, (6 * 10**9,) * 2)
from jaxrec import ALS, EASE, HOSVD, JPR, NMF, Feedback, InputError, fit
from scipy import sparse
million = Feedback.from_sparse(sparse.eye_array(10**6) + sparse.eye_array(10**6, k=1))
for config in {", ".join(REFUSALS)}:
    try:
        fit(config, million)
    except InputError as error:
        print(error)"""
    messages = subprocess.check_output([sys.executable, "-c", script], text=True, timeout=200)
    for message, alternative in zip(messages.splitlines(), REFUSALS.values(), strict=True):
        assert "GB" in message and alternative in message
