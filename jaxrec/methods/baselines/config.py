"""Settings of the baselines."""

import dataclasses
from typing import Any, ClassVar, Self

from jaxrec.methods.config import (
    Config,
    IterativeConfig,
    default,
    dislikes_switch,
    memory_limit,
    setting,
)


@dataclasses.dataclass(frozen=True, kw_only=True)
class Popularity(Config):
    """The same list for everyone: items by the number of users who found them relevant."""

    name: ClassVar[str] = "popularity"
    method: ClassVar[str] = "jaxrec.methods.baselines.popularity:METHOD"


@dataclasses.dataclass(frozen=True, kw_only=True)
class InterestConfig(Config):
    """The settings of every method that learns from the matrix of interest."""

    use_dislikes: bool | None = dislikes_switch()
    max_bytes: float = memory_limit()


@dataclasses.dataclass(frozen=True, kw_only=True)
class ALS(InterestConfig, IterativeConfig):
    """Weighted least squares over all cells (Hu, Koren and Volinsky 2008)."""

    name: ClassVar[str] = "als"
    method: ClassVar[str] = "jaxrec.methods.baselines.als:METHOD"

    rank: int = setting(64, "Length of the user and item vectors.", at_least=1, at_most=4096)
    epochs: int = default(IterativeConfig, "epochs", 4)
    confidence: float = setting(
        1.0, "Extra weight of a seen pair, in units that grow with sparsity.", at_most=1e4
    )
    regularization: float = setting(
        0.5, "Strength of the L2 penalty, in units that follow the data.", at_least=1e-4
    )


@dataclasses.dataclass(frozen=True, kw_only=True)
class EASE(InterestConfig):
    """A linear autoencoder (Steck 2019): each item is regressed on all the others."""

    name: ClassVar[str] = "ease"
    method: ClassVar[str] = "jaxrec.methods.baselines.ease:METHOD"

    regularization: float = setting(
        22.0, "Strength of the L2 penalty, in units that follow the data.", at_least=1e-4
    )


@dataclasses.dataclass(frozen=True, kw_only=True)
class ItemKNN(InterestConfig):
    """Item-based neighbours: an item scores by those most like it in the history."""

    name: ClassVar[str] = "item_knn"
    method: ClassVar[str] = "jaxrec.methods.baselines.item_knn:METHOD"

    neighbours: int = setting(100, "How many neighbours are kept.", at_least=1)
    shrinkage: float = setting(30.0, "Distrust of rare items, as a number of typical rows.")
    popularity_discount: float = setting(
        0.3, "Scores are divided by the item's popularity to this power.", at_most=1
    )
    activity_discount: float = setting(
        1.0, "A user's say is divided by the user's activity to this power.", at_most=1
    )

    @classmethod
    def paper(cls, **changes: Any) -> Self:
        """The plain cosine."""
        plain: dict[str, Any] = {"shrinkage": 0, "popularity_discount": 0.5, "activity_discount": 0}
        return cls(**plain | {"use_dislikes": True} | changes)


@dataclasses.dataclass(frozen=True, kw_only=True)
class NNGK(InterestConfig):
    """User-based neighbours by Goodman and Kruskal's gamma (Kalloori, Ricci and Tkalčič 2016)."""

    name: ClassVar[str] = "nn_gk"
    method: ClassVar[str] = "jaxrec.methods.baselines.nn_gk:METHOD"

    neighbours: int = setting(100, "How many neighbours are kept.", at_least=1)
    assumed_agreements: float = setting(
        30.0, "Concordant pairs credited to any two users who share an item."
    )
    overlap_power: float = setting(
        1.5, "Gamma is multiplied by the cosine of two histories to this power.", at_most=8
    )
    unseen_weight: float = setting(
        1.0, "Weight in a neighbour's vote of seen items beating unseen ones.", at_most=1e4
    )

    @classmethod
    def paper(cls, **changes: Any) -> Self:
        """Plain gamma, and votes from the pairs alone."""
        plain: dict[str, Any] = {"assumed_agreements": 0, "overlap_power": 0, "unseen_weight": 0}
        return cls(**plain | {"use_dislikes": True} | changes)


@dataclasses.dataclass(frozen=True, kw_only=True)
class PersonalRank(InterestConfig):
    """A random walk on the graph of users and items, which keeps restarting at the user."""

    name: ClassVar[str] = "personal_rank"
    method: ClassVar[str] = "jaxrec.methods.baselines.personal_rank:METHOD"

    restart: float = setting(
        0.6, "The chance, at each step, of going back to the user.", at_least=0.01, at_most=0.99
    )
    shrinkage: float = setting(150.0, "Distrust of rare items, as a number of typical rows.")
    popularity_discount: float = setting(
        0.9, "Scores are divided by the item's popularity to this power.", at_most=1
    )

    @classmethod
    def paper(cls, **changes: Any) -> Self:
        """Personalised PageRank, with its customary damping of 0.85."""
        plain: dict[str, Any] = {"restart": 0.15, "popularity_discount": 0.0}
        return cls(**plain | {"use_dislikes": True} | changes)


@dataclasses.dataclass(frozen=True, kw_only=True)
class BradleyTerry(Config):
    """One strength for each item, from everyone's comparisons (Bradley and Terry 1952)."""

    name: ClassVar[str] = "bradley_terry"
    method: ClassVar[str] = "jaxrec.methods.baselines.bradley_terry:METHOD"

    regularization: float = setting(0.5, "Strength of the L2 penalty.", at_least=1e-6)


@dataclasses.dataclass(frozen=True, kw_only=True)
class ContentKNN(InterestConfig):
    """An item scores by how like its description is to those of the items in the history."""

    name: ClassVar[str] = "content_knn"
    method: ClassVar[str] = "jaxrec.methods.baselines.content_knn:METHOD"


@dataclasses.dataclass(frozen=True, kw_only=True)
class RatingBiases(Config):
    """A rating is the mean, plus a bias of the user's and one of the item's (Koren 2008)."""

    name: ClassVar[str] = "biases"
    method: ClassVar[str] = "jaxrec.methods.baselines.rating_biases:METHOD"

    regularization: float = setting(5.0, "Strength of the L2 penalty.", at_least=1e-6)

    @property
    def predicts_ratings(self) -> bool:
        return True
