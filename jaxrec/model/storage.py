"""A model's fields as a file: see docs/model-file.md."""

import dataclasses
import os
from typing import Any, get_args

import numpy as np
import pandas as pd
from scipy import sparse

from jaxrec.data.cells import as_ids
from jaxrec.data.rubric import Rubric
from jaxrec.errors import InputError
from jaxrec.methods.config import OWN, Config
from jaxrec.methods.external import External
from jaxrec.methods.protocol import method_of
from jaxrec.methods.registry import METHODS
from jaxrec.model import archive, migrations
from jaxrec.ops.blocks import Block, Blocks, Scored
from jaxrec.ops.scorers import Factors, Scorer

FORMAT_VERSION = 2
_CONFIGS = METHODS | {External.name: External}
_BLOCKS = {cls.__name__: cls for cls in get_args(Block)}


def save(fields: dict[str, Any], path: str | os.PathLike[str]) -> None:
    """Writes a model's fields."""
    scorer, history = fields["scorer"], fields["loss_history"]
    header = {
        "method": fields["config"].name,
        "config": fields["config"].as_data(),
        "scorer": type(scorer).__name__,
        "blocks": {name: type(b).__name__ for name, b in getattr(scorer, "blocks", {}).items()},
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
        **_arrays("scorer/", scorer),
        **{f"extras/{name}": v for name, v in fields["extras"].items()},
    }
    arrays = {name: np.asarray(array) for name, array in arrays.items()}
    _check_finite(arrays)
    archive.write(path, header, arrays)


def load(path: str | os.PathLike[str], functions: dict[str, Any]) -> dict[str, Any]:
    """Reads a model's fields, and checks that they fit together."""
    with archive.opened(path, "model", "format_version", FORMAT_VERSION) as (header, arrays):
        if header["format_version"] == 1:
            header, arrays = migrations.from_version_1(header, arrays)
        return _fields(header, arrays, functions)


def _arrays(prefix: str, scorer: Any) -> dict[str, Any]:
    if isinstance(scorer, Blocks):
        each = (_arrays(f"{prefix}{name}/", block) for name, block in scorer.blocks.items())
        return {name: array for arrays in each for name, array in arrays.items()}
    fields = vars(scorer) if isinstance(scorer, Scored) else scorer._asdict()
    return {prefix + name: v for name, v in fields.items() if v is not None and not callable(v)}


def _config(header: dict[str, Any], functions: dict[str, Any]) -> Config:
    """A file never names code, so the user's own functions must be given again."""
    settings = _with_tuples(header["config"])
    own = {name for name, value in settings.items() if value == OWN}
    for name in sorted(own - functions.keys()):
        raise InputError(
            f"it was trained with a {name} of your own, which a file cannot hold. In Python, "
            f"open it with jaxrec.load(path, {name}=your_function)."
        )
    for name in sorted(functions.keys() - own):
        raise InputError(f"it was not trained with a {name} of your own. Leave out {name}=.")
    return _CONFIGS[header["method"]](**settings | functions).with_fallbacks()


def _scorer(config: Any, header: dict[str, Any], arrays: dict[str, np.ndarray]) -> Scorer:
    if header["scorer"] != Blocks.__name__:
        classes = {
            cls.__name__: cls for cls in (Factors, *getattr(method_of(config), "SCORERS", ()))
        }
        return classes[header["scorer"]](**arrays)
    blocks = {}
    for name, kind in header["blocks"].items():
        code = {"function": config.score} if kind == Scored.__name__ else {}
        blocks[name] = _BLOCKS[kind](**archive.under(f"{name}/", arrays), **code)
    return Blocks(blocks)


def _fields(
    header: dict[str, Any], arrays: dict[str, np.ndarray], functions: dict[str, Any]
) -> dict[str, Any]:
    _check_finite(arrays)
    if header["method"] not in _CONFIGS:
        raise InputError(f"its method {header['method']!r} needs a newer jaxrec.")
    users, items = _ids(header["users"]), _ids(header["items"])
    shape = len(users), len(items)
    ones, marks = np.ones(len(arrays["seen_items"]), bool), arrays.get("seen_marks")
    seen = sparse.csr_array((ones, arrays["seen_items"], arrays["seen_starts"]), shape)
    seen.check_format()
    config = _config(header, functions)
    scorer = _scorer(config, header, archive.under("scorer/", arrays))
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
