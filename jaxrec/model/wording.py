"""The phrases that reasons are made of, in each language."""
# ruff: noqa: RUF001

from typing import NamedTuple


class Wording(NamedTuple):
    """Templates, in which `{}` stands for what is named.

    Attributes:
        clauses: by the kind of a part, or for what names nothing, by its sort. An English clause
            for past items needs no entry, since it is the kind without its "because".
        between: what joins two clauses.
        comma, last: what joins the things in a list, and its last two.
    """

    sentence: str
    with_quotation: str
    no_reason: str
    clauses: dict[str, str]
    opinions: str
    between: str
    comma: str
    last: str

    def listed(self, names: list[str]) -> str:
        """The names as one phrase.

        >>> WORDINGS["en"].listed(["tone", "price", "feel"])
        'tone, price and feel'
        """
        return self.comma.join([*names[:-2], self.last.join(names[-2:])])


WORDINGS = {
    "en": Wording(
        sentence="Recommended because {}.",
        with_quotation="Recommended because {}; one writes “{}”.",
        no_reason="Listed only to fill the list, since nothing that is known speaks for it.",
        clauses={
            "merit": "reviewers praise its {}",
            "drawback": ", though some complain of its {}",
            "interest": "people who care for {} choose it",
            "attribute": "it matches you on {}",
            "word": "it shares the words {} with what you chose or wrote",
            "other": "it has {}",
            "taste": "people with your taste go for it",
            "popular": "it is popular",
            "rising": "it has lately been popular",
            "score": "the model ranks it high for you",
            "well liked": "it is generally well liked",
            "described alike": "it is described like items that suit your taste",
            "description": "much that is said of it matches what you chose",
            "history": "it goes with what you chose",
        },
        opinions=" ({})",
        between=", and ",
        comma=", ",
        last=" and ",
    ),
    "zh": Wording(
        sentence="推荐理由：{}。",
        with_quotation="推荐理由：{}；有人写道“{}”。",
        no_reason="没有已知的推荐理由，仅用于补足列表。",
        clauses={
            "merit": "评论者称赞它的{}",
            "drawback": "，但也有人不满意它的{}",
            "interest": "在意{}的人会选择它",
            "attribute": "它在{}上与你相符",
            "word": "它和你选过或写过的内容都提到{}",
            "other": "它具有{}",
            "taste": "与你喜好相近的人会选择它",
            "popular": "它很受欢迎",
            "rising": "它最近很受欢迎",
            "score": "模型为你给了它高分",
            "well liked": "它普遍获得好评",
            "described alike": "它的描述与合你喜好的商品相近",
            "description": "关于它的许多描述与你选过的相符",
            "history": "它与你选过的商品相关",
            "because you liked": "你喜欢过{}",
            "because you saw": "你看过{}",
            "because you recently liked": "你最近喜欢过{}",
            "because you recently saw": "你最近看过{}",
            "because it is described like": "它的描述与{}相近",
        },
        opinions="（{}）",
        between="，而且",
        comma="、",
        last="和",
    ),
}
