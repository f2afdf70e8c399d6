"""Metrics as pure functions of arrays. Equal scores never earn anything from their order."""

from jaxrec.metrics.classes import nmi, per_class_accuracy
from jaxrec.metrics.ranking import average_precision, f1, hit_rate, mrr, ndcg, precision, recall
from jaxrec.metrics.scores import coverage, disliked_share, pair_accuracy, rmse

__all__ = [
    "average_precision",
    "coverage",
    "disliked_share",
    "f1",
    "hit_rate",
    "mrr",
    "ndcg",
    "nmi",
    "pair_accuracy",
    "per_class_accuracy",
    "precision",
    "recall",
    "rmse",
]
