"""A trained model: ids in, tables out."""

import dataclasses
import functools
import logging
import numbers
import os
from collections.abc import Callable
from typing import Any

import numpy as np
import pandas as pd
from jax.sharding import Mesh
from numpy.typing import ArrayLike
from scipy import sparse

from jaxrec.data.feedback import Feedback
from jaxrec.data.grades import NEUTRAL, pack
from jaxrec.data.ids import as_ids
from jaxrec.data.io.reading import positions_in, read_items, read_pairs
from jaxrec.data.rating_scale import RatingScale
from jaxrec.errors import InputError
from jaxrec.methods.baselines.popularity import popularity
from jaxrec.methods.blocks import Biases, Blocks, FactorBlock, Question
from jaxrec.methods.config import Config
from jaxrec.methods.external import External
from jaxrec.methods.features import frozen_in
from jaxrec.model import newcomers, storage
from jaxrec.retrieval.index import ItemIndex, index_items
from jaxrec.retrieval.pruning import pruned_top_k
from jaxrec.retrieval.top_k import top_k
from jaxrec.sharding import Devices, outside_any_mesh

_log = logging.getLogger(__name__)


@dataclasses.dataclass(frozen=True, eq=False, repr=False)
class Model:
    """What `jaxrec.fit` and `jaxrec.load` return.

    Attributes:
        config: the method and its settings, with those that `fit` chose.
        users: the users' ids, in the order of the scorer's rows.
        items: the items' ids, likewise.
        scorer: the named `blocks` whose sum is a score, with arrays such as `item_factors`.
        seen: users x items, true where training saw the pair.
        popularity: each item's score for a user with no history.
        kinds: the kinds of feedback that training had.
        rating_scale: how training read the ratings and actions.
        loss_history: a row for each epoch, with the loss, its parts and any validation score.
        grades: for each entry of `seen`, its grade and sign in a byte, if they are known.
    """

    config: Config
    users: pd.Index
    items: pd.Index
    scorer: Blocks
    seen: sparse.csr_array
    popularity: np.ndarray
    kinds: tuple[str, ...]
    rating_scale: RatingScale
    loss_history: pd.DataFrame
    grades: np.ndarray | None = None

    @classmethod
    def of(cls, config: Config, train: Feedback, scorer: Blocks) -> "Model":
        """Joins a scorer to the ids and history of the feedback that it was trained on."""
        train = train.settled()
        packed = pack(train.signals)
        known = train.seen, popularity(train), tuple(train.tables), train.rating_scale
        return cls(config, train.users, train.items, scorer, *known, pd.DataFrame(), packed)

    @classmethod
    def from_factors(
        cls,
        train: Feedback,
        user_factors: ArrayLike,
        item_factors: ArrayLike,
        item_biases: ArrayLike | None = None,
    ) -> "Model":
        """Wraps factors from your own training, so that they can recommend and be evaluated.

        Their rows follow `train.users` and `train.items`.
        """
        biases = np.zeros(np.shape(item_factors)[:1]) if item_biases is None else item_biases
        arrays = [np.array(array, np.float32) for array in (user_factors, item_factors, biases)]
        (n_users, n_items), rank = train.shape, arrays[0].shape[-1]
        expected = [(n_users, rank), (n_items, rank), (n_items,)]
        if (found := [array.shape for array in arrays]) != expected:
            raise InputError(
                f"The factors and biases must have the shapes {expected}, not {found}."
            )
        if not all(np.isfinite(array).all() for array in arrays):
            raise InputError("The factors hold NaN or infinity.")
        return cls.of(External(), train, Blocks({"factors": FactorBlock(*arrays)}))

    def __repr__(self) -> str:
        return f"Model({self.config.name}, {len(self.users):,} users, {len(self.items):,} items)"

    @outside_any_mesh
    def recommend(
        self,
        users: Any = None,
        k: int = 10,
        *,
        history: Any = None,
        candidates: Any = None,
        exclude: Any = None,
        include_seen: bool = False,
        mesh: Mesh | None = None,
    ) -> pd.DataFrame:
        """The best `k` items for each user, as a frame of user, rank (from 1), item and score.

        Args:
            users: an id or a list of ids; by default all users, or all those of `history`.
            k: the most items in a list. A list is shorter if too few items are left.
            history: feedback of users whom the model has not seen, or a path or frame of
                it, or a list of the items that one user, "new", likes. A user with no known
                item in it gets the popular items.
            candidates: the items to choose from: ids, or a path or frame with an `item` column.
            exclude: items to leave out for everyone (ids), or pairs to leave out (feedback, or a
                path or frame with `user` and `item` columns).
            include_seen: whether lists may hold items that their user has seen.
            mesh: devices to share the users.
        """
        check_list_length(k)
        if history is not None:
            options = {"candidates": candidates, "exclude": exclude, "include_seen": include_seen}
            return self._recommend_to_newcomers(history, users, k=k, mesh=mesh, **options)
        rows = np.arange(len(self.users)) if users is None else self._user_positions(users)
        hidden = sparse.csr_array(self.seen.shape, dtype=bool) if include_seen else self.seen
        allowed = None if candidates is None else self._candidate_positions(candidates)
        if isinstance(exclude, Feedback) or self._is_table(exclude):
            hidden = hidden + self.pairs_in(exclude)
        elif exclude is not None:
            allowed = np.arange(len(self.items)) if allowed is None else allowed
            allowed = np.setdiff1d(allowed, self.items.get_indexer(as_ids(exclude)))
        if users is not None:
            hidden = hidden[rows]
        if allowed is None:
            index = self.item_index(mesh)
        else:
            index, hidden = index_items(self.scorer, allowed, Devices.of(mesh)), hidden[:, allowed]
        items, scores = pruned_top_k(index, rows, k, hidden)
        return _lists("user", self.users, rows, "item", self.items, items, scores)

    @outside_any_mesh
    def predict(self, pairs: Any) -> pd.DataFrame:
        """Scores (user, item) pairs, as a frame of user, item and score in the order given.

        `pairs` is a frame, a path or a list of tuples. A pair with an unknown id gets the biases
        that the model has for it, and the log says how many did.
        """
        table = read_pairs(pairs)
        users, items = positions_in(self.users, table.user), positions_in(self.items, table.item)
        if unknown := np.count_nonzero((users < 0) | (items < 0)):
            _log.warning(
                "%d of %d rows have an unknown user or item, and are scored by biases alone.",
                unknown, len(table),
            )  # fmt: skip
        return table.astype(str).assign(score=self.item_index().score_pairs(users, items))

    def similar_items(self, items: Any, k: int = 10) -> pd.DataFrame:
        """The `k` items most like each of these, as a frame of item, rank, similar and score."""
        check_list_length(k)
        rows = _known(self.items, items, "item", "")
        shape = len(rows), len(self.items)
        itself = sparse.csr_array((np.ones(len(rows), bool), rows, np.arange(len(rows) + 1)), shape)
        index = index_items(self.scorer.similarity())
        return _lists(
            "item", self.items, rows, "similar", self.items, *top_k(index, rows, k, itself)
        )

    def explain(self, user: Any, item: Any) -> pd.DataFrame:
        """The parts of one score, as a frame whose `contribution` column adds up to it.

        Its columns are part, kind, contribution, and for an aspect, praise and complaints.
        """
        (row,), (column,) = self._user_positions([user]), _known(self.items, [item], "item", "")
        entries = slice(*self.seen.indptr[row : row + 2])
        is_liked = np.zeros(0, int) if self.grades is None else self.grades[entries] > NEUTRAL
        liked = self.seen.indices[entries][is_liked]
        return self.scorer.explain(Question(int(row), int(column), self.items, liked))

    def aspect_profile(self, user: Any) -> pd.DataFrame:
        """The weight of each aspect and attribute in a user's scores, largest first."""
        if (frozen := frozen_in(self.scorer)) is None:
            raise InputError("This model was trained without aspects or attributes.")
        return frozen.weights_of(int(self._user_positions([user])[0]))

    def aspect_share(self, k: int = 10) -> float:
        """How much of the scores in all users' top `k` comes from aspects or attributes."""
        check_list_length(k)
        if (frozen := frozen_in(self.scorer)) is None:
            return 0.0
        items, scores = pruned_top_k(self.item_index(), np.arange(len(self.users)), k, self.seen)
        listed = items >= 0
        return self.scorer.share_of(frozen, np.nonzero(listed)[0], items[listed], scores[listed])

    def add_items(self, described: Feedback) -> "Model":
        """A model that also knows the new items of `described`, by their aspects or attributes."""
        if (frozen := frozen_in(self.scorer)) is None or frozen.describes_users:
            raise InputError(
                "To add items, train jpr, or pe_nmtf or fe_nmtf with prior_side=item, on reviews, "
                "aspects or item attributes."
            )
        described = described.with_described()
        new = described.items.difference(self.items, sort=False)
        if new.empty:
            raise InputError("The model already knows every item that is described.")
        scorer = self.scorer.add_items(self.config, described.reindex(described.users, new))
        items = self.items.append(new).astype(object)
        values = self.seen.data if self.grades is None else self.grades
        graded = sparse.csr_array((values, self.seen.indices, self.seen.indptr), scorer.shape)
        added = described.reindex(self.users, items).seen
        graded = graded + np.uint8(NEUTRAL) * (added > graded.astype(bool))
        return dataclasses.replace(
            self,
            scorer=scorer,
            items=items,
            popularity=np.pad(self.popularity, (0, len(new))),
            seen=graded.astype(bool),
            grades=None if self.grades is None else graded.data,
        )

    def fold_in(self, history: Feedback) -> "Model":
        """A model of the same items for the users of `history`. This one does not change."""
        history = history.settled(self.rating_scale)
        known = history.reindex(history.users, self.items)
        if dropped := len(history) - len(known):
            _log.warning("%d rows of the history have unknown items, and are not used.", dropped)
        new = {"users": known.users, "seen": known.seen, "grades": pack(known.signals)}
        return dataclasses.replace(self, scorer=self.scorer.fold_in(self.config, known), **new)

    def save(self, path: str | os.PathLike[str]) -> None:
        """Writes one `.npz` file, without pickle. An earlier file stays until this one is whole."""
        storage.save({f.name: getattr(self, f.name) for f in dataclasses.fields(self)}, path)

    def item_index(self, mesh: Mesh | None = None) -> ItemIndex:
        """The index of the whole catalogue on the devices, where it stays for the next call."""
        if (devices := Devices.of(mesh)) not in self._indices:
            self._indices[devices] = index_items(self.scorer, devices=devices)
        return self._indices[devices]

    def pairs_in(self, source: Any) -> sparse.csr_array:
        """Users x items, true for the known pairs of some feedback, a frame or a file."""
        if isinstance(source, Feedback):
            users, items = source.seen.nonzero()
            users = self.users.get_indexer(source.users)[users]
            items = self.items.get_indexer(source.items)[items]
        else:
            table = read_pairs(source)
            users, items = (
                positions_in(self.users, table.user),
                positions_in(self.items, table.item),
            )
        known = (users >= 0) & (items >= 0)
        return sparse.csr_array((known[known], (users[known], items[known])), self.seen.shape)

    @functools.cached_property
    def _indices(self) -> dict[Devices, ItemIndex]:
        return {}

    def _recommend_to_newcomers(self, history: Any, users: Any, **options: Any) -> pd.DataFrame:
        """Folds in those of whom something is known, and gives the rest the popular items."""
        history = newcomers.read_history(history, self.kinds)
        asked, has_history = newcomers.asked_users(history, users, self.items)
        lists = []
        if has_history.any():
            lists.append(self.fold_in(history).recommend(asked[has_history], **options))
        if (strangers := asked[~has_history]).size or not lists:
            _log.info("%d users have no known item, and get the popular ones.", len(strangers))
            nothing = sparse.csr_array((len(strangers), len(self.items)), dtype=bool)
            scorer = Blocks({"popularity": Biases.of(self.popularity, len(strangers))})
            popular = dataclasses.replace(self, users=strangers, scorer=scorer, seen=nothing)
            lists.append(popular.recommend(**options))
        table = pd.concat(lists, ignore_index=True)
        order = np.argsort(asked.get_indexer(table.user), kind="stable")
        return table.iloc[order].reset_index(drop=True)

    def _user_positions(self, users: Any) -> np.ndarray:
        hint = " For a new user, pass their feedback as `history` (--history)."
        return _known(self.users, users, "user", hint)

    def _is_table(self, items: Any) -> bool:
        """Text is a path unless it is an item's id."""
        is_path = isinstance(items, str) and items not in self.items
        return is_path or isinstance(items, pd.DataFrame | os.PathLike)

    def _candidate_positions(self, candidates: Any) -> np.ndarray:
        ids = read_items(candidates) if self._is_table(candidates) else as_ids(candidates).unique()
        positions = self.items.get_indexer(ids)
        if (unknown := ids[positions < 0]).size:
            if unknown.size == ids.size:
                raise InputError(f"The model knows none of the candidates, such as {unknown[0]!r}.")
            _log.warning(
                "%d unknown candidates, such as %r, are left out.", unknown.size, unknown[0]
            )
        return np.sort(positions[positions >= 0])


