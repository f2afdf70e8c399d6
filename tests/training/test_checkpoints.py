import dataclasses

import numpy as np
import optax
import pytest

import jaxrec
from jaxrec import JPR, InputError, fit
from jaxrec.model.flattening import flatten
from jaxrec.training import checkpoints


def assert_same(first, second):
    np.testing.assert_equal(*(flatten("", m.scorer) for m in (first, second)))
    assert first.config == second.config and first.loss_history.equals(second.loss_history)


def interrupt_at(monkeypatch, count):
    """Ctrl-C comes once this many epochs have ended, not counting those of trials."""
    ended = iter(range(1, count + 1))

    def look(self, progress):
        if self.chosen and next(ended, None) == count:
            raise KeyboardInterrupt

    monkeypatch.setattr(checkpoints.Checkpoints, "save_if_due", look)


@pytest.mark.parametrize(
    ("validation", "late"), [("none", False), ("feedback", True), ("share", False), ("share", True)]
)
def test_ctrl_c_loses_nothing(validation, late, halves, tmp_path, monkeypatch, caplog):
    config = JPR(rank=16, epochs=6)
    how = {"validation": {"none": None, "feedback": halves[1], "share": 0.2}[validation]}
    calls = []
    monkeypatch.setattr(
        checkpoints.Checkpoints, "save_if_due", lambda self, _: self.chosen and calls.append(1)
    )
    unbroken = fit(config, halves[0], **how)
    interrupt_at(monkeypatch, len(calls) - 1 if late else 2)
    with pytest.raises(KeyboardInterrupt):
        fit(config, halves[0], checkpoint=tmp_path / "run", **how)
    with caplog.at_level("INFO", "jaxrec"):
        assert_same(
            fit(config, halves[0], checkpoint=tmp_path / "run", resume=True, **how), unbroken
        )
    assert "Resuming after epoch" in caplog.text


@pytest.fixture(scope="module")
def saved(halves, tmp_path_factory):
    path = tmp_path_factory.mktemp("checkpoints") / "run"
    fit(JPR(rank=16, epochs=2), halves[0], checkpoint=path)
    return path


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"config": JPR(rank=8)}, "rank=16, not 8"),
        ({"config": JPR(rank=16, learning_rate=0.1)}, "learning_rate=0.5, not 0.1"),
        ({"config": jaxrec.CPR(rank=16)}, "model=jpr, not cpr"),
        ({"config": JPR(rank=16, epochs=1)}, "after epoch 2"),
        ({"seed": 1}, "seed=0, not 1"),
        ({"optimizer": optax.sgd(0.1)}, "optimizer"),
        ({"validation": 0.1}, "other validation data"),
    ],
)
def test_other_settings_are_refused(change, message, halves, saved):
    before, call = saved.read_bytes(), {"config": JPR(rank=16), "train": halves[0]} | change
    with pytest.raises(InputError, match=message):
        fit(**call, checkpoint=saved, resume=True)
    assert saved.read_bytes() == before


def test_one_changed_rating_or_a_starting_model_is_refused(halves, saved, model):
    ratings = halves[0].tables["ratings"].copy()
    ratings.iloc[0, ratings.columns.get_loc("rating")] = ratings.rating.iloc[0] % 5 + 1
    other = dataclasses.replace(halves[0], tables=halves[0].tables | {"ratings": ratings})
    with pytest.raises(InputError, match="other training data"):
        fit(JPR(rank=16), other, checkpoint=saved, resume=True)
    with pytest.raises(InputError, match="other starting data"):
        fit(JPR(rank=16), halves[0], checkpoint=saved, resume=True, start_from=model)


def test_starting_anew_keeps_the_old_checkpoint_and_any_other_file(halves, saved, model, tmp_path):
    (path := tmp_path / "run").write_bytes(saved.read_bytes())
    fit(JPR(rank=16, epochs=1), halves[0], checkpoint=path)
    assert (tmp_path / "run.old").read_bytes() == saved.read_bytes() != path.read_bytes()
    model.save(path)
    with pytest.raises(InputError, match="not a jaxrec checkpoint"):
        fit(JPR(rank=16), halves[0], checkpoint=path)
    assert jaxrec.load(path).config == model.config


def test_a_cut_off_checkpoint_is_named(halves, saved, tmp_path):
    (tmp_path / "run").write_bytes(saved.read_bytes()[:-100])
    with pytest.raises(InputError, match="checkpoint is cut off"):
        fit(JPR(rank=16), halves[0], checkpoint=tmp_path / "run", resume=True)


def test_a_full_disk_does_not_end_training(halves, model, tmp_path, monkeypatch, caplog):
    def fill_the_disk(file, **arrays):
        raise OSError(28, "No space left on device")

    monkeypatch.setattr(np, "savez", fill_the_disk)
    assert_same(fit(JPR(rank=16), halves[0], checkpoint=tmp_path / "run"), model)
    assert "No space left" in caplog.text and not list(tmp_path.iterdir())
