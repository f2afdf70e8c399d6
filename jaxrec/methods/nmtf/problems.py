"""The two objectives, as functions of the factors and as a quadratic in each of them.

Rows are users and columns are items, unless the prior is on the user side. The penalty falls on
the tastes U S and on V2, so that no scale can escape it by moving into S.
"""

from collections.abc import Callable
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from scipy import sparse

from jaxrec.losses import frobenius_loss
from jaxrec.methods.nmtf.cells import Cells
from jaxrec.methods.nmtf.config import FENMTF, NMF, NMTF, PENMTF, FactorizationConfig, PriorConfig
from jaxrec.methods.protocol import register_configs
from jaxrec.ops.devices import COPIED
from jaxrec.ops.layout import Axis, Layout
from jaxrec.ops.nonnegative import coordinate_sweep, line_steps
from jaxrec.ops.sparse import Rows, SparseMatrix

register_configs(NMF, NMTF, FENMTF, PENMTF)


class Params(NamedTuple):
    """All that is learned. V1 belongs to the problem, so no solver can change it.

    Attributes:
        row_factors: U.
        middle: S, or None for the identity.
        free: V2.
        row_biases, column_biases: None unless ratings are fitted with biases.
    """

    row_factors: jax.Array
    middle: jax.Array | None
    free: jax.Array
    row_biases: Any = None
    column_biases: Any = None

    @property
    def tastes(self) -> jax.Array:
        """U S: each row's weight on each column of V."""
        return _through(self.row_factors, self.middle)

    def moved(self, move: Callable[[Axis, Any], Any], layout: Layout) -> "Params":
        """To the devices with `Axis.put`, or from them with `Axis.get`."""
        rows, columns = layout
        tables = zip((rows, None, columns, rows, columns), self, strict=True)
        return Params._make(
            (t if t is None or axis is None else move(axis, t) for axis, t in tables)
        )


class SharedQuadratic(NamedTuple):
    """A quadratic whose rows all have the same H, as when every cell counts."""

    rows: Axis
    gram: jax.Array
    pull: jax.Array
    push: jax.Array | float = 0.0

    def curve(self, x: jax.Array) -> jax.Array:
        return x @ self.gram

    def diagonal(self) -> jax.Array:
        return jnp.diag(self.gram)[None]

    def descend(self, x: jax.Array) -> jax.Array:
        own = self.rows.spec
        sweep = self.rows.devices.each(coordinate_sweep, (COPIED, own, own), own)
        return sweep(self.gram, self.pull - self.push, x)

    def before(self, middle: jax.Array) -> "SharedQuadratic":
        """The same loss, as a function of U where the variables are U S, which have no push."""
        return SharedQuadratic(self.rows, middle @ self.gram @ middle.T, self.pull @ middle.T)


