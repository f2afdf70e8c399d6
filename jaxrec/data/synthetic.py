"""Synthetic feedback with readable names, for the demo, the examples and the tests."""

import itertools
from collections.abc import Callable, Sequence

import numpy as np
import pandas as pd

from jaxrec.errors import InputError

_GENRES = ("jazz", "folk", "metal", "opera", "techno", "blues", "reggae", "choral")
# What reviews of each genre dwell on, and what reviews of any genre do.
_TRAITS = (
    *(("saxophone", "trumpet"), ("banjo", "fiddle"), ("riffs", "drums"), ("soprano", "orchestra")),
    *(("synths", "beat"), ("harmonica", "guitar"), ("bass", "rhythm"), ("choir", "harmonies")),
)
_COMMON_TRAITS = ("lyrics", "recording", "artwork")
_COMMENTS = ("😡👎", "dull 😢🎵", "heard it 🎵", "nice 👍🏽🎵", "😍❤️")
_MOODS = ("quiet", "golden", "restless", "midnight", "winter", "distant", "electric", "wild")
_THINGS = ("river", "letters", "garden", "engines", "harbour", "mirrors", "lanterns", "roads")


def synthetic_tables(
    n_users: int = 600,
    n_items: int = 400,
    *,
    items_per_user: int = 40,
    kinds: Sequence[str] = ("ratings", "comparisons"),
    seed: int = 0,
) -> dict[str, pd.DataFrame]:
    """Made-up feedback on made-up albums, by kind, to pass to `read_feedback`.

    Each listener favours one genre and shuns another. Listeners pick albums by genre and fame,
    and judge them by genre and quality, so popularity alone recommends poorly. `kinds` may also
    hold reviews, aspects, comments and item_attributes.

    >>> synthetic_tables(2, 16, items_per_user=4)["ratings"].columns.tolist()
    ['user', 'item', 'rating', 'timestamp']
    """
    rng = np.random.default_rng(seed)
    n_genres = len(_GENRES)
    genres, favourites = np.arange(n_items) % n_genres, np.arange(n_users) % n_genres
    shunned = (favourites + rng.integers(1, n_genres, n_users)) % n_genres
    users = np.array([f"{_GENRES[genre]}-fan-{n}" for n, genre in enumerate(favourites)], object)
    items = np.array(_titles(n_items), object)
    fame, quality = rng.normal(0, 0.8, n_items), rng.normal(0, 0.6, n_items)

    size = min(items_per_user, n_items)
    picks = np.stack(
        [
            np.argsort(fame + 2.0 * (genres == favourite) + rng.gumbel(size=n_items))[-size:]
            for favourite in favourites
        ]
    )
    picks = rng.permuted(picks, axis=1)
    affinity = 1.0 * (genres[picks] == favourites[:, None]) - (genres[picks] == shunned[:, None])
    liking = 1.3 * affinity + quality[picks] + rng.normal(0, 0.5, picks.shape)

    ratings = pd.DataFrame(
        {
            "user": users.repeat(size),
            "item": items[picks.ravel()],
            "rating": np.clip(np.round(3 + liking.ravel()), 1, 5),
            "timestamp": 1_700_000_000 + rng.permutation(picks.size),
        }
    )
    # Each album is compared with the one heard next.
    first_wins = liking[:, :-1] > liking[:, 1:]
    comparisons = pd.DataFrame(
        {
            "user": users.repeat(size - 1),
            "winner": items[np.where(first_wins, picks[:, :-1], picks[:, 1:]).ravel()],
            "loser": items[np.where(first_wins, picks[:, 1:], picks[:, :-1]).ravel()],
        }
    )
    pairs = ratings[["user", "item"]]
    makers: dict[str, Callable[[], pd.DataFrame]] = {
        "ratings": lambda: ratings,
        "comparisons": lambda: comparisons,
        "aspects": lambda: _mentions(pairs, genres[picks.ravel()], liking.ravel(), seed),
        "reviews": lambda: _reviews(makers["aspects"]()),
        "comments": lambda: pairs.assign(text=np.array(_COMMENTS)[ratings.rating.astype(int) - 1]),
        "item_attributes": lambda: pd.DataFrame(
            {"item": items, "attribute": np.take(_GENRES, genres)}
        ),
    }
    if unknown := set(kinds) - makers.keys():
        raise InputError(f"There are no synthetic {min(unknown)}. Choose from {', '.join(makers)}.")
    return {kind: makers[kind]() for kind in kinds}


def _mentions(
    pairs: pd.DataFrame, genres: np.ndarray, liking: np.ndarray, seed: int
) -> pd.DataFrame:
    """A third of the pairs get two each, which lean to praise as far as the album is liked."""
    rng = np.random.default_rng([seed, 1])
    rows = np.flatnonzero(rng.random(len(pairs)) < 1 / 3)
    own = np.array(_TRAITS)[genres[rows], rng.integers(2, size=len(rows))]
    aspects = np.column_stack([own, rng.choice(_COMMON_TRAITS, len(rows))]).ravel()
    praise = liking[rows].repeat(2) + rng.normal(0.5, 0.7, len(aspects)) > 0
    opinions = np.where(praise, "wonderful", "awful")
    mentions = pairs.iloc[rows.repeat(2)].reset_index(drop=True)
    return mentions.assign(aspect=aspects, opinion=opinions, polarity=np.where(praise, 1, -1))


def _reviews(mentions: pd.DataFrame) -> pd.DataFrame:
    sentences = ("The " + mentions.aspect + " was " + mentions.opinion + ".").to_numpy()
    reviews = mentions[["user", "item"]][::2].reset_index(drop=True)
    return reviews.assign(text=sentences[::2] + " " + sentences[1::2])


def _titles(n_items: int) -> list[str]:
    titles = (
        f"{mood.title()} {thing.title()}{f' {volume}' if volume > 1 else ''} ({genre})"
        for volume in itertools.count(1)
        for mood, thing, genre in itertools.product(_MOODS, _THINGS, _GENRES)
    )
    return list(itertools.islice(titles, n_items))
