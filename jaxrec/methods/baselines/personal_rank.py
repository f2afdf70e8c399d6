"""PersonalRank: where a walk that keeps restarting at the user spends its time.

With A the interest, Du and Di its sums and c = 1 - restart, the items' shares are exactly

    (1 - c) c (A[u] / Du[u]) (Di - c^2 A' Du^-1 A)^-1 Di

so one inverse serves every user, and new ones.
"""

import numpy as np

from jaxrec.data.feedback import Feedback
from jaxrec.data.signals import read_interest
from jaxrec.methods.baselines.config import PersonalRank
from jaxrec.methods.baselines.interest import discount_rows, typical
from jaxrec.methods.baselines.item_item import (
    SCORERS,
    explain,
    finish,
    init,
    require_dense_fit,
    tie_breakers,
)
from jaxrec.methods.protocol import Extras, register_configs
from jaxrec.ops.gram import gram, invert_in_place
from jaxrec.ops.history import HistoryProduct

__all__ = ["SCORERS", "explain", "finish", "fold_in", "init", "prepare"]

register_configs(PersonalRank)


def prepare(config: PersonalRank, feedback: Feedback) -> HistoryProduct:
    """Sums the walks of every length between each two items."""
    require_dense_fit(config, len(feedback.items))
    interest, onward = read_interest(feedback, config.use_dislikes), 1 - config.restart
    degrees = np.maximum(interest.sum(axis=0), 1e-12)
    system = gram(discount_rows(interest, 0.5))
    system *= -(onward**2)
    system[np.diag_indices_from(system)] += degrees
    weights = invert_in_place(system)
    discounts = (degrees + config.shrinkage * typical(interest)) ** config.popularity_discount
    weights *= config.restart * onward * degrees / discounts
    # Shares add up to less than 1, so what breaks their ties must be smaller than usual.
    biases = tie_breakers(interest) / (len(degrees) * discounts.max())
    return HistoryProduct.of(discount_rows(interest, 1), biases, weights)


def fold_in(
    config: PersonalRank, scorer: HistoryProduct, extras: Extras, history: Feedback
) -> tuple[HistoryProduct, Extras]:
    """A new user's walk starts along their own edges, and then keeps to the training graph."""
    return scorer.for_history(discount_rows(read_interest(history, config.use_dislikes), 1)), extras
