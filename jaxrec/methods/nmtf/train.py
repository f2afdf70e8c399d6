"""Training as pure functions: `init`, a `step` for each epoch, and `finish`."""

import dataclasses
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
from scipy import sparse

from jaxrec.data.feedback import Feedback
from jaxrec.data.grades import DESCRIBING
from jaxrec.linalg.rows import degree_scales
from jaxrec.methods.base import Iterative, Losses, Optimizer
from jaxrec.methods.blocks import Biases, Block, FactorBlock
from jaxrec.methods.features import Embeddings, Frozen, Keywords, frozen_in
from jaxrec.methods.nmtf import shares, solvers
from jaxrec.methods.nmtf.config import PENMTF, FactorizationConfig, PriorConfig
from jaxrec.methods.nmtf.data import Context, Data, encoding_of, prepare
from jaxrec.methods.nmtf.objective import Params
from jaxrec.methods.nmtf.solvers import State
from jaxrec.methods.nmtf.trained import Factorization, Ratings, sides_of
from jaxrec.sharding import Axis, Layout

# A user's frozen scores are raised to this part of the usual strength, beside the free ones.
_LEAST_OF_USUAL = 0.7
# Attributes such as genres say less than the free factors know, so a larger share costs accuracy.
_SHARE_OF_ATTRIBUTES = 0.08


def init(
    config: FactorizationConfig, data: Data, key: jax.Array, optimizer: Optimizer = None
) -> State:
    """Random positive factors."""
    state = solvers.start(config, solvers.random_params(config, data.problem, key), optimizer)
    return data.layout.devices.partition(state, Params.specs(data.layout))


def step(
    config: FactorizationConfig,
    state: State,
    data: Data,
    key: jax.Array,
    optimizer: Optimizer = None,
) -> tuple[State, Losses]:
    """Updates every factor once. Nothing is drawn, so `key` is not used."""
    state = solvers.advance(config, data.problem, state, optimizer)
    return data.layout.devices.partition(state, Params.specs(data.layout)), {"loss": state.loss}


def finish(config: FactorizationConfig, state: State, data: Data) -> Factorization:
    """The scorer, whose factors are U S and [V1, V2]."""
    assert data.context is not None
    scorer = _as_fitted(config, state, data.layout, data.context)
    if isinstance(config, PENMTF) and config.fits_blocks_apart:
        return _weighed(config.with_fallbacks(), scorer, data.context.wide, data.context.cells)
    return _with_average_user(config, scorer)


def _as_fitted(
    config: FactorizationConfig, state: State, layout: Layout, context: Context
) -> Factorization:
    scaling, cells, frozen, description, liked_shares, rating_range, _ = context
    params = jax.device_get(state.params.moved(Axis.get, layout))
    users, items = sides_of(config, params, frozen, np.diff(cells.indptr), scaling)
    blocks: dict[str, Block] = {}
    if isinstance(config, PriorConfig) and description is not None and frozen.size:
        form = {"encoding": encoding_of(config), "describes_users": config.is_transposed}
        blocks["aspects"] = Frozen.of(users.frozen, items.frozen, description, **form)
    prior = (config.popularity_weight or 0) * liked_shares
    blocks["biases"] = Biases.of(items.biases + prior, cells.shape[0])
    blocks["free"] = FactorBlock.unbiased(users.free, items.free)
    scorer = Factorization(blocks, scaling=scaling, middle=params.middle)
    if config.predicts_ratings:
        ratings = {"user_biases": users.biases, "rating_range": rating_range}
        scorer = Ratings(blocks, scaling=scaling, middle=params.middle, **ratings)
    return scorer.with_borrowed(config, np.ones(cells.shape[1], bool))


def suggest(config: FactorizationConfig, feedback: Feedback) -> FactorizationConfig:
    """Sets an open `prior_share`, if there are attributes and no aspects."""
    if "prior_share" not in config.open_settings or feedback.tables.keys() & DESCRIBING:
        return config
    share: Any = {"prior_share": _SHARE_OF_ATTRIBUTES}
    return dataclasses.replace(config, **share)


def start_from(
    config: FactorizationConfig, state: State, data: Data, scorer: Factorization
) -> State:
    """A fresh state with a model's V2, S and column biases, and rows that are solved for them."""
    assert data.context is not None
    params, columns, (scaling, cells, *_) = state.params, data.layout.columns, data.context
    free, biases, degrees = scorer.free.item_factors, scorer.item_biases, scaling.item_degrees
    if config.is_transposed:
        free, degrees = scorer.free.user_factors, np.diff(cells.indptr)
        biases = scorer.user_biases if isinstance(scorer, Ratings) else biases
    if not config.predicts_ratings:
        free = free * degree_scales(degrees, config.degree_power)[: len(free), None]
    params = params._replace(free=columns.begin_with(params.free, free))
    if scorer.middle is not None and params.middle is not None:
        fits = scorer.middle.shape == params.middle.shape
        params = params._replace(middle=jnp.asarray(scorer.middle) if fits else params.middle)
    if params.column_biases is not None:
        resumed = columns.begin_with(params.column_biases, biases / scaling.spread)
        params = params._replace(column_biases=resumed)
    return state._replace(params=solvers.solve_side(config, data.problem, params, "row"))


def _weighed(
    config: PENMTF,
    scorer: Factorization,
    wide: dict[str, Keywords | Embeddings],
    seen: sparse.csr_array,
) -> Factorization:
    """The sum of blocks that were fitted apart, each with its weight."""
    of_free = shares.strengths(scorer.free, seen)
    scaling = scorer.scaling._replace(typical_strength=shares.typical(of_free))
    weight = config.description_weight * shares.lead_of(scorer.free, seen)
    weighted = {
        name: dataclasses.replace(b.scaled(np.full(len(of_free), weight)), length=b.length * weight)
        for name, b in wide.items()
    }
    scorer = dataclasses.replace(scorer, blocks={**scorer.blocks, **weighted}, scaling=scaling)
    if (frozen := frozen_in(scorer)) is None:
        return _with_average_user(config, scorer.balanced(of_free, None))
    of_frozen = shares.strengths(frozen, seen)
    even = shares.typical(of_free / np.where(of_frozen > 0, of_frozen, np.inf))
    # The users' profiles of a transposed model are given, and stay as they are.
    least = 0.0 if config.is_transposed else _LEAST_OF_USUAL
    scorer = dataclasses.replace(scorer, scaling=scaling._replace(least_ratio=least / even))
    scorer = scorer.balanced(of_free, of_frozen)

    def at_ratio(ratio: float) -> Factorization:
        return _with_average_user(config, scorer.with_frozen_weight(ratio * even))

    assert config.prior_share is not None
    return shares.with_share(config.prior_share, at_ratio, seen)


def _with_average_user(config: FactorizationConfig, scorer: Factorization) -> Factorization:
    """For ranking with biases, a trace of the average user's scores breaks ties."""
    if config.predicts_ratings or not config.biases:
        return scorer
    average = np.concatenate([block.user_factors.mean(0) for block in scorer.factored])
    scorer = dataclasses.replace(scorer, average_user=average)
    return scorer.with_ties_broken(np.ones(scorer.shape[1], bool))


METHOD = Iterative(
    prepare=prepare,
    init=init,
    step=step,
    finish=finish,
    start_from=start_from,
    suggest=suggest,
    takes_mesh=True,
    takes_optimizer=True,
    block_types=(Factorization, Ratings, Frozen, Keywords, Embeddings, Biases, FactorBlock),
)
