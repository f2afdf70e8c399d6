"""Every task by name. A task is a function from a workload to a row for each library."""

import inspect
import logging
import os
import warnings
from collections.abc import Callable
from concurrent.futures import BrokenExecutor

import jax
from threadpoolctl import threadpool_info

import jaxrec
from experiments.benchmarks import algebra, commands, fitting, reading, serving
from experiments.benchmarks.timing import Row, in_new_process
from experiments.benchmarks.workload import Workload

SIZELESS = reading.SIZELESS_TASKS | algebra.SIZELESS_TASKS | commands.SIZELESS_TASKS
TASKS: dict[str, Callable[[Workload], list[Row]]] = {
    **reading.TASKS,
    **fitting.TASKS,
    **algebra.TASKS,
    **serving.TASKS,
    **commands.TASKS,
    **SIZELESS,
}
GROUPS = {
    "all": list(TASKS),
    "main": [
        *("top_10", "nmf", "bpr_epoch", "als", "ease", "item_knn", "jpr_to_bpr", "jpr_to_als"),
        *("evaluate", "push_loss", "one_user", "cli_help", "cli_recommend"),
        *("train_jpr", "train_pe_nmtf", "train_hosvd", "scaling_jpr"),
    ],
}


def describe(name: str) -> str:
    return inspect.getdoc(getattr(TASKS[name], "func", TASKS[name])) or ""


def machine() -> str:
    kernels = {pool["architecture"] for pool in threadpool_info() if "architecture" in pool}
    return (
        f"JAX {jax.__version__} on {jax.devices()[0].device_kind}, {os.cpu_count()} cores, "
        f"BLAS kernels: {', '.join(sorted(kernels)) or 'unknown'}"
    )


def run(name: str, load: Workload) -> list[Row]:
    """The task's rows, from a process of its own."""
    try:
        return in_new_process(_run_here, name, load)
    except jaxrec.InputError as error:
        return [Row(remark=f"refused: {error}")]
    except (BrokenExecutor, ChildProcessError, MemoryError) as error:
        return [Row(remark=f"failed: {error}")]


def _run_here(name: str, load: Workload) -> list[Row]:
    logging.disable(logging.WARNING)
    warnings.filterwarnings("ignore", module="implicit")
    jax.config.update("jax_enable_compilation_cache", False)
    jax.devices()  # Start the backend before the clock does.
    return TASKS[name](load)
