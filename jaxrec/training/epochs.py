"""A method's `init` and `step`, compiled, with their keys."""

import collections
import functools
from collections.abc import Iterator
from typing import Any

import jax
import jax.numpy as jnp

from jaxrec.errors import DivergenceError
from jaxrec.methods.base import Iterative, Losses, Optimizer
from jaxrec.methods.config import IterativeConfig
from jaxrec.sharding import on_cpu


def epoch_key(seed: int, epoch: int) -> jax.Array:
    """The random key of an epoch. Epoch 0 is the start."""
    return jax.random.fold_in(jax.random.key(seed), epoch)


@functools.partial(jax.jit, static_argnames=("method", "optimizer"))
def first_state[Data, State](
    method: Iterative[Any, Data, State, Any],
    config: IterativeConfig,
    data: Data,
    seed: int,
    optimizer: Optimizer,
) -> State:
    """The state before the first epoch."""
    return method.init(config, data, epoch_key(seed, 0), optimizer)


def states_after[Data, State](
    done: int,
    method: Iterative[Any, Data, State, Any],
    config: IterativeConfig,
    state: State,
    data: Data,
    seed: int,
    optimizer: Optimizer,
    only_last: bool = False,
) -> Iterator[tuple[State, dict[str, float]]]:
    """The state after each further epoch, and its row of the history.

    On an accelerator, the next epoch is under way before one's loss is read, so that it never
    waits for the host. On a CPU that would only take memory. If `only_last` is set, an accelerator
    also reuses each state's buffers for the next, so that no earlier state can be read.
    """
    options = method.compiler_options(config) if method.compiler_options and on_cpu() else {}
    step = _compiled_step(only_last and not on_cpu(), **options)
    last, ahead = config.epochs, int(not on_cpu())
    under_way: collections.deque = collections.deque()
    for epoch in range(done + 1, last + 1):
        state, *report = step(method, config, state, data, seed, epoch, optimizer)
        under_way.append((state, epoch, report))
        while len(under_way) > (ahead if epoch < last else 0):
            yield _ended(config, optimizer, *under_way.popleft())


@functools.cache
def _compiled_step(donates: bool, **options: str | int) -> Any:
    names = {"static_argnames": ("method", "optimizer"), "donate_argnames": ("state",) * donates}
    return jax.jit(_step, compiler_options=options, **names)  # type: ignore[call-overload]


def _step[Data, State](
    method: Iterative[Any, Data, State, Any],
    config: IterativeConfig,
    state: State,
    data: Data,
    seed: int,
    epoch: int,
    optimizer: Optimizer,
) -> tuple[State, Losses, jax.Array]:
    state, info = method.step(config, state, data, epoch_key(seed, epoch), optimizer)
    floats = [x for x in jax.tree.leaves(state) if jnp.issubdtype(x.dtype, jnp.floating)]
    # Squares, because scores are products: factors may be finite while their scores are not.
    is_finite = jnp.isfinite(info["loss"] + sum(jnp.vdot(x, x) for x in floats))
    return state, info, is_finite


def _ended[State](
    config: IterativeConfig, optimizer: Optimizer, state: State, epoch: int, report: list[Any]
) -> tuple[State, dict[str, float]]:
    info, is_finite = jax.device_get(report)
    if not is_finite:
        rate = getattr(config, "learning_rate", None)
        mend = "the optimizer's learning rate" if optimizer else f"learning_rate (now {rate})"
        raise DivergenceError(f"Training diverged in epoch {epoch}. Lower {mend}.")
    parts = {name: float(value) for name, value in info.items()}
    return state, {"epoch": epoch, "loss": parts["loss"], **parts}
