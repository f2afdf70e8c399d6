"""What each command does with its flags."""

import json
from pathlib import Path
from typing import Any

import pandas as pd
from absl.flags import FlagValues

import jaxrec
from jaxrec.cli import options
from jaxrec.cli.output import check_destination, write_table
from jaxrec.data.datasets import DATASETS
from jaxrec.data.reading import read_any_kind, read_items, read_pairs
from jaxrec.errors import InputError
from jaxrec.files import replacing

_INPUT_FLAGS: tuple[str, ...] = (
    *options.FEEDBACK_KINDS,
    "model_file",
    "history",
    "candidates",
    "exclude",
    "pairs",
)
_INPUT_FLAGS += ("lexicon",)


def train(flags: FlagValues) -> None:
    config = options.config_of(flags)
    check_destination(flags.out, _inputs(flags))
    feedback, validation = _feedback(flags), None
    if flags.validation_fraction is not None:
        share = flags.validation_fraction
        feedback, validation = jaxrec.split(feedback, share, by="user", seed=flags.seed)
    model = jaxrec.fit(
        config, feedback, seed=flags.seed, validation=validation, patience=flags.patience
    )
    model.save(flags.out)


def recommend(flags: FlagValues) -> None:
    check_destination(flags.out, _inputs(flags))
    model, layout = jaxrec.load(flags.model_file), options.layout_of(flags)
    lists = model.recommend(
        flags.users,
        flags.k,
        history=_read(
            flags.history, read_any_kind, options.reading_of(flags) | {"trained_on": model.kinds}
        ),
        candidates=_read(flags.candidates, read_items, layout),
        exclude=_read(flags.exclude, read_pairs, layout),
        include_seen=flags.include_seen,
    )
    write_table(lists, flags.out)


def predict(flags: FlagValues) -> None:
    check_destination(flags.out, _inputs(flags))
    pairs = read_pairs(flags.pairs, **options.layout_of(flags))
    write_table(jaxrec.load(flags.model_file).predict(pairs), flags.out)


def evaluate(flags: FlagValues) -> None:
    check_destination(flags.out, _inputs(flags))
    exclude = _read(flags.exclude, read_pairs, options.layout_of(flags))
    figures = jaxrec.evaluate(
        jaxrec.load(flags.model_file), _feedback(flags), k=flags.k, exclude=exclude
    )
    if not flags.json:
        values = pd.Series([round(value, 6) for value in figures.values()], dtype=object)
        write_table(pd.DataFrame({"metric": list(figures), "value": values}), flags.out)
    elif flags.out is None:
        print(json.dumps(figures))
    else:
        with replacing(flags.out) as path:
            path.write_text(json.dumps(figures) + "\n")


def explain(flags: FlagValues) -> None:
    check_destination(flags.out, _inputs(flags))
    write_table(jaxrec.load(flags.model_file).explain(flags.user, flags.item), flags.out)


def sentiment(flags: FlagValues) -> None:
    check_destination(flags.out, _inputs(flags))
    if (flags.reviews is None) == (flags.comments is None):
        raise InputError("Give either --reviews or --comments.")
    feedback = _feedback(flags)
    table = feedback.pair_sentiment if flags.reviews is None else feedback.mentions
    write_table(feedback.with_ids(table), flags.out)


def split(flags: FlagValues) -> None:
    feedback = _feedback(flags)
    if flags.k_core is not None:
        feedback = jaxrec.k_core(feedback, flags.k_core)
    sides = jaxrec.split(feedback, flags.test_fraction, by=flags.by, seed=flags.seed)
    folder = Path(flags.out).expanduser()
    try:
        folder.mkdir(parents=True, exist_ok=True)
    except OSError as error:
        raise InputError(f"Cannot make the folder {flags.out}: {error.strerror}.") from error
    tables = {
        str(folder / f"{name}-{kind}.parquet"): side.to_frame(kind)
        for name, side in zip(("train", "test"), sides, strict=True)
        for kind in side.tables
    }
    for path in tables:
        check_destination(path, _inputs(flags))
    for path, table in tables.items():
        write_table(table, path)


def _feedback(flags: FlagValues) -> "jaxrec.Feedback":
    sources: dict[str, Any] = {kind: getattr(flags, kind, None) for kind in options.FEEDBACK_KINDS}
    if sources["ratings"] in DATASETS and not Path(flags.ratings).is_file():
        sources["ratings"] = jaxrec.fetch_dataset(flags.ratings)
    return jaxrec.read_feedback(**sources, **options.reading_of(flags))


def _read(path: str | None, reader: Any, how: dict[str, Any]) -> Any:
    return None if path is None else reader(path, **how)


def _inputs(flags: FlagValues) -> list[str]:
    return [path for name in _INPUT_FLAGS if (path := getattr(flags, name, None))]
