"""Where the trained blocks start: from singular vectors, or from what a trained model knows."""

from typing import Any

import jax
import jax.numpy as jnp

from jaxrec.linalg.sparse import SparseMatrix
from jaxrec.linalg.weighted import DeviceMatrix
from jaxrec.methods.jpr.examples import Examples
from jaxrec.methods.jpr.objective import unit
from jaxrec.methods.jpr.optimizers import Params, Sides
from jaxrec.sharding import Axis, Layout

_POWER_ITERATIONS = 3


def singular_directions(interest: DeviceMatrix, users: jax.Array) -> tuple[jax.Array, jax.Array]:
    """Unit vectors from the leading singular subspaces of Du^-1/2 X Di^-1/2, given random ones."""
    of_users, of_items = interest.row_scales[:, None], interest.column_scales[:, None]

    def iterate(_: int, carry: tuple[jax.Array, jax.Array]) -> tuple[jax.Array, jax.Array]:
        items = of_items * (interest.scaled.T @ (of_users * carry[0]))
        values, vectors = jnp.linalg.eigh(jnp.matmul(items.T, items, precision="highest"))
        whitening = vectors * jax.lax.rsqrt(values.clip(0) + 1e-6 * values[-1] + 1e-30)[None]
        basis = jnp.matmul(items, whitening, precision="highest")
        return of_users * (interest.scaled @ (of_items * basis)), basis

    start = users, jnp.zeros((len(of_items), users.shape[1]), users.dtype)
    users, items = jax.lax.fori_loop(0, _POWER_ITERATIONS, iterate, start)
    return unit(users), unit(items)


def resumed(fresh: Params, known: Params, layout: Layout) -> Params:
    """Fresh tables, whose first rows are a trained model's."""
    return Params(*map(Axis.begin_with, (*layout, layout.columns), fresh, known))


def amid_neighbours(params: Params, n_known: tuple[int, int], interest: SparseMatrix) -> Params:
    """Moves new users to the mean of their items, and then new items to that of their users."""

    def placed(matrix: SparseMatrix, own: jax.Array, other: jax.Array, size: int) -> jax.Array:
        axis = matrix.layout.rows
        return axis.begin_with(_mean_directions(matrix, other), axis.get(own)[:size])

    users = placed(interest, params.user_factors, params.item_factors, n_known[0])
    items = placed(interest.T, params.item_factors, users, n_known[1])
    return Params(users, items, params.item_biases)


def warmed_up(state: Any, examples: Examples, n_known: tuple[int, int], per_visit: float) -> Any:
    """Gives known rows about the accumulators that training leaves, if the state is Adagrad's.

    Its first steps are long, and would undo what those rows have learned.
    """
    if not isinstance(state, Sides):
        return state

    def totals(axis: Axis, fresh: jax.Array, visits: jax.Array, size: int) -> jax.Array:
        return axis.begin_with(fresh, axis.get(fresh + per_visit * visits)[:size])

    return Sides(*map(totals, examples.layout, state, examples.visits, n_known))


@jax.jit
def _mean_directions(matrix: SparseMatrix, vectors: jax.Array) -> jax.Array:
    return matrix.layout.rows.place(unit(matrix @ vectors))
