"""Taking new users and new items into a trained model."""

import dataclasses
import functools
from typing import Any

import jax
import numpy as np

from jaxrec.data.feedback import Feedback
from jaxrec.errors import InputError
from jaxrec.methods.jpr import aspects, least_squares, neighbours, optimizers
from jaxrec.methods.jpr.config import JPR, PairwiseConfig
from jaxrec.methods.jpr.data import interest_of, liked_entries
from jaxrec.methods.jpr.descent import descend
from jaxrec.methods.jpr.examples import Examples, catalogue_examples, liking_examples
from jaxrec.methods.jpr.scoring import Scoring
from jaxrec.methods.jpr.trained import params_of, weight_of
from jaxrec.methods.profiles import Vocabulary, describe
from jaxrec.methods.protocol import Extras
from jaxrec.ops.blocks import Block, Blocks, Scored
from jaxrec.ops.history import HistoryProduct
from jaxrec.ops.layout import Layout
from jaxrec.ops.padding import pad_to
from jaxrec.ops.scorers import Factors, unit_rows

_EPOCHS_FOR_NEW_USERS = {"liking": 30, "catalogue": 10}


def fold_in(
    config: PairwiseConfig, scorer: Blocks, extras: Extras, history: Feedback
) -> tuple[Blocks, Extras]:
    """Minimises the same objectives for new users, with the items held still."""
    blocks, layout = dict(scorer.blocks), Layout.of(history.shape)
    liking = params_of(config, scorer, extras, "liking")
    zeros = np.zeros((len(history.users), liking.item_factors.shape[1]), np.float32)
    examples = liking_examples(config, history, layout)
    vectors = {"liking": _fit_users(config, "liking", liking, zeros, examples, 1.0)}
    if isinstance(config, JPR):
        interest, vectors["popularity"] = interest_of(config, history), zeros[:, :0]
        if "item_scales" in extras:
            weighted = least_squares.weigh_interest(interest, layout, extras["item_scales"])
        if "catalogue" in blocks:
            params, weight = (
                params_of(config, scorer, extras, "catalogue"),
                weight_of(extras, "catalogue"),
            )
            chances = pad_to(extras["chances"], len(history.items))
            examples = catalogue_examples(config, interest, chances, layout)
            start = unit_rows(interest @ params.item_factors)
            vectors["catalogue"] = _fit_users(config, "catalogue", params, start, examples, weight)
        if "least_squares" in blocks:
            items = params_of(config, scorer, extras, "least_squares").item_factors
            solved, _ = least_squares.user_vectors(
                weighted._replace(noise=extras["noise"]),
                items * extras["item_scales"][:, None],
                config.choice_shrinkage,
                extras["average_user"],
            )
            vectors["least_squares"] = weight_of(extras, "least_squares") ** 0.5 * solved
        if "aspects" in blocks:
            known = blocks["aspects"].item_factors, extras["unit"], extras["average_reader"]
            vectors["aspects"] = aspects.user_weights(config, weighted, *known)[0]
        if "neighbours" in blocks:
            blocks["neighbours"] = blocks["neighbours"].for_history(neighbours.histories(interest))
            extras = extras | {"is_liked": liked_entries(config, history)}
    blocks |= {name: _with(blocks[name], user_factors=table) for name, table in vectors.items()}
    return Blocks(blocks), extras


def add_items(
    config: PairwiseConfig, scorer: Blocks, extras: Extras, described: Feedback
) -> tuple[Blocks, Extras]:
    """A new item has its frozen block, and zeros for all that would have been learned."""
    if "aspects" not in scorer.blocks:
        raise InputError("To add items, train with reviews, aspects or item attributes.")
    description = describe(described, "item", Vocabulary.from_extras(extras))
    counts = np.bincount(described.seen.indices, minlength=len(described.items))
    scales, n_items = least_squares.scales_of(counts), scorer.shape[1] + len(counts)
    blocks = {name: _padded(block, n_items) for name, block in scorer.blocks.items()}
    blocks["aspects"].item_factors[-len(counts) :] = aspects.frozen_block(description, scales)
    new = {
        "item_scales": scales,
        "praise": description.praise,
        "complaints": description.complaints,
    }
    grown = {name: np.concatenate([extras[name], rows]) for name, rows in new.items()}
    return Blocks(blocks), extras | grown


def _with(block: Any, **arrays: Any) -> Any:
    if isinstance(block, Scored):
        return dataclasses.replace(block, **arrays)
    return block._replace(**arrays)


def _padded(block: Block, n_items: int) -> Any:
    """With zeros for the items that it lacks."""
    names = ("weights", "targets") if isinstance(block, HistoryProduct) else ("item_factors",)
    arrays = {name: np.asarray(getattr(block, name)) for name in (*names, "item_biases")}
    return _with(block, **{name: pad_to(array, n_items) for name, array in arrays.items()})


def _fit_users(
    config: PairwiseConfig,
    name: str,
    params: Factors,
    start: np.ndarray,
    examples: Examples | None,
    weight: float,
) -> np.ndarray:
    """The users' vectors in a block that the ranking losses train."""
    if examples is None or not start.size:
        return start
    users, items = examples.layout
    tables = Factors(users.put(start), *map(items.put, params[1:]))
    vectors = users.get(_descend_users(config, tables, examples, name))
    scoring = Scoring.of(config, name, int(items.size))
    return scoring.block(Factors(vectors, vectors[:0], np.zeros(0)), weight).user_factors


@functools.partial(jax.jit, static_argnames="name")
def _descend_users(
    config: PairwiseConfig, params: Factors, examples: Examples, name: str
) -> jax.Array:
    # With the items held still, one sturdy optimizer serves, whichever trained them.
    rule = optimizers.users_only(optimizers.choose("adagrad", 0.5, None))
    score = Scoring.of(config, name, examples.layout.columns.size).function

    def epoch(number: jax.Array, carry: tuple[Factors, Any]) -> tuple[Factors, Any]:
        return descend(config, score, *carry, examples, jax.random.key(number), rule)[:2]

    start = params, rule.init(params)
    return jax.lax.fori_loop(0, _EPOCHS_FOR_NEW_USERS[name], epoch, start)[0].user_factors
