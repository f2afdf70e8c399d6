"""A saved model's scores as plain blocks, so that lists need neither its method's code nor JAX."""

import dataclasses
import functools
from collections.abc import Callable, Mapping
from typing import Any

import numpy as np

from jaxrec.methods.blocks import Blocks
from jaxrec.model.archive import under
from jaxrec.model.flattening import unflatten
from jaxrec.retrieval.blocks import Sum
from jaxrec.retrieval.neighbours import Neighbours
from jaxrec.retrieval.scorers import Factors

_PLAIN = {"factors": Factors, "neighbours": Neighbours}


@dataclasses.dataclass(frozen=True, eq=False)
class Stored(Sum):
    """It scores as the method's own blocks do, and shares their arrays."""

    build: Callable[[], Blocks]

    @classmethod
    def of(
        cls, kinds: Mapping[str, str], arrays: Mapping[str, np.ndarray], build: Callable[[], Blocks]
    ) -> "Stored":
        """From what `plain_kinds` gave, and the scorer's arrays."""
        of_block = {name: under(f"blocks/{name}/", arrays) for name in kinds}
        return cls({n: unflatten(_PLAIN[kinds[n]], of_block[n], {}) for n in kinds}, build)

    @functools.cached_property
    def whole(self) -> Blocks:
        """The method's own blocks, which can also explain and take in newcomers."""
        return self.build()


def plain_kinds(scorer: Blocks) -> dict[str, str] | None:
    """For each block, the plain kind that scores as it does, if the score is just their sum."""
    kinds = {}
    for name, block in scorer.blocks.items():
        if block.is_inner_product:
            kinds[name] = "factors"
        elif type(block).scores is Neighbours.scores and type(block).ranker is Neighbours.ranker:
            kinds[name] = "neighbours"
    is_sum = type(scorer).scores is Sum.scores and len(kinds) == len(scorer.blocks)
    return kinds if is_sum else None


class WholeWhenRead:
    """A model's field `scorer`, which may hold a `Stored`, and then gives its whole blocks."""

    def __get__(self, model: Any, owner: type) -> Any:
        held = self if model is None else vars(model)["scorer"]
        return held.whole if isinstance(held, Stored) else held

    def __set__(self, model: Any, scorer: Blocks | Stored) -> None:
        vars(model)["scorer"] = scorer
