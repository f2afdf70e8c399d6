"""Metrics of classification. Labels and predictions are `[examples]`, from 0 to n_classes - 1."""

import jax
import jax.numpy as jnp
from jax.scipy.special import entr
from jax.typing import ArrayLike


def per_class_accuracy(predictions: ArrayLike, labels: ArrayLike, n_classes: int) -> jax.Array:
    """Each class's share of right answers, averaged over the classes that have an example.

    >>> print(per_class_accuracy(jnp.array([0, 0, 0, 0]), jnp.array([0, 0, 0, 1]), 2))
    0.5
    """
    counts = _confusion(predictions, labels, n_classes)
    sizes = counts.sum(1)
    return jnp.mean(jnp.diag(counts) / jnp.maximum(sizes, 1), where=sizes > 0)


def nmi(predictions: ArrayLike, labels: ArrayLike, n_classes: int) -> jax.Array:
    """Mutual information over the mean of the two entropies; 1 if both sides are constant.

    >>> print(nmi(jnp.array([1, 1, 0, 0]), jnp.array([0, 0, 1, 1]), 2))
    1.0
    """
    counts = _confusion(predictions, labels, n_classes)
    first, second, joint = (
        entr(each / counts.sum()).sum() for each in (counts.sum(0), counts.sum(1), counts)
    )
    return jnp.where(joint > 0, jnp.maximum(2 - 2 * joint / (first + second), 0), 1)


def _confusion(predictions: ArrayLike, labels: ArrayLike, n_classes: int) -> jax.Array:
    return jnp.zeros((n_classes, n_classes), int).at[labels, predictions].add(1)
