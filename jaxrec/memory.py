"""Refusing work that cannot fit in memory, before it starts."""

import contextlib
import ctypes
import functools
import platform
import sys
from collections.abc import Iterator
from pathlib import Path

from jaxrec.errors import InputError

DEFAULT_MAX_BYTES = 0
"""As a `max_bytes`, 0 stands for all the memory that is free."""
_MANY_ROWS = 500_000


def require_fit(what: str, n_bytes: float, max_bytes: float, alternative: str) -> None:
    """Raises an error that gives the size and the alternative, if `n_bytes` is too many."""
    if n_bytes <= (limit := memory_limit(max_bytes)):
        return
    reason, mend = f"max_bytes allows {gigabytes(limit)}", "raise max_bytes"
    if not max_bytes:
        reason, mend = f"only {gigabytes(limit)} is free", "use more memory"
    raise InputError(
        f"{what} would take about {gigabytes(n_bytes)}, and {reason}. {alternative}, or {mend}."
    )


def with_scratch(n_bytes: float) -> float:
    """A fit's arrays, and what compiling and running its kernels takes beside them."""
    return n_bytes + min(n_bytes, 4e8)


def memory_limit(max_bytes: float) -> float:
    """The given limit, or for 0, the bytes that this process can still get on its device."""
    return max_bytes or max(min(_free_bytes()), 0)


def return_freed(n_rows: int) -> None:
    """Hands memory back to the system after work on so many rows.

    glibc would keep that of all but large arrays. For few rows, finding it is not worth the time.
    """
    if n_rows >= _MANY_ROWS and platform.libc_ver()[0] == "glibc":
        ctypes.CDLL(None).malloc_trim(0)


def _free_bytes() -> Iterator[int]:
    """What is left of the machine's memory, and under each limit that the process has."""
    import psutil  # Not needed for --help.

    yield psutil.virtual_memory().available
    process = psutil.Process()
    used = process.memory_info()
    yield from (limit - used.rss for limit in _own_cgroup_limits())
    if sys.platform == "linux":
        for kind, taken in ((psutil.RLIMIT_AS, used.vms), (psutil.RLIMIT_DATA, used.data)):
            if (limit := process.rlimit(kind)[0]) != psutil.RLIM_INFINITY:
                yield limit - taken
    if (jax := sys.modules.get("jax")) and (stats := jax.local_devices()[0].memory_stats()):
        yield stats.get("bytes_limit", sys.maxsize) - stats.get("bytes_in_use", 0)


@functools.cache
def _own_cgroup_limits() -> tuple[int, ...]:
    return tuple(_cgroup_limits())


def _cgroup_limits(root: Path = Path("/")) -> Iterator[int]:
    """The limits of the process's control group and of those above it, in either version."""
    with contextlib.suppress(OSError):
        for line in (root / "proc/self/cgroup").read_text().splitlines():
            _, controllers, group = line.split(":", 2)
            name = "memory.limit_in_bytes" if controllers else "memory.max"
            for folder in (Path(group), *Path(group).parents):
                file = root / "sys/fs/cgroup" / controllers / folder.relative_to("/") / name
                if file.is_file() and (text := file.read_text().strip()).isdecimal():
                    yield int(text)


def gigabytes(n_bytes: float) -> str:
    """A size in GB, with three digits, or all of a larger number.

    >>> gigabytes(4e9), gigabytes(8e12)
    ('4 GB', '8,000 GB')
    """
    return f"{n_bytes / 1e9:{',.0f' if n_bytes >= 1e11 else '.3g'}} GB"
