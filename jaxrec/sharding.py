"""Meshes, and the padded tables of users and items that are laid out on them.

Tables are padded to a round number of rows, so that data of about the same size shares compiled
code. On a mesh, users are sharded round-robin, which balances the devices in whatever order heavy
and light users come. The tables of items are replicated.
"""

import dataclasses
import functools
import math
from collections.abc import Callable
from typing import Any, Literal, NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from jax.experimental import multihost_utils
from jax.sharding import AxisType, Mesh, NamedSharding, PartitionSpec
from jax.typing import ArrayLike
from scipy import sparse

from jaxrec.errors import InputError
from jaxrec.padding import pad_to, round_work

_AXIS = "users"
SHARDED, REPLICATED = PartitionSpec(_AXIS), PartitionSpec()


def on_cpu() -> bool:
    """Whether JAX computes on CPUs, for which some kernels have a tuned form."""
    return jax.default_backend() == "cpu"


@jax.tree_util.register_static
@dataclasses.dataclass(frozen=True)
class Devices:
    """The devices that share some work: those of a mesh, or without one, the default device."""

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

    @property
    def own(self) -> np.ndarray:
        """The numbers of this process's devices."""
        if self.mesh is None:
            return np.zeros(1, int)
        return np.flatnonzero([d.process_index == jax.process_index() for d in self.mesh.devices])

    def of_each_process(self, numbers: object) -> np.ndarray:
        """Every process's numbers, bit for bit, along a new first axis. All must ask together."""
        mine = np.asarray(numbers)[None]
        if not self.span_processes:
            return mine
        # As bytes, since JAX would narrow 64-bit numbers.
        gathered = multihost_utils.process_allgather(np.frombuffer(mine.tobytes(), np.uint8))
        return np.asarray(gathered).view(mine.dtype).reshape(jax.process_count(), *mine.shape[1:])

    def total(self, numbers: object) -> np.ndarray:
        """The sum of every process's numbers. All must ask together."""
        return self.of_each_process(numbers).sum(0)

    def join_rows(self, own: sparse.csr_array) -> sparse.csr_array:
        """The whole of a matrix, of which each process has some rows and leaves the rest empty."""
        if not self.span_processes:
            return own
        of_each = self.of_each_process(np.diff(own.indptr).astype(np.int32))
        lengths, sizes = of_each.sum(0), of_each.sum(1)

        def joined(entries: np.ndarray) -> np.ndarray:
            whole = np.empty(sizes.sum(), entries.dtype)
            parts = self.of_each_process(pad_to(entries, sizes.max()))
            for part, size, theirs in zip(parts, sizes, of_each, strict=True):
                whole[(theirs > 0).repeat(lengths)] = part[:size]
            return whole

        starts = np.pad(lengths.cumsum(dtype=sparse.get_index_dtype(maxval=sizes.sum())), (1, 0))
        columns = joined(own.indices.astype(np.int32, copy=False))
        return sparse.csr_array((joined(own.data), columns, starts), own.shape)

    def broadcast[T](self, value: T) -> T:
        """The first process's number or truth value, in every process."""
        return type(value)(self.of_each_process(float(value))[0])  # type: ignore[arg-type, call-arg]

    def replicate[T](self, arrays: T) -> T:
        """Gives every device the whole of each array."""
        return jax.tree.map(functools.partial(self.place, REPLICATED), arrays)

    def shard(self, arrays: Any, axis: int = 0) -> Any:
        """Gives every device an equal stretch of each array."""
        spec = PartitionSpec(*[None] * axis, _AXIS)
        return jax.tree.map(functools.partial(self.place, spec), arrays)

    def shard_own(self, arrays: Any, axis: int = 0) -> Any:
        """Like `shard`, where each process gives only the stretches of its own devices."""
        if self.mesh is None or not self.span_processes:
            return self.shard(arrays, axis)
        sharding = NamedSharding(self.mesh, PartitionSpec(*[None] * axis, _AXIS))
        return jax.tree.map(lambda x: jax.make_array_from_process_local_data(sharding, x), arrays)

    def shard_arguments[T](self, arrays: T) -> T:
        """Shards a compiled call's arguments. On one device, the call moves them quicker."""
        return arrays if self.mesh is None else self.shard(arrays)

    def partition[T](self, tree: T, *declared: tuple[Any, ...]) -> T:
        """Lays out a pytree by the specs that are declared for the types of its parts.

        Each of `declared` is a named tuple with a spec for each field. It applies wherever its
        type occurs, also inside an optimizer's state. All other arrays are replicated.
        """
        return self._map_by_spec(self.place, tree, declared)

    def reconcile[T](self, tree: T, *declared: tuple[Any, ...]) -> T:
        """Gives every device the first one's copy of each array that `partition` replicates.

        A GPU adds to a row in any order, so copies that take the same updates drift apart.
        """

        def first_copy(own: jax.Array) -> jax.Array:
            return self.psum(jnp.where(self.index() == 0, own, 0))

        def agree(spec: PartitionSpec, array: jax.Array) -> jax.Array:
            drifts = spec == REPLICATED and jnp.issubdtype(array.dtype, jnp.floating)
            return self.shard_map(first_copy, REPLICATED, REPLICATED)(array) if drifts else array

        return self._map_by_spec(agree, tree, declared)

    def _map_by_spec[T](
        self,
        function: Callable[[PartitionSpec, jax.Array], jax.Array],
        tree: T,
        declared: tuple[tuple[Any, ...], ...],
    ) -> T:
        by_type = {type(specs): specs for specs in declared}

        def on_field(spec: PartitionSpec, array: jax.Array) -> jax.Array:
            # An optimizer may keep a summary of a table, such as its column sums, in its place.
            divides = array.ndim and len(array) % self.count == 0
            return function(spec if divides else REPLICATED, array)

        def on_part(part: Any) -> Any:
            if (specs := by_type.get(type(part))) is None:
                return function(REPLICATED, part)
            fields = zip(specs, part, strict=True)
            return part._make(jax.tree.map(functools.partial(on_field, s), f) for s, f in fields)

        if self.mesh is None:
            return tree
        return jax.tree.map(on_part, tree, is_leaf=lambda part: type(part) in by_type)

    def place(self, spec: PartitionSpec, array: ArrayLike) -> jax.Array:
        """Lays out one array by a spec, inside or outside `jit`."""
        if isinstance(array, jax.core.Tracer):
            if self.mesh is None:
                return array
            return jax.lax.with_sharding_constraint(array, NamedSharding(self.mesh, spec))
        if self.mesh is None:
            return jax.device_put(array)
        sharding = NamedSharding(self.mesh, spec)
        if isinstance(array, jax.Array) and array.sharding.device_set == sharding.device_set:
            return jax.device_put(array, sharding)
        array = np.asarray(array)
        return jax.make_array_from_callback(array.shape, sharding, array.__getitem__)

    def fetch(self, array: ArrayLike) -> np.ndarray:
        """The whole of an array, on every host. No device ever holds all of a sharded one."""
        if not self.span_processes or getattr(array, "is_fully_replicated", True):
            return np.asarray(array)
        return np.concatenate([_one_shard(self, array, n) for n in range(self.count)])

    def shard_map[**P, T](self, function: Callable[P, T], takes: Any, gives: Any) -> Callable[P, T]:
        """The function, run by each device on what it holds: see `jax.shard_map`."""
        if self.mesh is None:
            return function
        return jax.shard_map(
            function, mesh=self.mesh, in_specs=takes, out_specs=gives, check_vma=False
        )

    def index(self) -> jax.Array | int:
        """Inside `shard_map`, which device this is."""
        return 0 if self.mesh is None else jax.lax.axis_index(_AXIS)

    def psum[T](self, arrays: T) -> T:
        """Inside `shard_map`, the sum over the devices."""
        return arrays if self.mesh is None else jax.lax.psum(arrays, _AXIS)

    def all_gather[T](self, arrays: T) -> T:
        """Inside `shard_map`, all devices' arrays, along a new first axis if there is a mesh."""
        return arrays if self.mesh is None else jax.lax.all_gather(arrays, _AXIS)


