"""Training on from a saved model, with feedback that may be only what is new."""

import dataclasses

import numpy as np
import pandas as pd
from scipy import sparse

from jaxrec.data.feedback import Feedback
from jaxrec.data.grades import NEUTRAL, unpack
from jaxrec.errors import InputError
from jaxrec.methods.base import Iterative, method_of
from jaxrec.methods.config import Config
from jaxrec.methods.features import frozen_in
from jaxrec.model.model import Model

_DESCRIBING = {"reviews", "aspects"}
_SHAPING = "name", "rank", "free_rank", "target", "prior_side", "score"


def inherit(config: Config, start: Model) -> Config:
    """The config with the model's values for its open settings: no pair is hidden from it now."""
    if config.name != start.config.name:
        return config
    return dataclasses.replace(
        config, **{n: getattr(start.config, n) for n in config.open_settings}
    )


def check_start(config: Config, start: Model) -> None:
    if not isinstance(start, Model):
        raise InputError("start_from takes a model, such as jaxrec.load(path) gives.")
    if not (isinstance(method := method_of(config), Iterative) and method.start_from):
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
    feedback = feedback.settled(start.rating_scale).reindex(users, items)
    _check_descriptions(feedback, start)
    tables, past = dict(feedback.tables), _lacking(feedback, start)
    if start.config.predicts_ratings and len(past):
        assert start.rating_scale.scale is not None
        low, high = start.rating_scale.scale
        rated = past[past.sign != 0]
        rated = rated.assign(rating=low + (high - low) * rated.grade.astype(float))
        tables["ratings"] = pd.concat([rated, tables.get("ratings")], join="inner")
    return dataclasses.replace(feedback, tables=tables | ({"past": past} if len(past) else {}))


def _lacking(feedback: Feedback, start: Model) -> pd.DataFrame:
    """User, item, grade and sign of the model's pairs that the feedback does not judge."""
    packed = np.full(start.seen.nnz, NEUTRAL, np.uint8) if start.grades is None else start.grades
    known = sparse.csr_array((packed, start.seen.indices, start.seen.indptr), start.seen.shape)
    known.resize(feedback.shape)
    has_grades = start.grades is not None and not (
        start.config.predicts_ratings and start.rating_scale.counts
    )
    judged = {k: t for k, t in feedback.tables.items() if k not in _DESCRIBING or not has_grades}
    lacking = (known - known * dataclasses.replace(feedback, tables=judged).seen).tocoo()
    if lacking.nnz and not has_grades:
        raise InputError(
            f"The model has no grades for {lacking.nnz:,} pairs that this feedback lacks. Give the "
            "earlier feedback too."
        )
    table = pd.DataFrame({"user": lacking.row, "item": lacking.col}, dtype=np.int32)
    table["grade"], table["sign"] = unpack(lacking.data)
    return table


def _check_descriptions(feedback: Feedback, start: Model) -> None:
    """Refuses feedback from which the frozen block would be rebuilt without what it knew."""
    if (frozen := frozen_in(start.scorer)) is None:
        return
    lost = (frozen.praise + frozen.complaints).any(1)
    for kind in feedback.tables.keys() & _DESCRIBING:
        items = feedback.tables[kind].item.to_numpy()
        lost[items[items < len(lost)]] = False
    if lost.any():
        raise InputError(
            f"The model has aspects for {lost.sum():,} items, such as "
            f"{start.items[lost.argmax()]!r}, that this feedback does not describe. Give the "
            "earlier reviews or aspects too."
        )
    if len(frozen.vocabulary.attributes) and not feedback.attributes:
        raise InputError("The model was trained with attributes. Give them again.")
