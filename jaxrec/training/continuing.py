"""Training on from a saved model, with feedback that may be only what is new."""

import dataclasses
from typing import Any

import numpy as np
import pandas as pd
from scipy import sparse

from jaxrec.data.feedback import Feedback
from jaxrec.errors import InputError
from jaxrec.methods.baselines.popularity import popularity
from jaxrec.methods.config import Config
from jaxrec.methods.protocol import method_of
from jaxrec.model.model import Model

_DESCRIBING = {"reviews", "aspects"}
_SHAPING = "name", "rank", "free_rank", "target", "prior_side"


def check_start(config: Config, start: Model) -> None:
    if not isinstance(start, Model):
        raise InputError("start_from takes a model, such as jaxrec.load(path) gives.")
    if not hasattr(method_of(config), "start_from"):
        raise InputError(f"{config.name} has no epochs to continue. Train it on all the feedback.")
    for name in _SHAPING:
        if (then := getattr(start.config, name, None)) != (now := getattr(config, name, None)):
            setting = "method" if name == "name" else name
            raise InputError(f"The model to start from has the {setting} {then}, not {now}.")


def with_past(feedback: Feedback, start: Model) -> tuple[Feedback, dict[str, Any]]:
    """The feedback over the model's ids and then the new ones, with the pairs that it lacks.

    Without those pairs, methods that fit every cell would forget them. The model has not kept
    their grades, so they count as seen, or for a model of ratings, as rated as it predicts.
    Also gives the fields of the next model that follow from both.
    """
    users, items = (
        known.append(given.difference(known, sort=False)).astype(object)
        for known, given in ((start.users, feedback.users), (start.items, feedback.items))
    )
    feedback = feedback.settled(start.rubric).reindex(users, items)
    _check_descriptions(feedback, start)
    tables, seen = dict(feedback.tables), sparse.csr_array(start.seen, copy=True)
    seen.resize(feedback.shape)
    judged = {kind: table for kind, table in tables.items() if kind not in _DESCRIBING}
    lacking = seen > dataclasses.replace(feedback, tables=judged).seen
    past = pd.DataFrame(np.column_stack(lacking.nonzero()), None, ["user", "item"], np.int32)
    if len(past) and start.config.predicts_ratings:
        past["rating"] = start.shelf().score_pairs(past.user, past.item).astype(float)
        tables["ratings"] = pd.concat([past, tables.get("ratings")], join="inner")
    elif len(past):
        tables["seen"] = past

    earlier = np.pad(start.popularity, (0, len(items) - len(start.items)))
    shares = lacking.sum(axis=0) / np.maximum(seen.sum(axis=0), 1)
    fields = {
        "popularity": popularity(feedback) + earlier * shares.astype(np.float32),
        "kinds": tuple(dict.fromkeys([*start.kinds, *feedback.tables])),
    }
    return dataclasses.replace(feedback, tables=tables), fields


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
