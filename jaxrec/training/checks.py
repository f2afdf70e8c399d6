"""Mistakes in a call of `fit`, found before any work is done."""

import inspect
import logging
import numbers
from typing import Any

from jax.sharding import Mesh

from jaxrec.data.feedback import Feedback
from jaxrec.data.rubric import is_action, list_actions
from jaxrec.data.signals import read_signals
from jaxrec.errors import InputError
from jaxrec.methods.config import Config
from jaxrec.methods.protocol import method_of
from jaxrec.model.model import Model
from jaxrec.training import continuing

_log = logging.getLogger(__name__)


def check_arguments(config: Config, train: Feedback, seed: int, patience: int) -> None:
    if not isinstance(config, Config) or not isinstance(train, Feedback):
        raise InputError("Call fit(config, feedback), as in fit(JPR(), read_feedback(ratings=F)).")
    if not isinstance(seed, numbers.Integral) or not 0 <= int(seed) < 2**31:
        raise InputError(f"seed must be a whole number from 0 to {2**31 - 1}; got {seed!r}.")
    if patience < 1:
        raise InputError(f"patience must be 1 or more; got {patience!r}.")
    if not len(train):
        raise InputError("The training feedback has no rows.")
    if getattr(config, "use_dislikes", None) is False and (read_signals(train).signs < 0).all():
        raise InputError("The feedback holds only dislikes. Leave out use_dislikes=False.")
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


def check_abilities(
    config: Config, mesh: Mesh | None, start: Model | None, checkpoint: Any, resume: bool
) -> None:
    if mesh is not None and "mesh" not in inspect.signature(method_of(config).prepare).parameters:
        raise InputError(f"{config.name} trains on one device. Leave out the mesh (--devices).")
    if start is not None:
        continuing.check_start(config, start)
    if (checkpoint is not None or resume) and not hasattr(config, "epochs"):
        raise InputError(f"{config.name} has no epochs, and so no checkpoints.")
    if resume and checkpoint is None:
        raise InputError("To resume, give the checkpoint's path.")
