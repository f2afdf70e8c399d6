"""What all configs share: settings that describe and check themselves."""

import dataclasses
import math
import numbers
from collections.abc import Sequence
from typing import Any, ClassVar, Self

from jaxrec.errors import InputError
from jaxrec.ops.budget import DEFAULT_MAX_BYTES


def setting(
    default: Any,
    help: str,
    *,
    at_least: float = 0,
    at_most: float = math.inf,
    choices: Sequence[str] = (),
) -> Any:
    """A config field. Floats are traced, so changing one compiles nothing; the rest are static."""
    limits = {"at_least": at_least, "at_most": at_most, "choices": choices}
    return dataclasses.field(default=default, metadata={"help": help, **limits})


def memory_limit(n_bytes: float = DEFAULT_MAX_BYTES) -> Any:
    """The field `max_bytes`."""
    return setting(float(n_bytes), "Refuse work that needs more memory on a device.")


def default(base: type, name: str, value: Any) -> Any:
    """An inherited setting with another default."""
    (inherited,) = (field for field in dataclasses.fields(base) if field.name == name)
    return dataclasses.field(default=value, metadata=inherited.metadata)


@dataclasses.dataclass(frozen=True, kw_only=True)
class Config:
    """A method's settings, as plain data.

    Attributes:
        name: the method's name on the command line and in saved models.
        implementation: the module that holds its functions; see `jaxrec.methods.protocol`.
    """

    name: ClassVar[str]
    implementation: ClassVar[str]

    @property
    def predicts_ratings(self) -> bool:
        """Whether scores are on the rating scale, and not just an order."""
        return False

    def __post_init__(self) -> None:
        for field in dataclasses.fields(self):
            value = getattr(self, field.name)
            if not hasattr(value, "aval"):  # A traced value cannot be looked at.
                object.__setattr__(self, field.name, _checked(field, value))

    @classmethod
    def paper(cls, **changes: Any) -> Self:
        """The method as it was published, which for some methods is the default."""
        return cls(**changes)


def _checked(field: dataclasses.Field, value: Any) -> Any:
    low, high, choices = (field.metadata[key] for key in ("at_least", "at_most", "choices"))
    kind: Any = field.type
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
    raise InputError(f"{field.name} must be {expected}; got {value!r}.")
