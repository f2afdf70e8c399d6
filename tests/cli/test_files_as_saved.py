"""Every flag that names a table takes it as a spreadsheet would save it."""

import subprocess
import sys

import pandas as pd
import pytest

import jaxrec

KINDS = ("ratings", "comparisons", "reviews", "aspects", "comments", "item_attributes")


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    folder = tmp_path_factory.mktemp("files")
    tables = jaxrec.synthetic_tables(12, 16, items_per_user=5, kinds=KINDS)
    ratings = tables["ratings"].assign(rating=tables["ratings"].rating - 0.5)
    tables |= {
        "ratings": ratings,
        "history": ratings.assign(user="new " + ratings.user),
        "events": ratings[["user", "item"]].assign(action="buy"),
        "pairs": ratings[["user", "item"]],
        "exclude": ratings[["user"]].assign(item=ratings.item.iloc[0]),
        "candidates": ratings[["item"]][:9],
        "lexicon": pd.DataFrame({"emoji": ["👍", "🎵"], "sentiment": [0.5, -0.25]}),
    }
    for name, table in tables.items():
        table.to_csv(folder / f"{name}.csv", index=False)
        untidy = table.iloc[:, ::-1].rename(columns=str.upper).assign(note='a "b"; c')
        text = untidy.to_csv(sep=";", decimal=",", lineterminator="\r\n")
        (folder / f"{name}.txt").write_bytes(f"\ufeffExport;\r\n\r\n{text};;\r\n".encode())
    jaxrec.fit(jaxrec.Popularity(), jaxrec.read_feedback(ratings)).save(folder / "model.npz")
    return folder


@pytest.mark.parametrize("kind", [*KINDS[:-1], "events"])
def test_feedback(run, folder, tmp_path, kind):
    sides = []
    for suffix in ("csv", "txt"):
        assert run("split", out=tmp_path / suffix, **{kind: folder / f"{kind}.{suffix}"})[0] == 0
        saved = {kind: tmp_path / suffix / f"train-{kind}.parquet"}
        sides.append(jaxrec.read_feedback(**saved).to_frame(kind))
    assert len(sides[0]) and sides[0].equals(sides[1])


@pytest.mark.parametrize("name", ["pairs", "candidates", "history", "exclude", "lexicon"])
def test_side_files(run, folder, name):
    command, flags = "predict" if name == "pairs" else "recommend", {"model_file": "model.npz"}
    if name == "lexicon":
        command, flags = "sentiment", {"comments": "comments.csv"}
    clean, untidy = (
        run(command, **{flag: folder / file for flag, file in (flags | {name: given}).items()})[:2]
        for given in (f"{name}.csv", f"{name}.txt")
    )
    assert clean[0] == 0 and clean == untidy


def test_ratings_cannot_fail_a_command_that_does_not_use_them(run, tmp_path):
    (path := tmp_path / "r.tsv").write_text('user\titem\ttext\tstars\na\tb\t"Great" lid\tfive\n')
    status, out, _ = run("sentiment", reviews=path, quotes=False)
    assert (status, out.splitlines()[1]) == (0, "a,b,lid,great,1")


def test_readers_and_miners_load_only_when_used():
    slow = {"duckdb", "emoji", "jax", "nltk", "pooch", "regex", "textblob"}
    modules = "sys, jaxrec.data.io.reading, jaxrec.data.io.datasets"
    code = f"import {modules}; print({slow} & {{*sys.modules}})"
    assert subprocess.check_output([sys.executable, "-c", code], text=True).strip() == "set()"
