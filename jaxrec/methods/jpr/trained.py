"""The two blocks that the ranking losses train: liking, and choice from the catalogue."""

import dataclasses
import functools
from typing import Any, ClassVar, Self

import jax
import jax.numpy as jnp
import numpy as np
from jax.typing import ArrayLike

from jaxrec.data.feedback import Feedback
from jaxrec.errors import InputError
from jaxrec.linalg.rows import taken, unit_rows
from jaxrec.methods.blocks import FactorBlock, Part, Question
from jaxrec.methods.jpr import optimizers
from jaxrec.methods.jpr.config import JPR, PairwiseConfig
from jaxrec.methods.jpr.descent import descend
from jaxrec.methods.jpr.examples import Examples, catalogue_examples, liking_examples
from jaxrec.methods.jpr.least_squares import interest_of
from jaxrec.methods.jpr.objective import ScoreFunction, cosine, dot
from jaxrec.methods.jpr.optimizers import Params
from jaxrec.retrieval.rankers import Ranker, rows_or_zeros
from jaxrec.sharding import Layout


@dataclasses.dataclass(frozen=True, eq=False, kw_only=True)
class Trained(FactorBlock):
    """score = weight (b_i + score(p_u, q_i)), where a dot or a cosine becomes an inner product.

    Attributes:
        usual_score: what `score="auto"` means for this block.
        fold_in_epochs: how long a new user is trained.
        score: a function of the user's own. The arrays are then just as training left them.
    """

    usual_score: ClassVar[str]
    fold_in_epochs: ClassVar[int]

    weight: float
    score: ScoreFunction | None = None

    @classmethod
    def kind(cls, config: PairwiseConfig) -> str | ScoreFunction:
        """The score that the config gives this block: "dot", "cosine" or a function."""
        given = config.score if isinstance(config, JPR) else "auto"
        return cls.usual_score if given == "auto" else given

    @classmethod
    def score_function(cls, config: PairwiseConfig, n_items: ArrayLike) -> ScoreFunction:
        """The function of a user's and an item's vector that training differentiates."""
        if not isinstance(kind := cls.kind(config), str):
            return functools.partial(_one_number, kind)
        if kind == "dot":
            return dot
        return functools.partial(cosine, temperature=_temperature(config, n_items))

    @classmethod
    def of(cls, config: PairwiseConfig, params: Params, weight: float, **fields: Any) -> Self:
        """The block for trained tables on the host."""
        if not isinstance(kind := cls.kind(config), str):
            return cls(*params, weight=weight, score=kind, **fields)
        users, items, biases = params
        if kind == "cosine":
            users, items = unit_rows(users), unit_rows(items)
        length = cls._length(config, weight, len(items))
        return cls(length * users, length * items, weight * biases, weight=weight, **fields)

    def params(self, config: PairwiseConfig) -> Params:
        """The tables as training had them, but for the lengths that a cosine ignores."""
        tables = self.user_factors, self.item_factors, self.item_biases
        if self.score is not None:
            return Params(*tables)
        length = self._length(config, self.weight, self.shape[1])
        return Params(tables[0] / length, tables[1] / length, tables[2] / self.weight)

    @property
    def is_inner_product(self) -> bool:
        return self.score is None

    def scores(self, users: np.ndarray) -> np.ndarray:
        if self.score is None:
            return super().scores(users)
        ranker = self.ranker(np.arange(self.shape[1]))
        return np.array(_add_to(ranker, np.float32(0), self.queries(users)))

    def ranker(self, items: np.ndarray) -> Ranker:
        if self.score is None:
            return super().ranker(items)
        tables = taken(self.item_factors, items), taken(self.item_biases, items)
        return _FunctionRanker(*tables, np.float32(self.weight), self.score)

    def with_users(
        self, config: PairwiseConfig, start: np.ndarray, examples: Examples | None
    ) -> Self:
        """The block for other users, who descend the same objective while the items stay still."""
        if examples is not None and start.size:
            (users, items), params = examples.layout, self.params(config)
            tables = Params(users.put(start), *map(items.put, params[1:]))
            start = users.get(_descend_users(config, tables, examples, type(self)))
            if self.score is None:
                start = unit_rows(start) if self.kind(config) == "cosine" else start
                start = self._length(config, self.weight, self.shape[1]) * start
        return dataclasses.replace(self, user_factors=start)

    @classmethod
    def _length(cls, config: PairwiseConfig, weight: float, n_items: int) -> float:
        """What both sides are multiplied by, which gives each block its say in items' likeness."""
        temperature = _temperature(config, n_items) if cls.kind(config) == "cosine" else 1
        return (weight / np.asarray(temperature).item()) ** 0.5


