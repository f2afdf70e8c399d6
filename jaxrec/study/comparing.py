"""Several methods on the same folds."""

import logging
import time
from collections.abc import Iterable, Mapping, Sequence
from typing import Any

import pandas as pd
from tqdm.auto import tqdm

from jaxrec.data.feedback import Feedback, require_feedback
from jaxrec.data.fingerprint import fingerprint
from jaxrec.data.splitting import k_fold, split
from jaxrec.errors import InputError
from jaxrec.evaluation.held_out import evaluate_users
from jaxrec.methods.config import Config
from jaxrec.methods.registry import config_named
from jaxrec.study.comparison import Comparison
from jaxrec.study.record import environment
from jaxrec.training.loop import fit

_log = logging.getLogger(__name__)


def compare(
    methods: Iterable[Config | str] | Mapping[str, Config],
    feedback: Feedback,
    *,
    folds: int = 5,
    by: str | None = None,
    test_fraction: float = 0.2,
    test: Feedback | None = None,
    k: int = 10,
    metrics: Sequence[str] | None = None,
    seed: int = 0,
    progress: bool | None = None,
) -> Comparison:
    """Trains and evaluates every method on the same folds.

    Args:
        methods: configs or names such as "ease" and "jpr:paper"; or configs by label.
        feedback: what to split, or with `test`, what to train on.
        folds: how many folds of (user, item) pairs.
        by: in place of folds, one split of this sort; see `split`.
        test_fraction: the share that `by` holds out.
        test: in place of folds, the feedback to test on.
        k: the length of a list.
        metrics: the columns of the table, named as `evaluate` names them. JSON holds them all.
        seed: for the folds and for every fit.
        progress: whether to show a bar; by default in terminals and notebooks.
    """
    configs = _labelled(methods)
    for given in (feedback, feedback if test is None else test):
        require_feedback(given, "compare")
    if test is not None and by is not None:
        raise InputError("Give either `test` or `by`: each says what is held out.")
    if test is not None:
        splits, n_splits = iter([(feedback, test)]), 1
    elif by is not None:
        splits, n_splits = iter([split(feedback, test_fraction, by=by, seed=seed)]), 1
    else:
        splits, n_splits = k_fold(feedback, folds, seed=seed), folds
    runs, users = [], []
    hidden = None if progress is None else not progress
    with tqdm(total=n_splits * len(configs), desc="compare", unit="fit", disable=hidden) as bar:
        for fold, (train, held_out) in enumerate(splits):
            train = train.settled()
            for label, config in configs.items():
                figures, by_user = _run(config, train, held_out, k, seed)
                runs.append({"method": label, "fold": fold, **figures})
                users.append(by_user.rename_axis("user").reset_index().assign(method=label))
                bar.update()
            shown = _columns(metrics, pd.DataFrame(runs), k)  # A misspelt name fails early.
    options = {"folds": folds, "by": by, "test_fraction": test_fraction, "k": k, "seed": seed}
    record = {
        "methods": {
            label: {"method": config.name, "config": config.as_data()}
            for label, config in configs.items()
        },
        "options": options | {"metrics": shown},
        "data_sha256": fingerprint(feedback),
        "test_sha256": None if test is None else fingerprint(test),
        **environment(),
    }
    by_user = pd.concat(users).groupby(["method", "user"], sort=False).mean()
    return Comparison(pd.DataFrame(runs), by_user, record)


def repeat(
    record: Mapping[str, Any], feedback: Feedback, test: Feedback | None = None
) -> Comparison:
    """Runs a comparison again from its record, on feedback that must be the same."""
    try:
        hashes = record["data_sha256"], record["test_sha256"]
        configs = {
            label: config_named(entry["method"], **entry["config"])
            for label, entry in record["methods"].items()
        }
        options, then = record["options"], (record["versions"], record["device"])
    except (KeyError, TypeError) as error:
        raise InputError(f"This is not the record of a comparison ({error!r}).") from error
    if hashes != (fingerprint(feedback), None if test is None else fingerprint(test)):
        raise InputError("The feedback, or the way it is read, differs from the record's.")
    if then != tuple(environment().values()):
        _log.warning("The record was made with %s on %s, so figures may differ a little.", *then)
    return compare(configs, feedback, test=test, **options)


def _run(
    config: Config, train: Feedback, test: Feedback, k: int, seed: int
) -> tuple[dict[str, float], pd.DataFrame]:
    start = time.perf_counter()
    model = fit(config, train, seed=seed, progress=False)
    fitted = time.perf_counter()
    model.recommend(k=k)
    times = {"fit_seconds": fitted - start, "recommend_seconds": time.perf_counter() - fitted}
    figures, by_user = evaluate_users(model, test, k=k)
    return figures | times, by_user


def _labelled(methods: Iterable[Config | str] | Mapping[str, Config]) -> dict[str, Config]:
    if isinstance(methods, Mapping):
        pairs = list(methods.items())
    else:
        pairs = [(m, config_named(m)) if isinstance(m, str) else (m.name, m) for m in methods]
    if not pairs or len(dict(pairs)) < len(pairs):
        raise InputError("Give each method once. For two settings of one, pass a dict of labels.")
    return dict(pairs)


def _columns(asked: Sequence[str] | None, runs: pd.DataFrame, k: int) -> list[str]:
    if asked is None:
        usual = [f"{name}@{k}" for name in ("ndcg", "recall", "mrr", "rated_ndcg")]
        return [name for name in (*usual, "pair_accuracy", "rmse") if name in runs]
    if unknown := set(asked) - set(runs.columns[2:]):
        raise InputError(f"No metric is called {min(unknown)!r}: {', '.join(runs.columns[2:])}.")
    return list(asked)