def load(path: str | os.PathLike[str], **functions: Callable[..., Any]) -> Model:
    """Opens a model that `Model.save` wrote.

    A file holds no code, so a `loss` or `score` of your own is given again by that name.
    """
    return Model(**storage.load(path, functions))


def check_list_length(k: int) -> None:
    if not isinstance(k, numbers.Integral) or k < 1:
        raise InputError(f"k must be a whole number, 1 or more; got {k!r}.")


def _known(catalogue: pd.Index, ids: Any, noun: str, hint: str) -> np.ndarray:
    ids = as_ids(ids).unique()
    positions = catalogue.get_indexer(ids)
    if (positions < 0).any():
        raise InputError(f"The {noun} {ids[positions.argmin()]!r} was not in training.{hint}")
    return positions


def _lists(
    owner: str,
    owner_ids: pd.Index,
    owners: np.ndarray,
    entry: str,
    entry_ids: pd.Index,
    entries: np.ndarray,
    scores: np.ndarray,
) -> pd.DataFrame:
    filled = entries >= 0
    rows, ranks = np.nonzero(filled)
    return pd.DataFrame(
        {
            owner: owner_ids.take(owners[rows]),
            "rank": ranks + 1,
            entry: entry_ids.take(entries[filled]),
            "score": scores[filled],
        },
        copy=False,
    )
