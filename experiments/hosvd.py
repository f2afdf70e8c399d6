"""The comparison of Guo, Yue, Li and Liu (2018): precision, recall and F1 at 1 to 5.

python experiments/hosvd.py  # on generated comments
python experiments/hosvd.py --comments=F [--item_attributes=F] [--core=K] --plot=hosvd.png
"""

import dataclasses
from collections.abc import Sequence
from typing import Any

import pandas as pd
from absl import app, flags, logging

import jaxrec
from jaxrec import HOSVD, Feedback

METHODS = {
    "HOSVD": HOSVD(),
    "HOSVD without sentiment": HOSVD(third_mode="none", dislike_weight=1),
    "Emoji HOSVD, as published": HOSVD.paper(third_mode="sentiment"),
    "Item CF": jaxrec.ItemKNN.paper(),
    "PersonalRank": jaxrec.PersonalRank.paper(),
    "Category HOSVD": HOSVD.paper(third_mode="category"),
}
BLIND_TO_SENTIMENT = ("Item CF", "PersonalRank")
METRICS = {"precision": "Precision", "recall": "Recall", "f1": "F1"}
LENGTHS = range(1, 6)


def generate(n_users: int = 600, n_items: int = 400) -> Feedback:
    """The synthetic albums, with a comment in place of each rating and genres as categories."""
    kinds = "comments", "item_attributes"
    return jaxrec.read_feedback(
        **jaxrec.synthetic_tables(n_users, n_items, items_per_user=25, kinds=kinds)
    )


def without_sentiment(feedback: Feedback) -> Feedback:
    """Each commented pair as a plain interaction, which is relevant."""
    pairs = feedback.pair_sentiment[["user", "item"]]
    return dataclasses.replace(feedback, tables={"ratings": pairs})


def compare(feedback: Feedback, *, repeats: int, liked_only: bool = False) -> pd.DataFrame:
    """Each method's metrics at each length of list, as means over 80/20 splits.

    F1 is that of the mean precision and recall, and not `evaluate`'s mean of each user's F1.
    """
    rows = []
    for seed in range(repeats):
        train, test = jaxrec.split(feedback, 0.2, seed=seed)
        test = test if liked_only else without_sentiment(test)
        for name, config in METHODS.items():
            if name == "Category HOSVD" and "item" not in feedback.attributes:
                continue
            given = without_sentiment(train) if name in BLIND_TO_SENTIMENT else train
            model = jaxrec.fit(config, given, seed=seed)
            for k in LENGTHS:
                figures = jaxrec.evaluate(model, test, k=k)
                rows.append({"method": name, "k": k} | {m: figures[f"{m}@{k}"] for m in METRICS})
    table = pd.DataFrame(rows).groupby(["method", "k"], sort=False).mean()
    return table.assign(f1=table.eval("2 * precision * recall / (precision + recall)").fillna(0))


def plot(table: pd.DataFrame) -> Any:
    from matplotlib.figure import Figure

    figure = Figure(figsize=(11, 4), layout="constrained")
    for axes, (metric, title) in zip(figure.subplots(1, 3), METRICS.items(), strict=True):
        for name, marker in zip(table.index.unique("method"), "os^vDx", strict=False):
            axes.plot(table.loc[name, metric], marker=marker, label=name)
        axes.set(title=title, xlabel="Length of the list", xticks=LENGTHS, ylim=(0, None))
        axes.grid(alpha=0.3)
    figure.legend(*axes.get_legend_handles_labels(), loc="outside lower center", ncols=3)
    return figure


def main(_: Sequence[str]) -> None:
    given = flags.FLAGS
    logging.set_verbosity(logging.WARNING)
    try:
        if given.comments is None:
            feedback = generate()
        else:
            sources = {"comments": given.comments, "item_attributes": given.item_attributes}
            feedback = jaxrec.read_feedback(**sources)
        cleaned, steps = jaxrec.clean_comments(
            feedback, core="max" if given.core < 0 else given.core
        )
        table = compare(cleaned, repeats=given.repeats, liked_only=given.liked_only)
    except jaxrec.JaxrecError as error:
        raise SystemExit(str(error)) from None
    means = table.groupby("method", sort=False).mean()
    print(steps.to_string(index=False), table.round(4).to_string(), sep="\n\n")
    print("\nMeans over the lengths", means.round(4).to_string(), sep="\n")
    plot(table).savefig(given.plot, dpi=150)


if __name__ == "__main__":
    flags.DEFINE_string("comments", None, "File of user, item, text; by default generated.")
    flags.DEFINE_string("item_attributes", None, "File of item, attribute, for category HOSVD.")
    flags.DEFINE_integer("core", 0, "k of the projection network's core; -1 for the maximum.")
    flags.DEFINE_bool("liked_only", False, "Count only held-out pairs of positive sentiment.")
    flags.DEFINE_integer("repeats", 3, "Splits to average over.", lower_bound=1)
    flags.DEFINE_string("plot", "hosvd.png", "Where to save the plot.")
    app.run(main)
