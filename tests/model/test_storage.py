import dataclasses
import zipfile

import numpy as np
import pandas as pd
import pytest
from scipy import sparse

import jaxrec
from jaxrec import InputError
from jaxrec.methods.registry import METHODS
from jaxrec.model.flattening import flatten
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
    assert (loaded.config, loaded.rating_scale, loaded.kinds) == (
        model.config,
        model.rating_scale,
        model.kinds,
    )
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
        (
            lambda path: rewrite(path, **{"scorer/blocks/liking/item_biases": np.zeros(3)}),
            "damaged",
        ),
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


@pytest.mark.parametrize("shape", [(10**12,), (10**6, 10**6), (10**30,)])
def test_a_claim_of_huge_arrays_is_refused_unread(saved, shape):
    with zipfile.ZipFile(saved, "a") as file, file.open("scorer/huge.npy", "w") as member:
        header = {"descr": "<f4", "fortran_order": False, "shape": shape}
        np.lib.format.write_array_header_1_0(member, header)
    with pytest.raises(InputError, match="damaged"):
        jaxrec.load(saved)


def test_a_model_that_was_compressed_opens_and_a_bomb_does_not(model, saved, tmp_path):
    np.savez_compressed(tmp_path / "small.npz", **np.load(saved))
    assert jaxrec.load(tmp_path / "small.npz").recommend().equals(model.recommend())
    np.savez_compressed(tmp_path / "bomb.npz", **np.load(saved), more=np.zeros(10**7))
    with pytest.raises(InputError, match="claims"):
        jaxrec.load(tmp_path / "bomb.npz")


def test_any_changed_byte_gives_an_error_or_the_same_model(model, saved):
    whole, rng, expected = saved.read_bytes(), np.random.default_rng(0), model.recommend()
    tail = len(whole) - rng.integers(1, 1200, 150)  # The zip's directory, which has no checksum.
    for place in (*rng.integers(len(whole), size=50), *range(0, 200, 2), *tail):
        saved.write_bytes(
            whole[:place] + bytes([whole[place] ^ 1 << place % 8]) + whole[place + 1 :]
        )
        try:
            loaded = jaxrec.load(saved)
        except InputError:
            continue
        assert loaded.recommend().equals(expected)
        assert flatten("", loaded.scorer).keys() == flatten("", model.scorer).keys()


@pytest.mark.parametrize("seed", range(5))
def test_any_ids_and_factors_come_back(seed, tmp_path):
    rng = np.random.default_rng(seed)
    letters = np.array([*"aA07,.'\"\\\n\t=é映😀"], object)
    users, items = (
        {"x" + "".join(rng.choice(letters, 4)) + "x" for _ in range(n)} for n in (9, 30)
    )
    matrix = sparse.random_array((len(users), len(items)), density=0.3, rng=rng)
    train = jaxrec.Feedback.from_sparse(matrix, users=sorted(users), items=sorted(items))
    model = jaxrec.Model.from_factors(train, *(rng.normal(size=(n, 3)) for n in train.shape))
    model.save(tmp_path / "model.npz")
    loaded = jaxrec.load(tmp_path / "model.npz")
    assert (set(loaded.users), set(loaded.items)) == (users, items)
    assert loaded.recommend(k=30).equals(model.recommend(k=30))


def test_ids_that_differ_only_in_unicodes_form_stay_apart(model, tmp_path):
    users = pd.Index(["e\u0301", "\u00e9", "a\u0301", *model.users[3:]], object)
    dataclasses.replace(model, users=users).save(tmp_path / "model.npz")
    loaded = jaxrec.load(tmp_path / "model.npz")
    assert loaded.recommend(k=1).user[:3].tolist() == ["e\u0301", "\u00e9", "\u00e1"]
    assert len(loaded.recommend("a\u0301")) == 10
