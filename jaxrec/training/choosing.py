"""Choosing a config's open settings by trial runs, on pairs that are hidden from them."""

import dataclasses
import logging
from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np

from jaxrec.data.feedback import Feedback
from jaxrec.data.hiding import Hidden, hide
from jaxrec.methods.base import method_of
from jaxrec.methods.config import Config, IterativeConfig
from jaxrec.model.model import Model

_log = logging.getLogger(__name__)

# With fewer hidden likes than this, a choice would be noise.
_FEWEST_LIKES = 200
_LIST_LENGTH = 20
_POPULARITY_WEIGHTS = 3.0, 30.0
# A later trial must beat the best so far by this factor.
_MARGIN = 1.02


class Trials(NamedTuple):
    """What trial runs start from. They need no more of the feedback than this.

    Attributes:
        fixed: the config with the values that need no trial, and fixed ones for the rest.
        to_try: the settings for which several values are tried.
        sides: the feedback to train on and the pairs hidden from it, unless there is no trial.
    """

    fixed: Config
    to_try: tuple[str, ...] = ()
    sides: tuple[Feedback, Hidden] | None = None


def plan_trials(config: Config, train: Feedback, seed: int) -> Trials:
    """Hides some pairs, if there are settings to choose by trial and enough feedback for it."""
    method, to_weigh = method_of(config), config.open_weights
    suggested = method.suggest(config, train) if method.suggest else config
    fixed = suggested.with_fallbacks()
    to_try = config.open_to_trials
    to_try = to_try if to_try and _dislikes_outweigh_likes(train) else ()
    if not to_weigh and not to_try:
        return Trials(fixed)
    part, hidden = hide(train, seed, latest=config.uses_times)
    if hidden.liked.sum() >= _FEWEST_LIKES:
        return Trials(fixed, to_try, (part, hidden))
    if "choice_weight" in to_weigh and hidden.is_mostly_compared:
        fixed = _with(fixed, choice_weight=0.0)
    _log.info("There is too little feedback to choose settings on, so they have fixed values.")
    return Trials(fixed)


def choose(config: Config, trials: Trials, fit: Callable[[Config, Feedback], Model]) -> Config:
    """The config with a value for each open setting. `fit` trains a config that has none."""
    (fixed, to_try, sides), method, to_weigh = trials, method_of(config), config.open_weights
    if sides is None:
        return fixed
    part, hidden = sides

    def tried(trial: Config) -> tuple[Config, float]:
        brief = {"epochs": trial.trial_epochs} if isinstance(trial, IterativeConfig) else {}
        model = fit(_with(trial, **brief), part)
        if to_weigh and method.weigh:
            return method.weigh(config, trial, model.scorer, hidden)
        return trial, _ndcg(model, hidden)

    def better(first: tuple[Config, float], second: tuple[Config, float]) -> tuple[Config, float]:
        return second if second[1] > _MARGIN * first[1] else first

    if "use_dislikes" in to_try:
        best = better(tried(_with(fixed, use_dislikes=False)), tried(fixed))
    else:
        best = tried(fixed)
    for weight in _POPULARITY_WEIGHTS if "popularity_weight" in to_try else ():
        best = better(best, tried(_with(best[0], popularity_weight=weight)))
    chosen = best[0]
    listed = ", ".join(f"{name}={getattr(chosen, name)}" for name in (*to_weigh, *to_try))
    _log.info("Chosen on %s hidden likes: %s.", f"{hidden.liked.sum():,}", listed)
    return chosen


def _with(config: Config, **settings: Any) -> Config:
    return dataclasses.replace(config, **settings)


def _dislikes_outweigh_likes(feedback: Feedback) -> bool:
    """Whether dislikes outnumber likes, if each counts as 1 minus its grade."""
    grades, signs = feedback.signals.grades, feedback.signals.signs
    return bool((1 - grades[signs < 0]).sum(dtype=float) > (signs > 0).sum() > 0)


def _ndcg(model: Model, hidden: Hidden) -> float:
    """The NDCG of the hidden likes, summed over the users."""
    lists, _ = model.search().top_k(hidden.users, _LIST_LENGTH, model.seen[hidden.users])
    hits = ((lists[:, :, None] == hidden.items[:, None]) & hidden.liked[:, None]).any(2)
    return float((hits @ (1 / np.log2(2 + np.arange(hits.shape[1])))) @ hidden.first_place_gains)
