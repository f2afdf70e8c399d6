"""From feedback to the arrays that an epoch reads."""

import logging
import math
from typing import NamedTuple

import jax
import numpy as np

from jaxrec.data.feedback import Feedback
from jaxrec.data.signals import Signals, read_signals
from jaxrec.methods.jpr.aspects import Aspects, describes_items
from jaxrec.methods.jpr.choice import Choices, look_assigned, read_choices
from jaxrec.methods.jpr.config import BPR, CPR, JPR, PUSH, PairwiseConfig
from jaxrec.methods.jpr.optimizers import Sides
from jaxrec.methods.jpr.terms import (
    Catalogue,
    Comparisons,
    Histories,
    Push,
    RatingPairs,
    Term,
    Unseen,
    Visits,
)
from jaxrec.methods.profiles import describe, profile
from jaxrec.methods.protocol import register_configs
from jaxrec.ops.sampling import PairFilter

_log = logging.getLogger(__name__)

register_configs(JPR, CPR, PUSH, BPR)


class Data(NamedTuple):
    """Training arrays on the device.

    Attributes:
        terms: by name, each term's shuffled examples, as `[batches, examples]`.
        sizes: by name, how many of them are not padding.
        pool: what rivals are drawn from.
        visits: how often an epoch is expected to touch each row.
        stiffness: what each row's gradient is divided by, if heavy users call for that.
        choices: the matrix behind the choice factors, if there are any.
        aspects: what the frozen block is made from, if there is one.
    """

    terms: dict[str, Term]
    sizes: dict[str, jax.Array]
    pool: Histories | Catalogue
    visits: Sides
    stiffness: Sides | None
    choices: Choices | None = None
    aspects: Aspects | None = None


def prepare(config: PairwiseConfig, feedback: Feedback) -> Data:
    """Builds the terms that the config weighs and the feedback has examples for."""
    signals = read_signals(feedback)
    data = ranking_data(config, feedback, signals)
    if isinstance(config, JPR):
        data = _with_choices(config, feedback, signals, data)
    if not data.terms and data.choices is None and data.aspects is None:
        _log.warning("These settings find no pair of items to learn from: every score will be 0.")
    return data


def _with_choices(config: JPR, feedback: Feedback, signals: Signals, data: Data) -> Data:
    chooses = bool(config.choice_weight) and config.rank > 1
    # Ratings and events alone always get choice factors, which also carry popularity.
    if chooses and "comparisons" in data.terms and look_assigned(signals, feedback.shape):
        _log.info("Users seem not to have chosen the compared items, so only liking is scored.")
        chooses = False
    description = describe(feedback) if config.aspect_weight and describes_items(feedback) else None
    if description is not None and not profile(description).any():
        description = None
    if not chooses and description is None:
        return data
    choices = jax.device_put(read_choices(feedback))
    aspects = None if description is None else jax.device_put(Aspects(choices, description))
    return data._replace(choices=choices if chooses else None, aspects=aspects)


def ranking_data(config: PairwiseConfig, feedback: Feedback, signals: Signals) -> Data:
    """All but the choices and the aspects."""
    shape, stiffness = feedback.shape, None
    pool: Histories | Catalogue
    if isinstance(config, JPR):
        pool = Histories.build(signals, shape[0])
        built = _jpr_terms(config, feedback, signals, pool)
        if config.push_height == "sum" and "push" in built:
            stiffness = _stiffness(signals, pool, shape[1])
    else:
        users, items = signals.users[signals.signs > 0], signals.items[signals.signs > 0]
        pool = Catalogue(PairFilter.build(users, items, shape), np.int32(shape[1]))
        built = {"unseen": Unseen.build(users, items)}
    built = {name: pair for name, pair in built.items() if len(pair[0].users)}

    visits = Sides(*(np.zeros(size, np.float32) for size in shape))
    for _, (users, items, counts) in built.values():
        for total, positions in zip(visits, (users, items), strict=True):
            total += np.bincount(positions, np.broadcast_to(counts, len(users)), len(total))
    sizes = {name: np.int32(len(term.users)) for name, (term, _) in built.items()}
    batches = math.ceil(max(sizes.values(), default=1) / config.batch_size)
    terms = {name: _in_batches(term, batches) for name, (term, _) in built.items()}
    return jax.device_put(Data(terms, sizes, pool, visits, stiffness))  # type: ignore[arg-type]


def _jpr_terms(
    config: JPR, feedback: Feedback, signals: Signals, histories: Histories
) -> dict[str, tuple[Term, Visits]]:
    terms: dict[str, tuple[Term, Visits]] = {}
    if config.pair_weight:
        if len(feedback.tables.get("comparisons", ())):
            terms["comparisons"] = Comparisons.build(feedback.tables["comparisons"])
        if config.rating_pairs == "always" or (config.rating_pairs == "fallback" and not terms):
            terms["rating_pairs"] = RatingPairs.build(histories)
    if config.push_weight:
        terms["push"] = Push.build(signals, histories)
    return terms


def _stiffness(signals: Signals, histories: Histories, n_items: int) -> Sides:
    """The typical weight of the published push examples that touch each row, and at least 1.

    That weight grows with a user's history, and makes plain SGD diverge. Dividing a row's steps
    by a constant cures that, and moves no minimum.
    """
    good, bad = histories.n_relevant.astype(np.float32), histories.n_irrelevant.astype(np.float32)
    by_user = np.maximum(bad**2 / np.maximum(good + bad, 1), 1)
    weights = by_user[signals.users]
    squares, totals = (np.bincount(signals.items, w, n_items) for w in (weights**2, weights))
    return Sides(by_user, np.maximum(squares / np.maximum(totals, 1), 1).astype(np.float32))


def _in_batches(term: Term, batches: int) -> Term:
    """Shuffles once. The padding repeats real examples, and comes last in each batch."""
    order = np.random.default_rng(0).permutation(len(term.users))
    order = np.resize(order, (math.ceil(len(order) / batches), batches)).T
    return jax.tree.map(lambda column: column[order], term)
