"""Training as pure functions: `init`, a `step` for each epoch, and `finish`."""

from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
import pandas as pd

from jaxrec.data.feedback import Feedback
from jaxrec.data.signals import read_signals
from jaxrec.methods.jpr import choice, optimizers
from jaxrec.methods.jpr.config import JPR, PairwiseConfig
from jaxrec.methods.jpr.data import Data, ranking_data
from jaxrec.methods.jpr.descent import descend
from jaxrec.methods.protocol import Extras
from jaxrec.ops.scorers import Factors


class State(NamedTuple):
    """All that training carries from one epoch to the next.

    Attributes:
        params: the factors and biases that the ranking losses train.
        optimizer_state: the optimizer's state for them.
        choice_factors: the items' choice factors, if any. The users' follow from them.
    """

    params: Factors
    optimizer_state: Any
    choice_factors: jax.Array | None


def init(config: PairwiseConfig, data: Data, key: jax.Array, optimizer: Any = None) -> State:
    """Small random factors. `optimizer` is any optax transformation, in place of the config's."""
    n_users, n_items = map(len, data.visits)
    rank = config.rank if data.choices is None else max(config.rank // 4, 1)
    # Row by row, the users' factors and then the items'; one draw compiles faster than three.
    noise = jax.random.uniform(key, (n_users * rank + n_items * config.rank,), jnp.float32, -1, 1)
    users = 0.17 * noise[: n_users * rank].reshape(n_users, rank)
    items = 0.17 * noise[n_users * rank :].reshape(n_items, config.rank)
    # A row that no loss visits would keep its noise for ever.
    params = Factors(
        jnp.where(data.visits.users[:, None] > 0, users, 0),
        jnp.where(data.visits.items[:, None] > 0, items[:, :rank], 0),
        jnp.zeros(n_items, jnp.float32),
    )
    state = optimizers.choose(config.optimizer, config.learning_rate, optimizer).init(params)
    return State(params, state, None if data.choices is None else items[:, rank:])


def step(
    config: PairwiseConfig, state: State, data: Data, key: jax.Array, optimizer: Any = None
) -> tuple[State, dict[str, jax.Array]]:
    """One epoch. Gives the next state, and the `loss` with its parts."""
    rule = optimizers.choose(config.optimizer, config.learning_rate, optimizer)
    params, optimizer_state, losses = descend(
        config, state.params, state.optimizer_state, data, key, rule
    )
    choice_factors = state.choice_factors
    if data.choices is not None:
        assert isinstance(config, JPR) and choice_factors is not None
        choice_factors, losses["choice"] = choice.sweep(
            data.choices, choice_factors, config.choice_shrinkage
        )
    total = sum(losses.values(), jnp.float32(0))
    return State(params, optimizer_state, choice_factors), {"loss": total, **losses}


@jax.jit
def finish(config: PairwiseConfig, state: State, data: Data) -> tuple[Factors, Extras]:
    """The scorer b_i + p_u . q_i, whose vectors end in the choice factors."""
    if data.choices is None:
        return state.params, {}
    assert isinstance(config, JPR) and state.choice_factors is not None
    users, average = choice.user_vectors(
        data.choices, state.choice_factors, config.choice_shrinkage
    )
    scales = data.choices.item_scales
    # Splitting the weight evenly gives both parts a say in how alike two items are.
    root = jnp.sqrt(config.choice_weight)
    factors = Factors(
        jnp.hstack([state.params.user_factors, root * users]),
        jnp.hstack([state.params.item_factors, root * state.choice_factors / scales[:, None]]),
        state.params.item_biases,
    )
    return factors, {"item_scales": scales, "noise": data.choices.noise, "average_user": average}


def fold_in(
    config: PairwiseConfig, scorer: Factors, extras: Extras, history: Feedback
) -> tuple[Factors, Extras]:
    """Minimises the same objective for new users, with the items held still."""
    signals = read_signals(history)
    rank = _trained_rank(config, extras)
    start = Factors(
        jnp.zeros((len(history.users), rank), jnp.float32),
        scorer.item_factors[:, :rank],
        scorer.item_biases,
    )
    users = _fit_users(config, start, ranking_data(config, history, signals))
    if extras:
        assert isinstance(config, JPR)
        scales, root = extras["item_scales"], np.sqrt(config.choice_weight, dtype=np.float32)
        choices = choice.read_choices(history, signals, scales)._replace(noise=extras["noise"])
        items = scorer.item_factors[:, rank:] * scales[:, None] / root
        chosen, _ = choice.user_vectors(
            choices, items, config.choice_shrinkage, extras["average_user"]
        )
        users = jnp.hstack([users, root * chosen])
    return scorer._replace(user_factors=users), extras


def explain(
    config: PairwiseConfig, scorer: Factors, extras: Extras, user: int, item: int, items: pd.Index
) -> pd.DataFrame:
    """The item's bias, how much more than others this user would like it, and the choice part."""
    products = np.asarray(scorer.user_factors)[user] * np.asarray(scorer.item_factors)[item]
    liking, chosen = np.split(products, [_trained_rank(config, extras)])
    parts = {"item bias": np.asarray(scorer.item_biases)[item], "liking": liking.sum()}
    parts |= {"choice": chosen.sum()} if chosen.size else {}
    return pd.DataFrame({"part": list(parts), "contribution": list(parts.values())})


def _trained_rank(config: PairwiseConfig, extras: Extras) -> int:
    """How many of the factors the ranking losses train."""
    return config.rank - (len(extras["average_user"]) - 1 if extras else 0)


@jax.jit
def _fit_users(config: PairwiseConfig, params: Factors, data: Data) -> jax.Array:
    # The problem is convex, so one sturdy optimizer serves, whichever trained the items.
    rule = optimizers.users_only(optimizers.choose("adagrad", 0.5, None))

    def epoch(number: jax.Array, carry: tuple[Factors, Any]) -> tuple[Factors, Any]:
        return descend(config, *carry, data, jax.random.key(number), rule)[:2]

    return jax.lax.fori_loop(0, 30, epoch, (params, rule.init(params)))[0].user_factors
