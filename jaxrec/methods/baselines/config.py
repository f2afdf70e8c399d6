"""Settings of the baselines."""

import dataclasses
from typing import ClassVar

from jaxrec.methods.config import Config


@dataclasses.dataclass(frozen=True, kw_only=True)
class Popularity(Config):
    """The same list for everyone: items by the number of users who found them relevant."""

    name: ClassVar[str] = "popularity"
    implementation: ClassVar[str] = "jaxrec.methods.baselines.popularity"
