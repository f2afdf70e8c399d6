"""Default settings against the best published figures, and against tuned peers.

    python experiments/published.py --splits=FOLDER [--only=gowalla,kuairec] [--parts]
    python experiments/published.py --ratings=F,G [--comments=H] [--models=jpr,hosvd] [--cuts]

Each split is a folder with `train.csv*`, `test.csv*` and `best.json`, which gives the list length
`k`, the best published `ndcg`, and for graded feedback the lowest relevant rating, `liked_from`.
Any `flags` there are JPR's, such as `target`. With --parts, the table shows JPR without each of its
blocks instead. Files of ratings or comments are split at random, and the methods face EASE. --cuts
adds data of other shapes, cut from them.
"""

import dataclasses
import itertools
import json
import logging
import math
from collections.abc import Iterator, Sequence
from pathlib import Path

import numpy as np
import pandas as pd
from absl import app, flags
from scipy import sparse

import jaxrec
from jaxrec import JPR, Feedback, Model
from jaxrec.methods.baselines import ease
from jaxrec.methods.registry import config_named

FLAGS = flags.FLAGS
METHODS = {name: config_named(name) for name in ("jpr", "popularity", "item_knn", "als", "ease")}
PARTS = {
    "jpr": JPR(),
    "no ranking losses": JPR(pair_weight=0, push_weight=0),
    "no least squares": JPR(least_squares_weight=0),
    "no neighbours": JPR(neighbour_weight=0),
    "no popularity": JPR(popularity_weight=0),
    "fixed settings": JPR().with_fallbacks(),
}


def ndcg_of_all(model: Model, relevant: pd.DataFrame, k: int) -> float:
    """NDCG as papers count it: a relevant pair that training has, or cannot know, is a miss."""
    hits = model.recommend(k=k).merge(relevant)
    sizes = relevant.groupby("user").size().clip(upper=k)
    ideals = pd.Series(np.cumsum(1 / np.log2(np.arange(k) + 2))[sizes - 1], sizes.index)
    return float((1 / np.log2(hits["rank"] + 1) / hits.user.map(ideals)).sum() / len(sizes))


def tuned_als(train: Feedback, k: int) -> Model:
    """implicit's ALS at rank 128, with the confidence and penalty that do best on validation."""
    from implicit.cpu.als import AlternatingLeastSquares
    from threadpoolctl import threadpool_limits

    def fitted(feedback: Feedback, alpha: float, penalty: float) -> Model:
        signals = feedback.signals
        likes = sparse.csr_matrix(signals.with_sign(1), dtype="f")
        with threadpool_limits(1, "blas"):
            peer = AlternatingLeastSquares(128, penalty, alpha, iterations=8, random_state=0)
            peer.fit(likes, show_progress=False)
        return Model.from_factors(feedback, peer.user_factors, peer.item_factors)

    part, validation = jaxrec.split(train.settled(), 0.1, by="user")
    best = max(
        itertools.product((2, 10, 50), (20, 100)),
        key=lambda settings: jaxrec.evaluate(fitted(part, *settings), validation, k=k)[f"ndcg@{k}"],
    )
    return fitted(train, *best)


def on_split(folder: Path, parts: bool = False) -> dict[str, float]:
    """The best published NDCG, and each method's."""
    best = json.loads((folder / "best.json").read_text())
    train, test = (
        pd.read_csv(next(folder.glob(f"{side}.csv*")), dtype={"user": str, "item": str})
        for side in ("train", "test")
    )
    if "liked_from" in best:
        test = test[test.rating >= best["liked_from"]]
    feedback, relevant = jaxrec.read_feedback(train), test[["user", "item"]].drop_duplicates()
    row = {"best published": best["ndcg"]}
    for label, config in (PARTS if parts else METHODS).items():
        if isinstance(config, JPR):
            config = dataclasses.replace(config, **best.get("flags", {}))
        try:
            row[label] = ndcg_of_all(jaxrec.fit(config, feedback), relevant, best["k"])
        except jaxrec.InputError:  # EASE, on a large catalogue.
            row[label] = math.nan
    if not parts:
        row["implicit's ALS"] = ndcg_of_all(tuned_als(feedback, best["k"]), relevant, best["k"])
    return row


