"""The model file: one `.npz` of plain arrays, with JSON for the rest. See docs/model-file.md."""

import dataclasses
import json
import os
import zipfile
import zlib
from pathlib import Path
from typing import Any

import jax
import numpy as np
import pandas as pd
from scipy import sparse

from jaxrec.data.cells import as_ids
from jaxrec.data.rubric import Rubric
from jaxrec.errors import InputError
from jaxrec.files import replacing
from jaxrec.methods.external import External
from jaxrec.methods.protocol import method_of
from jaxrec.methods.registry import METHODS
from jaxrec.ops.scorers import Factors

FORMAT_VERSION = 1
_CONFIGS = METHODS | {External.name: External}


def save(fields: dict[str, Any], path: str | os.PathLike[str]) -> None:
    """Writes a model's fields."""
    scorer, history = fields["scorer"], fields["loss_history"]
    header = {
        "method": fields["config"].name,
        "config": dataclasses.asdict(fields["config"]),
        "scorer": type(scorer).__name__,
        "kinds": fields["kinds"],
        "rubric": dataclasses.asdict(fields["rubric"]),
        "users": fields["users"].tolist(),
        "items": fields["items"].tolist(),
        "loss_history": history.to_dict("list"),
    }
    arrays = {
        "format_version": FORMAT_VERSION,
        "header": np.frombuffer(json.dumps(header).encode(), np.uint8),
        "seen_starts": fields["seen"].indptr,
        "seen_items": fields["seen"].indices.astype(np.int32),
        "popularity": fields["popularity"],
        **{f"scorer/{name}": v for name, v in scorer._asdict().items() if v is not None},
        **{f"extras/{name}": v for name, v in fields["extras"].items()},
    }
    arrays = {name: np.asarray(array) for name, array in arrays.items()}
    _check_finite(arrays)
    with replacing(path) as temporary, temporary.open("wb") as file:
        np.savez(file, **arrays)


def load(path: str | os.PathLike[str]) -> dict[str, Any]:
    """Reads a model's fields, and checks that they fit together."""
    try:
        with Path(path).expanduser().open("rb") as file:
            if file.read(2) != b"PK":
                raise InputError("it is not a jaxrec model, which is an .npz file.")
            file.seek(0)
            with np.load(file) as archive:
                return _fields(archive)
    except (InputError, OSError) as error:
        raise InputError(f"{path}: {getattr(error, 'strerror', None) or error}") from error
    except (zipfile.BadZipFile, zlib.error, EOFError, KeyError, TypeError, ValueError) as error:
        raise InputError(f"{path}: the model is cut off or damaged ({error!r}).") from error


def _fields(archive: Any) -> dict[str, Any]:
    if not {"format_version", "header"} <= set(archive):
        raise InputError("it is an .npz file, but not a jaxrec model.")
    if (version := int(archive["format_version"])) > FORMAT_VERSION:
        raise InputError(
            f"its format version {version} is newer than this jaxrec's {FORMAT_VERSION}. "
            "Upgrade jaxrec."
        )
    arrays = dict(archive)
    _check_finite(arrays)
    header = json.loads(arrays["header"].tobytes())
    if header["method"] not in _CONFIGS:
        raise InputError(f"its method {header['method']!r} needs a newer jaxrec.")
    users, items = as_ids(header["users"]), as_ids(header["items"])
    shape = len(users), len(items)
    marks = np.ones(len(arrays["seen_items"]), bool)
    seen = sparse.csr_array((marks, arrays["seen_items"], arrays["seen_starts"]), shape)
    seen.check_format()
    config = _CONFIGS[header["method"]](**_with_tuples(header["config"]))
    scorers = {cls.__name__: cls for cls in (Factors, *getattr(method_of(config), "SCORERS", ()))}
    scorer = scorers[header["scorer"]](**jax.device_put(_under("scorer/", arrays)))
    if scorer.shape != shape or arrays["popularity"].shape != shape[1:]:
        raise ValueError("its arrays do not match its ids")
    return {
        "config": config,
        "kinds": tuple(header["kinds"]),
        "users": users,
        "items": items,
        "scorer": scorer,
        "seen": seen,
        "popularity": arrays["popularity"],
        "rubric": Rubric(**_with_tuples(header["rubric"])),
        "extras": _under("extras/", arrays),
        "loss_history": pd.DataFrame(header["loss_history"]),
    }


def _under(prefix: str, arrays: dict[str, np.ndarray]) -> dict[str, np.ndarray]:
    return {name.removeprefix(prefix): a for name, a in arrays.items() if name.startswith(prefix)}


def _with_tuples(fields: dict[str, Any]) -> dict[str, Any]:
    return {name: tuple(v) if isinstance(v, list) else v for name, v in fields.items()}


def _check_finite(arrays: dict[str, np.ndarray]) -> None:
    for name, array in arrays.items():
        if array.dtype.kind == "f" and not np.isfinite(array).all():
            raise InputError(f"the model's {name} holds NaN or infinity.")
