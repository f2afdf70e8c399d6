"""The errors that a user can mend. The command line prints them without a traceback."""

import inspect


class JaxrecError(Exception):
    """Its message names the cause and the mend, in a line or two."""


class InputError(JaxrecError, ValueError):
    """A file, table, id or setting cannot be used as given."""


class DivergenceError(JaxrecError, FloatingPointError):
    """Training left the finite numbers."""


def accepts(function: object, *arguments: object, **named: object) -> bool:
    """Whether something can be called with these arguments, as far as its signature says."""
    if not callable(function):
        return False
    try:
        inspect.signature(function).bind(*arguments, **named)
    except TypeError:
        return False
    except ValueError:  # Some built-in functions have no signature.
        return True
    return True
