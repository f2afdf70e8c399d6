"""What a method's module provides, and how its config enters jitted code."""

import dataclasses
import importlib
from typing import Any, Protocol, cast

import jax
import numpy as np
import pandas as pd

from jaxrec.data.feedback import Feedback
from jaxrec.data.hiding import Hidden
from jaxrec.methods.config import Config
from jaxrec.ops.scorers import Scorer

# Arrays of numbers or text, saved with the model.
Extras = dict[str, Any]


class Method(Protocol):
    """A module of pure functions. Only methods whose config has `epochs` need `step`.

    A module whose scorer is not `Factors` lists its classes, which are named tuples, in `SCORERS`.
    """

    def prepare(self, config: Any, feedback: Feedback) -> Any:
        """Turns feedback into the arrays that training reads.

        If these are a named tuple, `fit` keeps a field `for_finish` from `init` and `step`, so that
        its shapes compile nothing. A method that can use several devices also takes a `mesh`,
        and `fit` keeps the state where the data's `layout` has it.
        """

    def init(self, config: Any, data: Any, key: jax.Array, optimizer: Any = None) -> Any:
        """The state before the first epoch. A method without epochs does all its work here."""

    def step(
        self, config: Any, state: Any, data: Any, key: jax.Array, optimizer: Any = None
    ) -> tuple[Any, dict[str, jax.Array]]:
        """One epoch: the next state, and the `loss` with its parts."""

    def finish(self, config: Any, state: Any, data: Any) -> tuple[Scorer, Extras]:
        """The scorer, and whatever else a saved model needs, such as arrays for `fold_in`."""

    def fold_in(
        self, config: Any, scorer: Any, extras: Extras, history: Feedback
    ) -> tuple[Scorer, Extras]:
        """The scorer and extras for the users of `history`, whose items are the model's."""

    def compiler_options(self, config: Any) -> dict[str, str | int]:
        """Optional. What `fit` compiles the step with."""

    def suggest(self, config: Any, feedback: Feedback) -> Config:
        """Optional. The config with a value for those open settings that need no trial."""

    def weigh(
        self, config: Any, trial: Any, scorer: Any, seen: Any, hidden: Hidden
    ) -> tuple[Config, float]:
        """Optional. The trial's config with the best values for the weights open in `config`.

        `scorer` was trained with `trial` on the pairs `seen`. Also gives the merit of the result.
        """

    def start_from(self, config: Any, state: Any, data: Any, scorer: Any, extras: Extras) -> Any:
        """Optional. A fresh state with what a model knows, whose users and items come first."""

    def explain(
        self, config: Any, scorer: Any, extras: Extras, user: int, item: int, items: pd.Index
    ) -> pd.DataFrame:
        """Optional. A row for each part of the score, with its `contribution`."""

    def aspect_profile(self, config: Any, scorer: Any, extras: Extras, user: int) -> pd.DataFrame:
        """Optional. The user's weight for each aspect and attribute."""

    def aspect_share(
        self, config: Any, scorer: Any, extras: Extras, users: np.ndarray, items: np.ndarray
    ) -> float:
        """Optional. The share of these pairs' scores that the frozen block carries."""

    def add_items(
        self, config: Any, scorer: Any, extras: Extras, described: Feedback
    ) -> tuple[Scorer, Extras]:
        """Optional. The scorer and extras, with the items of `described` added last."""


def method_of(config: Config) -> Method:
    return cast(Method, importlib.import_module(config.implementation))


def register_configs(*classes: type[Config]) -> None:
    """Makes configs pytrees whose leaves are their floats and `epochs`, which no step reads."""
    for cls in classes:
        fields = dataclasses.fields(cls)
        traced = [f.name for f in fields if f.metadata["kind"] is float or f.name == "epochs"]
        _register(cls, traced, [field.name for field in fields if field.name not in traced])


def _register(cls: type[Config], traced: list[str], static: list[str]) -> None:
    def flatten(config: Config) -> tuple[list[Any], tuple[Any, ...]]:
        return [getattr(config, n) for n in traced], tuple(getattr(config, n) for n in static)

    def unflatten(static_values: tuple[Any, ...], leaves: Any) -> Config:
        config = object.__new__(cls)  # Leaves may be anything here, so the checks are skipped.
        vars(config).update(zip(traced + static, (*leaves, *static_values), strict=True))
        return config

    jax.tree_util.register_pytree_node(cls, flatten, unflatten)
