"""A method's `init` and `step`, compiled, with their keys."""

import functools
import sys
from collections.abc import Iterator
from typing import Any

import jax
import jax.numpy as jnp

from jaxrec.errors import DivergenceError
from jaxrec.methods.config import Config
from jaxrec.methods.protocol import method_of


def first_state(config: Config, data: Any, seed: int, optimizer: Any) -> Any:
    return _init(config, _for_steps(data), seed, optimizer)


def states_after(
    done: int, config: Config, state: Any, data: Any, seed: int, optimizer: Any
) -> Iterator[tuple[Any, dict[str, float]]]:
    """The state after each further epoch, and its row of the history.

    The next epoch is under way before one's loss is read, so no device waits for the host.
    """
    epochs = range(done + 1, getattr(config, "epochs", 0) + 1)
    step, data, under_way = _compiled_step(config.implementation), _for_steps(data), None
    for epoch in (*epochs, None):
        ended = under_way
        if epoch is not None:
            state, *report = step(config, state, data, seed, epoch, optimizer)
            under_way = epoch, state, report
        if ended is not None:
            yield ended[1], _row(config, optimizer, ended[0], *jax.device_get(ended[2]))


def _for_steps(data: Any) -> Any:
    return data._replace(for_finish=None) if hasattr(data, "for_finish") else data


def _arranged(state: Any, data: Any) -> Any:
    return data.layout.arrange(state) if hasattr(data, "layout") else state


@functools.partial(jax.jit, static_argnames="optimizer")
def _init(config: Config, data: Any, seed: int, optimizer: Any) -> Any:
    return _arranged(method_of(config).init(config, data, _key(seed, 0), optimizer), data)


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
    is_finite = jnp.isfinite(info["loss"] + sum(jnp.vdot(x, x) for x in floats))
    return _arranged(state, data), info, is_finite


def _key(seed: int, epoch: int) -> jax.Array:
    return jax.random.fold_in(jax.random.key(seed), epoch)


def _row(config: Config, optimizer: Any, epoch: int, info: Any, is_finite: bool) -> dict[str, Any]:
    if not is_finite:
        rate = getattr(config, "learning_rate", None)
        mend = "the optimizer's learning rate" if optimizer else f"learning_rate (now {rate})"
        raise DivergenceError(f"Training diverged in epoch {epoch}. Lower {mend}.")
    parts = {name: float(value) for name, value in info.items()}
    return {"epoch": epoch, "loss": parts["loss"], **parts}
