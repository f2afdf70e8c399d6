"""How long whole processes take to reach the peers' best NDCG on published splits.

    python -m experiments.time_to_quality --splits=FOLDER --only=gowalla --cache=FOLDER --plot=F.svg

Each peer first gets the best of its settings on a tenth of the training pairs, and the cache keeps
that choice. It then trains on them all, and its factors are tested as the epochs go by. Ours is
`jaxrec train` with a warm cache of compiled code, once for each number of epochs.
"""

import json
import logging
import tempfile
from collections.abc import Iterator, Sequence
from pathlib import Path

import numpy as np
import pandas as pd
from absl import app, flags

import jaxrec
from experiments import peers
from experiments.benchmarks.timing import OURS, installed, run_python
from experiments.published import ndcg_of_all

FLAGS = flags.FLAGS
_ALS = (1, 5), (2, 20), (10, 20), (10, 100), (50, 100), (50, 300), (200, 300)
_BPR = [{"rate": 0.05, "penalty": penalty} for penalty in (0.001, 0.01)]
# For each peer, its settings, and the epochs after which it is tested.
GRIDS = {
    "implicit_als": (
        [{"alpha": a, "penalty": p} for a, p in _ALS],
        [1, 2, 3, 4, 6, 8],
    ),
    "implicit_bpr": (_BPR, [10, 20, 40, 70, 100]),
    "cornac_bpr": (_BPR, [10, 20, 40, 70, 100]),
    "torch_softmax": (
        [{"rate": 0.02, "temperature": temperature} for temperature in (0.08, 0.12, 0.2, 0.3)],
        [1, 2, 3, 4, 6, 8, 11, 15, 20],
    ),
}
_OUR_EPOCHS = 1, 2, 4, 15
# A peer has reached its best when it has this share of it.
_NEARLY = 0.995


def curve(
    peer: str, settings: dict, train: pd.DataFrame, relevant: pd.DataFrame, k: int
) -> Iterator[dict]:
    """The seconds and NDCG after each of the epochs that the settings keep."""
    feedback = jaxrec.read_feedback(train)
    with tempfile.TemporaryDirectory() as folder:
        train.to_csv(path := Path(folder, "train.csv"), index=False)
        run_python(peers.__file__, peer, json.dumps(settings), path, folder)
        for epoch in settings["keep"]:
            *ids, users, items, seconds = np.load(Path(folder, f"{epoch}.npz")).values()
            tables = zip((users, items), ids, (feedback.users, feedback.items), strict=True)
            factors = (
                pd.DataFrame(t, own).reindex(all_ids).fillna(0) for t, own, all_ids in tables
            )
            ndcg = ndcg_of_all(jaxrec.Model.from_factors(feedback, *factors), relevant, k)
            yield {"library": peer, "epochs": epoch, "seconds": float(seconds), "ndcg": ndcg}


