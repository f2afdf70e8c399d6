import gc
import os
from pathlib import Path

import jax
import pytest
from jax.experimental.compilation_cache import compilation_cache
from threadpoolctl import threadpool_limits

import jaxrec
from jaxrec.cli.main import main

# Compiling is most of the tests' time, and this halves it. XLA_FLAGS= turns it off.
os.environ.setdefault("XLA_FLAGS", "--xla_backend_optimization_level=0")
# Two workers fill the cores, and BLAS threads that wait for one slow down many times over.
os.environ["OPENBLAS_NUM_THREADS"] = "1"
threadpool_limits(1, "blas")
jax.config.update("jax_numpy_rank_promotion", "raise")
# JAX's caches hold millions of objects, which the collector would search again and again.
gc.set_threshold(100_000)


@pytest.fixture(scope="session")
def real_data():
    folder = Path(__file__).parents[2] / "shared" / "data"
    if not folder.is_dir():
        pytest.skip("the published data sets are not beside this checkout")
    return folder


@pytest.fixture(scope="session")
def tables():
    return jaxrec.synthetic_tables(160, 120, items_per_user=25)


@pytest.fixture(scope="session")
def halves(tables):
    return jaxrec.split(jaxrec.read_feedback(**tables))


@pytest.fixture(scope="session")
def model(halves):
    return jaxrec.fit(jaxrec.JPR(rank=16), halves[0])


@pytest.fixture
def lists_on_devices(monkeypatch):
    """Models as small as ours are served from the host, which would leave the kernels untested."""
    monkeypatch.setattr("jaxrec.retrieval.search._FEW_SCORES", 0)


@pytest.fixture
def run(capsys):
    """Runs a command in this process, and gives its exit status, output and log."""

    def run(command, **flags):
        status = main([command, *(f"--{name}={value}" for name, value in flags.items())])
        return status, *capsys.readouterr()

    return run


def pytest_addoption(parser):
    parser.addoption("--kills", type=int, default=2, help="how often to kill a training run")


@pytest.fixture(scope="session", autouse=True)
def own_cache_folder(tmp_path_factory):
    """All workers and their processes share compiled code, and keep it out of the user's cache."""
    base = tmp_path_factory.getbasetemp()
    folder = (base.parent if "PYTEST_XDIST_WORKER" in os.environ else base) / "compiled"
    settings = {"compilation_cache_dir": str(folder), "persistent_cache_min_compile_time_secs": 0}
    with pytest.MonkeyPatch.context() as patch:
        for name, value in settings.items():
            patch.setenv(f"JAX_{name.upper()}", str(value))
            jax.config.update(f"jax_{name}", value)
        compilation_cache.reset_cache()
        yield


@pytest.fixture(scope="module", autouse=True)
def room_to_compile():
    """Compiled code takes memory maps, and XLA crashes at Linux's usual limit of 65,530."""
    maps = Path("/proc/self/maps")
    if maps.exists() and maps.read_bytes().count(b"\n") > 35_000:
        jax.clear_caches()
