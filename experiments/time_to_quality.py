"""How long whole processes take to reach the peers' best NDCG on published splits.

    python -m experiments.time_to_quality --splits=FOLDER --only=gowalla --cache=FOLDER --plot=F.svg

Each peer first gets the best of its settings on a tenth of the training pairs, and the cache keeps
that choice. It then trains on them all, and its factors are tested as the epochs go by. Its tuning
is not counted. Ours is `jaxrec train` with a warm cache of compiled code: the default, which tunes
itself in that time; the same with the settings that it chose; and item kNN.
"""

import json
import logging
import tempfile
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import NamedTuple

import numpy as np
import pandas as pd
from absl import app, flags

import jaxrec
from experiments import peers
from experiments.benchmarks.timing import OURS, installed, run_python
from experiments.published import ndcg_of_all

FLAGS = flags.FLAGS
_ALS = (1, 5), (2, 20), (10, 20), (10, 100), (50, 100), (50, 300), (200, 300)


class Plan(NamedTuple):
    """How a peer is tuned and tested.

    Attributes:
        stages: lists of settings. Each is tried with the best of the lists before it.
        tuning_epochs: after which settings are judged.
        epochs: after which the tuned peer is tested.
    """

    stages: list[list[dict]]
    tuning_epochs: int
    epochs: list[int]


_BPR = Plan(
    [[{"rate": 0.05, "penalty": penalty} for penalty in (0.001, 0.01)]],
    40,
    [10, 20, 40, 70, 100, 150],
)
PLANS = {
    "implicit_als": Plan(
        [
            [{"rank": 128, "alpha": alpha, "penalty": penalty} for alpha, penalty in _ALS],
            [{"rank": rank} for rank in (64, 128, 256, 512)],
        ],
        4,
        [1, 2, 3, 4, 6, 8, 12],
    ),
    "implicit_bpr": _BPR,
    "cornac_bpr": _BPR,
    "torch_softmax": Plan(
        [[{"rate": 0.02, "temperature": temperature} for temperature in (0.08, 0.12, 0.2, 0.3)]],
        6,
        [1, 2, 4, 6, 8, 11, 15, 20, 30, 40, 50],
    ),
}
# On fewer pairs than this, peers need and get several times the epochs.
_FEW_PAIRS, _MORE_EPOCHS = 200_000, 4
# A peer has reached its best when it has this share of it.
_NEARLY = 0.995
_OUR_STYLES = {
    "default": {"color": "black", "linestyle": ":"},
    "tuned": {"color": "black", "linewidth": 2.2},
    "item_knn": {"color": "black", "marker": "*", "linestyle": ""},
}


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
    """The peer's best settings on validation pairs."""
    plan, times = PLANS[peer], _MORE_EPOCHS if len(train) < _FEW_PAIRS else 1
    found = {name: best[name] for name in best.keys() & {"liked_from"}}
    if not cache.exists():
        hidden = train.sample(frac=0.1, random_state=0)
        sides = train.drop(hidden.index), _relevant(hidden, best), best["k"]
        found["keep"] = [times * plan.tuning_epochs]
        for stage in plan.stages:
            tried = [found | each for each in stage]
            found = max(tried, key=lambda each: next(curve(peer, each, *sides))["ndcg"])
        cache.write_text(json.dumps(found))
    keep = sorted({*plan.epochs, *(times * epoch for epoch in plan.epochs)})
    return json.loads(cache.read_text()) | {"keep": keep}


def our_curves(train: pd.DataFrame, relevant: pd.DataFrame, k: int) -> Iterator[dict]:
    with tempfile.TemporaryDirectory() as folder:
        train.to_csv(path := Path(folder, "train.csv"), index=False)
        command = "-m", "jaxrec", "train", f"--ratings={path}", f"--out={folder}/model"

        def points(library: str, flags: list[str], epochs: Sequence[int] = ()) -> Iterator[dict]:
            runs = {n: [*flags, f"--epochs={n}"] for n in epochs} or {0: flags}
            run_python(*command, *runs[min(runs)])
            for n, own in runs.items():
                seconds = run_python(*command, *own).seconds
                ndcg = ndcg_of_all(jaxrec.load(f"{folder}/model"), relevant, k)
                yield {
                    "library": f"{OURS} {library}",
                    "epochs": n,
                    "seconds": seconds,
                    "ndcg": ndcg,
                }

        yield from points("default", [], (1, 8, 15))
        chosen = jaxrec.load(f"{folder}/model").config
        settings = [f"--{name}={getattr(chosen, name)}" for name in jaxrec.JPR().open_settings]
        yield from points("tuned", settings, (1, 2, 3, 4, 6, 8, 15))
        yield from points("item_knn", ["--model=item_knn"])


