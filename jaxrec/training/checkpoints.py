"""Saving a run between epochs, and taking it up again."""

import dataclasses
import logging
import os
import time
from pathlib import Path
from typing import Any

import jax

from jaxrec.errors import InputError
from jaxrec.files import check_writable
from jaxrec.model import archive
from jaxrec.sharding import REPLICATED, SHARDED, Devices
from jaxrec.training.progress import Progress

_log = logging.getLogger(__name__)
_VERSION = "checkpoint_version", 2


@dataclasses.dataclass
class Checkpoints:
    """The file of one run.

    Attributes:
        path: None keeps no file.
        every: the fewest seconds between two saves.
        run: all that the run's bits depend on, by name.
        chosen: the settings that trial runs or a validation share have chosen so far.
    """

    path: Path | None
    every: float
    devices: Devices
    run: dict[str, Any]
    chosen: dict[str, Any] = dataclasses.field(default_factory=dict)
    _found: Progress | None = None
    _saved_at: float = dataclasses.field(default_factory=time.monotonic)

    def open(self, resume: bool) -> None:
        """Reads the file if the run is to be resumed, and otherwise sets it aside."""
        if self.path is None:
            return
        check_writable(self.path)
        if not self.devices.broadcast(self.path.exists()):
            if resume:
                _log.warning("There is no checkpoint %s, so training starts anew.", self.path)
        elif resume:
            self._read()
        elif self.devices.is_first_process:
            with archive.opened(self.path, "checkpoint", *_VERSION):
                old = self.path.replace(_set_aside(self.path))
            _log.warning("Without --resume, training starts anew. The checkpoint is now %s.", old)

    def resumed(self, fresh: Any) -> Progress:
        """The saved progress, placed as the `fresh` state is; or else that state."""
        found, self._found = self._found, None
        if found is None:
            return Progress(fresh)
        leaves, structure = jax.tree.flatten(fresh)
        if [leaf.shape for leaf in leaves] != [array.shape for array in found.state]:
            raise InputError(f"{self.path} is of another optimizer or version of jaxrec.")
        specs = [REPLICATED if leaf.is_fully_replicated else SHARDED for leaf in leaves]
        _log.info("Resuming after epoch %d.", len(found.history))
        state, best = (
            jax.tree.unflatten(structure, map(self.devices.place, specs, arrays))
            if arrays
            else None
            for arrays in (found.state, found.best)
        )
        return Progress(state, found.history, best)

    def save_if_due(self, progress: Progress) -> None:
        if self.path and self.devices.broadcast(time.monotonic() - self._saved_at >= self.every):
            self.save(progress)

    def save_on_interrupt(self, progress: Progress) -> None:
        if not self.devices.span_processes:  # The others might never join in.
            self.save(progress)
        if self.path and self.path.exists():
            _log.warning("Interrupted. With --resume, training goes on from %s.", self.path)

    def save(self, progress: Progress) -> None:
        if self.path is None or not progress.history:
            return
        arrays: dict[str, Any] = dict([_VERSION])
        for part in ("state", "best"):
            leaves = enumerate(jax.tree.leaves(getattr(progress, part)))
            arrays |= {f"{part}/{n}": self.devices.fetch(leaf) for n, leaf in leaves}
        if self.devices.is_first_process:
            header = {"run": self.run, "history": progress.history, "chosen": self.chosen}
            try:
                archive.write(self.path, header, arrays)
            except InputError as error:  # Stopping would lose more.
                _log.warning("%s Training goes on.", error)
        self._saved_at = time.monotonic()

    def _read(self) -> None:
        assert self.path is not None
        with archive.opened(self.path, "checkpoint", *_VERSION) as (header, arrays):
            if header[_VERSION[0]] != _VERSION[1]:
                raise InputError("an earlier jaxrec wrote it. Leave out --resume to start anew.")
            for name, now in self.run.items():
                if (then := header["run"].get(name)) != now:
                    other = (
                        f"other {name}" if name.endswith("data") else f"{name}={then}, not {now}"
                    )
                    raise InputError(
                        f"its run had {other}. Give the same, or leave out --resume to start anew."
                    )
            state, best = (list(archive.under(p, arrays).values()) for p in ("state/", "best/"))
            self._found = Progress(state, tuple(header["history"]), best)
            self.chosen = header["chosen"]


def discard(path: str | os.PathLike[str]) -> None:
    """Removes a checkpoint, and the one that was set aside for it."""
    for each in (Path(path), _set_aside(path)):
        each.unlink(missing_ok=True)


def _set_aside(path: str | os.PathLike[str]) -> Path:
    return Path(f"{path}.old")
