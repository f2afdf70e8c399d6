"""The user's own extractor, which `--extractor` names. Nothing but that flag imports one."""

import importlib
import reprlib
import sys
import traceback
from collections.abc import Callable, Iterator
from functools import reduce
from pathlib import Path

from absl.flags import FlagValues

from jaxrec.errors import InputError

_FLAGS_WITH_REVIEWS = "reviews", "history", "test"


def extractor_of(flags: FlagValues) -> Callable[[str], object] | None:
    if flags.extractor is None:
        return None
    if not any(getattr(flags, name, None) for name in _FLAGS_WITH_REVIEWS):
        raise InputError("--extractor mines reviews, and none are given.")
    return load_extractor(flags.extractor)


def check_repeated(recorded: object, given: str | None) -> None:
    """Refuses to repeat a comparison with the built-in extractor for the user's, or the reverse."""
    if recorded is not None and given is None:
        raise InputError(
            f"That comparison used the extractor {recorded!r}. A record never runs code, so give "
            "--extractor again, if you trust it."
        )
    if recorded is None and given is not None:
        raise InputError("That comparison used the built-in extractor. Leave out --extractor.")


def load_extractor(name: str) -> Callable[[str], object]:
    """The function that `module:function` names. Its failures become an `InputError`."""
    module_name, _, path = name.partition(":")
    parts = [*module_name.split("."), *path.split(".")]
    if module_name.endswith(".py") or not all(map(str.isidentifier, parts)):
        raise InputError(
            f"--extractor takes module:function, such as mine:extract for the function extract "
            f"in ./mine.py; got {name!r}."
        )
    module = _imported(module_name)
    try:
        function = reduce(getattr, path.split("."), module)
    except AttributeError as error:
        source = getattr(module, "__file__", None) or module_name
        raise InputError(f"--extractor: there is no {path} in {source}.") from error
    if not callable(function):
        raise InputError(f"--extractor: {name} is not a function, but {reprlib.repr(function)}.")

    def extract(text: str) -> object:
        try:
            found = function(text)
            return list(found) if isinstance(found, Iterator) else found
        except Exception as error:
            review = reprlib.repr(text)
            raise InputError(f"{name} failed on the review {review}: {_cause(error)}") from error

    return extract


def _imported(name: str) -> object:
    here = str(Path.cwd())
    sys.path.insert(0, here)
    try:
        return importlib.import_module(name)
    except Exception as error:
        if isinstance(error, ModuleNotFoundError) and f"{name}.".startswith(f"{error.name}."):
            raise InputError(
                f"--extractor: the module {name} is neither in {here} nor installed."
            ) from error
        raise InputError(f"--extractor: importing {name} failed: {_cause(error)}") from error
    finally:
        # Last, so that the module can import its neighbours later, and they shadow no library.
        sys.path.remove(here)
        if here not in sys.path:
            sys.path.append(here)


def _cause(error: Exception) -> str:
    """The error in one line, with the place in the user's code where it arose."""
    frames = traceback.extract_tb(error.__traceback__)[1:]
    theirs = [frame for frame in frames if "importlib" not in frame.filename]
    place = f" ({theirs[0].filename}, line {theirs[0].lineno})" if theirs else ""
    return f"{type(error).__name__}: {error}{place}"
