"""The two objectives: a fit of every cell, and a fit of the observed ones.

    |W * (X - U S V')|^2  +  penalties on U S and on V2,        V = [V1, V2], with V1 frozen

Rows are users and columns are items, unless the prior is on the user side. The penalty falls on
U S as a whole, so that no scale can escape it by moving into S.
"""

from collections.abc import Callable
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from scipy import sparse

from jaxrec.linalg.sparse import Rows, SparseMatrix
from jaxrec.losses import frobenius_loss
from jaxrec.methods.base import register_config
from jaxrec.methods.nmtf.cells import Cells
from jaxrec.methods.nmtf.config import FENMTF, NMF, NMTF, PENMTF, FactorizationConfig, PriorConfig
from jaxrec.methods.nmtf.quadratics import RowQuadratic, SharedQuadratic
from jaxrec.sharding import REPLICATED, Axis, Layout

for _config in (NMF, NMTF, FENMTF, PENMTF):
    register_config(_config)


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
    row_biases: jax.Array | None = None
    column_biases: jax.Array | None = None

    @property
    def user_factors(self) -> jax.Array:
        """U S: each row's weight on each column of V."""
        return self.row_factors if self.middle is None else self.row_factors @ self.middle

    @classmethod
    def specs(cls, layout: Layout) -> "Params":
        """The `PartitionSpec` of each table."""
        rows, columns = (axis.spec for axis in layout)
        return cls._make((rows, REPLICATED, columns, rows, columns))

    def moved(self, move: Callable[[Axis, Any], Any], layout: Layout) -> "Params":
        """The tables, moved to the devices with `Axis.put`, or from them with `Axis.get`."""
        rows, columns = layout
        tables = zip((rows, None, columns, rows, columns), self, strict=True)
        return Params._make(t if t is None or axis is None else move(axis, t) for axis, t in tables)


class LowRank(NamedTuple):
    """left @ right.T, which is never formed, for products with tables of V's last columns.

    Attributes:
        meets: for each two columns of V, 1 if they fit X together, and 0 if apart.
    """

    left: jax.Array
    right: jax.Array
    meets: jax.Array

    @property
    def T(self) -> "LowRank":
        return LowRank(self.right, self.left, self.meets)

    def __matmul__(self, table: jax.Array) -> jax.Array:
        meets = self.meets[:, len(self.meets) - table.shape[1] :]
        return self.left @ (meets * (self.right.T @ table))


