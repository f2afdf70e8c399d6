"""Trains, recommends and evaluates on a mesh, and prints how that differs from one device.

JAX settles its number of devices once, so the tests run this in processes of their own.
"""

import json
import sys
import tempfile
from pathlib import Path

import jax
import numpy as np
import optax

import jaxrec
from jaxrec.linalg import svd
from jaxrec.methods.base import method_of
from jaxrec.model.flattening import flatten
from jaxrec.sharding import REPLICATED, Devices
from jaxrec.training import epochs

CONFIGS = {
    "jpr": jaxrec.JPR(rank=16, epochs=4, negatives=64).with_fallbacks(),
    "jpr paper": jaxrec.JPR.paper(rank=8, epochs=10),
    "bpr": jaxrec.BPR(rank=8, batch_size=256),
    "pe_nmtf": jaxrec.PENMTF(rank=8),
    "pe_nmtf ratings by user": jaxrec.PENMTF(
        rank=4, target="rating", prior_side="user", middle="learned", epochs=10
    ),
    "nmtf optax": jaxrec.NMTF(rank=4, solver="optax", epochs=10),
    "hosvd": jaxrec.HOSVD(rank=12),
}
svd.MAX_DIRECT_SIZE_FOR_RANK = 50  # Or so small a tensor would never reach the devices.


def halves():
    """No number of devices divides the users. They come in order of activity."""
    tables = jaxrec.synthetic_tables(1003, 301, kinds=("ratings", "comparisons", "aspects"))
    ratings = tables["ratings"]
    tables["ratings"] = ratings[ratings.index % 40 < 40 - ratings.index // 1400]
    return jaxrec.split(jaxrec.read_feedback(**tables))


def bytes_on_a_device(config, train, mesh):
    method = method_of(config)
    data = method.prepare(config, train.settled(), mesh)
    state = epochs.first_state(method, config, data, 0, None)
    state, _ = next(epochs.states_after(0, method, config, state, data, 0, None))
    arrays = [x for x in jax.tree.leaves((data, state)) if isinstance(x, jax.Array)]
    return sum(max(shard.data.nbytes for shard in x.addressable_shards) for x in arrays)


def compared(config, train, test, mesh):
    models = [jaxrec.fit(config, train, mesh=each) for each in (None, mesh)]
    alone, shared = (model.predict(test.to_frame()).score for model in models)
    figures = [jaxrec.evaluate(model, test) for model in models]
    lists = [models[1].recommend(k=5, mesh=each) for each in (None, mesh)]
    on_mesh = jaxrec.evaluate(models[1], test, mesh=mesh)
    report = {
        "score_error": float(np.abs(shared - alone).max() / np.abs(alone).max()),
        "ndcg_ratio": figures[1]["ndcg@10"] / figures[0]["ndcg@10"],
        "rated_ndcg_ratio": figures[1]["rated_ndcg@10"] / figures[0]["rated_ndcg@10"],
        "same_lists": float((lists[0].item == lists[1].item).mean()),
        "metric_error": max(abs(on_mesh[name] - value) for name, value in figures[1].items()),
    }
    if hasattr(config, "epochs"):
        alone, shared = (bytes_on_a_device(config, train, each) for each in (None, mesh))
        report["memory_ratio"] = shared / alone
    return report


def resumes_exactly(train, mesh):
    """With an optimizer that looks across all rows, and has a state for each."""
    how = {"mesh": mesh, "optimizer": optax.chain(optax.clip_by_global_norm(1), optax.adam(0.1))}
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "run")
        jaxrec.fit(jaxrec.BPR(rank=4, epochs=1), train, checkpoint=path, **how)
        resumed = jaxrec.fit(
            jaxrec.BPR(rank=4, epochs=2), train, checkpoint=path, resume=True, **how
        )
    unbroken = jaxrec.fit(jaxrec.BPR(rank=4, epochs=2), train, **how)
    return all(map(np.array_equal, *(flatten("", m.scorer).values() for m in (resumed, unbroken))))


def copies_are_reconciled(mesh):
    """Unequal copies of a table, as a GPU's sums would leave them, become the first one."""
    devices = Devices.of(mesh)
    copies = [jax.device_put(np.full(3, 5.0 + n, "f"), d) for n, d in enumerate(mesh.devices.flat)]
    sharding = jax.sharding.NamedSharding(devices.mesh, REPLICATED)
    table = jax.make_array_from_single_device_arrays((3,), sharding, copies)
    return all(
        (own.data == 5).all() for own in jax.jit(devices.reconcile)(table).addressable_shards
    )


if __name__ == "__main__":
    names, (train, test) = sys.argv[1:], halves()
    mesh = jax.make_mesh((2, jax.device_count() // 2), ("any", "axes"))
    report = {name: compared(CONFIGS[name], train, test, mesh) for name in names if name in CONFIGS}
    if "resume" in names:
        report["resume"] = resumes_exactly(train, mesh) and copies_are_reconciled(mesh)
    print(json.dumps(report))
