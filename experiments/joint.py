"""One model from all the feedback at once.

By default this composes the three public losses by hand with optax: copy it for your own research.
With --kinds, it measures what each kind of feedback adds to the library's own JPR.

    python experiments/joint.py [--kinds] [--ratings=F --aspects=F --comparisons=F]
"""

from collections.abc import Sequence

import jax
import jax.numpy as jnp
import numpy as np
import optax
from absl import app, flags
from jax.experimental.sparse import BCOO

import jaxrec
from jaxrec.losses import frobenius_loss, pairwise_log_loss, push_loss
from jaxrec.methods.features import describe, profile

KINDS = ("ratings", "comparisons", "aspects")


def draw(rows: object, width: int, rng: np.random.Generator) -> tuple[np.ndarray, np.ndarray]:
    """`width` of each user's items from a CSR matrix, and a mask for the users who have none."""
    starts, sizes = rows.indptr[:-1, None], np.diff(rows.indptr)[:, None]
    places = starts + (rng.random((len(sizes), width)) * sizes).astype(int)
    return rows.indices.take(places, mode="clip"), sizes > 0


def train_by_hand(train: jaxrec.Feedback, rank: int = 32, steps: int = 200) -> jaxrec.Model:
    rng, signals = np.random.default_rng(0), train.signals
    liked, disliked = (signals.with_sign(sign) for sign in (1, -1))
    data = {
        "liked": BCOO.from_scipy_sparse(liked.astype(np.float32)),
        "aspects": profile(describe(train)),
    }
    if (table := train.tables.get("comparisons")) is not None:
        data["pairs"] = [table[name].to_numpy() for name in ("user", "item_a", "item_b", "label")]
    widths = {"users": data["aspects"].shape[1] + rank, "items": rank}
    params = {
        name: 0.01 * rng.normal(size=(n, widths[name]))
        for name, n in zip(widths, train.shape, strict=True)
    }

    def loss(params: dict, data: dict, good: tuple, bad: tuple) -> jax.Array:
        users, items = params["users"], jnp.hstack([data["aspects"], params["items"]])
        good_scores, bad_scores = (
            3 * (users[:, None] * items[i]).sum(-1) for i in (good[0], bad[0])
        )
        masks = {"relevant_where": good[1], "irrelevant_where": bad[1]}
        total = frobenius_loss(
            data["liked"], users, None, params["items"], data["aspects"], unobserved_weight=0.2
        )
        total += 0.2 * push_loss(good_scores, bad_scores, **masks, reduce_fn=jnp.sum)
        if "pairs" in data:
            judges, a, b, labels = data["pairs"]
            scores = (3 * (users[judges] * items[i]).sum(-1) for i in (a, b))
            total += 0.1 * pairwise_log_loss(*scores, labels, reduce_fn=jnp.sum)
        return total + 3 * sum(jnp.sum(table**2) for table in params.values())

    optimizer = optax.adam(0.02)

    @jax.jit
    def step(params: dict, state: optax.OptState, *batch: object) -> tuple[dict, optax.OptState]:
        updates, state = optimizer.update(jax.grad(loss)(params, *batch), state)
        return optax.apply_updates(params, updates), state

    state, data = optimizer.init(params), jax.device_put(data)
    for _ in range(steps):
        params, state = step(params, state, data, draw(liked, 4, rng), draw(disliked, 4, rng))
    return jaxrec.Model.from_factors(
        train, params["users"], np.hstack([data["aspects"], params["items"]])
    )


def what_each_kind_adds(train: jaxrec.Feedback, test: jaxrec.Feedback) -> dict[str, dict]:
    """The default JPR on all kinds, and without each. Every model hides the same seen items."""
    figures = {}
    for left_out in ("nothing", *train.tables):
        tables = {kind: table for kind, table in train.tables.items() if kind != left_out}
        some = jaxrec.Feedback(train.users, train.items, tables, train.settled().rating_scale)
        by_user = jaxrec.evaluate(jaxrec.fit(jaxrec.JPR(), some), test, exclude=train, per="user")
        figures[f"without {left_out}"] = by_user.mean().to_dict()
    return figures


def main(_: Sequence[str]) -> None:
    sources = {kind: flags.FLAGS[kind].value for kind in KINDS}
    feedback = jaxrec.read_feedback(
        **(sources if sources["ratings"] else jaxrec.synthetic_tables(kinds=KINDS))
    )
    train, test = jaxrec.split(feedback)
    if flags.FLAGS.kinds:
        figures = what_each_kind_adds(train, test)
    else:
        figures = {"by hand": jaxrec.evaluate(train_by_hand(train), test)}
    for label, found in figures.items():
        shown = (name for name in ("ndcg@10", "rated_ndcg@10", "pair_accuracy") if name in found)
        print(f"{label:<20}", *(f"{name} {found[name]:.4f}" for name in shown))


if __name__ == "__main__":
    for kind in KINDS:
        flags.DEFINE_string(kind, None, f"A file of {kind}. By default, all kinds are synthetic.")
    flags.DEFINE_bool("kinds", False, "Measure what each kind of feedback adds to JPR.")
    app.run(main)
