import functools
import json
import os
import socket
import subprocess
import sys
import time
from pathlib import Path

import jax
import numpy as np
import pandas as pd
import pytest

import jaxrec

CASES = {
    4: ["jpr", "pe_nmtf", "hosvd", "resume"],
    8: ["jpr paper", "bpr", "pe_nmtf ratings by user", "nmtf optax"],
}


def start(n_devices, *arguments):
    settings = {"JAX_PLATFORMS": "cpu", "JAX_NUM_CPU_DEVICES": str(n_devices)}
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "text": True}
    return subprocess.Popen([sys.executable, *arguments], env=os.environ | settings, **pipes)


def output_of(process):
    try:
        out, err = process.communicate(timeout=300)
    finally:
        process.kill()
    assert process.returncode == 0, err
    return out


def outputs_of(processes):
    try:
        return [output_of(process) for process in processes]
    finally:
        for process in processes:
            process.kill()


@pytest.mark.parametrize("n_devices", [4, pytest.param(8, marks=pytest.mark.slow)])
def test_a_mesh_agrees_with_one_device_and_shares_the_memory(n_devices):
    script = Path(__file__).with_name("on_a_mesh.py")
    reports = json.loads(output_of(start(n_devices, script, *CASES[n_devices])))
    assert list(reports) == CASES[n_devices] and reports.pop("resume", True)
    for name, report in reports.items():
        if name == "jpr paper":  # It learns no order for the catalogue.
            assert report["rated_ndcg_ratio"] == pytest.approx(1, abs=0.01)
        elif name in ("jpr", "bpr"):
            assert report["ndcg_ratio"] == pytest.approx(1, abs=0.03), name
        else:
            assert report["score_error"] < 1e-3, name
        assert report["same_lists"] > 0.999 and report["metric_error"] < 1e-4, name
        assert report.get("memory_ratio", 0) < 1.7 / n_devices, name


def in_two_processes(*arguments):
    """Each has two devices. Gives what each printed."""
    with socket.create_server(("127.0.0.1", 0)) as free:
        meeting = f"--coordinator=127.0.0.1:{free.getsockname()[1]}", "--processes=2"
    both = [start(2, "-m", "jaxrec", *arguments, *meeting, f"--process_id={n}") for n in (0, 1)]
    return outputs_of(both)


@pytest.mark.parametrize(
    "config",
    [
        pytest.param(jaxrec.JPR(rank=8), marks=pytest.mark.slow),
        jaxrec.NMF(rank=8),
        pytest.param(jaxrec.HOSVD(rank=8), marks=pytest.mark.slow),
    ],
)
def test_two_processes_agree_with_one(config, tmp_path):
    n_items = 1700 if config.name == "hosvd" else 120  # Enough for HOSVD's iterative solver.
    ratings = jaxrec.synthetic_tables(701, n_items, items_per_user=25)["ratings"]
    for name, side in zip(
        ("train", "test"), jaxrec.split(jaxrec.read_feedback(ratings)), strict=True
    ):
        side.to_frame().to_csv(tmp_path / f"{name}.csv", index=False)
    train, test = (jaxrec.read_feedback(tmp_path / f"{name}.csv") for name in ("train", "test"))
    out = tmp_path / "model.npz"
    training = functools.partial(
        in_two_processes,
        *("train", f"--ratings={tmp_path}/train.csv", f"--model={config.name}", "--rank=8"),
        f"--out={out}",
    )
    if config.name == "jpr":
        training(f"--checkpoint={tmp_path}/run", "--epochs=2")
        training(f"--checkpoint={tmp_path}/run", "--resume")
    else:
        training()
    alone, shared = jaxrec.fit(config, train), jaxrec.load(out)
    if config.name == "jpr":
        first, second = in_two_processes(
            "evaluate", f"--model_file={out}", f"--ratings={tmp_path}/test.csv", "--json"
        )
        figures = json.loads(first)
        assert not second and figures == pytest.approx(jaxrec.evaluate(shared, test), abs=1e-4)
        assert figures["ndcg@10"] == pytest.approx(
            jaxrec.evaluate(alone, test)["ndcg@10"], rel=0.03
        )
        return
    expected, found = (model.predict(test.to_frame()).score for model in (alone, shared))
    np.testing.assert_allclose(found, expected, atol=1e-3 * expected.abs().max())
    if config.name == "nmf":
        in_two_processes("recommend", f"--model_file={out}", f"--out={tmp_path}/lists.csv")
        assert (pd.read_csv(tmp_path / "lists.csv").item == shared.recommend().item).mean() > 0.999


def test_each_process_prepares_only_its_own_users():
    with socket.create_server(("127.0.0.1", 0)) as free:
        address = f"127.0.0.1:{free.getsockname()[1]}"
    both = [start(2, Path(__file__).with_name("own_users.py"), address, str(n)) for n in (0, 1)]
    shares = [float(output.splitlines()[-1]) for output in outputs_of(both)]
    assert sum(shares) == pytest.approx(1) and max(shares) < 0.6


def test_mistakes_with_devices_are_named(halves, model, run, tmp_path):
    mesh = jax.make_mesh((1,), ("users",))
    with pytest.raises(jaxrec.InputError, match="ease trains on one device"):
        jaxrec.fit(jaxrec.EASE(), halves[0], mesh=mesh)
    with pytest.raises(jaxrec.InputError, match="make_mesh"):
        model.recommend(mesh=4)
    model.save(tmp_path / "model.npz")
    for flags, mend in (
        ({"devices": 99}, "JAX_NUM_CPU_DEVICES"),
        ({"processes": 2}, "coordinator"),
    ):
        status, _, err = run("recommend", model_file=tmp_path / "model.npz", **flags)
        assert status == 1 and mend in err


@pytest.mark.parametrize("config", [jaxrec.BPR(rank=8), jaxrec.EASE()], ids=["bpr", "ease"])
def test_a_mesh_that_the_caller_has_set_does_no_harm(config, halves):
    mesh, expected = jax.make_mesh((1,), ("x",)), jaxrec.fit(config, halves[0]).recommend()
    with jax.set_mesh(mesh):
        model = jaxrec.fit(config, halves[0], mesh=mesh if config.name == "bpr" else None)
        lists = model.recommend(mesh=mesh)
        assert jaxrec.evaluate(model, halves[1], mesh=mesh)["ndcg@10"] > 0
    assert (lists.item == expected.item).mean() > 0.95


def test_sigterm_stops_two_processes_as_it_stops_one(tables, tmp_path):
    tables["ratings"].to_csv(tmp_path / "r.csv", index=False)
    with socket.create_server(("127.0.0.1", 0)) as free:
        flags = [f"--coordinator=127.0.0.1:{free.getsockname()[1]}", "--processes=2"]
    flags += [f"--ratings={tmp_path}/r.csv", f"--out={tmp_path}/m", "--checkpoint_every=0"]
    flags += ["--model=nmf", "--rank=4", "--epochs=1000000"]
    both = [start(1, "-m", "jaxrec", "train", *flags, f"--process_id={n}") for n in (0, 1)]
    try:
        while not (tmp_path / "m.checkpoint").exists():
            assert both[0].poll() is None
            time.sleep(0.1)
        for process in both:
            process.terminate()
        logs = [process.communicate(timeout=60)[1] for process in both]
    finally:
        for process in both:
            process.kill()
    statuses = [process.returncode for process in both]
    assert 130 in statuses and all(statuses), logs  # JAX may abort the later one first.
    assert "Traceback" not in "".join(logs)
