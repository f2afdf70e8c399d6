"""`jaxrec demo`: the whole way through, on synthetic feedback."""

import logging

import pandas as pd
from absl.flags import FlagValues

import jaxrec

_SHOWN = ["ndcg@10", "recall@10", "disliked@10", "rated_ndcg@10", "pair_accuracy"]


def demo(flags: FlagValues) -> None:
    logging.getLogger("jaxrec").setLevel(logging.WARNING)
    kinds = "ratings", "comparisons", "aspects", "comments"
    feedback = jaxrec.read_feedback(**jaxrec.synthetic_tables(kinds=kinds, seed=flags.seed))
    print(f"Synthetic data, in which every listener and album is made up:\n{feedback}\n")
    train, test = jaxrec.split(feedback, seed=flags.seed)
    hosvd = jaxrec.HOSVD(third_mode="sentiment")
    configs = [jaxrec.Popularity(), jaxrec.JPR(), jaxrec.PENMTF(), hosvd]
    models = {config.name: jaxrec.fit(config, train, seed=flags.seed) for config in configs}

    user = train.users[0]
    lists = {name: model.recommend(user, k=5).item for name, model in models.items()}
    print(f"Top 5 for {user}\n{pd.DataFrame(lists).to_string(index=False)}\n")
    item = lists["pe_nmtf"][0]
    parts = models["pe_nmtf"].explain(user, item).round(3).astype("string").fillna("")
    print(f"Why pe_nmtf recommends {item}\n{parts.to_string(index=False)}\n")
    figures = pd.DataFrame({name: jaxrec.evaluate(model, test) for name, model in models.items()})
    print(f"On the held-out fifth of the feedback\n{figures.T[_SHOWN].round(3).to_string()}")
