"""From the state of training to a scorer, and what can be done with one.

Its vectors are three blocks side by side: the frozen aspects, the factors that the ranking losses
train, and the choice factors. The first and the last may be empty.
"""

from typing import Any

import jax
import numpy as np
import pandas as pd

from jaxrec.data.feedback import Feedback
from jaxrec.errors import InputError
from jaxrec.methods import reasons
from jaxrec.methods.jpr import aspects, choice, optimizers
from jaxrec.methods.jpr.config import PairwiseConfig
from jaxrec.methods.jpr.data import Data, ranking_data
from jaxrec.methods.jpr.descent import descend
from jaxrec.methods.jpr.steps import State
from jaxrec.methods.profiles import Vocabulary, describe
from jaxrec.methods.protocol import Extras
from jaxrec.ops.layout import Axis, Layout
from jaxrec.ops.scorers import Factors


def finish(config: Any, state: State, data: Data) -> tuple[Factors, Extras]:
    """The scorer b_i + p_u . q_i."""
    users, items = data.layout
    of_users, of_items = [users.get(state.params[0])], [items.get(state.params[1])]
    extras: Extras = {}
    if (choices := data.choices) is not None:
        scales, factors = choices.scales_of_items, items.get(state.choice_factors)
        chosen, average = choice.user_vectors(choices, factors, config.choice_shrinkage)
        # Splitting the weight evenly gives both blocks a say in how alike two items are.
        root = config.choice_weight**0.5
        of_users.append(root * chosen)
        of_items.append(root * factors / scales[:, None])
        extras |= {"item_scales": scales, "noise": choices.noise, "average_user": average}
    if data.for_finish is not None:
        choices, description = data.for_finish
        block = aspects.frozen_block(description, choices.scales_of_items)
        weights, unit, average = aspects.user_weights(config, choices, block)
        of_users, of_items = [weights, *of_users], [block, *of_items]
        extras |= {"item_scales": choices.scales_of_items, "unit": unit, "average_reader": average}
        extras |= {"praise": description.praise, "complaints": description.complaints}
        extras |= description.vocabulary.to_extras()
    biases = items.get(state.params.item_biases)
    return Factors(np.hstack(of_users), np.hstack(of_items), biases), extras


def start_from(config: Any, state: State, data: Data, scorer: Factors, extras: Extras) -> State:
    """The reverse of `finish`. The weights for aspects follow from the feedback alone."""
    users, items = data.layout
    _, liking, chosen = _blocks(extras, scorer.item_factors)
    known = _blocks(extras, scorer.user_factors)[1], liking, scorer.item_biases
    params = Factors(*map(Axis.begin_with, (users, items, items), state.params, known))
    state = state._replace(params=params)
    if isinstance(state.optimizer_state, optimizers.Sides):  # Adagrad's first steps are long.
        totals = map(_seasoned, data.layout, state.optimizer_state, data.visits, scorer.shape)
        state = state._replace(optimizer_state=optimizers.Sides(*totals))
    if data.choices is None or not chosen.size:
        return state
    scales = data.choices.scales_of_items[: len(chosen), None] / config.choice_weight**0.5
    return state._replace(choice_factors=items.begin_with(state.choice_factors, chosen * scales))


def fold_in(
    config: Any, scorer: Factors, extras: Extras, history: Feedback
) -> tuple[Factors, Extras]:
    """Minimises the same objective for new users, with the items held still."""
    frozen, trained, chosen = _blocks(extras, scorer.item_factors)
    users, items = layout = Layout.of(history.shape)
    unknown = np.zeros((0, trained.shape[1]), np.float32)
    start = Factors(users.put(unknown), items.put(trained), items.put(scorer.item_biases))
    blocks = [users.get(_fit_users(config, start, ranking_data(config, history, layout)))]
    if extras:
        scales = extras["item_scales"]
        choices = choice.read_choices(history, layout, scales)
    if chosen.size:
        root = config.choice_weight**0.5
        problem = choices._replace(noise=extras["noise"]), chosen * scales[:, None] / root
        vectors, _ = choice.user_vectors(*problem, config.choice_shrinkage, extras["average_user"])
        blocks.append(root * vectors)
    if frozen.size:
        known = extras["unit"], extras["average_reader"]
        blocks.insert(0, aspects.user_weights(config, choices, frozen, *known)[0])
    return scorer._replace(user_factors=np.hstack(blocks)), extras


def add_items(
    config: Any, scorer: Factors, extras: Extras, described: Feedback
) -> tuple[Factors, Extras]:
    """A new item has its frozen block, and zeros for all that would have been learned."""
    if "aspects" not in extras:
        raise InputError("To add items, train with reviews, aspects or item attributes.")
    description = describe(described, "item", Vocabulary.from_extras(extras))
    scales = choice.scales_of(np.bincount(described.seen.indices, minlength=len(described.items)))
    block = aspects.frozen_block(description, scales)
    factors = np.pad(block, [(0, 0), (0, scorer.item_factors.shape[1] - block.shape[1])])
    scorer = scorer._replace(
        item_factors=np.vstack([scorer.item_factors, factors]),
        item_biases=np.pad(scorer.item_biases, (0, len(block))),
    )
    new = {
        "item_scales": scales,
        "praise": description.praise,
        "complaints": description.complaints,
    }
    return scorer, extras | {
        name: np.concatenate([extras[name], rows]) for name, rows in new.items()
    }


def explain(
    config: Any, scorer: Factors, extras: Extras, user: int, item: int, items: pd.Index
) -> pd.DataFrame:
    """Any aspects; the item's bias; how much more than others this user would like it; choice."""
    products = np.asarray(scorer.user_factors)[user] * np.asarray(scorer.item_factors)[item]
    frozen, liking, chosen = _blocks(extras, products)
    rest = {"item bias": np.asarray(scorer.item_biases)[item], "liking": liking.sum()}
    return reasons.explanation(
        extras, frozen, item, rest | ({"choice": chosen.sum()} if chosen.size else {})
    )


def aspect_profile(config: Any, scorer: Factors, extras: Extras, user: int) -> pd.DataFrame:
    return reasons.weights_by_name(extras, _blocks(extras, scorer.user_factors)[0][user])


def aspect_share(config: Any, scorer: Factors, extras: Extras, users: Any, items: Any) -> float:
    return reasons.frozen_share(scorer, _width(extras, "average_reader"), users, items)


def _seasoned(axis: Axis, totals: jax.Array, visits: jax.Array, n_known: int) -> jax.Array:
    """The known rows' accumulators, about as training leaves them."""
    return axis.begin_with(totals, axis.get(totals + 2 * visits)[:n_known])


def _blocks(extras: Extras, vectors: Any) -> list[np.ndarray]:
    ends = [_width(extras, "average_reader"), vectors.shape[-1] - _width(extras, "average_user")]
    return np.split(np.asarray(vectors), ends, axis=-1)


def _width(extras: Extras, average: str) -> int:
    """An average user has a number for each of a block's columns, and one more."""
    return len(extras[average]) - 1 if average in extras else 0


@jax.jit
def _fit_users(config: PairwiseConfig, params: Factors, data: Data) -> jax.Array:
    # The problem is convex, so one sturdy optimizer serves, whichever trained the items.
    rule = optimizers.users_only(optimizers.choose("adagrad", 0.5, None))

    def epoch(number: jax.Array, carry: tuple[Factors, Any]) -> tuple[Factors, Any]:
        return descend(config, *carry, data, jax.random.key(number), rule)[:2]

    return jax.lax.fori_loop(0, 30, epoch, (params, rule.init(params)))[0].user_factors
