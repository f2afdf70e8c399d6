"""A trained factorization, whose blocks take in new users and items together."""

import dataclasses
from typing import Any, NamedTuple, Self, cast

import jax
import jax.numpy as jnp
import numpy as np

from jaxrec.data.feedback import Feedback
from jaxrec.linalg.rows import taken
from jaxrec.linalg.weighted import degree_scales
from jaxrec.methods.blocks import Biases, Block, Blocks, FactorBlock, Part, Question
from jaxrec.methods.features import describe, frozen_in, profile
from jaxrec.methods.nmtf import solvers
from jaxrec.methods.nmtf.cold_items import borrow
from jaxrec.methods.nmtf.config import PENMTF, FactorizationConfig
from jaxrec.methods.nmtf.data import Scaling, pose, read_cells
from jaxrec.methods.nmtf.objective import Params
from jaxrec.padding import pad_to
from jaxrec.retrieval.rankers import Queries, SumRanker
from jaxrec.retrieval.scorers import Factors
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
        us = us / degree_scales(row_degrees, config.degree_power)[:, None]
        free = free / degree_scales(column_degrees, config.degree_power)[:, None]

    def biases(table: jax.Array | None, size: int) -> np.ndarray:
        return np.zeros(size, np.float32) if table is None else np.asarray(table) * scaling.spread

    us1, us2 = np.split(us, [frozen.shape[1]], axis=1)
    rows = Side(us1 * scaling.frozen_weight, us2, biases(params.row_biases, len(us)))
    columns = Side(frozen, free, biases(params.column_biases, len(free)))
    return (columns, rows) if config.is_transposed else (rows, columns)


@dataclasses.dataclass(frozen=True, eq=False, kw_only=True)
class Factorization(Blocks):
    """U S V' as the blocks "aspects" (if there is a V1), "biases" and "free".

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

    def with_users(self, users: Side) -> Self:
        """The same items, for these users."""
        blocks: dict[str, Block] = dict(self.blocks)
        if frozen := frozen_in(self):
            blocks["aspects"] = dataclasses.replace(frozen, user_factors=users.frozen)
        blocks["biases"] = Biases.of(self.item_biases, len(users.free))
        blocks["free"] = dataclasses.replace(self.free, user_factors=users.free)
        return dataclasses.replace(self, blocks=blocks)

    def completed(self, config: FactorizationConfig, is_new: np.ndarray) -> Self:
        """Gives new items biases that break ties, after the cold ones have borrowed factors."""
        scorer, frozen, degrees = self, frozen_in(self), self.scaling.item_degrees
        if frozen and isinstance(config, PENMTF) and not config.is_transposed:
            is_cold = is_new & (degrees == 0)
            free = borrow(frozen, self.free.item_factors, degrees, is_cold, config.neighbours)
            scorer = scorer._with("free", dataclasses.replace(self.free, item_factors=free))
        if self.average_user is None:
            return scorer
        biases = self.item_biases + is_new * _TIE_BREAK * (scorer.item_factors @ self.average_user)
        return scorer._with("biases", Biases.of(biases, self.shape[0]))

    def add_items(self, config: FactorizationConfig, described: Feedback) -> Self:
        """Treats each new item like one that training only had described."""
        grown = super().add_items(config, described)
        degrees = pad_to(self.scaling.item_degrees, grown.shape[1])
        grown = dataclasses.replace(grown, scaling=self.scaling._replace(item_degrees=degrees))
        return grown.completed(config, np.arange(grown.shape[1]) >= self.shape[1])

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
        return self.with_users(sides_of(config, params, frozen, degrees, scaling)[0])

    def parts(self, question: Question) -> list[Part]:
        frozen, pair = frozen_in(self), question[:2]
        is_cold = not self.scaling.item_degrees[question.item]
        free = self.free.score_pair(*pair)
        return [
            *(frozen.explain("aspects", question) if frozen else ()),
            *(part for part in self.bias_parts(question) if part.contribution),
            Part("items described alike" if is_cold and free else "unexplained", free),
        ]

    def bias_parts(self, question: Question) -> list[Part]:
        """The parts of a score that come from no factors."""
        return [Part("popularity", self.item_biases[question.item])]

    def _with(self, name: str, block: Block) -> Self:
        return dataclasses.replace(self, blocks={**self.blocks, name: block})


@dataclasses.dataclass(frozen=True, eq=False, kw_only=True)
class Ratings(Factorization):
    """The mean rating, a user's bias and the blocks, clipped to the lowest and highest rating."""

    user_biases: np.ndarray
    rating_range: np.ndarray

    @property
    def is_inner_product(self) -> bool:
        return False

    def queries(self, users: np.ndarray) -> Queries:
        return super().queries(users), self.scaling.mean + taken(self.user_biases, users)

    def ranker(self, items: np.ndarray) -> "_Clipped":
        return _Clipped(**vars(super().ranker(items)), rating_range=self.rating_range)

    def with_users(self, users: Side) -> Self:
        return dataclasses.replace(super().with_users(users), user_biases=users.biases)

    def bias_parts(self, question: Question) -> list[Part]:
        parts = [
            Part("base rating", self.scaling.mean),
            Part("user bias", self.user_biases[question.user]),
            Part("item bias", self.item_biases[question.item]),
        ]
        blocks = sum(block.score_pair(*question[:2]) for block in self.blocks.values())
        whole = blocks + parts[0].contribution + parts[1].contribution
        excess = float(_clip(jnp.float32(whole), self.rating_range)) - whole
        return [*parts, Part("clipping to the scale", excess * (abs(excess) > 1e-5 * abs(whole)))]

    def share_of(
        self, block: Factors, users: np.ndarray, items: np.ndarray, scores: np.ndarray
    ) -> float:
        """The block's mean share of what the factors add to the biases."""
        products = Factors.unbiased(self.user_factors, self.item_factors).dot(users, items)
        return super().share_of(block, users, items, products)


@jax.tree_util.register_dataclass
@dataclasses.dataclass(frozen=True, eq=False)
class _Clipped(SumRanker):
    """Its queries are those of the blocks, and each user's base rating."""

    rating_range: np.ndarray

    def __call__(self, queries: Queries) -> jax.Array:
        scores = super().__call__(queries[0]) + queries[1][:, None]
        return jnp.where(scores == -jnp.inf, scores, _clip(scores, self.rating_range))

    def pairs(self, queries: Queries, places: jax.Array) -> jax.Array:
        return _clip(super().pairs(queries[0], places) + queries[1], self.rating_range)


def _clip(scores: jax.Array, rating_range: np.ndarray) -> jax.Array:
    """Clips to the scale, but keeps a trace of the excess, so that top items keep their order."""
    low, high = rating_range
    excess = jnp.maximum(scores - high, 0) / (high - low)
    return jnp.clip(scores, low, high - 1e-4 * (high - low) / (1 + 10 * excess))
