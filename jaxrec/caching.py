"""JAX's persistent cache of compiled code."""

import os
import shutil
import sys
import warnings
from pathlib import Path
from typing import Any

import platformdirs

_MOST_ENTRIES = 2000


def keep_compiled_code() -> None:
    """Keeps compiled code for later processes, as the command line does. Call it before `fit`.

    The folder is `JAX_COMPILATION_CACHE_DIR`, or else jaxrec/compiled in the user's cache folder.
    """
    _set_default("jax_persistent_cache_min_compile_time_secs", 0)
    if "JAX_COMPILATION_CACHE_DIR" in os.environ:
        return
    folder = platformdirs.user_cache_path("jaxrec") / "compiled"
    try:
        folder.mkdir(0o700, parents=True, exist_ok=True)  # What is in it gets run.
        if len(entries := list(folder.iterdir())) > _MOST_ENTRIES:
            for entry in sorted(entries, key=os.path.getmtime)[: len(entries) // 2]:
                entry.unlink()
    except OSError:
        return
    _set_default("jax_compilation_cache_dir", str(folder))
    _empty_when_damaged(folder)


def _set_default(name: str, value: str | int) -> None:
    """JAX reads the environment as it is imported, which a command may never need."""
    if name.upper() not in os.environ:
        os.environ[name.upper()] = str(value)
        if "jax" in sys.modules:
            from jax.experimental.compilation_cache import compilation_cache

            sys.modules["jax"].config.update(name, value)
            compilation_cache.reset_cache()


def _empty_when_damaged(folder: Path) -> None:
    """A kill can cut an entry short. JAX would then warn on every run, and never replace it."""
    show = warnings.showwarning

    def show_or_mend(message: Any, *details: Any, **more: Any) -> None:
        if "persistent compilation cache entry" in str(message):
            shutil.rmtree(folder, ignore_errors=True)
        else:
            show(message, *details, **more)

    warnings.showwarning = show_or_mend
