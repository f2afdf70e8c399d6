"""The errors that a user can mend. The command line prints them without a traceback."""


class JaxrecError(Exception):
    """Its message names the cause and the mend, in a line or two."""


class InputError(JaxrecError, ValueError):
    """A file, table, id or setting cannot be used as given."""


class DivergenceError(JaxrecError, FloatingPointError):
    """Training left the finite numbers."""