def against_ease(feedback: Feedback, methods: Sequence[str], seed: int = 0) -> dict[str, float]:
    """NDCG@10 on an 80/20 split. EASE gets the best of four penalties on the test itself."""
    train, test = jaxrec.split(feedback, seed=seed)
    plain = train
    if "comments" in feedback.tables:  # Any comment is relevant, and EASE sees only the pairs.
        pairs = (side.to_frame("comments")[["user", "item"]] for side in (train, test))
        plain, test = map(jaxrec.read_feedback, pairs)
    unit = ease.penalty(jaxrec.EASE(regularization=1), plain.signals.interest())
    peers = (jaxrec.EASE(regularization=n / unit, use_dislikes=True) for n in (30, 100, 300, 1000))
    tried = (jaxrec.evaluate(jaxrec.fit(peer, plain), test) for peer in peers)
    figures = {"ease": max(tried, key=lambda each: each["ndcg@10"])}
    for name in ("popularity", *methods):
        figures[name] = jaxrec.evaluate(jaxrec.fit(config_named(name), train, seed=seed), test)
    row = {name: each["ndcg@10"] for name, each in figures.items()}
    rated = (name for name in ("ease", *methods) if "rated_ndcg@10" in figures[name])
    return row | {f"{name}, rated": figures[name]["rated_ndcg@10"] for name in rated}


def cuts(feedback: Feedback) -> Iterator[tuple[str, Feedback]]:
    """Ratings with fewer items, shorter histories, a denser core, and more dislikes."""
    rows = feedback.to_frame().sample(frac=1, random_state=0)
    is_liked = rows.rating >= feedback.settled().rating_scale.relevant_from
    items, users = (rows[side].value_counts().index for side in ("item", "user"))
    tables = {
        "50 items": rows[rows.item.isin(items[:50])],
        "4 ratings a user": rows.groupby("user").head(4),
        "a tenth of the rows": rows[: len(rows) // 10],
        "dense core": rows[rows.item.isin(items[:500]) & rows.user.isin(users[:500])],
        "86% dislikes": pd.concat([rows[~is_liked], rows[is_liked][: (~is_liked).sum() // 6]]),
    }
    return ((name, jaxrec.read_feedback(table)) for name, table in tables.items())


def given_files() -> Iterator[tuple[str, Feedback]]:
    for path in FLAGS.ratings:
        yield Path(path).name, (feedback := jaxrec.read_feedback(path))
        if FLAGS.cuts:
            yield from ((f"{Path(path).name}, {name}", cut) for name, cut in cuts(feedback))
    for path in FLAGS.comments:
        yield Path(path).name, jaxrec.k_core(jaxrec.read_feedback(comments=path), 3)
    for path in FLAGS.votes:
        yield Path(path).name, jaxrec.read_feedback(events=path, positive="1", negative="-1")


def main(_: Sequence[str]) -> None:
    logging.getLogger("jaxrec").setLevel(logging.WARNING)
    if FLAGS.splits:
        folders = sorted(path.parent for path in Path(FLAGS.splits).glob("*/best.json"))
        folders = [folder for folder in folders if folder.name in (FLAGS.only or [folder.name])]
        rows = {folder.name: on_split(folder, FLAGS.parts) for folder in folders}
    else:
        rows = {
            name: pd.DataFrame(
                against_ease(each, FLAGS.models, n) for n in range(FLAGS.seeds)
            ).mean()
            for name, each in given_files()
        }
    if not rows:
        raise app.UsageError("Give --splits, --ratings, --comments or --votes.")
    print(pd.DataFrame(rows).T.round(4).to_string())


if __name__ == "__main__":
    flags.DEFINE_string("splits", None, "A folder of published splits.")
    flags.DEFINE_list("only", [], "The splits to run. By default, all.")
    flags.DEFINE_bool("parts", False, "Compare the default JPR with itself, less each part.")
    flags.DEFINE_list("ratings", [], "Files of user, item, rating.")
    flags.DEFINE_list("comments", [], "Files of user, item, text, which are cut to their 3-core.")
    flags.DEFINE_list("votes", [], "Files of user, item, action, where 1 is for and -1 against.")
    flags.DEFINE_list("models", ["jpr"], "The methods that face EASE.")
    flags.DEFINE_integer("seeds", 1, "How many random splits to average.")
    flags.DEFINE_bool("cuts", False, "Also cut data of other shapes from each file of ratings.")
    app.run(main)
