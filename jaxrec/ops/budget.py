"""Refuse work that cannot fit in memory, before it starts."""

from jaxrec.errors import InputError

DEFAULT_MAX_BYTES = 4 * 10**9


def require_fit(what: str, n_bytes: float, max_bytes: float, alternative: str) -> None:
    """Raise an error that gives the size and the alternative, if `n_bytes` is too many."""
    if n_bytes > max_bytes:
        raise InputError(
            f"{what} would take about {n_bytes / 1e9:.3g} GB, and max_bytes allows "
            f"{max_bytes / 1e9:.3g} GB. {alternative}, or raise max_bytes."
        )
