"""A model's fields as a file: see docs/model-file.md."""

import dataclasses
import functools
import json
import os
from typing import Any

import numpy as np
import pandas as pd
from scipy import sparse

from jaxrec.data.ids import as_ids
from jaxrec.data.rating_scale import RatingScale
from jaxrec.errors import InputError
from jaxrec.methods.blocks import Blocks
from jaxrec.methods.config import OWN, Config
from jaxrec.methods.external import GivenScores
from jaxrec.methods.registry import imported_configs
from jaxrec.model import archive, migrations
from jaxrec.model.flattening import flatten, unflatten
from jaxrec.model.stored import Stored, plain_kinds

FORMAT_VERSION = 3


def save(fields: dict[str, Any], path: str | os.PathLike[str]) -> None:
    """Writes a model's fields."""
    config, scorer, history = fields["config"], fields["scorer"], fields["loss_history"]
    _check_loadable(config, scorer)
    header = {
        "method": config.name,
        "config": config.as_data(),
        "default_functions": [n for n, v in vars(config).items() if _is_default(config, n, v)],
        "scorer": type(scorer).__name__,
        "blocks": {name: type(b).__name__ for name, b in scorer.blocks.items()},
        "plain": plain_kinds(scorer),
        "kinds": fields["kinds"],
        "rating_scale": dataclasses.asdict(fields["rating_scale"]),
        "users": fields["users"].tolist(),
        "items": fields["items"].tolist(),
        "loss_history": history.to_dict("list"),
    }
    arrays = {
        "format_version": FORMAT_VERSION,
        "seen_starts": fields["seen"].indptr,
        "seen_items": fields["seen"].indices.astype(np.min_scalar_type(len(fields["items"]))),
        **({} if fields["grades"] is None else {"seen_grades": fields["grades"]}),
        **({} if fields["times"] is None else {"seen_times": fields["times"]}),
        "popularity": fields["popularity"],
        **flatten("scorer", scorer),
    }
    arrays = {name: np.asarray(array) for name, array in arrays.items()}
    _check_finite(arrays)
    archive.write(path, header, arrays)


def load(path: str | os.PathLike[str], functions: dict[str, Any]) -> dict[str, Any]:
    """Reads a model's fields, and checks that they fit together."""
    with archive.opened(path, "model", "format_version", FORMAT_VERSION) as (header, arrays):
        for migrate in migrations.STEPS[header["format_version"] - 1 :]:
            header, arrays = migrate(header, arrays)
        return _fields(header, arrays, functions)


def _is_default(config: Config, name: str, value: object) -> bool:
    """Whether a setting is a function that the config's class has too."""
    return callable(value) and value is getattr(type(config), name, None)


def _check_loadable(config: Config, scorer: Blocks) -> None:
    """Refuses to write a file that would not open as the same model."""
    if isinstance(scorer, GivenScores):
        raise InputError("A file holds no function. Save your own model, and wrap it again.")
    mine, named = type(config), imported_configs()[config.name]
    if repr(named) != repr(mine):  # A notebook may have defined it again.
        raise InputError(f"To be saved, {mine.__name__} needs a `name` that no other config has.")
    for name, value in config.as_data().items():
        try:
            json.dumps(value)
        except TypeError:
            raise InputError(f"To be saved, {name} must be plain data or a function.") from None
    declared = _block_types(config)
    for block in (scorer, *scorer.blocks.values()):
        if type(block) not in declared:
            raise InputError(f"To be saved, {type(block).__name__} must be among the block_types.")


def _block_types(config: Config) -> tuple[type, ...]:
    from jaxrec.methods.base import method_of  # It imports JAX, which few loads need.

    return Blocks, *method_of(config).block_types


def _config(header: dict[str, Any], functions: dict[str, Any]) -> Config:
    """A file never names code, so the user's own functions must be given again."""
    settings = _with_tuples(header["config"])
    own = {name for name, value in settings.items() if value == OWN}
    cls = imported_configs()[header["method"]]
    defaults = {name: getattr(cls, name) for name in own & {*header.get("default_functions", ())}}
    functions = defaults | functions
    for name in sorted(own - functions.keys()):
        raise InputError(
            f"it was trained with a {name} of your own, which a file cannot hold. In Python, "
            f"open it with jaxrec.load(path, {name}=your_function)."
        )
    for name in sorted(functions.keys() - own):
        raise InputError(f"it was not trained with a {name} of your own. Leave out {name}=.")
    return cls(**settings | functions).with_fallbacks()


def _scorer(config: Config, header: dict[str, Any], arrays: dict[str, np.ndarray]) -> Blocks:
    classes = {cls.__name__: cls for cls in _block_types(config)}
    functions = {name: value for name, value in vars(config).items() if callable(value)}
    blocks = {
        name: unflatten(classes[kind], archive.under(f"blocks/{name}/", arrays), functions)
        for name, kind in header["blocks"].items()
    }
    return unflatten(classes[header["scorer"]], arrays, {"blocks": blocks})


def _fields(
    header: dict[str, Any], arrays: dict[str, np.ndarray], functions: dict[str, Any]
) -> dict[str, Any]:
    _check_finite(arrays)
    if header["method"] not in imported_configs():
        raise InputError(
            f"its method {header['method']!r} is not known. If it is your own, import its module "
            "first. If not, upgrade jaxrec."
        )
    users, items = _ids(header["users"]), _ids(header["items"])
    shape = len(users), len(items)
    ones, grades = np.ones(len(arrays["seen_items"]), bool), arrays.get("seen_grades")
    seen = sparse.csr_array((ones, arrays["seen_items"], arrays["seen_starts"]), shape)
    seen.check_format()
    config = _config(header, functions)
    of_scorer = archive.under("scorer/", arrays)
    build = functools.partial(_scorer, config, header, of_scorer)
    scorer = Stored.of(header["plain"], of_scorer, build) if header.get("plain") else build()
    times = arrays["seen_times"] if config.uses_times else None
    pairs_fit = all(each is None or each.shape == ones.shape for each in (grades, times))
    if scorer.shape != shape or arrays["popularity"].shape != shape[1:] or not pairs_fit:
        raise ValueError("its arrays do not match its ids")
    return {
        "config": config,
        "kinds": tuple(header["kinds"]),
        "users": users,
        "items": items,
        "scorer": scorer,
        "seen": seen,
        "grades": grades,
        "times": times,
        "popularity": arrays["popularity"],
        "rating_scale": RatingScale(**_with_tuples(header["rating_scale"])),
        "loss_history": pd.DataFrame(header["loss_history"]),
    }


def _ids(saved: list[str]) -> pd.Index:
    """A file may tell apart ids that differ only in Unicode's form. Those stay as they are."""
    if "".join(saved).isascii():
        return pd.Index(saved, object)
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
