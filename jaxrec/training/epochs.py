"""A method's `init` and `step`, compiled, with their keys."""

import collections
import functools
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

    On an accelerator, the next epoch is under way before one's loss is read, so that it never
    waits for the host. On a CPU that would only take memory.
    """
    method = method_of(config)
    options = method.compiler_options(config) if hasattr(method, "compiler_options") else {}
    step, data = _compiled_step(**options), _for_steps(data)
    last, ahead = getattr(config, "epochs", 0), _epochs_ahead()
    under_way: collections.deque = collections.deque()
    for epoch in range(done + 1, last + 1):
        state, *report = step(config, state, data, seed, epoch, optimizer)
        under_way.append((state, epoch, report))
        while len(under_way) > (ahead if epoch < last else 0):
            yield _ended(config, optimizer, *under_way.popleft())


def _epochs_ahead() -> int:
    return int(jax.default_backend() != "cpu")


def _for_steps(data: Any) -> Any:
    return data._replace(for_finish=None) if hasattr(data, "for_finish") else data


def _arranged(state: Any, data: Any) -> Any:
    return data.layout.arrange(state) if hasattr(data, "layout") else state


@functools.partial(jax.jit, static_argnames="optimizer")
def _init(config: Config, data: Any, seed: int, optimizer: Any) -> Any:
    return _arranged(method_of(config).init(config, data, _key(seed, 0), optimizer), data)


@functools.cache
def _compiled_step(**options: str | int) -> Any:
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


def _ended(
    config: Config, optimizer: Any, state: Any, epoch: int, report: Any
) -> tuple[Any, dict[str, float]]:
    info, is_finite = jax.device_get(report)
    if not is_finite:
        rate = getattr(config, "learning_rate", None)
        mend = "the optimizer's learning rate" if optimizer else f"learning_rate (now {rate})"
        raise DivergenceError(f"Training diverged in epoch {epoch}. Lower {mend}.")
    parts = {name: float(value) for name, value in info.items()}
    return state, {"epoch": epoch, "loss": parts["loss"], **parts}
