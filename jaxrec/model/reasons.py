"""One sentence for each recommendation, from the parts of its score.

The parts are gathered into clauses: all merits make one, all liked past items another, and so on.
A sentence has the weightiest clause that names anything, if that has a tenth of the score, and
the weightiest of the others if it has as much. The heavier of the two comes first.
"""

import itertools
from collections.abc import Mapping
from typing import NamedTuple

import numpy as np
import pandas as pd

from jaxrec.errors import InputError
from jaxrec.methods.blocks import Blocks
from jaxrec.methods.features.evidence import FEWEST_PEOPLE
from jaxrec.model.explaining import Pairs
from jaxrec.model.wording import WORDINGS, Wording

_WORTH_SAYING = 0.1
_MOST_NAMED, _MOST_PAST_ITEMS, _MOST_OPINIONS = 3, 2, 2
# The clause of each part that names nothing. Any other such part is a block of factors.
_CLAUSES = {
    "popularity": "popular",
    "item bias": "well liked",
    "items described alike": "described alike",
    "smaller reasons": "description",
    "topics of complaints": "description",
    "other keywords": "description",
    "other past items": "history",
    "rising": "rising",
    "score": "score",
}


class _Row(NamedTuple):
    """A part of a score. Its clause is its kind, or for the rest, a key of `Wording.clauses`."""

    pair: int
    clause: str
    is_named: bool
    part: str
    share: float
    opinions: str
    quotation: str


def language_of(explain: object) -> str | None:
    """The language that `recommend`'s argument asks for, or None for no sentences."""
    if isinstance(explain, bool | np.bool_):
        return "en" if explain else None
    if not isinstance(explain, str) or explain not in WORDINGS:
        raise InputError(f"Reasons can be in {' or '.join(WORDINGS)}, and not in {explain!r}.")
    return explain


def names_in(details: pd.DataFrame) -> dict[str, str]:
    """What to call each item of a table by id: its title or name, or else its first text."""
    texts = [c for c in details if details[c].dropna().map(type).eq(str).all()]
    titles = [c for c in texts if str(c).lower() in ("title", "name")] or texts
    return details[titles[0]].dropna().to_dict() if titles else {}


def sentences(
    scorer: Blocks, pairs: Pairs, language: str = "en", names: Mapping[str, str] | None = None
) -> list[str]:
    """A sentence for each pair. `names` maps the ids of past items to what to call them."""
    return [
        sentence
        for question in pairs.questions(most=_MOST_NAMED)
        for sentence in worded(scorer.explain(question), len(question.user), language, names)
    ]


def worded(
    parts: pd.DataFrame, n_pairs: int, language: str = "en", names: Mapping[str, str] | None = None
) -> list[str]:
    """A sentence for each pair in a table that `Blocks.explain` gave."""
    wording, is_named = WORDINGS[language], parts.kind != "rest"
    clauses = parts.kind.where(is_named, parts.part.map(_CLAUSES).fillna("taste"))
    is_warning = (parts.kind == "drawback") & (parts.people.fillna(0) >= FEWEST_PEOPLE)
    table = parts.assign(clause=clauses, is_named=is_named)[(parts.share > 0) | is_warning]
    rows = map(_Row._make, zip(*(table[field].tolist() for field in _Row._fields), strict=True))
    found = [wording.no_reason] * n_pairs
    for pair, own in itertools.groupby(rows, lambda row: row.pair):
        found[pair] = _sentence(list(own), wording, {} if names is None else names)
    return found


def _sentence(rows: list[_Row], wording: Wording, names: Mapping[str, str]) -> str:
    groups: dict[str, list[_Row]] = {}
    for row in rows:
        groups.setdefault(row.clause, []).append(row)
    drawbacks = groups.pop("drawback", [])[:1]
    shares = {clause: sum(row.share for row in own) for clause, own in groups.items()}
    # What is pooled backs the reasons of its own sort, where any are named.
    past = max((c for c in shares if c.startswith("because")), key=shares.__getitem__, default="")
    if past:
        shares[past] += shares.pop("history", 0)
    if keywords := next((c for c in ("attribute", "word") if c in shares), ""):
        shares[keywords] += sum(row.share for row in rows if row.part == "other keywords")
    if any(clause in shares for clause in ("merit", "interest", "attribute", "word")):
        shares.pop("description", 0)
    if not (ranked := sorted(shares, key=shares.__getitem__, reverse=True)):
        return wording.no_reason
    worthy = [clause for clause in ranked if shares[clause] >= _WORTH_SAYING] or ranked[:1]
    first = next((clause for clause in worthy if groups[clause][0].is_named), worthy[0])
    second = next((clause for clause in worthy if clause != first), first)
    chosen = [clause for clause in worthy if clause in (first, second)]
    text = wording.between.join(_clause(groups[clause], wording, names) for clause in chosen)
    if "merit" in chosen and drawbacks:
        text += _clause(drawbacks, wording, names)
    quotable = (
        [row for row in groups["merit"][:_MOST_NAMED] if row.quotation] if "merit" in chosen else []
    )
    if quotable:
        return wording.with_quotation.format(text, quotable[0].quotation.rstrip(".\u3002"))
    return wording.sentence.format(text)


def _clause(rows: list[_Row], wording: Wording, names: Mapping[str, str]) -> str:
    clause, rows = rows[0].clause, sorted(rows, key=lambda row: -row.share)
    if clause.startswith("because"):
        past = list(dict.fromkeys(row.part for row in rows))[:_MOST_PAST_ITEMS]
        listed = wording.listed([str(names.get(item, item)) for item in past])
        return wording.clauses.get(clause, clause.removeprefix("because ") + " {}").format(listed)
    named = [row.part + _opinions(row, wording) for row in rows[:_MOST_NAMED]]
    return wording.clauses.get(clause, wording.clauses["other"]).format(wording.listed(named))


def _opinions(row: _Row, wording: Wording) -> str:
    if not row.opinions:
        return ""
    return wording.opinions.format(wording.comma.join(row.opinions.split(", ")[:_MOST_OPINIONS]))
