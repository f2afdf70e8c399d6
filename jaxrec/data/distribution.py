"""What a column of numbers is, judged by its bulk, so that no one row decides."""

from typing import NamedTuple

import numpy as np

# With fewer values than this, none can be told for a stray.
_FEWEST_TO_TRIM = 20
_CUSTOMARY_TOPS = 5, 10
_MOST_STEPS = 21  # Of a scale on which a gap stands out.


class Distribution(NamedTuple):
    """The distinct values in rising order, and how many rows have each."""

    values: np.ndarray
    counts: np.ndarray

    @classmethod
    def of(cls, numbers: np.ndarray) -> "Distribution":
        values, counts = np.unique(numbers, return_counts=True)
        return cls(values.astype(float), counts)

    @property
    def bulk(self) -> tuple[float, float]:
        """The lowest and highest value that is no stray.

        Strays are the thousandth of the rows (or one) at each end, and up to 3% that lie above a
        gap in the values.
        """
        size = int(self.counts.sum())
        if size < _FEWEST_TO_TRIM:
            return self._at(0), self._at(size - 1)
        n_strays = max(size // 1000, 1)
        low, high = self._at(n_strays), self._at(size - 1 - n_strays)
        values = self.values[self.values >= low]
        n_usual = np.searchsorted(values, self._at(int(0.97 * size) - 1), "right")
        if 3 <= n_usual <= _MOST_STEPS:
            steps = np.diff(values, append=np.inf)
            is_gap = steps[n_usual - 1 :] > 1.5 * steps[: n_usual - 1].max()
            high = min(high, float(values[n_usual - 1 + is_gap.argmax()]))
        return low, high

    def scale(self) -> tuple[float, float]:
        """The ends of the rating scale. A few values far beyond the rest are not part of it.

        >>> Distribution.of(np.append(np.arange(100) % 5 + 1, 99)).scale()
        (1.0, 5.0)
        """
        (low, high), (lowest, highest) = self.bulk, self.values[[0, -1]].tolist()
        if low == high:
            low, high = lowest, highest
        slack = 0.1 * (high - low)
        if highest - high <= (1 if highest in _CUSTOMARY_TOPS else slack):
            high = highest
        if low - lowest <= slack or (lowest == 0.5 and low == 1):
            low = lowest
        # Where nobody gave the worst ratings, the scale still has them.
        return min(low, 1.0) if high in _CUSTOMARY_TOPS else low, high

    def look_like_counts(self) -> bool:
        """Whether the values crowd at the bottom under a long tail, as no rating scale does."""
        (low, high), size = self.bulk, int(self.counts.sum())
        if low == high:
            return bool(self.values[0] == low == 1 < self.values[-1])
        first = self.counts[np.isin(self.values, low + np.arange(3))]
        halves = len(first) == 3 and (first[:-1] >= 2 * first[1:]).all()
        if low in (0, 1) and halves and 2 * first[0] > size >= _FEWEST_TO_TRIM:
            return True
        if low < 0 or high <= 5:
            return False
        share_on_top = self.counts[self.values >= low + 0.75 * (high - low)].sum() / size
        is_crowded = self._at((size - 1) // 2) <= low + 0.2 * (high - low)
        return bool(high > 1000 or (is_crowded and (high > 100 or share_on_top < 0.05)))

    def code_below_scale(self) -> float | None:
        """A value of 0 or less that stands apart from positive ratings, by a gap or as a crowd."""
        low, _ = self.bulk
        above = self.values > low
        values, counts = self.values[above], self.counts[above]
        if low > 0 or self.counts.sum() < _FEWEST_TO_TRIM or len(values) < 4 or values[0] <= 0:
            return None
        n_low = self.counts[self.values == low].sum()
        has_gap = len(values) <= 100 and values[0] - low > 1.5 * np.median(np.diff(values))
        is_crowd = n_low > 4 * counts[: -(-len(counts) // 10)].sum() + _FEWEST_TO_TRIM
        return low if has_gap or is_crowd else None

    def _at(self, place: int) -> float:
        return float(self.values[np.searchsorted(self.counts.cumsum(), place, "right")])
