"""What `compare` takes: names, configs, fitted models, and functions that fit one."""

import inspect
from collections.abc import Callable, Iterable, Mapping
from typing import Any

from jaxrec.data.feedback import Feedback
from jaxrec.errors import InputError, accepts
from jaxrec.methods.config import OWN, Config
from jaxrec.methods.registry import as_config
from jaxrec.model.model import Model
from jaxrec.training.fitting import fit

type Entry = Config | Model | Callable[..., Model]
type Entries = Iterable[Entry | str] | Mapping[str, Entry | str]
_WRAP = "Wrap your own model with Model.from_factors or Model.from_scores."


def labelled(methods: Entries) -> dict[str, Entry]:
    """The entries by label, with a config in place of each name."""
    if isinstance(methods, Mapping):
        pairs = [(str(label), _checked(given)) for label, given in methods.items()]
    else:
        is_many = isinstance(methods, Iterable) and not isinstance(methods, str)
        listed: list[Any] = list(methods) if is_many else [methods]
        pairs = [(_label(given), _checked(given)) for given in listed]
    if not pairs or len(dict(pairs)) < len(pairs):
        raise InputError("Give each method once. For two settings of one, pass a dict of labels.")
    return dict(pairs)


def model_of(label: str, entry: Entry, train: Feedback, seed: int) -> Model:
    """The entry's model for this feedback. A function gets the seed if it has such a parameter."""
    if isinstance(entry, Model):
        return entry
    if isinstance(entry, Config):
        return fit(entry, train, seed=seed, progress=False)
    model = entry(train, seed=seed) if _takes_seed(entry) else entry(train)
    if not isinstance(model, Model):
        raise InputError(f"The function {label} gave {type(model).__name__}, not a Model. {_WRAP}")
    return model


def as_record(entry: Entry) -> dict[str, Any]:
    """The method's name and settings, where a record can hold them."""
    if isinstance(entry, Config):
        return {"method": entry.name, "config": entry.as_data()}
    return {"method": OWN, "config": entry.config.as_data() if isinstance(entry, Model) else {}}


def _takes_seed(function: Callable[..., Model]) -> bool:
    return accepts(function, None, seed=0) and "seed" in inspect.signature(function).parameters


def _label(given: object) -> str:
    given = given.config if isinstance(given, Model) else getattr(given, "func", given)
    if isinstance(given, Config | str):
        return given if isinstance(given, str) else given.name
    return getattr(given, "__name__", type(given).__name__)


def _checked(given: Any) -> Entry:
    if isinstance(given, Config | str) or (isinstance(given, type) and issubclass(given, Config)):
        return as_config(given, "compare")
    if isinstance(given, Model) or accepts(given, None) or _takes_seed(given):
        return given
    raise InputError(
        "compare takes names, configs, models, and functions of the training feedback that give a "
        f"model; got {_label(given)}. {_WRAP}"
    )
