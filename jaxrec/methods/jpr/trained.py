"""From the state of training to named blocks, and back."""

from typing import Any

import jax
import numpy as np

from jaxrec.methods.jpr import aspects, least_squares, optimizers
from jaxrec.methods.jpr.config import JPR, PairwiseConfig
from jaxrec.methods.jpr.data import Data
from jaxrec.methods.jpr.examples import Examples
from jaxrec.methods.jpr.least_squares import Weighted
from jaxrec.methods.jpr.objective import unit
from jaxrec.methods.jpr.scoring import Scoring
from jaxrec.methods.jpr.train import State
from jaxrec.methods.protocol import Extras
from jaxrec.ops.blocks import Block, Blocks
from jaxrec.ops.layout import Axis, Layout
from jaxrec.ops.padding import pad_to
from jaxrec.ops.scorers import Factors, unit_rows
from jaxrec.ops.sparse import SparseMatrix


def finish(config: PairwiseConfig, state: State, data: Data) -> tuple[Blocks, Extras]:
    """The blocks, each with its weight."""
    config, (users, items), fixed = config.with_fallbacks(), data.layout, data.for_finish
    n_users, n_items = int(users.size), int(items.size)
    liking = Scoring.of(config, "liking", n_items).block(_to_host(state.params, data.layout), 1.0)
    blocks: dict[str, Block] = {"liking": liking}
    if not isinstance(config, JPR):
        return Blocks(blocks), {}
    weights = config.block_weights
    extras: Extras = {f"{name}_weight": np.float32(weights[name]) for name in weights}
    likes = np.zeros(n_items, np.float32) if fixed.likes is None else np.log1p(fixed.likes)
    biases = weights["popularity"] * likes / max(likes.max(), 1)
    blocks["popularity"] = Factors(
        np.zeros((n_users, 0), np.float32), np.zeros((n_items, 0), np.float32), biases
    )
    if state.catalogue is not None and data.start is not None:
        scoring, params = Scoring.of(config, "catalogue", n_items), state.catalogue
        extras["chances"] = fixed.chances
        if scoring.kind == "cosine":
            extras["unsmoothed"] = unit_rows(items.get(params.item_factors))
            params = _smoothed(params, data.start)
        blocks["catalogue"] = scoring.block(_to_host(params, data.layout), weights["catalogue"])
    if (weighted := data.least_squares) is not None:
        scales, factors = weighted.scales_of_items, items.get(state.least_squares)
        vectors, average = least_squares.user_vectors(weighted, factors, config.choice_shrinkage)
        params = Factors(vectors, factors / scales[:, None], np.zeros(n_items, np.float32))
        blocks["least_squares"] = Scoring("dot").block(params, weights["least_squares"])
        extras |= {"item_scales": scales, "noise": weighted.noise, "average_user": average}
    if fixed.neighbours is not None:
        blocks["neighbours"], extras["is_liked"] = fixed.neighbours, fixed.is_liked
    if fixed.aspects is not None:
        weighted, description = fixed.aspects
        frozen = aspects.frozen_block(description, weighted.scales_of_items)
        vectors, size, average = aspects.user_weights(config, weighted, frozen)
        blocks["aspects"] = Factors(vectors, frozen, np.zeros(n_items, np.float32))
        extras |= {"item_scales": weighted.scales_of_items, "unit": size, "average_reader": average}
        extras |= {"praise": description.praise, "complaints": description.complaints}
        extras |= description.vocabulary.to_extras()
    return Blocks(blocks), extras


def start_from(
    config: PairwiseConfig, state: State, data: Data, scorer: Blocks, extras: Extras
) -> State:
    """The reverse of `finish`. The other blocks follow from the feedback alone."""
    blocks = scorer.blocks
    if data.liking is not None:
        params = _resumed(state.params, params_of(config, scorer, extras, "liking"), data.layout)
        totals = _seasoned(state.optimizer_state, data.liking, scorer.shape, per_visit=2)
        state = state._replace(params=params, optimizer_state=totals)
    if data.catalogue and data.start and state.catalogue and "catalogue" in blocks:
        known = params_of(config, scorer, extras, "catalogue")
        params = _resumed(state.catalogue, known, data.layout)
        params = _amid_neighbours(params, scorer.shape, data.start)
        totals = _seasoned(
            state.catalogue_optimizer_state, data.catalogue, scorer.shape, per_visit=100
        )
        state = state._replace(catalogue=params, catalogue_optimizer_state=totals)
    if data.least_squares is not None and "least_squares" in blocks:
        factors = params_of(config, scorer, extras, "least_squares").item_factors
        factors *= data.least_squares.scales_of_items[: len(factors), None]
        fitted = data.layout.columns.begin_with(state.least_squares, factors)
        state = state._replace(least_squares=fitted)
    return state


def weight_of(extras: Extras, name: str) -> float:
    """What a block's scores were multiplied by."""
    return 1.0 if name == "liking" else float(extras[f"{name}_weight"])


def params_of(config: PairwiseConfig, scorer: Blocks, extras: Extras, name: str) -> Factors:
    """A block's arrays as training had them."""
    n_items = scorer.shape[1]
    scoring = Scoring("dot") if name == "least_squares" else Scoring.of(config, name, n_items)
    params = scoring.params(scorer.blocks[name], weight_of(extras, name))
    if name == "catalogue" and "unsmoothed" in extras:
        return params._replace(item_factors=pad_to(extras["unsmoothed"], n_items))
    return params


def _to_host(params: Factors, layout: Layout) -> Factors:
    return Factors(*map(Axis.get, (*layout, layout.columns), params))


@jax.jit
def _smoothed(params: Factors, weighted: Weighted) -> Factors:
    """Turns each item halfway to the mean of its users, which steadies the rare ones."""
    users = unit(params.user_factors) / weighted.user_scales[:, None]
    return params._replace(item_factors=unit(params.item_factors) + unit(weighted.matrix.T @ users))


def _amid_neighbours(params: Factors, n_known: tuple[int, int], weighted: Weighted) -> Factors:
    """New users start at the mean of their items, and then new items at that of their users."""

    def placed(matrix: SparseMatrix, own: jax.Array, other: jax.Array, size: int) -> jax.Array:
        axis = matrix.layout.rows
        return axis.begin_with(_mean_directions(matrix, other), axis.get(own)[:size])

    users = placed(weighted.matrix, params.user_factors, params.item_factors, n_known[0])
    items = placed(weighted.matrix.T, params.item_factors, users, n_known[1])
    return Factors(users, items, params.item_biases)


@jax.jit
def _mean_directions(matrix: SparseMatrix, vectors: jax.Array) -> jax.Array:
    return matrix.layout.rows.place(unit(matrix @ vectors))


def _resumed(fresh: Factors, known: Factors, layout: Layout) -> Factors:
    return Factors(*map(Axis.begin_with, (*layout, layout.columns), fresh, known))


def _seasoned(state: Any, examples: Examples, n_known: tuple[int, int], per_visit: float) -> Any:
    """Adagrad's first steps are long, so known rows get about the totals that training leaves."""
    if not isinstance(state, optimizers.Sides):
        return state

    def totals(axis: Axis, fresh: jax.Array, visits: jax.Array, size: int) -> jax.Array:
        return axis.begin_with(fresh, axis.get(fresh + per_visit * visits)[:size])

    return optimizers.Sides(*map(totals, examples.layout, state, examples.visits, n_known))
