"""Refuse work that cannot fit in memory, before it starts."""

from jaxrec.errors import InputError

DEFAULT_MAX_BYTES = 4 * 10**9


def require_fit(what: str, n_bytes: float, max_bytes: float, alternative: str) -> None:
    """Raise an error that gives the size and the alternative, if `n_bytes` is too many."""
    if n_bytes > max_bytes:
        raise InputError(
            f"{what} would take about {gigabytes(n_bytes)}, and max_bytes allows "
            f"{gigabytes(max_bytes)}. {alternative}, or raise max_bytes."
        )


def gigabytes(n_bytes: float) -> str:
    """Three digits, or all of a larger number.

    >>> gigabytes(4e9), gigabytes(8e12)
    ('4 GB', '8,000 GB')
    """
    return f"{n_bytes / 1e9:{',.0f' if n_bytes >= 1e11 else '.3g'}} GB"
