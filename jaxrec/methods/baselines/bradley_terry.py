"""Bradley and Terry's model: a beats b with the chance sigmoid(s_a - s_b), whoever is asked."""

import jax
import numpy as np
from jax.sharding import Mesh
from scipy import optimize, special

from jaxrec.data.feedback import Feedback
from jaxrec.data.pairs import weights_of
from jaxrec.errors import InputError
from jaxrec.methods.base import ClosedForm
from jaxrec.methods.baselines.config import BradleyTerry
from jaxrec.methods.blocks import Biases, Blocks


def solve(config: BradleyTerry, feedback: Feedback, key: jax.Array, mesh: Mesh | None) -> Blocks:
    """Minimises the cross-entropy of the comparisons, plus regularization |s|^2 / 2."""
    if not len(table := feedback.tables.get("comparisons", ())):
        raise InputError("bradley_terry needs comparisons. Without them, use popularity or biases.")
    table = table.assign(games=weights_of(table), wins=weights_of(table) * table.label)
    totals = table.groupby(["item_a", "item_b"], as_index=False)[["games", "wins"]].sum()
    a, b, games, wins = (totals[name].to_numpy() for name in totals)
    n_items, penalty = len(feedback.items), config.regularization

    def loss_and_gradient(strengths: np.ndarray) -> tuple[float, np.ndarray]:
        margins = strengths[a] - strengths[b]
        loss = games @ np.logaddexp(0, margins) - wins @ margins
        excess = games * special.expit(margins) - wins
        gradient = np.bincount(a, excess, n_items) - np.bincount(b, excess, n_items)
        return loss + penalty * strengths @ strengths / 2, gradient + penalty * strengths

    found = optimize.minimize(
        loss_and_gradient, np.zeros(n_items), jac=True, method="L-BFGS-B", tol=1e-12
    )
    return Blocks({"strength": Biases.of(found.x, len(feedback.users))})


METHOD = ClosedForm(solve=solve)
