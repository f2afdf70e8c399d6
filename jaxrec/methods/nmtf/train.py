"""Training as pure functions: `init`, a `step` for each epoch, and `finish`."""

import dataclasses

import jax
import jax.numpy as jnp
import numpy as np
from scipy import sparse

from jaxrec.linalg.weighted import degree_scales
from jaxrec.methods.base import Iterative, Losses, Optimizer
from jaxrec.methods.blocks import Biases, Block, Blocks, FactorBlock
from jaxrec.methods.features import Frozen
from jaxrec.methods.nmtf import solvers
from jaxrec.methods.nmtf.config import PENMTF, FactorizationConfig, PriorConfig
from jaxrec.methods.nmtf.data import Data, encoding_of, prepare
from jaxrec.methods.nmtf.objective import Params
from jaxrec.methods.nmtf.solvers import State
from jaxrec.methods.nmtf.trained import Factorization, Ratings, Side, sides_of
from jaxrec.retrieval.index import index_items
from jaxrec.retrieval.top_k import top_k
from jaxrec.sharding import Axis

_SAMPLED_USERS, _LIST_LENGTH = 512, 10
# However little one block has to say, the other is not drowned.
_FROZEN_WEIGHTS = 0.1, 6.0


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
    scaling, cells, frozen, description, liked_shares, rating_range = data.context
    params = jax.device_get(state.params.moved(Axis.get, data.layout))
    users, items = sides_of(config, params, frozen, np.diff(cells.indptr), scaling)
    if isinstance(config, PENMTF) and config.fits_blocks_apart:
        scaling = scaling._replace(
            frozen_weight=_weight_for(config.prior_share, users, items, cells)
        )
        users, items = sides_of(config, params, frozen, np.diff(cells.indptr), scaling)
    blocks: dict[str, Block] = {}
    if isinstance(config, PriorConfig) and description is not None:
        form = {"encoding": encoding_of(config), "describes_users": config.is_transposed}
        blocks["aspects"] = Frozen.of(users.frozen, items.frozen, description, **form)
    prior = (config.popularity_weight or 0) * liked_shares
    blocks["biases"] = Biases.of(items.biases + prior, cells.shape[0])
    blocks["free"] = FactorBlock.unbiased(users.free, items.free)
    scorer = Factorization(blocks, scaling=scaling, middle=params.middle)
    if config.predicts_ratings:
        ratings = {"user_biases": users.biases, "rating_range": rating_range}
        scorer = Ratings(blocks, scaling=scaling, middle=params.middle, **ratings)
    elif config.biases:
        scorer = dataclasses.replace(scorer, average_user=scorer.user_factors.mean(0))
    return scorer.completed(config, np.ones(cells.shape[1], bool))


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


def _weight_for(share: float, users: Side, items: Side, seen: sparse.csr_array) -> float:
    """The weight at which the frozen block carries that share of a sample of users' top scores.

    Blocks that were fitted apart have no common scale: one weight for all data sets would leave
    the aspects a tenth of the scores on some, and let them drown the rest on others.
    """
    active = np.flatnonzero(np.diff(seen.indptr))
    sample = np.random.default_rng(0).permutation(active)[:_SAMPLED_USERS]
    free = FactorBlock.unbiased(users.free[sample], items.free)
    index, (low, high) = None, _FROZEN_WEIGHTS
    for _ in range(7):
        weight = (low * high) ** 0.5
        frozen = FactorBlock.unbiased(weight * users.frozen[sample], items.frozen)
        trial = Blocks({"frozen": frozen, "free": free})
        index = index_items(trial) if index is None else index._replace(scorer=trial)
        lists, scores = top_k(index, np.arange(len(sample)), _LIST_LENGTH, seen[sample])
        listed = lists >= 0
        found = trial.share_of(frozen, np.nonzero(listed)[0], lists[listed], scores[listed])
        low, high = (weight, high) if found < share else (low, weight)
    return weight


METHOD = Iterative(
    prepare=prepare,
    init=init,
    step=step,
    finish=finish,
    start_from=start_from,
    takes_mesh=True,
    takes_optimizer=True,
    block_types=(Factorization, Ratings, Frozen, Biases, FactorBlock),
)
