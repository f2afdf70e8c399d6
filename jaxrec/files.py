"""Writing a file so that a crash leaves either the old one or the new one."""

import contextlib
import os
import secrets
from collections.abc import Iterator
from pathlib import Path

from jaxrec.errors import InputError


@contextlib.contextmanager
def replacing(path: str | os.PathLike[str]) -> Iterator[Path]:
    """Yields an empty file beside `path`, which takes its place if the block ends well."""
    with _beside(path) as (temporary, target):
        yield temporary
        if temporary != target:
            with temporary.open("rb+") as file:
                os.fsync(file.fileno())
            temporary.replace(target)


def check_writable(path: str | os.PathLike[str]) -> None:
    """Raises now what `replacing` would raise after the work is done."""
    with _beside(path):
        pass


@contextlib.contextmanager
def _beside(path: str | os.PathLike[str]) -> Iterator[tuple[Path, Path]]:
    target = Path(path).expanduser()
    try:
        if target.is_dir():
            raise IsADirectoryError("it is a folder")
        if target.exists() and not target.is_file():
            yield target, target  # A pipe or a device is written to, never replaced.
            return
        target = target.resolve()
        temporary = target.with_name(f".{secrets.token_hex(4)}.{target.name[-50:]}")
        temporary.touch(target.stat().st_mode if target.exists() else 0o666, exist_ok=False)
        try:
            yield temporary, target
        finally:
            temporary.unlink(missing_ok=True)
    except OSError as error:
        raise InputError(f"Cannot write {path}: {error.strerror or error}.") from error
