"""A matrix of interactions scaled by its degrees, with the units that penalties are measured in."""

import dataclasses
import functools
from typing import NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from jax.typing import ArrayLike
from scipy import sparse

from jaxrec.linalg.ridge import ridge_inverse
from jaxrec.linalg.rows import column_degrees, degree_scales
from jaxrec.linalg.sparse import SparseMatrix
from jaxrec.sharding import Devices, Layout

_ONE_DEVICE = Devices()


@dataclasses.dataclass(frozen=True, eq=False)
class WeightedMatrix:
    """Du^-power X Di^-power on the host, where a row's or column's degree is its number of entries.

    >>> weighted = WeightedMatrix.of(sparse.csr_array([[4.0, 0.0], [4.0, 4.0]]), power=1)
    >>> weighted.scaled.toarray().tolist()
    [[2.0, 0.0], [1.0, 2.0]]

    Attributes:
        scaled: the product itself.
        row_scales, column_scales: the diagonals of Du^-power and Di^-power.
        devices: if they span processes, each process gives its own rows and leaves the rest empty.
    """

    scaled: sparse.csr_array
    row_scales: np.ndarray
    column_scales: np.ndarray
    devices: Devices = _ONE_DEVICE

    @classmethod
    def of(
        cls,
        matrix: sparse.csr_array,
        power: float = 0,
        column_scales: np.ndarray | None = None,
        devices: Devices = _ONE_DEVICE,
    ) -> "WeightedMatrix":
        """Weighs a matrix. For the rows of new users, give the `column_scales` of training."""
        degrees = np.diff(matrix.indptr)
        row_scales = degree_scales(degrees, power)
        if column_scales is None:
            column_scales = degree_scales(devices.total(column_degrees(matrix)), power)
        values = matrix.data.astype(np.float32, copy=False)
        if power:
            values = values * row_scales.repeat(degrees)
            values *= column_scales[matrix.indices]
        scaled = sparse.csr_array((values, matrix.indices, matrix.indptr), matrix.shape)
        return cls(scaled, row_scales, column_scales, devices)

    @property
    def T(self) -> "WeightedMatrix":
        assert not self.devices.span_processes
        return WeightedMatrix(self.scaled.T.tocsr(), self.column_scales, self.row_scales)

    @functools.cached_property
    def energy(self) -> float:
        """The sum of the squared entries."""
        values = self.scaled.data
        return float(self.devices.total(np.einsum("i,i", values, values, dtype=np.float64)))

    @property
    def typical_entry(self) -> float:
        """The root mean square of the stored entries, or 1 if there are none."""
        return (
            (self.energy / int(self.devices.total(self.scaled.nnz))) ** 0.5 if self.energy else 1.0
        )

    @functools.cached_property
    def occupied_shape(self) -> tuple[int, int]:
        """How many rows and columns have an entry, and at least 1."""
        degrees = np.diff(self.scaled.indptr).astype(int), column_degrees(self.scaled)
        rows, columns = map(self.devices.total, degrees)
        return int(np.count_nonzero(rows)) or 1, int(np.count_nonzero(columns)) or 1

    @property
    def noise(self) -> float:
        """About the largest singular value that these entries would give with no pattern."""
        return self._noise_in(self.occupied_shape)

    def _noise_in(self, shape: tuple[int, ...]) -> float:
        return self.energy**0.5 * sum(max(size, 1) ** -0.5 for size in shape)

    @functools.cached_property
    def penalty_unit(self) -> np.float32:
        """The noise over all cells, as a penalty on both factors that erases all that is weaker.

        On a handful of rows that could be every singular value, so it stays well under the largest.
        """
        noise = self._noise_in(self.scaled.shape)
        direction = np.random.default_rng(0).random(self.scaled.shape[1], np.float32)
        for _ in range(8):
            direction /= max(np.linalg.norm(direction), 1e-30)
            image = self.devices.total(self.scaled @ direction)
            largest = np.linalg.norm(np.asarray(image, np.float64))
            if 0.6 * largest >= noise:  # Power iteration only raises its estimate.
                break
            direction = self.devices.total(self.scaled.T @ np.float32(image / max(largest, 1e-30)))
        return np.float32(min(noise, 0.6 * largest))

    def on_devices(self, layout: Layout) -> "DeviceMatrix":
        """The same as a pytree, for products and ridge regressions under `jit`."""
        scales = layout.rows.put(self.row_scales, 1), layout.columns.put(self.column_scales, 1)
        return DeviceMatrix(
            SparseMatrix.from_scipy(self.scaled, layout), *scales, self.penalty_unit
        )


class DeviceMatrix(NamedTuple):
    """A `WeightedMatrix` on the devices, with tables as its layout has them."""

    scaled: SparseMatrix
    row_scales: jax.Array
    column_scales: jax.Array
    penalty_unit: np.float32

    @property
    def T(self) -> "DeviceMatrix":
        return DeviceMatrix(self.scaled.T, self.column_scales, self.row_scales, self.penalty_unit)

    def ridge(self, factors: jax.Array, penalty: ArrayLike) -> tuple[jax.Array, jax.Array]:
        """Regresses each row on the columns' factors F. Gives X F (F'F + penalty I)^-1, and X F."""
        inverse = ridge_inverse(jnp.matmul(factors.T, factors, precision="highest"), penalty)
        sums = self.scaled @ factors
        return jnp.matmul(sums, inverse, precision="highest"), sums
