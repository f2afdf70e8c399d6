"""The zero-shot table of Chen, Zhang and Yu (2022): four variants, and ESZSL as the baseline.

python experiments/zero_shot.py  # on generated features
python experiments/zero_shot.py --data=FOLDER  # see docs/zero-shot.md for the three layouts
"""

import itertools
from collections.abc import Sequence
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from absl import app, flags, logging
from scipy import io

import jaxrec
from jaxrec import InputError, metrics
from jaxrec.methods.nmtf.zero_shot import choose_setting, fit_eszsl, fit_prototypes

_FREE = {"rank": 64, "epochs": 20, "regularization": 0.05}
DEFAULTS = {
    "nmf": jaxrec.NMF(**_FREE),
    "nmtf": jaxrec.NMTF(**_FREE),
    "fe_nmtf": jaxrec.FENMTF(epochs=20, prior_regularization=1),
    "pe_nmtf": jaxrec.PENMTF(**_FREE, prior_regularization=1),
}
SHRINKAGES = (1.0, 4.0, 16.0)
NO_WHITENING = 1e6
ESZSL_RIDGES = tuple(itertools.product((1.0, 10.0, 100.0), (0.1, 1.0, 10.0)))


class Task(NamedTuple):
    """Labels and `unseen` are rows of `attributes`."""

    features: np.ndarray
    labels: np.ndarray
    attributes: np.ndarray
    unseen: np.ndarray


def generate(n_classes: int = 30, per_class: int = 30, seed: int = 0) -> Task:
    """Counts whose rates are a mix of their class's attributes and of backgrounds."""
    rng = np.random.default_rng(seed)
    attributes, labels = rng.random((n_classes, 12)) ** 3, np.arange(n_classes).repeat(per_class)
    causes = np.hstack([attributes[labels], 3 * rng.random((len(labels), 6)) ** 3])
    features = rng.poisson(2 * causes @ rng.random((18, 100)) ** 4)
    return Task(features, labels, attributes, np.arange(n_classes // 5))


def read(folder: Path) -> Task:
    """Whichever of the three layouts the folder holds."""
    if (folder / "att_splits.mat").is_file():
        splits, data = (io.loadmat(folder / name) for name in ("att_splits.mat", "res101.mat"))
        labels = data["labels"].ravel().astype(int) - 1  # MATLAB counts from 1.
        train, test = (
            splits[n].ravel().astype(int) - 1 for n in ("trainval_loc", "test_unseen_loc")
        )
        used, attributes = np.concatenate([train, test]), np.maximum(splits["att"].T, 0)
        return Task(data["features"].T[used], labels[used], attributes, np.unique(labels[test]))
    names = [line.split()[-1] for line in _lines(folder / "classes.txt")]
    unseen = pd.Index(names).get_indexer(_lines(folder / "testclasses.txt"))
    if (unseen < 0).any():
        raise InputError(f"{folder}: testclasses.txt names a class that classes.txt lacks.")
    attributes = np.loadtxt(folder / "predicate-matrix-continuous.txt", ndmin=2)
    attributes = np.maximum(attributes, 0)  # -1 marks a missing value.
    if (archive := min(folder.glob("*.npz"), default=None)) is not None:
        with np.load(archive) as arrays:
            return Task(arrays["X"], arrays["y"], attributes, unseen)
    return Task(*_images(folder, names), attributes, unseen)


def _lines(path: Path) -> list[str]:
    return [line.strip() for line in path.read_text().splitlines() if line.strip()]


def _images(folder: Path, names: list[str]) -> tuple[np.ndarray, np.ndarray]:
    """The pixels at 32 x 32, from a folder for each class anywhere below this one."""
    from PIL import Image

    pixels, labels = [], []
    for path in sorted(folder.rglob("*")):
        if path.parent.name in names and path.suffix.lower() in (".jpg", ".jpeg", ".png"):
            with Image.open(path) as image:
                pixels.append(np.ravel(image.convert("RGB").resize((32, 32))))
            labels.append(names.index(path.parent.name))
    if not pixels:
        raise InputError(f"{folder} has no .npz of features, and no images in folders by class.")
    return np.stack(pixels), np.array(labels)


def compare(task: Task, forms: Sequence[str], names: Sequence[str], folds: int = 5) -> pd.DataFrame:
    """Accuracy and NMI on the unseen classes. Settings are chosen on folds of the seen ones."""
    is_unseen = np.isin(task.labels, task.unseen)
    training = task.features[~is_unseen], task.labels[~is_unseen], task.attributes

    def row(fit: Any, settings: Sequence[Any]) -> dict[str, Any]:
        best = (
            choose_setting(fit, settings, *training, folds=folds) if settings[1:] else settings[0]
        )
        scores = fit(best, *training).scores(task.features[is_unseen], task.attributes[task.unseen])
        answers = task.unseen[scores.argmax(1)], task.labels[is_unseen], len(task.attributes)
        accuracy, nmi = float(metrics.per_class_accuracy(*answers)), float(metrics.nmi(*answers))
        overall = float(np.mean(answers[0] == answers[1]))
        return {"accuracy": accuracy, "overall_accuracy": overall, "nmi": nmi, "chosen": best}

    def eszsl(ridges: tuple[float, float], *data: Any) -> Any:
        return fit_eszsl(*data, feature_ridge=ridges[0], attribute_ridge=ridges[1])

    def prototypes(config: Any) -> Any:
        return lambda shrinkage, *data: fit_prototypes(config, *data, shrinkage=shrinkage)

    rows = {("baseline", "eszsl"): row(eszsl, ESZSL_RIDGES)} if "baseline" in forms else {}
    for name in names if "paper" in forms else ():
        rows["paper", name] = row(prototypes(DEFAULTS[name].paper()), [NO_WHITENING])
    for name in names if "default" in forms else ():
        rows["default", name] = row(prototypes(DEFAULTS[name]), SHRINKAGES)
    return pd.DataFrame.from_dict(rows, orient="index")


def cross_validate(task: Task, class_folds: int, *options: Any) -> pd.DataFrame:
    """The means of `compare` when each fold of all the classes is unseen in turn."""
    classes = np.random.default_rng(0).permutation(np.unique(task.labels))
    folds = np.array_split(classes, class_folds)
    tables = [compare(task._replace(unseen=np.sort(unseen)), *options) for unseen in folds]
    return pd.concat(tables).drop(columns="chosen").groupby(level=[0, 1], sort=False).mean()


def main(_: Sequence[str]) -> None:
    given = flags.FLAGS
    logging.set_verbosity(logging.WARNING)
    try:
        task = generate() if given.data is None else read(Path(given.data))
        options = given.form, given.method, given.folds
        if given.class_folds:
            table = cross_validate(task, given.class_folds, *options)
        else:
            table = compare(task, *options)
        print(table.round(3).to_string())
    except (jaxrec.JaxrecError, OSError) as error:
        raise SystemExit(str(error)) from None


if __name__ == "__main__":
    _forms = ["baseline", "paper", "default"]
    flags.DEFINE_string("data", None, "Folder of features or images; by default generated.")
    flags.DEFINE_multi_enum("form", _forms, _forms, "Rows to run.")
    flags.DEFINE_multi_enum("method", list(DEFAULTS), list(DEFAULTS), "Variants to run.")
    flags.DEFINE_integer("folds", 5, "Folds of seen classes that choose settings.", lower_bound=2)
    flags.DEFINE_integer("class_folds", None, "Folds of classes to test on.", lower_bound=2)
    app.run(main)