class Filled(NamedTuple):
    """The problem in which every cell counts, and those that are not stored are zeros.

    Attributes:
        matrix: X, sparse or dense.
        frozen: V1.
        frozen_sums: X V1, which never changes.
        energy: the sum of X's squares.
        free_unit, frozen_unit: the units of the two blocks' penalties.
    """

    layout: Layout
    matrix: SparseMatrix | jax.Array
    frozen: jax.Array
    frozen_sums: jax.Array
    energy: np.float32
    free_unit: np.float32
    frozen_unit: np.float32

    @classmethod
    def of(
        cls,
        matrix: sparse.csr_array | np.ndarray,
        frozen: np.ndarray,
        free_unit: float,
        frozen_unit: float | None = None,
        layout: Layout | None = None,
    ) -> "Filled":
        """The problem for a matrix on the host. V1's unit is by default a column's mean square."""
        layout, is_dense = layout or Layout.plain(matrix.shape), isinstance(matrix, np.ndarray)
        energy = np.square(matrix if is_dense else matrix.data).sum(dtype=np.float64)
        if frozen_unit is None:
            frozen_unit = np.square(frozen).sum(dtype=np.float64) / max(frozen.shape[1], 1)
        return cls(
            layout,
            jnp.float32(matrix) if is_dense else SparseMatrix.from_scipy(matrix, layout),
            layout.columns.put(np.float32(frozen)),
            layout.rows.put(np.float32(matrix @ frozen)),
            *map(np.float32, (energy, free_unit, frozen_unit)),
        )

    @property
    def n_cells(self) -> jax.Array:
        return jnp.float32(self.layout.rows.size) * self.layout.columns.size

    def target(self, params: Params) -> SparseMatrix | jax.Array:
        """X."""
        return self.matrix

    def fitted(self, config: FactorizationConfig, us: jax.Array, v: jax.Array) -> LowRank:
        """P = U S V'."""
        is_frozen = _is_frozen(config, self.frozen)
        meets = (is_frozen[:, None] == is_frozen[None]) | (not config.fits_blocks_apart)
        return LowRank(us, v, meets)

    def penalties(self, config: FactorizationConfig) -> tuple[jax.Array, jax.Array]:
        """The L2 penalty of each entry of U S and of V2, as arrays that broadcast to them."""
        free = jnp.full((1, 1), config.regularization * self.free_unit, jnp.float32)
        frozen = _frozen_penalty(config) * self.frozen_unit
        return jnp.where(_is_frozen(config, self.frozen)[None], frozen, free), free

    def objective(self, config: FactorizationConfig, params: Params) -> jax.Array:
        """The loss in its plain form, to differentiate."""

        def error_of(shard: Rows | jax.Array, us: jax.Array, v: tuple[jax.Array, ...]) -> jax.Array:
            free, frozen = v
            target = shard.to_jax(len(free)) if isinstance(shard, Rows) else shard
            if not config.fits_blocks_apart:
                return frobenius_loss(target, us, None, free, frozen)
            us1, us2 = _by_block(us, frozen)
            error = frobenius_loss(target, us1, None, None, frozen)
            return error + frobenius_loss(target, us2, None, free)

        cells = self.matrix.by_row if isinstance(self.matrix, SparseMatrix) else self.matrix
        us, v = params.user_factors, (params.free, self.frozen)
        error = self.layout.over_cells(error_of, cells, us, v, gives="sum")
        return error + _penalty(self.penalties(config), params)

    def loss(self, config: FactorizationConfig, params: Params) -> jax.Array:
        """The objective's value, from products that a sweep has already made."""
        (us1, us2), k1 = _by_block(params.user_factors, self.frozen), self.frozen.shape[1]
        agreement = jnp.sum(us1 * self.frozen_sums) + jnp.sum((self.matrix.T @ us2) * params.free)
        gram = self._column_gram(config, params)
        size = jnp.sum((us2.T @ us2) * gram[k1:, k1:]) + jnp.sum(us1 * (us1 @ gram[:k1, :k1]))
        if not config.fits_blocks_apart:
            size += 2 * jnp.sum(us2 * (us1 @ gram[:k1, k1:]))
        size += config.regularization * self.free_unit * jnp.sum(params.free**2)
        return (1 + config.fits_blocks_apart) * self.energy - 2 * agreement + size

    def in_user_factors(self, config: FactorizationConfig, params: Params) -> SharedQuadratic:
        """The loss as a function of U S."""
        linear = jnp.hstack([self.frozen_sums, self.matrix @ params.free])
        return SharedQuadratic(self.layout.rows, self._column_gram(config, params), linear)

    def in_free(self, config: FactorizationConfig, params: Params) -> SharedQuadratic:
        """The loss as a function of V2."""
        us1, us2 = _by_block(params.user_factors, self.frozen)
        linear = self.matrix.T @ us2
        if us1.size and not config.fits_blocks_apart:
            linear -= self.frozen @ (us1.T @ us2)
        penalty = self.penalties(config)[1] * jnp.eye(config.n_free, dtype=us2.dtype)
        return SharedQuadratic(self.layout.columns, us2.T @ us2 + penalty, linear)

    def _column_gram(self, config: FactorizationConfig, params: Params) -> jax.Array:
        blocks = self.frozen, params.free
        if config.fits_blocks_apart:
            gram = jax.scipy.linalg.block_diag(*(block.T @ block for block in blocks))
        else:
            gram = jnp.hstack(blocks).T @ jnp.hstack(blocks)
        return gram + jnp.diag(self.penalties(config)[0][0])


