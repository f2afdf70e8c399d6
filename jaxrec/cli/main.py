"""The `jaxrec` command: finds the subcommand, parses its flags and reports mistakes."""

import difflib
import gc
import importlib
import io
import itertools
import logging
import os
import re
import sys
from collections.abc import Callable, Sequence
from types import ModuleType
from typing import NamedTuple

from absl import flags

from jaxrec.caching import keep_compiled_code
from jaxrec.cli import options, process
from jaxrec.cli.options import Flag, flag
from jaxrec.errors import InputError, JaxrecError

_LACK_OF_MEMORY = re.compile("RESOURCE_EXHAUSTED|Out of memory|can't start new thread")


class Command(NamedTuple):
    """`function` is named as text, so that `--help` need not import it."""

    summary: str
    function: str
    flags: Sequence[Flag]


COMMANDS = {
    "demo": Command(
        "Train on synthetic feedback, and print lists and metrics.", "demo.demo", [options.SEED]
    ),
    "train": Command(
        "Train a model on feedback, and save it.",
        "train.train",
        [
            *options.FEEDBACK,
            *options.METHOD,
            options.SEED,
            flag("out", str, "Where to save the model.", required=True),
            flag(
                "validation_fraction",
                float,
                "Share held out to choose the epochs, before a fit on all.",
            ),
            flag("patience", int, "Epochs that may fail to improve on the validation data.", 3),
            flag("start_from", str, "A model to train on from; its settings are the defaults."),
            flag(
                "checkpoint",
                str,
                "A file for the state of training. By default OUT.checkpoint, which is removed "
                "once the model is saved.",
            ),
            flag("checkpoint_every", float, "Seconds between checkpoints.", 60),
            flag("resume", bool, "Go on from the checkpoint, with the same data and flags.", False),
            *options.DEVICES,
        ],
    ),
    "recommend": Command(
        "List the best unseen items for each user.",
        "asking.recommend",
        [
            options.MODEL_FILE,
            flag("users", list, "The users' ids. By default, all."),
            options.HISTORY,
            options.CANDIDATES,
            flag("exclude", str, "File of user, item: more pairs to leave out."),
            flag("include_seen", bool, "Let lists hold items that their users have seen.", False),
            options.ITEM_TABLE,
            flag("explain", bool, "Add a column with one sentence that gives the reason.", False),
            flag("language", str, "Like --explain, with the sentences in this language: en or zh."),
            options.K,
            options.OUT,
            *options.READING,
            *options.DEVICES,
        ],
    ),
    "predict": Command(
        "Score given pairs of user and item.",
        "asking.predict",
        [
            options.MODEL_FILE,
            flag("pairs", str, "File of user, item.", required=True),
            options.OUT,
            *options.LAYOUT,
        ],
    ),
    "evaluate": Command(
        "Measure a model on held-out feedback.",
        "asking.evaluate",
        [
            options.MODEL_FILE,
            *options.FEEDBACK,
            flag("exclude", str, "File of user, item: more pairs to hide, such as validation's."),
            flag("json", bool, "Print one JSON object in place of CSV.", False),
            options.HISTORY,
            options.CANDIDATES,
            options.NEGATIVES,
            flag("seen_comparisons", bool, "Judge comparisons of items that were seen.", False),
            flag("per", str, "A row for each user, activity, popularity, or label in a file."),
            options.SEED,
            options.LENGTHS,
            options.OUT,
            *options.DEVICES,
        ],
    ),
    "explain": Command(
        "Show the parts of one score.",
        "asking.explain",
        [
            options.MODEL_FILE,
            flag("user", str, "The user's id.", required=True),
            flag("item", str, "The item's id.", required=True),
            options.ITEM_TABLE,
            options.OUT,
            *options.LAYOUT,
        ],
    ),
    "sentiment": Command(
        "List the opinions in reviews, or the sentiment of comments.",
        "feedback.sentiment",
        [
            *(flag(kind, str, options.FEEDBACK_KINDS[kind]) for kind in ("reviews", "comments")),
            options.OUT,
            *options.TEXT,
            *options.LAYOUT,
        ],
    ),
    "split": Command(
        "Divide feedback into files for training and testing.",
        "feedback.split",
        [
            *options.FEEDBACK,
            flag("out", str, "Folder for train-KIND.parquet and test-KIND.parquet.", required=True),
            flag("by", str, f"{options.PROTOCOLS}.", "random"),
            *options.HOLDING_OUT,
            options.SEED,
        ],
    ),
    "compare": Command(
        "Measure several methods on the same folds, with intervals and tests.",
        "study.compare",
        [
            *options.FEEDBACK,
            flag(
                "models",
                list,
                "Methods (ease), published forms (jpr:paper) or files from `jaxrec tune`. "
                "Write settings as --jpr.rank=64; `jaxrec train --help` lists them.",
                "popularity,ease,jpr",
            ),
            *options.SETTINGS_BY_METHOD,
            flag("folds", int, "How many folds.", 5),
            flag("by", str, f"In place of folds, one split: {options.PROTOCOLS}."),
            flag("test", str, "In place of folds, a file of feedback to test on."),
            *options.HOLDING_OUT,
            flag("seed", list, "Seed of every random draw, or several: 0,1,2.", "0"),
            options.LENGTHS,
            options.NEGATIVES,
            flag("metrics", list, "The table's columns, such as ndcg@10,coverage@10."),
            flag("format", str, "text, markdown, latex or json. By default, as --out ends."),
            flag("json", bool, "The same as --format=json.", False),
            flag("out", str, "A file for the table, in place of standard output."),
            flag("record", str, "A file for the JSON record. By default, --out plus .json."),
            flag("repeat", str, "A JSON record, whose run is made again."),
        ],
    ),
    "tune": Command(
        "Search a method's settings on validation data, and write a flagfile.",
        "study.tune",
        [
            *options.FEEDBACK,
            *options.METHOD,
            flag("trials", int, "How many fits. Settings given as flags are not searched.", 30),
            flag("metric", str, "What to improve. By default rmse, ndcg@10 or pair_accuracy."),
            flag("validation_fraction", float, "Share of each user's items to judge on.", 0.2),
            flag("by", str, f"How to hold that out: {options.PROTOCOLS}."),
            flag(
                "space", list, "What to search, as ranges or choices: rank=16/64,temperature=0.5:2."
            ),
            options.SEED,
            flag("out", str, "A file for the flags, in place of standard output."),
        ],
    ),
}


