"""The built-in emoji lexicon: its coverage, its agreement with people's labels, and its speed.

python experiments/benchmarks/lexicon.py --ranking=RANKING.csv --comments=A.csv,B.csv
"""

import time
from collections.abc import Sequence
from pathlib import Path

import numpy as np
import pandas as pd
from absl import app, flags

from jaxrec.sentiment.emoji import builtin_lexicon, comment_sentiment, lexicon_from_table
from jaxrec.sentiment.emoji.spelling import plain_form


def report_agreement(ranking: pd.DataFrame) -> None:
    """Compare with the Emoji Sentiment Ranking, on the emoji that both label."""
    counts = ranking.set_index(ranking["Emoji"].map(plain_form))
    both = pd.DataFrame(
        {
            "built-in": builtin_lexicon(),
            "ranking": lexicon_from_table(ranking),
            "uses": counts["Occurrences"],
            "score": (counts["Positive"] - counts["Negative"]) / counts["Occurrences"],
        }
    ).dropna()
    for name, rows in {"all": both, "with 100 uses or more": both[both["uses"] >= 100]}.items():
        same = rows["built-in"] == rows["ranking"]
        opposite = rows["built-in"] * rows["ranking"] < 0
        print(
            f"{len(rows)} emoji ({name}): same label {same.mean():.1%}, "
            f"by use {np.average(same, weights=rows['uses']):.1%}; opposite {opposite.mean():.1%}; "
            f"Spearman with the score {rows['built-in'].corr(rows['score'], 'spearman'):.2f}"
        )
    print(pd.crosstab(both["built-in"], both["ranking"]))


def report_coverage(name: str, texts: pd.Series, timed_comments: int) -> None:
    """Print the share of emoji uses that are known, and the time to score the texts, repeated."""
    scored = comment_sentiment(texts)
    print(f"{name}: {scored.coverage:.2%} of emoji uses known ({scored.n_emoji.sum():,} uses)")
    print("  commonest unknown:", dict(list(scored.unknown.items())[:5]))
    if timed_comments:
        repeated = texts.sample(timed_comments, replace=True, random_state=0)
        start = time.perf_counter()
        comment_sentiment(repeated)
        seconds, length = time.perf_counter() - start, repeated.str.len().mean()
        print(f"  {timed_comments:,} comments of {length:.0f} characters: {seconds:.1f} s")


def main(_: Sequence[str]) -> None:
    options = flags.FLAGS
    if not (options.ranking or options.comments):
        raise app.UsageError("Give --ranking, --comments or both.")
    if options.ranking:
        report_agreement(pd.read_csv(options.ranking))
    for path in map(Path, options.comments):
        report_coverage(path.name, pd.read_csv(path, dtype=str)["text"], options.timed_comments)


if __name__ == "__main__":
    flags.DEFINE_string("ranking", None, "The Emoji Sentiment Ranking's CSV file.")
    flags.DEFINE_list("comments", [], "CSV files with a text column.")
    flags.DEFINE_integer("timed_comments", 1_300_000, "How many comments to time; 0 for none.")
    app.run(main)
