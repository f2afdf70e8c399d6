import json
import types

import pandas as pd
import pytest

import jaxrec
from experiments import published


def test_pairs_that_training_cannot_know_are_misses():
    lists = pd.DataFrame({"user": "u", "rank": [1, 2], "item": ["x", "a"]})
    relevant = pd.DataFrame({"user": ["u", "u", "stranger"], "item": ["a", "unheard of", "a"]})
    model = types.SimpleNamespace(recommend=lambda k: lists)
    assert published.ndcg_of_all(model, relevant, 2) == pytest.approx(0.63093 / 1.63093 / 2)


def test_a_folder_gives_a_row_of_the_table(halves, tmp_path, monkeypatch):
    monkeypatch.setattr(published, "METHODS", {"popularity": jaxrec.Popularity()})
    for name, side in zip(("train", "test"), halves, strict=True):
        side.to_frame().to_csv(tmp_path / f"{name}.csv.xz", index=False)
    (tmp_path / "best.json").write_text(json.dumps({"k": 10, "ndcg": 0.5, "liked_from": 4}))
    row = published.on_split(tmp_path)
    assert row["best published"] == 0.5 and row["implicit's ALS"] > 1.3 * row["popularity"]


def test_ease_is_tuned_and_cuts_have_their_shapes(tables):
    feedback = jaxrec.read_feedback(tables["ratings"])
    row = published.against_ease(feedback, ["item_knn"])
    assert min(row["ease"], row["item_knn"]) > 1.5 * row["popularity"]
    cuts = {name: cut.to_frame() for name, cut in published.cuts(feedback)}
    assert cuts["50 items"].item.nunique() == 50
    assert (cuts["86% dislikes"].rating < 4).mean() == pytest.approx(0.86, abs=0.01)
