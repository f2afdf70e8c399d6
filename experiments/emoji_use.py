"""How emoji are used, as in figures 1 and 2 of Guo, Yue, Li and Liu (2018).

python experiments/emoji_use.py  # on generated comments
python experiments/emoji_use.py --comments=F --plot=emoji_use.png
"""

from collections.abc import Sequence
from typing import Any

import pandas as pd
from absl import app, flags, logging

import jaxrec


def distributions(feedback: jaxrec.Feedback) -> dict[str, pd.Series]:
    """For each of the three counts, the share of items or comments that have each value."""
    comments = feedback.comment_sentiment
    with_emoji = comments[comments.n_emoji > 0]
    counts = {
        "Comments with emoji on an item": (comments.n_emoji > 0).groupby(comments.item).sum(),
        "Kinds of emoji in a comment": with_emoji.n_kinds,
        "Users with emoji on an item": with_emoji.groupby("item").user.nunique(),
    }
    return {name: each.value_counts(normalize=True).sort_index() for name, each in counts.items()}


def plot(shares: dict[str, pd.Series]) -> Any:
    from matplotlib.figure import Figure

    figure = Figure(figsize=(11, 3.6), layout="constrained")
    for axes, (name, each) in zip(figure.subplots(1, 3), shares.items(), strict=True):
        axes.plot(each, "o", markersize=4)
        axes.set(xlabel=name, ylabel="Share", xscale="symlog", yscale="log")
        axes.grid(alpha=0.3)
    return figure


def main(_: Sequence[str]) -> None:
    given = flags.FLAGS
    logging.set_verbosity(logging.WARNING)
    comments = given.comments or jaxrec.synthetic_tables(kinds=["comments"])["comments"]
    try:
        shares = distributions(jaxrec.read_feedback(comments=comments))
    except jaxrec.JaxrecError as error:
        raise SystemExit(str(error)) from None
    by_item, kinds, users = shares.values()
    print(f"Items with a comment that has emoji: {by_item.loc[1:].sum():.1%}")
    print(f"Such comments with at most 3 kinds: {kinds.loc[:3].sum():.1%}")
    print(f"Such items with under 3 users: {users.loc[:2].sum():.1%}")
    plot(shares).savefig(given.plot, dpi=150)


if __name__ == "__main__":
    flags.DEFINE_string("comments", None, "File of user, item, text; by default generated.")
    flags.DEFINE_string("plot", "emoji_use.png", "Where to save the plot.")
    app.run(main)
