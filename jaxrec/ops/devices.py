"""The devices that share some work: one, or all those of a mesh, on any number of hosts."""

import dataclasses
import functools
from collections.abc import Callable
from typing import Any, ParamSpec, TypeVar

import jax
import jax.numpy as jnp
import numpy as np
from jax.experimental import multihost_utils
from jax.sharding import AxisType, Mesh, NamedSharding, PartitionSpec

from jaxrec.errors import InputError

_P = ParamSpec("_P")
_R = TypeVar("_R")
_AXIS = "users"
SPLIT, COPIED = PartitionSpec(_AXIS), PartitionSpec()


@jax.tree_util.register_static
@dataclasses.dataclass(frozen=True)
class Devices:
    """Without a mesh, every method does the plain thing on the default device."""

    mesh: Mesh | None = None

    @classmethod
    def of(cls, mesh: Mesh | None) -> "Devices":
        """All devices of a mesh in one row, whatever its axes."""
        if mesh is None:
            return cls()
        if not isinstance(mesh, Mesh):
            raise InputError(
                'mesh must be a JAX mesh, such as jax.make_mesh((jax.device_count(),), ("users",))'
                f"; got {mesh!r}."
            )
        return cls(Mesh(mesh.devices.ravel(), (_AXIS,), axis_types=(AxisType.Auto,)))

    @property
    def count(self) -> int:
        return 1 if self.mesh is None else self.mesh.size

    @property
    def span_processes(self) -> bool:
        return self.mesh is not None and self.mesh.is_multi_process

    @property
    def is_first_process(self) -> bool:
        """Whether this process is the one that writes files."""
        return not self.span_processes or jax.process_index() == 0

    def agree(self, decision: bool) -> bool:
        """The first process's decision, in every process."""
        if not self.span_processes:
            return decision
        return bool(multihost_utils.broadcast_one_to_all(np.int32(decision)))

    def agree_on(self, numbers: list[float]) -> list[float]:
        """The first process's numbers, bit for bit, in every process."""
        if not self.span_processes:
            return numbers
        bits = multihost_utils.broadcast_one_to_all(np.array(numbers, float).view(np.int32))
        return np.asarray(bits).view(float).tolist()

    def place_like(self, model: jax.Array, array: np.ndarray) -> jax.Array:
        """Copies or splits the array, as `model` is."""
        return self.copy(array) if model.is_fully_replicated else self.split(array)

    def copy(self, arrays: Any) -> Any:
        """Gives every device the whole of each array."""
        return jax.tree.map(functools.partial(self._place, COPIED), arrays)

    def split(self, arrays: Any, axis: int = 0) -> Any:
        """Gives every device an equal stretch of each array."""
        spec = PartitionSpec(*[None] * axis, _AXIS)
        return jax.tree.map(functools.partial(self._place, spec), arrays)

    def split_arguments(self, arrays: Any) -> Any:
        """`split`, for a compiled call. On one device, the call itself is quicker at it."""
        return arrays if self.mesh is None else self.split(arrays)

    def fetch(self, array: Any) -> np.ndarray:
        """The whole of a copied or split array, on every host. No device ever holds all of it."""
        if not self.span_processes or getattr(array, "is_fully_replicated", True):
            return np.asarray(array)
        return np.concatenate([_stretch(self, array, n) for n in range(self.count)])

    def each(self, function: Callable[..., Any], takes: Any, gives: Any) -> Callable[..., Any]:
        """The function, run by each device on what it holds: see `jax.shard_map`."""
        if self.mesh is None:
            return function
        return jax.shard_map(
            function, mesh=self.mesh, in_specs=takes, out_specs=gives, check_vma=False
        )

    def number(self) -> Any:
        """Inside `each`, which device this is."""
        return 0 if self.mesh is None else jax.lax.axis_index(_AXIS)

    def total(self, arrays: Any) -> Any:
        """Inside `each`, the sum over the devices."""
        return arrays if self.mesh is None else jax.lax.psum(arrays, _AXIS)

    def gather(self, arrays: Any) -> Any:
        """Inside `each`, all devices' arrays, along a new first axis if there is a mesh."""
        return arrays if self.mesh is None else jax.lax.all_gather(arrays, _AXIS)

    def _place(self, spec: PartitionSpec, array: Any) -> jax.Array:
        is_traced = isinstance(array, jax.core.Tracer)
        if self.mesh is None:
            return array if is_traced else jax.device_put(array)
        sharding = NamedSharding(self.mesh, spec)
        if is_traced:
            return jax.lax.with_sharding_constraint(array, sharding)
        if isinstance(array, jax.Array) and array.sharding.device_set == sharding.device_set:
            return jax.device_put(array, sharding)
        array = np.asarray(array)
        return jax.make_array_from_callback(array.shape, sharding, array.__getitem__)


def outside_any_mesh(function: Callable[_P, _R]) -> Callable[_P, _R]:
    """Keeps a mesh that the caller has set with `jax.set_mesh` from clashing with ours."""

    @functools.wraps(function)
    def shielded(*arguments: _P.args, **options: _P.kwargs) -> _R:
        if jax.sharding.get_abstract_mesh().empty:
            return function(*arguments, **options)
        with jax.set_mesh(Mesh(np.empty((), object), ())):
            return function(*arguments, **options)

    return shielded


@jax.jit
def _stretch(devices: Devices, array: jax.Array, number: int) -> jax.Array:
    def offer(own: jax.Array, number: jax.Array) -> jax.Array:
        return devices.total(jnp.where(devices.number() == number, own, 0))

    return devices.each(offer, (SPLIT, COPIED), COPIED)(array, number)