class Filled(NamedTuple):
    """Every cell counts, and those that are not stored are zeros.

    Attributes:
        matrix: X, sparse or dense.
        frozen: V1.
        frozen_pull: X V1, which never changes.
        energy: the sum of X's squares.
        noise, frozen_unit: the units of the two penalties.
    """

    layout: Layout
    matrix: Any
    frozen: Any
    frozen_pull: Any
    energy: Any
    noise: Any
    frozen_unit: Any

    @classmethod
    def of(
        cls,
        matrix: Any,
        frozen: np.ndarray,
        noise: Any,
        frozen_unit: Any = None,
        layout: Layout | None = None,
    ) -> "Filled":
        """From a SciPy or NumPy matrix. V1's unit is by default its columns' mean square."""
        layout, is_sparse = layout or Layout.plain(matrix.shape), sparse.issparse(matrix)
        energy = np.square(matrix.data if is_sparse else matrix).sum(dtype=np.float64)
        if frozen_unit is None:
            frozen_unit = np.square(frozen).sum(dtype=np.float64) / max(frozen.shape[1], 1)
        return cls(
            layout,
            SparseMatrix.from_scipy(matrix, layout) if is_sparse else jnp.float32(matrix),
            layout.columns.put(np.float32(frozen)),
            layout.rows.put(np.float32(matrix @ frozen)),
            *map(np.float32, (energy, noise, frozen_unit)),
        )

    @property
    def n_cells(self) -> Any:
        return jnp.float32(self.layout.rows.size) * self.layout.columns.size

    def for_tastes(self, config: FactorizationConfig, params: Params) -> SharedQuadratic:
        pull = jnp.hstack([self.frozen_pull, _times(self.matrix, params.free)])
        return SharedQuadratic(self.layout.rows, self._column_gram(config, params), pull)

    def for_free(self, config: FactorizationConfig, params: Params) -> SharedQuadratic:
        explained, rest = _blocks(params.tastes, self.frozen)
        is_alone = not explained.size or fits_blocks_apart(config)
        push = 0.0 if is_alone else self.frozen @ (explained.T @ rest)
        ridge = config.regularization * self.noise * jnp.eye(rest.shape[1], dtype=rest.dtype)
        gram = rest.T @ rest + ridge
        return SharedQuadratic(self.layout.columns, gram, self.matrix.T @ rest, push)

    def loss(self, config: FactorizationConfig, params: Params) -> jax.Array:
        """The objective, from products that a sweep has already made."""
        tastes = params.tastes
        explained, rest = _blocks(tastes, self.frozen)
        agreement = jnp.sum(explained * self.frozen_pull)
        agreement += jnp.sum(_times(self.matrix.T, rest) * params.free)
        gram, n_frozen = self._column_gram(config, params), explained.shape[1]
        size = jnp.sum((rest.T @ rest) * gram[n_frozen:, n_frozen:])
        size += jnp.sum(explained * (explained @ gram[:n_frozen, :n_frozen]))
        if not fits_blocks_apart(config):
            size += 2 * jnp.sum(rest * (explained @ gram[:n_frozen, n_frozen:]))
        size += config.regularization * self.noise * jnp.sum(params.free**2)
        return (1 + fits_blocks_apart(config)) * self.energy - 2 * agreement + size

    def objective(self, config: FactorizationConfig, params: Params) -> jax.Array:
        """The same value through `frobenius_loss`, to differentiate."""

        def error_of(part: Any, tastes: jax.Array, blocks: Any) -> jax.Array:
            free, frozen = blocks
            target = part.to_jax(len(free)) if isinstance(part, Rows) else part
            if not fits_blocks_apart(config):
                return frobenius_loss(target, tastes, None, free, frozen)
            explained, rest = _blocks(tastes, frozen)
            error = frobenius_loss(target, explained, None, None, frozen)
            return error + frobenius_loss(target, rest, None, free)

        cells = self.matrix.by_row if isinstance(self.matrix, SparseMatrix) else self.matrix
        tastes, blocks = params.tastes, (params.free, self.frozen)
        error = self.layout.over_cells(error_of, cells, tastes, blocks, gives="sum")
        penalty = jnp.sum(tastes**2, 0) @ self._ridges(config)
        return error + penalty + config.regularization * self.noise * jnp.sum(params.free**2)

    def _ridges(self, config: FactorizationConfig) -> jax.Array:
        frozen = jnp.full(self.frozen.shape[1], _frozen_ridge(config) * self.frozen_unit)
        return jnp.hstack([frozen, jnp.full(config.n_free, config.regularization * self.noise)])

    def _column_gram(self, config: FactorizationConfig, params: Params) -> jax.Array:
        blocks = self.frozen, params.free
        if fits_blocks_apart(config):
            gram = jax.scipy.linalg.block_diag(*(block.T @ block for block in blocks))
        else:
            gram = jnp.hstack(blocks).T @ jnp.hstack(blocks)
        return gram + jnp.diag(self._ridges(config))


class RowQuadratic(NamedTuple):
    """A quadratic in which each row's H comes from its own cells, and is never formed."""

    cells: Cells
    other: jax.Array
    ridges: jax.Array
    pull: jax.Array
    push: jax.Array | float = 0.0
    middle: jax.Array | None = None

    def curve(self, x: jax.Array) -> jax.Array:
        x = _through(x, self.middle)
        curved = self.cells.holding(self.cells.product(x, self.other)) @ self.other
        curved += self.ridges * x
        return curved if self.middle is None else curved @ self.middle.T

    def diagonal(self) -> jax.Array:
        other, ridges = self.other, self.ridges
        if self.middle is not None:
            other, ridges = other @ self.middle.T, ridges @ self.middle.T**2
        return self.cells.holding(jnp.ones_like(self.cells.values)) @ other**2 + ridges

    def descend(self, x: jax.Array) -> jax.Array:
        return line_steps(self, x, 2)

    def before(self, middle: jax.Array) -> "RowQuadratic":
        """The same loss, as a function of U where the variables are U S, which have no push."""
        return self._replace(pull=self.pull @ middle.T, middle=middle)


