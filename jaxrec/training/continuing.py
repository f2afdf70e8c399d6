"""Training on from a saved model, with feedback that may be only what is new."""

import dataclasses

import numpy as np
import pandas as pd
from scipy import sparse

from jaxrec.data.feedback import Feedback
from jaxrec.data.marks import NEUTRAL, from_marks
from jaxrec.errors import InputError
from jaxrec.methods.config import Config
from jaxrec.methods.protocol import method_of
from jaxrec.model.model import Model

_DESCRIBING = {"reviews", "aspects"}
_SHAPING = "name", "rank", "free_rank", "target", "prior_side", "score"


def inherit(config: Config, start: Model) -> Config:
    """Open settings take the model's values, since no pair is hidden from it any more."""
    if config.name != start.config.name:
        return config
    return dataclasses.replace(
        config, **{n: getattr(start.config, n) for n in config.open_settings}
    )


def check_start(config: Config, start: Model) -> None:
    if not isinstance(start, Model):
        raise InputError("start_from takes a model, such as jaxrec.load(path) gives.")
    if not hasattr(method_of(config), "start_from"):
        raise InputError(f"{config.name} has no epochs to continue. Train it on all the feedback.")
    for name in _SHAPING:
        if (then := getattr(start.config, name, None)) != (now := getattr(config, name, None)):
            setting = "method" if name == "name" else name
            raise InputError(f"The model to start from has the {setting} {then}, not {now}.")


def with_past(feedback: Feedback, start: Model) -> Feedback:
    """The feedback over the model's ids and then the new ones, with the pairs that it lacks.

    Without those pairs, training would forget them.
    """
    users, items = (
        known.append(given.difference(known, sort=False)).astype(object)
        for known, given in ((start.users, feedback.users), (start.items, feedback.items))
    )
    feedback = feedback.settled(start.rubric).reindex(users, items)
    _check_descriptions(feedback, start)
    tables, past = dict(feedback.tables), _lacking(feedback, start)
    if start.config.predicts_ratings and len(past):
        assert start.rubric.scale is not None
        low, high = start.rubric.scale
        rated = past[past.sign != 0]
        rated = rated.assign(rating=low + (high - low) * rated.grade.astype(float))
        tables["ratings"] = pd.concat([rated, tables.get("ratings")], join="inner")
    return dataclasses.replace(feedback, tables=tables | ({"past": past} if len(past) else {}))


def _lacking(feedback: Feedback, start: Model) -> pd.DataFrame:
    """User, item, grade and sign of the model's pairs that the feedback does not judge."""
    marks = np.full(start.seen.nnz, NEUTRAL, np.uint8) if start.marks is None else start.marks
    known = sparse.csr_array((marks, start.seen.indices, start.seen.indptr), start.seen.shape)
    known.resize(feedback.shape)
    has_grades = start.marks is not None and not (
        start.config.predicts_ratings and start.rubric.counts
    )
    judged = {k: t for k, t in feedback.tables.items() if k not in _DESCRIBING or not has_grades}
    lacking = (known - known * dataclasses.replace(feedback, tables=judged).seen).tocoo()
    if lacking.nnz and not has_grades:
        raise InputError(
            f"The model has no grades for {lacking.nnz:,} pairs that this feedback lacks. Give the "
            "earlier feedback too."
        )
    table = pd.DataFrame({"user": lacking.row, "item": lacking.col}, dtype=np.int32)
    table["grade"], table["sign"] = from_marks(lacking.data)
    return table


def _check_descriptions(feedback: Feedback, start: Model) -> None:
    """The frozen block is built afresh, and must not lose what the model knew."""
    if "aspects" not in start.extras:
        return
    lost = (start.extras["praise"] + start.extras["complaints"]).any(1)
    for kind in feedback.tables.keys() & _DESCRIBING:
        items = feedback.tables[kind].item.to_numpy()
        lost[items[items < len(lost)]] = False
    if lost.any():
        raise InputError(
            f"The model has aspects for {lost.sum():,} items, such as "
            f"{start.items[lost.argmax()]!r}, that this feedback does not describe. Give the "
            "earlier reviews or aspects too."
        )
    if len(start.extras["attributes"]) and not feedback.attributes:
        raise InputError("The model was trained with attributes. Give them again.")
