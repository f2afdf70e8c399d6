"""The kinds of feedback, their columns, and the header spellings that name them."""

import re
from collections.abc import Mapping, Sequence
from typing import NamedTuple

from jaxrec.errors import InputError

type Columns = Mapping[str, str | int | None]
"""The user's own header or place for a role, or None to leave an optional role unread."""


class Schema(NamedTuple):
    """The columns of a table. A file without a header holds them in this order.

    Attributes:
        keeps_rest: whether all other columns are read too.
        by_name: optional columns that only a header can name.
        needs_header: whether the order alone never stands for these columns.
    """

    required: tuple[str, ...]
    optional: tuple[str, ...] = ()
    keeps_rest: bool = False
    by_name: tuple[str, ...] = ()
    needs_header: bool = False

    @property
    def roles(self) -> tuple[str, ...]:
        return self.required + self.optional + self.by_name


# A kind has one schema for each form that it may take.
KINDS = {
    "ratings": (Schema(("user", "item"), ("rating", "timestamp")),),
    "comparisons": (
        Schema(("user", "winner", "loser"), ("timestamp",), by_name=("weight", "margin")),
        Schema(("user", "item_a", "item_b", "label"), ("timestamp",), by_name=("weight", "margin")),
        Schema(("user", "item_a", "item_b", "winner"), ("timestamp", "weight"), needs_header=True),
        Schema(("user", "item_a", "item_b", "margin"), ("timestamp", "weight"), needs_header=True),
        Schema(("user", "item", "rank"), needs_header=True),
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
CANDIDATES = (*PAIRS, Schema(("item",)))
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
_ITEM_CODES = ("iid", "asin", "parentasin", "isbn")
_SPELLINGS = {
    "user": (*(noun + end for noun in _USER_NOUNS for end in ("id", "")), "uid", "judge", "用户"),
    "item": (*(noun + end for noun in _ITEM_NOUNS for end in ("id", "")), *_ITEM_CODES, "商品"),
    "rating": (
        "ratings",
        "overall",
        "stars",
        "score",
        "vote",
        "bookrating",
        "评分",
        *COUNT_SPELLINGS,
    ),
    "timestamp": ("time", "date", "datetime", "ts", "createdat", "tstamp", "unixreviewtime"),
    "winner": ("winnerid", "preferred", "chosen"),
    "loser": ("loserid", "rejected"),
    "item_a": ("item1", "itemi", "modela"),
    "item_b": ("item2", "itemj", "modelb"),
    "label": ("outcome", "preference"),
    "action": ("event", "eventtype", "actiontype", "interactiontype", "vote"),
    "text": (
        "reviewtext",
        "review",
        "commenttext",
        "comment",
        "body",
        "content",
        "message",
        "评论",
    ),
    "aspect": ("feature",),
    "polarity": ("sentiment",),
    "attribute": ("class", "genre", "genres", "category", "categories", "tag", "tags"),
    "value": ("weight",),
    "description": ("text", "描述", "简介"),
    "embedding": ("embeddings", "vector"),
    "emoji": ("emoticon",),
    "sentiment": ("label",),
    "rater": ("annotator",),
    "rank": ("position",),
}
_NOT_SPELT = re.compile(r":(token|float|token_seq)$|[\W_]")
# These count only where no other header fits.
_LAST_SPELLINGS = {
    "rating": ("weight",),
    "attribute": ("attributes",),
    "description": ("abstract", "overview", "plot", "synopsis"),
}


def spelling(header: object) -> str:
    """Reduces `User ID`, `userId` and RecBole's `user_id:token` to `userid`."""
    return _NOT_SPELT.sub("", str(header).strip().lower())


def match_columns(
    header: Sequence[object], schemas: Sequence[Schema], columns: Columns, scope: str = ""
) -> dict[str, int] | None:
    """Finds each role's position in a header, or None if it fits none of the schemas."""
    names = [spelling(name) for name in header]
    for schema in schemas:
        found = {role: _positions(role, names, columns) for role in schema.roles}
        if found.get("item") == [] and "item" not in columns and "text" not in found:
            # In a log of votes, comments are the items. Beside their text, they are not.
            found["item"] = _positions("item", names, {"item": "comment_id"})
        needed = [
            role
            for role in schema.roles
            if role in schema.required or columns.get(role) is not None
        ]
        if not all(found[role] for role in needed):
            continue
        for role, positions in found.items():
            # `date` and `time` side by side must not fail a run that needs neither.
            if len(positions) > 1 and (role != "timestamp" or role in needed):
                choices = " or ".join(repr(header[position]) for position in positions)
                raise InputError(
                    f"the {role} column could be {choices}. "
                    f"Choose one with --columns={scope}{role}=NAME."
                )
        chosen = {role: positions[0] for role, positions in found.items() if len(positions) == 1}
        rest = [n for n, name in enumerate(names) if name and n not in chosen.values()]
        return chosen | {f"column_{n}": n for n in rest if schema.keeps_rest}
    return None


def missing_roles(
    header: Sequence[object], schemas: Sequence[Schema], columns: Columns
) -> list[str]:
    """The columns that a header lacks for the schema that it comes nearest to."""
    names = [spelling(name) for name in header]

    def lacking(schema: Schema) -> list[str]:
        needed = (r for r in schema.roles if r in schema.required or columns.get(r) is not None)
        return [role for role in needed if not _positions(role, names, columns)]

    fitting = [schema for schema in schemas if not schema.keeps_rest] or schemas
    return min(map(lacking, fitting), key=len)


def _positions(role: str, names: list[str], columns: Columns) -> list[int]:
    """The columns that could hold a role, from the first tier of spellings that has any."""
    if role in columns:
        return [
            n
            for n, name in enumerate(names)
            if columns[role] is not None and name == spelling(columns[role])
        ]
    taken = {spelling(name) for name in columns.values() if name is not None}
    known = _SPELLINGS.get(role, ())
    ids = [name for name in known if name.endswith("id")]
    for tier in (
        [spelling(role) + "id"],
        [spelling(role)],
        ids,
        known,
        _LAST_SPELLINGS.get(role, ()),
    ):
        if found := [n for n, name in enumerate(names) if name in tier and name not in taken]:
            return found
    return []
