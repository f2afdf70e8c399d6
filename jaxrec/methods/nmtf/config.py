"""Settings of NMF, NMTF, FE-NMTF and PE-NMTF."""

import dataclasses
from typing import Any, ClassVar, Self

from jaxrec.errors import InputError
from jaxrec.methods.config import (
    IterativeConfig,
    default,
    dislikes_switch,
    memory_limit,
    open_setting,
    popularity_prior,
    quotations_switch,
    setting,
)

_PUBLISHED = {
    "rank": 32,
    "epochs": 200,
    "solver": "multiplicative",
    "regularization": 0.0,
    "degree_power": 0.0,
    "dislike_target": 0.2,
    "use_dislikes": True,
    "popularity_weight": 0.0,
    "biases": False,
    "middle": "learned",
    "polarity": "pooled",
    "profile": "plain",
    "blocks": "joint",
    "prior_regularization": 0.0,
    "prior_power": 0.0,
    "neighbours": 0,
    "prior_share": 0.3,
}


@dataclasses.dataclass(frozen=True, kw_only=True)
class FactorizationConfig(IterativeConfig):
    """The settings of every variant of X ~ U S [V1, V2]'; see docs/nmtf.md."""

    method: ClassVar[str] = "jaxrec.methods.nmtf.train:METHOD"
    trial_epochs: ClassVar[int] = 20

    target: str = setting(
        "ranking",
        "ranking fits every cell, with unseen ones as zeros; rating fits the ratings alone.",
        choices=("ranking", "rating"),
    )
    rank: int = setting(128, "Number of learned factors.", at_least=1, at_most=4096)
    epochs: int = default(IterativeConfig, "epochs", 40)
    solver: str = setting(
        "coordinate",
        "Coordinate descent, the published updates, or projected steps of the optimizer.",
        choices=("coordinate", "multiplicative", "optax"),
    )
    optimizer: str = setting(
        "adam", "For solver=optax.", choices=("adam", "adamw", "adagrad", "rmsprop", "sgd")
    )
    learning_rate: float = setting(0.02, "Step size, for solver=optax.", at_least=1e-12)
    regularization: float = setting(
        0.85, "Penalty of the learned factors, as a share of the level of noise."
    )
    degree_power: float = setting(
        0.28, "Users and items are scaled down by their counts to this power.", at_most=1
    )
    dislike_target: float = setting(
        0.4, "For ranking, what the worst grade counts as. The best is 1; unseen is 0.", at_most=1
    )
    use_dislikes: bool | None = dislikes_switch()
    popularity_weight: float | None = popularity_prior()
    biases: bool = setting(
        True, "For ratings, user and item biases. For ranking, popularity breaks ties."
    )
    bias_regularization: float = setting(
        7.0, "Each bias is shrunk as if by this many average ratings."
    )
    max_bytes: float = memory_limit()

    def __post_init__(self) -> None:
        super().__post_init__()
        has_prior = isinstance(self.popularity_weight, float) and self.popularity_weight > 0
        if self.predicts_ratings and (self.use_dislikes is False or has_prior):
            raise InputError("use_dislikes and popularity_weight are for target=ranking.")

    def refuse_idle_settings(self) -> None:
        """Refuses what the solver would ignore. Only training asks, so saved models all open."""
        stepping = self.optimizer, self.learning_rate
        if self.solver != "optax" and stepping != (NMF.optimizer, NMF.learning_rate):
            raise InputError(
                f"solver={self.solver} has no optimizer or learning_rate. "
                "Leave them out, or give solver=optax."
            )

    @property
    def predicts_ratings(self) -> bool:
        return self.target == "rating"

    @property
    def open_to_trials(self) -> tuple[str, ...]:
        names = super().open_to_trials if self.dislike_target == NMF.dislike_target else ()
        return tuple(name for name in names if name != "prior_share")

    @property
    def learns_middle(self) -> bool:
        """Whether S is learned, and not the identity."""
        return False

    @property
    def fits_blocks_apart(self) -> bool:
        """Whether the frozen and the free block each fit X alone."""
        return False

    @property
    def is_transposed(self) -> bool:
        """Whether the prior is on the users, which is the same model on X'."""
        return False

    @property
    def n_free(self) -> int:
        """k2, the columns of V2."""
        return self.rank

    @classmethod
    def paper(cls, **changes: Any) -> Self:
        """The published objective and updates: no weights, penalties or biases."""
        names = {field.name for field in dataclasses.fields(cls)} & _PUBLISHED.keys()
        published: dict[str, Any] = {name: _PUBLISHED[name] for name in names}
        return cls(**published | changes)


