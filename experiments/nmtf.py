"""The cold-start table of Chen, Zhang and Yu (2022): four variants, as published and by default.

python experiments/nmtf.py  # on generated opinions
python experiments/nmtf.py --ratings=F --aspects=F
python experiments/nmtf.py --reviews=F
"""

import dataclasses
from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np
import pandas as pd
from absl import app, flags, logging

import jaxrec
from jaxrec import Feedback, Model

VARIANTS = {
    config.name: config for config in (jaxrec.NMF, jaxrec.NMTF, jaxrec.FENMTF, jaxrec.PENMTF)
}
ASPECTS = np.array(["battery", "screen", "sound", "price", "weight", "camera", "grip", "signal"])
K = 10


def generate(n_users: int = 500, n_items: int = 300, seed: int = 0) -> dict[str, pd.DataFrame]:
    """Each user cares for one aspect, and picks and likes the items that are good at it.

    Reviews name aspects at random, so only their polarity says what an item is like.
    """
    rng = np.random.default_rng(seed)
    is_good = rng.random((n_items, len(ASPECTS))) < 0.25
    suits = is_good[:, np.arange(n_users) % len(ASPECTS)].T
    users, items = np.nonzero(rng.random(suits.shape) < np.where(suits, 30, 2) / n_items)
    stars = np.round(2.5 + 1.8 * suits[users, items] + rng.normal(0, 0.6, len(users))).clip(1, 5)
    ratings = pd.DataFrame({"user": users, "item": items, "rating": stars})
    aspects = ratings.loc[ratings.index.repeat(4), ["user", "item"]]
    named = rng.integers(len(ASPECTS), size=len(aspects))
    praised = is_good[aspects.item, named] != (rng.random(len(aspects)) < 0.05)
    aspects = aspects.assign(aspect=ASPECTS[named], polarity=np.where(praised, 1, -1))
    return {"ratings": ratings, "aspects": aspects.reset_index(drop=True)}


def graded_ndcg(lists: pd.DataFrame, test: pd.DataFrame) -> float:
    """NDCG@K with the held-out ratings as gains, over the users who have one."""

    def gain(rows: pd.DataFrame) -> pd.Series:
        return (rows.rating / np.log2(rows["rank"] + 1))[rows["rank"] <= K].groupby(rows.user).sum()

    ideal = gain(test.assign(rank=test.groupby("user").rating.rank("first", ascending=False)))
    return float((gain(lists.merge(test)).reindex(ideal.index, fill_value=0) / ideal).mean())


def item_folds(feedback: Feedback, folds: int) -> Iterator[tuple[Feedback, Feedback]]:
    """Held-out items keep no rating, and the opinions of three users who are not tested."""
    pairs = feedback.mentions[["user", "item"]].drop_duplicates().sample(frac=1, random_state=0)
    describes = np.zeros(feedback.seen.nnz, bool)
    describes[feedback.locate(pairs[pairs.groupby("item").cumcount() < 3])] = True
    fold_of = np.random.default_rng(0).permutation(len(feedback.items)) % folds
    is_known = np.bincount(pairs.item, minlength=len(fold_of)) >= 5
    for fold in range(folds):
        held = (is_known & (fold_of == fold))[feedback.seen.indices]
        kept = {
            kind: (~held | describes & (kind != "ratings"))[feedback.locate(table)]
            for kind, table in feedback.tables.items()
        }
        yield feedback.select(kept), feedback.select_pairs(held & ~describes)


def ranking_quality(model: Model, test: Feedback, *, among_test_items: bool = False) -> float:
    rows = test.to_frame()[["user", "item", "rating"]]
    rows = rows[rows.user.isin(model.users) & rows.item.isin(model.items)]
    candidates = rows.item.unique() if among_test_items else None
    return graded_ndcg(model.recommend(rows.user.unique(), K, candidates=candidates), rows)


def zero_filled_rmse(model: Model, test: Feedback) -> float:
    """The RMSE of a fit of every cell, whose scores are put back on the rating scale."""
    rows, lowest = test.to_frame(), model.config.dislike_target
    rows = rows[rows.user.isin(model.users) & rows.item.isin(model.items)]
    (low, high), scores = model.rating_scale.scale, model.predict(rows).score.to_numpy()
    ratings = low + (high - low) * (scores - lowest) / (1 - lowest)
    return float(np.sqrt(np.mean((ratings - rows.rating) ** 2)))


def compare(feedback: Feedback, configs: dict[Any, Any], folds: int) -> pd.DataFrame:
    """Means over disjoint 90/10 splits. Each figure has its own fit: no one fit serves them all."""
    if "rating" not in feedback.tables.get("ratings", ()):
        raise jaxrec.InputError("The table needs ratings with values.")
    rows = []
    splits = zip(jaxrec.k_fold(feedback, 10), item_folds(feedback, folds), strict=False)
    for (train, test), (warm, cold) in splits:
        for (form, name), config in configs.items():
            ranker = jaxrec.fit(config, train)
            rater = jaxrec.fit(dataclasses.replace(config, target="rating"), train)
            figures = {
                "zero_filled_rmse": zero_filled_rmse(ranker, test) if form == "paper" else np.nan,
                "masked_rmse": jaxrec.evaluate(rater, test)["rmse"],
                "ndcg": ranking_quality(ranker, test),
                "cold_ndcg": ranking_quality(jaxrec.fit(config, warm), cold, among_test_items=True),
            }
            rows.append({"form": form, "method": name, **figures})
    return pd.DataFrame(rows).groupby(["form", "method"], sort=False).mean()


def read(given: Any) -> Feedback:
    sources = {kind: given[kind].value for kind in ("ratings", "aspects", "reviews")}
    return jaxrec.read_feedback(**(sources if any(sources.values()) else generate()))


def define_sources() -> None:
    flags.DEFINE_string("ratings", None, "File of user, item, rating; by default generated.")
    flags.DEFINE_string("aspects", None, "File of user, item, aspect, polarity.")
    flags.DEFINE_string("reviews", None, "File of user, item, text, rating, in place of both.")


def main(_: Sequence[str]) -> None:
    given = flags.FLAGS
    logging.set_verbosity(logging.WARNING)
    configs = {
        (form, name): VARIANTS[name].paper() if form == "paper" else VARIANTS[name]()
        for form in given.form
        for name in given.method
    }
    try:
        print(compare(read(given), configs, given.folds).round(4).to_string())
    except jaxrec.JaxrecError as error:
        raise SystemExit(str(error)) from None


if __name__ == "__main__":
    define_sources()
    flags.DEFINE_multi_enum("form", ["paper", "default"], ["paper", "default"], "Forms to run.")
    flags.DEFINE_multi_enum("method", list(VARIANTS), list(VARIANTS), "Variants to run.")
    flags.DEFINE_integer("folds", 5, "Splits to average.", lower_bound=2, upper_bound=10)
    app.run(main)
