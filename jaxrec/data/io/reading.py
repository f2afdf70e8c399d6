"""Reading feedback from files and data frames."""

import dataclasses
import logging
import os
from collections.abc import Callable, Container, Iterable, Mapping, Sequence
from typing import Any

import numpy as np
import pandas as pd

from jaxrec.data.distribution import Distribution
from jaxrec.data.feedback import Feedback, narrowed, summed
from jaxrec.data.ids import as_ids
from jaxrec.data.io import cells
from jaxrec.data.io.attributes import read_attributes
from jaxrec.data.io.comparisons import as_comparisons
from jaxrec.data.io.headers import Layout, find_header
from jaxrec.data.io.kinds import (
    CANDIDATES,
    COUNT_SPELLINGS,
    KINDS,
    LEXICONS,
    PAIRS,
    Schema,
    match_columns,
    spelling,
)
from jaxrec.data.io.options import LAYOUT_OPTIONS, layout_of
from jaxrec.data.io.sentires import read_sentires
from jaxrec.data.io.tables import Source, Table, as_frame, peek, read_table
from jaxrec.data.pairs import item_roles, without_earlier
from jaxrec.data.rating_scale import RatingScale, list_actions
from jaxrec.errors import InputError
from jaxrec.threads import in_threads

_log = logging.getLogger(__name__)
_PARSERS: dict[str, Callable[[Table, str], Any]] = {
    "rating": lambda table, role: narrowed(cells.numbers(table, role)),
    **dict.fromkeys(("label", "weight", "margin", "rank"), cells.numbers),
    "polarity": cells.polarities,
    "text": cells.texts,
    "opinion": cells.texts,
}


