import pandas as pd

import jaxrec
from experiments import emoji_use, hosvd


def test_the_comparison_has_every_method_and_length(tmp_path, monkeypatch):
    monkeypatch.setattr(hosvd, "LENGTHS", [1, 5])
    table = hosvd.compare(hosvd.generate(100, 80), repeats=1, liked_only=True)
    assert table.index.tolist() == [(name, k) for name in hosvd.METHODS for k in (1, 5)]
    assert (table.recall.groupby("method").diff().dropna() >= 0).all()
    assert table.f1["HOSVD"].mean() > table.f1["HOSVD without sentiment"].mean()
    figure = hosvd.plot(table)
    figure.savefig(tmp_path / "plot.png")
    assert [len(axes.lines) for axes in figure.axes] == [6, 6, 6]


def test_emoji_use_is_counted_by_item_and_by_comment(tmp_path):
    rows = [("u", "a", "👍👍😡"), ("v", "a", "👍"), ("v", "a", "👍"), ("u", "b", "plain")]
    comments = pd.DataFrame(rows, columns=["user", "item", "text"])
    shares = emoji_use.distributions(jaxrec.read_feedback(comments=comments))
    expected = [{0: 0.5, 3: 0.5}, {1: 2 / 3, 2: 1 / 3}, {2: 1.0}]
    assert [each.to_dict() for each in shares.values()] == expected
    emoji_use.plot(shares).savefig(tmp_path / "plot.png")
