"""From files and text to feedback."""

import numpy as np
import pandas as pd
from scipy import sparse

import jaxrec
from experiments.benchmarks import generation
from experiments.benchmarks.timing import OURS, Row, race
from experiments.benchmarks.workload import Workload
from jaxrec.sentiment.aspects import mine_aspects
from jaxrec.sentiment.emoji import comment_sentiment

_N_REVIEWS = 2_000


def read(load: Workload) -> list[Row]:
    """A file to numbered ids. pandas neither checks the rows nor looks for repeats."""
    path = load.ratings_file

    def with_pandas() -> list:
        rows = pd.read_csv(path)
        return [pd.factorize(rows[column]) for column in rows.columns[:2]]

    return race({OURS: lambda: jaxrec.read_feedback(path), "pandas": with_pandas}, load.repeats)


def split(load: Workload) -> list[Row]:
    """A random fifth of the training rows held out."""
    from implicit.evaluation import train_test_split

    train, matrix = load.train, sparse.coo_matrix(load.matrix())
    calls = {OURS: lambda: jaxrec.split(train), "implicit": lambda: train_test_split(matrix)}
    return race(calls, load.repeats)


def aspects(load: Workload) -> list[Row]:
    """Aspects mined from 2,000 reviews of three sentences. The first call loads the lexicons."""
    reviews = generation.reviews(_N_REVIEWS)
    calls = {OURS: lambda: mine_aspects(reviews)}
    return race(calls, load.repeats, lambda found: f"{len(found):,} mentions")


def emoji(load: Workload) -> list[Row]:
    """Comments scored by their emoji. The emoji package only finds the Unicode ones."""
    from emoji import emoji_count

    texts = pd.read_csv(load.comments_file).text.tolist()
    calls = {
        OURS: lambda: comment_sentiment(texts).n_emoji,
        "emoji": lambda: [emoji_count(text) for text in texts],
    }
    return race(calls, load.repeats, lambda n: f"{np.sum(n):,} emoji in {len(n):,} comments")


TASKS = {task.__name__: task for task in (read, split, emoji)}
SIZELESS_TASKS = {"aspects": aspects}
