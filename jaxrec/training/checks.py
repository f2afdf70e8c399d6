"""Mistakes in a call of `fit`, found before any work is done."""

import logging
import numbers
import os
from collections.abc import Callable

from jax.sharding import Mesh

from jaxrec.data.feedback import Feedback, require_feedback
from jaxrec.data.rating_scale import is_action, list_actions
from jaxrec.errors import InputError, accepts
from jaxrec.methods.base import Iterative, Optimizer, method_of
from jaxrec.methods.config import Config
from jaxrec.model.model import Model
from jaxrec.training import continuing

_log = logging.getLogger(__name__)


def check_arguments(config: Config, train: Feedback, seed: int, patience: int) -> None:
    """Refuses a config, feedback, seed or patience that `fit` cannot work with."""
    if not isinstance(config, Config) or not isinstance(train, Feedback):
        raise InputError("Call fit(config, feedback), as in fit(JPR(), read_feedback(ratings=F)).")
    if not isinstance(seed, numbers.Integral) or not 0 <= int(seed) < 2**31:
        raise InputError(f"seed must be a whole number from 0 to {2**31 - 1}; got {seed!r}.")
    if patience < 1:
        raise InputError(f"patience must be 1 or more; got {patience!r}.")
    if not len(train):
        raise InputError("The training feedback has no rows.")
    if config.uses_times:
        _ = train.times  # Raises if there are none.
    if getattr(config, "use_dislikes", None) is False and (train.signals.signs < 0).all():
        raise InputError("The feedback holds only dislikes. Leave out use_dislikes=False.")
    events, rating_scale = train.tables.get("events"), train.rating_scale
    if events is None or events.empty:
        return
    # A misspelt action would pass for a neutral one.
    named = (rating_scale.positive or ()) + (rating_scale.negative or ())
    absent = {name for name in named if not is_action(events.action, [name]).any()}
    if absent:
        problem = (
            f"No event has the action {min(absent)!r}; they hold {list_actions(events.action)}."
        )
        if rating_scale.positive and absent >= set(rating_scale.positive):
            raise InputError(f"{problem} Mend --positive.")
        _log.warning(problem)


def check_abilities(
    config: Config,
    optimizer: Optimizer,
    mesh: Mesh | None,
    start: Model | None,
    checkpoint: str | os.PathLike[str] | None,
    resume: bool,
) -> None:
    """Refuses the arguments that the method could make no use of."""
    method = method_of(config)
    if mesh is not None and not method.takes_mesh:
        raise InputError(f"{config.name} trains on one device. Leave out the mesh (--devices).")
    if optimizer is not None and not (isinstance(method, Iterative) and method.takes_optimizer):
        raise InputError(f"{config.name} takes no gradient steps. Leave out the optimizer.")
    if start is not None:
        continuing.check_start(config, start)
    if (checkpoint is not None or resume) and not isinstance(method, Iterative):
        raise InputError(f"{config.name} has no epochs, and so no checkpoints.")
    if resume and checkpoint is None:
        raise InputError("To resume, give the checkpoint's path.")


def check_watchers(
    config: Config, validation: object, callback: Callable[..., object] | None
) -> None:
    """Refuses validation or a callback that could not be used after an epoch, or never would be."""
    for name, given in {"validation": validation, "the callback": callback}.items():
        if given is not None and not isinstance(method_of(config), Iterative):
            raise InputError(f"{config.name} has no epochs. Leave out {name}.")
    if validation is not None and not isinstance(validation, numbers.Real):
        require_feedback(validation, "validation")
    if callback is not None and not accepts(callback, {}):
        raise InputError("callback must be a function that takes a dict of an epoch's figures.")
