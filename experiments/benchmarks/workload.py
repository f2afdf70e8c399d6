"""The data of one size. Each file is made once, in a process of its own, and kept in a folder."""

import dataclasses
import functools
import os
from collections.abc import Callable
from pathlib import Path
from typing import Any

import duckdb
import numpy as np
import pandas as pd
from scipy import sparse

import jaxrec
from experiments.benchmarks import generation
from experiments.benchmarks.generation import Size
from experiments.benchmarks.timing import in_new_process
from jaxrec.methods.registry import config_named

SIZES = {
    "tiny": Size(150, 120, 3_000),
    "small": Size(1_000, 1_700, 100_000),
    "medium": Size(6_000, 3_700, 1_000_000),
    "large": Size(160_000, 60_000, 25_000_000),
    "huge": Size(640_000, 100_000, 100_000_000),
}
_LARGE_FILE_BYTES = 10**8
_MOST_USERS_TESTED = 10_000
_MOST_COMMENTS = 1_300_000


@dataclasses.dataclass(frozen=True)
class Workload:
    """Ratings, of which a fifth is held out, and how often to repeat what is timed on them.

    Attributes:
        source: a size to generate, or a file.
        cache: the folder for what is made from it.
    """

    source: Size | Path
    cache: Path
    repeats: int

    @property
    def ratings_file(self) -> Path:
        if isinstance(self.source, Path):
            return self.source
        return self._file("ratings.csv", _write_ratings, self.source)

    @property
    def aspects_file(self) -> Path:
        return self._file("aspects.csv", _write_remarks, self._fresh(), ["aspect", "polarity"])

    @property
    def comments_file(self) -> Path:
        return self._file("comments.csv", _write_remarks, self._fresh(), ["text"])

    @property
    def is_large(self) -> bool:
        """Whether tasks should save time, by fewer epochs and by leaving out the slowest peers."""
        return self.ratings_file.stat().st_size > _LARGE_FILE_BYTES

    def ids(self, side: str) -> pd.Index:
        """Those of the "users" or the "items" that training has."""
        return pd.Index(self._arrays(side)[0], dtype=object)

    def matrix(self, part: str = "train") -> sparse.csr_array:
        """The ratings of "train", of "test", or of a "tenth" of the users in training."""
        *arrays, shape = self._arrays(*(f"{part}_{n}" for n in range(4)))
        return sparse.csr_array(tuple(arrays), tuple(shape))

    def feedback(self, matrix: sparse.csr_array) -> jaxrec.Feedback:
        return jaxrec.Feedback.from_sparse(matrix, users=self.ids("users"), items=self.ids("items"))

    @functools.cached_property
    def train(self) -> jaxrec.Feedback:
        """With its pairs already sorted, since the peers too are handed a matrix."""
        train = self.feedback(self.matrix()).settled()
        _ = train.signals
        return train

    @functools.cached_property
    def test(self) -> jaxrec.Feedback:
        return self.feedback(self.matrix("test"))

    @functools.cached_property
    def tested_users(self) -> np.ndarray:
        """The positions of all users, or of a sample if they are many."""
        return _sample(len(self.ids("users")))

    def trained(self, method: str) -> jaxrec.Model:
        """A model after two epochs, for the tasks that start from one."""
        return jaxrec.load(self._file(f"{method}.npz", _write_model, self._fresh(), method))

    def ndcg(self, model: Any) -> float:
        """Of a model, or of a tuple of factors."""
        if isinstance(model, tuple):
            model = jaxrec.Model.from_factors(self.train, *model)
        return jaxrec.evaluate(model, self.test)["ndcg@10"]

    def quality(self, model: Any) -> str:
        return f"NDCG@10 {self.ndcg(model):.4f}"

    def _arrays(self, *names: str) -> list[np.ndarray]:
        with np.load(self._file("split.npz", _write_split, self.ratings_file)) as arrays:
            return [arrays[name] for name in names]

    def _fresh(self) -> "Workload":
        """Without what it has loaded, to be sent to another process."""
        return dataclasses.replace(self)

    def _file(self, name: str, write: Callable[..., None], *arguments: Any) -> Path:
        if isinstance(self.source, Path):
            facts = self.source.stat()
            folder = self.cache / f"{self.source.name}-{facts.st_size}-{facts.st_mtime:.0f}"
        else:
            folder = self.cache / "x".join(map(str, self.source))
        if not (folder / name).exists():
            folder.mkdir(parents=True, exist_ok=True)
            unfinished = folder / f"{os.getpid()}-{name}"
            in_new_process(write, unfinished, *arguments)
            unfinished.replace(folder / name)
        return folder / name


def _sample(n_users: int) -> np.ndarray:
    return np.sort(np.random.default_rng(0).permutation(n_users)[:_MOST_USERS_TESTED])


def _write_ratings(path: Path, size: Size) -> None:
    part = path.with_suffix(".part")
    with path.open("wb") as file:
        for block in generation.ratings(size):
            duckdb.from_df(block).write_csv(str(part), header=not file.tell())
            file.write(part.read_bytes())
    part.unlink()


def _write_split(path: Path, ratings: Path) -> None:
    train, test = jaxrec.split(jaxrec.read_feedback(ratings), seed=1)
    test = test.reindex(train.users[_sample(len(train.users))], train.items)
    matrices = {}
    for part, feedback in {"train": train, "test": test.reindex(train.users, train.items)}.items():
        table = feedback.tables["ratings"]
        values = np.broadcast_to(np.float32(table.get("rating", 1)), len(table))
        matrices[part] = sparse.csr_array((values, (table.user, table.item)), train.shape)
    matrices["tenth"] = matrices["train"][::10]
    arrays: dict[str, Any] = {
        f"{part}_{n}": array
        for part, matrix in matrices.items()
        for n, array in enumerate([matrix.data, matrix.indices, matrix.indptr, matrix.shape])
    }
    np.savez(path, users=train.users.to_numpy(str), items=train.items.to_numpy(str), **arrays)


def _write_remarks(path: Path, load: Workload, columns: list[str]) -> None:
    matrix = load.matrix()
    rows = generation.remarks(matrix, _MOST_COMMENTS if "text" in columns else matrix.nnz // 20)
    rows = rows.assign(user=load.ids("users")[rows.user], item=load.ids("items")[rows["item"]])
    rows[["user", "item", *columns]].to_csv(path, index=False)


def _write_model(path: Path, load: Workload, method: str) -> None:
    jaxrec.fit(config_named(method, epochs=2), load.train, progress=False).save(path)