class Observed(NamedTuple):
    """Only the stored cells count, and biases may take their part of them."""

    by_row: Cells
    by_column: Cells
    frozen: Any

    @property
    def layout(self) -> Layout:
        return self.by_row.matrix.layout

    @property
    def n_cells(self) -> Any:
        return self.by_row.counts.sum()

    @property
    def energy(self) -> jax.Array:
        return jnp.sum(self.by_row.values**2)

    def for_tastes(self, config: FactorizationConfig, params: Params) -> RowQuadratic:
        cells, other = self.by_row, jnp.hstack([self.frozen, params.free])
        pull = cells.holding(cells.less_biases(params.row_biases, params.column_biases)) @ other
        return RowQuadratic(cells, other, self._ridges(config), pull)

    def for_free(self, config: FactorizationConfig, params: Params) -> RowQuadratic:
        cells, (explained, rest) = self.by_column, _blocks(params.tastes, self.frozen)
        pull = cells.holding(cells.less_biases(params.column_biases, params.row_biases)) @ rest
        push = (
            cells.holding(cells.product(self.frozen, explained)) @ rest if explained.size else 0.0
        )
        ridges = config.regularization * cells.units[:, None]
        return RowQuadratic(cells, rest, ridges, pull, push)

    def best_row_biases(self, config: FactorizationConfig, params: Params) -> jax.Array:
        sides = params.tastes, jnp.hstack([self.frozen, params.free])
        return _best_biases(config, self.by_row, *sides, params.column_biases)

    def best_column_biases(self, config: FactorizationConfig, params: Params) -> jax.Array:
        sides = jnp.hstack([self.frozen, params.free]), params.tastes
        return _best_biases(config, self.by_column, *sides, params.row_biases)

    def objective(self, config: FactorizationConfig, params: Params) -> jax.Array:
        cells, tastes, biases = self.by_row, params.tastes, params[3:]

        def error_of(part: Rows, tastes: jax.Array, blocks: Any) -> jax.Array:
            target = part.to_jax(len(blocks[0]))
            return frobenius_loss(target, tastes, None, *blocks, unobserved_weight=0)

        left, blocks = cells.holding(cells.less_biases(*biases)), (params.free, self.frozen)
        error = self.layout.over_cells(error_of, left.by_row, tastes, blocks, gives="sum")
        penalty = jnp.sum(self._ridges(config) * tastes**2)
        penalty += config.regularization * self.by_column.units @ jnp.sum(params.free**2, 1)
        sizes = sum(jnp.sum(each**2) for each in biases if each is not None)
        return error + penalty + config.bias_regularization * sizes

    def loss(self, config: FactorizationConfig, params: Params) -> jax.Array:
        """With no shortcut to take, it is the objective itself."""
        return self.objective(config, params)

    def _ridges(self, config: FactorizationConfig) -> jax.Array:
        is_frozen = jnp.arange(self.frozen.shape[1] + config.n_free) < self.frozen.shape[1]
        free = config.regularization * self.by_row.units
        return jnp.where(is_frozen[None], _frozen_ridge(config), free[:, None])


Problem = Filled | Observed


def fits_blocks_apart(config: FactorizationConfig) -> bool:
    return isinstance(config, PENMTF) and (config.blocks, config.target) == ("separate", "ranking")


def _best_biases(
    config: FactorizationConfig, cells: Cells, own: jax.Array, other: jax.Array, other_biases: Any
) -> jax.Array:
    left = cells.less_biases(jnp.zeros_like(cells.units), other_biases) - cells.product(own, other)
    return cells.shrunk_means(left, config.bias_regularization)


def _frozen_ridge(config: FactorizationConfig) -> float:
    return config.prior_regularization if isinstance(config, PriorConfig) else 0.0


def _blocks(tastes: jax.Array, frozen: jax.Array) -> tuple[jax.Array, jax.Array]:
    return tastes[:, : frozen.shape[1]], tastes[:, frozen.shape[1] :]


def _through(x: jax.Array, middle: jax.Array | None) -> jax.Array:
    return x if middle is None else x @ middle


def _times(matrix: Any, block: jax.Array) -> jax.Array:
    """The sparse product cannot take a block with no columns."""
    return matrix @ block if block.size else jnp.zeros((matrix.shape[0], 0), block.dtype)