def read_feedback(
    ratings: Source | None = None,
    *,
    comparisons: Source | None = None,
    events: Source | None = None,
    reviews: Source | None = None,
    aspects: Source | None = None,
    comments: Source | None = None,
    item_attributes: Source | None = None,
    user_attributes: Source | None = None,
    positive: Any = None,
    negative: Any = None,
    scale: tuple[float, float] | None = None,
    relevant_from: float | None = None,
    counts: bool | None = None,
    unrated: float | None = None,
    lexicon: Any = None,
    min_alpha: float = 0.6,
    extractor: Any = None,
    vocabulary: Any = None,
    columns: Mapping[str, Any] | None = None,
    header: bool | Mapping[str, bool] | None = None,
    encoding: str | Mapping[str, str] = "utf-8",
    quotes: bool | Mapping[str, bool] = True,
    thousands: str | Mapping[str, str] | None = None,
    layout: str | Mapping[str, str] = "table",
    day_first: bool | None = None,
) -> Feedback:
    """Reads any mix of feedback from paths or data frames.

    >>> liked = pd.DataFrame({"user": ["ann", "bo"], "item": ["dune", "emma"], "rating": [5, 2]})
    >>> read_feedback(ratings=liked)
    Feedback(2 users, 2 items, 2 ratings)

    Args:
        ratings: user, item, and optionally rating and timestamp.
        comparisons: user, winner, loser; or user, item_a, item_b, label (from 0 to 1), with any
            weight or margin; or user, item, rank.
        events: user, item, action, and optionally timestamp.
        reviews: user, item, text, and optionally rating, which counts unless `ratings` is given.
        aspects: user, item, aspect, polarity and optionally opinion; or the output of Sentires.
        comments: user, item, text. The emoji give the sentiment.
        item_attributes: item, attribute and optionally value; or item and a column for each.
        user_attributes: the same for users.
        positive: the action or actions that mark an item as relevant.
        negative: those that mark it as irrelevant. Other actions rank between the two.
        scale: the lowest and highest rating; by default those of the training data.
        relevant_from: the lowest relevant rating; by default the top quarter of the scale.
        counts: whether the values are counts, which add up, and not ratings.
        unrated: the value that means that an item was seen and not rated.
        lexicon: emoji and their sentiment (a mapping, frame or path), in place of the built-in.
        min_alpha: the agreement that a lexicon's raters must exceed, if it is their labels.
        extractor: a function from a review's text to a list of (aspect, opinion, polarity).
        vocabulary: the aspects to keep. By default, they are found from the training reviews.
        columns: headers that are not understood as they are, or places counted from 1:
            `{"user": "shopper"}` for all kinds, or `{"ratings": {"user": 2}}` for one. None leaves
            a column unread.
        header: False if the first line of a file is data that could pass for a header. Like the
            next four, it may be a mapping from kinds to their own values.
        encoding: of text files, such as cp1252 or utf-16.
        quotes: False if quotation marks in a text file are plain text, and enclose no cell.
        thousands: the mark between thousands in numbers, if they have one.
        layout: "lists" if each line is a user and then that user's items, best first.
        day_first: whether 01/02/2024 is in February, where the file leaves that open.
    """
    given = zip(KINDS, (ratings, comparisons, events, aspects, reviews, comments), strict=True)
    sources = {kind: source for kind, source in given if source is not None}
    described = {"item": item_attributes, "user": user_attributes}
    if not sources and item_attributes is None and user_attributes is None:
        raise InputError(f"Give some feedback: {', '.join('--' + kind for kind in KINDS)}.")

    options: dict[str, Any] = {
        "header": header,
        "encoding": encoding,
        "quotes": quotes,
        "thousands": thousands,
    }

    def laid_out(kind: str) -> Layout:
        return layout_of(kind, columns, layout=layout, **options)

    if lexicon is not None:
        lexicon = read_lexicon(lexicon, min_alpha, layout_of("", header=True, encoding=encoding))
    rating_scale = RatingScale(
        scale=scale,
        relevant_from=relevant_from,
        counts=counts,
        unrated=unrated,
        positive=None if positive is None else tuple(as_ids(positive, "positive")),
        negative=None if negative is None else tuple(as_ids(negative, "negative")),
        lexicon=lexicon,
    )
    tables = _read_tables(sources, laid_out)
    if "ratings" in tables:
        rating_scale = _note_rating_column(tables["ratings"], rating_scale)
    frames, undated = {}, {}
    for kind in list(tables):
        frames[kind] = _parse(tables[kind], rating_scale)
        if kind == "aspects":
            continue  # They have no times.
        try:
            frames[kind] = _with_times(frames[kind], tables.pop(kind), laid_out(kind), day_first)
        except InputError as error:
            undated[kind] = str(error)  # Raised later, and only if the times matter.
    attributes = {
        owner: read_attributes(source, owner, laid_out(f"{owner}_attributes"))
        for owner, source in described.items()
        if source is not None
    }
    vocabulary = None if vocabulary is None else tuple(as_ids(vocabulary, "vocabulary"))
    mining = {"extractor": extractor, "vocabulary": vocabulary}
    feedback = _number_ids(
        frames, rating_scale=rating_scale, undated=undated, attributes=attributes, **mining
    )
    return _keep_latest(feedback)


def _read_tables(sources: dict[str, Source], layout: Callable[[str], Layout]) -> dict[str, Table]:
    """A table for each kind. Ratings that come with reviews or aspects become one of their own."""
    tables: dict[str, Table] = {}
    for kind, source in sources.items():
        found = None
        if kind == "aspects" and isinstance(source, str | os.PathLike):
            found = read_sentires(source, layout(kind))
        found = found or {kind: read_table(source, KINDS[kind], layout(kind), kind)}
        if kind == "reviews" and "rating" in (table := found[kind]).cells:
            rated = table.cells.drop(columns="text").dropna(subset="rating")
            if len(rated) < len(table.cells):
                _log.info("%d reviews have no rating.", len(table.cells) - len(rated))
            if len(rated):
                found["ratings"] = table._replace(cells=rated)
            found[kind] = table._replace(cells=table.cells.drop(columns="rating"))
        if "ratings" in found and "ratings" in tables:
            _log.info("Ratings were given, so those that come with the %s are not used.", kind)
        tables = found | tables
    return {kind: tables[kind] for kind in KINDS if kind in tables}


