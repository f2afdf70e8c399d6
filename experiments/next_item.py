"""JPR with target="next" against the default target and tuned EASE, on the latest feedback.

    python experiments/next_item.py --ratings=F [--hidden=last_two|latest_tenth]
    python experiments/next_item.py --comments=F [--only_tested]
    python experiments/next_item.py --ratings=TRAIN --test=TEST [--shuffled]

Every comment counts as relevant. EASE has the best of four penalties on the test itself. Each
method is fitted twice, and the second time is shown.
"""

import time
from collections.abc import Sequence

import numpy as np
import pandas as pd
from absl import app, flags

import jaxrec


def last_two(rows: pd.DataFrame) -> tuple[pd.DataFrame, pd.DataFrame]:
    """Hides the last two pairs of each user who has three. Ties are broken at random."""
    rows = rows.sample(frac=1, random_state=0).sort_values("timestamp", kind="stable")
    rows = rows.drop_duplicates(["user", "item"], keep="last")
    test = rows[rows.groupby("user").item.transform("size") >= 3].groupby("user").tail(2)
    return rows.drop(test.index), test


def latest_tenth(rows: pd.DataFrame) -> tuple[pd.DataFrame, pd.DataFrame]:
    is_late = rows.timestamp > rows.timestamp.quantile(0.9)
    return rows[~is_late], rows[is_late]


def table(train: pd.DataFrame, test: pd.DataFrame) -> pd.DataFrame:
    sides = jaxrec.read_feedback(train), jaxrec.read_feedback(test)

    def ndcg(model: jaxrec.Model) -> float:
        return jaxrec.evaluate(model, sides[1])["ndcg@10"]

    penalties = jaxrec.EASE.regularization * np.array([0.1, 0.3, 1, 3])
    ease = max(ndcg(jaxrec.fit(jaxrec.EASE(regularization=p), sides[0])) for p in penalties)
    rows = {"tuned EASE": {"ndcg@10": ease}}
    for target in ("ranking", "next"):
        for _ in range(2):
            start = time.perf_counter()
            model = jaxrec.fit(jaxrec.JPR(target=target), sides[0])
            seconds = time.perf_counter() - start
        rows[target] = {"ndcg@10": ndcg(model), "seconds": seconds}
    return pd.DataFrame(rows).T.assign(over_ease=lambda found: found["ndcg@10"] / ease)


def main(_: Sequence[str]) -> None:
    given = flags.FLAGS
    kind = "comments" if given.comments else "ratings"
    rows = jaxrec.read_feedback(**{kind: given[kind].value}).to_frame(kind)
    rows = rows.drop(columns="text", errors="ignore")
    if given.test is None:
        train, test = {"last_two": last_two, "latest_tenth": latest_tenth}[given.hidden](rows)
    else:
        train, test = rows, jaxrec.read_feedback(given.test).to_frame()
    if given.only_tested:
        train = train[train.user.isin(test.user)]
    if given.shuffled:
        train = train.assign(timestamp=np.random.default_rng(0).permutation(train.timestamp))
    print(table(train, test).round(4))


if __name__ == "__main__":
    for name in ("ratings", "comments", "test"):
        flags.DEFINE_string(name, None, f"A file of {name}.")
    flags.DEFINE_enum("hidden", "last_two", ["last_two", "latest_tenth"], "Without --test.")
    flags.DEFINE_bool("only_tested", False, "Train only on the users who are tested.")
    flags.DEFINE_bool("shuffled", False, "Shuffle the training times.")
    app.run(main)
