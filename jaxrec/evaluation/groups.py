"""Figures for groups of users or of items."""

from collections.abc import Mapping

import numpy as np
import pandas as pd

from jaxrec.data.ids import as_ids
from jaxrec.data.io import cells
from jaxrec.data.io.headers import Layout
from jaxrec.data.io.kinds import Schema
from jaxrec.data.io.tables import read_table
from jaxrec.errors import InputError
from jaxrec.evaluation.judging import Judging

_QUARTILES = 0.25, 0.5, 0.75
_LABELS = (Schema(("user",), keeps_rest=True),)


def by_group(judging: Judging, per: object) -> pd.DataFrame:
    """A row of figures for each group that has a test pair."""
    seen, signals = judging.model.seen, judging.test.signals
    if isinstance(per, str) and per == "activity":
        users, of_pair = np.unique(signals.users, return_inverse=True)
        name, groups = per, _quartiles(np.diff(seen.indptr)[users])[of_pair]
    elif isinstance(per, str) and per == "popularity":
        degrees = np.bincount(judging.trained.indices, minlength=seen.shape[1])
        name, groups = per, _quartiles(degrees[signals.items])
    else:
        labels = _read_labels(per).reindex(judging.model.users[signals.users])
        if labels.isna().all():
            raise InputError("`per` has a label for none of the test's users.")
        name, groups = "group", pd.Categorical(labels.astype(object).fillna("(no label)"))
    parts = {g: judging.part(np.asarray(groups == g)).figures for g in groups.categories}
    return pd.DataFrame.from_dict(parts, orient="index").reindex(list(parts)).rename_axis(name)


def _quartiles(degrees: np.ndarray) -> pd.Categorical:
    """Up to four groups, named by their ranges. Equal degrees share a group."""
    edges = np.quantile(degrees, _QUARTILES, method="inverted_cdf")
    _, codes = np.unique(np.searchsorted(edges, degrees), return_inverse=True)
    ranges = pd.Series(degrees).groupby(codes).agg(["min", "max"]).to_numpy()
    return pd.Categorical.from_codes(codes, [f"{low} to {high}" for low, high in ranges])


def _read_labels(per: object) -> pd.Series:
    if isinstance(per, Mapping | pd.Series):
        labels = pd.Series(per)
        labels = labels.set_axis(as_ids(labels.index, "the users of `per`"))
    else:
        try:
            table = read_table(per, _LABELS, Layout(), "per")  # type: ignore[arg-type]
        except InputError as error:
            raise InputError(
                f'`per` is "user", "activity", "popularity", or users\' labels. As labels: {error}'
            ) from error
        if len(table.cells.columns) != 2:
            raise InputError("A table of labels has two columns: user, and the label.")
        labels = table.cells.iloc[:, 1].set_axis(as_ids(cells.ids(table, "user")))
    labels = labels.astype(object)
    if (unlike := labels.groupby(level=0).nunique() > 1).any():
        raise InputError(f"`per` gives the user {unlike.idxmax()!r} two labels. Keep one.")
    return labels.groupby(level=0).first()
