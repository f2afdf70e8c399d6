"""What a method is: pure functions from a config and feedback to blocks of scores."""

import dataclasses
import functools
import pkgutil
from collections.abc import Callable, Iterable
from typing import TYPE_CHECKING, Any

import jax
from jax.sharding import Mesh

from jaxrec.data.feedback import Feedback
from jaxrec.data.hiding import Hidden
from jaxrec.errors import InputError
from jaxrec.methods.blocks import Biases, Block, Blocks, FactorBlock, PastItems
from jaxrec.methods.config import Config

if TYPE_CHECKING:
    import optax


type Optimizer = optax.GradientTransformation | None
"""An optax transformation to use in place of the optimizer that the config names."""
type Losses = dict[str, jax.Array]
"""An epoch's `loss`, and any parts of it by name."""


@dataclasses.dataclass(frozen=True, kw_only=True)
class Method[C: Config]:
    """What all methods have. Each is either `ClosedForm` or `Iterative`.

    Attributes:
        block_types: the classes of its result and of its blocks, which its model files may name.
        takes_mesh: whether it can train on several devices.
        takes_shard: whether each of several processes needs only its own users' part of this
            feedback. `fit` then lets go of the rest.
        suggest: gives the config a value for those open settings that need no trial.
        weigh: takes the config, a trial's config and blocks, and the pairs hidden from that trial.
            It gives the trial's config with the best values for `config.open_weights`, and their
            merit.
    """

    block_types: tuple[type[Block] | type[Blocks], ...] = (FactorBlock, Biases, PastItems)
    takes_mesh: bool = False
    takes_shard: Callable[[C, Feedback], bool] | None = None
    suggest: Callable[[C, Feedback], C] | None = None
    weigh: Callable[[Any, Any, Blocks, Hidden], tuple[C, float]] | None = None


@dataclasses.dataclass(frozen=True, kw_only=True)
class ClosedForm[C: Config](Method[C]):
    """A method with no epochs.

    Attributes:
        solve: gives the blocks for some feedback, with a random key and any mesh.
    """

    solve: Callable[[C, Feedback, jax.Array, Mesh | None], Blocks]


@dataclasses.dataclass(frozen=True, kw_only=True)
class Iterative[C: Config, Data, State, Result: Blocks](Method[C]):
    """A method that improves a state in each epoch. `fit` compiles its `init` and `step`.

    Attributes:
        prepare: turns feedback into the pytree that training reads, laid out on any mesh.
        init: gives the state before the first epoch.
        step: gives the state after one more epoch, and that epoch's losses.
        finish: turns a state into blocks.
        start_from: moves a fresh state to what a trained model knows, whose ids come first.
        takes_optimizer: whether `init` and `step` use an optimizer that they are given.
        compiler_options: gives XLA's options for the step on a CPU.
    """

    prepare: Callable[[C, Feedback, Mesh | None], Data]
    init: Callable[[C, Data, jax.Array, Optimizer], State]
    step: Callable[[C, State, Data, jax.Array, Optimizer], tuple[State, Losses]]
    finish: Callable[[C, State, Data], Result]
    start_from: Callable[[C, State, Data, Result], State] | None = None
    takes_optimizer: bool = False
    compiler_options: Callable[[C], dict[str, str | int]] | None = None


NO_TRAINING: Method[Config] = Method()
"""The method of a model that was trained elsewhere."""


def method_of[C: Config](config: C) -> Method[C]:
    """The config's method, imported if the config only names it."""
    cls: type = type(config)
    register_config(cls)
    method = getattr(config, "method", None)
    method = pkgutil.resolve_name(method) if isinstance(method, str) else method
    if not isinstance(method, Method):
        raise InputError(f"{config.name} needs a `method`, such as ClosedForm(solve=...).")
    return method


@functools.cache
def register_config(cls: type[Config]) -> None:
    """Makes a config a pytree whose leaves are its floats and `epochs`, which no step reads."""
    details = cls.details()
    traced = [name for name in details if details[name]["kind"] is float or name == "epochs"]
    static = [name for name in details if name not in traced]

    def flatten(config: Config) -> tuple[list[object], tuple[object, ...]]:
        return [getattr(config, n) for n in traced], tuple(getattr(config, n) for n in static)

    def unflatten(static_values: tuple[object, ...], leaves: Iterable[object]) -> Config:
        config = object.__new__(cls)  # Leaves may be anything here, so the checks are skipped.
        vars(config).update(zip(traced + static, (*leaves, *static_values), strict=True))
        return config

    jax.tree_util.register_pytree_node(cls, flatten, unflatten)


def pytree_of[T](*names: str) -> Callable[[type[T]], type[T]]:
    """Makes a class a pytree of its first fields. Under `jit`, the others have their defaults."""

    def register(cls: type[T]) -> type[T]:
        # `register_dataclass` would do, but its `drop_fields` fails in JAX 0.7.
        jax.tree_util.register_pytree_node(
            cls,
            lambda node: ([getattr(node, name) for name in names], None),
            lambda _, children: cls(*children),
        )
        return cls

    return register
