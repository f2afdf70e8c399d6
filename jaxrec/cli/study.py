"""`jaxrec compare` and `jaxrec tune`."""

import dataclasses
import json
import re
from pathlib import Path
from typing import Any

from absl.flags import FlagValues

import jaxrec
from jaxrec.cli import options
from jaxrec.cli.extractor import check_repeated, extractor_of
from jaxrec.cli.inputs import check_out, feedback_from, feedback_of
from jaxrec.cli.output import write_text
from jaxrec.data.io.reading import read_any_kind
from jaxrec.errors import InputError
from jaxrec.methods.config import Config
from jaxrec.methods.registry import METHODS, config_named

_FORMATS = {"text": "__repr__", "markdown": "to_markdown", "latex": "to_latex", "json": "to_json"}
_PROTOCOL = "folds", "by", "test_fraction", "history_fraction", "negatives", "metrics"
_SUFFIXES = {".md": "markdown", ".tex": "latex", ".json": "json"}


def compare(flags: FlagValues) -> None:
    form = _format(flags)
    record_file = flags.record or (f"{flags.out}.json" if flags.out and form != "json" else None)
    if flags.record and flags.record == flags.out:
        raise InputError("--record and --out must be different files.")
    check_out(flags)
    check_out(flags, record_file)
    reading = {**options.sources_of(flags), **options.reading_of(flags)}
    inputs = {"feedback": reading, "k_core": flags.k_core, "test": flags.test}
    named = {} if flags.extractor is None else {"extractor": flags.extractor}
    if flags.repeat is None:
        configs, (feedback, test) = _configs(flags), _read(flags, **inputs)
        how = {name: getattr(flags, name) for name in _PROTOCOL}
        how |= {name: options.whole_numbers(flags, name) for name in ("k", "seed")}
        result = jaxrec.compare(configs, feedback, test=test, **how)
    else:
        _refuse_what_a_record_settles(flags)
        record = _load_record(flags.repeat)
        if "inputs" in record:
            check_repeated(record.get("extractor"), flags.extractor)
        # Files that have moved can be named again.
        moved = {name: path for name, path in options.sources_of(flags).items() if path}
        inputs = record.get("inputs", inputs)
        inputs = inputs | {
            "feedback": inputs["feedback"] | moved,
            "test": flags.test or inputs["test"],
        }
        for name in (*options.FEEDBACK_KINDS, "test"):
            setattr(flags, name, (inputs["feedback"] | inputs).get(name))
        check_out(flags)
        result = jaxrec.repeat(record, *_read(flags, **inputs))
    result = dataclasses.replace(result, record=result.record | {"inputs": inputs} | named)
    write_text(getattr(result, _FORMATS[form])(), flags.out)
    if record_file:
        write_text(result.to_json(), record_file)


def tune(flags: FlagValues) -> None:
    config = options.config_of(flags)
    check_out(flags)
    result = jaxrec.tune(
        config,
        feedback_of(flags),
        fixed=options.given_settings(flags),
        validation_fraction=flags.validation_fraction,
        by=flags.by,
        space=flags.space and dict(_span(config, entry) for entry in flags.space),
        trials=flags.trials,
        metric=flags.metric,
        seed=flags.seed,
    )
    write_text(result.flagfile(), flags.out)


def _format(flags: FlagValues) -> str:
    if flags.json and flags.format not in (None, "json"):
        raise InputError(f"Give either --json or --format={flags.format}.")
    usual = "json" if flags.json else _SUFFIXES.get(Path(flags.out or "").suffix, "text")
    if (form := flags.format or usual) not in _FORMATS:
        raise InputError(f"--format must be one of {', '.join(_FORMATS)}; got {form!r}.")
    return form


def _refuse_what_a_record_settles(flags: FlagValues) -> None:
    settings = (name for name in flags if name.rpartition(".")[0] in METHODS)
    for name in (*_PROTOCOL, "models", "k", "seed", *settings):
        if flags[name].present:
            raise InputError(f"--repeat takes --{name} from the record. Leave out one of the two.")


def _span(config: Config, entry: str) -> tuple[str, Any]:
    """Reads `name=low:high` or `name=a/b/c`, each value as that setting's flag would be."""
    name, _, text = entry.partition("=")
    if name not in vars(config) or not text:
        raise InputError(
            f"--space takes settings of {config.name}, as in name=low:high or name=a/b/c; got "
            f"{entry!r}."
        )
    parser = options.define(options.METHOD)[name].parser
    try:
        values = [parser.parse(value) for value in re.split("[:/]", text)]
    except ValueError as error:
        raise InputError(f"--space={entry}: {error}") from error
    return name, tuple(values) if ":" in text else values


def _read(
    flags: FlagValues, feedback: dict[str, Any], k_core: int | None, test: str | None
) -> tuple[Any, Any]:
    feedback = feedback | {"extractor": extractor_of(flags)}  # Never one that a record names.
    train = feedback_from(feedback)
    how = {name: value for name, value in feedback.items() if name not in options.FEEDBACK_KINDS}
    if test is not None and how.get("counts") is None and train.settled().rating_scale.counts:
        how["counts"] = True
    held_out = None if test is None else read_any_kind(test, train.tables, **how)
    return train if k_core is None else jaxrec.k_core(train, k_core), held_out


def _configs(flags: FlagValues) -> dict[str, Config]:
    configs = {}
    for entry in flags.models:
        if Path(entry).suffix:
            values = options.define(options.METHOD)
            values(["", f"--flagfile={entry}"])
            configs[Path(entry).stem] = options.config_of(values)
        else:
            configs[entry] = config_named(entry)
    if len(configs) < len(flags.models):
        raise InputError("--models gives two methods one name.")
    for name in flags:
        method, _, field = name.rpartition(".")
        if method in METHODS and flags[name].value is not None:
            labels = [label for label, config in configs.items() if config.name == method]
            if not labels:
                raise InputError(f"--{name} is given, but {method} is not in --models.")
            for label in labels:
                configs[label] = dataclasses.replace(configs[label], **{field: flags[name].value})
    return configs


def _load_record(path: str) -> dict[str, Any]:
    try:
        return dict(json.loads(Path(path).expanduser().read_bytes()))
    except (OSError, TypeError, ValueError) as error:
        raise InputError(f"{path} is not the JSON record of a comparison: {error}") from error
