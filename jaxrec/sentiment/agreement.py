"""How far raters agree, and the label that they settle on."""

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from jaxrec.errors import InputError


def krippendorff_alpha(units: ArrayLike, labels: ArrayLike) -> float:
    """Krippendorff's alpha for nominal labels: 1 is full agreement and 0 is chance.

    alpha = 1 - observed disagreement / expected disagreement, over pairs of labels given to the
    same unit. Raters may skip units. If all labels are the same, alpha is taken to be 1.

    Args:
        units: What was rated, one entry a judgement.
        labels: The label that it got. Missing labels are left out.

    >>> round(krippendorff_alpha(list("aabbcc"), [1, 1, 0, 0, 1, 0]), 3)
    0.444
    """
    votes = _votes(units, labels).to_numpy(float)
    votes = votes[votes.sum(axis=1) > 1]
    if not len(votes):
        raise InputError("Agreement needs two raters' labels for at least one of the things rated.")
    observed = np.sum(_unlike_pairs(votes) / (votes.sum(axis=1) - 1))
    expected = _unlike_pairs(votes.sum(axis=0)) / (votes.sum() - 1)
    return float(1 - observed / expected) if expected else 1.0


def modal_labels(units: ArrayLike, labels: ArrayLike, *, tie: object) -> pd.Series:
    """Each unit's commonest label, or `tie` where several are equally common.

    >>> modal_labels(list("aaabb"), [1, 1, 0, 1, -1], tie=0).to_dict()
    {'a': 1, 'b': 0}
    """
    votes = _votes(units, labels)
    winners = votes.eq(votes.max(axis=1), axis=0).sum(axis=1)
    return votes.idxmax(axis=1).where(winners == 1, tie)


def _votes(units: ArrayLike, labels: ArrayLike) -> pd.DataFrame:
    """Units by labels: how often each was given."""
    judgements = pd.DataFrame({"unit": units, "label": labels})
    return judgements.groupby(["unit", "label"]).size().unstack(fill_value=0)


def _unlike_pairs(votes: np.ndarray) -> np.ndarray:
    """Ordered pairs of judgements whose labels differ."""
    return votes.sum(axis=-1) ** 2 - (votes**2).sum(axis=-1)
