import numpy as np
import pandas as pd
import pytest
from PIL import Image
from scipy import io

import jaxrec
from experiments import descriptions, nmtf, nmtf_convergence, zero_shot


@pytest.fixture(scope="module")
def feedback():
    return jaxrec.read_feedback(**nmtf.generate(240, 120))


def test_graded_ndcg_has_ratings_as_gains():
    test = pd.DataFrame({"user": list("uuv"), "item": list("aba"), "rating": [5, 1, 3]})
    lists = pd.DataFrame({"user": list("uu"), "item": list("ba"), "rank": [1, 3]})
    assert nmtf.graded_ndcg(lists, test) == pytest.approx(3.5 / (5 + 1 / np.log2(3)) / 2)


def test_cold_items_keep_three_opinions_and_no_rating(feedback):
    train, test = next(nmtf.item_folds(feedback, 3))
    assert not train.to_frame().item.isin(test.items).any()
    aspects = train.to_frame("aspects")
    assert (aspects.groupby("item").user.nunique()[test.items] == 3).all()
    assert aspects.merge(test.to_frame(), on=["user", "item"]).empty


def test_the_table_has_the_three_figures(feedback, monkeypatch):
    monkeypatch.setattr(jaxrec, "k_fold", lambda *_, real=jaxrec.k_fold: [next(real(feedback))])
    monkeypatch.setattr(
        nmtf, "item_folds", lambda *_, real=nmtf.item_folds: [next(real(feedback, 2))]
    )
    figures = nmtf.compare(feedback, {("default", "fe_nmtf"): jaxrec.FENMTF()}, 2).iloc[0]
    assert figures.masked_rmse < 1.2
    assert min(figures.ndcg, figures.cold_ndcg) > 0.1


def test_the_listed_share_is_counted_from_explanations(feedback):
    short = descriptions.cut_histories(feedback, 2)
    assert np.diff(short.seen.indptr).max() == 2 and len(short.users) == len(feedback.users)
    model = jaxrec.fit(jaxrec.PENMTF(rank=4, epochs=5), feedback)
    found = descriptions.listed_merits(model, feedback.with_ids(feedback.mentions), 20)
    assert found["led by one person"] == 0
    assert found["median share"] == pytest.approx(found["aspect_share(5)"], abs=0.1)


def test_the_zero_filled_rmse_reads_scores_as_stars(feedback):
    train, test = jaxrec.split(feedback)
    model = jaxrec.fit(jaxrec.NMF.paper(rank=4, epochs=20), train)
    rows = test.reindex(train.users, train.items).to_frame()
    expected = np.sqrt(np.mean((5 * model.predict(rows).score - rows.rating) ** 2))
    assert nmtf.zero_filled_rmse(model, test) == pytest.approx(expected, rel=1e-5)


def test_the_published_updates_converge_on_images():
    table = nmtf_convergence.image_losses(zero_shot.generate(), 5, ["fe_nmtf"])
    assert table["fe_nmtf", "multiplicative"].is_monotonic_decreasing


def test_each_class_is_unseen_once():
    table = zero_shot.cross_validate(zero_shot.generate(), 5, ["baseline"], [], 2)
    assert table.overall_accuracy.item() == pytest.approx(table.accuracy.item())  # Equal classes.
    assert table.accuracy.item() > 0.6


def test_coordinate_descent_leads_the_convergence_plot(feedback, tmp_path):
    table = nmtf_convergence.losses(feedback, 10, ["nmf"])
    assert table.iloc[-1].idxmin() == ("nmf", "coordinate")
    nmtf_convergence.plot(table).savefig(tmp_path / "plot.png")


def test_the_zero_shot_table_beats_chance():
    table = zero_shot.compare(zero_shot.generate(), ["baseline", "default"], ["fe_nmtf"], 2)
    assert table.index.tolist() == [("baseline", "eszsl"), ("default", "fe_nmtf")]
    assert (table.accuracy > 0.6).all()


def test_the_three_zero_shot_layouts_are_read(tmp_path):
    (tmp_path / "classes.txt").write_text("  1\tcat\n  2\tpolar+bear\n")
    (tmp_path / "testclasses.txt").write_text("polar+bear\n")
    (tmp_path / "predicate-matrix-continuous.txt").write_text("-1 2 3\n4 5 6\n")
    for name, shade in (("cat", 9), ("polar+bear", 250)):
        (tmp_path / "JPEGImages" / name).mkdir(parents=True)
        Image.new("L", (50, 40), shade).save(tmp_path / "JPEGImages" / name / "1.png")
    tasks = [zero_shot.read(tmp_path)]
    pixels = np.repeat([[9], [250]], 32 * 32 * 3, axis=1)
    np.savez(tmp_path / "features.npz", X=pixels, y=[0, 1])
    tasks.append(zero_shot.read(tmp_path))
    three = {"features": pixels[[1, 0, 0]].T, "labels": np.uint8([[2], [1], [1]])}
    io.savemat(tmp_path / "res101.mat", three)
    splits = {"att": [[-1, 4], [2, 5], [3, 6]], "trainval_loc": [[3]], "test_unseen_loc": [[1]]}
    io.savemat(tmp_path / "att_splits.mat", splits)
    for task in (*tasks, zero_shot.read(tmp_path)):
        for ours, expected in zip(task, (pixels, [0, 1], [[0, 2, 3], [4, 5, 6]], [1]), strict=True):
            np.testing.assert_array_equal(ours, expected)
