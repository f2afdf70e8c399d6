import json

import numpy as np
import pandas as pd
import pytest
from matplotlib.figure import Figure
from scipy import stats

import jaxrec
from jaxrec import InputError, plots
from jaxrec.methods.registry import METHODS
from jaxrec.study import tuning
from jaxrec.study.spaces import space_of
from jaxrec.study.statistics import interval, paired_tests

ODD = "$x$ <b>_&|"


@pytest.fixture(scope="module")
def ratings(tables):
    return jaxrec.read_feedback(tables["ratings"])


@pytest.fixture(scope="module")
def result(ratings):
    methods = {ODD: jaxrec.Popularity(), "ease": jaxrec.EASE(), "twin": jaxrec.EASE()}
    return jaxrec.compare(methods, ratings, folds=2)


def test_statistics_agree_with_scipy():
    values = pd.DataFrame(
        np.random.default_rng(0).normal([0, 0.3, 0.1], size=(50, 3)), columns=[*"abc"]
    )
    mean, margin = interval(values.a.to_numpy())
    assert (mean - margin, mean + margin) == pytest.approx(
        tuple(stats.ttest_1samp(values.a, 0).confidence_interval())
    )
    tests = paired_tests(values)
    assert tests.p.tolist() == pytest.approx(
        [stats.ttest_rel(values[a], values[b]).pvalue for a, b in ("ab", "ac", "bc")]
    )
    assert tests.p_holm.min() == pytest.approx(3 * tests.p.min())


def test_every_method_gets_the_same_folds(result, ratings):
    for fold, (train, test) in enumerate(jaxrec.k_fold(ratings, 2)):
        expected = jaxrec.evaluate(jaxrec.fit(jaxrec.EASE(), train), test)
        for _, run in result.runs[
            (result.runs.fold == fold) & (result.runs.method != ODD)
        ].iterrows():
            assert run[list(expected)].to_dict() == pytest.approx(expected)
    assert result.leaders("ndcg@10") == {"ease", "twin"}


def test_tables_show_labels_literally(result):
    assert ODD in str(result) and str(result).splitlines()[2].split()[3].endswith("*")
    assert r"| \$x\$ &lt;b&gt;\_&amp;\| |" in result.to_markdown()
    assert r"\$x\$ \textless{}b\textgreater{}\_\&\textbar{} &" in result.to_latex()


def test_a_record_repeats_on_the_same_data_only(result, tables):
    record, shuffled = (
        json.loads(result.to_json()),
        tables["ratings"].sample(frac=1, random_state=0),
    )
    assert jaxrec.repeat(record, jaxrec.read_feedback(shuffled)).by_user.equals(result.by_user)
    for other in (
        jaxrec.read_feedback(shuffled[1:]),
        jaxrec.read_feedback(shuffled, relevant_from=3),
    ):
        with pytest.raises(InputError, match="differs"):
            jaxrec.repeat(record, other)


def test_tuning_mends_a_bad_start_and_never_trains_on_validation(ratings, monkeypatch):
    seen, fit = [], tuning.fit
    monkeypatch.setattr(
        tuning, "fit", lambda c, train, **kw: seen.append(len(train)) or fit(c, train, **kw)
    )
    tuned = jaxrec.tune(
        jaxrec.EASE(regularization=0.01), ratings, trials=6, space={"regularization": (0.01, 100)}
    )
    assert seen == [0.8 * len(ratings)] * 6
    assert tuned.score == tuned.trials["ndcg@10"].max() > 1.2 * tuned.trials["ndcg@10"][0]


@pytest.mark.parametrize("name", sorted(METHODS.keys() - {"popularity", "content_knn"}))
def test_spaces_hold_the_default_and_only_valid_settings(name):
    space = space_of(METHODS[name]())
    assert space
    for setting, (low, high) in space.items():
        assert low <= getattr(METHODS[name](), setting) <= high
        assert METHODS[name](**{setting: low}) != METHODS[name](**{setting: high})


def test_a_study_from_the_command_line(run, tables, tmp_path):
    tables["ratings"].to_csv(path := tmp_path / "r.csv")
    flagfile, table = tmp_path / "tuned.flags", tmp_path / "t.md"
    assert run("tune", ratings=path, model="item_knn", shrinkage=7, trials=3, out=flagfile)[0] == 0
    assert run("train", ratings=path, flagfile=flagfile, out=tmp_path / "m")[0] == 0
    assert jaxrec.load(tmp_path / "m").config.shrinkage == 7
    flags = {"models": f"ease,{flagfile}", "ease.regularization": 3, "by": "user"}
    assert run("compare", ratings=path, **flags, out=table)[0] == 0
    record = json.loads((tmp_path / "t.md.json").read_text())
    assert (
        record["methods"]["ease"]["config"]["regularization"] == 3
        and "| tuned |" in table.read_text()
    )
    path.rename(moved := tmp_path / "moved.csv")
    again = json.loads(run("compare", repeat=f"{table}.json", ratings=moved, json=True)[1])
    assert again["tests"] == record["tests"]


def test_plots_draw_the_figures_with_literal_text(result):
    tables = jaxrec.synthetic_tables(40, 32, items_per_user=10, kinds=["ratings", "aspects"])
    broken = r"$\nonsense{$"
    tables = {
        kind: table.replace({"jazz-fan-0": broken, "trumpet": broken})
        for kind, table in tables.items()
    }
    train, test = jaxrec.split(jaxrec.read_feedback(**tables))
    model, figure = jaxrec.fit(jaxrec.JPR(rank=8), train), Figure()
    axes, item = iter(figure.subplots(6)), model.recommend(broken).item[0]

    assert (
        plots.convergence({broken: model}, ax=next(axes)).lines[0].get_ydata().tolist()
        == model.loss_history.loss.tolist()
    )
    curve = plots.metric_against_k(model, test, ks=[3], ax=next(axes)).lines[0]
    assert curve.get_ydata()[0] == jaxrec.evaluate(model, test, k=3)["recall@3"]
    assert plots.comparison(result, ax=next(axes)).get_yticklabels()[0].get_text() == ODD
    bars = plots.explanation(model, broken, item, n=2, ax=next(axes)).patches
    assert sum(bar.get_width() for bar in bars) == pytest.approx(
        model.predict([(broken, item)]).score[0], rel=1e-4
    )
    assert broken in [
        t.get_text()
        for t in plots.aspect_profile(model, broken, 99, ax=next(axes)).get_yticklabels()
    ]
    assert len(plots.singular_values([1, 2, 1, 0], 0.5, ax=next(axes)).lines[0].get_xdata()) == 1
    figure.draw_without_rendering()


@pytest.mark.parametrize(
    ("flags", "said"),
    [
        ({"test_fraction": 0.1}, "test_fraction is for one split"),
        ({"folds": 3, "by": "user"}, "Leave out folds"),
        ({"json": True, "format": "latex"}, "either --json or"),
        ({"repeat": "run.json", "seed": 1}, "--seed from the record"),
        ({"repeat": "run.json", "ease.regularization": 1}, "--ease.regularization from"),
    ],
)
def test_no_option_of_compare_is_ignored(run, tables, tmp_path, flags, said):
    tables["ratings"].to_csv(tmp_path / "r.csv", index=False)
    status, _, log = run("compare", ratings=tmp_path / "r.csv", **flags)
    assert status == 1 and said in log


def test_a_share_beside_validation_feedback_is_refused(halves):
    with pytest.raises(jaxrec.InputError, match="Leave out by and validation_fraction"):
        jaxrec.tune("ease", halves[0], validation=halves[1], validation_fraction=0.1)
