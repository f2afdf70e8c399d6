"""Losses on scores or factors from any model. They work under `jit`, `vmap` and `grad`.

A masked entry adds nothing to a value or a gradient, even if it is NaN or infinite.
"""

from jaxrec.losses.frobenius import frobenius_loss
from jaxrec.losses.pairwise import pairwise_log_loss
from jaxrec.losses.push import (
    infinite_push_loss,
    p_push_loss,
    push_loss,
    reverse_height_loss,
    sampled_push_loss,
)

__all__ = [
    "frobenius_loss",
    "infinite_push_loss",
    "p_push_loss",
    "pairwise_log_loss",
    "push_loss",
    "reverse_height_loss",
    "sampled_push_loss",
]
