"""The flags, in groups that commands share. Nothing here is slow to import."""

import dataclasses
from collections.abc import Callable, Sequence
from typing import Any

from absl import flags

from jaxrec.errors import InputError
from jaxrec.methods.config import Config
from jaxrec.methods.registry import METHODS, config_named

Flag = Callable[[flags.FlagValues], Any]

FEEDBACK_KINDS = {
    "ratings": "File of user, item, [rating], [timestamp]; or ml-100k, ml-1m, ml-10m or ml-32m.",
    "comparisons": "File of user, winner, loser; of user, item_a, item_b, label; or of ranks.",
    "events": "File of user, item, action, [timestamp].",
    "reviews": "File of user, item, text, [rating]. Aspects are mined from the text.",
    "aspects": "File of user, item, aspect, [opinion], polarity; or the output of Sentires.",
    "comments": "File of user, item, text. The emoji give the sentiment.",
    "item_attributes": "File of item, attribute, [value]; or of item and a column for each.",
    "user_attributes": "The same for users.",
}
_DEFINERS: dict[Any, Callable[..., Any]] = {
    int: flags.DEFINE_integer,
    float: flags.DEFINE_float,
    bool: flags.DEFINE_bool,
    str: flags.DEFINE_string,
    list: flags.DEFINE_list,
}


def flag(name: str, kind: Any, help: str, default: Any = None, **options: Any) -> Flag:
    return lambda values: _DEFINERS[kind](name, default, help, flag_values=values, **options)


def _settings() -> dict[str, dict[str, dataclasses.Field]]:
    """For each setting, its field in every method that has it."""
    settings: dict[str, dict[str, dataclasses.Field]] = {}
    for method, config in METHODS.items():
        for field in dataclasses.fields(config):
            settings.setdefault(field.name, {})[method] = field
    return settings


def _setting_flag(name: str, fields: dict[str, dataclasses.Field]) -> Flag:
    meanings: dict[str, dict[Any, list[str]]] = {}
    for method, field in fields.items():
        choices = field.metadata["choices"]
        meaning = (f"<{'|'.join(choices)}>: " if choices else "") + field.metadata["help"]
        default = field.default
        if default is None:
            default = f"chosen, or else {field.metadata['fallback']},"
        meanings.setdefault(meaning, {}).setdefault(default, []).append(method)
    sentences = []
    for meaning, defaults in meanings.items():
        each = (f"{value} for {', '.join(methods)}" for value, methods in defaults.items())
        sentences.append(f"{meaning} ({'; '.join(each)})")
    (kind,) = {field.metadata["kind"] for field in fields.values()}
    return flag(name, kind, " ".join(sentences))


_FOR_EACH_FILE = {
    "header": (bool, "Give --header=false if a file's first line is data."),
    "encoding": (str, "Of text files, such as cp1252. By default UTF-8, or as a BOM says."),
    "quotes": (bool, "Give --quotes=false if quotation marks are plain text."),
    "thousands": (str, "The mark between thousands in numbers, if they have one."),
    "layout": (str, "Give --layout=lists if a line is a user and that user's items, best first."),
}
LAYOUT = [
    flag("columns", list, "Headers or places of our columns: user=shopper,ratings.rating=3."),
    *(
        flag(name, kind, f"{help} For one file: --KIND.{name}.")
        for name, (kind, help) in _FOR_EACH_FILE.items()
    ),
    *(flag(f"{k}.{name}", *how) for k in FEEDBACK_KINDS for name, how in _FOR_EACH_FILE.items()),
]
TEXT = [
    flag("lexicon", str, "File of emoji and their sentiment, in place of the built-in lexicon."),
    flag("min_alpha", float, "The agreement that the lexicon's raters must exceed.", 0.6),
    flag("extractor", str, "Your own miner of reviews, as module:function. It is run as code."),
    flag("vocabulary", list, "The aspects to keep. By default, they are found from the reviews."),
]
READING = [
    flag("positive", list, "The actions that mark an item as relevant."),
    flag("negative", list, "The actions that mark an item as irrelevant."),
    flag("scale", list, "The lowest and highest rating, as in 1,5. By default, training's."),
    flag("relevant_from", float, "The lowest relevant rating. By default, the top quarter's."),
    flag("counts", bool, "Whether the values are counts, which add up, and not ratings."),
    flag("unrated", float, "The value that means that an item was seen and not rated."),
    flag("day_first", bool, "Whether 01/02/2024 is in February, if the file leaves that open."),
    *TEXT,
    *LAYOUT,
]
FEEDBACK = [*(flag(kind, str, help) for kind, help in FEEDBACK_KINDS.items()), *READING]
METHOD = [
    flag("model", str, f"The method: {', '.join(METHODS)}.", "jpr"),
    flag("preset", str, "default (what works best) or paper (what was published).", "default"),
    *(_setting_flag(name, fields) for name, fields in _settings().items()),
]
SETTINGS_BY_METHOD = [
    flag(f"{method}.{name}", field.metadata["kind"], field.metadata["help"])
    for name, fields in _settings().items()
    for method, field in fields.items()
]
SEED = flag("seed", int, "Seed of every random draw.", 0)
HOLDING_OUT = [
    flag("test_fraction", float, "The share that --by holds out.", 0.2),
    flag("history_fraction", float, "With --by=new_users, the share of pairs to fold in.", 0.8),
    flag("k_core", int, "First keep only users and items with this many of each other."),
]
DEVICES = [
    flag("devices", str, "How many devices share the users, or all. By default, one."),
    flag("distributed", bool, "Join the other processes of a Slurm job or a TPU slice.", False),
    flag("coordinator", str, "Elsewhere, join those that meet at the first one's HOST:PORT."),
    flag("processes", int, "With --coordinator, how many processes there are."),
    flag("process_id", int, "With --coordinator, this one's number, from 0."),
]
FLAGFILE = flag("flagfile", list, "A file of more flags, one on each line.")
K = flag("k", int, "Length of a list.", 10)
LENGTHS = flag("k", list, "Length of a list, or several: 20,50,100.", "10")
NEGATIVES = flag("negatives", int, "Rank each user's test items among so many sampled others.")
HISTORY = flag("history", str, "File of new users' feedback, of the kind that its header names.")
CANDIDATES = flag(
    "candidates", str, "File of items to choose from; with a user column, each user's own."
)
ITEM_TABLE = flag("item_table", str, "File of item and more columns to show, such as a title.")
PROTOCOLS = "random, user, last, latest, time, new_users, new_items or comparison"
MODEL_FILE = flag("model_file", str, "A model that `jaxrec train` saved.", required=True)
OUT = flag("out", str, "A .csv, .jsonl or .parquet file, in place of standard output.")


