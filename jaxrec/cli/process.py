"""What the command sets up for its whole process, and a library must leave alone."""

import gc
import importlib
import os
import signal
import threading
import time
from types import ModuleType

_SECONDS_TO_STOP = 5


def stop_gently_when_told() -> None:
    """Schedulers send SIGTERM. Like Ctrl-C, it keeps a checkpoint and leaves no stray file."""
    signal.signal(signal.SIGTERM, signal.default_int_handler)


def stop_in_time_when_told() -> None:
    """Ends the process soon after a signal, even while it waits for another that has stopped."""
    signals, wakeup = os.pipe()
    os.set_blocking(wakeup, False)
    signal.set_wakeup_fd(wakeup)

    def watch() -> None:
        while os.read(signals, 1)[0] not in (signal.SIGINT, signal.SIGTERM):
            pass
        time.sleep(_SECONDS_TO_STOP)
        os._exit(130)

    threading.Thread(target=watch, daemon=True).start()


def import_for_good(name: str) -> ModuleType:
    """Imports make no garbage, and looking for it there takes a fifth of a short run."""
    gc.disable()
    try:
        return importlib.import_module(name)
    finally:
        gc.freeze()
        gc.enable()
