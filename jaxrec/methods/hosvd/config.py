"""Settings of the HOSVD recommender."""

import dataclasses
from typing import Any, ClassVar, Self

from jaxrec.methods.config import Config, dislikes_switch, memory_limit, popularity_prior, setting


def _threshold(mode: str) -> Any:
    meaning = f"Keep the {mode} vectors whose singular values reach this share of their sum."
    return setting(1.0, meaning, at_least=0.001, at_most=1)


@dataclasses.dataclass(frozen=True, kw_only=True)
class HOSVD(Config):
    """Higher-order SVD of users x sentiment levels x items (Guo, Yue, Li and Liu 2018).

    By default the tensor is weighted, and the item mode's singular values are shrunk.
    `HOSVD.paper()` cuts all three modes of a tensor of ones.
    """

    name: ClassVar[str] = "hosvd"
    method: ClassVar[str] = "jaxrec.methods.hosvd.train:METHOD"

    third_mode: str = setting(
        "auto",
        "What a level is; auto takes ratings, actions, emoji or comparisons, whichever exist.",
        choices=("auto", "sentiment", "rating", "category", "none"),
    )
    levels: int = setting(
        5, "Even steps that sentiments or ratings are rounded to; 0 keeps every distinct value."
    )
    scoring: str = setting(
        "sum", "Whether a score is the sum or the maximum over levels.", choices=("sum", "max")
    )
    rank: int = setting(256, "The most item vectors to keep; 0 sets no limit.")
    user_rank: int = setting(0, "The most user vectors to keep; 0 sets no limit.")
    user_threshold: float = _threshold("user")
    level_threshold: float = _threshold("level")
    item_threshold: float = _threshold("item")
    shrinkage: float = setting(
        0.5, "Damping of weak item vectors, as a multiple of the level of noise.", at_most=1e6
    )
    level_sharing: float = setting(
        0.8, "How far two items count as alike when a user puts them on unlike levels.", at_most=1
    )
    dislike_weight: float = setting(
        0.4, "The entry for the worst feedback; the best has 1.", at_least=0.001, at_most=1
    )
    use_dislikes: bool | None = dislikes_switch()
    popularity_weight: float | None = popularity_prior()
    emoji_trust: float = setting(
        0.65, "Where emoji are the feedback, dislike_weight is raised to this power.", at_most=1
    )
    degree_power: float = setting(
        0.15, "Entries are divided by their user's and item's degree to this power.", at_most=1
    )
    max_bytes: float = memory_limit()

    @property
    def open_to_trials(self) -> tuple[str, ...]:
        return super().open_to_trials if self.dislike_weight == HOSVD.dislike_weight else ()

    @classmethod
    def paper(cls, **changes: Any) -> Self:
        """The published reconstruction, scored by its maximum over levels."""
        published: dict[str, Any] = {
            "levels": 0,
            "scoring": "max",
            "rank": 0,
            "user_threshold": 0.5,
            "level_threshold": 0.9,
            "item_threshold": 0.5,
            "shrinkage": 0.0,
            "level_sharing": 0.0,
            "dislike_weight": 1.0,
            "use_dislikes": True,
            "popularity_weight": 0.0,
            "degree_power": 0.0,
        }
        return cls(**published | changes)
