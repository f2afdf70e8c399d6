"""Reading feedback from files and data frames."""

import dataclasses
import logging
from collections.abc import Iterable, Mapping
from typing import Any

import numpy as np
import pandas as pd

from jaxrec.data import cells
from jaxrec.data.feedback import Feedback, item_roles, pair_keys
from jaxrec.data.headers import Layout
from jaxrec.data.kinds import COUNT_SPELLINGS, ITEMS, KINDS, PAIRS, spelling
from jaxrec.data.rubric import Rubric
from jaxrec.data.tables import Source, Table, has_header, read_table
from jaxrec.errors import InputError

_log = logging.getLogger(__name__)
_NUMBER_ROLES = ("rating", "label")


def read_feedback(
    ratings: Source | None = None,
    *,
    comparisons: Source | None = None,
    events: Source | None = None,
    positive: Any = None,
    negative: Any = None,
    scale: tuple[float, float] | None = None,
    relevant_from: float | None = None,
    columns: Mapping[str, Any] | None = None,
    header: bool | None = None,
    encoding: str = "utf-8",
    day_first: bool | None = None,
) -> Feedback:
    """Reads any mix of feedback from paths or data frames.

    >>> liked = pd.DataFrame({"user": ["ann", "bo"], "item": ["dune", "emma"], "rating": [5, 2]})
    >>> read_feedback(ratings=liked)
    Feedback(2 users, 2 items, 2 ratings)

    Args:
        ratings: user, item, and optionally rating and timestamp.
        comparisons: user, winner, loser; or user, item_a, item_b, label (1, 0, or 0.5 for a tie).
        events: user, item, action, and optionally timestamp.
        positive: the action or actions that mark an item as relevant.
        negative: those that mark it as irrelevant. Other actions rank between the two.
        scale: the lowest and highest rating; by default those of the training data.
        relevant_from: the lowest relevant rating; by default the top quarter of the scale.
        columns: headers that are not understood as they are: `{"user": "shopper"}` for all
            kinds, or `{"ratings": {"user": "shopper"}}` for one.
        header: False if the first line of a file is data that could pass for a header.
        encoding: of text files: utf-8, utf-16 or latin-1.
        day_first: whether 01/02/2024 is in February, where the file leaves that open.
    """
    sources = {"ratings": ratings, "comparisons": comparisons, "events": events}
    sources = {kind: source for kind, source in sources.items() if source is not None}
    if not sources:
        raise InputError(f"Give some feedback: {', '.join('--' + kind for kind in KINDS)}.")
    rubric = Rubric(
        scale=scale,
        relevant_from=relevant_from,
        positive=None if positive is None else tuple(cells.as_ids(positive)),
        negative=None if negative is None else tuple(cells.as_ids(negative)),
    )
    frames, undated = {}, {}
    for kind, source in sources.items():
        layout = Layout(_columns_of(kind, columns), header, encoding)
        table = read_table(source, KINDS[kind], layout, kind)
        frames[kind] = _parse(table, rubric)
        if "timestamp" in table.cells:
            try:
                frames[kind]["timestamp"] = cells.times(table, day_first)
            except InputError as error:
                undated[kind] = str(error)  # Raised later, and only if the times matter.
        if kind == "ratings":
            rubric = _note_rating_column(table, rubric)
    return _keep_latest(_number_ids(frames, rubric, undated))


def read_any_kind(source: Source, **options: Any) -> Feedback:
    """Reads one table as whichever kind its header names, and as ratings if it names no other."""
    layout = {name: options[name] for name in ("columns", "header", "encoding") if name in options}
    kinds = (
        k for k in KINDS if k != "ratings" and has_header(source, KINDS[k], _layout(k, **layout))
    )
    return read_feedback(**{next(kinds, "ratings"): source}, **options)


def read_pairs(source: Source | Iterable[tuple[Any, Any]], **layout: Any) -> pd.DataFrame:
    """Reads (user, item) rows, in order, from a path, a frame or a list of pairs."""
    if isinstance(source, Iterable) and not isinstance(source, str | pd.DataFrame):
        source = pd.DataFrame(list(source), columns=["user", "item"], dtype=object)
    return _parse(read_table(source, PAIRS, _layout("pairs", **layout), "pairs"), Rubric())


def read_items(source: Source, **layout: Any) -> pd.Index:
    """Reads the `item` column of a file or a frame."""
    table = read_table(source, ITEMS, _layout("items", **layout), "items")
    return cells.ids(table, "item").categories


def _layout(name: str, columns: Mapping[str, Any] | None = None, **options: Any) -> Layout:
    return Layout(_columns_of(name, columns), **options)


