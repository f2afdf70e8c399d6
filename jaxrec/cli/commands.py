"""What each command does with its flags."""

import json
from pathlib import Path
from typing import Any

import pandas as pd
from absl.flags import FlagValues

import jaxrec
from jaxrec.cli import options
from jaxrec.cli.inputs import check_out, feedback_of
from jaxrec.cli.output import write_table, write_text
from jaxrec.data.reading import read_any_kind, read_items, read_pairs
from jaxrec.errors import InputError


def train(flags: FlagValues) -> None:
    config = options.config_of(flags)
    check_out(flags)
    stopping = {"validation": flags.validation_fraction, "patience": flags.patience}
    model = jaxrec.fit(config, feedback_of(flags), seed=flags.seed, **stopping)
    model.save(flags.out)


def recommend(flags: FlagValues) -> None:
    check_out(flags)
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
    check_out(flags)
    pairs = read_pairs(flags.pairs, **options.layout_of(flags))
    write_table(jaxrec.load(flags.model_file).predict(pairs), flags.out)


def evaluate(flags: FlagValues) -> None:
    check_out(flags)
    exclude = _read(flags.exclude, read_pairs, options.layout_of(flags))
    figures = jaxrec.evaluate(
        jaxrec.load(flags.model_file), feedback_of(flags), k=flags.k, exclude=exclude
    )
    if not flags.json:
        values = pd.Series([round(value, 6) for value in figures.values()], dtype=object)
        write_table(pd.DataFrame({"metric": list(figures), "value": values}), flags.out)
    else:
        write_text(json.dumps(figures), flags.out)


def explain(flags: FlagValues) -> None:
    check_out(flags)
    write_table(jaxrec.load(flags.model_file).explain(flags.user, flags.item), flags.out)


def sentiment(flags: FlagValues) -> None:
    check_out(flags)
    if (flags.reviews is None) == (flags.comments is None):
        raise InputError("Give either --reviews or --comments.")
    feedback = feedback_of(flags)
    table = feedback.pair_sentiment if flags.reviews is None else feedback.mentions
    write_table(feedback.with_ids(table), flags.out)


def split(flags: FlagValues) -> None:
    feedback = feedback_of(flags)
    if flags.k_core is not None:
        feedback = jaxrec.k_core(feedback, flags.k_core)
    sides = jaxrec.split(feedback, flags.test_fraction, by=flags.by, seed=flags.seed)
    folder = Path(flags.out).expanduser()
    try:
        folder.mkdir(parents=True, exist_ok=True)
    except OSError as error:
        raise InputError(f"Cannot make the folder {flags.out}: {error.strerror}.") from error
    names = {"rating": "count"} if feedback.rubric.counts else {}  # The header says what they are.
    tables = {
        str(folder / f"{name}-{kind}.parquet"): side.to_frame(kind).rename(columns=names)
        for name, side in zip(("train", "test"), sides, strict=True)
        for kind in side.tables
    }
    for path in tables:
        check_out(flags, path)
    for path, table in tables.items():
        write_table(table, path)


def _read(path: str | None, reader: Any, how: dict[str, Any]) -> Any:
    return None if path is None else reader(path, **how)
