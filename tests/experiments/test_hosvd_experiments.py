import numpy as np

from experiments import hosvd
from experiments.benchmarks import comments, decomposition


def test_the_comparison_has_every_method_and_length(tmp_path, monkeypatch):
    monkeypatch.setattr(hosvd, "LENGTHS", [1, 5])
    table = hosvd.compare(hosvd.generate(100, 80), repeats=1, liked_only=True)
    assert table.index.tolist() == [(name, k) for name in hosvd.METHODS for k in (1, 5)]
    assert (table.recall.groupby("method").diff().dropna() >= 0).all()
    assert table.f1["HOSVD"].mean() > table.f1["HOSVD without sentiment"].mean()
    figure = hosvd.plot(table)
    figure.savefig(tmp_path / "plot.png")
    assert [len(axes.lines) for axes in figure.axes] == [6, 6, 6]


def test_the_comments_benchmark_trains_on_the_size_asked():
    rows = comments.generate("comments", 70, 60, 900, 0)
    assert rows.nunique().tolist() == [70, 60, 900]
    figures = comments.measure("comments", 70, 60, 900, 0)
    assert 0 < figures["model_gb"] < figures["peak_gb"]


def test_the_decomposition_benchmark_agrees_with_its_peer():
    indices, dense = (
        decomposition.generate((40, 4, 20), 200, 1, 0),
        np.zeros((40, 4, 20), order="F"),
    )
    dense[tuple(indices.T)] = 1
    ours = decomposition.hosvd(indices, shape=dense.shape)
    theirs = decomposition.first_level(*decomposition.with_pyttb(dense, ours.ranks))
    np.testing.assert_allclose(decomposition.first_level(*ours[:2]), theirs, atol=1e-4)
