import json
import sys

import pytest

import jaxrec

MINER = """
limit = 3
def extract(text):
    yield text.split()[0], "fine", 1
def broken(text):
    return 1 / 0
"""


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(sys, "path", list(sys.path))
    (tmp_path / "my_miner.py").write_text(MINER)
    (tmp_path / "needy_miner.py").write_text("import absent_library")
    rows = (f"u{u},i{i},tapa{i % 2} muy buena,5\n" for u in range(8) for i in range(u, u + 4))
    (tmp_path / "reviews.csv").write_text("user,item,text,rating\n" + "".join(rows))
    yield tmp_path
    sys.modules.pop("my_miner", None)


def test_a_module_in_the_working_directory_mines_the_reviews(run):
    status, out, _ = run("sentiment", reviews="reviews.csv", extractor="my_miner:extract")
    assert status == 0 and out.splitlines()[1] == "u0,i0,tapa0,fine,1"


@pytest.mark.parametrize(
    ("name", "message"),
    [
        ("my_miner", "takes module:function"),
        ("my_miner.py:extract", "takes module:function"),
        ("../my_miner:extract", "takes module:function"),
        ("absent.miner:extract", "absent.miner is neither in"),
        ("needy_miner:extract", "No module named 'absent_library'"),
        ("my_miner:absent", "there is no absent in"),
        ("my_miner:limit", "is not a function"),
        ("my_miner:broken", "my_miner.py, line 6"),
    ],
)
def test_a_mistake_is_named_in_one_line(run, name, message):
    status, _, log = run("sentiment", reviews="reviews.csv", extractor=name)
    assert status == 1 and message in log.splitlines()[-1]


def test_the_flag_needs_reviews(run):
    status, _, log = run("sentiment", comments="reviews.csv", extractor="my_miner:extract")
    assert status == 1 and "none are given" in log


def test_a_model_is_trained_with_it_and_opens_without_it(run, folder):
    own = {"extractor": "my_miner:extract"}
    flags = {"model": "fe_nmtf", "rank": 2, "epochs": 1}
    assert run("train", reviews="reviews.csv", **flags, **own, out="m.npz")[0] == 0
    (folder / "new.csv").write_text("user,item,text\nnew,i1,tapa1 muy buena\n")
    assert run("recommend", model_file="m.npz", history="new.csv", users="new", **own)[0] == 0
    del sys.modules["my_miner"]
    status, out, _ = run("explain", model_file="m.npz", user="u0", item="i5")
    assert status == 0 and "tapa1" in out and "my_miner" not in sys.modules


def test_a_record_never_imports_an_extractor(run, folder):
    own = {"extractor": "my_miner:extract"}
    flags = {"reviews": "reviews.csv", "models": "popularity", "by": "user"}
    assert run("compare", **flags, **own, record="run.json")[0] == 0
    assert run("compare", repeat="run.json", **own)[0] == 0
    del sys.modules["my_miner"]
    status, _, log = run("compare", repeat="run.json")
    assert status == 1 and "give --extractor again" in log

    record = json.loads((folder / "run.json").read_text())
    record["inputs"]["feedback"]["extractor"] = record.pop("extractor")
    (folder / "run.json").write_text(json.dumps(record))
    assert run("compare", repeat="run.json")[0] == 0
    assert "Leave out --extractor" in run("compare", repeat="run.json", **own)[2]
    assert "my_miner" not in sys.modules


def first_word(text):
    return [(text.split()[0], "fine", 1)]


@pytest.mark.parametrize(
    ("config", "use"),
    [
        (jaxrec.FENMTF(rank=2, epochs=1), jaxrec.Model.add_items),
        (jaxrec.JPR(rank=8, epochs=1), jaxrec.Model.add_items),
        (jaxrec.FENMTF(rank=2, epochs=1, prior_side="user"), jaxrec.Model.fold_in),
        (jaxrec.FENMTF(rank=2, epochs=1), lambda m, new: jaxrec.fit(m.config, new, start_from=m)),
    ],
)
def test_the_built_in_extractor_never_stands_in_for_ones_own(folder, config, use):
    jaxrec.fit(config, jaxrec.read_feedback(reviews="reviews.csv", extractor=first_word)).save("m")
    with (folder / "reviews.csv").open("a") as file:
        file.write("new,i1,tapa1 muy buena,5\nnew,fresh,tapa1 muy buena,5\n")
    model = jaxrec.load("m")
    later = use(model, jaxrec.read_feedback(reviews="reviews.csv", extractor=first_word))
    assert later.scorer.shape != model.scorer.shape
    with pytest.raises(jaxrec.InputError, match="Give --extractor"):
        use(model, jaxrec.read_feedback(reviews="reviews.csv"))
