"""EASE: with P = (X'X + penalty I)^-1, the weights are -P[i, j] / P[j, j], and 0 for i = j."""

import jax
import numpy as np
from jax.sharding import Mesh
from scipy import sparse

from jaxrec.data.feedback import Feedback
from jaxrec.errors import InputError
from jaxrec.linalg.gram import gram
from jaxrec.linalg.ridge import ridge_inverse_in_place
from jaxrec.linalg.weighted import WeightedMatrix
from jaxrec.methods.base import ClosedForm
from jaxrec.methods.baselines.config import EASE
from jaxrec.methods.baselines.item_item import (
    require_dense_fit,
    with_tie_breakers,
)
from jaxrec.methods.blocks import Biases, Blocks, PastItems


def solve(config: EASE, feedback: Feedback, key: jax.Array, mesh: Mesh | None) -> Blocks:
    """Regresses each item's column of interest on all the others."""
    require_dense_fit(config, len(feedback.items))
    interest = feedback.signals.interest(config.use_dislikes)
    return with_tie_breakers(PastItems(interest, regress(config, interest)), interest)


def regress(config: EASE, interest: sparse.csr_array) -> np.ndarray:
    """Items x items: each past item's weight in the regression for each other item."""
    try:
        weights = ridge_inverse_in_place(gram(interest), penalty(config, interest))
    except np.linalg.LinAlgError:
        raise InputError(
            f"regularization={config.regularization:g} is too small to solve for. Raise it."
        ) from None
    weights *= -1 / weights.diagonal()
    np.fill_diagonal(weights, 0)
    return weights


def penalty(config: EASE, interest: sparse.csr_array) -> float:
    """The L2 penalty itself, which grows with the noise in X'X."""
    weighted = WeightedMatrix.of(interest)
    return config.regularization * weighted.typical_entry * weighted.noise


METHOD = ClosedForm(solve=solve, block_types=(PastItems, Biases))
