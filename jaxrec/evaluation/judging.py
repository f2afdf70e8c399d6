"""A model before a test: which rows can be judged under a protocol, and the model's lists."""

import dataclasses
import functools
import logging
import numbers
from collections.abc import Iterable
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from jax.sharding import Mesh
from scipy import sparse

from jaxrec.data.feedback import Feedback, require_feedback
from jaxrec.data.pairs import weights_of
from jaxrec.data.signals import rated_rows
from jaxrec.data.splitting import HeldOut
from jaxrec.errors import InputError
from jaxrec.evaluation import figures
from jaxrec.evaluation.figures import Evaluation, Pairs, holds
from jaxrec.model import arguments
from jaxrec.model.model import Model, check_list_length
from jaxrec.retrieval.search import Search

_log = logging.getLogger(__name__)


class Protocol(NamedTuple):
    """The arguments of `evaluate` that say what is ranked, and what the model may know."""

    exclude: Any = None
    history: Any = None
    candidates: Any = None
    negatives: int | None = None
    seen_comparisons: bool = False
    seed: int = 0

    def of(self, test: Feedback) -> "Protocol":
        """With what a split has attached to its test side, for the fields that are not given."""
        if not isinstance(test, HeldOut):
            return self
        return self._replace(
            history=test.history if self.history is None else self.history,
            candidates=test.candidates if self.candidates is None else self.candidates,
            seen_comparisons=self.seen_comparisons or test.seen_comparisons,
        )


@dataclasses.dataclass(frozen=True, eq=False)
class Judging:
    """The test feedback over a model's ids.

    Attributes:
        trained: the pairs of training, which a model that has folded in new users lacks.
        hidden: users x items, true for the pairs that no list may hold.
        allowed: the positions of the items that lists choose from, or each user's as a matrix.
        is_left_out: for each test pair, whether it is hidden or is no candidate.
        counts: how many rows or pairs are left out, by reason.
    """

    model: Model
    search: Search
    test: Feedback
    ks: tuple[int, ...]
    trained: sparse.csr_array
    hidden: sparse.csr_array
    allowed: np.ndarray | sparse.csr_array | None
    is_left_out: np.ndarray
    counts: dict[str, int]

    @classmethod
    def of(
        cls, model: Model, test: Feedback, k: Any, protocol: Protocol, mesh: Mesh | None = None
    ) -> "Judging":
        """Checks the arguments, folds in any history, and finds the pairs to leave out."""
        if not isinstance(model, Model):
            raise InputError(
                f"evaluate takes a Model, not {type(model).__name__}. Wrap your own with "
                "Model.from_factors or Model.from_scores."
            )
        require_feedback(test, "evaluate")
        ks, protocol, trained = lengths(k), protocol.of(test), model.seen
        if protocol.history is not None:
            model = _with_history(model, protocol.history, test)
        known = test.settled(model.rating_scale).reindex(model.users, model.items)
        hidden, signals = model.seen, known.signals
        if protocol.exclude is not None:
            hidden = hidden + arguments.pairs_in(protocol.exclude, *_ids(model), "exclude")
        users, items = signals.users, signals.items
        is_hidden = holds(hidden, users, items)
        allowed = _candidates(model, protocol.candidates)
        is_outside = ~is_hidden & ~_is_allowed(allowed, users, items)
        if protocol.negatives is not None:
            allowed = _with_negatives(known, ~is_hidden & ~is_outside, hidden, allowed, protocol)
        is_judged = ~np.isnan(signals.grades) | (not protocol.seen_comparisons)
        counts = {
            "unknown_rows": len(test) - len(known),
            "hidden_pairs": int(is_hidden[is_judged].sum()),
        }
        if counts["hidden_pairs"]:
            _log.warning(
                "%d test pairs are in training or excluded, and are left out.",
                counts["hidden_pairs"],
            )
        if protocol.candidates is not None:
            counts["outside_candidates"] = int(is_outside.sum())
        left_out = (is_hidden & is_judged) | is_outside
        return cls(model, model.search(mesh), known, ks, trained, hidden, allowed, left_out, counts)

    def whole(self) -> Evaluation:
        """The figures of all that can be judged, with the counts of what cannot."""
        found, by_user = self.part(np.ones_like(self.is_left_out))
        if len(found) == 1:
            raise InputError(self._why_nothing())
        return Evaluation(found | self.counts, by_user)

    def part(self, among: np.ndarray) -> Evaluation:
        """The figures of the test pairs that a mask keeps. The lists stay those of the whole."""
        kept = among & ~self.is_left_out
        pairs, parts = self._pairs(kept), []
        if (pairs.signs > 0).any():
            sizes = self.hidden.shape, self._n_choices
            parts += [figures.of_lists(*self._lists, pairs, *sizes, k) for k in self.ks]
            if (pairs.signs <= 0).any():
                parts += figures.of_rated_items(self.search, pairs, self.ks)
        tables = self.test.tables
        if not kept.all():
            tables = {k: tables[k][mask.all(0)] for k, mask in self.test.by_row(kept).items()}
        if (compared := tables.get("comparisons")) is not None:
            compared = compared[(compared.label != 0.5) & (weights_of(compared) > 0)]
            parts += [figures.of_comparisons(self.search, compared)] if len(compared) else []
        ratings = rated_rows(tables, self.test.rating_scale)
        if self.model.config.predicts_ratings and "rating" in ratings and len(ratings):
            parts.append(figures.of_ratings(self.search, ratings))
        found, by_user = Evaluation.joined(parts)
        ids = self.model.users[by_user.index.astype(int)].rename("user")
        n_users = len(np.unique(pairs.users[pairs.signs > 0]))
        return Evaluation(found | {"users": n_users}, by_user.set_axis(ids))

    def _pairs(self, kept: np.ndarray) -> Pairs:
        signals = self.test.signals
        kept = kept & ~np.isnan(signals.grades)
        return Pairs(signals.users[kept], signals.items[kept], signals.signs[kept])

    @functools.cached_property
    def _lists(self) -> tuple[np.ndarray, np.ndarray]:
        """The users who have a test pair, and their lists."""
        pairs = self._pairs(~self.is_left_out)
        users, allowed = np.unique(pairs.users), self.allowed
        allowed = allowed[users] if isinstance(allowed, sparse.csr_array) else allowed
        liked = pairs.with_sign(1, self.hidden.shape)[users]
        return users, self.search.top_k(users, max(self.ks), self.hidden[users], liked, allowed)[0]

    @functools.cached_property
    def _n_choices(self) -> int:
        if isinstance(self.allowed, sparse.csr_array):
            return len(np.unique(self.allowed.indices))
        return self.hidden.shape[1] if self.allowed is None else len(self.allowed)

    def _why_nothing(self) -> str:
        counts, hints = self.counts, ""
        if counts["unknown_rows"]:
            hints += " For new users, give their `history` (--history)."
        if counts["hidden_pairs"] and "comparisons" in self.test.tables:
            hints += " For new comparisons of seen items, give seen_comparisons=True."
        if counts.get("outside_candidates"):
            hints += (
                f" {counts['outside_candidates']} pairs are not among the candidates, which must "
                "hold each user's test items too."
            )
        return (
            f"Nothing to evaluate: of {len(self.test) + counts['unknown_rows']} test rows, "
            f"{counts['unknown_rows']} have an unknown user or item, {counts['hidden_pairs']} "
            "pairs were seen in training, and none of the rest is a relevant item or a "
            f"comparison.{hints}"
        )


