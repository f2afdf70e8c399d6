"""A Chinese sentence to tokens, each with a one-letter role.

n  noun phrase     j  opinion word   r  adverb        x  negation       y  "have", "give"
v  verb            u  common verb    d  的, 得        p  preposition    h  doubt or wish
&  "and"           ,  comma          ;  "but"          o  any other, such as a pronoun
"""

import re
from functools import cache, lru_cache
from typing import TYPE_CHECKING

from jaxrec.errors import InputError
from jaxrec.sentiment.aspects.chinese import wordlists
from jaxrec.sentiment.aspects.notation import MAX_PHRASE_WORDS, Token, labelled

if TYPE_CHECKING:
    from rjieba import Jieba

_FUNCTION_WORDS = {
    "r": """很 挺 蛮 真 太 超 超级 非常 特别 特 十分 相当 比较 较 更 更加 最 极 极其 巨 贼 够
        有点 有点儿 有些 有一点 一点 一点儿 稍微 稍 略 略微 偏 过于 那么 这么 怎么 也 都 还 又
        就 才 是 真是 真的 真心 确实 的确 果然 实在是 简直 还是 也是 都是 更是 算 算是 一直 依然
        依旧 一如既往 绝对 根本 完全 明明 感觉 觉得 看着 看起来 看上去 用着 用起来 闻着 闻起来
        吃起来 摸起来 摸着 穿着 听起来 起来 让人 令人 让我 会 能 要 却 倒是 不仅 不但 越来越
        很是 显得 忒 刚刚 时候 期间 了 着 过 啊 呀 呢 吧 嘛 哦 啦""",
    "x": """不 没 没有 无 不是 不会 不够 不算 不如 不怎么 并不 毫无 未 不能 没什么 没啥 谈不上
        算不上 说不上 不太 不咋 并非 绝不 从不 从来不 从未 不见得 未必 不再 不曾 不可能""",
    "y": "有 还有 送 赠送 附送 搞 做 赶上 趁",
    "d": "的 得 地 滴",
    "p": "比 给 离 距 距离 在 对 从 像 为 把 被 用来",
    "h": """希望 但愿 期待 如果 要是 假如 若 不知道 不知 是否 是不是 好不好 有没有 应该 据说 听说
        以为 担心 怕 吗""",
    "o": "这 那 这个 那个 这款 这家 这次 一般 一般般",
    "&": "和 与 跟 及 以及 而 且 /",
    ",": ", : ( ) - 而且 并且 所以 因为 然后",
    ";": "; 但 但是 不过 可是 只是 就是 然而 可惜 虽然 虽 尽管",
}
_OPINIONS = {
    **dict.fromkeys(wordlists.MUCH | wordlists.LITTLE, 0),
    **dict.fromkeys(wordlists.PRAISE | wordlists.PRAISING_VERBS, 1),
    **dict.fromkeys(wordlists.COMPLAINTS | wordlists.COMPLAINING_VERBS, -1),
}
_NOUNS = wordlists.ASPECTS | wordlists.FACETS | wordlists.NECESSITIES | wordlists.NUISANCES
_ROLE_OF_WORD = {
    **dict.fromkeys(wordlists.COMMON_VERBS, "u"),
    **dict.fromkeys(wordlists.EMPTY_NOUNS, "o"),
    **dict.fromkeys(_NOUNS, "n"),
    **dict.fromkeys(_OPINIONS, "j"),
    **labelled(_FUNCTION_WORDS),
}
# By the first letter of the segmenter's tag.
_ROLE_OF_TAG = {"n": "n", "e": "n", "g": "n", "v": "v", "a": "j", "z": "j", "d": "r", "y": "r"}
_ROLE_OF_TAG |= {"p": "p", "c": ",", "x": ","}
# Here f is a facet. A capital marks a lone character, as are those of a word that the dictionary
# lacks. A verb or an adjective can name a facet, and a verb can classify a noun.
_NOUN_PHRASE = re.compile(r"(?:[JUV][NJ]|[nvNV]{1,4}D?|[jJ])f+|[nvNV]{0,8}[nNf]")


