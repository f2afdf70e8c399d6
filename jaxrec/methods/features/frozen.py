"""The block whose item vectors are dense profiles."""

import dataclasses
from typing import Any, Self

import numpy as np
import pandas as pd
from scipy import sparse

from jaxrec.data.feedback import Feedback
from jaxrec.methods.blocks import Blocks, FactorBlock
from jaxrec.methods.features.evidence import Evidence, are_merits
from jaxrec.methods.features.profiles import Description, Encoding, Vocabulary, describe, profile
from jaxrec.methods.parts import SMALLER_REASONS, Part, Question, largest_terms

MOST_REASONS, _MOST_DRAWBACKS = 10, 3


@dataclasses.dataclass(frozen=True, eq=False, kw_only=True)
class Frozen(FactorBlock):
    """A block whose item vectors are profiles, and whose user vectors are weights on those.

    Attributes:
        praise, complaints: `[items, aspects]`, the numbers of mentions.
        evidence: what stands behind them. A model of version 0.2.0 has none.
        describes_users: whether, the other way round, the users have profiles and items weights.
    """

    vocabulary: Vocabulary
    encoding: Encoding
    praise: np.ndarray
    complaints: np.ndarray
    evidence: Evidence | None = None
    describes_users: bool = False

    @classmethod
    def of(
        cls,
        user_factors: np.ndarray,
        item_factors: np.ndarray,
        items: Description,
        **fields: Any,
    ) -> Self:
        """The block, with the mentions of the items for explanations to quote."""
        said = {"praise": items.praise, "complaints": items.complaints, "evidence": items.evidence}
        return cls.unbiased(
            user_factors, item_factors, vocabulary=items.vocabulary, **said, **fields
        )

    @property
    def has_attributes(self) -> bool:
        return len(self.vocabulary.attributes) > 0

    @property
    def is_described(self) -> np.ndarray:
        """For each item, whether this block knows anything of it."""
        return np.count_nonzero(self.item_factors, axis=1) > 0

    def new_degrees(self, described: Feedback) -> np.ndarray:
        """The degrees that new items have for their profiles: by default, none."""
        return np.zeros(len(described.items))

    def add_items(self, config: Any, described: Feedback) -> Self:
        quotations = getattr(config, "quotations", False)
        new = describe(described, "item", self.vocabulary, config.max_bytes, quotations=quotations)
        profiles = profile(new, self.encoding, self.new_degrees(described))
        return dataclasses.replace(
            super().add_items(config, described),
            item_factors=np.vstack([self.item_factors, profiles]),
            praise=np.vstack([self.praise, new.praise]),
            complaints=np.vstack([self.complaints, new.complaints]),
            evidence=self.evidence and new.evidence and self.evidence.followed_by(new.evidence),
        )

    def explain(self, name: str, question: Question) -> list[Part]:
        """The largest merits and attributes, the worst drawbacks, and what is left over.

        A drawback has at least as many complaints as praise. An interest is an aspect of the
        user's on which the item has no mention.

        No frozen factor is negative, so a complaint can only add to a score: it shows what sort of
        thing the item is. That goes to "topics of complaints", and a drawback contributes 0.
        """
        items, n_aspects = question.item, len(self.vocabulary.aspects)
        terms = self.user_factors[question.user].astype(float) * self.item_factors[items]
        praise, complaints = self.praise[items], self.complaints[items]
        of_praise, of_complaints, of_attributes = self.split_columns(terms)
        totals, is_drawback = of_praise + of_complaints, (complaints > 0) & (complaints >= praise)
        credits = np.where(is_drawback, 0, totals if self.describes_users else of_praise)
        people = (counts[items] for counts in self.evidence[:2]) if self.evidence else ()
        is_reason = are_merits(praise, complaints, *people) | (praise + complaints == 0)
        reasons = sparse.csr_array(np.hstack([credits * is_reason, of_attributes]))
        pairs, columns, values, smaller = largest_terms(reasons, MOST_REASONS)
        # The widest lead of complaints comes first, and then the aspect that weighs more.
        gravity = is_drawback * (complaints - praise + 1 + totals / (1 + totals))
        flawed, flaws, *_ = largest_terms(sparse.csr_array(gravity), _MOST_DRAWBACKS)

        names, is_aspect = np.concatenate(self.vocabulary[:2], dtype=object), columns < n_aspects
        listed = Part(names[columns], values, "attribute", pairs)
        drawbacks = Part(names[flaws], np.zeros(len(flaws)), "drawback", flawed)
        return [
            self._with_evidence(listed, items[pairs], np.where(is_aspect, columns, -1)),
            self._with_evidence(drawbacks, items[flawed], flaws),
            Part(SMALLER_REASONS, smaller + (credits * ~is_reason).sum(1)).nonzero(),
            Part("topics of complaints", (totals - credits).sum(1)).nonzero(),
        ]

    def weights_of(self, user: int) -> pd.Series:
        """The user's weight for each aspect and attribute, by name."""
        of_praise, of_complaints, of_attributes = self.split_columns(self.user_factors[user])
        names = np.concatenate(self.vocabulary[:2]).tolist()
        return pd.Series(np.append(of_praise + of_complaints, of_attributes), names)

    def split_columns(self, table: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """The columns for praise, complaints and attributes. Pooled ones all count as praise."""
        first, rest = np.split(table, [len(self.vocabulary.aspects)], axis=-1)
        if self.encoding.pooled:
            return first, np.zeros_like(first), rest
        second, rest = np.split(rest, [len(self.vocabulary.aspects)], axis=-1)
        return first, second, rest

    def _with_evidence(self, part: Part, items: np.ndarray, aspects: np.ndarray) -> Part:
        """Adds what is said of each row's item and aspect. An attribute has the aspect -1."""
        if not (is_aspect := aspects >= 0).any():
            return part
        cells = items, np.maximum(aspects, 0)
        praise, complaints = self.praise[cells], self.complaints[cells]
        is_merit = praise > complaints
        kinds = np.select([is_merit, complaints > 0], ["merit", "drawback"], "interest")
        said = {"kind": kinds, "praise": praise, "complaints": complaints}
        if self.evidence:
            praisers, complainers, opinions, quotations = self.evidence
            said["people"] = np.where(is_merit, praisers[cells], complainers[cells])
            said |= {"opinions": opinions.at(*cells), "quotation": quotations.at(*cells)}
        fields: Any = {n: np.where(is_aspect, own, getattr(part, n)) for n, own in said.items()}
        return part._replace(**fields)


def frozen_in(scorer: Blocks) -> Frozen | None:
    """A model's block of dense profiles, if it has one."""
    return next((block for block in scorer.blocks.values() if isinstance(block, Frozen)), None)
