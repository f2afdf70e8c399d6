"""The lists of `Model.recommend`, once its arguments have been read."""

from typing import TYPE_CHECKING, Any, NamedTuple, Protocol

import numpy as np
import pandas as pd
from scipy import sparse

from jaxrec.data.feedback import Feedback
from jaxrec.data.ids import as_id
from jaxrec.data.io.tables import Source
from jaxrec.methods.blocks import Blocks
from jaxrec.model import explaining, reasons, tables
from jaxrec.model.arguments import known_positions, pairs_in
from jaxrec.retrieval.host import best_places, row_of
from jaxrec.retrieval.search import Search

if TYPE_CHECKING:
    from jax.sharding import Mesh


class Listable(Protocol):
    """What lists need of a `Model`."""

    @property
    def users(self) -> pd.Index: ...
    @property
    def items(self) -> pd.Index: ...
    @property
    def seen(self) -> sparse.csr_array: ...
    @property
    def scorer(self) -> Blocks: ...
    def search(self, mesh: "Mesh | None" = None) -> Search: ...
    def graded(self) -> sparse.csr_array: ...


class Options(NamedTuple):
    """What a list may hold, from the arguments of `Model.recommend`."""

    k: int
    allowed: np.ndarray | pd.DataFrame | None
    exclude: Feedback | pd.Index | Source | None
    include_seen: bool
    mesh: "Mesh | None"
    language: str | None
    names: dict[str, str] | None


def lists_for(model: Listable, users: Any, options: Options) -> pd.DataFrame:
    """The lists of these users, or of all, whom the model knows."""
    k, allowed, exclude, include_seen, mesh, language, names = options
    is_plain = (
        allowed is None and exclude is None and mesh is None and not (include_seen or language)
    )
    if is_plain and type(users) in (str, int) and (user := as_id(users)) in model.users:
        return _list_of(model, user, k)
    everyone = np.arange(len(model.users))
    rows = everyone if users is None else known_positions(model.users, users, "user")
    hidden = sparse.csr_array(model.seen.shape, dtype=bool) if include_seen else model.seen
    own = None
    if isinstance(allowed, pd.DataFrame):
        own, allowed = pairs_in(allowed, model.users, model.items, "candidates")[rows], None
    if isinstance(exclude, pd.Index):
        allowed = np.arange(len(model.items)) if allowed is None else allowed
        allowed = np.setdiff1d(allowed, model.items.get_indexer(exclude))
    elif exclude is not None:
        hidden = hidden + pairs_in(exclude, model.users, model.items, "exclude")
    hidden = hidden if users is None else hidden[rows]
    if own is not None and allowed is not None:
        own = own.multiply(np.isin(np.arange(len(model.items)), allowed)[None]).tocsr()
    found = model.search(mesh).top_k(rows, k, hidden, allowed=allowed if own is None else own)
    lists = tables.lists_of("user", model.users, rows, "item", model.items, *found)
    if language:
        asked = explaining.about_lists(model.graded(), model.items, rows, found[0])
        lists["reason"] = reasons.sentences(model.scorer, asked, language, names)
    return lists


def _list_of(model: Listable, user: str, k: int) -> pd.DataFrame:
    """One user's list, without the tables for many, which would take most of its time."""
    row = model.users.get_loc(user)
    (scores,) = model.search().scorer.scores(np.array([row]))
    items = best_places(scores, k, row_of(model.seen, row))
    return tables.one_list(user, model.items.to_numpy()[items], scores[items])
