"""Many tags, plain text and embeddings, for JPR and PE-NMTF alike."""

import numpy as np
import pandas as pd
import pytest

import jaxrec
from jaxrec.methods.features import Embeddings, Keywords, describe, profile
from jaxrec.model.flattening import flatten

N_ITEMS, N_GROUPS, N_COLD = 200, 4, 40
ITEMS = np.arange(N_ITEMS)
COLD = ITEMS[-N_COLD:]
CONFIGS = jaxrec.JPR(rank=8, epochs=2).with_fallbacks(), jaxrec.PENMTF(rank=4, epochs=5)


def choices():
    """Each user chooses among the warm items of one group."""
    rng = np.random.default_rng(0)
    suits = np.arange(60)[:, None] % N_GROUPS == ITEMS[:-N_COLD] % N_GROUPS
    users, items = np.nonzero(suits & (rng.random(suits.shape) < 0.25))
    return pd.DataFrame({"user": users, "item": items})


def descriptions(form):
    """Only some of what describes an item shows its group. In an embedding, only signs do."""
    rng, groups = np.random.default_rng(1), ITEMS % N_GROUPS
    if form == "embedding":
        signs = np.array([[1, 1], [1, -1], [-1, 1], [-1, -1]])[groups].repeat(4, axis=1)
        return pd.DataFrame({"item": ITEMS, form: list(signs + rng.normal(0, 0.5, signs.shape))})
    own = N_GROUPS * rng.integers(8, size=(N_ITEMS, 4)) + groups[:, None]
    numbers = np.hstack([own, rng.integers(100, 500, (N_ITEMS, 4))])
    spell = {
        "tags": lambda row: [f"tag {n}" for n in row],
        "description": lambda row: "It is " + " and ".join(f"W{n}" for n in row) + ".",
        "简介": lambda row: "，".join(chr(0x4E00 + n) + "色" for n in row),
    }[form]
    return pd.DataFrame({"item": ITEMS, form: [spell(row) for row in numbers]})


def share_in_own_group(model):
    best = model.recommend(k=1, candidates=COLD)
    return np.mean(best.user.astype(int) % N_GROUPS == best.item.astype(int) % N_GROUPS)


@pytest.mark.parametrize("form", ["tags", "description", "简介", "embedding"])
@pytest.mark.parametrize("config", CONFIGS, ids=lambda config: config.name)
def test_any_description_serves_cold_items_new_items_and_new_users(config, form, tmp_path):
    table = descriptions(form)
    train = jaxrec.read_feedback(choices(), item_attributes=table[:-10])
    jaxrec.fit(config, train).save(tmp_path / "model.npz")
    model = jaxrec.load(tmp_path / "model.npz")
    model = model.add_items(jaxrec.read_feedback(item_attributes=table[-10:]))
    assert share_in_own_group(model) > 0.9
    lists = model.recommend(["0", "1"], k=2, candidates=COLD[-10:], explain=True)
    assert lists.reason.str.contains("matches you on|shares the words|described like").all()
    for user, item, score in lists[["user", "item", "score"]].to_numpy():
        assert model.explain(user, item).contribution.sum() == pytest.approx(score, rel=1e-4)
    similar = model.similar_items(COLD, k=1).astype({"item": int, "similar": int})
    assert np.mean(similar.item % N_GROUPS == similar.similar % N_GROUPS) > 0.6
    again = model.fold_in(train).predict(lists).score
    np.testing.assert_allclose(again, lists.score, rtol=0.1)
    with pytest.raises(jaxrec.InputError, match="trained with attributes"):
        jaxrec.fit(config, jaxrec.read_feedback(choices()), start_from=model)


@pytest.mark.parametrize("form", ["description", "embedding"])
def test_the_published_form_takes_text_and_signs_into_its_dense_block(form):
    feedback = jaxrec.read_feedback(choices(), item_attributes=descriptions(form))
    assert profile(describe(feedback)).min() == 0
    assert share_in_own_group(jaxrec.fit(jaxrec.FENMTF(epochs=10), feedback)) > 0.9


def test_a_wide_block_costs_what_its_entries_do():
    tags = pd.DataFrame({"item": ITEMS.repeat(250), "attribute": np.arange(N_ITEMS * 250)})
    feedback = jaxrec.read_feedback(choices(), item_attributes=tags)
    model = jaxrec.fit(jaxrec.PENMTF(rank=4, epochs=5, max_bytes=2e7), feedback)
    size = sum(array.nbytes for array in flatten("", model.scorer).values())
    assert size < 400 * len(tags) < 4 * N_ITEMS * tags.attribute.nunique()


