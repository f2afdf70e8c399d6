"""The method's functions: training, the scorer, new users and new items."""

import logging
from typing import Any

import jax
import numpy as np
from scipy import sparse

from jaxrec.data.feedback import Feedback
from jaxrec.errors import InputError
from jaxrec.methods.nmtf import solvers
from jaxrec.methods.nmtf.balance import weight_for_share
from jaxrec.methods.nmtf.borrowing import borrow
from jaxrec.methods.nmtf.config import PENMTF, FactorizationConfig, PriorConfig
from jaxrec.methods.nmtf.data import (
    Data,
    Units,
    frozen_block,
    is_transposed,
    pose,
    read_cells,
    scales_of,
)
from jaxrec.methods.nmtf.problems import Params, fits_blocks_apart
from jaxrec.methods.nmtf.scorer import Ratings
from jaxrec.methods.nmtf.solvers import State
from jaxrec.methods.profiles import Vocabulary, describe
from jaxrec.methods.protocol import Extras
from jaxrec.ops.layout import Axis, Layout
from jaxrec.ops.scorers import Factors

_log = logging.getLogger(__name__)
# The weight of the average user in everyone's scores. It orders the items that would tie at zero.
_TIE_BREAK = 0.01


def init(config: FactorizationConfig, data: Data, key: jax.Array, optimizer: Any = None) -> State:
    return solvers.start(config, solvers.random_params(config, data.problem, key), optimizer)


def step(
    config: FactorizationConfig, state: State, data: Data, key: jax.Array, optimizer: Any = None
) -> tuple[State, dict[str, jax.Array]]:
    """Updates every factor once. Nothing is drawn, so `key` is not used."""
    state = solvers.advance(config, data.problem, state, optimizer)
    return state, {"loss": state.loss}


def finish(config: FactorizationConfig, state: State, data: Data) -> tuple[Any, Extras]:
    """The scorer's factors are U S and [V1, V2], so its first columns are the profile's."""
    params, context = jax.device_get(state.params.moved(Axis.get, data.layout)), data.for_finish
    units, frozen = context.units, context.frozen
    scorer = _scorer(config, params, frozen, context.user_counts, units)
    if isinstance(config, PENMTF) and fits_blocks_apart(config):
        marks = np.ones(len(context.items), bool)
        seen = sparse.csr_array((marks, context.items, context.starts), scorer.shape)
        weight = np.float32(weight_for_share(scorer, frozen.shape[1], seen, config.prior_share))
        units = units._replace(frozen_weight=weight)
        tastes = scorer.item_factors if is_transposed(config) else scorer.user_factors
        tastes[:, : frozen.shape[1]] *= weight
    extras = units._asdict()
    if params.middle is not None:
        extras["middle"] = params.middle
    if (description := context.description) is not None:
        extras |= {"praise": description.praise, "complaints": description.complaints}
        extras |= description.vocabulary.to_extras()
    if config.biases and not config.predicts_ratings:
        extras["average_user"] = scorer.user_factors.mean(0)
    scorer = _completed(config, scorer, extras, units.item_counts == 0)
    if config.popularity_weight:
        prior = config.popularity_weight * context.liked_shares
        scorer = scorer._replace(item_biases=scorer.item_biases + prior)
    return scorer, extras


def start_from(
    config: FactorizationConfig, state: State, data: Data, scorer: Any, extras: Extras
) -> State:
    """Takes over V2, S and the columns' biases, and solves for the rows."""
    params, columns, context = state.params, data.layout.columns, data.for_finish
    side = "user" if is_transposed(config) else "item"
    factors = getattr(scorer, f"{side}_factors")
    free = factors[:, factors.shape[1] - config.n_free :]
    if not config.predicts_ratings:
        counts = context.user_counts if is_transposed(config) else context.units.item_counts
        free = free * scales_of(config, counts)[: len(free), None]
    params = params._replace(free=columns.begin_with(params.free, free))
    if params.middle is not None and np.shape(extras.get("middle", ())) == params.middle.shape:
        params = params._replace(middle=extras["middle"])
    if params.column_biases is not None:
        biases = getattr(scorer, f"{side}_biases") / context.units.spread
        params = params._replace(column_biases=columns.begin_with(params.column_biases, biases))
    return state._replace(params=solvers.settle(config, data.problem, params, "rows"))


