"""What a model gives to other programs: vectors, titles and ids that merge."""

import io

import numpy as np
import pandas as pd
import pytest

import jaxrec
from jaxrec import InputError


@pytest.fixture(scope="module")
def frame():
    rng = np.random.default_rng(0)
    return pd.DataFrame({"user": rng.integers(30, size=200), "item": rng.integers(1, 20, 200)})


@pytest.fixture(scope="module")
def numbered(frame):
    return jaxrec.fit(jaxrec.EASE(), jaxrec.read_feedback(frame))


def test_faiss_finds_the_lists_of_the_model(halves):
    faiss = pytest.importorskip("faiss")
    model = jaxrec.fit(jaxrec.JPR(rank=16, neighbour_weight=0).with_fallbacks(), halves[0])
    vectors = model.vectors()
    index = faiss.IndexFlatIP(vectors.item_vectors.shape[1])
    index.add(vectors.item_vectors)
    scores, found = index.search(vectors.user_vectors, 5)
    lists = model.recommend(vectors.users, k=5, include_seen=True)
    np.testing.assert_allclose(scores.ravel(), lists.score, rtol=1e-4)
    assert np.mean(vectors.items[found.ravel()] == lists.item) > 0.99


def test_vectors_lack_just_the_block_that_they_name(halves, numbered):
    model = jaxrec.fit(jaxrec.JPR(rank=16).with_fallbacks(), halves[0])
    with pytest.raises(InputError, match="lack the model's neighbours"):
        model.vectors()
    vectors = model.vectors(partial=True)
    parts = model.explain(model.users[0], model.items[5])
    is_neighbours = parts.kind.str.startswith("because") | (parts.part == "other past items")
    expected = pytest.approx(parts.contribution[~is_neighbours].sum(), rel=1e-4)
    assert vectors.left_out == ("neighbours",)
    assert vectors.user_vectors[0] @ vectors.item_vectors[5] == expected
    with pytest.raises(InputError, match="no inner product"):
        numbered.vectors(partial=True)


def test_integer_ids_merge_with_the_frame(numbered, frame):
    lists = numbered.recommend(k=30, include_seen=True, integer_ids=True)
    assert len(frame.merge(lists)) == len(frame)
    assert len(frame.merge(numbered.predict(frame.drop_duplicates(), integer_ids=True))) == 200
    padded = frame.astype(str).assign(item=lambda table: table.item.replace("7", "007"))
    model = jaxrec.fit(jaxrec.Popularity(), jaxrec.read_feedback(padded))
    lists = model.recommend(k=1, integer_ids=True)
    assert lists.user.dtype == np.int64 and isinstance(lists.item[0], str)
    with pytest.raises(InputError, match="integer_ids"):
        model.similar_items("007", integer_ids=True)


def test_titles_join_lists_and_explanations(numbered):
    titles = {n: f"Film {n}" for n in range(1, 20)}
    table = pd.DataFrame({"movieId": list(titles), "title": titles.values(), "score": 9})
    for given in (
        titles,
        pd.Series(titles),
        table,
        table.set_index("movieId"),
        table.iloc[[0, *range(19)]],
    ):
        lists = numbered.recommend(k=2, item_table=given)
        assert (lists.title == "Film " + lists.item).all() and (lists.score < 9).all()
    similar = numbered.similar_items(3, item_table=table)
    assert (similar.title == "Film " + similar.similar).all() and (similar.item_score == 9).all()
    parts = numbered.explain(1, 2, item_table=table)
    past = parts.kind.str.startswith("because")
    assert (parts.title == "Film " + parts.part).equals(past) and past.any()
    for wrong in ({"x": "y"}, table[["movieId"]], pd.concat([table, table.assign(title="")]), 3):
        with pytest.raises(InputError, match="item_table"):
            numbered.recommend(item_table=wrong)


@pytest.mark.parametrize(
    ("head", "line", "encoding"),
    [
        ("movieId,title\n", '{0},"=Café, {0}"', "utf-8"),
        ("", "{0}::=Café, {0}::Drama|War", "latin-1"),
        ("", "{0}|=Café, {0}|01-Jan-1995||http" + "|0" * 19, "utf-8"),
    ],
)
def test_titles_show_on_the_command_line(numbered, run, tmp_path, head, line, encoding):
    numbered.save(model := tmp_path / "m")
    text = head + "\n".join(line.format(n) for n in range(1, 20))
    (path := tmp_path / "items").write_text(text, encoding)
    lists = pd.read_csv(io.StringIO(run("recommend", model_file=model, item_table=path)[1]))
    assert (lists.title == "'=Café, " + lists.item.astype(str)).all()
    assert "'=Café" in run("explain", model_file=model, item_table=path, user=1, item=2)[1]
