"""Settings of CPR, PUSH, JPR and BPR."""

import dataclasses
from collections.abc import Callable
from typing import Any, ClassVar, Self

from jaxrec.errors import InputError
from jaxrec.methods.config import (
    IterativeConfig,
    default,
    dislikes_switch,
    memory_limit,
    open_setting,
    quotations_switch,
    setting,
)

OPTIMIZERS = ("adagrad", "sgd", "adam", "adamw", "rmsprop")
# The blocks that say what a user would choose, and the setting that weighs each.
CHOICE_BLOCKS = {
    "catalogue": "catalogue_weight",
    "least_squares": "least_squares_weight",
    "neighbours": "neighbour_weight",
    "popularity": "popularity_weight",
    "recent": "recent_weight",
    "following": "following_weight",
    "rising": "rising_weight",
    "keywords": "keyword_weight",
    "embeddings": "embedding_weight",
}
_WEIGHTS_OF_ORDER = "recent_weight", "following_weight", "rising_weight"
_RANK = "Length of the user and item vectors."


@dataclasses.dataclass(frozen=True, kw_only=True)
class PairwiseConfig(IterativeConfig):
    """The settings of every method that learns b_i + p_u . q_i from batches of pairs.

    Attributes:
        small_batch: the examples in one update on a CPU, and the fewest on an accelerator.
    """

    method: ClassVar[str] = "jaxrec.methods.jpr.train:METHOD"
    small_batch: ClassVar[int] = 256

    rank: int = setting(128, _RANK, at_least=1, at_most=4096)
    learning_rate: float = setting(0.5, "Step size.", at_least=1e-12)
    optimizer: str = setting(
        "adagrad",
        "Row-wise adagrad and sgd touch only a batch's rows; the others update whole tables.",
        choices=OPTIMIZERS,
    )
    batch_size: int = setting(0, "Examples in one update; 0 means a number that suits the device.")
    regularization: float = setting(1.1, "Strength of the L2 penalty.")
    regularization_power: float = setting(
        0.25, "A row's penalty grows with its number of examples to this power.", at_most=1
    )
    max_bytes: float = memory_limit()


@dataclasses.dataclass(frozen=True, kw_only=True)
class BPR(PairwiseConfig):
    """Bayesian personalised ranking (Rendle et al. 2009): relevant items above unseen ones."""

    name: ClassVar[str] = "bpr"
    small_batch: ClassVar[int] = 64

    rank: int = default(PairwiseConfig, "rank", 64)
    epochs: int = default(PairwiseConfig, "epochs", 60)
    regularization: float = default(PairwiseConfig, "regularization", 0.03)
    regularization_power: float = default(PairwiseConfig, "regularization_power", 0.7)


