"""From feedback to the shuffled batches that train a block. A process gives its own users'."""

import itertools
import math
from typing import Any, NamedTuple

import jax
import numpy as np
import pandas as pd
from scipy import sparse

from jaxrec.data.feedback import Feedback
from jaxrec.data.signals import Signals
from jaxrec.methods.jpr.config import JPR, PairwiseConfig
from jaxrec.methods.jpr.optimizers import Sides
from jaxrec.methods.jpr.pools import Catalogue, Graded, Histories, Unliked
from jaxrec.methods.jpr.sampling import Chosen, Comparisons, Push, RatingPairs, Term, Unseen
from jaxrec.padding import pad_to, round_up
from jaxrec.sharding import Axis, Devices, Layout, on_cpu

# Up to so many, padding a batch generously costs less than compiling for another width.
_FEW_EXAMPLES = 2**14
_FEW_BATCHES, _LARGEST_BATCH = 16, 8192


class Examples(NamedTuple):
    """Arrays on the devices, which each have the examples of their own users.

    Attributes:
        terms: by name, each term's shuffled examples, as `[batches, examples]`.
        n_batches: how many batches are not padding.
        sizes: by name, how many of each device's examples are not.
        pool: what items are drawn from.
        visits: how often an epoch is expected to touch each row.
        preconditioner: what each row's gradient is divided by, if heavy users call for that.
    """

    layout: Layout
    terms: dict[str, Term]
    n_batches: np.int32
    sizes: dict[str, jax.Array]
    pool: Histories | Catalogue | Unliked
    visits: Sides
    preconditioner: Sides | None = None


def liking_examples(config: PairwiseConfig, feedback: Feedback, layout: Layout) -> Examples | None:
    """The terms that the config weighs and the feedback has examples for, if there are any."""
    signals = feedback.signals
    if not isinstance(config, JPR):
        liked = signals.with_sign(1)
        return _batched(
            config, {"unseen": Unseen.build(liked)}, Unliked.build(liked, layout), layout
        )
    graded, terms = Graded.build(signals), dict[str, tuple[Term, Sides]]()
    if config.pair_weight:
        if layout.devices.total(len(table := feedback.tables.get("comparisons", pd.DataFrame()))):
            terms["comparisons"] = Comparisons.build(table, feedback.shape)
        if config.rating_pairs == "always" or (config.rating_pairs == "fallback" and not terms):
            terms["rating_pairs"] = RatingPairs.build(graded)
    if config.push_weight:
        terms["push"] = Push.build(graded)
    examples = _batched(config, terms, Histories.build(graded, layout), layout)
    if examples and config.push_height == "sum" and "push" in terms:
        divisors = Sides(*map(Axis.put, layout, _preconditioner(signals, graded, layout), (1, 1)))
        return examples._replace(preconditioner=divisors)
    return examples


def catalogue_examples(
    config: JPR, interest: sparse.csr_array, chances: np.ndarray, layout: Layout
) -> Examples | None:
    """The items of interest, to be ranked above negatives that are drawn by these chances."""
    terms: dict[str, tuple[Term, Sides]] = {"catalogue": Chosen.build(interest)}
    return _batched(config, terms, Catalogue.build(chances, layout), layout)


def _batched(
    config: PairwiseConfig,
    built: dict[str, tuple[Term, Sides]],
    pool: Histories | Catalogue | Unliked,
    layout: Layout,
) -> Examples | None:
    devices = layout.devices
    totals = devices.total([len(term.users) for term, _ in built.values()])
    if not (built := dict(itertools.compress(built.items(), totals))):
        return None
    n_batches = _count_batches(config, int(totals.max()), devices)
    terms, sizes = {}, {}
    for name, (term, _) in built.items():
        terms[name], sizes[name] = _in_batches(config, term, n_batches, devices)
    by_side = zip(*(visits for _, visits in built.values()), strict=True)
    of_users, of_items = (np.sum(side, 0, np.float32) for side in by_side)
    visits = Sides(*map(Axis.put, layout, (of_users, devices.total(of_items))))
    return Examples(layout, terms, np.int32(n_batches), sizes, pool, visits)


def group_size(config: PairwiseConfig, width: int, devices: Devices) -> int:
    """How many of a batch's examples share their negatives: at most a CPU's batch, by default."""
    return min(width, config.small_batch) if _wants_few_batches(config, devices) else width


def _count_batches(config: PairwiseConfig, n_examples: int, devices: Devices) -> int:
    if not _wants_few_batches(config, devices):
        return math.ceil(n_examples / (config.batch_size or config.small_batch))
    most, fewest = (math.ceil(n_examples / n) for n in (config.small_batch, _LARGEST_BATCH))
    return min(most, round_up(max(fewest, _FEW_BATCHES)))


def _wants_few_batches(config: PairwiseConfig, devices: Devices) -> bool:
    """A small batch takes as long as a large one on an accelerator, or over a network."""
    return not config.batch_size and (devices.span_processes or not on_cpu())


def _preconditioner(signals: Signals, graded: Graded, layout: Layout) -> Sides:
    """The typical weight of the published push examples that touch each row, and at least 1.

    That weight grows with a user's history, and makes plain SGD diverge. Dividing a row's steps
    by a constant cures that, and moves no minimum.
    """
    (bad, _, good), n_items = graded.counts.astype(np.float32).T, graded.matrix.shape[1]
    by_user = np.maximum(bad**2 / np.maximum(good + bad, 1), 1)
    weights = by_user[signals.users]
    sums = [np.bincount(signals.items, each, n_items) for each in (weights**2, weights)]
    squares, totals = layout.devices.total(np.array(sums, float))
    return Sides(by_user, np.maximum(squares / np.maximum(totals, 1), 1).astype(np.float32))


def _in_batches(
    config: PairwiseConfig, term: Term, n_batches: int, devices: Devices
) -> tuple[Term, jax.Array]:
    """Shuffles once, and counts each device's examples. Its padding comes last in each batch."""
    order = np.random.default_rng(0).permutation(len(term.users))
    own_numbers, owners = np.divmod(term.users, devices.count)
    shards = [order[owners[order] == n] for n in devices.own]
    sizes = np.array(list(map(len, shards)), np.int32)
    most = devices.of_each_process(sizes.max()).max()
    width = round_up(math.ceil(most / n_batches), _FEW_EXAMPLES // n_batches)
    width += -width % group_size(config, width, devices)
    order = np.hstack([pad_to(shard, width * n_batches).reshape(width, -1).T for shard in shards])
    order = pad_to(order, round_up(n_batches) if on_cpu() else n_batches)
    local: Any = {"users": own_numbers}
    term = term._replace(**local)
    if not len(own_numbers):  # Only other processes have examples, and padding repeats the first.
        term = jax.tree.map(lambda column: pad_to(column, 1), term)
    batches = jax.tree.map(lambda column: column[order], term)
    return devices.shard_own(batches, axis=1), devices.shard_own(sizes)
