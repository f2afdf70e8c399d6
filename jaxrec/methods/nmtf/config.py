"""Settings."""

import dataclasses
from typing import ClassVar

from jaxrec.methods.config import Config


@dataclasses.dataclass(frozen=True, kw_only=True)
class PENMTF(Config):
    name: ClassVar[str] = "pe_nmtf"
    implementation: ClassVar[str] = "jaxrec.methods.nmtf"


@dataclasses.dataclass(frozen=True, kw_only=True)
class FENMTF(Config):
    name: ClassVar[str] = "fe_nmtf"
    implementation: ClassVar[str] = "jaxrec.methods.nmtf"


@dataclasses.dataclass(frozen=True, kw_only=True)
class NMTF(Config):
    name: ClassVar[str] = "nmtf"
    implementation: ClassVar[str] = "jaxrec.methods.nmtf"


@dataclasses.dataclass(frozen=True, kw_only=True)
class NMF(Config):
    name: ClassVar[str] = "nmf"
    implementation: ClassVar[str] = "jaxrec.methods.nmtf"
