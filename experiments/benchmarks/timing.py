"""Clocks, peak memory and processes."""

import contextlib
import dataclasses
import importlib.util
import math
import multiprocessing
import re
import statistics
import subprocess
import sys
import time
from collections.abc import Callable, Mapping
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path
from typing import Any, NamedTuple

import jax

OURS = "jaxrec"
# A turn lasts at least the first number of seconds. A library takes no more turns after the second,
# except that we take one after compiling, unless the first call took the third.
_TURN, _ENOUGH, _TOO_LONG = 0.1, 8, 30
# BLAS threads spin for a while after a call, which would slow the next library's turn.
_REST = 0.15
# A child's peak memory starts from its parent's, so commands are started by this small process.
_LAUNCHER = """
import resource, subprocess, sys, time
start = time.perf_counter()
status = subprocess.call(sys.argv[1:], stdout=subprocess.DEVNULL)
peak = resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss
print(time.perf_counter() - start, peak * (1 if sys.platform == "darwin" else 1024))
sys.exit(status)
"""


class Timed(NamedTuple):
    """One call. A call that knows its own time or memory best returns one of these."""

    seconds: float
    result: Any = None
    peak_bytes: float = math.nan


@dataclasses.dataclass(frozen=True)
class Row:
    """One library's figures.

    Attributes:
        seconds: the median of the calls after the first, or the first if it was the only one.
        first: the first call, which compiles.
        peak_gb: all that the process held during the first call, the data included.
        ratio: these seconds over ours.
    """

    library: str = OURS
    seconds: float = math.nan
    first: float = math.nan
    calls: int = 0
    peak_gb: float = math.nan
    ratio: float = math.nan
    remark: str = ""


def race(
    calls: Mapping[str, Callable[[], Any]],
    repeats: int,
    judge: Callable[[Any], str] = lambda _: "",
) -> list[Row]:
    """Lets the libraries take turns. `judge` remarks on the result of each one's first call."""
    firsts, spent, rows = {}, {}, {}
    for name, call in calls.items():
        _forget_peak()
        start = time.perf_counter()
        firsts[name], result, peak = timed(call)
        spent[name], peak = time.perf_counter() - start, _peak() if math.isnan(peak) else peak
        rows[name] = Row(name, first=firsts[name], peak_gb=peak / 1e9, remark=judge(result))
        del result
    later: dict[str, list[float]] = {name: [] for name in calls}
    for turn in range(repeats):
        for name, call in calls.items():
            if spent[name] < (_TOO_LONG if name.startswith(OURS) and not turn else _ENOUGH):
                time.sleep(_REST)
                start = time.perf_counter()
                while time.perf_counter() - start < _TURN:
                    later[name].append(timed(call).seconds)
                spent[name] += time.perf_counter() - start
    steady = {name: statistics.median(later[name] or [firsts[name]]) for name in calls}
    return [
        dataclasses.replace(
            rows[name],
            seconds=steady[name],
            calls=1 + len(later[name]),
            ratio=math.nan if name == OURS else steady[name] / steady[OURS],
        )
        for name in sorted(calls, key=lambda name: name != OURS)
    ]


def timed(call: Callable[..., Any], *arguments: Any) -> Timed:
    start = time.perf_counter()
    result = call(*arguments)
    if isinstance(result, Timed):
        return result
    jax.block_until_ready(result)
    return Timed(time.perf_counter() - start, result)


def race_epochs(
    fits: Mapping[str, Callable[[int], Any]],
    epochs: int,
    repeats: int,
    judge: Callable[[Any], str] = lambda _: "",
) -> list[Row]:
    """Races functions of a number of epochs: a long fit's time, less that of a single epoch's."""

    def one_epoch(fit: Callable[[int], Any]) -> Timed:
        short, long = timed(fit, 1).seconds, timed(fit, epochs)
        return Timed((long.seconds - short) / (epochs - 1), long.result)

    fits[OURS](1)
    calls = {name: lambda fit=fit: one_epoch(fit) for name, fit in fits.items()}
    return [dataclasses.replace(row, first=math.nan) for row in race(calls, repeats, judge)]


def run_python(*arguments: Any) -> Timed:
    """A whole new process, from its start to its exit."""
    command = [sys.executable, "-S", "-c", _LAUNCHER, sys.executable, *map(str, arguments)]
    done = subprocess.run(command, capture_output=True, text=True)
    if done.returncode:
        raise ChildProcessError(done.stderr.strip().rpartition("\n")[2] or "It was killed.")
    seconds, peak = map(float, done.stdout.split())
    return Timed(seconds, None, peak)


def in_new_process(function: Callable[..., Any], *arguments: Any) -> Any:
    """The call leaves behind neither memory nor compiled code."""
    with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as pool:
        return pool.submit(function, *arguments).result()


def installed(peer: str) -> bool:
    return importlib.util.find_spec(peer) is not None


def _forget_peak() -> None:
    with contextlib.suppress(OSError):
        Path("/proc/self/clear_refs").write_text("5")


def _peak() -> float:
    """Only Linux tells the peak since a given moment."""
    with contextlib.suppress(OSError, IndexError):
        return 1024 * int(re.findall(r"VmHWM:\s*(\d+)", Path("/proc/self/status").read_text())[0])
    return math.nan
