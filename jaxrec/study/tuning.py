"""Searching a method's settings with Optuna, on validation data only."""

import dataclasses
import logging
import numbers
from collections.abc import Collection, Mapping
from typing import Any, NamedTuple

import pandas as pd
from tqdm.auto import tqdm

from jaxrec.data.feedback import Feedback, require_feedback
from jaxrec.data.splitting import split
from jaxrec.errors import DivergenceError, InputError
from jaxrec.evaluation.held_out import evaluate, main_metric, merit
from jaxrec.methods.config import Config
from jaxrec.methods.registry import as_config
from jaxrec.study.spaces import Span, searched, space_of
from jaxrec.training.fitting import fit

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
        return "\n".join(
            [note, *(f"--{name}={value}" for name, value in settings.items() if value is not None)]
        )


def tune(
    config: Config | str,
    train: Feedback,
    *,
    validation: Feedback | None = None,
    validation_fraction: float = 0.2,
    by: str | None = None,
    trials: int = 30,
    metric: str | None = None,
    space: Mapping[str, Span] | None = None,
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
        by: another way to hold it out, as in `split`. Use that of your test.
        trials: how many fits.
        metric: a name from `evaluate`; by default rmse, ndcg@10 or pair_accuracy, as apply.
        space: for each setting to search, a tuple (low, high) or a list of choices; by default the
            method's own. A range is searched on a log scale if low is above 0.
        fixed: settings to leave out of the space.
        seed: for the split, the search and every fit.
        progress: whether to show a bar; by default in terminals and notebooks.
    """
    optuna, config = _optuna(), as_config(config, "tune")
    for given in (train, train if validation is None else validation):
        require_feedback(given, "tune")
    if validation is not None and (by is not None or validation_fraction != 0.2):
        raise InputError(
            "`validation` says what is held out. Leave out by and validation_fraction."
        )
    ranges = searched(config, space or space_of(config.with_fallbacks()), fixed)
    if not ranges or not isinstance(trials, numbers.Integral) or trials < 1:
        raise InputError(
            f"Nothing to tune: {len(ranges)} settings of {config.name}, {trials} trials. Give "
            "`space` (--space), and one trial or more."
        )
    if validation is None:
        train, validation = split(
            train, validation_fraction, by=by or config.validation_split, seed=seed
        )
    train, k = train.settled(), (metric or "").rpartition("@")[2]

    def tried_out(config: Config) -> tuple[Config, dict[str, float]]:
        model = fit(config, train, seed=seed, progress=False)
        return model.config, evaluate(model, validation, k=int(k) if k.isdigit() else 10)

    # Later trials keep what the first fit chose, and search around that.
    config, first = tried_out(config)
    if not space:
        ranges = searched(config, space_of(config), fixed)
    metric = metric or main_metric(first)
    if metric not in first:
        raise InputError(f"No metric is called {metric!r}: {', '.join(first)}.")
    results = [(config, first[metric])]
    study = optuna.create_study(direction="maximize", sampler=optuna.samplers.TPESampler(seed=seed))
    hidden = None if progress is None else not progress
    for _ in tqdm(range(1, trials), "tune", trials, initial=1, unit="trial", disable=hidden):
        trial = study.ask()
        settings = {name: _suggest(trial, config, name, span) for name, span in ranges.items()}
        tried = dataclasses.replace(config, **settings)
        try:
            known = [score for earlier, score in results if earlier == tried]
            results.append((tried, known[0] if known else tried_out(tried)[1][metric]))
            study.tell(trial, merit(metric, results[-1][1]))
        except DivergenceError:
            results.append((tried, float("nan")))
            study.tell(trial, state=optuna.trial.TrialState.FAIL)
    table = pd.DataFrame({n: getattr(c, n) for n in ranges} | {metric: s} for c, s in results)
    best, score = results[merit(metric, table[metric]).idxmax()]
    _log.info("Validation %s went from %.4f to %.4f.", metric, first[metric], score)
    return Tuning(best, metric, score, table)


def _suggest(trial: Any, config: Config, name: str, span: Span) -> object:
    if isinstance(span, list):  # By place, since Optuna takes no functions.
        return span[trial.suggest_categorical(name, range(len(span)))]
    is_whole = config.details()[name]["kind"] is int
    return (trial.suggest_int if is_whole else trial.suggest_float)(name, *span, log=span[0] > 0)


def _optuna() -> Any:
    try:
        import optuna
    except ImportError as error:
        raise InputError("Tuning needs Optuna: pip install optuna") from error
    optuna.logging.set_verbosity(optuna.logging.WARNING)
    return optuna
