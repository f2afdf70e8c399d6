"""What descriptions of items add to lists and to explanations: the figures of docs/descriptions.md.

python experiments/descriptions.py --task=shares --reviews=F
python experiments/descriptions.py --task=warm --reviews=F
python experiments/descriptions.py --task=warm --ratings=F --item_attributes=F
python experiments/descriptions.py --task=cold --ratings=F --item_attributes=F --test=F
python experiments/descriptions.py --task=cold --ratings=F --aspects=F

Without files, it runs on synthetic reviews.
"""

import dataclasses
from collections.abc import Sequence

import numpy as np
import pandas as pd
from absl import app, flags, logging
from scipy.sparse.linalg import svds

import jaxrec
from jaxrec import Feedback, Model
from jaxrec.methods.features import Keywords, frozen_in
from jaxrec.sentiment.aspects import apply_vocabulary

if __package__:
    from experiments.nmtf import item_folds, ranking_quality
else:  # Run as a file, whose folder is on the path.
    from nmtf import item_folds, ranking_quality

SOURCES = "ratings", "reviews", "aspects", "item_attributes"
# Each method, and what it is without descriptions.
METHODS = {"jpr": (jaxrec.JPR(), jaxrec.JPR()), "pe_nmtf": (jaxrec.PENMTF(), jaxrec.NMF())}


def cut_histories(feedback: Feedback, length: int, seed: int = 0) -> Feedback:
    """The feedback with so many of each user's pairs, drawn at random."""
    draws = pd.Series(np.random.default_rng(seed).random(feedback.seen.nnz))
    return feedback.select_pairs(draws.groupby(feedback.signals.users).rank().to_numpy() <= length)


def listed_merits(model: Model, mentions: pd.DataFrame, n_users: int = 300) -> dict[str, float]:
    """What `explain` shows for some users' top five, with the praise counted anew in `mentions`."""
    praisers = mentions[mentions.polarity > 0].groupby(["item", "aspect"]).user.nunique()
    users = np.random.default_rng(0).permutation(model.users)[:n_users]
    lists, shares, people = model.recommend(users, k=5, explain=True), [], []
    for user, item, score in lists[["user", "item", "score"]].to_numpy():
        merits = model.explain(user, item).query("kind == 'merit'")
        shares.append(merits.contribution.sum() / score if score > 0 else 0)
        people.extend(praisers[item, aspect] for aspect in merits.part[:1])
    return {
        "median share": float(np.median(shares)),
        "aspect_share(5)": model.aspect_share(5),
        "led by one person": float(np.mean(np.array(people) < 2)),
        "sentences with a merit": float(lists.reason.str.contains("reviewers praise").mean()),
    }


def shares(feedback: Feedback, config: jaxrec.PENMTF) -> pd.DataFrame:
    """The listed merits of the whole feedback, and with each user cut to two reviews."""

    def measured(model: Model, trained_on: Feedback) -> dict[str, float]:
        names = frozen_in(model.scorer).vocabulary.aspects.tolist()
        return listed_merits(
            model, apply_vocabulary(trained_on.with_ids(trained_on.mentions), names)
        )

    whole, short = jaxrec.fit(config, feedback), cut_histories(feedback, 2)
    newcomers = dataclasses.replace(short, users=short.users + " again")
    rows = {
        "all reviews": measured(whole, feedback),
        "trained on two a user": measured(jaxrec.fit(config, short), short),
        "new users with two": measured(whole.fold_in(newcomers), feedback),
    }
    return pd.DataFrame(rows).T


def warm(feedback: Feedback, configs: dict[str, tuple], seeds: Sequence[int]) -> pd.DataFrame:
    """Mean NDCG@10 over random 80/20 splits, from the ratings alone and with the descriptions."""
    rows = []
    for seed in seeds:
        train, test = jaxrec.split(feedback, seed=seed)
        bare = jaxrec.read_feedback(train.to_frame())
        # Both are judged on the items that have ratings.
        train, test = (
            side.without(side.users[:0], feedback.with_described().items.difference(bare.items))
            for side in (train, test)
        )
        for name, (config, plain) in configs.items():
            models = {"alone": jaxrec.fit(plain, bare), "described": jaxrec.fit(config, train)}
            found = {key: jaxrec.evaluate(model, test)["ndcg@10"] for key, model in models.items()}
            rows.append({"method": name, **found})
    table = pd.DataFrame(rows).groupby("method").mean()
    return table.assign(ratio=table.described / table.alone)