def lengths(k: Any) -> tuple[int, ...]:
    """One length of a list or several, as a tuple without repeats."""
    given = list(k) if isinstance(k, Iterable) and not isinstance(k, str) else [k]
    for length in given or [k]:
        check_list_length(length)
    return tuple(dict.fromkeys(map(int, given)))


def _ids(model: Model) -> tuple[pd.Index, pd.Index]:
    return model.users, model.items


def _with_history(model: Model, history: object, test: Feedback) -> Model:
    """The model for those test users who have a history, or whom it knows."""
    given = model.read_history(history)
    has_history = test.users.isin(given.users)
    if not has_history.any():
        raise InputError(f"The history has none of the test's users, such as {test.users[0]!r}.")
    users = test.users[has_history | test.users.isin(model.users)]
    return model.fold_in(given.reindex(users, given.items))


def _candidates(model: Model, candidates: object) -> np.ndarray | sparse.csr_array | None:
    if candidates is None:
        return None
    allowed = arguments.read_choices(candidates, model.items)
    is_own = isinstance(allowed, pd.DataFrame)
    return arguments.pairs_in(allowed, *_ids(model), "candidates") if is_own else allowed


def _is_allowed(
    allowed: np.ndarray | sparse.csr_array | None, users: np.ndarray, items: np.ndarray
) -> np.ndarray:
    if isinstance(allowed, sparse.csr_array):
        return holds(allowed, users, items)
    return np.ones(len(items), bool) if allowed is None else np.isin(items, allowed)


def _with_negatives(
    test: Feedback,
    kept: np.ndarray,
    hidden: sparse.csr_array,
    allowed: np.ndarray | sparse.csr_array | None,
    protocol: Protocol,
) -> sparse.csr_array:
    """Each user's test items, and as many others as the protocol says, without replacement."""
    if not isinstance(count := protocol.negatives, numbers.Integral) or count < 1:
        raise InputError(f"negatives must be a whole number, 1 or more; got {count!r}.")
    if isinstance(allowed, sparse.csr_array):
        raise InputError("Give either `negatives` or each user's own candidates.")
    pool = np.arange(hidden.shape[1]) if allowed is None else allowed
    rng, taken, signals = np.random.default_rng(protocol.seed), hidden + test.seen, test.signals
    users, items = [signals.users[kept]], [signals.items[kept]]
    for user in np.unique(users[0]):
        own = taken.indices[taken.indptr[user] : taken.indptr[user + 1]]
        drawn = rng.choice(pool, min(count + len(own), len(pool)), replace=False)
        items.append(drawn[~np.isin(drawn, own)][:count])
        users.append(np.full(len(items[-1]), user))
    cells = np.concatenate(users), np.concatenate(items)
    return sparse.csr_array((np.ones(len(cells[0]), bool), cells), hidden.shape)
