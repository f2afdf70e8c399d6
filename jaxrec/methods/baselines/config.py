"""Settings of the baselines."""

import dataclasses
from typing import ClassVar

from jaxrec.methods.config import Config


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
class EASE(Config):
    name: ClassVar[str] = "ease"
    implementation: ClassVar[str] = "jaxrec.methods.baselines.ease"


@dataclasses.dataclass(frozen=True, kw_only=True)
class ItemKNN(Config):
    name: ClassVar[str] = "item_knn"
    implementation: ClassVar[str] = "jaxrec.methods.baselines.item_knn"


@dataclasses.dataclass(frozen=True, kw_only=True)
class NNGK(Config):
    name: ClassVar[str] = "nn_gk"
    implementation: ClassVar[str] = "jaxrec.methods.baselines.nn_gk"


@dataclasses.dataclass(frozen=True, kw_only=True)
class PersonalRank(Config):
    name: ClassVar[str] = "personal_rank"
    implementation: ClassVar[str] = "jaxrec.methods.baselines.personal_rank"
