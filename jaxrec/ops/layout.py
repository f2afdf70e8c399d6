"""Where the rows of a table are on the devices.

Tables are padded to a round number of rows, so that data of about the same size shares compiled
code. On a mesh, users are dealt to the devices in turn, which balances them in whatever order
heavy and light users come. Every device has a copy of the tables of items.
"""

import dataclasses
import math
from collections.abc import Callable
from typing import Any, Literal, NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from jax.sharding import Mesh

from jaxrec.ops.devices import COPIED, SPLIT, Devices
from jaxrec.ops.padding import pad_to, round_work


@jax.tree_util.register_dataclass
@dataclasses.dataclass(frozen=True)
class Axis:
    """The users, or the items.

    Attributes:
        size: how many there are. It is traced, unlike the rest.
        room: how many rows their tables have.
        is_dealt: whether each device has a share of the rows, and not a copy.
    """

    size: Any
    room: int = dataclasses.field(metadata={"static": True})
    devices: Devices = dataclasses.field(metadata={"static": True})
    is_dealt: bool = dataclasses.field(metadata={"static": True})

    @property
    def hands(self) -> int:
        return self.devices.count if self.is_dealt else 1

    @property
    def share(self) -> int:
        """How many rows a device has."""
        return self.room // self.hands

    @property
    def spec(self) -> Any:
        return SPLIT if self.is_dealt else COPIED

    def put(self, rows: Any, fill: Any = 0) -> jax.Array:
        """A table from the host."""
        rows = pad_to(np.asarray(rows), self.room, fill)
        return self._deal(rows.reshape(self.share, self.hands, *rows.shape[1:]))

    def get(self, table: Any) -> np.ndarray:
        """The reverse of `put`."""
        rows = self.devices.fetch(table)
        in_order = rows.reshape(self.hands, self.share, *rows.shape[1:]).swapaxes(0, 1)
        return in_order.reshape(rows.shape)[: int(self.size)]

    def begin_with(self, table: Any, rows: Any) -> jax.Array:
        """The table, with its first rows replaced from the host, as far as both are wide."""
        table = self.get(table).copy()
        shared = tuple(map(slice, np.minimum(table.shape, rows.shape)))
        table[shared] = rows[shared]
        return self.put(table)

    def draw(self, sample: Callable[[tuple[int, ...]], jax.Array], width: int) -> jax.Array:
        """A random table, from a function of its shape. No row depends on padding or devices."""
        is_real = jnp.arange(self.room).reshape(self.share, self.hands, 1) < self.size
        return self._deal(jnp.where(is_real, sample((self.share, self.hands, width)), 0))

    def place(self, table: Any) -> jax.Array:
        """A table whose rows are already in the devices' order."""
        return (self.devices.split if self.is_dealt else self.devices.copy)(table)

    def _deal(self, rounds: Any) -> jax.Array:
        return self.place(rounds.swapaxes(0, 1).reshape(self.room, *rounds.shape[2:]))


class Layout(NamedTuple):
    """The two axes of a matrix. A device holds the cells of the rows or columns dealt to it."""

    rows: Axis
    columns: Axis

    @classmethod
    def of(cls, shape: tuple[int, int], mesh: Mesh | None = None) -> "Layout":
        """For users x items."""
        devices, (n_rows, n_columns) = Devices.of(mesh), shape
        room = devices.count * math.ceil(round_work(n_rows) / devices.count)
        if mesh is not None and room == round_work(n_columns):
            room += devices.count  # `arrange` tells the users' tables by their length.
        return cls(
            Axis(np.int32(n_rows), room, devices, is_dealt=True),
            Axis(np.int32(n_columns), round_work(n_columns), devices, is_dealt=False),
        )

    @classmethod
    def plain(cls, shape: tuple[int, int]) -> "Layout":
        """No padding, and one device."""
        return cls(*(Axis(np.int32(size), size, Devices(), is_dealt=False) for size in shape))

    @property
    def T(self) -> "Layout":
        return Layout(self.columns, self.rows)

    @property
    def shape(self) -> tuple[int, int]:
        """With the padding."""
        return self.rows.room, self.columns.room

    @property
    def devices(self) -> Devices:
        return self.rows.devices

    def parts(self, matrix: Any) -> list[Any]:
        """Each device's part of a SciPy matrix."""
        if (count := self.devices.count) == 1:
            return [matrix]
        if self.columns.is_dealt:
            return [part.T for part in self.T.parts(matrix.T)]
        matrix = matrix.tocsr()
        return [matrix[np.arange(n, matrix.shape[0], count)] for n in range(count)]

    def arrange(self, arrays: Any) -> Any:
        """Splits those arrays that have a row for each user, and copies the rest."""
        users = self.columns if self.columns.is_dealt else self.rows
        return jax.tree.map(
            lambda x: users.place(x) if x.shape[:1] == (users.room,) else self.devices.copy(x),
            arrays,
        )

    def over_cells(
        self,
        function: Callable[[Any, Any, Any], Any],
        cells: Any,
        of_rows: Any,
        of_columns: Any,
        *,
        gives: Literal["cells", "rows", "sum"],
    ) -> Any:
        """Runs a function of a matrix's cells and its two axes' tables, on each device's part.

        It `gives` a value for each cell, a sum for each row, or a sum over all.
        """
        is_own = gives == "cells" or (gives == "rows" and self.rows.is_dealt)

        def on_part(*parts: Any) -> Any:
            return function(*parts) if is_own else self.devices.total(function(*parts))

        takes = SPLIT, self.rows.spec, self.columns.spec
        run = self.devices.each(on_part, takes, SPLIT if is_own else COPIED)
        return run(cells, of_rows, of_columns)
