"""Naming classes that training never saw, from their attributes; see docs/zero-shot.md.

X is features x examples, and V1 holds each training example's class attributes. So the factors
say what the features of any class would be, and an example goes to the class that it resembles.
"""

from collections.abc import Callable, Sequence
from typing import NamedTuple, Protocol

import numpy as np
from numpy.typing import ArrayLike

from jaxrec.errors import InputError
from jaxrec.linalg.ridge import ridge_inverse_in_place
from jaxrec.linalg.rows import unit_rows
from jaxrec.memory import DEFAULT_MAX_BYTES, require_fit
from jaxrec.methods.nmtf.config import FactorizationConfig, PriorConfig
from jaxrec.methods.nmtf.matrices import Matrix, factorize, non_negative
from jaxrec.metrics import per_class_accuracy


class Classifier(Protocol):
    def scores(self, features: Matrix, attributes: Matrix) -> np.ndarray:
        """The scores `[examples, classes]`, for any classes that `attributes` describe."""


class Prototypes(NamedTuple):
    """Compares an example with each class's predicted features, both centred and whitened.

    Attributes:
        loadings: `[attributes, features]`, non-negative where only V1 made them.
        centre: the training examples' mean.
        class_centre: the mean prototype of their classes.
        whitener: the inverse of the shrunk covariance within classes.
    """

    loadings: np.ndarray
    centre: np.ndarray
    class_centre: np.ndarray
    whitener: np.ndarray

    def scores(self, features: Matrix, attributes: Matrix) -> np.ndarray:
        features, attributes = _prepared(features, attributes, self.loadings.shape)
        prototypes = unit_rows(attributes @ self.loadings) - self.class_centre
        directions = prototypes @ self.whitener
        lengths = np.sqrt(np.maximum((directions * prototypes).sum(1), 1e-30))
        return (features - self.centre) @ directions.T / lengths


class Bilinear(NamedTuple):
    """ESZSL's score: centred features x `weights` x attributes."""

    weights: np.ndarray
    centre: np.ndarray

    def scores(self, features: Matrix, attributes: Matrix) -> np.ndarray:
        features, attributes = _prepared(features, attributes, self.weights.T.shape)
        return (features - self.centre) @ (self.weights @ attributes.T)


def fit_prototypes(
    config: FactorizationConfig,
    features: Matrix,
    labels: ArrayLike,
    attributes: Matrix,
    *,
    shrinkage: float = 4.0,
    seed: int = 0,
) -> Prototypes:
    """A zero-shot classifier from any of the four variants.

    Args:
        config: the variant. Its penalties' defaults suit feedback; see docs/zero-shot.md.
        features: `[examples, features]`, non-negative.
        labels: each example's row in `attributes`.
        attributes: `[classes, attributes]`, non-negative. Only the labels' rows are read.
        shrinkage: what whitening adds to every variance, in mean variances. Large is no whitening.
        seed: draws the factors' starting point.
    """
    if not 0 < shrinkage < np.inf:
        raise InputError(f"shrinkage must be a number above 0; got {shrinkage!r}.")
    features, attributes, labels = _training(features, attributes, labels, config.max_bytes)
    known = attributes[labels]
    frozen = known if isinstance(config, PriorConfig) else None
    params, _ = factorize(config, features.T, frozen, seed=seed)
    # A new class has no examples to give it a V2, so a ridge predicts that from the attributes.
    to_columns = _ridge(known.T @ known, 1.0, known.T @ np.asarray(params.free))
    if frozen is not None:
        to_columns = np.hstack([np.eye(len(to_columns), dtype=np.float32), to_columns])
    loadings = to_columns @ np.asarray(params.user_factors).T

    means = np.stack([features[labels == n].mean(0) for n in range(len(attributes))])
    within = features - means[labels]
    whitener = _ridge(within.T @ within, shrinkage, np.eye(within.shape[1], dtype=np.float32))
    return Prototypes(
        loadings, features.mean(0), unit_rows(attributes @ loadings).mean(0), whitener
    )


