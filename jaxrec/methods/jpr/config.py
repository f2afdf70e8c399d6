"""Settings of CPR, PUSH, JPR and BPR."""

import dataclasses
from typing import Any, ClassVar, Self

from jaxrec.errors import InputError
from jaxrec.methods.config import Config, default, memory_limit, setting

OPTIMIZERS = ("adagrad", "sgd", "adam", "adamw", "rmsprop")


@dataclasses.dataclass(frozen=True, kw_only=True)
class PairwiseConfig(Config):
    """The settings of every method that learns b_i + p_u . q_i from batches of pairs."""

    implementation: ClassVar[str] = "jaxrec.methods.jpr"

    rank: int = setting(128, "Length of the user and item vectors.", at_least=1, at_most=4096)
    epochs: int = setting(15, "Passes over the feedback.", at_least=1)
    learning_rate: float = setting(0.5, "Step size.", at_least=1e-12)
    optimizer: str = setting(
        "adagrad",
        "adagrad and sgd touch only a batch's rows; the others update whole tables.",
        choices=OPTIMIZERS,
    )
    batch_size: int = setting(256, "Examples in one update.", at_least=1)
    regularization: float = setting(1.1, "Strength of the L2 penalty.")
    regularization_power: float = setting(
        0.25, "A row's penalty grows with its number of examples to this power.", at_most=1
    )
    max_bytes: float = memory_limit(16e9)


@dataclasses.dataclass(frozen=True, kw_only=True)
class BPR(PairwiseConfig):
    """Bayesian personalised ranking (Rendle et al. 2009): relevant items above unseen ones."""

    name: ClassVar[str] = "bpr"

    rank: int = default(PairwiseConfig, "rank", 64)
    epochs: int = default(PairwiseConfig, "epochs", 60)
    batch_size: int = default(PairwiseConfig, "batch_size", 64)
    regularization: float = default(PairwiseConfig, "regularization", 0.03)
    regularization_power: float = default(PairwiseConfig, "regularization_power", 0.7)


@dataclasses.dataclass(frozen=True, kw_only=True)
class JPR(PairwiseConfig):
    """Joint pairwise ranking (Kalloori, Li and Ricci 2019): comparisons, likes and dislikes.

    The pairwise and push losses learn how much a user would like an item. By default, part of each
    vector also learns which items the user would choose at all. `JPR.paper()` leaves that out.
    """

    name: ClassVar[str] = "jpr"

    pair_weight: float = setting(1.0, "Weight of the pairwise loss.")
    push_weight: float = setting(1.0, "Weight of the push loss.")
    push_height: str = setting(
        "mean",
        "Whether a height sums over irrelevant items, as published, or averages.",
        choices=("mean", "sum"),
    )
    rating_pairs: str = setting(
        "always",
        "When unequal ratings or actions also give pairs; fallback means without comparisons.",
        choices=("always", "fallback", "never"),
    )
    choice_weight: float = setting(7.0, "Weight in the score of what a user would choose.")
    choice_shrinkage: float = setting(
        0.85, "Penalty of the choice factors, as a share of the level of noise.", at_least=0.01
    )
    aspect_weight: float = setting(1.5, "Weight in the score of aspects and item attributes.")
    aspect_shrinkage: float = setting(
        3.0, "Penalty of users' weights for aspects, relative to an average one's.", at_least=0.01
    )

    def __post_init__(self) -> None:
        super().__post_init__()
        weights = self.pair_weight, self.push_weight, self.choice_weight
        if all(isinstance(weight, float) and weight == 0 for weight in weights):
            raise InputError("pair_weight, push_weight and choice_weight cannot all be 0.")

    @classmethod
    def paper(cls, **changes: Any) -> Self:
        """The published objective, by SGD that alternates between its losses."""
        published: dict[str, Any] = {
            "rank": 32,
            "epochs": 30,
            "optimizer": "sgd",
            # Summed heights make the push loss tens of times the pairwise one.
            "learning_rate": 0.02 if cls.push_weight else 0.05,
            "regularization": 20.0 if cls.push_weight else 3.0,
            "regularization_power": 0.0,
            "push_height": "sum",
            "rating_pairs": "fallback",
            "choice_weight": 0.0,
            "aspect_weight": 0.0,
        }
        return cls(**published | changes)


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