def as_embeddings(feedback: Feedback, width: int) -> Feedback:
    """The feedback with its tags replaced by their leading singular vectors, of any sign."""
    feedback = feedback.with_described()
    rows = Keywords.fit(jaxrec.NMF(), feedback, 1.0).item_rows
    vectors, values, _ = svds(rows, width, random_state=0)
    table = pd.DataFrame({"item": feedback.items, "embedding": list(vectors * values)})
    described = jaxrec.read_feedback(item_attributes=table[np.diff(rows.indptr) > 0])
    return dataclasses.replace(feedback, attributes=described.attributes)


def cold(
    feedback: Feedback, test: pd.DataFrame, configs: dict[str, tuple], width: int
) -> pd.DataFrame:
    """NDCG@20 among the described items of the test. An item without tags counts as missed."""
    candidates = test.item[test.item.isin(feedback.attributes["item"].item)].unique()
    discounts = 1 / np.log2(np.arange(20) + 2)
    sizes = test.groupby("user").size().clip(upper=20)
    ideal = pd.Series(discounts.cumsum()[sizes - 1], sizes.index)

    def ndcg(model: Model) -> float:
        hits = model.recommend(k=20, candidates=candidates).merge(test[["user", "item"]])
        gains = pd.Series(discounts[hits["rank"] - 1]).groupby(hits.user).sum()
        return float((gains.reindex(ideal.index, fill_value=0) / ideal).mean())

    forms = {"tags": feedback, f"{width} signed dimensions": as_embeddings(feedback, width)}
    return pd.DataFrame(
        {
            form: {name: ndcg(jaxrec.fit(config, train)) for name, (config, _) in configs.items()}
            for form, train in forms.items()
        }
    )


def cold_by_reviews(feedback: Feedback, configs: dict[str, tuple]) -> pd.DataFrame:
    """Graded NDCG@10 among a fifth of the items, which keep three reviews and no rating."""
    train, test = next(item_folds(feedback, 5))
    methods = {name: config for name, (config, _) in configs.items()}
    found = {
        name: ranking_quality(jaxrec.fit(config, train), test, among_test_items=True)
        for name, config in (methods | {"content_knn": jaxrec.ContentKNN()}).items()
    }
    return pd.Series(found, name="ndcg@10").to_frame()


def main(_: Sequence[str]) -> None:
    given = flags.FLAGS
    logging.set_verbosity(logging.ERROR)
    sources = {kind: given[kind].value for kind in SOURCES if given[kind].value}
    configs = {name: METHODS[name] for name in given.method}
    if given.prior_share is not None and "pe_nmtf" in configs:
        configs["pe_nmtf"] = jaxrec.PENMTF(prior_share=given.prior_share), jaxrec.NMF()
    try:
        sources = sources or jaxrec.synthetic_tables(kinds=["ratings", "reviews"])
        feedback = jaxrec.read_feedback(**sources)
        if given.task == "shares":
            table = shares(feedback, jaxrec.PENMTF(prior_share=given.prior_share))
        elif given.task == "warm":
            table = warm(feedback, configs, range(given.seed, given.seed + given.splits))
        elif given.test and given.item_attributes:
            test = jaxrec.read_feedback(given.test).to_frame()
            table = cold(feedback, test, configs, given.dimensions)
        elif given.test or given.item_attributes:
            raise SystemExit("--task=cold needs both --item_attributes and --test, or neither.")
        else:
            table = cold_by_reviews(feedback, configs)
    except jaxrec.JaxrecError as error:
        raise SystemExit(str(error)) from None
    print(table.round(4).to_string())


if __name__ == "__main__":
    flags.DEFINE_enum("task", "shares", ["shares", "warm", "cold"], "Which table to make.")
    for _kind in SOURCES:
        flags.DEFINE_string(_kind, None, f"File of {_kind}.")
    flags.DEFINE_string("test", None, "For cold items, a file of user, item.")
    flags.DEFINE_multi_enum("method", list(METHODS), list(METHODS), "Methods to run.")
    flags.DEFINE_float("prior_share", None, "PE-NMTF's setting, in place of its default.")
    flags.DEFINE_integer("splits", 5, "For warm items, how many splits.", lower_bound=1)
    flags.DEFINE_integer("seed", 0, "The first split's seed.")
    flags.DEFINE_integer("dimensions", 256, "For cold items, the width of the embeddings.")
    app.run(main)
