"""ALS for implicit feedback. It minimises

    sum over all u, i of (1 + e_ui) (seen_ui - p_u . q_i)^2  +  penalty (|P|^2 + |Q|^2)

where the extra weight e_ui is in proportion to the interest. Unseen cells cost only a Gram matrix.
The rows of a tile take a few conjugate-gradient steps together. They do so in the Gram matrix's
eigenbasis, where each row's system is nearly diagonal, and a guessed diagonal preconditions it.
"""

import dataclasses
import functools
from concurrent.futures import ThreadPoolExecutor
from typing import NamedTuple, Self

import jax
import jax.numpy as jnp
import numpy as np
from jax.sharding import Mesh
from jax.typing import ArrayLike
from scipy import sparse

from jaxrec.data.feedback import Feedback
from jaxrec.linalg.weighted import WeightedMatrix
from jaxrec.memory import require_fit
from jaxrec.methods.base import Iterative, Losses, Optimizer, register_config
from jaxrec.methods.baselines.config import ALS
from jaxrec.methods.baselines.tiles import Tile, Tiles, in_whole_lanes
from jaxrec.methods.blocks import Blocks, FactorBlock
from jaxrec.padding import pad_to, round_work
from jaxrec.retrieval.rankers import rows_or_zeros
from jaxrec.sharding import on_cpu

register_config(ALS)

# Conjugate-gradient steps, and how far to go as a share of their way. Going past the best point for
# the other side's present factors anticipates their next move, and saves a third of the epochs.
_IN_TRAINING = 2, 1.3
_IN_FOLDING_IN = 30, 1.0
# How many arrays of the factors' size an epoch holds at once.
_COPIES = 4


class Scales(NamedTuple):
    """What the settings are multiplied by, so that they carry over between data sets.

    Attributes:
        confidence: 1 / (the typical interest x the root of the density).
        seen_noise, interest_noise: the noise level of the matrix of ones, and of the interest.
    """

    confidence: np.float32
    seen_noise: np.float32
    interest_noise: np.float32

    @classmethod
    def of(cls, interest: sparse.csr_array) -> "Scales":
        weighted = WeightedMatrix.of(interest)
        sparsity = np.prod(weighted.occupied_shape, dtype=float) / max(interest.nnz, 1)
        noise, size = weighted.noise, weighted.typical_entry
        return cls(*np.array([sparsity**0.5 / size, noise / size, noise], np.float32))

    def weights(self, config: ALS) -> tuple[ArrayLike, ArrayLike]:
        """The extra weight for each unit of interest, and the penalty."""
        alpha = config.confidence * self.confidence
        return alpha, config.regularization * (self.seen_noise + alpha * self.interest_noise)


@dataclasses.dataclass(frozen=True, eq=False, kw_only=True)
class Alternated(FactorBlock):
    """The factors of ALS, with the scales by which new users are solved for."""

    scales: Scales

    def fold_in(self, config: ALS, history: Feedback) -> Self:
        side = Tiles.of(history.signals.interest(config.use_dislikes))
        start = np.zeros((round_work(len(history.users)), config.rank), np.float32)
        weights = self.scales.weights(config)
        users, _ = _improve(start, self.item_factors, side, *weights, *_IN_FOLDING_IN)
        return dataclasses.replace(self, user_factors=np.asarray(users)[: len(history.users)])


class Data(NamedTuple):
    """Training arrays. `shape` holds the numbers of users and items before rounding."""

    users: Tiles
    items: Tiles
    scales: Scales
    shape: np.ndarray


class State(NamedTuple):
    """The factors, with rows of zeros added."""

    user_factors: jax.Array
    item_factors: jax.Array


def prepare(config: ALS, feedback: Feedback, mesh: Mesh | None = None) -> Data:
    """Cuts the interest into tiles, by user and by item."""
    n_users, n_items = feedback.shape
    require_fit(
        f"als at rank {config.rank} on {n_users:,} users and {n_items:,} items",
        4 * _COPIES * config.rank * (n_users + n_items),
        config.max_bytes,
        "Lower rank, use item_knn",
    )
    interest = feedback.signals.interest(config.use_dislikes)
    with ThreadPoolExecutor(1) as pool:
        items = pool.submit(lambda: Tiles.of(interest.T.tocsr()))
        users, scales = Tiles.of(interest), Scales.of(interest)
    return Data(users, items.result(), scales, np.array(interest.shape))


def init(config: ALS, data: Data, key: jax.Array, optimizer: Optimizer = None) -> State:
    """Random factors for the items. The users are solved for first."""
    n_users, n_items = len(data.items.column_shares), len(data.users.column_shares)
    noise = jax.random.uniform(key, (n_items, config.rank), jnp.float32, -0.3, 0.3)
    real = jnp.arange(n_items) < data.shape[1]
    return State(jnp.zeros((n_users, config.rank), jnp.float32), noise * real[:, None])


