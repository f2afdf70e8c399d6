import random
import time

import pandas as pd
import pytest

from jaxrec.sentiment.aspects import extract_mentions, mine_aspects
from jaxrec.sentiment.aspects.sentences import MAX_SENTENCE_WORDS, split_sentences

SALAD = """the a this it 's is not no too and or but , ; ( of for with to which great bad easy
    high well love broke problem worth screen price thing use work sounds 7 é _ ' -"""


def verdicts(text):
    return {(mention.aspect, mention.polarity) for mention in extract_mentions(text)}


def test_negation_and_contrast():
    text = "The screen is not good, but the battery life is great."
    assert extract_mentions(text) == [("screen", "not good", -1), ("battery life", "great", 1)]


@pytest.mark.parametrize(
    ("text", "praised", "faulted"),
    [
        ("The zipper and the straps are flimsy.", [], ["zipper", "straps"]),
        ("I love the plot, the characters and the ending.", ["plot", "characters", "ending"], []),
        ("I like the case and the lid is awful.", ["case"], ["lid"]),
        ("Friendly staff, dirty rooms.", ["staff"], ["rooms"]),
        ("The bed was comfortable and the shower filthy.", ["bed"], ["shower"]),
        ("The handle on the lid broke.", [], ["handle"]),
        ("The hard drive is a bit slow.", [], ["hard drive"]),
        ("The pool is not that bad.", ["pool"], []),
        ("The fabric is neither soft nor durable.", [], ["fabric"]),
        ("The fabric is not only soft but durable.", ["fabric"], []),
        ("I don't think the motor is reliable.", [], ["motor"]),
        ("No problems with the charger.", ["charger"], []),
        ("The only drawback is the weight.", [], ["weight"]),
        ("The sleeves are too long.", [], ["sleeves"]),
        ("The sleeves are not too long.", ["sleeves"], []),
        ("The manual could be better.", [], ["manual"]),
        ("The view couldn't be better.", ["view"], []),
        ("I wish the cord was longer.", [], ["cord"]),
        ("High quality at a low price.", ["quality", "price"], []),
        ("Low quality at a high price.", [], ["quality", "price"]),
        ("The fan is loud.", [], ["fan"]),
        ("The speakers are loud.", ["speakers"], []),
        ("The buckle feels cheap.", [], ["buckle"]),
        ("The timer doesn't work.", [], ["timer"]),
        ("There is no warranty.", [], ["warranty"]),
        ("It is easy to install.", ["install"], []),
        ("It sounds great.", ["sounds"], []),
        ("I tried the brakes and they are excellent.", ["brakes"], []),
        ("I am very happy with the picture quality.", ["picture quality"], []),
        ("The quality of food is excelent.", ["quality of food"], []),
        ("It does not come with a manual.", [], ["manual"]),
        ("It does not have any problems.", [], []),
        ("I did not like the noisy fan.", [], ["fan"]),
        ("The soup was tasty, and so was the bread.", ["soup", "bread"], []),
        ("Great extras, such as the strap.", ["extras", "strap"], []),
        ("The soup we ordered was bland.", [], ["soup"]),
        ("Everything from the soup to the cake was tasty.", ["soup", "cake"], []),
        ("The lid has a nice finish.", ["lid", "finish"], []),
        ("The hinge has problems.", [], ["hinge"]),
        ("Tasty lamb chop.", ["lamb chop"], []),
        ("It has lots of space.", ["space"], []),
        ("It is great for gaming.", ["gaming"], []),
        ("The lady was nice.", [], []),
        ("This kettle is great. I had a good time. It is a nice thing.", [], []),
        ("The box is on the table.", [], []),
    ],
)
def test_rules_of_english(text, praised, faulted):
    assert verdicts(text) == {(a, 1) for a in praised} | {(a, -1) for a in faulted}


@pytest.mark.parametrize(
    "text",
    [
        "The screen isn't good. The keys are great.",
        "The screen isn’t good…the keys are great",
        "The screen is n't good . The keys are great .",
        "the screen isnt good,the keys are great",
        "THE SCREEN ISN'T GOOD!!!THE KEYS ARE GREAT",
        "The screen isn&#39;t good.The keys are &quot;great&quot;",
        "The screen isn&amp;#39;t good<br />The <b>keys</b> are great 👍 https://example.com/bad",
    ],
)
def test_ways_of_typing(text):
    assert verdicts(text) == {("screen", -1), ("keys", 1)}


def test_negating_any_plain_verdict_reverses_it():
    rng = random.Random(0)
    for _ in range(100):
        aspect = rng.choice(["screen", "battery life", "zipper", "room service", "plot"])
        opinion, polarity = rng.choice([("good", 1), ("sturdy", 1), ("bad", -1), ("flimsy", -1)])
        degree = rng.choice(["", "very", "really"])
        assert verdicts(f"The {aspect} is {degree} {opinion}.") == {(aspect, polarity)}
        assert verdicts(f"The {aspect} isn't {degree} {opinion}.") == {(aspect, -polarity)}


def test_word_salad_gives_well_formed_mentions_sentence_by_sentence():
    rng = random.Random(0)
    for _ in range(500):
        first, second = (
            " ".join(rng.choices(SALAD.split(), k=rng.randrange(15))) for _ in range(2)
        )
        mentions = extract_mentions(f"{first}! {second}")
        assert mentions == extract_mentions(first) + extract_mentions(second)
        assert all(m.aspect and m.opinion and m.polarity in (1, -1) for m in mentions)


@pytest.mark.parametrize(
    "unit",
    [
        "(",
        "<a",
        "&#1",
        "a",
        "a-",
        "1.",
        " ",
        "not ",
        "good ",
        "lid ",
        "good, ",
        "lid and ",
        "is tall ",
    ],
)
def test_hostile_text_takes_little_time(unit):
    extract_mentions("Loads the good lexicons.")
    start = time.process_time()
    extract_mentions(unit * (100_000 // len(unit)))
    assert time.process_time() - start < 10  # quadratic time would be minutes


def test_rules_never_see_more_than_a_short_sentence():
    lengths = [len(words) for words in split_sentences("good lid and " * 10_000)]
    assert (max(lengths), sum(lengths)) == (MAX_SENTENCE_WORDS, 30_000)


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("Nobody likes the keyboard.", {("keyboard", -1)}),
        ("No one likes the keyboard.", {("keyboard", -1)}),
        ("I can't recommend the lens enough.", {("lens", 1)}),
        ("I cannot praise the staff highly enough!", {("staff", 1)}),
        ("I can't recommend the lens.", {("lens", -1)}),
        ("The speaker is not loud enough.", {("speaker", -1)}),
    ],
)
def test_negation_by_the_subject_and_for_emphasis(text, expected):
    mentions = mine_aspects(pd.DataFrame({"user": ["u"], "item": "i", "text": text}))
    assert set(zip(mentions.aspect, mentions.polarity, strict=True)) == expected
