"""Lists for users whom a model has not seen."""

import dataclasses
import logging
import os
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd
from scipy import sparse

from jaxrec.data.cells import as_ids
from jaxrec.data.feedback import Feedback
from jaxrec.data.reading import read_any_kind
from jaxrec.methods.baselines.popularity import same_for_all

if TYPE_CHECKING:
    from jaxrec.model.model import Model

_log = logging.getLogger(__name__)


def recommend_to_newcomers(
    model: "Model", history: Any, users: Any, **options: Any
) -> pd.DataFrame:
    """Folds in those of whom something is known, and gives the rest the popular items."""
    history = _as_feedback(history, model.kinds)
    asked = history.users if users is None else as_ids(users)
    asked = as_ids("new") if users is None and asked.empty else asked
    owners = history.seen[:, model.items.get_indexer(history.items) >= 0].sum(axis=1) > 0
    described = history.attributes.get("user", {"user": []})["user"]
    has_history = asked.isin(history.users[owners]) | asked.isin(described)
    lists = []
    if has_history.any():
        lists.append(model.fold_in(history).recommend(asked[has_history], **options))
    if (strangers := asked[~has_history].unique()).size or not lists:
        _log.info("%d users have no known item, and get the popular ones.", len(strangers))
        nothing = sparse.csr_array((len(strangers), len(model.items)), dtype=bool)
        scorer = same_for_all(model.popularity, len(strangers))
        popular = dataclasses.replace(model, users=strangers, scorer=scorer, seen=nothing)
        lists.append(popular.recommend(**options))
    table = pd.concat(lists, ignore_index=True)
    order = np.argsort(asked.unique().get_indexer(table.user), kind="stable")
    return table.iloc[order].reset_index(drop=True)


def _as_feedback(history: Any, kinds: tuple[str, ...]) -> Feedback:
    if isinstance(history, Feedback):
        return history.with_described()
    if not isinstance(history, pd.DataFrame | str | os.PathLike):
        history = pd.DataFrame({"user": "new", "item": as_ids(history)})
    return read_any_kind(history, kinds)