class Observed(NamedTuple):
    """The problem in which only the stored cells count, and biases may take their part of them."""

    by_row: Cells
    by_column: Cells
    frozen: jax.Array

    @property
    def layout(self) -> Layout:
        return self.by_row.layout

    @property
    def n_cells(self) -> jax.Array:
        return self.by_row.counts.sum()

    @property
    def energy(self) -> jax.Array:
        return jnp.sum(self.by_row.values**2)

    def target(self, params: Params) -> SparseMatrix:
        """W * X, less any biases."""
        biases = params.row_biases, params.column_biases
        return self._holding(
            self.by_row.less_biases(*biases), self.by_column.less_biases(*biases[::-1])
        )

    def fitted(self, config: FactorizationConfig, us: jax.Array, v: jax.Array) -> SparseMatrix:
        """W * P, for P = U S V'."""
        return self._holding(self.by_row.product(us, v), self.by_column.product(v, us))

    def penalties(self, config: FactorizationConfig) -> tuple[jax.Array, jax.Array]:
        """The L2 penalty of each entry of U S and of V2, as arrays that broadcast to them."""
        rows, columns = (config.regularization * c.units[:, None] for c in self[:2])
        is_frozen = _is_frozen(config, self.frozen)[None]
        return jnp.where(is_frozen, _frozen_penalty(config), rows), columns

    def objective(self, config: FactorizationConfig, params: Params) -> jax.Array:
        """The loss in its plain form, to differentiate."""

        def error_of(shard: Rows, us: jax.Array, v: tuple[jax.Array, jax.Array]) -> jax.Array:
            return frobenius_loss(shard.to_jax(len(v[0])), us, None, *v, unobserved_weight=0)

        us, v = params.user_factors, (params.free, self.frozen)
        error = self.layout.over_cells(error_of, self.target(params).by_row, us, v, gives="sum")
        biases = sum(jnp.sum(each**2) for each in params[3:] if each is not None)
        return (
            error + _penalty(self.penalties(config), params) + config.bias_regularization * biases
        )

    def loss(self, config: FactorizationConfig, params: Params) -> jax.Array:
        """The objective's value, to which there is no shortcut."""
        return self.objective(config, params)

    def in_user_factors(self, config: FactorizationConfig, params: Params) -> RowQuadratic:
        """The loss as a function of U S."""
        v = jnp.hstack([self.frozen, params.free])
        return RowQuadratic(self.by_row, v, self.penalties(config)[0], self.target(params) @ v)

    def in_free(self, config: FactorizationConfig, params: Params) -> RowQuadratic:
        """The loss as a function of V2."""
        cells, (us1, us2) = self.by_column, _by_block(params.user_factors, self.frozen)
        left = self.target(params).by_column.values
        left = left - cells.product(self.frozen, us1) if us1.size else left
        return RowQuadratic(cells, us2, self.penalties(config)[1], cells.holding(left) @ us2)

    def with_best_biases(self, config: FactorizationConfig, params: Params, side: str) -> Params:
        """Solves for the biases of the "row" or the "column" side, with all else held still."""
        sides = params.user_factors, jnp.hstack([self.frozen, params.free])
        cells, others = self.by_row, params.column_biases
        if side == "column":
            cells, others, sides = self.by_column, params.row_biases, sides[::-1]
        left = cells.less_biases(jnp.zeros_like(cells.units), others) - cells.product(*sides)
        best: Any = {f"{side}_biases": cells.shrunk_means(left, config.bias_regularization)}
        return params._replace(**best)

    def _holding(self, by_row: jax.Array, by_column: jax.Array) -> SparseMatrix:
        rows, columns = self.by_row.holding(by_row), self.by_column.holding(by_column)
        return SparseMatrix(rows.matrix, columns.matrix, self.layout)


Problem = Filled | Observed


def _penalty(penalties: tuple[jax.Array, jax.Array], params: Params) -> jax.Array:
    return jnp.sum(penalties[0] * params.user_factors**2) + jnp.sum(penalties[1] * params.free**2)


def _frozen_penalty(config: FactorizationConfig) -> float:
    return config.prior_regularization if isinstance(config, PriorConfig) else 0.0


def _is_frozen(config: FactorizationConfig, frozen: jax.Array) -> jax.Array:
    return jnp.arange(frozen.shape[1] + config.n_free) < frozen.shape[1]


def _by_block(us: jax.Array, frozen: jax.Array) -> tuple[jax.Array, jax.Array]:
    return us[:, : frozen.shape[1]], us[:, frozen.shape[1] :]
