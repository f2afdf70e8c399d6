"""Default baselines under RecBole's protocol for MovieLens 1M, beside the figures it publishes.

python experiments/recbole.py --ratings=DATA/movielens/1m.csv.gz
"""

from collections.abc import Sequence

import pandas as pd
from absl import app, flags

import jaxrec
from jaxrec.methods.config import Config

PUBLISHED = {"ease": 0.2865, "bpr": 0.2407, "item_knn": 0.2389}


def divide(feedback: jaxrec.Feedback, seed: int) -> tuple[jaxrec.Feedback, ...]:
    """Ratings of 3 or more as plain positives, the 10-core, and 80/10/10 of each user's items."""
    liked = feedback.to_frame().query("rating >= 3")[["user", "item"]]
    core = jaxrec.k_core(jaxrec.read_feedback(ratings=liked), 10)
    rest, test = jaxrec.split(core, 0.1, by="user", seed=seed)
    return *jaxrec.split(rest, 1 / 9, by="user", seed=seed), test


def run(feedback: jaxrec.Feedback, seed: int = 1) -> pd.DataFrame:
    """NDCG@10 of each method, with the validation items hidden."""
    train, validation, test = divide(feedback, seed)
    configs: dict[str, Config] = {
        "ease": jaxrec.EASE(),
        "bpr": jaxrec.BPR(),
        "item_knn": jaxrec.ItemKNN(),
        "item_knn, plain cosine": jaxrec.ItemKNN.paper(),
    }
    rows = {}
    for label, config in configs.items():
        model = jaxrec.fit(config, train, seed=seed)
        ndcg = jaxrec.evaluate(model, test, exclude=validation)["ndcg@10"]
        rows[label] = {"ndcg@10": ndcg, "published": PUBLISHED[config.name]}
    return pd.DataFrame(rows).T.assign(ratio=lambda table: table["ndcg@10"] / table.published)


def main(_: Sequence[str]) -> None:
    path = flags.FLAGS.ratings
    feedback = jaxrec.read_feedback(ratings=path or jaxrec.synthetic_tables()["ratings"])
    table = run(feedback, flags.FLAGS.seed)
    print((table if path else table[["ndcg@10"]]).round(4).to_string())


if __name__ == "__main__":
    flags.DEFINE_string("ratings", None, "MovieLens 1M; by default, generated ratings.")
    flags.DEFINE_integer("seed", 1, "For the split and for training.")
    app.run(main)
