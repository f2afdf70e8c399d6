"""With `jax_enable_x64`, every method gives what it gives without."""

import jax
import numpy as np
import pytest

import jaxrec

SMALL = {"rank": 4, "epochs": 3}
CONFIGS = [
    jaxrec.JPR(**SMALL),
    jaxrec.JPR.paper(**SMALL),
    jaxrec.BPR(**SMALL),
    jaxrec.PENMTF(**SMALL),
    jaxrec.PENMTF.paper(**SMALL),
    jaxrec.PENMTF(**SMALL, target="rating", middle="learned"),
    jaxrec.HOSVD(rank=4),
    jaxrec.HOSVD.paper(),
    jaxrec.ALS(**SMALL),
    jaxrec.EASE(),
    jaxrec.ItemKNN(neighbours=1),
]


def answers(config):
    kinds = "ratings", "comparisons", "aspects"
    tables = jaxrec.synthetic_tables(40, 48, items_per_user=12, kinds=kinds)
    train, test = jaxrec.split(jaxrec.read_feedback(**tables))
    model = jaxrec.fit(config, train)
    lists = model.recommend(k=3), model.recommend(history=test, k=3)
    parts = model.explain(model.users[0], model.items[0]).contribution.sum()
    return np.hstack(
        [*(each.score for each in lists), parts, jaxrec.evaluate(model, test)["ndcg@10"]]
    )


@pytest.mark.parametrize(
    "config",
    [CONFIGS[0], *(pytest.param(c, marks=pytest.mark.slow) for c in CONFIGS[1:])],
    ids=lambda config: config.name,
)
def test_double_precision_changes_only_the_rounding(config):
    single = answers(config)
    jax.config.update("jax_enable_x64", True)
    try:
        double = answers(config)
    finally:
        jax.config.update("jax_enable_x64", False)
    np.testing.assert_allclose(double, single, atol=2e-3 * np.abs(single).max())
