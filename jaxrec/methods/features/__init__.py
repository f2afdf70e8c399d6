"""What is known of items, or of users, besides who chose what: the frozen blocks of any method.

Aspects and a few attributes make a dense profile, which is the block `Frozen`. Words and many tags
make the sparse block `Keywords`, and vectors of any sign make `Embeddings`.
"""

from jaxrec.methods.features.described import described_in, wide_blocks
from jaxrec.methods.features.embeddings import Embeddings
from jaxrec.methods.features.frozen import Frozen, frozen_in
from jaxrec.methods.features.keywords import Keywords
from jaxrec.methods.features.profiles import Description, Encoding, Vocabulary, describe, profile

__all__ = [
    "Description",
    "Embeddings",
    "Encoding",
    "Frozen",
    "Keywords",
    "Vocabulary",
    "describe",
    "described_in",
    "frozen_in",
    "profile",
    "wide_blocks",
]
