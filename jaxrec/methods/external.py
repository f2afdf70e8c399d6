"""The config of a model whose factors were trained elsewhere; see `Model.from_factors`."""

import dataclasses
from typing import ClassVar

from jaxrec.methods.config import Config


@dataclasses.dataclass(frozen=True, kw_only=True)
class External(Config):
    """It has no functions of its own, so it can neither fold in nor explain."""

    name: ClassVar[str] = "external"
    implementation: ClassVar[str] = __name__
