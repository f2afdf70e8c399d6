import dataclasses
import io
import json
import subprocess
import sys

import duckdb
import numpy as np
import pandas as pd
import pytest

import jaxrec
from jaxrec.cli import options
from jaxrec.cli.main import COMMANDS, main


def parse(text):
    return pd.read_csv(
        io.StringIO(text), keep_default_na=False, na_values=[""], dtype={"user": str, "item": str}
    )


@pytest.fixture(scope="module")
def files(tmp_path_factory, halves, model):
    folder = tmp_path_factory.mktemp("files")
    for name, side in zip(("train", "test"), halves, strict=True):
        for kind in side.tables:
            side.to_frame(kind).to_csv(folder / f"{name}-{kind}.csv", index=False)
    model.save(folder / "model.npz")
    return folder


def test_train_gives_the_model_that_python_gives(run, files, model, tmp_path):
    (tmp_path / "flags").write_text(f"--rank=16\n--comparisons={files / 'train-comparisons.csv'}\n")
    flags = {"flagfile": tmp_path / "flags", "ratings": files / "train-ratings.csv"}
    status, out, log = run("train", **flags, out=tmp_path / "m.npz")
    assert (status, out) == (0, "") and "4 and above are relevant" in log
    assert jaxrec.load(tmp_path / "m.npz").recommend().equals(model.recommend())


def test_only_given_flags_override_a_preset(run, files, tmp_path):
    flags = {"model": "cpr", "preset": "paper", "epochs": 2}
    assert run("train", **flags, ratings=files / "train-ratings.csv", out=tmp_path / "m")[0] == 0
    assert jaxrec.load(tmp_path / "m").config == jaxrec.CPR.paper(epochs=2)


def test_training_on_from_a_model_keeps_its_settings(run, files, model, tmp_path):
    flags = {"start_from": files / "model.npz", "ratings": files / "test-ratings.csv", "epochs": 2}
    assert run("train", **flags, out=tmp_path / "m")[0] == 0
    longer = jaxrec.load(tmp_path / "m")
    assert (
        longer.config == dataclasses.replace(model.config, epochs=2)
        and longer.seen.nnz > model.seen.nnz
    )


def test_commands_print_what_python_returns(run, files, model, halves):
    users, test = model.users[[5, 2]], files / "test-ratings.csv"
    for command, flags, expected in [
        ("recommend", {"users": ",".join(users), "k": 3}, model.recommend(users, 3)),
        (
            "recommend",
            {"candidates": test, "exclude": test},
            model.recommend(candidates=str(test), exclude=str(test)),
        ),
        ("recommend", {"history": test}, model.recommend(history=test)),
        ("predict", {"pairs": test}, model.predict(test)),
        (
            "explain",
            {"user": users[0], "item": model.items[0]},
            model.explain(users[0], model.items[0]).replace("", np.nan),
        ),
    ]:
        found = parse(run(command, model_file=files / "model.npz", **flags)[1])
        pd.testing.assert_frame_equal(found, expected.astype(found.dtypes), rtol=1e-5)
    flags = {
        "model_file": files / "model.npz",
        "ratings": test,
        "comparisons": files / "test-comparisons.csv",
    }
    figures = jaxrec.evaluate(model, halves[1])
    assert json.loads(run("evaluate", **flags, json=True)[1]) == figures
    assert dict(parse(run("evaluate", **flags)[1]).to_numpy()) == pytest.approx(figures, abs=1e-6)


def test_sentiment(run, tmp_path):
    (path := tmp_path / "t.csv").write_text(
        "user,item,text\nu,a,The screen is not good 😡\nu,a,👍👍👎\n"
    )
    assert parse(run("sentiment", comments=path)[1]).sentiment.tolist() == pytest.approx([-1 / 3])
    mentions = parse(run("sentiment", reviews=path)[1])
    assert mentions.drop(columns="opinion").to_numpy().tolist() == [["u", "a", "screen", -1]]


def test_split_writes_what_train_reads(run, files, tmp_path):
    assert run("split", ratings=files / "train-ratings.csv", out=tmp_path / "s", by="last")[0] == 0
    expected = jaxrec.split(jaxrec.read_feedback(files / "train-ratings.csv"), by="last")[1]
    assert (
        jaxrec.read_feedback(tmp_path / "s" / "test-ratings.parquet")
        .to_frame()
        .equals(expected.to_frame())
    )