@dataclasses.dataclass(frozen=True, kw_only=True)
class JPR(PairwiseConfig):
    """Joint pairwise ranking (Kalloori, Li and Ricci 2019): comparisons, likes and dislikes.

    The pairwise and push losses learn how much a user would like an item. By default they also
    learn, against the catalogue, which items the user would choose at all, beside three simpler
    blocks. `JPR.paper()` leaves choice out. `fit` chooses the settings that are None.
    """

    name: ClassVar[str] = "jpr"

    rank: int | None = open_setting(192, _RANK, at_least=1, at_most=4096)  # type: ignore[assignment]
    target: str = setting(
        "ranking",
        "What lists are for: any item that a user would like, or the next, which needs times.",
        choices=("ranking", "next"),
    )
    pair_weight: float = setting(1.0, "Weight of the pairwise loss.")
    push_weight: float = setting(1.0, "Weight of the push loss.")
    loss: str | Callable[..., Any] = setting(
        "reverse_height",
        "The push loss.",
        choices=("squared_push", "reverse_height", "p_push", "infinite_push"),
        or_function=True,
    )
    score: str | Callable[..., Any] = setting(
        "auto",
        "Of a user's and an item's vector; auto is dot for liking, and cosine for the catalogue.",
        choices=("auto", "dot", "cosine"),
        or_function=True,
    )
    temperature: float = setting(
        0.9, "What a cosine is divided by, in units of 1 / ln(items).", at_least=0.01
    )
    negatives: int = setting(
        256, "Items drawn from the catalogue for each batch to share.", at_least=1, at_most=2**16
    )
    push_height: str = setting(
        "mean",
        "Whether a height sums over a user's irrelevant items, as published, or averages.",
        choices=("mean", "sum"),
    )
    rating_pairs: str = setting(
        "always",
        "When unequal ratings or actions also give pairs; fallback means without comparisons.",
        choices=("always", "fallback", "never"),
    )
    choice_weight: float | None = open_setting(
        20.0, "Weight in the score of what a user would choose."
    )
    catalogue_weight: float | None = open_setting(
        0.55, "Weight, within choice, of the factors that are trained against the catalogue."
    )
    least_squares_weight: float | None = open_setting(
        0.1, "Weight, within choice, of the factors that fit every cell."
    )
    neighbour_weight: float | None = open_setting(
        0.2, "Weight, within choice, of the neighbours of a user's items."
    )
    popularity_weight: float | None = open_setting(
        0.15, "Weight, within choice, of the logarithm of an item's likes."
    )
    recent_weight: float | None = open_setting(
        0.5, "For the next item, the weight within choice of likeness to the latest items."
    )
    following_weight: float | None = open_setting(
        0.3, "For the next item, the weight within choice of what has followed the latest items."
    )
    rising_weight: float | None = open_setting(
        0.1, "For the next item, the weight within choice of an item's latest likes."
    )
    keyword_weight: float | None = open_setting(
        0.12, "Weight, within choice, of the words of reviews and descriptions, and of many tags."
    )
    embedding_weight: float | None = open_setting(
        0.06, "Weight, within choice, of the items' embeddings."
    )
    neighbours: int = setting(100, "How many neighbours are kept.", at_least=1)
    use_dislikes: bool | None = dislikes_switch()
    dislike_weight: float | None = open_setting(
        0.3, "For choice, what the worst grade counts as. The best is 1.", at_least=0.001, at_most=1
    )
    choice_shrinkage: float = setting(
        0.85,
        "Penalty of the least-squares factors, as a share of the level of noise.",
        at_least=0.01,
    )
    aspect_weight: float = setting(1.5, "Weight in the score of aspects and item attributes.")
    aspect_shrinkage: float = setting(
        3.0, "Penalty of users' weights for aspects, relative to an average one's.", at_least=0.01
    )
    quotations: bool = quotations_switch()

    def __post_init__(self) -> None:
        super().__post_init__()
        weights = self.pair_weight, self.push_weight, self.choice_weight
        if all(isinstance(weight, float) and weight == 0 for weight in weights):
            raise InputError("pair_weight, push_weight and choice_weight cannot all be 0.")
        if self.uses_times and isinstance(self.choice_weight, float) and not self.choice_weight:
            raise InputError('target="next" is a part of choice. Give a choice_weight above 0.')
        for name in () if self.uses_times else _WEIGHTS_OF_ORDER:
            if getattr(self, name) is not None:
                raise InputError(f'{name} is for target="next". Give that, or leave it out.')

    @property
    def uses_times(self) -> bool:
        return self.target == "next"

    @property
    def open_settings(self) -> tuple[str, ...]:
        names = super().open_settings
        return tuple(name for name in names if self.uses_times or name not in _WEIGHTS_OF_ORDER)

    @property
    def open_to_trials(self) -> tuple[str, ...]:
        is_open = self.use_dislikes is None and self.dislike_weight is None
        return ("use_dislikes",) if is_open and self.choice_weight != 0 else ()

    @property
    def open_weights(self) -> tuple[str, ...]:
        weights = "choice_weight", *CHOICE_BLOCKS.values()
        return tuple(
            name for name in weights if name in self.open_settings and self.choice_weight != 0
        )

    @property
    def block_weights(self) -> dict[str, float]:
        """What each block of choice is multiplied by in the score."""
        given = vars(self.with_fallbacks())
        weights = {
            block: given["choice_weight"] * (given[name] or 0)
            for block, name in CHOICE_BLOCKS.items()
        }
        # The catalogue block's scores are logits, which run to about 10 where the others run to 1.
        return weights | {"catalogue": weights["catalogue"] / 10}

    @classmethod
    def paper(cls, **changes: Any) -> Self:
        """The published objective, by SGD that alternates between its losses."""
        published: dict[str, Any] = {
            "rank": 32,
            "epochs": 30,
            "optimizer": "sgd",
            "batch_size": 256,
            # Summed heights make the push loss tens of times the pairwise one.
            "learning_rate": 0.02 if cls.push_weight else 0.05,
            "regularization": 20.0 if cls.push_weight else 3.0,
            "regularization_power": 0.0,
            "loss": "squared_push",
            "push_height": "sum",
            "rating_pairs": "fallback",
            "choice_weight": 0.0,
            "aspect_weight": 0.0,
        }
        return cls(**published | changes).with_fallbacks()


@dataclasses.dataclass(frozen=True, kw_only=True)
class CPR(JPR):
    """JPR with the pairwise loss alone."""

    name: ClassVar[str] = "cpr"

    push_weight: float = default(JPR, "push_weight", 0.0)


@dataclasses.dataclass(frozen=True, kw_only=True)
class PUSH(JPR):
    """JPR with the push loss alone."""

    name: ClassVar[str] = "push"

    pair_weight: float = default(JPR, "pair_weight", 0.0)
