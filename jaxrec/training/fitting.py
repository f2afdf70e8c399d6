"""`fit`: check the call, choose the open settings and the epochs, and train."""

import dataclasses
import hashlib
import os
from pathlib import Path
from typing import Any

from jax.sharding import Mesh

from jaxrec.data.feedback import Feedback
from jaxrec.data.fingerprint import fingerprint
from jaxrec.data.splitting import split
from jaxrec.memory import return_freed
from jaxrec.methods.base import Optimizer
from jaxrec.methods.config import Config
from jaxrec.model.flattening import flatten
from jaxrec.model.model import Model
from jaxrec.sharding import Devices
from jaxrec.shielding import outside_any_mesh
from jaxrec.training import continuing
from jaxrec.training.checkpoints import Checkpoints
from jaxrec.training.checks import check_abilities, check_arguments, check_watchers
from jaxrec.training.choosing import Trials, choose, plan_trials
from jaxrec.training.loop import Callback, Run, to_train_on, trained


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
    given = config
    if isinstance(start_from, Model):
        config = continuing.inherit(config, start_from)
    check_abilities(config, optimizer, mesh, start_from, checkpoint, resume)
    check_watchers(config, validation, callback)
    run = Run(seed, optimizer, patience, progress, mesh, start_from, config.name, callback)
    path = None if checkpoint is None else Path(checkpoint).expanduser()
    described = _describe(run, given, train, validation) if path else {}
    checkpoints = Checkpoints(path, checkpoint_every, Devices.of(mesh), described)
    kinds = tuple(dict.fromkeys([*(start_from.kinds if start_from else ()), *train.tables]))
    with outside_any_mesh():  # As a decorator, it would keep all of `train` in memory.
        checkpoints.open(resume)
        trials = halves = None
        if config.open_settings:
            train = train.settled()
            trials = None if checkpoints.chosen else plan_trials(config, train, seed)
        if validation is not None and not isinstance(validation, Feedback):
            halves = split(train, validation, by=config.validation_split, seed=seed)
            validation = None
        train = to_train_on(run, config, train)
        if trials:
            checkpoints.chosen = _choose_settings(run, config, trials)
        del trials
        config = dataclasses.replace(config, **checkpoints.chosen)
        if halves and "epochs" not in checkpoints.chosen:
            part = to_train_on(run, config, halves[0])
            best: Any = trained(run, config, part, halves[1], checkpoints).config
            checkpoints.chosen["epochs"] = best.epochs
            config = dataclasses.replace(config, **checkpoints.chosen)
        model = trained(run, config, train, validation, checkpoints)
    return dataclasses.replace(model, kinds=kinds)


def _choose_settings(run: Run, config: Config, trials: Trials) -> dict[str, Any]:
    """The values for the open settings. Trials are small, and each process runs them alone."""
    alone = run._replace(mesh=None, label="trial", callback=None)

    def fit_trial(trial: Config, part: Feedback) -> Model:
        nowhere = Checkpoints(None, 0, Devices(), {})
        return trained(alone, trial, to_train_on(alone, trial, part), None, nowhere)

    chosen, devices = choose(config, trials, fit_trial), Devices.of(run.mesh)
    return_freed(len(trials.sides[0]) if trials.sides else 0)
    return {name: devices.broadcast(getattr(chosen, name)) for name in config.open_settings}


def _describe(
    run: Run, config: Config, train: Feedback, validation: Feedback | float | None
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