def _columns_of(kind: str, columns: Mapping[str, Any] | None) -> dict[str, str]:
    columns = columns or {}
    chosen = {k: v for k, v in columns.items() if not isinstance(v, Mapping)}
    chosen |= columns.get(kind, {})
    roles = {role for schemas in KINDS.values() for schema in schemas for role in schema.roles}
    if not chosen.keys() <= roles and set(chosen.values()) <= roles:
        chosen = {role: name for name, role in chosen.items()}  # As `DataFrame.rename` has it.
    nested = {k for k, v in columns.items() if isinstance(v, Mapping)}
    if unknown := (chosen.keys() - roles) | (nested - KINDS.keys()):
        raise InputError(
            f"--columns names {min(map(str, unknown))!r}, which is neither a kind of feedback "
            f"nor one of {', '.join(sorted(roles))}."
        )
    return chosen


def _parse(table: Table, rubric: Rubric) -> pd.DataFrame:
    """Checked values, with ids as categories."""
    roles = table.cells.columns.drop("timestamp", errors="ignore")
    frame = pd.DataFrame(
        {r: (cells.numbers if r in _NUMBER_ROLES else cells.ids)(table, r) for r in roles}
    )
    if "winner" in frame:
        frame = frame.rename(columns={"winner": "item_a", "loser": "item_b"}).assign(label=1.0)
    if "label" in frame:
        same = frame.item_a.cat.set_categories(frame.item_b.cat.categories) == frame.item_b
        _refuse(table, same, "an item is compared with itself. Drop the row.")
        _refuse(table, ~frame.label.between(0, 1), "a label is 1 (a wins), 0 (b wins) or 0.5.")
    if "rating" in frame and rubric.scale:
        outside = ~frame.rating.between(*rubric.scale)
        _refuse(table, outside, f"the rating is outside --scale={rubric.scale}.")
    return frame


def _refuse(table: Table, wrong: pd.Series, problem: str) -> None:
    if wrong.any():
        raise table.error(int(wrong.argmax()), problem)


def _note_rating_column(table: Table, rubric: Rubric) -> Rubric:
    header = table.headers.get("rating")
    if header is None and table.unused:
        _log.warning(
            "%s has no rating column, so every row is relevant. If one of %s is the rating, "
            "pass --columns=rating=NAME.", table.name, table.unused[:10],
        )  # fmt: skip
    if spelling(header) in COUNT_SPELLINGS and not rubric.scale and rubric.relevant_from is None:
        _log.info("The column %r is read as counts: every row is relevant.", header)
        return dataclasses.replace(rubric, counts=True)
    return rubric


def _number_ids(
    frames: dict[str, pd.DataFrame], rubric: Rubric, undated: dict[str, str]
) -> Feedback:
    users = _catalogue(frame.user for frame in frames.values())
    items = _catalogue(frame[role] for frame in frames.values() for role in item_roles(frame))
    tables = {
        kind: frame.assign(
            user=positions_in(users, frame.user),
            **{role: positions_in(items, frame[role]) for role in item_roles(frame)},
        )
        for kind, frame in frames.items()
    }
    return Feedback(users, items, tables, rubric, undated=undated)


def positions_in(catalogue: pd.Index, column: pd.Series) -> np.ndarray:
    """Where each id of a categorical column stands in the catalogue; -1 if it is not there."""
    return catalogue.get_indexer(column.cat.categories).astype(np.int32)[column.cat.codes]


def _catalogue(columns: Iterable[pd.Series]) -> pd.Index:
    """Sorted, with numbers in numeric order, so that the order of rows changes nothing."""
    names = set().union(*(column.cat.categories for column in columns))
    order = sorted(names, key=lambda name: (0, len(name), name) if name.isdigit() else (1, 0, name))
    return pd.Index(order, dtype=object)


def _keep_latest(feedback: Feedback) -> Feedback:
    """Of a pair's ratings, or of its signed events, the latest stands: by time, else by row."""
    tables, repeats, rubric = dict(feedback.tables), 0, feedback.rubric
    for kind in tables.keys() & {"ratings", "events"}:
        table = rivals = tables[kind]
        if kind == "events" and (rubric.positive or rubric.negative):
            rivals = table[rubric.judge_actions(table.action) != 0]
        keys = pair_keys(rivals)
        if np.diff(np.sort(keys)).all():
            continue
        if kind in feedback.undated:
            raise InputError(f"{feedback.undated[kind]} Repeated {kind} need their times.")
        if kind == "events" and rivals is table:
            continue  # Which actions are signed is not known yet.
        rivals = rivals.assign(key=keys)
        if "timestamp" in rivals:
            rivals = rivals.sort_values("timestamp", kind="stable")
        earlier = rivals.index[rivals.key.duplicated(keep="last")]
        _log.info("%d repeated %s gave way to later ones.", len(earlier), kind)
        tables[kind], repeats = table.drop(earlier), repeats + len(earlier)
    return dataclasses.replace(feedback, tables=tables, repeats=repeats)
