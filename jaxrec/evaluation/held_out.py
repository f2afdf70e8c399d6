"""Scoring a model on feedback that it was not trained on."""

from collections.abc import Sequence
from typing import Any, overload

import pandas as pd
from jax.sharding import Mesh

from jaxrec.data.feedback import Feedback
from jaxrec.evaluation.groups import by_group
from jaxrec.evaluation.judging import Judging, Protocol
from jaxrec.model.model import Model
from jaxrec.shielding import outside_any_mesh


@overload
def evaluate(
    model: Model, test: Feedback, *, per: None = None, **options: Any
) -> dict[str, float]: ...
@overload
def evaluate(model: Model, test: Feedback, *, per: object, **options: Any) -> pd.DataFrame: ...
@outside_any_mesh()  # type: ignore[misc]
def evaluate(
    model: Model,
    test: Feedback,
    *,
    k: int | Sequence[int] = 10,
    exclude: Any = None,
    history: Any = None,
    candidates: Any = None,
    negatives: int | None = None,
    seen_comparisons: bool = False,
    per: object = None,
    seed: int = 0,
    mesh: Mesh | None = None,
) -> dict[str, float] | pd.DataFrame:
    """Every metric that the test feedback allows, by name; see docs/metrics.md.

    `ndcg@10` and its like rank all items that the user has not seen. `rated_ndcg@10` and its like
    rank only the user's test items. Rows with an unknown user or item, and pairs that are hidden
    because training or `exclude` has them, are left out of every figure and counted.

    Args:
        model: its rating scale and threshold say which test rows are relevant.
        test: the held-out feedback. From `split`, it brings what its protocol needs of `history`,
            `candidates` and `seen_comparisons`.
        k: the length of a list, or several.
        exclude: feedback whose items are hidden from their users too, such as validation data.
        history: feedback from which the test's users are folded in.
        candidates: the items to rank, for everyone or for each user, as `Model.recommend` takes
            them. Test pairs that are not among them are left out, and counted.
        negatives: ranks each user's test items among so many others, drawn uniformly.
        seen_comparisons: whether to judge comparisons of items that the user has seen. A model
            keeps no comparisons, so it is for you to see that training lacked these.
        per: gives a frame, with a row for each "user"; for each quartile of users by "activity",
            or of test pairs by their item's "popularity"; or for each label, given a mapping,
            series or table from users to labels.
        seed: for the negatives.
        mesh: devices to share the users.
    """
    protocol = Protocol(exclude, history, candidates, negatives, seen_comparisons, seed)
    judging = Judging.of(model, test, k, protocol, mesh)
    figures, by_user = judging.whole()
    if per is None:
        return figures
    return by_user if isinstance(per, str) and per == "user" else by_group(judging, per)


def main_metric(figures: dict[str, float]) -> str:
    """The figure that early stopping and tuning follow."""
    return next(name for name in ("rmse", "ndcg@10", "pair_accuracy") if name in figures)


def merit(metric: str, value: Any) -> Any:
    """The value, negated if lower is better."""
    return -value if metric.startswith(("rmse", "disliked")) else value
