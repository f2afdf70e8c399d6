"""JPR by hand: the public losses, composed with optax. Copy this to start your own model.

python experiments/jpr.py [--ratings=u.data] [--comparisons=pairs.csv]
"""

from collections.abc import Sequence

import jax
import jax.numpy as jnp
import numpy as np
import optax
from absl import app, flags

import jaxrec
from jaxrec.losses import pairwise_log_loss, push_loss

FLAGS = flags.FLAGS
Params = dict[str, jax.Array]
Batch = dict[str, np.ndarray]


def scores(params: Params, users: jax.Array, items: jax.Array) -> jax.Array:
    """b_i + p_u . q_i, for users `[n]` and items `[n, m]`. Any model would do here."""
    products = jnp.einsum("nr,nmr->nm", params["users"][users], params["items"][items])
    return params["biases"][items] + products


def loss(params: Params, batch: Batch, penalty: float) -> jax.Array:
    """Likes above dislikes, winners above losers, and likes above items drawn at random."""
    good, bad, other = (scores(params, batch["users"], batch[k]) for k in ("good", "bad", "other"))
    total = push_loss(good, bad) / bad.shape[1] + 4 * pairwise_log_loss(good, other)
    if "pairs" in batch:
        compared = scores(params, batch["judges"], batch["pairs"])
        total += pairwise_log_loss(compared[:, 0], compared[:, 1], batch["labels"])
    return total + penalty * sum(jnp.sum(table**2) for table in params.values())


def batches(train: jaxrec.Feedback, steps: int, size: int = 256, width: int = 8) -> Batch:
    """For each step, `width` items of each sort for `size` users, and `size` comparisons."""
    rng, signals = np.random.default_rng(0), train.signals
    good, bad = (signals.with_sign(sign) for sign in (1, -1))
    users = rng.choice(np.flatnonzero(good.sum(axis=1) * bad.sum(axis=1)), (steps, size))
    drawn = {"users": users, "other": rng.integers(train.shape[1], size=(steps, size, width))}
    for name, rows in (("good", good), ("bad", bad)):
        starts, ends = rows.indptr[users, None], rows.indptr[users + 1, None]
        drawn[name] = rows.indices[rng.integers(starts, ends, (steps, size, width))]
    if (table := train.tables.get("comparisons")) is not None:
        rows = rng.integers(len(table), size=(steps, size))
        drawn["judges"], drawn["labels"] = table.user.to_numpy()[rows], table.label.to_numpy()[rows]
        drawn["pairs"] = table[["item_a", "item_b"]].to_numpy()[rows]
    return drawn


def train_by_hand(train: jaxrec.Feedback, rank: int, steps: int, learning_rate: float) -> Params:
    (n_users, n_items), keys = train.shape, jax.random.split(jax.random.key(0))
    params = {
        "users": 0.1 * jax.random.normal(keys[0], (n_users, rank)),
        "items": 0.1 * jax.random.normal(keys[1], (n_items, rank)),
        "biases": jnp.zeros(n_items),
    }
    optimizer = optax.adam(learning_rate)

    def step(state: tuple, batch: Batch) -> tuple[tuple, jax.Array]:
        params, optimizer_state = state
        value, gradients = jax.value_and_grad(loss)(params, batch, 0.1 / (n_users + n_items))
        updates, optimizer_state = optimizer.update(gradients, optimizer_state)
        return (optax.apply_updates(params, updates), optimizer_state), value

    (params, _), values = jax.lax.scan(
        step, (params, optimizer.init(params)), batches(train, steps)
    )
    print(f"The loss went from {values[0]:.3f} to {values[-1]:.3f}.")
    return params


def run(feedback: jaxrec.Feedback, rank: int, steps: int, learning_rate: float) -> dict[str, float]:
    train, test = jaxrec.split(feedback)
    params = train_by_hand(train, rank, steps, learning_rate)
    model = jaxrec.Model.from_factors(train, params["users"], params["items"], params["biases"])
    return jaxrec.evaluate(model, test)


def main(_: Sequence[str]) -> None:
    sources = {"ratings": FLAGS.ratings, "comparisons": FLAGS.comparisons}
    feedback = jaxrec.read_feedback(**(sources if FLAGS.ratings else jaxrec.synthetic_tables()))
    for name, value in run(feedback, FLAGS.rank, FLAGS.steps, FLAGS.learning_rate).items():
        print(f"{name:<20} {value:.4g}")


if __name__ == "__main__":
    flags.DEFINE_string("ratings", None, "A ratings file. By default, synthetic feedback.")
    flags.DEFINE_string("comparisons", None, "A comparisons file to learn from as well.")
    flags.DEFINE_integer("rank", 32, "Length of the user and item vectors.")
    flags.DEFINE_integer("steps", 1000, "Updates.")
    flags.DEFINE_float("learning_rate", 0.01, "Adam's step size.")
    app.run(main)
