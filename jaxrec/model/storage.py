"""A model's fields as a file: see docs/model-file.md."""

import dataclasses
import os
from typing import Any

import numpy as np
import pandas as pd
from scipy import sparse

from jaxrec.data.cells import as_ids
from jaxrec.data.rubric import Rubric
from jaxrec.errors import InputError
from jaxrec.methods.external import External
from jaxrec.methods.protocol import method_of
from jaxrec.methods.registry import METHODS
from jaxrec.model import archive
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
        "seen_starts": fields["seen"].indptr,
        "seen_items": fields["seen"].indices.astype(np.int32, copy=False),
        **({} if fields["marks"] is None else {"seen_marks": fields["marks"]}),
        "popularity": fields["popularity"],
        **{f"scorer/{name}": v for name, v in scorer._asdict().items() if v is not None},
        **{f"extras/{name}": v for name, v in fields["extras"].items()},
    }
    arrays = {name: np.asarray(array) for name, array in arrays.items()}
    _check_finite(arrays)
    archive.write(path, header, arrays)


def load(path: str | os.PathLike[str]) -> dict[str, Any]:
    """Reads a model's fields, and checks that they fit together."""
    with archive.opened(path, "model", "format_version", FORMAT_VERSION) as (header, arrays):
        return _fields(header, arrays)


def _fields(header: dict[str, Any], arrays: dict[str, np.ndarray]) -> dict[str, Any]:
    _check_finite(arrays)
    if header["method"] not in _CONFIGS:
        raise InputError(f"its method {header['method']!r} needs a newer jaxrec.")
    users, items = _ids(header["users"]), _ids(header["items"])
    shape = len(users), len(items)
    ones, marks = np.ones(len(arrays["seen_items"]), bool), arrays.get("seen_marks")
    seen = sparse.csr_array((ones, arrays["seen_items"], arrays["seen_starts"]), shape)
    seen.check_format()
    config = _CONFIGS[header["method"]](**_with_tuples(header["config"]))
    scorers = {cls.__name__: cls for cls in (Factors, *getattr(method_of(config), "SCORERS", ()))}
    scorer = scorers[header["scorer"]](**archive.under("scorer/", arrays))
    marks_fit = marks is None or marks.shape == ones.shape
    if scorer.shape != shape or arrays["popularity"].shape != shape[1:] or not marks_fit:
        raise ValueError("its arrays do not match its ids")
    return {
        "config": config,
        "kinds": tuple(header["kinds"]),
        "users": users,
        "items": items,
        "scorer": scorer,
        "seen": seen,
        "marks": marks,
        "popularity": arrays["popularity"],
        "rubric": Rubric(**_with_tuples(header["rubric"])),
        "extras": archive.under("extras/", arrays),
        "loss_history": pd.DataFrame(header["loss_history"]),
    }


def _ids(saved: list[str]) -> pd.Index:
    """A file may tell apart ids that differ only in Unicode's form. Those stay as they are."""
    ids = as_ids(saved)
    if ids.tolist() == saved:
        return ids
    return pd.Index(np.where(ids.duplicated(keep=False), np.array(saved, object), ids), object)


def _with_tuples(fields: dict[str, Any]) -> dict[str, Any]:
    return {name: tuple(v) if isinstance(v, list) else v for name, v in fields.items()}


def _check_finite(arrays: dict[str, np.ndarray]) -> None:
    for name, array in arrays.items():
        if array.dtype.kind == "f" and not np.isfinite(array).all():
            raise InputError(f"the model's {name} holds NaN or infinity.")
