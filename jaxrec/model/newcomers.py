"""Reading the histories of users whom a model has not seen."""

import os
from typing import Any

import numpy as np
import pandas as pd

from jaxrec.data.feedback import Feedback
from jaxrec.data.ids import as_ids
from jaxrec.data.io.reading import read_any_kind


def read_history(history: Any, kinds: tuple[str, ...]) -> Feedback:
    """Feedback from itself, a path, a frame, or a list of the items that the user "new" likes."""
    if isinstance(history, Feedback):
        return history.with_described()
    if not isinstance(history, pd.DataFrame | str | os.PathLike):
        history = pd.DataFrame({"user": "new", "item": as_ids(history)})
    return read_any_kind(history, kinds)


def asked_users(history: Feedback, users: Any, items: pd.Index) -> tuple[pd.Index, np.ndarray]:
    """The users who want lists, and whether each has attributes or any of the model's items."""
    asked = history.users if users is None else as_ids(users).unique()
    asked = as_ids("new") if users is None and asked.empty else asked
    has_items = history.seen[:, items.get_indexer(history.items) >= 0].sum(axis=1) > 0
    described = history.attributes.get("user", {"user": []})["user"]
    return asked, asked.isin(history.users[has_items]) | asked.isin(described)
