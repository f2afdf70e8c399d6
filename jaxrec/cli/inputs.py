"""The files that flags name."""

from pathlib import Path
from typing import Any

from absl.flags import FlagValues

import jaxrec
from jaxrec.cli import options
from jaxrec.cli.extractor import extractor_of
from jaxrec.data.io.datasets import DATASETS
from jaxrec.errors import InputError
from jaxrec.files import check_writable

_FILE_FLAGS = (
    *options.FEEDBACK_KINDS,
    *("model_file", "history", "candidates", "exclude", "pairs", "lexicon", "test", "repeat"),
    *("start_from", "flagfile", "models", "item_table", "per"),
)


def feedback_of(flags: FlagValues) -> "jaxrec.Feedback":
    own = {"extractor": extractor_of(flags)}
    return feedback_from(options.sources_of(flags) | options.reading_of(flags) | own)


def feedback_from(arguments: dict[str, Any]) -> "jaxrec.Feedback":
    """`read_feedback`, where the ratings may also be the name of a data set."""
    name = arguments["ratings"]
    if name in DATASETS and not Path(name).is_file():
        arguments = arguments | {"ratings": jaxrec.fetch_dataset(name)}
    return jaxrec.read_feedback(**arguments)


def check_out(flags: FlagValues, path: str | None = None) -> None:
    """Fails now if writing `path` or `--out` would fail later, or would overwrite an input."""
    if (path := path or flags.out) is None:
        return
    target = Path(path).expanduser()
    for name in _FILE_FLAGS:
        given = getattr(flags, name, None) or []
        for source in (
            Path(each).expanduser() for each in ([given] if isinstance(given, str) else given)
        ):
            if target.is_file() and source.exists() and target.samefile(source):
                raise InputError(f"{path} would overwrite the input --{name}. Choose another name.")
    check_writable(path)
