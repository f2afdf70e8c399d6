"""Three standard protocols, with each figure worked out again in plain NumPy.

python experiments/protocols.py --by=new_users --ratings=F
python experiments/protocols.py --by=new_items --ratings=F --aspects=F
python experiments/protocols.py --by=comparison --comparisons=F
"""

from collections.abc import Sequence

import numpy as np
import pandas as pd
from absl import app, flags

import jaxrec
from jaxrec.data.splitting import HeldOut
from jaxrec.methods.registry import config_named

KINDS = "ratings", "aspects", "comparisons"
METHODS = {
    "new_users": ("popularity", "als", "ease", "jpr"),
    "new_items": ("popularity", "content_knn", "pe_nmtf", "jpr"),
    "comparison": ("popularity", "bradley_terry", "jpr:paper", "jpr"),
}
METRICS = {
    "new_users": ("recall@20", "recall@50", "ndcg@100"),
    "new_items": ("recall@10", "ndcg@10"),
    "comparison": ("pair_accuracy",),
}


def plain(model: jaxrec.Model, test: HeldOut, metric: str) -> float:
    """A figure from the model's scores of all pairs, by sorting each user's row."""
    model = model.fold_in(test.history) if test.history else model
    if metric == "pair_accuracy":
        pairs = test.to_frame("comparisons")
        a, b = (model.predict(pairs[["user", r]].to_numpy()).score for r in ("item_a", "item_b"))
        return float(np.mean(np.sign(a - b) * np.sign(pairs.label - 0.5) + 1) / 2)
    items = model.items if test.candidates is None else test.candidates
    rows = test.to_frame().query("rating >= 4")
    rows = rows[rows.user.isin(model.users) & rows.item.isin(items)]
    users = pd.Index(rows.user.unique())
    every_pair = pd.MultiIndex.from_product([users, items], names=["user", "item"]).to_frame(False)
    scores = model.predict(every_pair).score.to_numpy(copy=True).reshape(len(users), -1)
    seen = model.seen[model.users.get_indexer(users)][:, model.items.get_indexer(items)]
    scores[seen.toarray()] = -np.inf
    liked = np.zeros(scores.shape, bool)
    liked[users.get_indexer(rows.user), items.get_indexer(rows.item)] = True
    name, k = metric.split("@")[0], int(metric.split("@")[1])
    hits = np.take_along_axis(liked, np.lexsort((liked, -scores))[:, :k], 1)
    gains, totals = 1 / np.log2(np.arange(hits.shape[1]) + 2), liked.sum(1)
    ideal = gains.cumsum()[np.minimum(totals, len(gains)) - 1]
    return float(np.mean(hits.sum(1) / totals if name == "recall" else hits @ gains / ideal))


def table(feedback: jaxrec.Feedback, by: str, methods: Sequence[str]) -> pd.DataFrame:
    """A row for each method, with the largest gap between its figures and the plain ones."""
    train, test = jaxrec.split(feedback, by=by)
    configs = {name: config_named(name) for name in methods}
    if "ease" in configs:
        configs["tuned ease"] = jaxrec.tune(
            "ease", train, by=by, metric="ndcg@100", trials=10
        ).config
    rows = {}
    for name, config in configs.items():
        model = jaxrec.fit(config, train)
        figures = jaxrec.evaluate(model, test, k=[10, 20, 50, 100])
        gap = max(abs(figures[metric] - plain(model, test, metric)) for metric in METRICS[by])
        rows[name] = {metric: round(figures[metric], 4) for metric in METRICS[by]} | {"gap": gap}
    return pd.DataFrame(rows).T


def main(_: Sequence[str]) -> None:
    feedback = jaxrec.read_feedback(**{kind: flags.FLAGS[kind].value for kind in KINDS})
    print(table(feedback, flags.FLAGS.by, METHODS[flags.FLAGS.by]))


if __name__ == "__main__":
    for kind in KINDS:
        flags.DEFINE_string(kind, None, f"A file of {kind}.")
    flags.DEFINE_enum("by", "new_users", list(METHODS), "The protocol.")
    app.run(main)
