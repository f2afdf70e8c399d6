"""`fit`: choose the open settings, prepare, init, a step for each epoch, finish."""

import dataclasses
import hashlib
import logging
import numbers
import os
from collections.abc import Callable
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from jax.sharding import Mesh
from tqdm.auto import tqdm

from jaxrec.data.feedback import Feedback, require_feedback
from jaxrec.data.fingerprint import fingerprint
from jaxrec.data.signals import popularity_of
from jaxrec.data.splitting import split
from jaxrec.errors import InputError
from jaxrec.evaluation.held_out import evaluate
from jaxrec.memory import return_freed
from jaxrec.methods.base import ClosedForm, Iterative, Optimizer, method_of
from jaxrec.methods.blocks import Blocks
from jaxrec.methods.config import Config, IterativeConfig
from jaxrec.methods.shards import Shard, own_feedback
from jaxrec.model.flattening import flatten
from jaxrec.model.model import Model
from jaxrec.sharding import Devices
from jaxrec.shielding import outside_any_mesh
from jaxrec.training import continuing, epochs
from jaxrec.training.checkpoints import Checkpoints
from jaxrec.training.checks import check_abilities, check_arguments, check_callback
from jaxrec.training.choosing import Trials, choose, plan_trials

_log = logging.getLogger(__name__)
Callback = Callable[[dict[str, float]], object]


def fit(
    config: Config,
    train: Feedback,
    *,
    seed: int = 0,
    optimizer: Optimizer = None,
    validation: Feedback | float | None = None,
    patience: int = 3,
    progress: bool | None = None,
    mesh: Mesh | None = None,
    start_from: Model | None = None,
    checkpoint: str | os.PathLike[str] | None = None,
    checkpoint_every: float = 60,
    resume: bool = False,
    callback: Callback | None = None,
) -> Model:
    """Trains a method on feedback.

    Args:
        config: the method and its settings, such as `jaxrec.JPR(rank=64)`. Those that are None are
            chosen by a trial run on part of `train`, or taken from `start_from`.
        train: from `jaxrec.read_feedback`.
        seed: one seed gives the same model, bit for bit, on one machine's CPUs.
        optimizer: any optax transformation, in place of the config's optimizer and rate.
        validation: feedback to evaluate after each epoch. The best epoch's model is returned.
            Or the share of each user's pairs to hold out for that, after which the model is
            trained on all of them for the best number of epochs.
        patience: with `validation`, how many epochs in a row may fail to improve on the best.
        progress: whether to show a bar; by default in terminals and notebooks.
        mesh: the devices to shard the users over. Each process makes the same call, and gets the
            whole model. See docs/devices.md.
        start_from: a model to train on from. The feedback may hold new users and items.
        checkpoint: a file for the state of training, written from time to time, at the end, and
            on Ctrl-C.
        checkpoint_every: the seconds between those times.
        resume: whether to go on from the checkpoint, to the same bits as an unbroken run.
        callback: called after each epoch with a dict of `epoch`, `loss`, its parts and any
            validation figure. If it returns True, training stops. Trial runs do not call it.

    Raises:
        DivergenceError: if training leaves the finite numbers.
    """
    check_arguments(config, train, seed, patience)
    if validation is not None and not isinstance(validation, numbers.Real):
        require_feedback(validation, "validation")
    given = config
    if isinstance(start_from, Model):
        config = continuing.inherit(config, start_from)
    check_abilities(config, optimizer, mesh, start_from, checkpoint, resume)
    check_callback(config, callback)
    run = _Run(seed, optimizer, patience, progress, mesh, start_from, config.name, callback)
    path = None if checkpoint is None else Path(checkpoint).expanduser()
    described = _describe(run, given, train, validation) if path else {}
    checkpoints = Checkpoints(path, checkpoint_every, Devices.of(mesh), described)
    with outside_any_mesh():  # As a decorator, it would keep all of `train` in memory.
        checkpoints.open(resume)
        trials = halves = None
        if config.open_settings:
            train = train.settled()
            trials = None if checkpoints.chosen else plan_trials(config, train, seed)
        if validation is not None and not isinstance(validation, Feedback):
            halves, validation = (
                split(train, validation, by=config.validation_split, seed=seed),
                None,
            )
        kinds = tuple(dict.fromkeys([*(start_from.kinds if start_from else ()), *train.tables]))
        train = _to_train_on(run, config, train)
        if trials:
            checkpoints.chosen, trials = _choose(run, config, trials), None
        config = dataclasses.replace(
            config, **{name: checkpoints.chosen[name] for name in config.open_settings}
        )
        if halves and isinstance(config, IterativeConfig):
            config = _with_best_epochs(run, config, *halves, checkpoints)
        return dataclasses.replace(_train(run, config, train, validation, checkpoints), kinds=kinds)