@dataclasses.dataclass(frozen=True, kw_only=True)
class NMF(FactorizationConfig):
    """Non-negative matrix factorization, X ~ U V'."""

    name: ClassVar[str] = "nmf"


@dataclasses.dataclass(frozen=True, kw_only=True)
class TriFactorizationConfig(FactorizationConfig):
    """The variants that have an S."""

    middle: str = setting(
        "identity",
        "S: learned between `rank` factors and V's columns, or one factor for each column.",
        choices=("identity", "learned"),
    )

    @property
    def learns_middle(self) -> bool:
        return self.middle == "learned"


@dataclasses.dataclass(frozen=True, kw_only=True)
class NMTF(TriFactorizationConfig):
    """Non-negative matrix tri-factorization, X ~ U S V'."""

    name: ClassVar[str] = "nmtf"

    middle: str = default(TriFactorizationConfig, "middle", "learned")
    free_rank: int = setting(0, "Learned columns of V; 0 means `rank`.", at_most=4096)

    @property
    def n_free(self) -> int:
        return self.free_rank or self.rank


@dataclasses.dataclass(frozen=True, kw_only=True)
class PriorConfig(TriFactorizationConfig):
    """The variants that have a frozen block V1, made of aspects and attributes."""

    prior_side: str = setting(
        "item", "Whose aspects and attributes are frozen.", choices=("item", "user")
    )
    polarity: str = setting(
        "separate",
        "Whether an aspect's praise and complaints have a column each.",
        choices=("separate", "pooled"),
    )
    complaint_weight: float = setting(
        0.25, "Scale of the complaint columns, since no weight can be negative.", at_least=0.01
    )
    profile: str = setting(
        "tfidf",
        "Log tf-idf of unit length; or 1 for any mention, and attributes as given.",
        choices=("tfidf", "plain"),
    )
    prior_regularization: float = setting(10.0, "Penalty on the weights of the frozen columns.")
    prior_power: float = setting(
        0.5, "For ranking, a frozen row grows with its count to this power.", at_most=1
    )
    quotations: bool = quotations_switch()

    @property
    def is_transposed(self) -> bool:
        return self.prior_side == "user"


@dataclasses.dataclass(frozen=True, kw_only=True)
class FENMTF(PriorConfig):
    """Fully explainable NMTF, X ~ U S V1': every part of a score is an aspect or an attribute."""

    name: ClassVar[str] = "fe_nmtf"

    @property
    def n_free(self) -> int:
        return 0


@dataclasses.dataclass(frozen=True, kw_only=True)
class PENMTF(PriorConfig, NMTF):
    """Partially explainable NMTF (Chen, Zhang and Yu 2022), X ~ U (S1 V1' + S2 V2').

    Fitted together, the free block V2 absorbs what the aspects V1 would explain. So by default
    each block fits X alone, and the score is their sum. `PENMTF.paper()` fits them together.
    """

    name: ClassVar[str] = "pe_nmtf"

    middle: str = default(TriFactorizationConfig, "middle", "identity")
    blocks: str = setting(
        "separate",
        "For ranking, whether the frozen and free blocks each fit the data, or their sum does.",
        choices=("separate", "joint"),
    )
    prior_share: float | None = open_setting(
        0.3,
        "With separate blocks, the share of a typical top score that listed aspects and "
        "attributes have; with attributes alone, 0.08.",
        at_most=1,
    )
    description_weight: float = setting(
        0.3, "With separate blocks, the weight of words, many tags and embeddings; V2's is 1."
    )
    neighbours: int = setting(
        100, "An item that is only described borrows V2 from this many that are described alike."
    )

    @property
    def fits_blocks_apart(self) -> bool:
        return self.blocks == "separate" and not self.predicts_ratings
