"""ALS for implicit feedback. It minimises

    sum over all u, i of (1 + e_ui) (seen_ui - p_u . q_i)^2  +  penalty (|P|^2 + |Q|^2)

where the extra weight e_ui is in proportion to the interest. Unseen cells cost only a Gram matrix.
All rows of a side take a few conjugate-gradient steps together. They do so in the Gram matrix's
eigenbasis, where each row's system is nearly diagonal, so that its diagonal preconditions it well.
"""

import functools
import math
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from scipy import sparse

from jaxrec.data.feedback import Feedback
from jaxrec.data.signals import read_interest
from jaxrec.methods.baselines.config import ALS
from jaxrec.methods.baselines.interest import typical
from jaxrec.methods.protocol import Extras, register_configs
from jaxrec.ops.budget import require_fit
from jaxrec.ops.history import cut_rows
from jaxrec.ops.padding import pad_to, round_work
from jaxrec.ops.scorers import EXACT, Factors
from jaxrec.ops.sparse import Rows
from jaxrec.ops.weighting import noise_edge

register_configs(ALS)

# Conjugate-gradient steps, and how far to go as a share of their way. Going past the best point for
# the other side's present factors anticipates their next move, and saves a third of the epochs.
_IN_TRAINING = 2, 1.3
_IN_FOLDING_IN = 30, 1.0
_RUNS_AT_ONCE = 2**15
_LANES = 32
# How many arrays of the factors' size an epoch holds at once.
_COPIES = 8


class Side(NamedTuple):
    """The seen pairs by user, or by item. Sizes are rounded up with empty rows and zeros.

    Attributes:
        interest: the matrix.
        owners: the row of each run of entries. Runs have one length, which makes products quick.
    """

    interest: Rows
    owners: jax.Array

    @classmethod
    def of(cls, interest: sparse.csr_array) -> "Side":
        owners, columns, values = cut_rows(interest)
        starts = np.searchsorted(owners, np.arange(round_work(interest.shape[0]) + 1))
        room = round_work(len(owners))
        entries = (pad_to(table, room).ravel() for table in (values, columns))
        rows = Rows(*jax.device_put((*entries, np.int32(starts * values.shape[1]))))
        return cls(rows, jax.device_put(pad_to(owners, room)))

    @property
    def n_rows(self) -> int:
        return len(self.interest.starts) - 1

    def times(self, values: jax.Array, dense: jax.Array) -> jax.Array:
        """The product of the matrix that has these values at the entries."""
        return self.interest._replace(values=values.ravel()) @ dense

    def scores(self, factors: jax.Array, fixed: jax.Array) -> jax.Array:
        """`factors @ fixed.T` at the entries, as `[runs, length]`."""

        def score(batch: tuple[jax.Array, jax.Array]) -> jax.Array:
            return _fused_sum(factors[batch[0]][:, None] * fixed[batch[1]])

        factors, fixed = _in_whole_lanes(factors), _in_whole_lanes(fixed)
        owners = self.owners.reshape(-1, math.gcd(len(self.owners), _RUNS_AT_ONCE))
        columns = self.interest.columns.reshape(*owners.shape, -1)
        return jax.lax.map(score, (owners, columns)).reshape(owners.size, -1)


class Units(NamedTuple):
    """The scales of this data: of `confidence`, and of the noise in seen and in interest."""

    confidence: Any
    noise: Any
    extra_noise: Any

    @classmethod
    def of(cls, interest: sparse.csr_array) -> "Units":
        sparsity = interest.shape[0] * interest.shape[1] / max(interest.nnz, 1)
        noise, size = noise_edge(interest.data, interest.shape), typical(interest)
        return cls(*np.array([sparsity**0.5 / size, noise / size, noise], np.float32))

    def weights(self, config: ALS) -> tuple[Any, Any]:
        """The extra weight for each unit of interest, and the penalty."""
        alpha = config.confidence * self.confidence
        return alpha, config.regularization * (self.noise + alpha * self.extra_noise)


class Data(NamedTuple):
    """Training arrays. `shape` holds the numbers of users and items before rounding."""

    users: Side
    items: Side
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
    interest = read_interest(feedback)
    sides = Side.of(interest), Side.of(interest.T.tocsr())
    return Data(*sides, Units.of(interest), np.array(interest.shape))


