from experiments import hosvd


def test_the_comparison_has_every_method_and_length(tmp_path, monkeypatch):
    monkeypatch.setattr(hosvd, "LENGTHS", [1, 5])
    table = hosvd.compare(hosvd.generate(100, 80), repeats=1, liked_only=True)
    assert table.index.tolist() == [(name, k) for name in hosvd.METHODS for k in (1, 5)]
    assert (table.recall.groupby("method").diff().dropna() >= 0).all()
    assert table.f1["HOSVD"].mean() > table.f1["HOSVD without sentiment"].mean()
    figure = hosvd.plot(table)
    figure.savefig(tmp_path / "plot.png")
    assert [len(axes.lines) for axes in figure.axes] == [6, 6, 6]