def fold_in(
    config: FactorizationConfig, scorer: Any, extras: Extras, history: Feedback
) -> tuple[Any, Extras]:
    """Minimises the same objective for new users, with the items held still."""
    units = Units(*(extras[name] for name in Units._fields))
    matrix = read_cells(config, history)
    counts = np.diff(matrix.indptr)
    items, item_biases = np.asarray(scorer.item_factors), None
    if not config.predicts_ratings:
        scales = scales_of(config, units.item_counts) * (units.item_counts > 0)
    else:
        scales = np.ones(len(items), np.float32)
        item_biases = np.asarray(scorer.item_biases) / units.spread if config.biases else None
    user_biases = None if item_biases is None else np.zeros(len(counts), np.float32)
    n_frozen = items.shape[1] - config.n_free

    def zeros(width: int) -> Any:
        return np.zeros((len(counts), width), np.float32)

    if isinstance(config, PriorConfig) and is_transposed(config):
        description = describe(history, "user", Vocabulary.from_extras(extras), config.max_bytes)
        frozen, side = frozen_block(config, description, counts), "columns"
        tastes: Any = items * scales[:, None] / units.spread
        tastes[:, :n_frozen] /= units.frozen_weight
        params = Params(tastes, None, zeros(config.n_free), item_biases, user_biases)
    else:
        frozen, side, middle = items[:, :n_frozen], "rows", extras.get("middle")
        rows = zeros(items.shape[1] if middle is None else len(middle))
        free = items[:, n_frozen:] * scales[:, None]
        params = Params(rows, middle, free, user_biases, item_biases)
    problem, _ = pose(config, matrix, frozen, units, Layout.of(matrix.shape))
    params = solvers.settle(config, problem, params.moved(Axis.put, problem.layout), side)
    params = jax.device_get(params.moved(Axis.get, problem.layout))
    solved = _scorer(config, params, frozen, counts, units)
    new = {name: array for name, array in solved._asdict().items() if name.startswith("user")}
    return scorer._replace(**new), extras


def add_items(
    config: FactorizationConfig, scorer: Any, extras: Extras, described: Feedback
) -> tuple[Any, Extras]:
    """A new item has its profile, and is treated like one that training only had described."""
    if not isinstance(config, PriorConfig) or is_transposed(config):
        raise InputError("Only pe_nmtf and fe_nmtf with prior_side=item can add items.")
    description = describe(described, "item", Vocabulary.from_extras(extras), config.max_bytes)
    frozen = frozen_block(config, description, np.zeros(len(described.items)))
    if (blank := described.items[~frozen.any(1)]).size:
        _log.warning(
            "%d new items, such as %r, have no aspect or attribute that training had.",
            blank.size, blank[0],
        )  # fmt: skip
    factors = np.pad(frozen, [(0, 0), (0, config.n_free)])
    scorer = scorer._replace(
        item_factors=np.vstack([scorer.item_factors, factors]),
        item_biases=np.pad(scorer.item_biases, (0, len(factors))),
    )
    extras = extras | {
        "item_counts": np.pad(extras["item_counts"], (0, len(factors))),
        "praise": np.vstack([extras["praise"], description.praise]),
        "complaints": np.vstack([extras["complaints"], description.complaints]),
    }
    is_new = np.arange(scorer.shape[1]) >= scorer.shape[1] - len(factors)
    return _completed(config, scorer, extras, is_new, is_new), extras


def _completed(
    config: FactorizationConfig,
    scorer: Any,
    extras: Extras,
    cold: np.ndarray,
    new: np.ndarray | bool = True,
) -> Any:
    """With factors borrowed for the cold items, and for the new ones, biases that break ties."""
    factors = scorer.item_factors
    if isinstance(config, PENMTF) and not is_transposed(config):
        factors = borrow(config, factors, extras["item_counts"], len(extras["aspects"]), cold)
    if "average_user" in extras:
        biases = _TIE_BREAK * (factors @ extras["average_user"])
        scorer = scorer._replace(item_biases=np.where(new, biases, scorer.item_biases))
    return scorer._replace(item_factors=factors)


def _scorer(
    config: FactorizationConfig, params: Params, frozen: Any, user_counts: Any, units: Units
) -> Any:
    """Undoes the scaling of the problem, and turns its rows and columns into users and items."""
    order = slice(None, None, -1 if is_transposed(config) else 1)
    tastes, free = np.array(params.tastes) * units.spread, np.asarray(params.free)
    if not config.predicts_ratings:
        row_counts, column_counts = (user_counts, units.item_counts)[order]
        tastes /= scales_of(config, row_counts)[:, None]
        free = free / scales_of(config, column_counts)[:, None]
    tastes[:, : frozen.shape[1]] *= units.frozen_weight
    users, items = (tastes, np.hstack([frozen, free]))[order]
    user_biases: Any
    item_biases: Any
    user_biases, item_biases = (
        np.zeros(len(side), np.float32) if biases is None else biases * units.spread
        for side, biases in zip(
            (users, items), [params.row_biases, params.column_biases][order], strict=True
        )
    )
    if config.predicts_ratings:
        return Ratings(users, items, item_biases, user_biases, units.mean, units.scale)
    return Factors(users, items, item_biases)
