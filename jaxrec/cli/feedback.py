"""The commands that turn feedback into files, with no model."""

import logging
from pathlib import Path

from absl.flags import FlagValues

import jaxrec
from jaxrec.cli.inputs import check_out, feedback_of
from jaxrec.cli.output import write_table
from jaxrec.data.splitting import HeldOut
from jaxrec.errors import InputError

_log = logging.getLogger(__name__)
_TO_EVALUATE = {
    "new_users": "--history={}/history-KIND.parquet",
    "new_items": "--candidates={}/candidates.parquet",
    "comparison": "--seen_comparisons",
}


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
    how = {name: getattr(flags, name) for name in ("by", "history_fraction", "seed")}
    train, test = jaxrec.split(feedback, flags.test_fraction, **how)
    test = HeldOut.of(test)
    sides = {"train": train, "test": test} | ({"history": test.history} if test.history else {})
    folder = Path(flags.out).expanduser()
    try:
        folder.mkdir(parents=True, exist_ok=True)
    except OSError as error:
        raise InputError(f"Cannot make the folder {flags.out}: {error.strerror}.") from error
    # The header says what the values are.
    names = {"rating": "count"} if feedback.rating_scale.counts else {}
    tables = {
        str(folder / f"{name}-{kind}.parquet"): side.to_frame(kind).rename(columns=names)
        for name, side in sides.items()
        for kind in side.tables
    }
    if test.candidates is not None:
        tables[str(folder / "candidates.parquet")] = test.candidates.to_frame(False, "item")
    for path in tables:
        check_out(flags, path)
    for path, table in tables.items():
        write_table(table, path)
    if flags.by in _TO_EVALUATE:
        _log.info("To evaluate on this split, give %s.", _TO_EVALUATE[flags.by].format(folder))
