"""How far a run has come, and which of its epochs was best."""

from typing import Any, NamedTuple

import numpy as np

from jaxrec.evaluation.held_out import main_metric, merit

_VALIDATION = "validation_"


class Progress(NamedTuple):
    """A run after some epochs.

    Attributes:
        state: the method's.
        history: a row for each epoch so far.
        best: with validation, the state after the best epoch.
    """

    state: Any
    history: tuple[dict[str, float], ...] = ()
    best: Any = None

    def after(
        self, state: Any, row: dict[str, float], figures: dict[str, float] | None
    ) -> "Progress":
        """With one more epoch, and its figures on any validation data."""
        if figures is None:
            return Progress(state, (*self.history, row))
        name = main_metric(figures)
        later = Progress(
            state, (*self.history, row | {_VALIDATION + name: figures[name]}), self.best
        )
        return later if later.epochs_since_best else later._replace(best=state)

    @property
    def epochs_since_best(self) -> int:
        """0 without validation."""
        for name in self.history[0] if self.history else ():
            if name.startswith(_VALIDATION):
                values = np.array([row[name] for row in self.history])
                return int(len(values) - 1 - merit(name.removeprefix(_VALIDATION), values).argmax())
        return 0