def test_keywords_follow_their_formula():
    rng = np.random.default_rng(0)
    values = np.zeros((N_ITEMS, 150))
    for row in ITEMS:  # Each tag meets few others, so that no overlap is cut.
        values[row, (row + rng.choice(9, rng.integers(3, 7), replace=False)) % 150] = 1
    values *= rng.choice([-1, 1, 2], values.shape)
    table = pd.DataFrame(values).add_prefix("t").assign(item=ITEMS)
    feedback = jaxrec.read_feedback(choices(), item_attributes=table).with_described()
    block = Keywords.fit(jaxrec.NMF(), feedback, 1.0)

    x, f = feedback.seen.toarray(), values[feedback.items.astype(int)]
    f = f * np.log((N_ITEMS + 1) / (f != 0).sum(0))
    f *= ((f != 0).sum(1) ** 0.15 / np.linalg.norm(f, axis=1))[:, None]
    gram = f[x.any(0)].T @ f[x.any(0)]
    diagonal = np.diag(gram) + 4 * (f**2).sum(1).mean()
    v = x / np.maximum(x.sum(0), 1) ** 0.25 @ f / diagonal
    others = abs(v) @ abs(gram - np.diag(np.diag(gram))) / diagonal
    w = v * abs(v) / (abs(v) + others + 1e-300)
    expected = block.length * w / np.linalg.norm(w, axis=1, keepdims=True) @ f.T
    np.testing.assert_allclose((block.history @ block.weights).toarray(), expected, atol=1e-4)


def test_embeddings_are_a_ridge_regression():
    from sklearn.linear_model import Ridge

    table = descriptions("embedding")
    feedback = jaxrec.read_feedback(choices(), item_attributes=table).with_described()
    block = Embeddings.fit(jaxrec.NMF(), feedback, 1.0)
    x, e = feedback.seen.toarray(), np.stack(table.embedding)[feedback.items.astype(int)]
    e = (e - e.mean(0)) / np.linalg.norm(e - e.mean(0), axis=1, keepdims=True)
    chosen = x.any(0)
    ridge = Ridge(chosen.sum() / e.shape[1], fit_intercept=False).fit(e[chosen], x.T[chosen])
    w = block.length * ridge.coef_ / np.linalg.norm(ridge.coef_, axis=1, keepdims=True)
    np.testing.assert_allclose(block.user_factors @ block.item_factors.T, w @ e.T, atol=1e-4)


def test_genres_beside_an_embedding_stay_attributes():
    table = descriptions("embedding").assign(genre=ITEMS % 3)
    feedback = jaxrec.read_feedback(choices(), item_attributes=table)
    assert describe(feedback, narrow=True).vocabulary.attributes.tolist() == ["0", "1", "2"]
    assert len(Embeddings.fit(jaxrec.NMF(), feedback, 1.0).names) == 8


def test_aspects_beyond_a_profiles_room_become_keywords():
    rows = choices().loc[lambda t: t.index.repeat(3)]
    feedback = jaxrec.read_feedback(
        aspects=rows.assign(aspect=np.arange(len(rows)) % 300, polarity=1)
    )
    assert len(describe(feedback, narrow=True).vocabulary.aspects) == 256
    assert len(Keywords.fit(jaxrec.NMF(), feedback, 1.0).names) == 44


def test_what_a_user_writes_counts():
    texts = ["a banjo", "a banjo", "a cello", "a cello", "my cello strings", "my banjo strings"]
    reviews = pd.DataFrame({"user": list("abcdef"), "item": list("pqrstt"), "text": texts})
    block = Keywords.fit(jaxrec.NMF(), jaxrec.read_feedback(reviews=reviews), 1.0)
    assert block.scores(np.array([4, 5]))[:, :4].argmax(1).tolist() == [2, 0]


@pytest.mark.parametrize("suffix", ["csv", "jsonl", "parquet"])
def test_embeddings_and_text_are_read_from_files(suffix, tmp_path):
    from jaxrec.cli.output import write_table

    vectors = [[0.5, -1.0], None, [0.0, 2.0]]
    table = pd.DataFrame(
        {"item": list("abc"), "text": ["Red <b>red</b>", "", None], "vector": vectors}
    )
    if suffix == "csv":
        table.to_csv(tmp_path / "items.csv", index=False)
    else:
        write_table(table, str(tmp_path / f"items.{suffix}"))
    read = jaxrec.read_feedback(item_attributes=tmp_path / f"items.{suffix}").attributes["item"]
    assert sorted(map(tuple, read.to_numpy())) == [
        ("a", "embedding 0", 0.5),
        ("a", "embedding 1", -1),
        ("a", "“red”", 2),
        ("c", "embedding 1", 2),
    ]


@pytest.mark.parametrize(
    ("second", "message"),
    [
        ([1.0], "row 1: its embedding has 1 numbers, and not 2"),
        ([1.0, np.nan], "row 1: an embedding must be a list of finite numbers"),
        ("[0.1 ... 0.2]", "row 1: an embedding must be"),
        ([1.0, 1e30], "too large"),
    ],
)
def test_a_bad_embedding_is_refused(second, message):
    table = pd.DataFrame({"item": ["a", "b"], "embedding": [[1.0, 2.0], second]})
    with pytest.raises(jaxrec.InputError, match=message):
        jaxrec.read_feedback(item_attributes=table)
