"""From feedback to the arrays that an epoch reads."""

import logging
import math
from typing import Any, NamedTuple

import jax
import numpy as np
from jax.sharding import Mesh

from jaxrec.data.feedback import Feedback
from jaxrec.data.signals import Signals, read_signals
from jaxrec.methods.jpr.aspects import Aspects, describes_items
from jaxrec.methods.jpr.choice import Choices, look_assigned, read_choices
from jaxrec.methods.jpr.config import BPR, CPR, JPR, PUSH, PairwiseConfig
from jaxrec.methods.jpr.optimizers import Sides
from jaxrec.methods.jpr.pools import Catalogue, Graded, Histories
from jaxrec.methods.jpr.terms import Comparisons, Push, RatingPairs, Term, Unseen
from jaxrec.methods.profiles import describe
from jaxrec.methods.protocol import register_configs
from jaxrec.ops.budget import require_fit
from jaxrec.ops.devices import Devices
from jaxrec.ops.layout import Axis, Layout
from jaxrec.ops.padding import pad_to, round_up

_log = logging.getLogger(__name__)

register_configs(JPR, CPR, PUSH, BPR)

# Up to so many, padding a batch generously costs less than compiling for another width.
_FEW_EXAMPLES = 2**14


class Data(NamedTuple):
    """Training arrays on the devices, which each have the examples of their own users.

    Attributes:
        terms: by name, each term's shuffled examples, as `[batches, examples]`.
        n_batches: how many batches are not padding.
        sizes: by name, how many of each device's examples are not.
        pool: what rivals are drawn from.
        visits: how often an epoch is expected to touch each row.
        stiffness: what each row's gradient is divided by, if heavy users call for that.
        choices: the matrix behind the choice factors, if there are any.
        for_finish: what the frozen block is made from, if there is one.
    """

    layout: Layout
    terms: dict[str, Term]
    n_batches: Any
    sizes: dict[str, jax.Array]
    pool: Histories | Catalogue
    visits: Sides
    stiffness: Sides | None
    choices: Choices | None = None
    for_finish: Aspects | None = None


def prepare(config: PairwiseConfig, feedback: Feedback, mesh: Mesh | None = None) -> Data:
    """Builds the terms that the config weighs and the feedback has examples for."""
    (n_users, n_items), layout = feedback.shape, Layout.of(feedback.shape, mesh)
    require_fit(
        f"Training {config.rank:,} factors for {n_users:,} users and {n_items:,} items",
        2 * 4 * config.rank * (n_users / layout.devices.count + n_items),
        config.max_bytes,
        "Lower rank, use more devices",
    )
    data = ranking_data(config, feedback, layout)
    if isinstance(config, JPR):
        data = _with_choices(config, feedback, data)
    if not data.terms and data.choices is None and data.for_finish is None:
        _log.warning("These settings find no pair of items to learn from: every score will be 0.")
    return data


def ranking_data(config: PairwiseConfig, feedback: Feedback, layout: Layout) -> Data:
    """All but the choices and the aspects."""
    signals, stiffness = read_signals(feedback), None
    pool: Histories | Catalogue
    if isinstance(config, JPR):
        graded = Graded.build(signals, feedback.shape)
        built, pool = _jpr_terms(config, feedback, graded), Histories.build(graded, layout)
        if config.push_height == "sum" and "push" in built:
            stiffness = Sides(*map(Axis.put, layout, _stiffness(signals, graded), (1, 1)))
    else:
        liked = signals.matrix(signals.signs > 0, feedback.shape)
        built, pool = {"unseen": Unseen.build(liked)}, Catalogue.build(liked, layout)
    built = {name: pair for name, pair in built.items() if len(pair[0].users)}

    visits = Sides(*(np.zeros(size, np.float32) for size in feedback.shape))
    n_examples = max((len(term.users) for term, _ in built.values()), default=1)
    n_batches, terms, sizes = math.ceil(n_examples / config.batch_size), {}, {}
    for name, (term, counts) in built.items():
        visits = jax.tree.map(np.add, visits, jax.tree.map(np.float32, counts))
        terms[name], sizes[name] = _in_batches(term, n_batches, layout.devices)
    visits = Sides(*map(Axis.put, layout, visits))
    return Data(layout, terms, np.int32(n_batches), sizes, pool, visits, stiffness)


def _with_choices(config: JPR, feedback: Feedback, data: Data) -> Data:
    chooses = bool(config.choice_weight) and config.rank > 1
    # Ratings and events alone always get choice factors, which also carry popularity.
    if chooses and "comparisons" in data.terms and look_assigned(feedback.seen):
        _log.info("Users seem not to have chosen the compared items, so only liking is scored.")
        chooses = False
    description = None
    if config.aspect_weight and describes_items(feedback):
        description = describe(feedback, max_bytes=config.max_bytes)
        description = None if description.is_blank else description
    if not chooses and description is None:
        return data
    choices = read_choices(feedback, data.layout)
    aspects = None if description is None else Aspects(choices, description)
    return data._replace(choices=choices if chooses else None, for_finish=aspects)


def _jpr_terms(config: JPR, feedback: Feedback, graded: Graded) -> dict[str, tuple[Term, Sides]]:
    terms: dict[str, tuple[Term, Sides]] = {}
    if config.pair_weight:
        if len(feedback.tables.get("comparisons", ())):
            terms["comparisons"] = Comparisons.build(feedback.tables["comparisons"], feedback.shape)
        if config.rating_pairs == "always" or (config.rating_pairs == "fallback" and not terms):
            terms["rating_pairs"] = RatingPairs.build(graded)
    if config.push_weight:
        terms["push"] = Push.build(graded)
    return terms


def _stiffness(signals: Signals, graded: Graded) -> Sides:
    """The typical weight of the published push examples that touch each row, and at least 1.

    That weight grows with a user's history, and makes plain SGD diverge. Dividing a row's steps
    by a constant cures that, and moves no minimum.
    """
    (bad, _, good), n_items = graded.counts.astype(np.float32).T, graded.matrix.shape[1]
    by_user = np.maximum(bad**2 / np.maximum(good + bad, 1), 1)
    weights = by_user[signals.users]
    squares, totals = (np.bincount(signals.items, w, n_items) for w in (weights**2, weights))
    return Sides(by_user, np.maximum(squares / np.maximum(totals, 1), 1).astype(np.float32))


def _in_batches(term: Term, n_batches: int, devices: Devices) -> tuple[Term, jax.Array]:
    """Shuffles once, and counts each device's examples. Its padding comes last in each batch."""
    order = np.random.default_rng(0).permutation(len(term.users))
    own_numbers, owners = np.divmod(term.users, devices.count)
    hands = [order[owners[order] == n] for n in range(devices.count)]
    width = round_up(math.ceil(max(map(len, hands)) / n_batches), _FEW_EXAMPLES // n_batches)
    order = np.hstack([pad_to(hand, width * n_batches).reshape(width, -1).T for hand in hands])
    order = pad_to(order, round_up(n_batches))
    batches = jax.tree.map(lambda column: column[order], term._replace(users=own_numbers))
    return devices.split(batches, axis=1), devices.split(np.array(list(map(len, hands)), np.int32))