def tag(sentence: list[str]) -> list[Token]:
    """Tokens for the runs of characters in a sentence, with each noun phrase joined into one."""
    tokens: list[Token] = []
    for run in sentence:
        found = [token for pair in segmenter().tag(run, False) for token in _tokens_of(*pair)]
        # People type a space for a comma, but segmented text has one after every word.
        tokens += [*found, Token(",", ",", 0)] if len(found) > 1 and len(run) > 2 else found
    return _join_noun_phrases([_among_neighbours(tokens, at) for at in range(len(tokens))])


@cache
def segmenter() -> "Jieba":
    """A segmenter of our own that knows the listed words, so that the user's stays as it is."""
    try:
        from rjieba import Jieba
    except ImportError as error:
        raise InputError(
            "Chinese reviews need rjieba, which is the extra jaxrec[zh]: pip install rjieba"
        ) from error
    jieba = Jieba()
    for word in sorted(_ROLE_OF_WORD):
        if len(word) > 1 and not word.isascii():
            jieba.add_word(word, None, None)
    return jieba


@lru_cache(maxsize=100_000)
def _tokens_of(word: str, part_of_speech: str) -> tuple[Token, ...]:
    """One token, or two where the dictionary holds a phrase such as 很快 or 价格便宜."""
    if word in _ROLE_OF_WORD:
        return (Token(word, _ROLE_OF_WORD[word], _OPINIONS.get(word, 0)),)
    if word.startswith("不大") and word[2:] in _OPINIONS:
        return _tokens_of("不", "") + _tokens_of(word[2:], "")
    for cut in range(len(word) - 1, 0, -1):
        first, second = word[:cut], word[cut:]
        roles = _ROLE_OF_WORD.get(first, "-") + _ROLE_OF_WORD.get(second, "-")
        is_phrase = re.fullmatch("[rx][jrx]|jd", roles) or (len(word) > 2 and "-" not in roles)
        if is_phrase and not word.isascii():
            return _tokens_of(first, "") + _tokens_of(second, "")
    is_noun = part_of_speech in ("vn", "an")
    return (Token(word, "n" if is_noun else _ROLE_OF_TAG.get(part_of_speech[:1], "o"), 0),)


def _among_neighbours(tokens: list[Token], at: int) -> Token:
    """Settles the words whose role turns on their neighbours."""
    token, after = tokens[at], tokens[at + 1].role if at + 1 < len(tokens) else ","
    before = "".join(token.role for token in tokens[max(at - 2, 0) : at])
    if token.text in ("好", "多") and after == "j":  # 好贵 is "so dear"
        return Token(token.text, "r", 0)
    if token.text == "大" and before.endswith("x") and after == "j":  # 不大好 is "not very good"
        return Token(token.text, "r", 0)
    if token.text == "实在" and after in "jrx":  # "really", and not "honest"
        return Token(token.text, "r", 0)
    if token.text in wordlists.ONLY_WITH_DEGREE and not before.endswith(("r", "x", "j")):
        return Token(token.text, "n", 0)
    if token.text in wordlists.MANY and re.search("jd?$", before):  # 便宜很多 is "much cheaper"
        return Token(token.text, "r", 0)
    if token.text == "好多" and after == "r" and tokens[at + 1].text == "了":  # "much better"
        return Token(token.text, "j", 1)
    if token.text in ("可以", "刚好", "正好") and after in "uvpyn":  # "can", "just then"
        return Token(token.text, "o", 0)
    if token.text == "就是" and before.endswith("n"):  # emphasis, and not "only"
        return Token(token.text, "r", 0)
    return token


def _join_noun_phrases(tokens: list[Token]) -> list[Token]:
    def part(token: Token) -> str:
        if token.text in wordlists.FACETS:
            return "f"
        return token.role.upper() if len(token.text) == 1 else token.role

    parts = "".join(map(part, tokens))
    joined, done = [], 0
    for phrase in _NOUN_PHRASE.finditer(parts):
        start, end = phrase.span()
        text = "".join(token.text for token in tokens[start:end][-MAX_PHRASE_WORDS:])
        joined += [*tokens[done:start], Token(text, "n", 0)]
        done = end
    return joined + tokens[done:]
