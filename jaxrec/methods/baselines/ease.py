"""EASE: with P = (X'X + penalty I)^-1, the weights are -P[i, j] / P[j, j], and 0 for i = j."""

import numpy as np
from scipy import sparse

from jaxrec.data.feedback import Feedback
from jaxrec.data.signals import read_interest
from jaxrec.errors import InputError
from jaxrec.methods.baselines.config import EASE
from jaxrec.methods.baselines.interest import occupied_shape, typical
from jaxrec.methods.baselines.item_item import (
    SCORERS,
    explain,
    finish,
    fold_in,
    init,
    require_dense_fit,
    tie_breakers,
)
from jaxrec.methods.protocol import register_configs
from jaxrec.ops.gram import gram, invert_in_place
from jaxrec.ops.history import HistoryProduct
from jaxrec.ops.weighting import noise_edge

__all__ = ["SCORERS", "explain", "finish", "fold_in", "init", "penalty", "prepare"]

register_configs(EASE)


def prepare(config: EASE, feedback: Feedback) -> HistoryProduct:
    """Solves for the weights."""
    require_dense_fit(config, len(feedback.items))
    interest = read_interest(feedback, config.use_dislikes)
    return HistoryProduct.of(interest, tie_breakers(interest), regress(config, interest))


def regress(config: EASE, interest: sparse.csr_array) -> np.ndarray:
    """Items x items: each past item's weight in the regression for each other item."""
    system = gram(interest)
    system[np.diag_indices_from(system)] += penalty(config, interest)
    try:
        weights = invert_in_place(system)
    except np.linalg.LinAlgError:
        raise InputError(
            f"regularization={config.regularization:g} is too small to solve for. Raise it."
        ) from None
    weights *= -1 / weights.diagonal()
    np.fill_diagonal(weights, 0)
    return weights


def penalty(config: EASE, interest: sparse.csr_array) -> float:
    """The L2 penalty itself, which grows with the noise in X'X."""
    noise = noise_edge(interest.data, occupied_shape(interest))
    return config.regularization * typical(interest) * noise
