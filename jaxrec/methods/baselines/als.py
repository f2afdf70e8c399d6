"""ALS for implicit feedback. It minimises

    sum over all u, i of (1 + e_ui) (seen_ui - p_u . q_i)^2  +  penalty (|P|^2 + |Q|^2)

where the extra weight e_ui is in proportion to the interest. Unseen cells cost only a Gram matrix.
The rows of a block take a few conjugate-gradient steps together. They do so in the Gram matrix's
eigenbasis, where each row's system is nearly diagonal, and a guessed diagonal preconditions it.
"""

import functools
from concurrent.futures import ThreadPoolExecutor
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from scipy import sparse

from jaxrec.data.feedback import Feedback
from jaxrec.data.signals import read_interest
from jaxrec.methods.baselines.blocks import Block, Blocks, in_whole_lanes
from jaxrec.methods.baselines.config import ALS
from jaxrec.methods.baselines.interest import occupied_shape, typical
from jaxrec.methods.protocol import Extras, register_configs
from jaxrec.ops.budget import require_fit
from jaxrec.ops.padding import pad_to, round_work
from jaxrec.ops.scorers import EXACT, Factors, rows_or_zeros
from jaxrec.ops.weighting import noise_edge

register_configs(ALS)

# Conjugate-gradient steps, and how far to go as a share of their way. Going past the best point for
# the other side's present factors anticipates their next move, and saves a third of the epochs.
_IN_TRAINING = 2, 1.3
_IN_FOLDING_IN = 30, 1.0
# How many arrays of the factors' size an epoch holds at once.
_COPIES = 4


class Units(NamedTuple):
    """The scales of this data: of `confidence`, and of the noise in seen and in interest."""

    confidence: Any
    noise: Any
    extra_noise: Any

    @classmethod
    def of(cls, interest: sparse.csr_array) -> "Units":
        shape = occupied_shape(interest)
        sparsity = shape[0] * shape[1] / max(interest.nnz, 1)
        noise, size = noise_edge(interest.data, shape), typical(interest)
        return cls(*np.array([sparsity**0.5 / size, noise / size, noise], np.float32))

    def weights(self, config: ALS) -> tuple[Any, Any]:
        """The extra weight for each unit of interest, and the penalty."""
        alpha = config.confidence * self.confidence
        return alpha, config.regularization * (self.noise + alpha * self.extra_noise)


class Data(NamedTuple):
    """Training arrays. `shape` holds the numbers of users and items before rounding."""

    users: Blocks
    items: Blocks
    units: Units
    shape: np.ndarray


class State(NamedTuple):
    """The factors, with rows of zeros added."""

    user_factors: jax.Array
    item_factors: jax.Array


def prepare(config: ALS, feedback: Feedback) -> Data:
    n_users, n_items = feedback.shape
    require_fit(
        f"als at rank {config.rank} on {n_users:,} users and {n_items:,} items",
        4 * _COPIES * config.rank * (n_users + n_items),
        config.max_bytes,
        "Lower rank, use item_knn",
    )
    interest = read_interest(feedback, config.use_dislikes)
    with ThreadPoolExecutor(1) as pool:
        items = pool.submit(lambda: Blocks.of(interest.T.tocsr()))
        users, units = Blocks.of(interest), Units.of(interest)
    return Data(users, items.result(), units, np.array(interest.shape))


def init(config: ALS, data: Data, key: jax.Array, optimizer: Any = None) -> State:
    """Random factors for the items. The users are solved for first."""
    n_users, n_items = len(data.items.column_shares), len(data.users.column_shares)
    noise = jax.random.uniform(key, (n_items, config.rank), jnp.float32, -0.3, 0.3)
    real = jnp.arange(n_items) < data.shape[1]
    return State(jnp.zeros((n_users, config.rank), jnp.float32), noise * real[:, None])


def start_from(config: ALS, state: State, data: Data, scorer: Factors, extras: Extras) -> State:
    """A model's factors for the users and items that it knows, which come first.

    New items start from zero, as new users do, so that they do not disturb the first solve.
    """
    known = jax.device_get((scorer.user_factors, scorer.item_factors))
    return State(*jax.device_put(list(map(pad_to, known, map(len, state)))))


def step(
    config: ALS, state: State, data: Data, key: jax.Array, optimizer: Any = None
) -> tuple[State, dict[str, jax.Array]]:
    """Improves the users and then the items."""
    weights = data.units.weights(config)
    users, _ = _improve(state.user_factors, state.item_factors, data.users, *weights, *_IN_TRAINING)
    items, loss = _improve(state.item_factors, users, data.items, *weights, *_IN_TRAINING)
    return State(users, items), {"loss": loss}


