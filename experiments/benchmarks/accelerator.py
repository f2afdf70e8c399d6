"""Every method on whatever device JAX finds: checked, timed, and printed as a table."""

import logging
import tempfile
from collections.abc import Callable, Iterator
from pathlib import Path

import jax
import numpy as np
import pandas as pd

import jaxrec
from experiments.benchmarks.timing import timed
from experiments.benchmarks.workload import Workload
from jaxrec.methods.config import Config
from jaxrec.methods.registry import config_named

METHODS = "jpr", "jpr:paper", "bpr", "pe_nmtf", "nmf", "hosvd", "als", "ease", "item_knn"
METHODS += "personal_rank", "content_knn", "biases", "popularity"
_HEAD = "Method", "First fit", "Later fit", "Kernels", "All lists", "NDCG@10", "Score error"
# Of the largest score. It is over float32's rounding, and under that of a TF32 product.
_MOST_ERROR = 1e-4


def table(load: Workload) -> Iterator[str]:
    """The lines of a Markdown table. A method whose lists fail their check raises an error."""
    logging.disable(logging.WARNING)
    jax.config.update("jax_enable_compilation_cache", False)
    ratings = load.train
    described = jaxrec.read_feedback(ratings.to_frame(), aspects=load.aspects_file)
    yield f"JAX {jax.__version__} on {jax.devices()[0].device_kind}; {ratings!r}\n"
    yield from (f"| {' | '.join(cells)} |" for cells in (_HEAD, ["---"] * len(_HEAD)))
    for name in METHODS:
        train = described if name in ("pe_nmtf", "content_knn") else ratings
        yield f"| {name} | {' | '.join(_cells(config_named(name), train, load))} |"


def _cells(config: Config, train: jaxrec.Feedback, load: Workload) -> list[str]:
    def fit() -> jaxrec.Model:
        return jaxrec.fit(config, train, progress=False)

    first, later = timed(fit), timed(fit)
    model = later.result
    model.recommend()
    lists = timed(model.recommend)
    if (error := score_error(model, lists.result)) > _MOST_ERROR:
        raise AssertionError(f"The lists of {config.name} are off by {error:.1e}.")
    times = [f"{each.seconds:.2f} s" for each in (first, later)]
    kernels = "" if jax.default_backend() != "gpu" else f"{count_kernels(fit):,}"
    return [
        *times,
        kernels,
        f"{1e3 * lists.seconds:.0f} ms",
        f"{load.ndcg(model):.4f}",
        f"{error:.0e}",
    ]


def score_error(model: jaxrec.Model, lists: pd.DataFrame) -> float:
    """How far some users' lists are from their best scores on the host, over the largest."""
    users = np.arange(0, len(model.users), len(model.users) // 50 + 1)
    scores = np.where(model.seen[users].toarray(), -np.inf, model.scorer.scores(users))
    found = lists[lists.user.isin(model.users[users])]
    rows = model.users[users].get_indexer(found.user)
    own = scores[rows, model.items.get_indexer(found.item)]
    best = -np.sort(-scores)[rows, found["rank"] - 1]
    return float(np.abs([own - found.score, best - found.score]).max() / np.abs(best).max())


def count_kernels(work: Callable[[], object]) -> int:
    """How many kernels and copies the profiler sees a GPU run."""
    options = jax.profiler.ProfileOptions()
    options.python_tracer_level = options.host_tracer_level = 0
    with tempfile.TemporaryDirectory() as folder:
        with jax.profiler.trace(folder, profiler_options=options):
            work()
        profile = jax.profiler.ProfileData.from_file(str(next(Path(folder).rglob("*.xplane.pb"))))
        planes = (plane for plane in profile.planes if plane.name.startswith("/device:GPU"))
        streams = (line for plane in planes for line in plane.lines if "Stream" in line.name)
        return sum(1 for stream in streams for _ in stream.events)
