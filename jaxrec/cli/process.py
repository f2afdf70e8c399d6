"""What the command sets up for its whole process, and a library must leave alone."""

import gc
import importlib
import os
import shutil
import signal
import warnings
from pathlib import Path
from types import ModuleType
from typing import Any

import platformdirs

_MOST_CACHE_ENTRIES = 2000


def stop_gently_when_told() -> None:
    """Schedulers send SIGTERM. Like Ctrl-C, it keeps a checkpoint and leaves no stray file."""
    signal.signal(signal.SIGTERM, signal.default_int_handler)


def import_for_good(name: str) -> ModuleType:
    """Imports make no garbage, and looking for it there takes a fifth of a short run."""
    gc.disable()
    try:
        return importlib.import_module(name)
    finally:
        gc.freeze()
        gc.enable()


def keep_compiled_code() -> None:
    """Turns on JAX's persistent cache. Call it before JAX is imported, which reads these names."""
    os.environ.setdefault("JAX_PERSISTENT_CACHE_MIN_COMPILE_TIME_SECS", "0")
    if "JAX_COMPILATION_CACHE_DIR" in os.environ:
        return
    folder = platformdirs.user_cache_path("jaxrec") / "compiled"
    try:
        folder.mkdir(0o700, parents=True, exist_ok=True)  # What is in it gets run.
        if len(entries := list(folder.iterdir())) > _MOST_CACHE_ENTRIES:
            for entry in sorted(entries, key=os.path.getmtime)[: len(entries) // 2]:
                entry.unlink()
    except OSError:
        return
    os.environ["JAX_COMPILATION_CACHE_DIR"] = str(folder)
    _empty_when_damaged(folder)


def _empty_when_damaged(folder: Path) -> None:
    """A kill can cut an entry short. JAX would then warn on every run, and never replace it."""
    show = warnings.showwarning

    def show_or_mend(message: Any, *details: Any, **more: Any) -> None:
        if "persistent compilation cache entry" in str(message):
            shutil.rmtree(folder, ignore_errors=True)
        else:
            show(message, *details, **more)

    warnings.showwarning = show_or_mend