def summary(points: pd.DataFrame) -> pd.DataFrame:
    """For each peer: its best NDCG, its seconds to nearly that, and those over each of ours."""
    is_ours, rows = points.library.str.startswith(OURS), {}
    for peer, own in points[~is_ours].groupby("library", sort=False):
        reached = points.seconds.where(points.ndcg >= _NEARLY * own.ndcg.max())
        seconds = reached.groupby(points.library, sort=False).min()
        ratios = seconds[peer] / seconds[points.library[is_ours].unique()]
        rows[peer] = {"ndcg": own.ndcg.max(), "seconds": seconds[peer], **ratios}
    return pd.DataFrame(rows).T


def plot(points: pd.DataFrame, path: str) -> None:
    import matplotlib.pyplot as plt

    splits = points.groupby("split", sort=False)
    figure, (axes,) = plt.subplots(
        1, len(splits), figsize=(3.4 * len(splits), 3.4), squeeze=False, layout="constrained"
    )
    for ax, (name, split) in zip(axes, splits, strict=True):
        for library, own in split.groupby("library", sort=False):
            style = _OUR_STYLES.get(library.removeprefix(OURS).strip(), {})
            ax.plot(
                own.seconds, own.ndcg, label=library.replace("_", " "), **{"marker": "."} | style
            )
        ax.set(title=name, xscale="log", xlabel="seconds of a whole process", ylim=(0, None))
        ax.set_xticks(ticks := [1, 3, 10, 30, 100], map(str, ticks))
        ax.minorticks_off()
        ax.spines[["top", "right"]].set_visible(False)
    axes[0].set_ylabel("NDCG@20")
    figure.legend(*axes[0].get_legend_handles_labels(), loc="outside lower center", ncols=4)
    figure.savefig(path, bbox_inches="tight", dpi=110)


def _relevant(rows: pd.DataFrame, best: dict) -> pd.DataFrame:
    rows = rows[rows.rating >= best["liked_from"]] if "liked_from" in best else rows
    return rows[["user", "item"]].drop_duplicates()


def main(_: Sequence[str]) -> None:
    logging.getLogger("jaxrec").setLevel(logging.WARNING)
    (cache := Path(FLAGS.cache)).mkdir(parents=True, exist_ok=True)
    for name in FLAGS.only:
        folder = Path(FLAGS.splits, name)
        best = json.loads((folder / "best.json").read_text())
        train, test = (
            pd.read_csv(next(folder.glob(f"{side}.csv*")), dtype={"user": str, "item": str})
            for side in ("train", "test")
        )
        present = (peer for peer in FLAGS.peers if installed(peer.partition("_")[0]))
        chosen = {peer: tuned(peer, train, best, cache / f"{name}-{peer}.json") for peer in present}
        print(name, chosen, flush=True)
        if FLAGS.only_tune:
            continue
        sides = train, _relevant(test, best), best["k"]
        points = [point for peer, each in chosen.items() for point in curve(peer, each, *sides)]
        table = pd.DataFrame([*points, *our_curves(*sides)]).assign(split=name)
        print(table.round(4).to_string(), summary(table).round(4), sep="\n", flush=True)
        for library, own in table.groupby("library"):
            own.to_csv(cache / f"{name}-{library}.csv", index=False)
    if FLAGS.plot:
        plot(pd.concat(map(pd.read_csv, sorted(cache.glob("*-*.csv")))), FLAGS.plot)


if __name__ == "__main__":
    flags.DEFINE_string("splits", None, "As for published.py.", required=True)
    flags.DEFINE_list("only", "gowalla,amazon-cds,kuairand", "The splits to run.")
    flags.DEFINE_list("peers", list(PLANS), "The peers to run.")
    flags.DEFINE_string("cache", None, "A folder for settings and points.", required=True)
    flags.DEFINE_string("plot", None, "A file for a plot of all the points in the cache.")
    flags.DEFINE_bool("only_tune", False, "Stop once the peers' settings are chosen.")
    app.run(main)
