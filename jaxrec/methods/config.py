"""What all configs share: settings that describe and check themselves."""

import dataclasses
import functools
import inspect
import math
import numbers
from collections.abc import Mapping, Sequence
from typing import Any, ClassVar, Self

from jaxrec.errors import InputError
from jaxrec.memory import DEFAULT_MAX_BYTES

# What a file or a record holds in place of a function of the user's own.
OWN = "own"


def setting(
    default: Any,
    help: str,
    *,
    at_least: float = 0,
    at_most: float = math.inf,
    choices: Sequence[str] = (),
    or_function: bool = False,
) -> Any:
    """A config field. Floats are traced, so changing one compiles nothing; the rest are static."""
    limits = {"at_least": at_least, "at_most": at_most, "choices": choices}
    details = {"help": help, "kind": type(default), "or_function": or_function, **limits}
    return dataclasses.field(default=default, metadata=details)


def open_setting(fallback: Any, help: str, **limits: Any) -> Any:
    """A field that is None unless given, and that `fit` then chooses, or sets to `fallback`."""
    details = setting(fallback, help, **limits).metadata | {"fallback": fallback}
    return dataclasses.field(default=None, metadata=details)


def dislikes_switch() -> Any:
    """The setting `use_dislikes`, which says whether a method learns from disliked items."""
    return open_setting(True, "Whether a dislike counts as a little interest, and not as none.")


def popularity_prior() -> Any:
    """The setting `popularity_weight`, which adds a share of popularity to every score."""
    return open_setting(0.0, "Weight in a score of the share of users who like the item.")


def quotations_switch() -> Any:
    """The setting `quotations`, which says whether a model keeps any text of the reviews."""
    meaning = "Whether the model keeps sentences of the reviews, for explanations to quote."
    return setting(False, meaning)


def memory_limit() -> Any:
    """The setting `max_bytes`, above which work is refused."""
    meaning = "Refuse work that needs more memory on a device; 0 means all that is free."
    return setting(float(DEFAULT_MAX_BYTES), meaning)


def default(base: type, name: str, value: Any) -> Any:
    """An inherited setting with another default."""
    (inherited,) = (field for field in dataclasses.fields(base) if field.name == name)
    return dataclasses.field(default=value, metadata=inherited.metadata)


@dataclasses.dataclass(frozen=True, kw_only=True)
class Config:
    """A method's settings, as plain data.

    Attributes:
        name: the method's name on the command line and in saved models; by default the class's.
        method: a `Method` of `methods.base`, or "module:NAME" to import one when it is needed.
    """

    name: ClassVar[str]
    method: ClassVar[Any]

    def __init_subclass__(cls) -> None:
        cls.name = vars(cls).get("name", cls.__name__)

    @property
    def predicts_ratings(self) -> bool:
        """Whether scores are on the rating scale, and not just an order."""
        return False

    @property
    def validation_split(self) -> str:
        """The `by` of the split that tuning and early stopping validate on."""
        return "latest" if self.uses_times else "user"

    @property
    def uses_times(self) -> bool:
        """Whether the method learns from the order of feedback, and its model keeps the times."""
        return False

    @property
    def open_settings(self) -> tuple[str, ...]:
        """The names of the settings that are left for `fit` to choose."""
        details = self.details()
        return tuple(n for n, v in vars(self).items() if v is None and "fallback" in details[n])

    @property
    def open_weights(self) -> tuple[str, ...]:
        """The open settings that the method's own `weigh` chooses."""
        return ()

    @property
    def open_to_trials(self) -> tuple[str, ...]:
        """The open settings that trials choose if dislikes outweigh likes."""
        return tuple(name for name in self.open_settings if not self.predicts_ratings)

    def with_fallbacks(self) -> Self:
        """The config with a fixed value for every open setting, so that `fit` chooses nothing."""
        fallbacks = {name: self.details()[name]["fallback"] for name in self.open_settings}
        return dataclasses.replace(self, **fallbacks) if fallbacks else self

    def as_data(self) -> dict[str, Any]:
        """The settings by name, as JSON can hold them."""
        return {name: OWN if callable(value) else value for name, value in vars(self).items()}

    def __post_init__(self) -> None:
        for name, details in self.details().items():
            value = getattr(self, name)
            if not hasattr(value, "aval"):  # A traced value cannot be looked at.
                object.__setattr__(self, name, _checked(name, details, value))

    @classmethod
    @functools.cache
    def details(cls) -> dict[str, Mapping[str, Any]]:
        """Each setting's kind and limits. A plain field has those that it inherits, if any."""
        details: dict[str, Mapping[str, Any]] = {}
        for base in reversed(cls.__mro__):
            own, annotated = "__dataclass_fields__" in vars(base), inspect.get_annotations(base)
            ignored = {name for name in vars(base) if name in details and name not in annotated}
            if not own and issubclass(base, Config):
                ignored |= {name for name, kind in annotated.items() if "ClassVar" not in str(kind)}
            if ignored:
                raise InputError(
                    f"{base.__name__} would ignore its {min(ignored)}. Give that a type "
                    "annotation, and the class @dataclasses.dataclass(frozen=True, kw_only=True)."
                )
            for field in dataclasses.fields(base) if own else ():
                kind = (
                    type(field.default) if isinstance(field.default, int | float | str) else object
                )
                kind = float if field.type in (float, "float") else kind
                plain = setting(kind(), "", at_least=-math.inf).metadata
                details[field.name] = field.metadata or details.get(field.name, plain)
        return details

    @classmethod
    def paper(cls, **changes: Any) -> Self:
        """The method as it was published, which for some methods is the default."""
        return cls(**changes)


@dataclasses.dataclass(frozen=True, kw_only=True)
class IterativeConfig(Config):
    """The settings of a method that has epochs.

    Attributes:
        trial_epochs: how many epochs a run gets that only serves to choose settings.
    """

    trial_epochs: ClassVar[int] = 6

    epochs: int = setting(15, "Passes over the feedback.", at_least=1)


def _checked(name: str, details: Mapping[str, Any], value: Any) -> Any:
    low, high, choices = (details[key] for key in ("at_least", "at_most", "choices"))
    kind, or_function = details["kind"], details["or_function"]
    if (value is None and "fallback" in details) or (or_function and callable(value)):
        return value
    if kind in (int, float):
        allowed: Any = numbers.Integral if kind is int else numbers.Real
        if isinstance(value, allowed) and math.isfinite(value) and low <= value <= high:
            return kind(value)
        limits = f"{low:g} or more" if high == math.inf else f"{low:g} to {high:g}"
        expected = f"{'a whole' if kind is int else 'a'} number, {limits}"
    elif isinstance(value, kind) and (not choices or value in choices):
        return value
    else:
        expected = f"one of {', '.join(choices)}" if choices else f"a {kind.__name__}"
        expected += ", or in Python a function" * or_function
    raise InputError(f"{name} must be {expected}; got {value!r}.")
