"""Training on from a saved model, with feedback that may be only what is new."""

import dataclasses

from jaxrec.data.feedback import Feedback
from jaxrec.data.grades import DESCRIBING, lacking_from
from jaxrec.errors import InputError
from jaxrec.methods.base import Iterative, method_of
from jaxrec.methods.config import Config
from jaxrec.methods.features import frozen_in
from jaxrec.methods.features.described import has_attributes
from jaxrec.model.model import Model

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
    lacks_ratings = start.config.predicts_ratings and start.rating_scale.counts
    if start.grades is None or lacks_ratings:
        known = start.graded()
        known.resize(feedback.shape)
        if n_lacking := len(lacking_from(feedback, known, described=False)):
            raise InputError(
                f"The model has no grades for {n_lacking:,} pairs that this feedback lacks. Give "
                "the earlier feedback too."
            )
        return feedback
    return start.with_past(feedback)


def _check_descriptions(feedback: Feedback, start: Model) -> None:
    """Refuses feedback from which the frozen block would be rebuilt without what it knew."""
    if has_attributes(start.scorer) and not feedback.attributes:
        raise InputError("The model was trained with attributes. Give them again.")
    if (frozen := frozen_in(start.scorer)) is None:
        return
    frozen.vocabulary.check_extractor(feedback)
    lost = (frozen.praise + frozen.complaints).any(1)
    for kind in feedback.tables.keys() & DESCRIBING:
        items = feedback.tables[kind].item.to_numpy()
        lost[items[items < len(lost)]] = False
    if lost.any():
        raise InputError(
            f"The model has aspects for {lost.sum():,} items, such as "
            f"{start.items[lost.argmax()]!r}, that this feedback does not describe. Give the "
            "earlier reviews or aspects too."
        )
