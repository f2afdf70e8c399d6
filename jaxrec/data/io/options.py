"""The options of reading, each of which is for all files or for those of one kind."""

from collections.abc import Mapping
from typing import Any

from jaxrec.data.io.headers import Layout
from jaxrec.data.io.kinds import KINDS
from jaxrec.errors import InputError

LAYOUT_OPTIONS = "columns", "header", "encoding", "quotes", "thousands", "layout"
_FILES = {*KINDS, "item_attributes", "user_attributes"}
_ROLES = {role for schemas in KINDS.values() for schema in schemas for role in schema.roles}
_ROLES |= {"attribute", "value", "description", "embedding"}


def layout_of(kind: str, columns: Mapping[str, Any] | None = None, **options: Any) -> Layout:
    """The layout of one kind's file. An option that is a mapping has a value for each kind."""
    own = {}
    for name, value in options.items():
        if not isinstance(value, Mapping):
            own[name] = value
        elif unknown := value.keys() - _FILES:
            raise InputError(f"{name} names {min(map(str, unknown))!r}, which is no kind of file.")
        elif kind in value:
            own[name] = value[kind]
    return Layout(_columns_of(kind, columns), **own, scope=f"{kind}." if kind in _FILES else "")


def _columns_of(kind: str, columns: Mapping[str, Any] | None) -> dict[str, Any]:
    if not isinstance(columns := {} if columns is None else columns, Mapping):
        raise InputError('columns must be a mapping, such as {"user": "shopper", "item": 2}.')
    chosen = {k: v for k, v in columns.items() if not isinstance(v, Mapping)}
    chosen |= columns.get(kind, {})
    if not chosen.keys() <= _ROLES and set(chosen.values()) <= _ROLES:
        chosen = {role: name for name, role in chosen.items()}  # As `DataFrame.rename` has it.
    nested = {k for k, v in columns.items() if isinstance(v, Mapping)}
    if unknown := (chosen.keys() - _ROLES) | (nested - _FILES):
        raise InputError(
            f"--columns names {min(map(str, unknown))!r}, which is neither a kind of feedback "
            f"nor one of {', '.join(sorted(_ROLES))}."
        )
    return chosen
