"""What the command sets up for its whole process, and a library must leave alone."""

import gc
import importlib
import signal
from types import ModuleType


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
