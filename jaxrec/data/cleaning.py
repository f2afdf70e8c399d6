"""The cleaning of comments in Guo, Yue, Li and Liu (2018). Training never does it unasked."""

import bisect
import dataclasses
import numbers
from typing import Literal

import numpy as np
import pandas as pd

from jaxrec.data.feedback import Feedback
from jaxrec.errors import InputError


def clean_comments(
    feedback: Feedback,
    *,
    max_kinds: int = 3,
    min_users: int = 3,
    core: int | Literal["max"] = "max",
) -> tuple[Feedback, pd.DataFrame]:
    """The cleaned feedback, and a table of what each step removed and left.

    The steps drop comments with no emoji that the lexicon knows, comments with more than
    `max_kinds` kinds of emoji, items with fewer than `min_users` users, and then the users and
    items outside a k-core of the projection network. That network's nodes are the (user, item)
    pairs, joined where they share a user or an item. Feedback of other kinds stays wherever its
    user and items do.

    Args:
        feedback: it must hold comments.
        max_kinds: the most kinds of emoji in a comment.
        min_users: the fewest users who commented on an item.
        core: the k of the core. "max" takes the largest that leaves anything, and 0 keeps all.

    Raises:
        InputError: if a step leaves nothing, or the core is a single user or item.

    >>> from jaxrec import read_feedback
    >>> rows = [(user, item, "👍") for user in "abc" for item in "xy"] + [("d", "x", "hi")]
    >>> comments = pd.DataFrame(rows, columns=["user", "item", "text"])
    >>> cleaned, steps = clean_comments(read_feedback(comments=comments))
    >>> cleaned, steps.removed_comments.tolist()
    (Feedback(3 users, 2 items, 6 comments), [0, 1, 0, 0, 0])
    """
    _check(feedback, max_kinds, min_users, core)
    left, sizes = feedback.comment_sentiment.reset_index(drop=True), {}

    def keep(step: str, where: pd.Series, mend: str) -> pd.DataFrame:
        if not where.any():
            raise InputError(f"Removing {step} leaves no comment. {mend}.")
        kept = left[where]
        sizes[step] = len(kept), kept.user.nunique(), kept.item.nunique()
        return kept

    sizes["nothing"] = len(left), left.user.nunique(), left.item.nunique()
    left = keep("comments without emoji", left.n_emoji > 0, "Pass a lexicon that knows their emoji")
    left = keep(
        f"comments with over {max_kinds} kinds", left.n_kinds <= max_kinds, "Raise max_kinds"
    )
    audiences = left.groupby("item").user.transform("nunique")
    left = keep(f"items with under {min_users} users", audiences >= min_users, "Lower min_users")
    k, (users, items) = _chosen_core(left[["user", "item"]].drop_duplicates().to_numpy().T, core)
    left = keep(f"all outside the {k}-core", left.user.isin(users) & left.item.isin(items), "")

    table = pd.DataFrame(sizes.values(), columns=["comments", "users", "items"])
    removed = (table.shift(1).fillna(table) - table).astype(int).add_prefix("removed_")
    table.insert(0, "step", list(sizes))
    return _with_only(feedback, left), table.join(removed)


def projection_core(pairs: np.ndarray, k: int) -> np.ndarray:
    """Of distinct pairs, as `[2, pairs]`, those in the projection network's k-core.

    A pair's neighbours are the other pairs of its user and of its item. Counting them needs no
    edges, of which one item with n users would alone have n (n - 1) / 2.
    """
    while True:
        of_user, of_item = (np.bincount(ids)[ids] - 1 for ids in pairs)
        if (enough := of_user + of_item >= k).all():
            return pairs
        pairs = pairs[:, enough]


def _chosen_core(pairs: np.ndarray, core: int | str) -> tuple[int, np.ndarray]:
    def largest_k_with(n_ids: int) -> int:
        """Cores are nested, so bisection finds the last with this many users and items, or -1."""
        ks = range(sum(np.bincount(ids).max() for ids in pairs))
        return bisect.bisect(ks, False, key=lambda k: min(_sizes(pairs, k)) < n_ids) - 1

    k = largest_k_with(1) if isinstance(core, str) else int(core)
    n_users, n_items = _sizes(pairs, k)
    if k and min(n_users, n_items) < 2:
        mend = "Pass core=0 to keep all"
        if (largest := largest_k_with(2)) > 0:
            mend += ", or up to core={}, which keeps {:,} users and {:,} items".format(
                largest, *_sizes(pairs, largest)
            )
        raise InputError(
            f"The projection network's {k}-core collapses to {n_users:,} x {n_items:,} "
            f"(users x items), which leaves nothing to recommend. {mend}."
        )
    return k, projection_core(pairs, k)


def _sizes(pairs: np.ndarray, k: int) -> list[int]:
    """The numbers of users and items in the k-core."""
    return [int(np.count_nonzero(np.bincount(ids))) for ids in projection_core(pairs, k)]


def _with_only(feedback: Feedback, left: pd.DataFrame) -> Feedback:
    """The comments that are left, and all else that concerns just their users and items."""
    tables = {**feedback.tables, "comments": feedback.tables["comments"].iloc[left.index]}
    gone = feedback.users.delete(left.user.unique()), feedback.items.delete(left.item.unique())
    return dataclasses.replace(feedback, tables=tables).without(*gone)


def _check(feedback: Feedback, max_kinds: int, min_users: int, core: int | str) -> None:
    if not isinstance(feedback, Feedback) or not len(feedback.tables.get("comments", ())):
        raise InputError("clean_comments takes feedback from read_feedback(comments=...).")
    counts = {"max_kinds": max_kinds, "min_users": min_users, "core": 0 if core == "max" else core}
    for name, count in counts.items():
        if not isinstance(count, numbers.Integral) or count < 0:
            other = ', or "max"' if name == "core" else ""
            raise InputError(f"{name} must be a whole number, 0 or more{other}; got {count!r}.")
