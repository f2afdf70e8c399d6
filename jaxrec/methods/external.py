"""The config of a model whose factors were trained elsewhere; see `Model.from_factors`."""

import dataclasses

from jaxrec.methods.base import Method
from jaxrec.methods.blocks import FactorBlock
from jaxrec.methods.config import Config


@dataclasses.dataclass(frozen=True, kw_only=True)
class External(Config):
    """Nothing is known of how its factors were trained, so it cannot take in new users."""

    name = "external"
    method = Method(block_types=(FactorBlock,))
