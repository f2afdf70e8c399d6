"""`fit`: prepare, init, a step for each epoch, finish."""

import dataclasses
import functools
import logging
import numbers
import sys
from typing import Any

import jax
import jax.numpy as jnp
import pandas as pd
from tqdm.auto import tqdm

from jaxrec.data.feedback import Feedback
from jaxrec.data.rubric import is_action, list_actions
from jaxrec.data.splitting import split
from jaxrec.errors import DivergenceError, InputError
from jaxrec.evaluation.held_out import evaluate, main_metric, merit
from jaxrec.methods.config import Config
from jaxrec.methods.protocol import method_of
from jaxrec.model.model import Model

_log = logging.getLogger(__name__)


def fit(
    config: Config,
    train: Feedback,
    *,
    seed: int = 0,
    optimizer: Any = None,
    validation: Feedback | float | None = None,
    patience: int = 3,
    progress: bool | None = None,
) -> Model:
    """Trains a method on feedback.

    Args:
        config: the method and its settings, such as `jaxrec.JPR(rank=64)`.
        train: from `jaxrec.read_feedback`.
        seed: one seed gives the same model, bit for bit, on one machine.
        optimizer: any optax transformation, in place of the config's optimizer and rate.
        validation: feedback to evaluate after each epoch. The best epoch's model is returned.
            Or the share of each user's pairs to hold out for that, after which the model is
            trained on all of them for the best number of epochs.
        patience: with `validation`, how many epochs in a row may fail to improve on the best.
        progress: whether to show a bar; by default in terminals and notebooks.

    Raises:
        DivergenceError: if training leaves the finite numbers.
    """
    _check(config, train, seed, patience)
    if validation is not None and not isinstance(validation, Feedback):
        how: dict[str, Any] = {"seed": seed, "optimizer": optimizer, "progress": progress}
        part, held_out = split(train, validation, by="user", seed=seed)
        if hasattr(config, "epochs"):
            config = fit(config, part, validation=held_out, patience=patience, **how).config
        return fit(config, train, **how)
    train, method = train.with_described().settled(), method_of(config)
    data = method.prepare(config, train)
    history: list[dict[str, float]] = []

    def model_of(state: Any, **changes: Any) -> Model:
        scorer, extras = method.finish(config, state, data)
        return Model.of(
            dataclasses.replace(config, **changes), train, scorer, jax.device_get(extras)
        )

    state, best, best_epoch = _init(config, data, seed, optimizer), None, 0
    epochs = range(1, getattr(config, "epochs", 0) + 1)
    hidden = None if progress is None and epochs else not (progress and epochs)
    with tqdm(epochs, config.name, unit="epoch", disable=hidden) as bar:
        for epoch in bar:
            state, info, finite = _compiled_step(config.implementation)(
                config, state, data, seed, epoch, optimizer
            )
            if not finite:
                raise _divergence(config, epoch, optimizer)
            row = {name: float(value) for name, value in jax.device_get(info).items()}
            history.append({"epoch": epoch, "loss": row["loss"], **row})
            bar.set_postfix(loss=row["loss"], refresh=False)
            if validation is None:
                continue
            model = model_of(state, epochs=epoch)
            figures = evaluate(model, validation)
            name = main_metric(figures)
            history[-1][f"validation_{name}"] = figures[name]
            if best is None or merit(name, figures[name]) > best[0]:
                best, best_epoch = (merit(name, figures[name]), model), epoch
            elif epoch - best_epoch >= patience:
                _log.info("Stopped after epoch %d: %s was best at %d.", epoch, name, best_epoch)
                break
    model = model_of(state) if best is None else best[1]
    return dataclasses.replace(model, loss_history=pd.DataFrame(history))


@functools.partial(jax.jit, static_argnames="optimizer")
def _init(config: Config, data: Any, seed: int, optimizer: Any) -> Any:
    return method_of(config).init(config, data, _key(seed, 0), optimizer)


@functools.cache
def _compiled_step(implementation: str) -> Any:
    options = getattr(sys.modules[implementation], "COMPILER_OPTIONS", None)
    return jax.jit(_step, static_argnames="optimizer", compiler_options=options)


def _step(
    config: Config, state: Any, data: Any, seed: int, epoch: int, optimizer: Any
) -> tuple[Any, dict[str, jax.Array], jax.Array]:
    state, info = method_of(config).step(config, state, data, _key(seed, epoch), optimizer)
    floats = [x for x in jax.tree.leaves(state) if jnp.issubdtype(x.dtype, jnp.floating)]
    # Squares, because scores are products: factors may be finite while their scores are not.
    return state, info, jnp.isfinite(info["loss"] + sum(jnp.vdot(x, x) for x in floats))


def _key(seed: int, epoch: int) -> jax.Array:
    return jax.random.fold_in(jax.random.key(seed), epoch)


def _divergence(config: Config, epoch: int, optimizer: Any) -> DivergenceError:
    rate = getattr(config, "learning_rate", None)
    mend = "the optimizer's learning rate" if optimizer else f"learning_rate (now {rate})"
    return DivergenceError(f"Training diverged in epoch {epoch}. Lower {mend}.")


def _check(config: Config, train: Feedback, seed: int, patience: int) -> None:
    if not isinstance(config, Config) or not isinstance(train, Feedback):
        raise InputError("Call fit(config, feedback), as in fit(JPR(), read_feedback(ratings=F)).")
    if not isinstance(seed, numbers.Integral) or not 0 <= int(seed) < 2**31:
        raise InputError(f"seed must be a whole number from 0 to {2**31 - 1}; got {seed!r}.")
    if patience < 1:
        raise InputError(f"patience must be 1 or more; got {patience!r}.")
    if not len(train):
        raise InputError("The training feedback has no rows.")
    events, rubric = train.tables.get("events"), train.rubric
    if events is None or events.empty:
        return
    # A misspelt action would pass for a neutral one.
    named = (rubric.positive or ()) + (rubric.negative or ())
    absent = {name for name in named if not is_action(events.action, [name]).any()}
    if absent:
        problem = (
            f"No event has the action {min(absent)!r}; they hold {list_actions(events.action)}."
        )
        if rubric.positive and absent >= set(rubric.positive):
            raise InputError(f"{problem} Mend --positive.")
        _log.warning(problem)
