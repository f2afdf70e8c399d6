"""Training a config that has no open setting: prepare, init, a step for each epoch, finish."""

import dataclasses
import logging
from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from jax.sharding import Mesh
from tqdm.auto import tqdm

from jaxrec.data.feedback import Feedback
from jaxrec.data.signals import popularity_of
from jaxrec.errors import InputError
from jaxrec.evaluation.held_out import evaluate
from jaxrec.memory import return_freed
from jaxrec.methods.base import ClosedForm, Iterative, Optimizer, method_of
from jaxrec.methods.blocks import Blocks
from jaxrec.methods.config import Config, IterativeConfig
from jaxrec.methods.shards import Shard, own_feedback
from jaxrec.model.model import Model
from jaxrec.sharding import Devices
from jaxrec.training import continuing, epochs
from jaxrec.training.checkpoints import Checkpoints

_log = logging.getLogger(__name__)
Callback = Callable[[dict[str, float]], object]


class Run(NamedTuple):
    """The arguments of `fit` that say how to train, and the label of its progress bar."""

    seed: int
    optimizer: Optimizer
    patience: int
    shows_bar: bool | None
    mesh: Mesh | None
    start: Model | None
    label: str
    callback: Callback | None

    def is_stopped_by(self, row: dict[str, float]) -> bool:
        """Only True stops a run, since a logging call may well return something else."""
        if self.callback is None:
            return False
        answer = self.callback(dict(row))
        is_true = answer is True or (getattr(answer, "dtype", None) == np.bool_ and bool(answer))
        return Devices.of(self.mesh).broadcast(is_true)


def to_train_on(run: Run, config: Config, feedback: Feedback) -> Feedback:
    """Adds what is only described or remembered, and leaves out any rows that others train on."""
    feedback, takes_shard = feedback.with_described(), method_of(config).takes_shard
    feedback = continuing.with_past(feedback, run.start) if run.start else feedback.settled()
    is_sharded = takes_shard and takes_shard(config, feedback)
    return own_feedback(feedback, run.mesh) if is_sharded else feedback


def _model_of(run: Run, config: Config, train: Feedback, scorer: Blocks) -> Model:
    """The model, with the histories of all processes' users."""
    model, devices = Model.of(config, train, scorer), Devices.of(run.mesh)
    if not isinstance(train, Shard):
        return model
    graded, counts = devices.join_rows(model.graded()), devices.total(train.signals.item_counts)
    if model.times is not None:
        model = dataclasses.replace(
            model, times=devices.join_rows(train.signals.matrix(model.times)).data
        )
    seen, popularity = graded.astype(bool, copy=False), popularity_of(*counts)
    return dataclasses.replace(model, seen=seen, grades=graded.data, popularity=popularity)


def trained(
    run: Run,
    config: Config,
    train: Feedback,
    validation: Feedback | None,
    checkpoints: Checkpoints,
) -> Model:
    """The model for feedback from `to_train_on`."""
    method = method_of(config)
    if isinstance(method, ClosedForm):
        scorer = method.solve(config, train, epochs.epoch_key(run.seed, 0), run.mesh)
        return _model_of(run, config, train, scorer)
    if not (isinstance(method, Iterative) and isinstance(config, IterativeConfig)):
        raise InputError(
            f"{config.name} needs a ClosedForm method, or an Iterative one and an IterativeConfig."
        )
    scorer, history, best = _iterate(run, method, config, train, validation, checkpoints)
    return_freed(len(train))
    model = _model_of(run, dataclasses.replace(config, epochs=best), train, scorer)
    return dataclasses.replace(model, loss_history=history)


def _iterate(
    run: Run,
    method: Iterative,
    config: IterativeConfig,
    train: Feedback,
    validation: Feedback | None,
    checkpoints: Checkpoints,
) -> tuple[Blocks, pd.DataFrame, int]:
    """The best epoch's blocks, a row for each epoch, and the number of the best."""
    data = method.prepare(config, train, run.mesh)
    return_freed(len(train))
    state = epochs.first_state(method, config, data, run.seed, run.optimizer)
    if run.start is not None and method.start_from:
        state = method.start_from(config, state, data, run.start.scorer)
    progress, total = checkpoints.resumed(state), config.epochs
    if (done := len(progress.history)) > total:
        raise InputError(f"The checkpoint is after epoch {done}. Give epochs={done} or more.")
    del state  # Or it would stay in memory beside the later ones.

    def figures_of(state: Any) -> dict[str, float] | None:
        if validation is None:
            return None
        model = _model_of(run, config, train, method.finish(config, state, data))
        return evaluate(model, validation, mesh=run.mesh)

    hidden = None if run.shows_bar is None else not run.shows_bar
    only_last = validation is None and checkpoints.path is None and run.callback is None
    how = run.seed, run.optimizer, only_last
    steps = epochs.states_after(done, method, config, progress.state, data, *how)
    try:
        with tqdm(desc=run.label, total=total, initial=done, unit="epoch", disable=hidden) as bar:
            while progress.epochs_since_best < run.patience and (step := next(steps, None)):
                state, row = step
                progress = progress.after(state, row, figures_of(state))
                checkpoints.save_if_due(progress)
                bar.set_postfix(loss=row["loss"], refresh=False)
                bar.update()
                if run.is_stopped_by(progress.history[-1]):
                    break
    except KeyboardInterrupt:
        checkpoints.save_on_interrupt(progress)
        raise
    del steps
    checkpoints.save(progress)

    return_freed(len(train))
    scorer = method.finish(config, progress.state if progress.best is None else progress.best, data)
    best = len(progress.history) - progress.epochs_since_best
    if progress.best is not None:
        _log.info("Of %d epochs, validation was best after %d.", len(progress.history), best)
    return scorer, pd.DataFrame(list(progress.history)), best
