"""PersonalRank: where a walk that keeps restarting at the user spends its time.

With A the interest, Du and Di its sums and c = 1 - restart, the items' shares are exactly

    (1 - c) c (A[u] / Du[u]) (Di - c^2 A' Du^-1 A)^-1 Di

so one inverse serves every user, and new ones.
"""

import jax
import numpy as np
from jax.sharding import Mesh

from jaxrec.data.feedback import Feedback
from jaxrec.linalg.gram import gram
from jaxrec.linalg.ridge import ridge_inverse_in_place
from jaxrec.linalg.rows import (
    discount_rows,
)
from jaxrec.linalg.weighted import WeightedMatrix
from jaxrec.methods.base import ClosedForm
from jaxrec.methods.baselines.config import PersonalRank
from jaxrec.methods.baselines.item_item import (
    require_dense_fit,
    with_tie_breakers,
)
from jaxrec.methods.blocks import Biases, Blocks, PastItems


def solve(config: PersonalRank, feedback: Feedback, key: jax.Array, mesh: Mesh | None) -> Blocks:
    """Sums the walks of every length between each two items."""
    require_dense_fit(config, len(feedback.items))
    interest, onward = feedback.signals.interest(config.use_dislikes), 1 - config.restart
    degrees = np.maximum(interest.sum(axis=0), 1e-12)
    system = gram(discount_rows(interest, 0.5))
    system *= -(onward**2)
    weights = ridge_inverse_in_place(system, degrees)
    shrinkage = config.shrinkage * WeightedMatrix.of(interest).typical_entry
    discounts = (degrees + shrinkage) ** config.popularity_discount
    weights *= config.restart * onward * degrees / discounts
    walks = PastItems(discount_rows(interest, 1), weights, activity_power=1)
    # Shares add up to less than 1, so what breaks their ties must be smaller than usual.
    return with_tie_breakers(walks, interest, size=1e-8 / (len(degrees) * discounts.max()))


METHOD = ClosedForm(solve=solve, block_types=(PastItems, Biases))
