"""The examples in the docs and the Colabs run."""

import dataclasses
import doctest
import math
import re
import shlex
from pathlib import Path

import pytest

import jaxrec
from jaxrec.cli.main import main
from jaxrec.training import choosing, fitting

pytestmark = pytest.mark.examples

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]


def briefly(run, config, *rest, train=fitting.trained):
    if hasattr(config, "epochs"):
        config = dataclasses.replace(config, epochs=min(config.epochs, 4))
    return train(run, config, *rest)


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_examples_run_and_links_lead_somewhere(page, tables, tmp_path, monkeypatch):
    text, names = page.read_text("utf-8"), {}
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("MPLBACKEND", "agg")
    for kind in ("ratings", "comparisons"):
        tables[kind].to_csv(f"{kind}.csv", index=False)
    for kind, table in jaxrec.synthetic_tables(
        100, 40, items_per_user=15, kinds=["reviews", "comments"]
    ).items():
        table.to_csv(f"{kind}.csv", index=False)
    generate = jaxrec.synthetic_tables

    def of_one_size(*sizes, items_per_user=None, **options):  # So that pages share compiled code.
        return generate(160, 120, items_per_user=25, **options)

    monkeypatch.setattr(jaxrec, "synthetic_tables", of_one_size)
    monkeypatch.setattr(choosing, "_FEWEST_LIKES", math.inf)  # A trial doubles the compiling.
    monkeypatch.setattr(fitting, "trained", briefly)
    Path("raters.csv").write_text("emoji,ann,bo\n👍,1,1\n👎,-1,-1\n🎵,0,0\n", "utf-8")
    for language, code in re.findall(r"^```(\w+)\n(.*?)^```", text, re.MULTILINE | re.DOTALL):
        if language == "python" and code.startswith(">>>"):
            example = doctest.DocTestParser().get_doctest(code, names, page.name, None, 0)
            assert not doctest.DocTestRunner().run(example, clear_globs=False).failed
            names = example.globs
        elif language == "python":
            exec(code, names)
        elif language == "sh":
            for line in re.findall(
                r"^jaxrec (?!.*DATA)(.*)", code.replace("\\\n", ""), re.MULTILINE
            ):
                assert main(shlex.split(line, comments=True)) == 0, line
    for link in re.findall(r"\]\((?!http)([^)#]+)", text):
        assert (page.parent / link).exists(), link


@pytest.mark.parametrize(
    "path", sorted((ROOT / "colabs").glob("*.ipynb")), ids=lambda path: path.stem
)
def test_colab_runs_and_draws(path, tmp_path, monkeypatch):
    monkeypatch.setenv("XLA_FLAGS", "--xla_backend_optimization_level=1")  # Their data is larger.
    import nbclient
    import nbformat

    notebook = nbclient.execute(nbformat.read(path, 4), cwd=tmp_path)
    outputs = [output for cell in notebook.cells for output in cell.get("outputs", [])]
    assert any("image/png" in output.get("data", {}) for output in outputs)
