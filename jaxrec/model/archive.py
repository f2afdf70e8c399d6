"""The container of models and checkpoints: an `.npz` of plain arrays, and JSON for the rest."""

import contextlib
import io
import json
import os
import struct
import tokenize
import zipfile
import zlib
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import IO, Any

import numpy as np

from jaxrec.errors import InputError
from jaxrec.files import replacing
from jaxrec.memory import gigabytes

# Our own files are not compressed. One that was packed again may still open to this many times
# its size, which no real model comes near.
_MOST_EXPANSION = 100
_LARGE_MEMBER = 2**14
# In a member's local header, the bytes before the lengths of its name and its extra field.
_BEFORE_LENGTHS = 26
_DAMAGE = (
    *(zipfile.BadZipFile, zlib.error, struct.error, EOFError, RuntimeError),
    *(SyntaxError, tokenize.TokenError, LookupError, TypeError, ValueError, OverflowError),
)


def write(path: str | os.PathLike[str], header: dict[str, Any], arrays: Mapping[str, Any]) -> None:
    """An earlier file stays until this one is whole."""
    text = np.frombuffer(json.dumps(header | {"arrays": list(arrays)}).encode(), np.uint8)
    with replacing(path) as temporary, temporary.open("wb") as file:
        np.savez(file, header=text, **arrays)


@contextlib.contextmanager
def opened(
    path: str | os.PathLike[str], noun: str, version_name: str, newest: int
) -> Iterator[tuple[Any, dict[str, np.ndarray]]]:
    """Yields the header and the arrays. What goes wrong in using them is blamed on the file."""
    try:
        with Path(path).expanduser().open("rb") as file:
            arrays = _read(file, noun, version_name, newest)
        header = json.loads(arrays.pop("header").tobytes())
        header[version_name] = int(arrays[version_name])
        # A zip's directory has no checksum.
        yield header, {name: arrays[name] for name in header.get("arrays", arrays)}
    except (InputError, OSError) as error:
        raise InputError(f"{path}: {getattr(error, 'strerror', None) or error}") from error
    except _DAMAGE as error:
        raise InputError(f"{path}: the {noun} is cut off or damaged ({error!r}).") from error


def under(prefix: str, arrays: Mapping[str, np.ndarray]) -> dict[str, np.ndarray]:
    return {name.removeprefix(prefix): a for name, a in arrays.items() if name.startswith(prefix)}


def _read(file: IO[bytes], noun: str, version_name: str, newest: int) -> dict[str, np.ndarray]:
    if file.read(2) != b"PK":
        raise InputError(f"it is not a jaxrec {noun}, which is an .npz file.")
    with zipfile.ZipFile(file) as archive:
        members = {member.filename.removesuffix(".npy"): member for member in archive.infolist()}
        if not {version_name, "header"} <= members.keys():
            raise InputError(f"it is an .npz file, but not a jaxrec {noun}.")
        claimed = sum(member.file_size for member in members.values())
        if claimed > _MOST_EXPANSION * (size := os.fstat(file.fileno()).st_size):
            raise InputError(
                f"it claims {gigabytes(claimed)} of arrays in {size:,} bytes, so it is damaged. "
                "Copy it again, or train again."
            )
        if (version := int(_array(_content(file, archive, members[version_name])))) > newest:
            raise InputError(
                f"its format version {version} is newer than this jaxrec's {newest}. "
                "Upgrade jaxrec."
            )
        return {name: _array(_content(file, archive, member)) for name, member in members.items()}


def _content(file: IO[bytes], archive: zipfile.ZipFile, member: zipfile.ZipInfo) -> np.ndarray:
    """A member's bytes, read straight into place, where `np.load` would copy them in pieces."""
    if member.compress_type != zipfile.ZIP_STORED or member.file_size < _LARGE_MEMBER:
        return np.frombuffer(bytearray(archive.read(member)), np.uint8)
    file.seek(member.header_offset + _BEFORE_LENGTHS)
    file.seek(sum(struct.unpack("<2H", file.read(4))), os.SEEK_CUR)
    content = np.fromfile(file, np.uint8, member.file_size)
    if zlib.crc32(content.data) != member.CRC:
        raise zipfile.BadZipFile(f"Bad CRC-32 for {member.filename}")
    return content


def _array(content: np.ndarray) -> np.ndarray:
    """The array in the bytes of an `.npy` file. It is a view, so no header can make it larger."""
    head = io.BytesIO(content[:_LARGE_MEMBER].data)
    np.lib.format.read_magic(head)
    shape, is_fortran, dtype = np.lib.format.read_array_header_1_0(head)
    return content[head.tell() :].view(dtype).reshape(shape, order="F" if is_fortran else "C")