def fit_eszsl(
    features: Matrix,
    labels: ArrayLike,
    attributes: Matrix,
    *,
    feature_ridge: float = 10.0,
    attribute_ridge: float = 1.0,
    max_bytes: float = DEFAULT_MAX_BYTES,
) -> Bilinear:
    """The baseline of Romera-Paredes and Torr (2015): (X'X + g I)^-1 X' Y A (A'A + l I)^-1.

    The arrays are as in `fit_prototypes`. Each ridge is in units of its matrix's mean diagonal.
    """
    if not (0 < feature_ridge < np.inf and 0 < attribute_ridge < np.inf):
        raise InputError("feature_ridge and attribute_ridge must be numbers above 0.")
    features, attributes, labels = _training(features, attributes, labels, max_bytes)
    centre = features.mean(0)
    centred = features - centre
    weights = _ridge(centred.T @ centred, feature_ridge, centred.T @ attributes[labels])
    return Bilinear(_ridge(attributes.T @ attributes, attribute_ridge, weights.T).T, centre)


def choose_setting[Setting](
    fit: Callable[[Setting, np.ndarray, np.ndarray, np.ndarray], Classifier],
    settings: Sequence[Setting],
    features: Matrix,
    labels: ArrayLike,
    attributes: Matrix,
    *,
    folds: int = 4,
    seed: int = 0,
) -> Setting:
    """The setting that best names held-out classes among those of `labels`, fold by fold.

    `fit(setting, features, labels, attributes)` gives a classifier.
    """
    features, labels, attributes = map(np.asarray, (features, labels, attributes))
    classes = np.random.default_rng(seed).permutation(np.unique(labels))
    if not 2 <= folds <= len(classes) // 2:
        raise InputError(f"{len(classes)} classes do not make {folds} folds of two or more each.")
    merits = np.zeros(len(settings))
    for held in np.array_split(classes, folds):
        is_held = np.isin(labels, held)
        for n, setting in enumerate(settings):
            classifier = fit(setting, features[~is_held], labels[~is_held], attributes)
            answers = held[classifier.scores(features[is_held], attributes[held]).argmax(1)]
            merits[n] += per_class_accuracy(answers, labels[is_held], len(attributes))
    return settings[int(merits.argmax())]


def _training(
    features: Matrix, attributes: Matrix, labels: ArrayLike, max_bytes: float
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """The features, the attributes of just the seen classes, and labels that count those."""
    features, attributes = _prepared(features, attributes)
    labels = np.asarray(labels)
    fits = labels.shape == features.shape[:1] and labels.dtype.kind in "iu"
    if not fits or labels.min() < 0 or labels.max() >= len(attributes):
        raise InputError(
            f"labels must be {len(features)} whole numbers from 0 to {len(attributes) - 1}: "
            "for each example, its class's row in the attributes."
        )
    width = features.shape[1]
    require_fit(f"Whitening {width:,} features", 16 * width**2, max_bytes, "Use fewer features")
    seen, labels = np.unique(labels, return_inverse=True)
    return features, attributes[seen], labels


def _prepared(
    features: Matrix, attributes: Matrix, widths: tuple[int, ...] | None = None
) -> tuple[np.ndarray, np.ndarray]:
    """Rows of unit length. The square root keeps a few large counts from drowning the rest."""
    features = non_negative("features", features, dense=True)
    attributes = non_negative("attributes", attributes, dense=True)
    if widths and widths != (attributes.shape[1], features.shape[1]):
        raise InputError(
            f"Training had {widths[0]} attributes and {widths[1]} features, "
            f"not {attributes.shape[1]} and {features.shape[1]}."
        )
    return unit_rows(np.sqrt(features)), unit_rows(attributes)


def _ridge(gram: np.ndarray, share: float, right: np.ndarray) -> np.ndarray:
    """(gram + share x its mean diagonal)^-1 right"""
    return ridge_inverse_in_place(gram, share * (np.diag(gram).mean() or 1.0)) @ right
