"""The kinds of feedback, their columns, and the header spellings that name them."""

import re
from collections.abc import Mapping, Sequence
from typing import NamedTuple, TypeAlias

from jaxrec.errors import InputError

Columns: TypeAlias = Mapping[str, str | None]
"""The user's own header for a role, or None to leave an optional role unread."""


class Schema(NamedTuple):
    """The columns of a table. A file without a header holds them in this order."""

    required: tuple[str, ...]
    optional: tuple[str, ...] = ()
    keeps_rest: bool = False

    @property
    def roles(self) -> tuple[str, ...]:
        return self.required + self.optional


# A kind has one schema for each form that it may take.
KINDS = {
    "ratings": (Schema(("user", "item"), ("rating", "timestamp")),),
    "comparisons": (
        Schema(("user", "winner", "loser"), ("timestamp",)),
        Schema(("user", "item_a", "item_b", "label"), ("timestamp",)),
    ),
    "events": (Schema(("user", "item", "action"), ("timestamp",)),),
    "aspects": (
        Schema(("user", "item", "aspect", "polarity"), ("opinion",)),
        Schema(("user", "item", "aspect", "opinion", "polarity")),
    ),
    "reviews": (Schema(("user", "item", "text"), ("rating", "timestamp")),),
    "comments": (Schema(("user", "item", "text"), ("timestamp",)),),
}
PAIRS = (Schema(("user", "item")),)
ITEMS = (Schema(("item",)),)
LEXICONS = (
    Schema(("emoji", "negative", "neutral", "positive")),
    Schema(("emoji", "sentiment"), ("rater",)),
    Schema(("emoji",), keeps_rest=True),
)

COUNT_SPELLINGS = ("count", "counts", "plays", "playcount", "clicks", "views", "quantity")

_USER_NOUNS = ("user", "reviewer", "customer", "voter", "visitor", "member")
_ITEM_NOUNS = (
    "item",
    "movie",
    "product",
    "business",
    "book",
    "song",
    "track",
    "artist",
    "video",
    "post",
    "article",
)
_SPELLINGS = {
    "user": (*(noun + end for noun in _USER_NOUNS for end in ("id", "")), "uid"),
    "item": (*(noun + end for noun in _ITEM_NOUNS for end in ("id", "")), "iid", "asin", "isbn"),
    "rating": ("ratings", "overall", "stars", "score", "vote", "bookrating", *COUNT_SPELLINGS),
    "timestamp": ("time", "date", "datetime", "ts", "createdat", "unixreviewtime"),
    "winner": ("winnerid", "preferred", "chosen"),
    "loser": ("loserid", "rejected"),
    "item_a": ("item1", "itemi"),
    "item_b": ("item2", "itemj"),
    "label": ("outcome", "preference"),
    "action": ("event", "eventtype", "actiontype", "interactiontype", "vote"),
    "text": ("reviewtext", "review", "commenttext", "comment", "body", "content", "message"),
    "aspect": ("feature",),
    "polarity": ("sentiment",),
    "attribute": ("attributes", "genre", "genres", "category", "categories", "tag", "tags"),
    "value": ("weight",),
    "emoji": ("emoticon",),
    "sentiment": ("label",),
    "rater": ("annotator",),
}


def spelling(header: object) -> str:
    """Reduces `User ID`, `userId` and RecBole's `user_id:token` to `userid`."""
    return re.sub(r":(token|float)$|[\W_]", "", str(header).strip().lower())


def match_columns(
    header: Sequence[object], schemas: Sequence[Schema], columns: Columns
) -> dict[str, int] | None:
    """Finds each role's position in a header, or None if it fits none of the schemas."""
    names = [spelling(name) for name in header]
    for schema in schemas:
        found = {role: _positions(role, names, columns) for role in schema.roles}
        if found.get("item") == [] and "item" not in columns and "text" not in found:
            # In a log of votes, comments are the items. Beside their text, they are not.
            found["item"] = _positions("item", names, {"item": "comment_id"})
        needed = [role for role in schema.roles if role in schema.required or columns.get(role)]
        if not all(found[role] for role in needed):
            continue
        for role, positions in found.items():
            # `date` and `time` side by side must not fail a run that needs neither.
            if len(positions) > 1 and (role != "timestamp" or role in needed):
                choices = " or ".join(repr(header[position]) for position in positions)
                raise InputError(
                    f"the {role} column could be {choices}. Choose one with --columns={role}=NAME."
                )
        chosen = {role: positions[0] for role, positions in found.items() if len(positions) == 1}
        rest = [n for n, name in enumerate(names) if name and n not in chosen.values()]
        return chosen | {f"column_{n}": n for n in rest if schema.keeps_rest}
    return None


def _positions(role: str, names: list[str], columns: Columns) -> list[int]:
    """The columns that could hold a role, from the first tier of spellings that has any."""
    if role in columns:
        return [
            n for n, name in enumerate(names) if columns[role] and name == spelling(columns[role])
        ]
    taken = {spelling(name) for name in columns.values() if name}
    known = _SPELLINGS.get(role, ())
    ids = [name for name in known if name.endswith("id")]
    for tier in ([spelling(role) + "id"], [spelling(role)], ids, known):
        if found := [n for n, name in enumerate(names) if name in tier and name not in taken]:
            return found
    return []
