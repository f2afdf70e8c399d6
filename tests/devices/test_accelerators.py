"""The forms that accelerators get: they lower for CUDA and TPUs, and give the CPU's results."""

import functools

import jax
import numpy as np
import pytest

import jaxrec
from jaxrec.methods.base import method_of
from jaxrec.retrieval import top_k
from jaxrec.training import epochs

pytestmark = pytest.mark.usefixtures("lists_on_devices")

# No other test has this rank, so none finds code that was traced for another backend.
CONFIGS = {
    "jpr": jaxrec.JPR(rank=23, target="next"),
    "jpr paper": jaxrec.JPR.paper(rank=23),
    "bpr": jaxrec.BPR(rank=23),
    "als": jaxrec.ALS(rank=23),
    "pe_nmtf": jaxrec.PENMTF(rank=23),
    "pe_nmtf paper": jaxrec.PENMTF.paper(rank=23),
    "nmtf ratings": jaxrec.NMTF(rank=23, target="rating"),
}
NEIGHBOURS = jaxrec.ItemKNN(neighbours=3), jaxrec.EASE()


@pytest.fixture(scope="module")
def sides():
    tables = jaxrec.synthetic_tables(230, 90, kinds=["ratings", "comparisons", "aspects"])
    return jaxrec.split(jaxrec.read_feedback(**tables))


@pytest.fixture
def as_on_a_gpu(monkeypatch):
    return functools.partial(monkeypatch.setattr, jax, "default_backend", lambda: "gpu")


@pytest.mark.parametrize("config", CONFIGS.values(), ids=CONFIGS)
def test_every_step_lowers_for_cuda_and_tpu(config, sides, as_on_a_gpu):
    as_on_a_gpu()
    config, key = config.with_fallbacks(), jax.random.key(0)
    method = method_of(config)
    data = method.prepare(config, sides[0].settled(), None)
    leaves, structure = jax.tree.flatten((config, data))

    def first_epoch(*leaves):
        config, data = jax.tree.unflatten(structure, leaves)
        state = method.init(config, data, key, None)
        return jax.tree.leaves(epochs._step(method, config, state, data, 0, 1, None))

    exported = jax.export.export(jax.jit(first_epoch), platforms=["cuda", "tpu"])(*leaves)
    assert exported.platforms == ("cuda", "tpu") and "callback" not in exported.mlir_module()


@pytest.mark.parametrize(
    "config", [CONFIGS["jpr"], CONFIGS["als"], *NEIGHBOURS], ids=lambda c: c.name
)
def test_the_accelerators_forms_agree_with_the_cpus(config, sides, as_on_a_gpu):
    config = config.with_fallbacks()
    expected = jaxrec.evaluate(jaxrec.fit(config, sides[0]), sides[1])["ndcg@10"]
    as_on_a_gpu()
    model = jaxrec.fit(config, sides[0])
    top_k._search.clear_cache()
    lists = model.recommend(k=7)
    on_host = model.scorer.scores(np.arange(len(model.users)))
    found = on_host[model.users.get_indexer(lists.user), model.items.get_indexer(lists.item)]
    np.testing.assert_allclose(lists.score, found, atol=1e-4 * abs(found).max())
    assert jaxrec.evaluate(model, sides[1])["ndcg@10"] == pytest.approx(expected, rel=0.03)
    assert not model.seen[
        model.users.get_indexer(lists.user), model.items.get_indexer(lists.item)
    ].any()
