"""The parts that scores are explained by, for many pairs of user and item at once."""

from collections.abc import Iterable
from typing import NamedTuple

import numpy as np
import pandas as pd
from scipy import sparse

from jaxrec.retrieval.clipping import clip
from jaxrec.retrieval.scorers import Factors

_DESCRIBING_KINDS = "merit", "interest", "attribute", "word"
RATING_PARTS = "base rating", "user bias", "clipping to the scale"
SMALLER_REASONS = "smaller reasons"
# An aspect, attribute or word that has less of a score than this is not listed.
_NEGLIGIBLE = 0.01
_COLUMNS = {"part": str, "kind": str, "contribution": float}
_COLUMNS |= dict.fromkeys(("praise", "complaints", "people"), pd.Int64Dtype())
_COLUMNS |= dict.fromkeys(("opinions", "quotation"), str)


class Part(NamedTuple):
    """Rows of explanations. Each field is one value for all the rows, or an array of them.

    Attributes:
        pair: each row's place among the question's pairs; by default there is a row for each.
        praise, complaints: for an aspect, the item's numbers of mentions.
        people: how many people praise a merit, or complain of a drawback.
        opinions, quotation: their commonest opinion words, and a sentence by one of them.
    """

    part: str | np.ndarray
    contribution: np.ndarray
    kind: str | np.ndarray = "rest"
    pair: np.ndarray | None = None
    praise: float | np.ndarray = np.nan
    complaints: float | np.ndarray = np.nan
    people: float | np.ndarray = np.nan
    opinions: str | np.ndarray = ""
    quotation: str | np.ndarray = ""

    def nonzero(self) -> "Part":
        """A part that has one name and a row for each pair, without the rows that add 0."""
        pairs = np.flatnonzero(self.contribution)
        return self._replace(contribution=self.contribution[pairs], pair=pairs)


class Question(NamedTuple):
    """The pairs whose scores are to be explained.

    Attributes:
        user, item: `[pairs]`, positions.
        item_ids: the ids of all items.
        liked: pairs x items, true where the pair's user is known to like the item.
        most: how many past items to name, if fewer than a block would.
    """

    user: np.ndarray
    item: np.ndarray
    item_ids: pd.Index
    liked: sparse.csr_array
    most: int | None = None

    def history_terms(
        self, history: sparse.csr_array, past: np.ndarray, asked: np.ndarray
    ) -> sparse.csr_array:
        """Pairs x items: `history[user, j]` times the product of `past[j]` and `asked[pair]`."""
        terms = history[self.user].astype(float)
        pairs = np.repeat(np.arange(len(self.user)), np.diff(terms.indptr))
        terms.data *= Factors.unbiased(asked, past).dot(pairs, terms.indices)
        return terms

    def past_items(
        self,
        terms: sparse.csr_array,
        most: int | None,
        kinds: tuple[str, str] = ("because you liked", "because you saw"),
    ) -> list[Part]:
        """Parts for the users' past items, largest first. With a limit, the rest are pooled.

        Args:
            terms: pairs x items, what each past item adds to each score.
            most: how many to name.
            kinds: the kind of an item that its user likes, and of any other.
        """
        most = min(filter(None, (most, self.most)), default=None)
        pairs, items, values, others = largest_terms(terms, most)
        is_liked = self.liked[pairs, items] if len(pairs) else np.zeros(0, bool)
        names, kind = self.item_ids.to_numpy()[items], np.array(kinds, object)[1 - is_liked]
        return [Part(names, values, kind, pairs), Part("other past items", others).nonzero()]


def largest_terms(terms: sparse.csr_array, most: int | None) -> tuple[np.ndarray, ...]:
    """Each row's `most` largest positive entries, or else all that are not 0, largest first.

    Gives their rows, columns and values, and each row's sum of the others.

    >>> [a.tolist() for a in largest_terms(sparse.csr_array([[1, 5, 3], [0, -2, 0]]), 2)]
    [[0, 0], [1, 2], [5, 3], [1.0, -2.0]]
    """
    rows = np.repeat(np.arange(terms.shape[0]), np.diff(terms.indptr))
    order = np.lexsort((-terms.data, rows))
    columns, values = terms.indices[order], terms.data[order]
    ranks = np.arange(len(rows)) - terms.indptr[rows]
    listed = values != 0 if most is None else (values > 0) & (ranks < most)
    others = np.bincount(rows, np.where(listed, 0, values), terms.shape[0])
    return rows[listed], columns[listed], values[listed], others


def tabulate(parts: Iterable[Part], n_pairs: int, baseline: Iterable[str] = ()) -> pd.DataFrame:
    """The rows of each pair in turn: first the reasons, and then the rest, pooled by name.

    The last two columns are the `pair`, and each part's `share` of the sum of the sizes of its
    pair's parts. The `baseline` parts, which all of a user's items have alike, get no share.
    """
    parts = [p._replace(pair=np.arange(n_pairs)) if p.pair is None else p for p in parts]
    parts = parts or [Part("", np.zeros(0), pair=np.zeros(0, int))]
    rows = {
        name: np.concatenate([_spread(getattr(p, name), len(p.contribution)) for p in parts])
        for name in (*_COLUMNS, "pair")
    }
    is_rest, pairs = rows["kind"] == "rest", rows["pair"]
    counted = np.where(is_rest & pd.Index(rows["part"]).isin(baseline), 0, rows["contribution"])
    sizes = np.bincount(pairs, np.abs(counted), n_pairs)[pairs]
    rows["share"] = counted / np.where(sizes > 0, sizes, 1)
    is_small = pd.Index(rows["kind"]).isin(_DESCRIBING_KINDS) & (rows["share"] < _NEGLIGIBLE)
    rows["part"][is_small], is_rest = SMALLER_REASONS, is_rest | is_small
    table = pd.DataFrame(rows)
    pooled = table[is_rest].groupby(["pair", "part"], sort=False)[["contribution", "share"]].sum()
    rest = pooled.reset_index().assign(kind="rest", opinions="", quotation="")
    table = pd.concat([table[~is_rest], rest]).sort_values("pair", kind="stable", ignore_index=True)
    return table.astype(_COLUMNS)


def listed_shares(table: pd.DataFrame, n_pairs: int) -> np.ndarray:
    """For each pair in a table of parts, the share of its listed aspects and attributes."""
    listed = table[table.kind.isin(("merit", "interest", "attribute"))]
    return np.bincount(listed.pair, listed.share, n_pairs)


def _spread(value: str | float | np.ndarray, size: int) -> np.ndarray:
    return np.full(size, value, object) if isinstance(value, str) else np.broadcast_to(value, size)


def rating_parts(
    mean: float, user_biases: np.ndarray, of_blocks: np.ndarray, rating_range: np.ndarray
) -> list[Part]:
    """The `RATING_PARTS`: what a predicted rating has besides the scores of its blocks."""
    whole = mean + user_biases + of_blocks
    excess = clip(whole, rating_range) - whole
    values = np.full(len(whole), mean), user_biases, excess * (abs(excess) > 1e-5 * abs(whole))
    return list(map(Part, RATING_PARTS, values))