def init(config: ALS, data: Data, key: jax.Array, optimizer: Any = None) -> State:
    """Random factors for the items. The users are solved for first."""
    noise = jax.random.uniform(key, (data.items.n_rows, config.rank), jnp.float32, -0.3, 0.3)
    real = jnp.arange(len(noise)) < data.shape[1]
    return State(jnp.zeros((data.users.n_rows, config.rank), jnp.float32), noise * real[:, None])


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
    factors = Factors(*jax.device_put((users, items, np.zeros(len(items), np.float32))))
    return factors, data.units._asdict()


def fold_in(
    config: ALS, scorer: Factors, extras: Extras, history: Feedback
) -> tuple[Factors, Extras]:
    """Solves for the new users, with the items held still."""
    side, weights = Side.of(read_interest(history)), Units(**extras).weights(config)
    start = np.zeros((side.n_rows, config.rank), np.float32)
    users, _ = _improve(start, scorer.item_factors, side, *weights, *_IN_FOLDING_IN)
    return scorer._replace(user_factors=users[: len(history.users)]), extras


@functools.partial(jax.jit, static_argnames="steps")
def _improve(
    factors: jax.Array,
    fixed: jax.Array,
    side: Side,
    alpha: Any,
    penalty: Any,
    steps: int,
    stride: float,
) -> tuple[jax.Array, jax.Array]:
    """Better factors for this side's rows, given the other side's, and the loss that they reach."""
    spectrum, basis = jnp.linalg.eigh(jnp.matmul(fixed.T, fixed, precision=EXACT))
    factors, fixed = (jnp.matmul(table, basis, precision=EXACT) for table in (factors, fixed))
    ridge = jnp.maximum(spectrum, 0)[None] + penalty
    interest = side.interest.values.reshape(len(side.owners), -1)
    extra, seen = alpha * interest, interest > 0
    diagonal = ridge + side.times(extra, fixed**2)

    def descend(_: int, carry: tuple[jax.Array, ...]) -> tuple[jax.Array, ...]:
        factors, scores, direction, last_size = carry
        residual = side.times(seen + extra * (1 - scores), fixed) - ridge * factors
        size = jnp.sum(residual**2 / diagonal, 1, keepdims=True)
        direction = residual / diagonal + _ratio(size, last_size) * direction
        changes = side.scores(direction, fixed)
        curvature = jnp.sum(ridge * direction**2, 1, keepdims=True)
        curvature = curvature.at[side.owners].add(jnp.sum(extra * changes**2, 1, keepdims=True))
        length = _ratio(jnp.sum(residual * direction, 1, keepdims=True), curvature)
        return factors + length * direction, scores + length[side.owners] * changes, direction, size

    zeros = jnp.zeros_like(factors)
    start = factors, side.scores(factors, fixed), zeros, zeros[:, :1]
    end = jax.lax.fori_loop(0, steps, descend, start)
    factors, scores = (start[n] + stride * (end[n] - start[n]) for n in range(2))
    on_seen = jnp.sum((seen + extra) * (1 - scores) ** 2 - seen * scores**2)
    loss = on_seen + jnp.sum(ridge * factors**2) + penalty * jnp.sum(spectrum)
    return jnp.matmul(factors, basis.T, precision=EXACT), loss


def _ratio(above: jax.Array, below: jax.Array) -> jax.Array:
    """0 for a row that has nothing left to do."""
    return jnp.where(below > 1e-30, above / below, 0)


def _in_whole_lanes(table: jax.Array) -> jax.Array:
    return jnp.pad(table, [(0, 0), (0, -table.shape[1] % min(table.shape[1], _LANES))])


def _fused_sum(terms: jax.Array) -> jax.Array:
    """`terms.sum(-1)`, in a form that XLA runs in one loop with the gathers that make the terms.

    It would store the terms of a longer sum, and of a plain one, which is ten times slower. So the
    terms are first added in lanes, and the sum has a rounding to float32 that changes nothing.
    """

    def add(total: jax.Array, term: jax.Array) -> jax.Array:
        return total + jax.lax.reduce_precision(term, exponent_bits=8, mantissa_bits=23)

    lanes = sum(terms[..., n : n + _LANES] for n in range(0, terms.shape[-1], _LANES))
    return jax.lax.reduce(lanes, np.float32(0), add, (terms.ndim - 1,))
