"""From the path that a user gives to a plain file in a known format."""

import bz2
import contextlib
import gzip
import lzma
import os
import shutil
import tempfile
import zipfile
import zlib
from collections.abc import Callable, Iterator
from pathlib import Path, PurePosixPath
from typing import IO, Any

import pyzstd

from jaxrec.errors import InputError

_DECOMPRESSORS: dict[str, Callable[[Path], Any]] = {
    ".gz": gzip.open,
    ".bz2": bz2.open,
    ".xz": lzma.open,
    ".zst": pyzstd.open,
}
_FORMATS = {
    **dict.fromkeys((".json", ".jsonl", ".ndjson"), "json"),
    **dict.fromkeys((".soc", ".soi", ".toc", ".toi"), "preflib"),
    **dict.fromkeys((".tar", ".tgz", ".7z", ".xls", ".ods"), "unsupported"),
    **{f".{name}": name for name in ("parquet", "xlsx", "mtx", "npz")},
}
_DAMAGE = EOFError, zlib.error, lzma.LZMAError, zipfile.BadZipFile, pyzstd.ZstdError


@contextlib.contextmanager
def opened(source: str | os.PathLike[str], encoding: str) -> Iterator[tuple[Path, str]]:
    """Yields a plain file and its format. Whatever goes wrong in reading it then names the file."""
    try:
        with _unpacked(Path(source).expanduser().absolute()) as path:
            file_format = "parquet" if path.is_dir() else _FORMATS.get(path.suffix.lower(), "text")
            if file_format == "unsupported":
                raise InputError(
                    f"{path.suffix} is not read. Unpack it, or save it as .csv or .xlsx."
                )
            yield path, file_format
    except UnicodeError as error:
        raise InputError(
            f"{source} is not {encoding} text. Save it as UTF-8, or name its encoding "
            "with --encoding, such as cp1252 or utf-16."
        ) from error
    except (InputError, OSError, *_DAMAGE) as error:
        raise InputError(f"{source}: {getattr(error, 'strerror', None) or error}") from error


@contextlib.contextmanager
def _unpacked(path: Path) -> Iterator[Path]:
    if path.is_dir() and any(path.rglob("*.parquet")):
        yield path
        return
    if path.exists() and not path.is_file() and not path.is_dir():
        raise InputError("a pipe can be read only once. Save it to a file first.")
    path.open("rb").close()  # The system's own words for a missing file or a folder are clearest.
    if (suffix := path.suffix.lower()) not in (*_DECOMPRESSORS, ".zip"):
        yield path
        return
    name, packed = (
        _only_table(path) if suffix == ".zip" else (path.stem, _DECOMPRESSORS[suffix](path))
    )
    with packed, tempfile.TemporaryDirectory() as folder:
        with Path(folder, name).open("wb") as plain:
            shutil.copyfileobj(packed, plain, 2**20)
        yield Path(folder, name)


def _only_table(path: Path) -> tuple[str, IO[bytes]]:
    """The name and the bytes of the one file in a zip that is not hidden or a README."""
    with zipfile.ZipFile(path) as archive:
        names = {n: PurePosixPath(n).name for n in archive.namelist() if not n.endswith("/")}
        tables = [n for n in names if not names[n].lower().startswith((".", "readme", "license"))]
        if len(tables) != 1:
            raise InputError(f"it holds {tables[:6]}, and not one table. Unpack the one to read.")
        return names[tables[0]], archive.open(tables[0])