class _Run(NamedTuple):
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


def _choose(run: _Run, config: Config, trials: Trials) -> dict[str, Any]:
    """The values for the open settings. Trials are small, and each process runs them alone."""
    alone = run._replace(mesh=None, label="trial", callback=None)

    def fit_trial(trial: Config, part: Feedback) -> Model:
        nowhere = Checkpoints(None, 0, Devices(), {})
        return _train(alone, trial, _to_train_on(alone, trial, part), None, nowhere)

    chosen, devices = choose(config, trials, fit_trial), Devices.of(run.mesh)
    return_freed(len(trials.sides[0]) if trials.sides else 0)
    return {name: devices.broadcast(getattr(chosen, name)) for name in config.open_settings}


def _with_best_epochs(
    run: _Run, config: IterativeConfig, part: Feedback, held_out: Feedback, checkpoints: Checkpoints
) -> IterativeConfig:
    if "epochs" not in checkpoints.chosen:
        best: Any = _train(
            run, config, _to_train_on(run, config, part), held_out, checkpoints
        ).config
        checkpoints.chosen["epochs"] = best.epochs
    return dataclasses.replace(config, epochs=checkpoints.chosen["epochs"])


def _to_train_on(run: _Run, config: Config, feedback: Feedback) -> Feedback:
    """With what is only described or remembered, and if it may be, without others' users."""
    feedback, takes_shard = feedback.with_described(), method_of(config).takes_shard
    feedback = continuing.with_past(feedback, run.start) if run.start else feedback.settled()
    is_sharded = takes_shard and takes_shard(config, feedback)
    return own_feedback(feedback, run.mesh) if is_sharded else feedback


def _model_of(run: _Run, config: Config, train: Feedback, scorer: Blocks) -> Model:
    """The model, with the histories of all processes' users."""
    model, devices = Model.of(config, train, scorer), Devices.of(run.mesh)
    if not isinstance(train, Shard):
        return model
    graded = devices.join_rows(model.graded())
    times = (
        None if model.times is None else devices.join_rows(train.signals.matrix(model.times)).data
    )
    return dataclasses.replace(
        model,
        seen=graded.astype(bool, copy=False),
        grades=graded.data,
        times=times,
        popularity=popularity_of(*devices.total(train.signals.item_counts)),
    )


def _train(
    run: _Run,
    config: Config,
    train: Feedback,
    validation: Feedback | None,
    checkpoints: Checkpoints,
) -> Model:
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
    run: _Run,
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


def _describe(
    run: _Run, config: Config, train: Feedback, validation: Feedback | float | None
) -> dict[str, Any]:
    """All that the state after an epoch depends on."""
    settings = {n: v for n, v in config.as_data().items() if n not in ("epochs", "max_bytes")}
    held_out = fingerprint(validation) if isinstance(validation, Feedback) else repr(validation)
    start = flatten("", run.start and run.start.scorer).values()
    return {
        "model": config.name,
        **settings,
        "seed": int(run.seed),
        "devices": Devices.of(run.mesh).count,
        "own_optimizer": run.optimizer is not None,
        "training data": _digest(repr([fingerprint(train), *train.users, *train.items]).encode()),
        "validation data": held_out,
        "starting data": _digest(*(array.tobytes() for array in start)),
    }


def _digest(*parts: bytes) -> str:
    return hashlib.sha256(b"".join(parts)).hexdigest()
