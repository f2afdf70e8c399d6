"""A trained model: ids in, tables out."""

import dataclasses
import functools
import logging
import numbers
import os
from collections.abc import Callable
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike
from scipy import sparse

from jaxrec.data.feedback import NO_TIME, Feedback, require_feedback
from jaxrec.data.grades import NEUTRAL, lacking_from, pack, with_pairs
from jaxrec.data.ids import as_ids
from jaxrec.data.io.reading import positions_in, read_pairs
from jaxrec.data.rating_scale import RatingScale
from jaxrec.errors import InputError
from jaxrec.methods.blocks import Biases, Blocks
from jaxrec.methods.config import Config
from jaxrec.methods.external import External, GivenScores, UserScores, factor_blocks
from jaxrec.methods.features.described import takes_items, warn_of_blank, weights_of
from jaxrec.model import arguments, explaining, listing, reasons, storage, tables
from jaxrec.model.arguments import known_positions
from jaxrec.model.item_table import read_item_table
from jaxrec.model.stored import WholeWhenRead
from jaxrec.model.vectors import Vectors, vectors_of
from jaxrec.retrieval.blocks import Sum
from jaxrec.retrieval.search import Search
from jaxrec.shielding import outside_any_mesh

if TYPE_CHECKING:
    from jax.sharding import Mesh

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
        times: for each entry of `seen`, its time, if the method uses times.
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
    times: np.ndarray | None = None

    @classmethod
    def of(cls, config: Config, train: Feedback, scorer: Blocks) -> "Model":
        """Joins a scorer to the ids and history of the feedback that it was trained on."""
        if not isinstance(scorer, Blocks) or scorer.shape != train.shape:
            raise InputError(
                f"{config.name} must give Blocks({{name: block}}) of shape {train.shape}."
            )
        train = train.settled()
        of_pairs = pack(train.signals), train.times if config.uses_times else None
        known = train.seen, train.signals.popularity, tuple(train.tables), train.rating_scale
        return cls(config, train.users, train.items, scorer, *known, pd.DataFrame(), *of_pairs)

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
        require_feedback(train, "from_factors")
        blocks = factor_blocks(train.shape, user_factors, item_factors, item_biases)
        return cls.of(External(), train, blocks)

    @classmethod
    def from_scores(
        cls,
        train: Feedback,
        scores: UserScores,
        fold_in: Callable[[Feedback], UserScores] | None = None,
    ) -> "Model":
        """Wraps any model of your own, so that it can recommend and be evaluated and compared.

        Args:
            train: what it was trained on.
            scores: from an array of positions in `train.users` to an array of `[users, items]`,
                whose columns follow `train.items`. It is called with a block of users at a time.
            fold_in: from new users' feedback, over `train.items`, to such a function for them.
        """
        require_feedback(train, "from_scores")
        return cls.of(External(), train, GivenScores({}, scores, train.shape, fold_in))

    def __repr__(self) -> str:
        return f"Model({self.config.name}, {len(self.users):,} users, {len(self.items):,} items)"

    @outside_any_mesh()
    def recommend(
        self,
        users: Any = None,
        k: int = 10,
        *,
        history: Any = None,
        candidates: Any = None,
        exclude: Any = None,
        include_seen: bool = False,
        item_table: Any = None,
        integer_ids: bool = False,
        explain: bool | str = False,
        mesh: "Mesh | None" = None,
    ) -> pd.DataFrame:
        """The best `k` items for each user, as a frame of user, rank (from 1), item and score.

        Args:
            users: an id or a list of ids; by default all users, or all those of `history`.
            k: the most items in a list. A list is shorter if too few items are left.
            history: new feedback, or a path or frame of it, or a list of the items that one user,
                "new", likes. It adds to what the model knows of a user. One of whom nothing is
                known gets the popular items. For `target="next"`, a list runs from oldest to
                newest, and anything else needs times.
            candidates: the items to choose from: ids, or a path or frame with an `item` column.
                With a `user` column too, or as a list of pairs, they are each user's own.
            exclude: items to leave out for everyone (ids), or pairs to leave out (feedback, a list
                of pairs, or a path or frame with `user` and `item` columns).
            include_seen: whether lists may hold items that their user has seen.
            item_table: more columns for each item, such as its title: a path or frame with an
                `item` column, or a mapping from ids to titles.
            integer_ids: whether to give ids as integers and not as text, to merge with a frame
                that has them so. It applies to users, and to items, if all of theirs are integers.
            explain: whether to add a `reason`, one sentence for each item; or its language, "en"
                or "zh".
            mesh: devices to share the users.
        """
        check_list_length(k)
        allowed = None if candidates is None else arguments.read_choices(candidates, self.items)
        if users is None and history is None and isinstance(allowed, pd.DataFrame):
            users = allowed.user.unique()
        if exclude is not None and not isinstance(exclude, Feedback):
            exclude = arguments.ids_or_table(exclude, "exclude", self.items)
        language = reasons.language_of(explain)
        details = None if item_table is None else read_item_table(item_table, self.items)
        names = reasons.names_in(details) if language and details is not None else None
        options = listing.Options(k, allowed, exclude, include_seen, mesh, language, names)
        if history is None:
            lists = listing.lists_for(self, users, options)
        else:
            lists = self._lists_from(history, users, options)
        return self._presented(lists, "item", details, integer_ids)

    @outside_any_mesh()
    def predict(self, pairs: Any, *, integer_ids: bool = False) -> pd.DataFrame:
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
        table = table.astype(str).assign(score=self.search().score_pairs(users, items))
        return self._presented(table, "item", None, integer_ids)

    def similar_items(
        self, items: Any, k: int = 10, *, item_table: Any = None, integer_ids: bool = False
    ) -> pd.DataFrame:
        """The `k` items most like each of these, as a frame of item, rank, similar and score."""
        check_list_length(k)
        rows = known_positions(self.items, items, "item")
        shape = len(rows), len(self.items)
        itself = sparse.csr_array((np.ones(len(rows), bool), rows, np.arange(len(rows) + 1)), shape)
        found = Search(Sum({"": self.scorer.similarity()})).top_k(rows, k, itself)
        lists = tables.lists_of("item", self.items, rows, "similar", self.items, *found)
        details = None if item_table is None else read_item_table(item_table, self.items)
        return self._presented(lists, "similar", details, integer_ids)

    def explain(self, user: Any, item: Any, *, item_table: Any = None) -> pd.DataFrame:
        """The parts of one score, as a frame whose `contribution` column adds up to it.

        Its columns are part, kind, contribution, and for an aspect, praise, complaints, people,
        opinions and quotation. Those of any `item_table` describe the parts that are past items.
        """
        (row,), (column,) = (
            known_positions(self.users, [user], "user"),
            known_positions(self.items, [item], "item"),
        )
        parts = explaining.parts_of(self.scorer, self.graded(), self.items, row, column)
        if item_table is None:
            return parts
        past = parts.part.where(parts.kind.str.startswith("because"))
        return tables.with_details(parts, past, read_item_table(item_table, self.items))

    def vectors(self, *, partial: bool = False) -> Vectors:
        """The users' and items' vectors with their ids, for an index of inner products.

        Args:
            partial: whether to accept vectors that lack a block, such as JPR's neighbours.
        """
        return vectors_of(self.scorer, self.users, self.items, partial)

    def aspect_profile(self, user: Any) -> pd.DataFrame:
        """The weight of each aspect and attribute in a user's scores, largest first."""
        return weights_of(self.scorer, int(known_positions(self.users, [user], "user")[0]))

    def aspect_share(self, k: int = 10) -> float:
        """The median share of listed merits and attributes in the scores of users' top `k`."""
        check_list_length(k)
        users = explaining.users_for_share(self.scorer, self.seen)
        items, _ = self.search().top_k(users, k, self.seen[users])
        asked = explaining.about_lists(self.graded(), self.items, users, items)
        return explaining.median_share(self.scorer, asked)

    def add_items(self, described: Feedback) -> "Model":
        """A model that also knows the new items of `described`, by their aspects or attributes."""
        if not takes_items(self.scorer):
            raise InputError(
                "To add items, train jpr, or pe_nmtf or fe_nmtf with prior_side=item, on reviews, "
                "aspects or item attributes."
            )
        require_feedback(described, "add_items")
        described = described.with_described()
        new = described.items.difference(self.items, sort=False)
        if new.empty:
            raise InputError("The model already knows every item that is described.")
        scorer = self.scorer.add_items(self.config, described.reindex(described.users, new))
        warn_of_blank(scorer, new)
        items = self.items.append(new).astype(object)
        graded = self.graded()
        graded.resize(scorer.shape)
        added = described.reindex(self.users, items).seen
        graded = graded + np.uint8(NEUTRAL) * (added > graded.astype(bool))
        return dataclasses.replace(
            self,
            scorer=scorer,
            items=items,
            popularity=np.pad(self.popularity, (0, len(new))),
            seen=graded.astype(bool),
            grades=None if self.grades is None else graded.data,
            times=None if self.times is None else self._times_at(*graded.nonzero()),
        )

    def fold_in(self, history: Feedback) -> "Model":
        """A model of the same items for the users of `history`. This one does not change.

        For a user whom this model knows, the history adds to the pairs that training had.
        """
        require_feedback(history, "fold_in")
        history = history.settled(self.rating_scale)
        known = history.reindex(history.users, self.items)
        if dropped := len(history) - len(known):
            _log.warning("%d rows of the history have unknown items, and are not used.", dropped)
        known = self.with_past(known)
        times = None if self.times is None else known.times
        new = {"users": known.users, "seen": known.seen, "grades": pack(known.signals)}
        scorer = self.scorer.fold_in(self.config, known)
        return dataclasses.replace(self, scorer=scorer, times=times, **new)

    def with_past(self, feedback: Feedback) -> Feedback:
        """Feedback whose items begin with the model's, with the pairs of training that it lacks."""
        if self.times is not None:
            _ = feedback.times  # Refuses rows without times, which would pass for the oldest.
        if (rows := self.users.get_indexer(feedback.users)).max(initial=-1) < 0:
            return feedback
        graded = self.graded()
        graded.resize(len(self.users) + 1, len(feedback.items))  # An empty row for position -1.
        past = lacking_from(feedback, graded[rows], described=self.grades is not None)
        if self.times is not None:
            past["timestamp"] = self._times_at(rows[past.user], past.item.to_numpy())
        return with_pairs(feedback, past, as_ratings=self.config.predicts_ratings)

    def save(self, path: str | os.PathLike[str]) -> None:
        """Writes one `.npz` file, without pickle. An earlier file stays until this one is whole."""
        storage.save({f.name: getattr(self, f.name) for f in dataclasses.fields(self)}, path)

    def search(self, mesh: "Mesh | None" = None) -> Search:
        """What finds lists by position. It keeps the catalogue on the devices for the next call."""
        if mesh is not None:
            from jaxrec.sharding import Devices

            mesh = Devices.of(mesh).mesh
        if mesh not in self._searches:
            self._searches[mesh] = Search(vars(self)["scorer"], mesh)
        return self._searches[mesh]

    def graded(self) -> sparse.csr_array:
        """Users x items, with each seen pair's packed grade, or a neutral one if none is known."""
        packed = np.full(self.seen.nnz, NEUTRAL, np.uint8) if self.grades is None else self.grades
        return sparse.csr_array((packed, self.seen.indices, self.seen.indptr), self.seen.shape)

    @functools.cached_property
    def _searches(self) -> dict["Mesh | None", Search]:
        return {}

    def _times_at(self, users: np.ndarray, items: np.ndarray) -> np.ndarray:
        assert self.times is not None
        cells = np.arange(1, self.seen.nnz + 1), self.seen.indices, self.seen.indptr
        places = sparse.csr_array(cells, (len(self.users), items.max(initial=len(self.items)) + 1))
        return np.append(NO_TIME, self.times)[places[users, items] if len(users) else []]

    def read_history(self, history: object) -> Feedback:
        """The feedback that a `history` argument stands for, read as training read its own."""
        latest = None if self.times is None else self.times.max(initial=0)
        return arguments.read_history(
            history, self.items, self.kinds, self.rating_scale.counts, latest
        )

    def _presented(
        self, table: pd.DataFrame, column: str, details: pd.DataFrame | None, integer_ids: bool
    ) -> pd.DataFrame:
        if details is not None:
            table = tables.with_details(table, table[column], details)
        if not integer_ids:
            return table
        ids = {"user": self.users, "item": self.items, "similar": self.items}
        return tables.with_integers(table, {n: ids[n] for n in table.columns[:3] if n in ids})

    def _lists_from(self, history: Any, users: Any, options: listing.Options) -> pd.DataFrame:
        """Folds in those with a history. Others get their trained lists, or else popular items."""
        history = self.read_history(history)
        asked = history.users if users is None else as_ids(users, "users").unique()
        asked = as_ids("new") if users is None and asked.empty else asked
        has_items = history.seen[:, self.items.get_indexer(history.items) >= 0].sum(axis=1) > 0
        described = history.attributes.get("user", {"user": []})["user"]
        has_history = asked.isin(history.users[has_items]) | asked.isin(described)
        is_trained, lists = self.users.get_indexer(asked) >= 0, []
        if has_history.any():
            lists.append(listing.lists_for(self.fold_in(history), asked[has_history], options))
        if (trained := asked[is_trained & ~has_history]).size:
            lists.append(listing.lists_for(self, trained, options))
        if (strangers := asked[~is_trained & ~has_history]).size or not lists:
            _log.info("%d users have no known item, and get the popular ones.", len(strangers))
            nothing = sparse.csr_array((len(strangers), len(self.items)), dtype=bool)
            scorer = Blocks({"popularity": Biases.of(self.popularity, len(strangers))})
            popular = dataclasses.replace(
                self, users=strangers, scorer=scorer, seen=nothing, grades=None
            )
            lists.append(listing.lists_for(popular, None, options))
        table = pd.concat(lists, ignore_index=True)
        order = np.argsort(asked.get_indexer(table.user), kind="stable")
        return table.iloc[order].reset_index(drop=True)


Model.scorer = WholeWhenRead()  # type: ignore[assignment, misc]


def load(path: str | os.PathLike[str], **functions: Callable[..., Any]) -> Model:
    """Opens a model that `Model.save` wrote.

    A file holds no code, so a `loss` or `score` of your own is given again by that name.
    """
    return Model(**storage.load(path, functions))


def check_list_length(k: int) -> None:
    if not isinstance(k, numbers.Integral) or k < 1:
        raise InputError(f"k must be a whole number, 1 or more; got {k!r}.")
