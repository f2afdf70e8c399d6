"""Generated feedback with long tails like MovieLens's, and tastes that can be learnt."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
import pandas as pd
from scipy import sparse

_N_TASTES, _TASTES_OF_A_USER, _N_TRAITS = 100, 2, 12
_ROWS_AT_ONCE = 2**21
_N_ASPECTS = 300
# From the worst feeling to the best.
_COMMENTS = [
    "😡 never again 👎🏽",
    "so dull [泪] 😢 🙂",
    "seen it 👀",
    "not bad :+1: 🚌",
    "❤️❤️ [哈哈]",
]


class Size(NamedTuple):
    users: int
    items: int
    rows: int


def ratings(size: Size) -> Iterator[pd.DataFrame]:
    """Distinct pairs with 1 to 5 stars and a time, for a block of users at a time.

    A user has two tastes. A taste picks items by their fame and by how well their traits suit it,
    and the stars follow that fit and the item's quality.
    """
    rng = np.random.default_rng(0)
    fit = rng.normal(size=(_N_TASTES, _N_TRAITS)) @ rng.normal(size=(_N_TRAITS, size.items))
    fit /= _N_TRAITS**0.5
    fame = (rng.permutation(size.items) + min(300, size.items / 10)) ** -1.6
    quality = rng.normal(0, 0.5, size.items)
    # Drawing from a pool of earlier draws takes one look-up.
    pools = np.array(
        [
            np.int32(rng.choice(size.items, 4 * size.items, p=chances / chances.sum()))
            for chances in fame * np.exp(2 * fit)
        ]
    )
    n_blocks = -(-size.rows // _ROWS_AT_ONCE)
    for block, ids in enumerate(np.array_split(rng.permutation(size.users), n_blocks)):
        n_rows = len(range(block, size.rows, n_blocks))
        tastes = rng.integers(_N_TASTES, size=(len(ids), _TASTES_OF_A_USER))
        activity = 0.2 + rng.lognormal(0, 1.2, len(ids))
        keys = np.zeros(0, np.int64)
        while len(keys) < n_rows:
            users = np.arange(len(ids)).repeat(rng.multinomial(n_rows, activity / activity.sum()))
            taste = tastes[users, rng.integers(_TASTES_OF_A_USER, size=n_rows)]
            items = pools[taste, rng.integers(pools.shape[1], size=n_rows)]
            keys = pd.unique(np.append(keys, users * size.items + items))
        users, items = np.divmod(rng.permutation(keys)[:n_rows], size.items)
        liking = 0.8 * fit[tastes[users], items[:, None]].mean(1) + quality[items]
        stars = np.clip(np.round(rng.normal(3.2 + liking, 0.7)), 1, 5).astype(np.int8)
        times = rng.integers(10**9, 17 * 10**8, n_rows)
        yield pd.DataFrame({"user": ids[users], "item": items, "rating": stars, "timestamp": times})


def remarks(matrix: sparse.csr_array, count: int) -> pd.DataFrame:
    """An aspect, a polarity and a comment for some of these ratings, with positions for ids.

    The aspect stands for another item of the same user, so that like items share aspects.
    """
    rng = np.random.default_rng(0)
    entries = rng.choice(matrix.nnz, min(count, matrix.nnz), replace=False)
    users = np.searchsorted(matrix.indptr, entries, "right") - 1
    others = matrix.indices[rng.integers(matrix.indptr[users], matrix.indptr[users + 1])]
    values = matrix.data[entries]
    feelings = np.int32(4 * (values - values.min()) / (np.ptp(values) or 1))
    rows = pd.DataFrame({"user": users, "item": matrix.indices[entries]})
    return rows.assign(
        aspect="aspect " + pd.Series(others % _N_ASPECTS).astype(str),
        polarity=np.where(feelings >= 2, 1, -1),
        # The number makes texts distinct, as real ones are.
        text=np.array(_COMMENTS, object)[feelings] + " #" + rows.index.astype(str),
    )


def reviews(count: int) -> pd.DataFrame:
    """Reviews of three sentences, hardly any of which occurs twice."""
    rng = np.random.default_rng(0)
    things = ["battery", "screen", "strings", "sound quality", "price", "case", "cable", "manual"]
    opinions = ["great", "poor", "really solid", "not very good", "too flimsy", "excellent"]
    forms = [
        "After {n} days the {thing} is still {opinion}, which I did not expect.",
        "I bought it for {n} dollars, and the {thing} was {opinion} but the box arrived late.",
        "My brother has owned {n} of these and says that they have {opinion} {thing}.",
    ]
    draws = zip(*(rng.choice(words, 3 * count) for words in (forms, things, opinions)), strict=True)
    sentences = [
        form.format(n=n, thing=thing, opinion=opinion)
        for n, (form, thing, opinion) in enumerate(draws, 2)
    ]
    texts = [" ".join(sentences[n::count]) for n in range(count)]
    return pd.DataFrame({"user": range(count), "item": np.arange(count) % 50, "text": texts})


def cells(shape: tuple[int, int, int], count: int, skew: float) -> np.ndarray:
    """Distinct cells of a tensor. Index n is drawn in proportion to n ** -(skew * an exponent)."""
    rng = np.random.default_rng(0)
    draws = []
    # Users differ less in activity than items do in popularity, and few levels are common.
    for size, exponent in zip(shape, (0.5, 2.0, 1.0), strict=True):
        weights = np.arange(1.0, size + 1) ** -(skew * exponent)
        draws.append(rng.choice(size, 2 * count, p=weights / weights.sum()))
    return pd.DataFrame(np.stack(draws, axis=1)).drop_duplicates().to_numpy()[:count]