def tuned(peer: str, train: pd.DataFrame, best: dict, cache: Path) -> dict:
    """The peer's best settings on validation pairs, judged half way through its epochs."""
    grid, epochs = GRIDS[peer]
    shared = {name: best[name] for name in best.keys() & {"liked_from"}}
    if not cache.exists():
        hidden = train.sample(frac=0.1, random_state=0)
        sides = train.drop(hidden.index), _relevant(hidden, best), best["k"]
        brief = shared | {"keep": [epochs[len(epochs) // 2]]}
        found = max(grid, key=lambda each: next(curve(peer, each | brief, *sides))["ndcg"])
        cache.write_text(json.dumps(found))
    return json.loads(cache.read_text()) | shared | {"keep": epochs}


def our_curve(train: pd.DataFrame, relevant: pd.DataFrame, k: int) -> Iterator[dict]:
    with tempfile.TemporaryDirectory() as folder:
        train.to_csv(path := Path(folder, "train.csv"), index=False)
        command = "-m", "jaxrec", "train", f"--ratings={path}", f"--out={folder}/model"
        run_python(*command, "--epochs=1")
        for epochs in _OUR_EPOCHS:
            seconds = run_python(*command, f"--epochs={epochs}").seconds
            ndcg = ndcg_of_all(jaxrec.load(f"{folder}/model"), relevant, k)
            yield {"library": OURS, "epochs": epochs, "seconds": seconds, "ndcg": ndcg}


def summary(points: pd.DataFrame) -> pd.DataFrame:
    """For each peer: its best NDCG, the seconds to nearly that, ours to it, and the ratio."""
    ours, rows = points[points.library == OURS], {}
    for peer, own in points[points.library != OURS].groupby("library", sort=False):
        goal = _NEARLY * own.ndcg.max()
        theirs, mine = (side.seconds[side.ndcg >= goal].min() for side in (own, ours))
        rows[peer] = {
            "ndcg": own.ndcg.max(),
            "seconds": theirs,
            "ours": mine,
            "ratio": theirs / mine,
        }
    return pd.DataFrame(rows).T


def plot(points: pd.DataFrame, path: str) -> None:
    import matplotlib.pyplot as plt

    splits = points.groupby("split", sort=False)
    figure, (axes,) = plt.subplots(
        1, len(splits), figsize=(3.4 * len(splits), 3.4), squeeze=False, layout="constrained"
    )
    for ax, (name, split) in zip(axes, splits, strict=True):
        for library, own in split.groupby("library", sort=False):
            style = {"color": "black", "linewidth": 2.2} if library == OURS else {}
            ax.plot(own.seconds, own.ndcg, ".-", label=library.replace("_", " "), **style)
        ax.set(title=name, xscale="log", xlabel="seconds of a whole process", ylim=(0, None))
        ax.set_xticks(ticks := [1, 3, 10, 30, 100], map(str, ticks))
        ax.minorticks_off()
        ax.spines[["top", "right"]].set_visible(False)
    axes[0].set_ylabel("NDCG@20")
    figure.legend(*axes[0].get_legend_handles_labels(), loc="outside lower center", ncols=5)
    figure.savefig(path, bbox_inches="tight", dpi=110)


def _relevant(rows: pd.DataFrame, best: dict) -> pd.DataFrame:
    rows = rows[rows.rating >= best["liked_from"]] if "liked_from" in best else rows
    return rows[["user", "item"]].drop_duplicates()


def main(_: Sequence[str]) -> None:
    logging.getLogger("jaxrec").setLevel(logging.WARNING)
    (cache := Path(FLAGS.cache)).mkdir(parents=True, exist_ok=True)
    tables = []
    for name in FLAGS.only:
        folder = Path(FLAGS.splits, name)
        best = json.loads((folder / "best.json").read_text())
        train, test = (
            pd.read_csv(next(folder.glob(f"{side}.csv*")), dtype={"user": str, "item": str})
            for side in ("train", "test")
        )
        present = (peer for peer in GRIDS if installed(peer.partition("_")[0]))
        chosen = {peer: tuned(peer, train, best, cache / f"{name}-{peer}.json") for peer in present}
        print(name, chosen, flush=True)
        if FLAGS.only_tune:
            continue
        sides = train, _relevant(test, best), best["k"]
        points = [point for peer, each in chosen.items() for point in curve(peer, each, *sides)]
        tables.append(pd.DataFrame([*points, *our_curve(*sides)]).assign(split=name))
        print(tables[-1].round(4).to_string(), summary(tables[-1]).round(4), sep="\n", flush=True)
        pd.concat(tables).to_csv(cache / "points.csv", index=False)
    if FLAGS.plot:
        plot(pd.concat(tables), FLAGS.plot)


if __name__ == "__main__":
    flags.DEFINE_string("splits", None, "As for published.py.", required=True)
    flags.DEFINE_list("only", "gowalla,amazon-cds,kuairand", "The splits to run.")
    flags.DEFINE_string("cache", None, "A folder for settings and points.", required=True)
    flags.DEFINE_string("plot", None, "A file for a plot of NDCG against time.")
    flags.DEFINE_bool("only_tune", False, "Stop once the peers' settings are chosen.")
    app.run(main)
