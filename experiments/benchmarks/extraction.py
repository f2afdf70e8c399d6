"""Scores the built-in aspect extractor on labelled sentences, or lists the aspects of reviews.

    python experiments/benchmarks/extraction.py --labelled=laptops.csv.gz
    python experiments/benchmarks/extraction.py --reviews=reviews.json.gz

The labelled file has a row for each mention, with the columns sentence (a number), text, aspect and
polarity. Rows with polarity 0 are neutral, and count as no mention.
"""

import pandas as pd
from absl import app, flags

from jaxrec import read_feedback
from jaxrec.sentiment.aspects import find_vocabulary, mine_aspects


def f1(labelled: pd.DataFrame, found: pd.DataFrame) -> float:
    """F1 over distinct (sentence, aspect, polarity), ignoring case and any final "s"."""
    expected, actual = (
        {
            (row.sentence, row.aspect.lower().rstrip("s"), row.polarity > 0)
            for row in table.itertuples()
            if row.polarity
        }
        for table in (labelled, found)
    )
    return 2 * len(expected & actual) / max(len(expected) + len(actual), 1)


def measure(labelled: pd.DataFrame) -> dict[str, float]:
    """F1 on the even-numbered sentences and the odd, where there are any, and on all."""
    sentences = labelled[["sentence", "text"]].drop_duplicates()
    reviews = sentences.rename(columns={"sentence": "item"}).assign(user="anyone")
    found = mine_aspects(reviews).rename(columns={"item": "sentence"})
    halves = {
        f"F1, {name} sentences": f1(*(t[t["sentence"] % 2 == parity] for t in (labelled, found)))
        for parity, name in enumerate(["even", "odd"])
        if (labelled["sentence"] % 2 == parity).any()
    }
    return halves | {"F1": f1(labelled, found)}


def main(_: list[str]) -> None:
    if flags.FLAGS.reviews is not None:
        mentions = read_feedback(reviews=flags.FLAGS.reviews).mentions
        print(*find_vocabulary(mentions, max_aspects=50), sep=", ")
        return
    labelled = pd.read_csv(flags.FLAGS.labelled, keep_default_na=False)
    for name, value in measure(labelled).items():
        print(f"{name:<20}{value:>10.3f}")


if __name__ == "__main__":
    flags.DEFINE_string("labelled", None, "A CSV file of labelled sentences.")
    flags.DEFINE_string("reviews", None, "A file of reviews, whose 50 commonest aspects to list.")
    flags.mark_flags_as_mutual_exclusive(["labelled", "reviews"], required=True)
    app.run(main)