def test_csv_guards_formulas_and_other_formats_are_exact(run, tmp_path):
    risky, plain = ["=1+1", "+cmd|x", "-f(1)", "@a!b"], ["@ann", "-5", "a=b", "<b>$x$"]
    ratings = pd.DataFrame({"user": "u", "item": risky + plain})
    jaxrec.fit(jaxrec.Popularity(), jaxrec.read_feedback(ratings)).save(tmp_path / "m")
    flags = {"model_file": tmp_path / "m", "include_seen": True}
    _, out, log = run("recommend", **flags)
    assert (
        set(parse(out).item) == {*plain, *("'" + item for item in risky)} and "spreadsheet" in log
    )
    for path in (tmp_path / "o.jsonl", tmp_path / "o.parquet"):
        assert run("recommend", **flags, out=path) == (0, "", "")
        assert set(duckdb.sql(f"FROM '{path}'").df().item) == {*risky, *plain}


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("fit", "not a command"),
        ("train --ratings={r}", "--out"),
        ("train --out={o}", "--ratings"),
        ("train --ratings=absent.csv --out={o}", "absent.csv"),
        ("train --ratings={r} --out={o} --rank=many", "--rank"),
        ("train --ratings={r} --out={o} --rnak=3", "Did you mean --rank?"),
        ("compare --ratings={r} --rank=3", "--jpr.rank"),
        ("train --ratings={r} --out={o} --model=svd", "jpr"),
        ("train --ratings={r} --out={o} --model=popularity --rank=3", "no --rank"),
        ("train --ratings={r} --out={o} --scale=a,b", "--scale"),
        ("train --ratings={r} --out={o} --columns=shopper", "--columns"),
        ("train --ratings={r} --out={o} --columns=rating=mark", "mark"),
        ("train --ratings={r} --out={o} --seed=-1", "seed"),
        ("train --ratings={r} --out={r}", "overwrite"),
        ("train --ratings={r} --out={o}/deeper/m.npz", "Cannot write"),
        ("train --ratings={r} --out={o} --checkpoint={r}", "overwrite"),
        ("train --ratings={r} --out={o} --checkpoint={o}", "different files"),
        ("train --ratings={r} --out={m} --start_from={m}", "overwrite"),
        ("train --ratings={r} --out={o} --model=ease --resume", "no epochs"),
        ("tune --ratings={r} --flagfile {f} --out={f}", "overwrite"),
        ("compare --ratings={r} --models=ease,{f} --out={f}", "overwrite"),
        ("train {r} --out={o}", "Unexpected"),
        ("recommend --model_file={m} --users=nobody", "--history"),
        ("recommend --model_file={r}", "not a jaxrec model"),
        ("recommend --model_file={m} --out={m}", "overwrite"),
        ("sentiment", "--reviews or --comments"),
    ],
)
def test_a_mistake_gives_one_line(line, message, files, tmp_path, capsys):
    paths = {"r": files / "train-ratings.csv", "m": files / "model.npz", "o": tmp_path / "out"}
    paths["f"] = files / "flags.txt"
    paths["f"].write_text("--model=popularity")
    assert main([word.format(**paths) for word in line.split()]) == 1
    out, err = capsys.readouterr()
    assert not out and message in err and err.count("\n") == 1 and not any(tmp_path.iterdir())


@pytest.mark.parametrize("name", COMMANDS)
def test_help_lists_the_commands_own_flags_and_none_clash(name, capsys):
    names = {flag for flag in options.define(COMMANDS[name].flags) if "." not in flag}
    assert main([name, "--help"]) == 0
    out = capsys.readouterr().out
    assert all(f"{flag}:" in out for flag in names)
    assert ("--model_file:" in out) == ("model_file" in names)


def test_a_closed_pipe_ends_quietly(files):
    command = [
        sys.executable,
        "-m",
        "jaxrec",
        "recommend",
        f"--model_file={files}/model.npz",
        "--k=99",
    ]
    with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.PIPE) as process:
        assert process.stdout.readline() == b"user,rank,item,score\n"
        process.stdout.close()
        assert (process.stderr.read(), process.wait()) == (b"", 0)


@pytest.mark.slow
def test_demo_labels_its_data_and_beats_popularity(run):
    status, out, _ = run("demo")
    table = {
        line.split()[0]: float(line.split()[1])
        for line in out.split("pair_accuracy\n")[1].splitlines()
    }
    assert status == 0 and out.startswith("Synthetic")
    assert (
        min(ndcg for name, ndcg in table.items() if name != "popularity") > 2 * table["popularity"]
    )
