"""Settings of the baselines."""

import dataclasses
from typing import Any, ClassVar, Self

from jaxrec.methods.config import Config, setting
from jaxrec.ops.budget import DEFAULT_MAX_BYTES


@dataclasses.dataclass(frozen=True, kw_only=True)
class Popularity(Config):
    """The same list for everyone: items by the number of users who found them relevant."""

    name: ClassVar[str] = "popularity"
    implementation: ClassVar[str] = "jaxrec.methods.baselines.popularity"


@dataclasses.dataclass(frozen=True, kw_only=True)
class ALS(Config):
    name: ClassVar[str] = "als"
    implementation: ClassVar[str] = "jaxrec.methods.baselines.als"


@dataclasses.dataclass(frozen=True, kw_only=True)
class DenseConfig(Config):
    """The settings of every method that holds a number for each pair of items."""

    max_bytes: float = setting(float(DEFAULT_MAX_BYTES), "Refuse work that needs more memory.")


@dataclasses.dataclass(frozen=True, kw_only=True)
class EASE(DenseConfig):
    """A linear autoencoder (Steck 2019): each item is regressed on all the others."""

    name: ClassVar[str] = "ease"
    implementation: ClassVar[str] = "jaxrec.methods.baselines.ease"

    regularization: float = setting(
        1.0, "Strength of the L2 penalty, in units that follow the data.", at_least=1e-4
    )


@dataclasses.dataclass(frozen=True, kw_only=True)
class ItemKNN(Config):
    """Item-based neighbours: each item of a history votes for those most like it, by cosine."""

    name: ClassVar[str] = "item_knn"
    implementation: ClassVar[str] = "jaxrec.methods.baselines.item_knn"

    neighbours: int = setting(100, "How many neighbours are kept.", at_least=1)
    shrinkage: float = setting(0.0, "Distrust of similarities that rest on little feedback.")
    popularity_discount: float = setting(
        0.5, "Scores are divided by the item's popularity to this power.", at_most=1
    )
    activity_discount: float = setting(
        0.5, "A user's say is divided by the user's activity to this power.", at_most=1
    )


@dataclasses.dataclass(frozen=True, kw_only=True)
class NNGK(Config):
    name: ClassVar[str] = "nn_gk"
    implementation: ClassVar[str] = "jaxrec.methods.baselines.nn_gk"


@dataclasses.dataclass(frozen=True, kw_only=True)
class PersonalRank(DenseConfig):
    """A random walk on the graph of users and items, which keeps restarting at the user."""

    name: ClassVar[str] = "personal_rank"
    implementation: ClassVar[str] = "jaxrec.methods.baselines.personal_rank"

    restart: float = setting(
        0.5, "The chance, at each step, of going back to the user.", at_least=0.01, at_most=0.99
    )
    popularity_discount: float = setting(
        0.5, "Scores are divided by the item's popularity to this power.", at_most=1
    )

    @classmethod
    def paper(cls, **changes: Any) -> Self:
        """Personalised PageRank, with its customary damping of 0.85."""
        return cls(**{"restart": 0.15, "popularity_discount": 0.0} | changes)
