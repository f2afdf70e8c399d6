"""A trained factorization, whose blocks take in new users and items together."""

import dataclasses
from typing import Any, NamedTuple, Self, cast

import jax
import numpy as np

from jaxrec.data.feedback import Feedback
from jaxrec.linalg.rows import degree_scales, taken
from jaxrec.methods.blocks import Biases, Block, Blocks, FactorBlock, Part, Question
from jaxrec.methods.features import (
    Embeddings,
    Frozen,
    Keywords,
    describe,
    described_in,
    frozen_in,
    profile,
)
from jaxrec.methods.nmtf import solvers
from jaxrec.methods.nmtf.cold_items import borrow
from jaxrec.methods.nmtf.config import PENMTF, FactorizationConfig
from jaxrec.methods.nmtf.data import Scaling, pose, read_cells
from jaxrec.methods.nmtf.objective import Params
from jaxrec.methods.nmtf.shares import strengths
from jaxrec.methods.parts import RATING_PARTS, rating_parts
from jaxrec.padding import pad_to
from jaxrec.retrieval.clipping import Clipped
from jaxrec.sharding import Axis, Layout

# The weight of the average user in everyone's scores. It orders the items that would tie at zero.
_TIE_BREAK = 0.01


class Side(NamedTuple):
    """The users' or the items' part of a solution, in the units of the scores."""

    frozen: np.ndarray
    free: np.ndarray
    biases: np.ndarray


def sides_of(
    config: FactorizationConfig,
    params: Params,
    frozen: np.ndarray,
    user_degrees: np.ndarray,
    scaling: Scaling,
) -> tuple[Side, Side]:
    """The users and the items of a solution on the host, with the problem's scaling undone."""
    order = slice(None, None, -1 if config.is_transposed else 1)
    us, free = np.asarray(params.user_factors) * scaling.spread, np.asarray(params.free)
    if not config.predicts_ratings:
        row_degrees, column_degrees = (user_degrees, scaling.item_degrees)[order]
        us /= degree_scales(row_degrees, config.degree_power)[:, None]
        free = free / degree_scales(column_degrees, config.degree_power)[:, None]

    def biases(table: jax.Array | None, size: int) -> np.ndarray:
        return np.zeros(size, np.float32) if table is None else np.asarray(table) * scaling.spread

    us1, us2 = np.split(us, [frozen.shape[1]], axis=1)
    # A view would keep all of U S in memory.
    rows = Side(us1 * scaling.frozen_weight, us2.copy(), biases(params.row_biases, len(us)))
    columns = Side(frozen, free, biases(params.column_biases, len(free)))
    return (columns, rows) if config.is_transposed else (rows, columns)


