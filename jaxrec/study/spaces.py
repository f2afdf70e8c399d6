"""Where tuning looks. Nearly all of these settings are traced, so trials compile nothing."""

import dataclasses
import numbers
from collections.abc import Collection, Iterable, Mapping

from jaxrec.errors import InputError
from jaxrec.methods.baselines.config import (
    ALS,
    EASE,
    NNGK,
    BradleyTerry,
    ItemKNN,
    PersonalRank,
    RatingBiases,
)
from jaxrec.methods.config import Config
from jaxrec.methods.hosvd.config import HOSVD
from jaxrec.methods.jpr.config import JPR, PairwiseConfig
from jaxrec.methods.nmtf.config import FactorizationConfig, PriorConfig
from jaxrec.methods.registry import METHODS

Range = tuple[float, float]
Span = Range | list[object]
"""A range, or a list of choices."""

# A number n stands for the range from the config's own value divided by n, to n times that value.
_SPACES: dict[type[Config], dict[str, Range | float]] = {
    PairwiseConfig: {"learning_rate": 5, "regularization": 8},
    JPR: {
        "pair_weight": 4,
        "push_weight": 4,
        "choice_weight": 5,
        "choice_shrinkage": 2,
        "temperature": 2,
        "dislike_weight": (0.02, 1),
    },
    FactorizationConfig: {
        "regularization": 3,
        "degree_power": (0, 0.5),
        "dislike_target": (0, 1),
        "bias_regularization": 5,
    },
    PriorConfig: {"prior_regularization": 20, "prior_power": (0, 1), "prior_share": (0.1, 0.7)},
    HOSVD: {
        "shrinkage": 5,
        "level_sharing": (0, 1),
        "dislike_weight": (0.05, 1),
        "degree_power": (0, 0.5),
    },
    ALS: {"confidence": 10, "regularization": 10},
    BradleyTerry: {"regularization": 30},
    RatingBiases: {"regularization": 10},
    EASE: {"regularization": 20},
    ItemKNN: {"shrinkage": (0.1, 1000), "popularity_discount": (0, 1), "activity_discount": (0, 1)},
    NNGK: {"assumed_agreements": 10, "overlap_power": (0, 5), "unseen_weight": 10},
    PersonalRank: {"restart": (0.05, 0.95), "shrinkage": 10, "popularity_discount": (0, 1)},
}


def space_of(config: Config) -> dict[str, Range]:
    """A range for each setting worth searching. One that the config switches off stays off.

    The floats that a user's own config adds are all searched, within their limits.
    """
    details = config.details()
    ours = {n for cls in METHODS.values() if isinstance(config, cls) for n in cls.details()}
    spans: dict[str, Range | float] = {
        name: 5 for name in details if details[name]["kind"] is float and name not in ours
    }
    for family, space in _SPACES.items():
        spans |= space if isinstance(config, family) else {}
    ranges = {}
    for name, span in spans.items():
        if value := getattr(config, name, 0):
            low, high = span if isinstance(span, tuple) else sorted([value / span, value * span])
            ranges[name] = max(low, details[name]["at_least"]), min(high, details[name]["at_most"])
    return ranges


def searched(config: Config, space: object, fixed: Collection[str]) -> dict[str, Span]:
    """The space without the fixed settings, once the config has taken each end and choice."""
    if not isinstance(space, Mapping):
        raise InputError('space must be a mapping, such as {"rank": [16, 64]}.')
    fixed = [fixed] if isinstance(fixed, str) else fixed
    if unknown := {*space, *fixed} - vars(config).keys():
        raise InputError(f"{config.name} has no setting {min(unknown)!r}.")
    spans = {name: _as_span(name, span) for name, span in space.items() if name not in fixed}
    for name, span in spans.items():
        for value in span:
            dataclasses.replace(config, **{name: value})
    return spans


def _as_span(name: str, span: object) -> Span:
    values = list(span) if isinstance(span, Iterable) and not isinstance(span, str) else []
    are_numbers = all(isinstance(v, numbers.Real) and not isinstance(v, bool) for v in values)
    is_range = isinstance(span, tuple) and len(values) == 2 and are_numbers
    if not values or (is_range and values[0] > values[1]):
        raise InputError(f"The space of {name} must be (low, high) or a list; got {span!r}.")
    return (values[0], values[1]) if is_range else values