def finish(config: ALS, state: State, data: Data) -> tuple[Factors, Extras]:
    users, items = (np.asarray(table)[:size] for table, size in zip(state, data.shape, strict=True))
    return Factors(users, items, np.zeros(len(items), np.float32)), data.units._asdict()


def fold_in(
    config: ALS, scorer: Factors, extras: Extras, history: Feedback
) -> tuple[Factors, Extras]:
    """Solves for the new users, with the items held still."""
    side, weights = (
        Blocks.of(read_interest(history, config.use_dislikes)),
        Units(**extras).weights(config),
    )
    start = np.zeros((round_work(len(history.users)), config.rank), np.float32)
    users, _ = _improve(start, scorer.item_factors, side, *weights, *_IN_FOLDING_IN)
    return scorer._replace(user_factors=np.asarray(users)[: len(history.users)]), extras


@functools.partial(jax.jit, static_argnames="steps")
def _improve(
    factors: jax.Array,
    fixed: jax.Array,
    side: Blocks,
    alpha: Any,
    penalty: Any,
    steps: int,
    stride: float,
) -> tuple[jax.Array, jax.Array]:
    """Better factors for this side's rows, given the other side's, and the loss that they reach."""
    spectrum, basis = jnp.linalg.eigh(jnp.matmul(fixed.T, fixed, precision=EXACT))
    basis, ridge = in_whole_lanes(basis), in_whole_lanes(jnp.maximum(spectrum, 0)[None]) + penalty
    fixed = jnp.matmul(fixed, basis, precision=EXACT)
    squares = jnp.sum(side.column_shares[: len(fixed), None] * fixed**2, 0, keepdims=True)
    system = _System(fixed, squares, ridge, alpha)

    def improve_block(number: jax.Array, carry: tuple[jax.Array, Any]) -> tuple[jax.Array, Any]:
        (factors, total), block = carry, side.block(number)
        rows = jnp.matmul(rows_or_zeros(factors, block.rows), basis, precision=EXACT)
        rows, loss = _descend(rows, block, system, steps, stride)
        rows = jnp.matmul(rows, basis.T, precision=EXACT)
        return factors.at[block.rows].set(rows, mode="drop"), total + loss

    return jax.lax.fori_loop(0, side.count, improve_block, (factors, penalty * jnp.sum(spectrum)))


class _System(NamedTuple):
    """What all rows' equations share, in the eigenbasis. `squares` is the mean of `fixed**2`."""

    fixed: jax.Array
    squares: jax.Array
    ridge: jax.Array
    alpha: Any


def _descend(
    factors: jax.Array, block: Block, system: _System, steps: int, stride: float
) -> tuple[jax.Array, jax.Array]:
    fixed, squares, ridge, alpha = system
    extra, seen = alpha * block.values, block.values > 0
    diagonal = ridge + block.row_sums(extra) * squares

    def advance(_: int, carry: tuple[jax.Array, ...]) -> tuple[jax.Array, ...]:
        factors, scores, direction, last_size = carry
        residual = block.times(seen + extra * (1 - scores), fixed) - ridge * factors
        size = jnp.sum(residual**2 / diagonal, 1, keepdims=True)
        direction = residual / diagonal + _ratio(size, last_size) * direction
        changes = block.scores(direction, fixed)
        curvature = jnp.sum(ridge * direction**2, 1, keepdims=True)
        curvature += block.row_sums(extra * changes**2)
        length = _ratio(jnp.sum(residual * direction, 1, keepdims=True), curvature)
        return (
            factors + length * direction,
            scores + length[block.owners] * changes,
            direction,
            size,
        )

    zeros = jnp.zeros_like(factors)
    start = factors, block.scores(factors, fixed), zeros, zeros[:, :1]
    end = jax.lax.fori_loop(0, steps, advance, start)
    factors, scores = (start[n] + stride * (end[n] - start[n]) for n in range(2))
    on_seen = jnp.sum((seen + extra) * (1 - scores) ** 2 - seen * scores**2)
    return factors, on_seen + jnp.sum(ridge * factors**2)


def _ratio(above: jax.Array, below: jax.Array) -> jax.Array:
    """0 for a row that has nothing left to do."""
    return jnp.where(below > 1e-30, above / below, 0)