@dataclasses.dataclass(frozen=True, eq=False, kw_only=True)
class Liking(Trained):
    """How much a user would like an item."""

    usual_score, fold_in_epochs = "dot", 30

    def fold_in(self, config: PairwiseConfig, history: Feedback) -> Self:
        zeros = np.zeros((len(history.users), self.item_factors.shape[1]), np.float32)
        examples = liking_examples(config, history, Layout.of(history.shape))
        return self.with_users(config, zeros, examples)

    def explain(self, name: str, question: Question) -> list[Part]:
        bias, whole = self.item_biases[question.item], self.score_pair(question.user, question.item)
        parts = [Part("item bias", bias), Part(name, whole - bias)]
        return parts if self.item_factors.size else []


@dataclasses.dataclass(frozen=True, eq=False, kw_only=True)
class Choice(Trained):
    """Which items of the catalogue a user would choose.

    Attributes:
        chances: in proportion to which each item is drawn as a negative.
        unsmoothed: for a cosine, the items' vectors before they were turned towards their users.
    """

    usual_score, fold_in_epochs = "cosine", 10
    item_tables = *Trained.item_tables, "chances", "unsmoothed"

    chances: np.ndarray
    unsmoothed: np.ndarray | None = None

    def params(self, config: PairwiseConfig) -> Params:
        params = super().params(config)
        return params if self.unsmoothed is None else params._replace(item_factors=self.unsmoothed)

    def fold_in(self, config: JPR, history: Feedback) -> Self:
        interest = interest_of(config, history)
        examples = catalogue_examples(config, interest, self.chances, Layout.of(history.shape))
        start = unit_rows(interest @ self.params(config).item_factors)
        return self.with_users(config, start, examples)

    def explain(self, name: str, question: Question) -> list[Part]:
        return super().explain("choice", question)


@jax.tree_util.register_dataclass
@dataclasses.dataclass(frozen=True, eq=False)
class _FunctionRanker(Ranker):
    """A user or an item whose vector is all zeros is unknown, and gets only the bias."""

    factors: np.ndarray
    biases: np.ndarray
    weight: np.float32
    score: ScoreFunction = dataclasses.field(metadata={"static": True})

    def add_to(self, scores: jax.Array, queries: jax.Array) -> jax.Array:
        items, each = jnp.asarray(self.factors), jax.vmap(self._score, (None, 0, 0))
        biases = jnp.asarray(self.biases)
        return scores + jax.lax.map(lambda user: each(user, items, biases), queries, batch_size=8)

    def pairs(self, queries: jax.Array, places: jax.Array) -> jax.Array:
        items = (rows_or_zeros(table, places) for table in (self.factors, self.biases))
        return jax.vmap(self._score)(queries, *items)

    def _score(self, user: jax.Array, item: jax.Array, bias: jax.Array) -> jax.Array:
        with jax.default_matmul_precision("highest"):
            score = self.score(user, item)
        return self.weight * (bias + jnp.where(user.any() & item.any(), score, 0))


_add_to = jax.jit(_FunctionRanker.add_to)


@functools.partial(jax.jit, static_argnames="block")
def _descend_users(
    config: PairwiseConfig, params: Params, examples: Examples, block: type[Trained]
) -> jax.Array:
    # With the items held still, one sturdy optimizer serves, whichever trained them.
    rule = optimizers.users_only(optimizers.named("adagrad", 0.5, None))
    score = block.score_function(config, examples.layout.columns.size)

    def epoch(number: jax.Array, carry: tuple[Params, object]) -> tuple[Params, object]:
        return descend(config, score, *carry, examples, jax.random.key(number), rule)[:2]

    start = params, rule.init(params)
    return jax.lax.fori_loop(0, block.fold_in_epochs, epoch, start)[0].user_factors


def _temperature(config: PairwiseConfig, n_items: ArrayLike) -> ArrayLike:
    """What a cosine is divided by. To stand out among n items, a score must lead by ln n."""
    assert isinstance(config, JPR)
    log = np.log if isinstance(n_items, int) else jnp.log
    return config.temperature / log(n_items + np.float32(2))


def _one_number(score: ScoreFunction, user: jax.Array, item: jax.Array) -> jax.Array:
    if shape := jnp.shape(value := score(user, item)):
        raise InputError(f"score(user, item) must give one number, not an array of shape {shape}.")
    return value
