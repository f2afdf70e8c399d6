"""Dividing feedback into a training side and a test side."""

import dataclasses
import logging
import numbers
from collections.abc import Iterator

import numpy as np
import pandas as pd

from jaxrec.data.feedback import Feedback, require_feedback
from jaxrec.data.grades import DESCRIBING
from jaxrec.errors import InputError

_log = logging.getLogger(__name__)
PROTOCOLS = "random", "user", "last", "latest", "time", "new_users", "new_items", "comparison"
# Every cold item is described by equally many reviews, or their number would give its popularity.
_DESCRIBING_REVIEWS = 3


@dataclasses.dataclass(frozen=True, eq=False, repr=False)
class HeldOut(Feedback):
    """A test side, with what `evaluate` must know of its protocol. The fields are its arguments."""

    history: Feedback | None = None
    candidates: pd.Index | None = None
    seen_comparisons: bool = False

    @classmethod
    def of(cls, test: Feedback, **protocol: object) -> "HeldOut":
        """The same rows, under this protocol."""
        fields = {field.name: getattr(test, field.name) for field in dataclasses.fields(test)}
        return cls(**fields | protocol)  # type: ignore[arg-type]


def split(
    feedback: Feedback,
    test_fraction: float = 0.2,
    *,
    by: str = "random",
    history_fraction: float = 0.8,
    seed: int = 0,
) -> tuple[Feedback, Feedback]:
    """Divides feedback into a training side and a test side.

    All that is known of one (user, item) stays on one side, unless `by` is "comparison". A
    comparison with one item on each side belongs to neither, and is left out.

    Args:
        feedback: what to split.
        test_fraction: the share to hold out. `by="last"` does not use it.
        by: "random" draws from all pairs; "user" draws that share of each user's pairs, and
            leaves every user at least one; "last" holds out each user's latest pair, if the user
            has another; "latest" holds out the latest share of each user's pairs; "time" holds out
            all that follows one moment. "new_users" holds out whole users, whom `evaluate` folds in
            from part of their pairs; "new_items" holds out whole items, which it ranks among
            themselves; "comparison" holds out single comparisons.
        history_fraction: under "new_users", the share of a user's pairs to fold in.
        seed: for the draws, and to order pairs of equal time under "last" and "latest".
    """
    require_feedback(feedback, "split")
    for name, share in (("test_fraction", test_fraction), ("history_fraction", history_fraction)):
        if not (isinstance(share, numbers.Real) and 0 < share < 1):
            raise InputError(f"{name} must lie between 0 and 1, not {share!r}.")
    if by not in PROTOCOLS:
        raise InputError(f"`by` must be one of {', '.join(PROTOCOLS)}; got {by!r}.")
    if history_fraction != 0.8 and by != "new_users":
        raise InputError('history_fraction is for by="new_users". Leave it out.')
    if not len(feedback):
        raise InputError("There are no rows of feedback to split.")
    rng = np.random.default_rng(seed)
    if by == "new_users":
        train, test = _new_users(feedback, test_fraction, history_fraction, rng)
    elif by == "new_items":
        train, test = _new_items(feedback, test_fraction, rng)
    elif by == "comparison":
        train, test = _comparisons(feedback, test_fraction, rng)
    else:
        train, test = _divide(feedback, _held_pairs(feedback, test_fraction, by, rng))
    if not len(train) or not len(test):
        raise InputError(
            f"A split by {by!r} of {feedback!r} leaves one side empty. "
            "Choose another `by` or test_fraction."
        )
    return train, test


def k_fold(
    feedback: Feedback, folds: int = 5, *, seed: int = 0
) -> Iterator[tuple[Feedback, Feedback]]:
    """Yields (train, test) for each fold. Every (user, item) is tested exactly once."""
    require_feedback(feedback, "k_fold")
    if not 2 <= folds <= feedback.seen.nnz:
        raise InputError(f"folds must be 2 to {feedback.seen.nnz} (the pairs), not {folds}.")
    fold_of = _draws(feedback, np.random.default_rng(seed)) % folds
    return (_divide(feedback, fold_of == fold) for fold in range(folds))


def _held_pairs(feedback: Feedback, share: float, by: str, rng: np.random.Generator) -> np.ndarray:
    if by == "random":
        return _draws(feedback, rng) < round(share * feedback.seen.nnz)
    if by in ("user", "latest"):
        return _share_of_each_user(feedback, share, rng, by == "latest")
    return _last_of_each_user(feedback, rng) if by == "last" else _after_one_moment(feedback, share)


def _new_users(
    feedback: Feedback, share: float, history_share: float, rng: np.random.Generator
) -> tuple[Feedback, Feedback]:
    sizes = np.diff(feedback.seen.indptr)
    train, rest = _divide(feedback, _some_of(sizes > 1, share, rng).repeat(sizes))
    if not len(rest):
        return train, rest
    history, test = _divide(rest, _share_of_each_user(rest, 1 - history_share, rng))
    # Their attributes would make training take the new users in.
    train = train.without(rest.users, pd.Index([]))
    return train, HeldOut.of(test, history=history)