def define(group: Sequence[Flag]) -> flags.FlagValues:
    """A set of its own, so that libraries' global flags neither clash with it nor show in it."""
    values = flags.FlagValues()
    for add in group:
        add(values)
    return values


def whole_numbers(values: flags.FlagValues, name: str) -> list[int]:
    """The value of a flag that takes one whole number or several."""
    entries = getattr(values, name)
    if not all(entry.isdecimal() for entry in entries):
        raise InputError(f"--{name} takes whole numbers; got {','.join(entries)}.")
    return list(map(int, entries))


def given_settings(values: flags.FlagValues) -> dict[str, Any]:
    return {name: values[name].value for name in _settings() if values[name].value is not None}


def config_of(values: flags.FlagValues, saved: Config | None = None) -> Config:
    """The preset or a saved model's config, with just the settings that were given laid over it."""
    method = values.model if saved is None or values["model"].present else saved.name
    is_saved = saved is not None and method == saved.name and not values["preset"].present
    preset = saved if saved and is_saved else config_named(f"{method}:{values.preset}")
    given = given_settings(values)
    for name in given.keys() - vars(preset).keys():
        raise InputError(
            f"{preset.name} has no --{name}; it is for {', '.join(_settings()[name])}."
        )
    return dataclasses.replace(preset, **given)


def sources_of(values: flags.FlagValues) -> dict[str, Any]:
    return {kind: getattr(values, kind, None) for kind in FEEDBACK_KINDS}


def layout_of(values: flags.FlagValues) -> dict[str, Any]:
    columns = _columns(values.columns or ())
    if "scale" not in values:  # This command has no use for ratings, so they must not fail it.
        columns.setdefault("rating", None)
    options: dict[str, Any] = {"columns": columns}
    for name in _FOR_EACH_FILE:
        shared, own = values[name].value, {k: values[f"{k}.{name}"].value for k in FEEDBACK_KINDS}
        if any(value is not None for value in own.values()):
            each = {kind: shared if value is None else value for kind, value in own.items()}
            options[name] = {kind: value for kind, value in each.items() if value is not None}
        elif shared is not None:
            options[name] = shared
    return options


def reading_of(values: flags.FlagValues) -> dict[str, Any]:
    """The options of `read_feedback`."""
    names: tuple[str, ...] = "positive", "negative", "scale", "relevant_from", "day_first"
    names += "counts", "unrated", "lexicon", "min_alpha", "vocabulary"
    return {name: values[name].value for name in names if name in values} | layout_of(values)


def _columns(entries: Sequence[str]) -> dict[str, Any]:
    columns: dict[str, Any] = {}
    for entry in entries:
        ours, _, theirs = entry.partition("=")
        if not theirs:
            raise InputError(f"--columns takes entries such as user=shopper; got {entry!r}.")
        kind, _, role = ours.rpartition(".")
        (columns.setdefault(kind, {}) if kind else columns)[role] = theirs
    return columns
