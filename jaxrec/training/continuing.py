"""Training on from a saved model, with feedback that may be only what is new."""

import dataclasses

import numpy as np
import pandas as pd
from scipy import sparse

from jaxrec.data.feedback import Feedback
from jaxrec.errors import InputError
from jaxrec.methods.config import Config
from jaxrec.methods.protocol import method_of
from jaxrec.model.model import Model

# The kind of the pairs that only the model remembers.
PAST = "seen"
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


def with_past(feedback: Feedback, start: Model) -> Feedback:
    """The feedback over the model's ids and then the new ones, with the pairs that it lacks.

    Without those pairs, methods that fit every cell would forget them. The model has not kept
    their grades, so they count as seen, or for a model of ratings, as rated as it predicts.
    """
    users, items = (
        known.append(given.difference(known, sort=False)).astype(object)
        for known, given in ((start.users, feedback.users), (start.items, feedback.items))
    )
    feedback = feedback.settled(start.rubric).reindex(users, items)
    _check_descriptions(feedback, start)
    seen = sparse.csr_array(start.seen, copy=True)
    seen.resize(feedback.shape)
    past = pd.DataFrame(dict(zip(("user", "item"), (seen > feedback.seen).nonzero(), strict=True)))
    if past.empty:
        return feedback
    tables, past = dict(feedback.tables), past.astype(np.int32)
    if start.config.predicts_ratings:
        past["rating"] = np.float64(start.shelf().score_pairs(past.user, past.item))
        tables["ratings"] = pd.concat([past, tables.get("ratings")], join="inner")
    else:
        tables[PAST] = past
    return dataclasses.replace(feedback, tables=tables)


def with_past_popularity(model: Model, train: Feedback, start: Model) -> Model:
    """Adds the part of each item's popularity that came from pairs which now have no grade."""
    if PAST not in train.tables:
        return model
    lacking, known = (
        np.bincount(items, minlength=len(model.items))
        for items in (train.tables[PAST].item, start.seen.indices)
    )
    earlier = np.pad(start.popularity, (0, len(model.items) - len(start.items)))
    popularity = model.popularity + earlier * np.float32(lacking / np.maximum(known, 1))
    kinds = tuple(kind for kind in dict.fromkeys(start.kinds + model.kinds) if kind != PAST)
    return dataclasses.replace(model, popularity=popularity, kinds=kinds)


def _check_descriptions(feedback: Feedback, start: Model) -> None:
    """The frozen block is built afresh, and must not lose what the model knew."""
    if "aspects" not in start.extras:
        return
    lost = (start.extras["praise"] + start.extras["complaints"]).any(1)
    for kind in feedback.tables.keys() & {"reviews", "aspects"}:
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
