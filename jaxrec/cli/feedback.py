"""The commands that turn feedback into files, with no model."""

from pathlib import Path

from absl.flags import FlagValues

import jaxrec
from jaxrec.cli.inputs import check_out, feedback_of
from jaxrec.cli.output import write_table
from jaxrec.errors import InputError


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
    # The header says what the values are.
    names = {"rating": "count"} if feedback.rating_scale.counts else {}
    tables = {
        str(folder / f"{name}-{kind}.parquet"): side.to_frame(kind).rename(columns=names)
        for name, side in zip(("train", "test"), sides, strict=True)
        for kind in side.tables
    }
    for path in tables:
        check_out(flags, path)
    for path, table in tables.items():
        write_table(table, path)