@dataclasses.dataclass(frozen=True, eq=False, kw_only=True)
class Factorization(Blocks):
    """U S V' as the blocks "aspects" (if there is a V1), "biases" and "free".

    PE-NMTF may also have the blocks "keywords" and "embeddings".

    Attributes:
        middle: S, if it was learned.
        average_user: for ranking with biases, the mean of the users' factors.
    """

    scaling: Scaling
    middle: np.ndarray | None = None
    average_user: np.ndarray | None = None

    @property
    def free(self) -> FactorBlock:
        return cast(FactorBlock, self.blocks["free"])

    @property
    def factored(self) -> list[FactorBlock]:
        """The blocks of V1, if there is one, and of V2."""
        return [cast(FactorBlock, self.blocks[n]) for n in ("aspects", "free") if n in self.blocks]

    @property
    def wide(self) -> dict[str, Keywords | Embeddings]:
        """The blocks of keywords and embeddings, if it has any."""
        return {n: b for n, b in self.blocks.items() if isinstance(b, Keywords | Embeddings)}

    def with_users(self, users: Side) -> Self:
        """The same items, for these users."""
        blocks: dict[str, Block] = dict(self.blocks)
        if frozen := frozen_in(self):
            blocks["aspects"] = dataclasses.replace(frozen, user_factors=users.frozen)
        blocks["biases"] = Biases.of(self.item_biases, len(users.free))
        blocks["free"] = dataclasses.replace(self.free, user_factors=users.free)
        return dataclasses.replace(self, blocks=blocks)

    def with_borrowed(self, config: FactorizationConfig, is_new: np.ndarray) -> Self:
        """Lends free factors to the new items that nobody chose."""
        frozen, degrees = frozen_in(self), self.scaling.item_degrees
        if not frozen or not isinstance(config, PENMTF) or config.is_transposed:
            return self
        is_cold = is_new & (degrees == 0)
        free = borrow(frozen, self.free.item_factors, degrees, is_cold, config.neighbours)
        return self._with("free", dataclasses.replace(self.free, item_factors=free))

    def with_ties_broken(self, is_new: np.ndarray) -> Self:
        """Gives new items a trace of the average user's scores as their biases."""
        if self.average_user is None:
            return self
        average = np.hstack([block.item_factors for block in self.factored]) @ self.average_user
        biases = self.item_biases + is_new * _TIE_BREAK * average
        return self._with("biases", Biases.of(biases, self.shape[0]))

    def with_frozen_weight(self, weight: float) -> Self:
        """A model whose frozen block had the weight 1, with another."""
        frozen = cast(Frozen, self.blocks["aspects"])
        side = "item_factors" if frozen.describes_users else "user_factors"
        weights: Any = {side: np.float32(weight) * getattr(frozen, side)}
        least_ratio = weight * self.scaling.least_ratio
        scaling = self.scaling._replace(frozen_weight=weight, least_ratio=least_ratio)
        scorer = self._with("aspects", dataclasses.replace(frozen, **weights))
        return dataclasses.replace(scorer, scaling=scaling)

    def balanced(self, of_free: np.ndarray, of_frozen: np.ndarray | None) -> Self:
        """Scales each user's other blocks to the free one, given two blocks' `strengths`."""
        blocks, frozen = dict(self.blocks), frozen_in(self)
        if frozen and of_frozen is not None:
            lifts = self.scaling.least_ratio * of_free / np.where(of_frozen > 0, of_frozen, np.inf)
            users = np.maximum(lifts, 1).astype(np.float32)[:, None] * frozen.user_factors
            blocks["aspects"] = dataclasses.replace(frozen, user_factors=users)
        # Where the free factors know next to nothing of a user, the descriptions still speak.
        scales = np.maximum(of_free / self.scaling.typical_strength, 0.5)
        blocks |= {name: block.scaled(scales) for name, block in self.wide.items()}
        return dataclasses.replace(self, blocks=blocks)

    def add_items(self, config: FactorizationConfig, described: Feedback) -> Self:
        """Treats each new item like one that training only had described."""
        grown = super().add_items(config, described)
        degrees = pad_to(self.scaling.item_degrees, grown.shape[1])
        grown = dataclasses.replace(grown, scaling=self.scaling._replace(item_degrees=degrees))
        is_new = np.arange(grown.shape[1]) >= self.shape[1]
        return grown.with_borrowed(config, is_new).with_ties_broken(is_new)

    def fold_in(self, config: FactorizationConfig, history: Feedback) -> Self:
        """Minimises the same objective for new users, with the items held still."""
        matrix, scaling, block = read_cells(config, history), self.scaling, frozen_in(self)
        degrees, n_users = np.diff(matrix.indptr), matrix.shape[0]
        frozen = block.item_factors if block else np.zeros((self.shape[1], 0), np.float32)
        is_chosen = scaling.item_degrees > 0
        scales = degree_scales(scaling.item_degrees, config.degree_power)[:, None]
        scales = np.ones_like(scales) if config.predicts_ratings else scales * is_chosen[:, None]
        biases: tuple[Any, Any] = None, None
        if config.predicts_ratings and config.biases:
            biases = np.zeros(n_users, np.float32), self.item_biases / scaling.spread
        if block and config.is_transposed:
            us = np.hstack([frozen / scaling.frozen_weight, self.free.item_factors])
            description = describe(history, "user", block.vocabulary, config.max_bytes)
            frozen = profile(description, block.encoding, degrees)
            zeros = np.zeros((n_users, config.n_free), np.float32)
            start = Params._make((us * scales / scaling.spread, None, zeros, *biases[::-1]))
        else:
            width = frozen.shape[1] + config.n_free if self.middle is None else config.rank
            zeros = np.zeros((n_users, width), np.float32)
            start = Params._make((zeros, self.middle, self.free.item_factors * scales, *biases))
        problem, _ = pose(config, matrix, frozen, scaling, Layout.of(matrix.shape))
        side: Any = "column" if config.is_transposed else "row"
        params = solvers.solve_side(config, problem, start.moved(Axis.put, problem.layout), side)
        params = jax.device_get(params.moved(Axis.get, problem.layout))
        scorer = self.with_users(sides_of(config, params, frozen, degrees, scaling)[0])
        for name, each in self.wide.items():
            scorer = scorer._with(name, each.fold_in(config, history))
        if not self.wide and not scaling.least_ratio:
            return scorer
        of_frozen = strengths(block, matrix) if (block := frozen_in(scorer)) else None
        return scorer.balanced(strengths(scorer.free, matrix), of_frozen)

    def parts(self, question: Question) -> list[Part]:
        free = self.free.score_pair(question.user, question.item)
        is_borrowed = (self.scaling.item_degrees[question.item] == 0) & (free != 0)
        return [
            *(part for block in described_in(self) for part in block.explain("", question)),
            *(part.nonzero() for part in self.bias_parts(question)),
            Part(np.where(is_borrowed, "items described alike", "unexplained"), free),
        ]

    def bias_parts(self, question: Question) -> list[Part]:
        """The parts of a score that come from no factors."""
        return [Part("popularity", self.item_biases[question.item])]

    def _with(self, name: str, block: Block) -> Self:
        return dataclasses.replace(self, blocks={**self.blocks, name: block})


@dataclasses.dataclass(frozen=True, eq=False, kw_only=True)
class Ratings(Factorization, Clipped):
    """The mean rating, a user's bias and the blocks, clipped to the lowest and highest rating."""

    baseline_parts = RATING_PARTS

    user_biases: np.ndarray

    def base_ratings(self, users: np.ndarray) -> np.ndarray:
        return self.scaling.mean + taken(self.user_biases, users)

    def with_users(self, users: Side) -> Self:
        return dataclasses.replace(super().with_users(users), user_biases=users.biases)

    def bias_parts(self, question: Question) -> list[Part]:
        users, items = question.user, question.item
        of_blocks = np.sum([block.score_pair(users, items) for block in self.blocks.values()], 0)
        parts = rating_parts(
            self.scaling.mean, self.user_biases[users], of_blocks, self.rating_range
        )
        return [*parts[:2], Part("item bias", self.item_biases[items]), parts[2]]