def start_from(config: ALS, state: State, data: Data, scorer: Blocks) -> State:
    """A model's factors for the users and items that it knows, which come first.

    New items start from zero, as new users do, so that they do not disturb the first solve.
    """
    known = scorer.user_factors, scorer.item_factors
    return State(*jax.device_put(list(map(pad_to, known, map(len, state)))))


def step(
    config: ALS, state: State, data: Data, key: jax.Array, optimizer: Optimizer = None
) -> tuple[State, Losses]:
    """Improves the users and then the items."""
    weights = data.scales.weights(config)
    users, _ = _improve(state.user_factors, state.item_factors, data.users, *weights, *_IN_TRAINING)
    items, loss = _improve(state.item_factors, users, data.items, *weights, *_IN_TRAINING)
    return State(users, items), {"loss": loss}


def finish(config: ALS, state: State, data: Data) -> Blocks:
    """The factors without their padding."""
    users, items = (np.asarray(table)[:size] for table, size in zip(state, data.shape, strict=True))
    return Blocks({"factors": Alternated.unbiased(users, items, scales=data.scales)})


@functools.partial(jax.jit, static_argnames="steps")
def _improve(
    factors: jax.Array,
    fixed: jax.Array,
    side: Tiles,
    alpha: ArrayLike,
    penalty: ArrayLike,
    steps: int,
    stride: float,
) -> tuple[jax.Array, jax.Array]:
    """Better factors for this side's rows, given the other side's, and the loss that they reach."""
    spectrum, basis = jnp.linalg.eigh(jnp.matmul(fixed.T, fixed, precision="highest"))
    basis, ridge = in_whole_lanes(basis), in_whole_lanes(jnp.maximum(spectrum, 0)[None]) + penalty
    fixed = jnp.matmul(fixed, basis, precision="highest")
    squares = jnp.sum(side.column_shares[: len(fixed), None] * fixed**2, 0, keepdims=True)
    system = _System(fixed, squares, ridge, jnp.asarray(alpha))

    def improve_tile(
        number: jax.Array, carry: tuple[jax.Array, jax.Array]
    ) -> tuple[jax.Array, jax.Array]:
        (factors, total), tile = carry, side.tile(number)
        rows = jnp.matmul(rows_or_zeros(factors, tile.rows), basis, precision="highest")
        rows, loss = _descend(rows, tile, system, steps, stride)
        rows = jnp.matmul(rows, basis.T, precision="highest")
        return factors.at[tile.rows].set(rows, mode="drop"), total + loss

    n_tiles = side.n_real if on_cpu() else len(side.stack.rows)
    return jax.lax.fori_loop(0, n_tiles, improve_tile, (factors, penalty * jnp.sum(spectrum)))


class _System(NamedTuple):
    """What all rows' equations share, in the eigenbasis. `squares` is the mean of `fixed**2`."""

    fixed: jax.Array
    squares: jax.Array
    ridge: jax.Array
    alpha: jax.Array


def _descend(
    factors: jax.Array, tile: Tile, system: _System, steps: int, stride: float
) -> tuple[jax.Array, jax.Array]:
    fixed, squares, ridge, alpha = system
    extra, seen = alpha * tile.values, tile.values > 0
    diagonal = ridge + tile.row_sums(extra) * squares

    def advance(_: int, carry: tuple[jax.Array, ...]) -> tuple[jax.Array, ...]:
        factors, scores, direction, last_size = carry
        residual = tile.times(seen + extra * (1 - scores), fixed) - ridge * factors
        size = jnp.sum(residual**2 / diagonal, 1, keepdims=True)
        direction = residual / diagonal + _ratio(size, last_size) * direction
        changes = tile.scores(direction, fixed)
        curvature = jnp.sum(ridge * direction**2, 1, keepdims=True)
        curvature += tile.row_sums(extra * changes**2)
        length = _ratio(jnp.sum(residual * direction, 1, keepdims=True), curvature)
        return (
            factors + length * direction,
            scores + length[tile.owners] * changes,
            direction,
            size,
        )

    zeros = jnp.zeros_like(factors)
    start = factors, tile.scores(factors, fixed), zeros, zeros[:, :1]
    end = jax.lax.fori_loop(0, steps, advance, start)
    factors, scores = (start[n] + stride * (end[n] - start[n]) for n in range(2))
    on_seen = jnp.sum((seen + extra) * (1 - scores) ** 2 - seen * scores**2)
    return factors, on_seen + jnp.sum(ridge * factors**2)


def _ratio(above: jax.Array, below: jax.Array) -> jax.Array:
    """A quotient that is 0 for a row that has nothing left to do."""
    return jnp.where(below > 1e-30, above / below, 0)


METHOD = Iterative(
    prepare=prepare,
    init=init,
    step=step,
    finish=finish,
    start_from=start_from,
    block_types=(Alternated,),
)
