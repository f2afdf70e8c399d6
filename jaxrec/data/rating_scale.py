"""What ratings and actions mean: how good each is, and which count as relevant."""

import dataclasses
import logging
import math
from collections.abc import Iterable

import numpy as np
import pandas as pd

from jaxrec.data.ids import normalized
from jaxrec.errors import InputError

_log = logging.getLogger(__name__)


@dataclasses.dataclass(frozen=True)
class RatingScale:
    """Fields left as None are settled from the training data, and saved with the model.

    Attributes:
        scale: the lowest and highest rating.
        relevant_from: the lowest relevant rating.
        counts: whether the values are counts, so that every row is relevant.
        positive: the actions that mark an item as relevant.
        negative: the actions that mark an item as irrelevant.
        lexicon: the sentiment of each emoji, in place of the built-in one.
    """

    scale: tuple[float, float] | None = None
    relevant_from: float | None = None
    counts: bool | None = None
    positive: tuple[str, ...] | None = None
    negative: tuple[str, ...] | None = None
    lexicon: dict[str, float] | None = dataclasses.field(default=None, repr=False)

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
        if self.relevant_from is not None:
            if not math.isfinite(self.relevant_from):
                raise InputError(f"--relevant_from must be finite, not {self.relevant_from}.")
            object.__setattr__(self, "relevant_from", float(self.relevant_from))
        good, bad = ({_folded(n) for n in names or ()} for names in (self.positive, self.negative))
        if both := good & bad:
            raise InputError(f"The action {min(both)!r} is in both --positive and --negative.")

    def over(self, fallback: "RatingScale") -> "RatingScale":
        """These settings, with the gaps filled from `fallback`."""
        if self.scale not in (None, fallback.scale) or self.relevant_from is not None:
            fallback = dataclasses.replace(fallback, relevant_from=None, counts=None)
        given = {name: value for name, value in vars(self).items() if value is not None}
        return dataclasses.replace(fallback, **given)

    def settled(self, ratings: np.ndarray) -> "RatingScale":
        """Fills the scale and the threshold from these ratings, and logs the reading."""
        if not len(ratings) or (self.counts is False and self.scale and self._has_threshold):
            return self
        low, high = self.scale or (float(ratings.min()), float(ratings.max()))
        told = self.scale is not None or self._has_threshold
        if self.counts or (not told and _look_like_counts(ratings)):
            if not self.counts:
                _log.info(
                    "Values of %g to %g are read as counts: every row is relevant. "
                    "If they are ratings, pass --scale.", low, high,
                )  # fmt: skip
            return dataclasses.replace(self, counts=True)
        threshold = low + 0.75 * (high - low) if self.relevant_from is None else self.relevant_from
        _log.info("Ratings run from %g to %g; %g and above are relevant.", low, high, threshold)
        scale = (low, high) if low < high else (low - 1, high)
        return dataclasses.replace(self, scale=scale, relevant_from=threshold, counts=False)

    @property
    def _has_threshold(self) -> bool:
        return self.relevant_from is not None

    def judge_ratings(self, ratings: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Each rating's grade from 0 to 1, and its sign: 1 if relevant and -1 if not."""
        if self.counts:
            levels = np.log1p(np.maximum(ratings, 0))
            grades = 0.5 + 0.5 * levels / max(levels.max(), 1e-9)
            relevant = ratings >= np.float64(self.relevant_from or -math.inf)
            return grades, _signs(relevant)
        assert self.scale is not None and self.relevant_from is not None
        low, high = self.scale
        grades = (ratings - low) / (high - low)
        return grades.clip(0, 1, out=grades), _signs(ratings >= np.float64(self.relevant_from))

    def judge_actions(self, actions: pd.Series) -> np.ndarray:
        """1 for a positive action, -1 for a negative one and 0 for the rest."""
        if not self.positive and not self.negative:
            raise InputError(
                "Say which actions are good and bad with --positive and --negative. "
                f"The events hold {list_actions(actions)}."
            )
        good, bad = (is_action(actions, names or ()) for names in (self.positive, self.negative))
        return good.astype(np.int8) - bad.astype(np.int8)


def _signs(relevant: np.ndarray) -> np.ndarray:
    return np.where(relevant, np.int8(1), np.int8(-1))


def _folded(action: str) -> str:
    return normalized(action, "NFKC").casefold()


def is_action(actions: pd.Series, names: Iterable[str]) -> np.ndarray:
    """Which events have one of these actions, in whatever letter case."""
    wanted = {_folded(name) for name in names}
    return actions.isin([a for a in actions.unique() if _folded(a) in wanted]).to_numpy()


def list_actions(actions: pd.Series) -> str:
    return ", ".join(map(repr, actions.value_counts().loc[lambda n: n > 0].index[:10]))


def _look_like_counts(values: np.ndarray) -> bool:
    """Scales are short or evenly used; counts crowd at the bottom under a long tail."""
    low, high = float(values.min()), float(values.max())
    if low < 0 or high <= 5 or low == high:
        return False
    share_on_top = np.mean(values >= low + 0.75 * (high - low))
    crowded = np.median(values) <= low + 0.2 * (high - low)
    return bool(high > 1000 or (crowded and (high > 100 or share_on_top < 0.05)))