def read_any_kind(source: Source, trained_on: Container[str], **options: Any) -> Feedback:
    """Reads one table as the kind that its header names, and without one as training's first kind.

    A header can fit several. Then a kind that training had wins; text counts only for those.
    """
    given = {name: options[name] for name in LAYOUT_OPTIONS if name in options}
    first = next((kind for kind in KINDS if kind in trained_on), "ratings")
    usual = layout_of(first, **given)
    splits = {} if usual.header is False or usual.layout == "lists" else peek(source, usual)
    rated = (Schema(("user", "item", "rating")),)
    trained = [kind for kind in KINDS if kind in trained_on]
    kinds = [*trained[::-1], "comparisons", "events", "aspects"]
    # A list that `recommend` gave has ranks too, and is no feedback on them.
    unranked = {**KINDS, "ratings": rated, "comparisons": KINDS["comparisons"][:-1]}
    forms = [
        *((kind, (KINDS if kind == first == "comparisons" else unranked)[kind]) for kind in kinds),
        ("ratings", PAIRS),
    ]
    named = (k for k, form in forms if find_header(splits, form, layout_of(k, **given)))
    sources: dict[str, Any] = {next(named, first): source}
    return read_feedback(**sources, **options)


def read_pairs(source: object, name: str = "pairs", **options: Any) -> pd.DataFrame:
    """Reads (user, item) rows, in order, from a path, a frame or a list of pairs."""
    table = read_table(as_source(source, name), PAIRS, layout_of(name, **options), name)
    return _parse(table, RatingScale())


def read_candidates(source: Source, **options: Any) -> pd.DataFrame:
    """Reads the `item` column of a file or a frame, and its `user` column if it has one."""
    table = read_table(source, CANDIDATES, layout_of("candidates", **options), "candidates")
    return _parse(table, RatingScale())


def as_source(source: object, name: str, columns: Sequence[str] = ("user", "item")) -> Source:
    """A path or a pandas frame, from those, another library's frame, or a list of rows."""
    if isinstance(source, str | os.PathLike):
        return source
    if (frame := as_frame(source)) is not None:
        return frame
    rows = list(source) if isinstance(source, Iterable) and not isinstance(source, Mapping) else [0]
    widths = {len(row) if isinstance(row, tuple | list | np.ndarray) else 0 for row in rows} or {2}
    if len(widths) > 1 or not 2 <= (width := widths.pop()) <= len(columns):
        raise InputError(f"{name} must be a path, a frame, or a list of ({', '.join(columns)}).")
    return pd.DataFrame(rows, columns=columns[:width], dtype=object)


def _parse(table: Table, rating_scale: RatingScale) -> pd.DataFrame:
    """Checked values, with ids as categories."""
    roles = table.cells.columns.drop("timestamp", errors="ignore")
    parsed = in_threads(lambda role: _PARSERS.get(role, cells.ids)(table, role), roles)
    frame = pd.DataFrame(dict(zip(roles, parsed, strict=True)), copy=False)
    if frame.columns.isin(["winner", "item_a", "rank"]).any():
        return as_comparisons(table, frame)
    if "rating" in frame and rating_scale.scale:
        is_rated = rating_scale.is_rated(frame.rating.to_numpy())
        table.refuse(
            is_rated & ~frame.rating.between(*rating_scale.scale),
            f"the rating is outside --scale={rating_scale.scale}.",
        )
    return frame


def _with_times(
    frame: pd.DataFrame, table: Table, layout: Layout, day_first: bool | None
) -> pd.DataFrame:
    if "timestamp" in table.cells:
        frame["timestamp"] = narrowed(cells.times(table, day_first), np.int32)
    else:  # Raises if it was left out because several columns could hold the times.
        match_columns(table.unused, [Schema(("timestamp",))], layout.columns, layout.scope)
    return frame


