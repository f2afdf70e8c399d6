"""What ratings and actions mean: how good each is, and which count as relevant."""

import dataclasses
import logging
import math
import numbers
from collections.abc import Iterable

import numpy as np
import pandas as pd

from jaxrec.data.distribution import Distribution
from jaxrec.data.ids import normalized
from jaxrec.errors import InputError

_log = logging.getLogger(__name__)


@dataclasses.dataclass(frozen=True)
class RatingScale:
    """How feedback is graded. Training fills in what is None, and a model keeps the result.

    Attributes:
        scale: the lowest and highest rating.
        relevant_from: the lowest relevant rating.
        counts: whether the values are counts, of which every one above 0 is relevant.
        positive: the actions that mark an item as relevant.
        negative: the actions that mark an item as irrelevant.
        lexicon: the sentiment of each emoji, in place of the built-in one.
        unrated: the value that means that an item was seen and not rated.
        top_count: the count that gets the best grade.
    """

    scale: tuple[float, float] | None = None
    relevant_from: float | None = None
    counts: bool | None = None
    positive: tuple[str, ...] | None = None
    negative: tuple[str, ...] | None = None
    lexicon: dict[str, float] | None = dataclasses.field(default=None, repr=False)
    unrated: float | None = None
    top_count: float | None = None

    def __post_init__(self) -> None:
        try:
            if self.scale is not None:
                low, high = map(float, self.scale)
                if not -math.inf < low < high < math.inf:
                    raise ValueError
                object.__setattr__(self, "scale", (low, high))
        except (TypeError, ValueError):
            raise InputError(
                f"--scale is the lowest and highest rating, not {self.scale}."
            ) from None
        for name in ("relevant_from", "unrated"):
            if (value := getattr(self, name)) is not None:
                if not isinstance(value, numbers.Real) or not math.isfinite(value):
                    raise InputError(f"--{name} must be a finite number, not {value!r}.")
                object.__setattr__(self, name, float(value))
        if self.counts and self.scale:
            raise InputError("Counts have no scale. Give either --counts or --scale.")
        good, bad = ({_folded(n) for n in names or ()} for names in (self.positive, self.negative))
        if both := good & bad:
            raise InputError(f"The action {min(both)!r} is in both --positive and --negative.")

    def over(self, fallback: "RatingScale") -> "RatingScale":
        """These settings, with the gaps filled from `fallback`."""
        if self.scale not in (None, fallback.scale) or self.relevant_from is not None:
            fallback = dataclasses.replace(fallback, relevant_from=None, counts=None)
        if self.counts and not fallback.counts:
            fallback = dataclasses.replace(fallback, scale=None, relevant_from=None)
        given = {name: value for name, value in vars(self).items() if value is not None}
        return dataclasses.replace(fallback, **given)

    def is_rated(self, ratings: np.ndarray) -> np.ndarray:
        """Which values are not the code for an item that was only seen."""
        if self.unrated is None:
            return np.ones(len(ratings), bool)
        return ratings != np.float64(self.unrated)

    def are_counts(self, values: Distribution) -> bool:
        """Whether these values are counts: as was said, or else as they look."""
        if self.counts is not None or self.scale or self.relevant_from is not None:
            return bool(self.counts)
        return values.look_like_counts()

    def settled(self, ratings: np.ndarray) -> "RatingScale":
        """Fills in what is open from these ratings, and logs the reading."""
        is_scale = self.counts is False and self.scale and self.relevant_from is not None
        if is_scale or (self.counts and self.top_count is not None):
            return self
        if not len(ratings := ratings[self.is_rated(ratings)]):
            return self
        values = Distribution.of(ratings)
        lowest, highest = values.values[[0, -1]]
        if self.are_counts(values):
            if not self.counts:
                _log.info(
                    "Values of %g to %g are read as counts: all above 0 are relevant. "
                    "If they are ratings, pass --scale.", lowest, highest,
                )  # fmt: skip
            return dataclasses.replace(self, counts=True, top_count=max(values.bulk[1], 1))
        low, high = self.scale or values.scale()
        is_open = not self.scale and self.unrated is None
        if is_open and (code := values.code_below_scale()) is not None:
            raise InputError(
                f"The rating {code:g} stands apart from the others. If it means seen and not rated,"
                f" pass --unrated={code:g}. If it is the worst, pass --scale={code:g},{high:g}."
            )
        if n_outside := values.counts[(values.values < low) | (values.values > high)].sum():
            _log.warning("%d ratings lie beyond the scale, and count as its ends.", n_outside)
        threshold = low + 0.75 * (high - low) if self.relevant_from is None else self.relevant_from
        _log.info("Ratings run from %g to %g; %g and above are relevant.", low, high, threshold)
        scale = (low, high) if low < high else (low - 1, high)
        return dataclasses.replace(self, scale=scale, relevant_from=threshold, counts=False)

    def judge_ratings(self, ratings: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Each rating's grade from 0 to 1, and its sign: 1 if relevant and -1 if not."""
        threshold = None if self.relevant_from is None else np.float64(self.relevant_from)
        relevant = ratings > 0 if threshold is None else ratings >= threshold
        if self.counts:
            grades = 0.5 + 0.5 * np.log1p(ratings.clip(0)) / math.log1p(self.top_count or 1)
            grades *= relevant | (ratings > 0)
        else:
            assert self.scale is not None
            grades = (ratings - self.scale[0]) / (self.scale[1] - self.scale[0])
        return grades.clip(0, 1, out=grades), np.where(relevant, np.int8(1), np.int8(-1))

    def judge_actions(self, actions: pd.Series) -> np.ndarray:
        """1 for a positive action, -1 for a negative one and 0 for the rest."""
        if not self.positive and not self.negative:
            raise InputError(
                "Say which actions are good and bad with --positive and --negative. "
                f"The events hold {list_actions(actions)}."
            )
        good, bad = (is_action(actions, names or ()) for names in (self.positive, self.negative))
        return good.astype(np.int8) - bad.astype(np.int8)


def _folded(action: str) -> str:
    return normalized(action, "NFKC").casefold()


def is_action(actions: pd.Series, names: Iterable[str]) -> np.ndarray:
    """Which events have one of these actions, in whatever letter case."""
    wanted = {_folded(name) for name in names}
    return actions.isin([a for a in actions.unique() if _folded(a) in wanted]).to_numpy()


def list_actions(actions: pd.Series) -> str:
    return ", ".join(map(repr, actions.value_counts().loc[lambda n: n > 0].index[:10]))