def _new_items(
    feedback: Feedback, share: float, rng: np.random.Generator
) -> tuple[Feedback, Feedback]:
    """Training keeps the cold items' attributes, and the text of a few reviews of each."""
    items, n_items = feedback.seen.indices, len(feedback.items)
    is_review = np.zeros(len(items), bool)
    for kind in feedback.tables.keys() & DESCRIBING:
        is_review[feedback.locate(feedback.tables[kind])] = True
    is_reviewed = np.bincount(items[is_review], minlength=n_items) > _DESCRIBING_REVIEWS
    is_described = is_reviewed.copy()
    if "item" in feedback.attributes:
        is_described |= feedback.items.isin(feedback.attributes["item"].item)
    if not is_described.any():
        raise InputError(
            "Cold items must be described. Give item attributes, or reviews or aspects of which "
            f"some item has over {_DESCRIBING_REVIEWS}."
        )
    is_cold = _some_of(is_described, share, rng)
    reviews = rng.permutation(np.flatnonzero(is_review & (is_cold & is_reviewed)[items]))
    reviews = pd.Series(reviews).groupby(items[reviews]).head(_DESCRIBING_REVIEWS)
    describes = np.isin(np.arange(len(items)), reviews)
    cold, describing = feedback.by_row(is_cold[items]), feedback.by_row(describes)
    test = feedback.select({k: cold[k].all(0) & ~describing[k].any(0) for k in cold})
    warm = {k: ~cold[k].any(0) | (describing[k].all(0) & (k in DESCRIBING)) for k in cold}
    train = _without_authors(feedback, describes).select(warm)
    catalogue = feedback.items[is_cold | feedback.items.isin(train.items)]
    candidates = feedback.items[is_cold]
    return train.reindex(train.users, catalogue), HeldOut.of(test, candidates=candidates)


def _without_authors(feedback: Feedback, pairs: np.ndarray) -> Feedback:
    """Gives these pairs' reviews a new user each, so that no one's history holds their items."""
    users = len(feedback.users) + np.cumsum(pairs, dtype=np.int32) - 1
    tables = dict(feedback.tables)
    for kind in tables.keys() & DESCRIBING:
        entries = feedback.locate(table := tables[kind])
        tables[kind] = table.assign(user=np.where(pairs[entries], users[entries], table.user))
    names = pd.Index([f"(reviewer {n} of a cold item)" for n in range(pairs.sum())], object)
    while names.isin(feedback.users).any():  # The feedback may itself come from such a split.
        names += "'"
    everyone = feedback.users.append(names).astype(object)
    return dataclasses.replace(feedback, users=everyone, tables=tables)


def _comparisons(
    feedback: Feedback, share: float, rng: np.random.Generator
) -> tuple[Feedback, Feedback]:
    """All of a user's comparisons of two items, either way round, go to one side."""
    if not len(table := feedback.tables.get("comparisons", ())):
        raise InputError("A split by comparison needs comparisons.")
    items = np.sort(table[["item_a", "item_b"]].to_numpy(), axis=1)
    groups = table.groupby([table.user, items[:, 0], items[:, 1]]).ngroup().to_numpy()
    held = _some_of(np.ones(groups.max() + 1, bool), share, rng)[groups]
    rows = {kind: np.zeros(len(table), bool) for kind, table in feedback.tables.items()}
    rows["comparisons"] = held
    train = feedback.select({kind: ~mask for kind, mask in rows.items()})
    test = dataclasses.replace(feedback, tables={"comparisons": table}).select(rows)
    return train, HeldOut.of(test, seen_comparisons=True)


def _some_of(among: np.ndarray, share: float, rng: np.random.Generator) -> np.ndarray:
    """A mask for a random share of the true places."""
    places = rng.permutation(np.flatnonzero(among))
    return np.isin(np.arange(len(among)), places[: round(share * len(places))])


def _draws(feedback: Feedback, rng: np.random.Generator) -> np.ndarray:
    """The pairs' places in a random order."""
    draws = np.arange(feedback.seen.nnz, dtype=feedback.seen.indptr.dtype)
    rng.shuffle(draws)
    return draws


def _share_of_each_user(
    feedback: Feedback, share: float, rng: np.random.Generator, latest: bool = False
) -> np.ndarray:
    starts, sizes = feedback.seen.indptr[:-1], np.diff(feedback.seen.indptr)
    keys, draws = np.repeat(np.arange(len(sizes)) << 32, sizes), _draws(feedback, rng)
    keys |= np.argsort(np.lexsort((draws, -feedback.times))) if latest else draws
    # Rounding at random keeps the overall share right, however short the histories.
    quotas = np.minimum(np.floor(share * sizes + rng.random(len(sizes))), sizes - 1).astype(int)
    first_kept = np.sort(keys)[starts + quotas]
    return keys < np.repeat(first_kept, sizes)


def _last_of_each_user(feedback: Feedback, rng: np.random.Generator) -> np.ndarray:
    sizes = np.diff(feedback.seen.indptr)
    starts, sizes = feedback.seen.indptr[:-1][sizes > 0], sizes[sizes > 0]
    times, draws = feedback.times, _draws(feedback, rng)
    draws[times < np.repeat(np.maximum.reduceat(times, starts), sizes)] = len(draws)
    chosen = np.where(sizes > 1, np.minimum.reduceat(draws, starts), -1)
    return draws == np.repeat(chosen, sizes)


def _after_one_moment(feedback: Feedback, share: float) -> np.ndarray:
    times = feedback.times
    moment = np.quantile(times, 1 - share, method="inverted_cdf")
    return times > moment if moment < times.max() else times == moment


def _divide(feedback: Feedback, held: np.ndarray) -> tuple[Feedback, Feedback]:
    rows = feedback.by_row(held)
    train = feedback.select({kind: ~mask.any(axis=0) for kind, mask in rows.items()})
    test = feedback.select({kind: mask.all(axis=0) for kind, mask in rows.items()})
    if lost := len(feedback) - len(train) - len(test):
        _log.info("%d comparisons have an item on each side of the split, and are left out.", lost)
    return train, test