def main(argv: Sequence[str] | None = None) -> int:
    """Runs one command, and returns its exit status. Without `argv`, it owns the process."""
    if argv is None:
        process.stop_gently_when_told()
        keep_compiled_code()
    log, handler = logging.getLogger("jaxrec"), logging.StreamHandler()
    before = log.level, log.propagate
    log.addHandler(handler)
    log.setLevel(logging.INFO)
    log.propagate = False
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(encoding="utf-8")  # Ids may be in any script, whatever the locale.
    try:
        if argv is None:
            _run(sys.argv[1:], process.import_for_good)
        else:
            _run(list(argv), importlib.import_module)
        sys.stdout.flush()
    except (JaxrecError, flags.Error) as error:
        print(f"jaxrec: {error}", file=sys.stderr)
        return 1
    except BrokenPipeError:
        _discard_output()
    except (MemoryError, RuntimeError) as error:
        # XLA's error is a RuntimeError, and so is that of a thread which gets no stack.
        if not isinstance(error, MemoryError) and not _LACK_OF_MEMORY.search(str(error)):
            raise
        cause = " ".join(str(error).split())[:200]
        print(f"jaxrec: Out of memory ({cause}). Use less data or a lower rank.", file=sys.stderr)
        return 1
    except OSError as error:  # Such as a full disk behind standard output.
        print(f"jaxrec: {error}", file=sys.stderr)
        _discard_output()
        return 1
    except KeyboardInterrupt:
        return 130
    finally:
        log.removeHandler(handler)
        log.setLevel(before[0])
        log.propagate = before[1]
        if argv is None:
            gc.freeze()  # Python would search all of JAX's objects for garbage as it exits.
    return 0


def _discard_output() -> None:
    """Python flushes standard output once more as it exits."""
    os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())


def _run(arguments: list[str], load: Callable[[str], ModuleType]) -> None:
    name, *rest = arguments or ["--help"]
    if name in ("--help", "-h", "help"):
        lines = (f"  {name:<10} {command.summary}" for name, command in COMMANDS.items())
        print("Usage: jaxrec COMMAND [--flag=value ...]\n", *lines, sep="\n")
        print("\n`jaxrec COMMAND --help` lists a command's flags.")
        return
    if name == "--version":
        print(importlib.import_module("importlib.metadata").version("jaxrec"))
        return
    if name not in COMMANDS:
        raise InputError(f"{name!r} is not a command. Choose from {', '.join(COMMANDS)}.")
    command = COMMANDS[name]
    values = options.define([*command.flags, options.FLAGFILE])
    if {"--help", "-h"} & set(rest):
        print(f"jaxrec {name}: {command.summary}\n")
        for hidden in [name for name in values if "." in name]:
            delattr(values, hidden)
        print(values.get_help().partition(":\n")[2])
        return
    try:
        stray = values([name, *rest])[1:]
    except flags.UnrecognizedFlagError as error:
        near = [known for known in values if known.endswith(f".{error.flagname}")][:1]
        near = near or difflib.get_close_matches(error.flagname, list(values), 1)
        mend = f"Did you mean --{near[0]}?" if near else f"See `jaxrec {name} --help`."
        raise InputError(f"{name} has no flag --{error.flagname}. {mend}") from error
    if stray:
        raise InputError(f"Unexpected argument {stray[0]!r}. Write flags as --name=value.")
    values["flagfile"].value = [
        following if word.endswith("flagfile") else word.partition("=")[2]
        for word, following in itertools.pairwise([*rest, ""])
        if word.partition("=")[0] in ("-flagfile", "--flagfile")
    ]
    module, function = command.function.split(".")
    getattr(load(f"jaxrec.cli.{module}"), function)(values)
