import dataclasses

import numpy as np
import pytest

import jaxrec
from jaxrec import InputError
from jaxrec.methods.registry import METHODS
from tests.model.save_models import FOLDER, answers


@pytest.fixture
def saved(model, tmp_path):
    model.save(tmp_path / "model")
    return tmp_path / "model"


def rewrite(path, **changes):
    arrays = dict(np.load(path)) | changes
    with path.open("wb") as file:
        np.savez(file, **arrays)


def test_settings_and_history_come_back(model, saved):
    loaded = jaxrec.load(saved)
    assert (loaded.config, loaded.rubric, loaded.kinds) == (model.config, model.rubric, model.kinds)
    assert loaded.loss_history.equals(model.loss_history)


@pytest.mark.parametrize(
    ("damage", "message"),
    [
        (lambda path: path.write_bytes(path.read_bytes()[:-200]), "cut off"),
        (lambda path: path.write_bytes(b""), "not a jaxrec model"),
        (lambda path: path.write_text("user,item\n"), "not a jaxrec model"),
        (lambda path: path.unlink(), "No such file"),
        (lambda path: rewrite(path, format_version=99), "version 99 is newer"),
        (lambda path: rewrite(path, popularity=np.zeros(3)), "do not match"),
        (lambda path: rewrite(path, **{"scorer/item_biases": np.zeros(3)}), "damaged"),
        (lambda path: rewrite(path, popularity=np.array([{}])), "damaged"),
    ],
)
def test_bad_files_name_their_cause(saved, damage, message):
    damage(saved)
    with pytest.raises(InputError, match=message):
        jaxrec.load(saved)


def test_another_npz_is_told_apart(tmp_path):
    np.savez(tmp_path / "other.npz", x=np.zeros(3))
    with pytest.raises(InputError, match="not a jaxrec model"):
        jaxrec.load(tmp_path / "other.npz")


def test_a_failed_save_keeps_the_old_file(model, saved, monkeypatch):
    before = saved.read_bytes()
    spoilt = dataclasses.replace(model, popularity=model.popularity * np.nan)
    with pytest.raises(InputError, match="NaN"):
        spoilt.save(saved)

    def fill_the_disk(file, **arrays):
        file.write(b"PK")
        raise OSError(28, "No space left on device")

    monkeypatch.setattr(np, "savez", fill_the_disk)
    with pytest.raises(InputError, match="No space"):
        model.save(saved)
    assert saved.read_bytes() == before and list(saved.parent.iterdir()) == [saved]


@pytest.mark.parametrize("path", sorted(FOLDER.glob("*.npz")), ids=lambda path: path.stem)
def test_models_of_earlier_versions_answer_as_they_did(path):
    expected = np.loadtxt(path.with_suffix(".txt"))
    np.testing.assert_allclose(answers(jaxrec.load(path)), expected, rtol=2e-3, atol=2e-3)


def test_every_method_has_such_a_model():
    assert set(METHODS) <= {path.name.split(".")[0] for path in FOLDER.glob("*.npz")}