def _note_rating_column(table: Table, rating_scale: RatingScale) -> RatingScale:
    header = table.headers.get("rating")
    if header is None and table.unused:
        _log.warning(
            "%s has no rating column, so every row is relevant. If one of %s is the rating, "
            "pass --columns=ratings.rating=NAME.", table.name, table.unused[:10],
        )  # fmt: skip
    is_open = rating_scale.counts is None and not rating_scale.scale
    if is_open and rating_scale.relevant_from is None and spelling(header) in COUNT_SPELLINGS:
        _log.info("The column %r is read as counts: all above 0 are relevant.", header)
        return dataclasses.replace(rating_scale, counts=True)
    return rating_scale


def _number_ids(frames: dict[str, pd.DataFrame], **fields: Any) -> Feedback:
    users = _catalogue(frame.user for frame in frames.values())
    items = _catalogue(frame[role] for frame in frames.values() for role in item_roles(frame))
    for frame in frames.values():
        for role in ("user", *item_roles(frame)):
            frame[role] = positions_in(users if role == "user" else items, frame[role])
    return Feedback(users, items, frames, **fields)


def positions_in(catalogue: pd.Index, column: pd.Series) -> np.ndarray:
    """Where each id of a categorical column stands in the catalogue; -1 if it is not there."""
    return catalogue.get_indexer(column.cat.categories).astype(np.int32).take(column.array.codes)


def _catalogue(columns: Iterable[pd.Series]) -> pd.Index:
    """Sorted, with numbers in numeric order, so that the order of rows changes nothing."""
    names = sorted(set().union(*(column.cat.categories.tolist() for column in columns)))
    numbers = sorted(filter(str.isdigit, names), key=len)
    return pd.Index([*numbers, *(name for name in names if not name.isdigit())], dtype=object)


def _keep_latest(feedback: Feedback) -> Feedback:
    """Adds up a pair's counts. Of its ratings or signed events, keeps the latest by time or row."""
    tables, repeats, rating_scale = dict(feedback.tables), 0, feedback.rating_scale
    for kind in tables.keys() & {"ratings", "events"}:
        table, signed = tables[kind], None
        if kind == "events" and (rating_scale.positive or rating_scale.negative):
            signed = rating_scale.judge_actions(table.action) != 0
            if not signed.all():
                _log.info("Neither positive nor negative: %s.", list_actions(table.action[~signed]))
        latest = without_earlier(table, signed)
        if len(latest) == len(table):
            continue
        if "rating" in table and rating_scale.are_counts(Distribution.of(table.rating.to_numpy())):
            _log.info(
                "The values are counts, so %d repeats are added up.", len(table) - len(latest)
            )
            tables[kind], repeats = summed(table), repeats + len(table) - len(latest)
            rating_scale = dataclasses.replace(rating_scale, counts=True)
            continue
        if kind in feedback.undated:
            raise InputError(f"{feedback.undated[kind]} Repeated {kind} need their times.")
        if kind == "events" and signed is None:
            continue  # Which actions are signed is not known yet.
        _log.info("%d repeated %s gave way to later ones.", len(table) - len(latest), kind)
        tables[kind], repeats = latest, repeats + len(table) - len(latest)
    return dataclasses.replace(feedback, tables=tables, repeats=repeats, rating_scale=rating_scale)


def read_lexicon(source: Any, min_alpha: float, layout: Layout) -> dict[str, float]:
    """A lexicon from a mapping, a frame or a file; see docs/emoji.md."""
    from jaxrec.sentiment.emoji import lexicon_from_table

    if isinstance(source, Mapping | pd.DataFrame):
        return lexicon_from_table(source, min_alpha=min_alpha)
    table = read_table(source, LEXICONS, layout, "lexicon")
    raters = {role: name for role, name in table.headers.items() if role.startswith("column_")}
    try:
        return lexicon_from_table(table.cells.rename(columns=raters), min_alpha=min_alpha)
    except InputError as error:
        raise InputError(f"{table.name}: {error}") from error
