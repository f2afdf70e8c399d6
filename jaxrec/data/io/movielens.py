"""MovieLens's descriptions of films and users, which have no header."""

import os
import re

import pandas as pd

from jaxrec.data.io.lines import read_lines
from jaxrec.data.io.unpacking import opened
from jaxrec.errors import InputError

_GENRES = """unknown Action Adventure Animation Children's Comedy Crime Documentary Drama Fantasy
Film-Noir Horror Musical Mystery Romance Sci-Fi Thriller War Western""".split()  # noqa: SIM905
_LINES = {
    "item": (
        r"(?P<id>\d+)::.*::(?P<genres>[^:\d]*)",  # movies.dat
        r"(?P<id>\d+)\|(?:[^|]*\|){4}(?P<flags>[01](?:\|[01]){18})",  # u.item
    ),
    "user": (
        r"(?P<id>\d+)::(?P<gender>[MF])::(?P<age>\d+)::(?P<occupation>\d+)::.*",  # users.dat
        r"(?P<id>\d+)\|(?P<age>\d+)\|(?P<gender>[MF])\|(?P<occupation>\w+)\|.*",  # u.user
    ),
}


def read_movielens(source: str | os.PathLike[str], owner: str) -> pd.DataFrame | None:
    """The columns `owner` and attribute, or None if the first line is in no such layout."""
    # All that is read is ASCII, and the titles' encoding differs between the releases.
    with opened(source, "utf-8") as (path, file_format):
        if file_format != "text":
            return None
        lines = filter(None, map(str.strip, read_lines(path, "utf-8", "replace")))
        first = next(lines, "")
        if (form := next((f for f in _LINES[owner] if re.fullmatch(f, first)), None)) is None:
            return None
        rows = []
        for line in (first, *lines):
            if not (match := re.fullmatch(form, line)):
                raise InputError(f"this line is not in the layout of the first: {line[:80]!r}")
            fields = match.groupdict()
            rows.append((fields.pop("id"), _attributes(fields)))
    return pd.DataFrame(rows, columns=[owner, "attribute"])


def _attributes(fields: dict[str, str]) -> list[str]:
    if "flags" in fields:
        flags = zip(_GENRES, fields["flags"].split("|"), strict=True)
        return [genre for genre, flag in flags if flag == "1"]
    if "genres" in fields:
        return fields["genres"].split("|")
    return [f"{name}={value}" for name, value in fields.items()]
