import ast
import graphlib
import subprocess
import sys
from pathlib import Path

import jaxrec

ROOT = Path(__file__).parents[1]


def python(script):
    return subprocess.run(
        [sys.executable, "-c", script], cwd=ROOT, check=True, text=True, stdout=subprocess.PIPE
    ).stdout


def test_losses_bring_nothing_else_along():
    script = """import sys, jax
before = dict(jax.config.values)
import jaxrec.losses
assert all(jax.config.values[name] == value for name, value in before.items())
print(*sys.modules)"""
    heavy = {"pandas", "duckdb", "optax", "chex", "absl.flags", "matplotlib", "regex", "textblob"}
    assert not heavy & set(python(script).split())


def test_help_and_configs_need_no_jax():
    script = """import sys, jaxrec
from jaxrec.cli.main import main
jaxrec.JPR.paper(); main(["train", "--help"]); print(*sys.modules)"""
    assert not {"jax", "pandas", "numpy"} & set(python(script).split())


def test_everything_imports_in_a_notebook():
    script = """import importlib, pathlib, sys
sys.argv = ["x", "-f", "k.json"]
import jaxrec
names = [getattr(jaxrec, name) for name in jaxrec.__all__]
for path in pathlib.Path("experiments").rglob("*.py"):
    importlib.import_module(".".join(path.with_suffix("").parts))
from absl import flags
print(len(names), *flags.FLAGS)"""
    count, *flags = python(script).split()
    assert int(count) == len(jaxrec.__all__) and not {"ratings", "seed", "epochs"} & set(flags)


def test_no_two_files_import_each_other():
    imports = {}
    for path in (ROOT / "jaxrec").rglob("*.py"):
        nodes = [n for n in ast.walk(ast.parse(path.read_bytes())) if isinstance(n, ast.ImportFrom)]
        names = {n.module for n in nodes} | {f"{n.module}.{a.name}" for n in nodes for a in n.names}
        imports[".".join(path.relative_to(ROOT).with_suffix("").parts)] = names
    assert "jaxrec.model.model" in graphlib.TopologicalSorter(imports).static_order()


def test_a_few_users_lists_need_no_jax(model, tmp_path):
    model.save(path := tmp_path / "model")
    script = f"""import sys
from jaxrec.cli.main import main
main(["recommend", "--model_file={path}", "--users={model.users[0]}", "--k=1"])
print(*sys.modules)"""
    _, listed, modules = python(script).splitlines()
    assert model.recommend(k=1).item[0] in listed and "jax" not in modules.split()


def test_python_can_keep_compiled_code(tmp_path, monkeypatch):
    monkeypatch.delenv("JAX_COMPILATION_CACHE_DIR")
    script = f"""import jax, jaxrec, pathlib, platformdirs
platformdirs.user_cache_path = lambda name: pathlib.Path({str(tmp_path)!r})
jax.numpy.ones(3); jaxrec.keep_compiled_code(); jax.numpy.ones(4)"""
    python(script)
    assert list((tmp_path / "compiled").iterdir())
