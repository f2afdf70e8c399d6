"""Run by each of two processes: together they must prepare what one process does alone."""

import sys
import weakref

import jax
import numpy as np

import jaxrec
from jaxrec.methods import jpr


def totals(examples):
    layout = examples.layout
    yield [layout.devices.fetch(sizes).sum() for sizes in examples.sizes.values()]
    for sides in filter(None, (examples.visits, examples.preconditioner)):
        yield from (axis.get(table) for axis, table in zip(layout, sides, strict=True))


def item_sums(data, factors):
    sums = jax.jit(lambda matrix, x: matrix.T @ x)(data.start.scaled, data.layout.rows.put(factors))
    return data.layout.columns.get(sums)


def share_of_own_cells(mesh):
    tables = jaxrec.synthetic_tables(101, 60, items_per_user=15)
    compared = tables["comparisons"]
    lone = compared[compared.user == compared.user.iloc[0]]  # The other process has none.
    feedback = jaxrec.read_feedback(tables["ratings"], comparisons=lone).settled()
    for config in (jaxrec.BPR(), jaxrec.JPR.paper(), jaxrec.JPR(rank=8)):
        alone, shared = (jpr.prepare(config, feedback, each) for each in (None, mesh))
        for block in ("liking", "catalogue")[: 1 + bool(alone.catalogue)]:
            one, two = (totals(getattr(data, block)) for data in (alone, shared))
            for expected, found in zip(one, two, strict=True):
                np.testing.assert_allclose(found, expected, rtol=1e-5)
    np.testing.assert_allclose(shared.chances, alone.chances, rtol=1e-5)
    np.testing.assert_array_equal(shared.is_linked, alone.is_linked)
    factors = np.random.default_rng(0).random((len(feedback.users), 3), np.float32)
    np.testing.assert_allclose(item_sums(shared, factors), item_sums(alone, factors), rtol=1e-4)
    own = shared.start.scaled.by_row.values.addressable_shards
    return sum(np.count_nonzero(shard.data) for shard in own) / feedback.seen.nnz


def check_the_whole_model(mesh):
    """The rest of the feedback is let go, and yet the model has every user's history."""
    ratings = jaxrec.synthetic_tables(101, 60, items_per_user=15)["ratings"]
    config, given, kept = jaxrec.JPR(rank=8, epochs=1, pair_weight=0, push_weight=0), [], []

    def read():
        given.append(weakref.ref((feedback := jaxrec.read_feedback(ratings)).tables["ratings"]))
        return feedback

    shared = jaxrec.fit(config, read(), mesh=mesh, callback=lambda _: kept.append(given[0]()))
    alone = jaxrec.fit(config, read())
    assert kept == [None]
    np.testing.assert_array_equal(shared.graded().toarray(), alone.graded().toarray())
    np.testing.assert_array_equal(shared.popularity, alone.popularity)
    users = np.arange(len(alone.users))
    for name in ("neighbours", "popularity", "least_squares"):
        found, expected = (model.scorer.blocks[name].scores(users) for model in (shared, alone))
        np.testing.assert_allclose(found, expected, atol=1e-3 * np.abs(expected).max())


if __name__ == "__main__":
    address, process = sys.argv[1], int(sys.argv[2])
    jax.distributed.initialize(address, 2, process, coordinator_bind_address=address)
    mesh = jax.make_mesh((jax.device_count(),), ("users",))
    check_the_whole_model(mesh)
    print(share_of_own_cells(mesh))
