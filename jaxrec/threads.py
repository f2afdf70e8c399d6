"""Work on the host that several cores can share."""

import os
from collections.abc import Callable, Iterable
from concurrent.futures import ThreadPoolExecutor


def in_threads[Block, T](work: Callable[[Block], T], blocks: Iterable[Block]) -> list[T]:
    """Works on each block. NumPy, pandas, SciPy's sparse products and XLA let other threads run."""
    with ThreadPoolExecutor(min(os.cpu_count() or 1, 16)) as pool:
        return list(pool.map(work, blocks))