@jax.tree_util.register_dataclass
@dataclasses.dataclass(frozen=True)
class Axis:
    """The layout of the tables that have a row for each user, or for each item.

    Attributes:
        size: how many users or items there are. It is traced, unlike the rest.
        padded_size: how many rows their tables have.
        is_sharded: whether each device has a shard of the rows, and not a replica.
    """

    size: np.int32
    padded_size: int = dataclasses.field(metadata={"static": True})
    devices: Devices = dataclasses.field(metadata={"static": True})
    is_sharded: bool = dataclasses.field(metadata={"static": True})

    @property
    def n_shards(self) -> int:
        return self.devices.count if self.is_sharded else 1

    @property
    def shard_size(self) -> int:
        return self.padded_size // self.n_shards

    @property
    def spec(self) -> PartitionSpec:
        return SHARDED if self.is_sharded else REPLICATED

    @property
    def is_own(self) -> np.ndarray:
        """For each user, whether a device of this process has that user's row."""
        return np.isin(np.arange(int(self.size)) % self.n_shards, self.devices.own)

    def put(self, rows: ArrayLike, fill: float = 0) -> jax.Array:
        """Pads a table from the host, and lays it out on the devices."""
        rows = pad_to(np.asarray(rows), self.padded_size, fill)
        return self._round_robin(rows.reshape(self.shard_size, self.n_shards, *rows.shape[1:]))

    def get(self, table: ArrayLike) -> np.ndarray:
        """Brings a table back to the host, in order and without its padding."""
        rows = self.devices.fetch(table)
        in_order = rows.reshape(self.n_shards, self.shard_size, *rows.shape[1:]).swapaxes(0, 1)
        return in_order.reshape(rows.shape)[: int(self.size)]

    def begin_with(self, table: jax.Array, rows: np.ndarray) -> jax.Array:
        """The table, with its first rows replaced from the host, as far as both are wide."""
        changed = self.get(table).copy()
        shared = tuple(map(slice, np.minimum(changed.shape, rows.shape)))
        changed[shared] = rows[shared]
        return self.put(changed)

    def draw(self, sample: Callable[[tuple[int, ...]], jax.Array], width: int) -> jax.Array:
        """A random table, from a function of its shape. No row depends on padding or devices."""
        shape = self.shard_size, self.n_shards
        is_real = jnp.arange(self.padded_size).reshape(*shape, 1) < self.size
        return self._round_robin(jnp.where(is_real, sample((*shape, width)), 0))

    def place(self, table: ArrayLike) -> jax.Array:
        """Lays out a padded table whose rows are already in the order of the shards."""
        return self.devices.place(self.spec, table)

    def _round_robin(self, rounds: np.ndarray | jax.Array) -> jax.Array:
        return self.place(rounds.swapaxes(0, 1).reshape(self.padded_size, *rounds.shape[2:]))


