"""Settings."""

import dataclasses
from typing import ClassVar

from jaxrec.methods.config import Config


@dataclasses.dataclass(frozen=True, kw_only=True)
class HOSVD(Config):
    name: ClassVar[str] = "hosvd"
    implementation: ClassVar[str] = "jaxrec.methods.hosvd"
