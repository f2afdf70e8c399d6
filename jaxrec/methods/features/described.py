"""What is asked of all the blocks that describe items, taken together."""

import logging
from collections.abc import Mapping

import numpy as np
import pandas as pd

from jaxrec.data.feedback import Feedback
from jaxrec.errors import InputError
from jaxrec.methods.blocks import Blocks
from jaxrec.methods.config import Config
from jaxrec.methods.features.embeddings import Embeddings
from jaxrec.methods.features.frozen import Frozen
from jaxrec.methods.features.keywords import Keywords

_log = logging.getLogger(__name__)


def wide_blocks(
    config: Config, feedback: Feedback, least_interest: float, weights: Mapping[str, float]
) -> dict[str, Keywords | Embeddings]:
    """The blocks `keywords` and `embeddings`, if they have a weight and the items have any."""
    kinds: dict[str, type[Keywords | Embeddings]] = {"keywords": Keywords, "embeddings": Embeddings}
    blocks = {
        name: kind.fit(config, feedback, least_interest, weights[name])
        for name, kind in kinds.items()
        if weights[name]
    }
    return {name: block for name, block in blocks.items() if block}


def described_in(scorer: Blocks) -> list[Frozen | Keywords | Embeddings]:
    """A model's blocks that describe its items, or its users."""
    return [b for b in scorer.blocks.values() if isinstance(b, Frozen | Keywords | Embeddings)]


def takes_items(scorer: Blocks) -> bool:
    """Whether a model can score new items from their descriptions."""
    return any(not (isinstance(b, Frozen) and b.describes_users) for b in described_in(scorer))


def warn_of_blank(scorer: Blocks, new: pd.Index) -> None:
    """Logs how many of the last items, which have these ids, no block knows anything of."""
    is_described = np.any([b.is_described[-len(new) :] for b in described_in(scorer)], axis=0)
    if (blank := new[~is_described]).size:
        _log.warning(
            "%d new items, such as %r, have no aspect or attribute that training had.",
            blank.size, blank[0],
        )  # fmt: skip


def has_attributes(scorer: Blocks) -> bool:
    """Whether a model was trained with attributes, of any sort."""
    return any(block.has_attributes for block in described_in(scorer))


def weights_of(scorer: Blocks, user: int) -> pd.DataFrame:
    """A frame of each aspect or attribute and the user's weight for it, largest first."""
    named = [b.weights_of(user) for b in described_in(scorer) if not isinstance(b, Embeddings)]
    if not named:
        raise InputError("This model was trained without aspects or named attributes.")
    weights = pd.concat(named).sort_values(ascending=False, kind="stable")
    return pd.DataFrame({"aspect": weights.index.tolist(), "weight": weights.to_numpy()})
