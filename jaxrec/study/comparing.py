"""Several methods on the same folds."""

import itertools
import logging
import numbers
import re
import time
from collections.abc import Iterable, Mapping, Sequence
from typing import Any

import pandas as pd
from tqdm.auto import tqdm

from jaxrec.data.feedback import Feedback, require_feedback
from jaxrec.data.fingerprint import fingerprint
from jaxrec.data.splitting import k_fold, split
from jaxrec.errors import InputError
from jaxrec.evaluation.judging import Judging, Protocol, lengths
from jaxrec.methods.config import OWN, Config
from jaxrec.methods.registry import config_named
from jaxrec.model.model import Model
from jaxrec.shielding import outside_any_mesh
from jaxrec.study.comparison import Comparison
from jaxrec.study.entries import Entries, Entry, as_record, labelled, model_of
from jaxrec.study.record import environment

_log = logging.getLogger(__name__)


@outside_any_mesh()
def compare(
    methods: Entries,
    feedback: Feedback,
    *,
    folds: int = 5,
    by: str | None = None,
    test_fraction: float = 0.2,
    history_fraction: float = 0.8,
    test: Feedback | None = None,
    k: int | Sequence[int] = 10,
    negatives: int | None = None,
    metrics: Sequence[str] | None = None,
    seed: int | Sequence[int] = 0,
    progress: bool | None = None,
) -> Comparison:
    """Trains and evaluates every method on the same folds.

    Args:
        methods: a list, or a mapping from labels, of: names such as "ease" and "jpr:paper";
            configs; functions from training feedback to a model, which get the `seed` if they have
            that parameter; and with `test`, fitted models.
        feedback: what to split, or with `test`, what to train on.
        folds: how many folds of (user, item) pairs.
        by: in place of folds, one split of this sort; see `split`.
        test_fraction: the share that `by` holds out.
        history_fraction: under `by="new_users"`, the share of a user's pairs to fold in.
        test: in place of folds, the feedback to test on.
        k: the length of a list, or several.
        negatives: ranks each user's test items among so many others; see `evaluate`.
        metrics: the columns of the table, named as `evaluate` names them. JSON holds them all.
        seed: for the folds and for every fit. With several, all is done again for each.
        progress: whether to show a bar; by default in terminals and notebooks.
    """
    entries, seeds = labelled(methods), _seeds(seed)
    metrics = [metrics] if isinstance(metrics, str) else metrics
    ks = lengths([*lengths(k), *map(int, re.findall(r"@(\d+)", " ".join(map(str, metrics or ()))))])
    for given in (feedback, feedback if test is None else test):
        require_feedback(given, "compare")
    if test is not None and by is not None:
        raise InputError("Give either `test` or `by`: each says what is held out.")
    if folds != 5 and (test is not None or by is not None):
        raise InputError("`by` and `test` each take the place of folds. Leave out folds.")
    if test_fraction != 0.2 and by is None:
        raise InputError("test_fraction is for one split. Give `by` too, or leave it out.")
    if history_fraction != 0.8 and by is None:
        raise InputError('history_fraction is for by="new_users". Leave it out.')
    if test is None and any(isinstance(entry, Model) for entry in entries.values()):
        raise InputError(
            "A fitted model may have seen any fold. Give its training feedback and `test`, or in "
            "its place a function that fits it."
        )

    def splits(seed: int) -> Iterable[tuple[Feedback, Feedback]]:
        if by is not None:
            share = history_fraction
            return [split(feedback, test_fraction, by=by, history_fraction=share, seed=seed)]
        return k_fold(feedback, folds, seed=seed) if test is None else [(feedback, test)]

    runs, users, hidden = [], [], None if progress is None else not progress
    n_fits = len(seeds) * (folds if test is None and by is None else 1) * len(entries)
    with tqdm(total=n_fits, desc="compare", unit="fit", disable=hidden) as bar:
        for own_seed in seeds:
            protocol = Protocol(negatives=negatives, seed=own_seed)
            for fold, (train, held_out) in enumerate(splits(own_seed)):
                train = train.settled()
                for label, entry in entries.items():
                    figures, by_user = _run(label, entry, train, held_out, ks, protocol)
                    runs.append({"method": label, "fold": fold, **figures, "seed": own_seed})
                    users.append(by_user.reset_index().assign(method=label))
                    bar.update()
                _check_same_test(runs[-len(entries) :])
                shown = _columns(metrics, pd.DataFrame(runs), lengths(k))  # A typo fails early.
    options = {
        **{"folds": folds, "by": by, "test_fraction": test_fraction},
        **{"history_fraction": history_fraction, "negatives": negatives, "metrics": shown},
        **{"k": _one_or_all(lengths(k)), "seed": _one_or_all(seeds)},
    }
    record = {
        "methods": {label: as_record(entry) for label, entry in entries.items()},
        "options": options,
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
        entries = {
            label: _entry_of(label, entry["method"], entry["config"])
            for label, entry in record["methods"].items()
        }
        options, then = record["options"], (record["versions"], record["device"])
    except (KeyError, TypeError) as error:
        raise InputError(f"This is not the record of a comparison ({error!r}).") from error
    if hashes != (fingerprint(feedback), None if test is None else fingerprint(test)):
        raise InputError("The feedback, or the way it is read, differs from the record's.")
    if then != tuple(environment().values()):
        _log.warning("The record was made with %s on %s, so figures may differ a little.", *then)
    return compare(entries, feedback, test=test, **options)


def _entry_of(label: str, method: str, settings: Mapping[str, Any]) -> Config:
    if OWN in (method, *settings.values()):
        raise InputError(f"A record holds no code, and {label} is your own. Call compare again.")
    return config_named(method, **settings)


def _run(
    label: str, entry: Entry, train: Feedback, test: Feedback, ks: Sequence[int], protocol: Protocol
) -> tuple[dict[str, float], pd.DataFrame]:
    start = time.perf_counter()
    model = model_of(label, entry, train, protocol.seed)
    fitted = time.perf_counter()
    model.recommend(k=max(ks))
    times = {"fit_seconds": fitted - start, "recommend_seconds": time.perf_counter() - fitted}
    if isinstance(entry, Model):
        del times["fit_seconds"]
    figures, by_user = Judging.of(model, test, ks, protocol).whole()
    return figures | times, by_user


def _check_same_test(runs: list[dict[str, Any]]) -> None:
    """Refuses models that were judged on different rows, since they know different feedback."""
    first, *others = runs
    for run, name in itertools.product(others, ("hidden_pairs", "unknown_rows", "users")):
        if run[name] != first[name]:
            raise InputError(
                f"{first['method']} and {run['method']} cannot be judged on the same rows: {name} "
                f"is {first[name]} and {run[name]}. Fit each on just the training feedback."
            )


def _seeds(seed: int | Sequence[int]) -> tuple[int, ...]:
    seeds = tuple(seed) if isinstance(seed, Iterable) else (seed,)
    are_whole = all(isinstance(each, numbers.Integral) and each >= 0 for each in seeds)
    if not seeds or not are_whole or len(set(seeds)) < len(seeds):
        raise InputError(f"seed must be a whole number, or a list of distinct ones; got {seed!r}.")
    return tuple(map(int, seeds))


def _one_or_all(values: Sequence[int]) -> int | list[int]:
    return list(values) if len(values) > 1 else values[0]


def _columns(asked: Sequence[str] | None, runs: pd.DataFrame, ks: Sequence[int]) -> list[str]:
    if asked is None:
        names = ("ndcg", "recall") if len(ks) > 1 else ("ndcg", "recall", "mrr", "rated_ndcg")
        usual = [f"{name}@{k}" for name in names for k in ks]
        return [name for name in (*usual, "pair_accuracy", "rmse") if name in runs]
    known = runs.columns.drop(["method", "fold", "seed"])
    if unknown := set(asked) - set(known):
        raise InputError(f"No metric is called {min(unknown)!r}: {', '.join(known)}.")
    return list(asked)
