"""Searching a method's settings with Optuna, on validation data only."""

import dataclasses
import logging
from collections.abc import Collection, Mapping
from typing import Any, NamedTuple

import pandas as pd
from tqdm.auto import tqdm

from jaxrec.data.feedback import Feedback
from jaxrec.data.splitting import split
from jaxrec.errors import DivergenceError, InputError
from jaxrec.evaluation.held_out import evaluate, main_metric, merit
from jaxrec.methods.config import Config
from jaxrec.study.spaces import Range, space_of
from jaxrec.training.loop import fit

_log = logging.getLogger(__name__)


class Tuning(NamedTuple):
    """The best config, its validation figure, and every trial. The first trial is the start."""

    config: Config
    metric: str
    score: float
    trials: pd.DataFrame

    def flagfile(self) -> str:
        """The text of a file for `jaxrec train --flagfile` or `jaxrec compare --models`."""
        start = self.trials[self.metric].iloc[0]
        note = f"# Validation {self.metric}: {self.score:.4f}, from {start:.4f} at the start."
        settings = {"model": self.config.name, **self.config.as_data()}
        return "\n".join([note, *(f"--{name}={value}" for name, value in settings.items())])


def tune(
    config: Config,
    train: Feedback,
    *,
    validation: Feedback | None = None,
    validation_fraction: float = 0.2,
    trials: int = 30,
    metric: str | None = None,
    space: Mapping[str, Range] | None = None,
    fixed: Collection[str] = (),
    seed: int = 0,
    progress: bool | None = None,
) -> Tuning:
    """Searches around a config. Give it training feedback only, and keep the test for later.

    Args:
        config: the first trial, and the value of every setting that is not searched.
        train: the training feedback.
        validation: what trials are judged on; by default a share of each user's part of `train`.
        validation_fraction: that share.
        trials: how many fits.
        metric: a name from `evaluate`; by default rmse, ndcg@10 or pair_accuracy, as apply.
        space: (low, high) for each setting to search; by default the method's own. It is searched
            on a log scale if low is above 0.
        fixed: settings to leave out of the space.
        seed: for the split, the search and every fit.
        progress: whether to show a bar; by default in terminals and notebooks.
    """
    optuna = _optuna()
    ranges = {
        n: r for n, r in (space or space_of(config.with_fallbacks())).items() if n not in fixed
    }
    if unknown := ranges.keys() - vars(config).keys():
        raise InputError(f"{config.name} has no setting {min(unknown)!r}.")
    if not ranges or trials < 1:
        raise InputError(
            f"Nothing to tune: {len(ranges)} settings of {config.name}, {trials} trials."
        )
    if validation is None:
        train, validation = split(train, validation_fraction, by="user", seed=seed)
    train, k = train.settled(), (metric or "").rpartition("@")[2]

    def tried_out(config: Config) -> tuple[Config, dict[str, float]]:
        model = fit(config, train, seed=seed, progress=False)
        return model.config, evaluate(model, validation, k=int(k) if k.isdigit() else 10)

    # Later trials keep what the first fit chose, and search around that.
    config, first = tried_out(config)
    if not space:
        ranges = {name: span for name, span in space_of(config).items() if name not in fixed}
    metric = metric or main_metric(first)
    if metric not in first:
        raise InputError(f"No metric is called {metric!r}: {', '.join(first)}.")
    results = [(config, first[metric])]
    study = optuna.create_study(direction="maximize", sampler=optuna.samplers.TPESampler(seed=seed))
    hidden = None if progress is None else not progress
    for _ in tqdm(range(1, trials), "tune", trials, initial=1, unit="trial", disable=hidden):
        trial = study.ask()
        settings = {name: _suggest(trial, config, name, *ends) for name, ends in ranges.items()}
        tried = dataclasses.replace(config, **settings)
        try:
            results.append((tried, tried_out(tried)[1][metric]))
            study.tell(trial, merit(metric, results[-1][1]))
        except DivergenceError:
            results.append((tried, float("nan")))
            study.tell(trial, state=optuna.trial.TrialState.FAIL)
    table = pd.DataFrame({n: getattr(c, n) for n in ranges} | {metric: s} for c, s in results)
    best, score = results[merit(metric, table[metric]).idxmax()]
    _log.info("Validation %s went from %.4f to %.4f.", metric, first[metric], score)
    return Tuning(best, metric, score, table)


def _suggest(trial: Any, config: Config, name: str, low: float, high: float) -> float:
    suggest = trial.suggest_int if isinstance(getattr(config, name), int) else trial.suggest_float
    return suggest(name, low, high, log=low > 0)


def _optuna() -> Any:
    try:
        import optuna
    except ImportError as error:
        raise InputError("Tuning needs Optuna: pip install optuna") from error
    optuna.logging.set_verbosity(optuna.logging.WARNING)
    return optuna