class Layout(NamedTuple):
    """The two axes of a matrix. A device holds the cells of its shard of the rows or columns."""

    rows: Axis
    columns: Axis

    @classmethod
    def of(cls, shape: tuple[int, int], mesh: Mesh | None = None) -> "Layout":
        """The layout of users x items, in which the users are sharded."""
        devices, (n_rows, n_columns) = Devices.of(mesh), shape
        padded_rows = devices.count * math.ceil(round_work(n_rows) / devices.count)
        return cls(
            Axis(np.int32(n_rows), padded_rows, devices, is_sharded=True),
            Axis(np.int32(n_columns), round_work(n_columns), devices, is_sharded=False),
        )

    @classmethod
    def plain(cls, shape: tuple[int, int]) -> "Layout":
        """A layout with no padding, on one device."""
        return cls(*(Axis(np.int32(size), size, Devices(), is_sharded=False) for size in shape))

    @property
    def T(self) -> "Layout":
        return Layout(self.columns, self.rows)

    @property
    def padded_shape(self) -> tuple[int, int]:
        return self.rows.padded_size, self.columns.padded_size

    @property
    def devices(self) -> Devices:
        return self.rows.devices

    def shards(self, matrix: sparse.sparray) -> list[sparse.sparray]:
        """The part of a SciPy matrix that each of this process's devices holds."""
        if (count := self.devices.count) == 1:
            return [matrix]
        if self.columns.is_sharded:
            return [shard.T for shard in self.T.shards(matrix.T)]
        matrix = matrix.tocsr()
        return [matrix[np.arange(n, matrix.shape[0], count)] for n in self.devices.own]

    def over_cells(
        self,
        function: Callable[[Any, Any, Any], jax.Array],
        cells: Any,
        of_rows: Any,
        of_columns: Any,
        *,
        gives: Literal["cells", "rows", "sum"],
    ) -> jax.Array:
        """Runs a function of a matrix's cells and its two axes' tables, on each device's shard.

        It `gives` a value for each cell, a sum for each row, or a sum over all.
        """
        is_local = gives == "cells" or (gives == "rows" and self.rows.is_sharded)

        def on_shard(*shards: Any) -> jax.Array:
            return function(*shards) if is_local else self.devices.psum(function(*shards))

        takes = SHARDED, self.rows.spec, self.columns.spec
        run = self.devices.shard_map(on_shard, takes, SHARDED if is_local else REPLICATED)
        return run(cells, of_rows, of_columns)


@jax.jit
def _one_shard(devices: Devices, array: jax.Array, index: int) -> jax.Array:
    def offer(own: jax.Array, index: ArrayLike) -> jax.Array:
        return devices.psum(jnp.where(devices.index() == index, own, 0))

    return devices.shard_map(offer, (SHARDED, REPLICATED), REPLICATED)(array, index)
