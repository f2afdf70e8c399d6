from pathlib import Path

import pandas as pd
import pytest

from experiments.benchmarks.extraction import f1, measure
from jaxrec.sentiment.aspects import find_vocabulary, mine_aspects

DATA = Path(__file__).parents[4] / "shared" / "data"


def published(name):
    if not (DATA / name).exists():
        pytest.skip(f"{name} is absent")
    return DATA / name


def test_f1_ignores_case_plurals_and_neutral_labels():
    columns = ["sentence", "aspect", "polarity"]
    labelled = pd.DataFrame([(0, "Keys", 1), (0, "fan", -1), (1, "lid", 0)], columns=columns)
    found = pd.DataFrame([(0, "key", 1), (0, "fan", 1), (1, "lid", 1)], columns=columns)
    assert f1(labelled, found) == pytest.approx(2 * 1 / (2 + 3))


@pytest.mark.real_data
@pytest.mark.parametrize(("domain", "floor"), [("laptops", 0.51), ("restaurants", 0.65)])
def test_semeval(domain, floor):
    labelled = pd.read_csv(published(f"semeval/{domain}.csv.gz"), keep_default_na=False)
    assert measure(labelled)["F1, odd sentences"] >= floor


@pytest.mark.real_data
def test_chinese_cosmetics():
    pytest.importorskip("rjieba")
    labelled = pd.read_csv(published("chinese/cosmetics.csv.gz"), keep_default_na=False)
    assert measure(labelled)["F1"] >= 0.7


@pytest.mark.real_data
def test_amazon_polarity_follows_the_stars():
    reviews = pd.read_json(published("amazon/instruments-reviews.json.gz"), lines=True)[::3]
    reviews = reviews.rename(columns={"reviewerID": "user", "asin": "item", "reviewText": "text"})
    mentions = mine_aspects(reviews)
    by_stars = mentions.merge(reviews).groupby("overall")["polarity"].mean()
    assert by_stars[1] < by_stars[3] < by_stars[5]
    vocabulary = find_vocabulary(mentions)
    assert {"price", "sound", "ease of use", "tone"} <= set(vocabulary[:20])
    assert not {"guitar", "pedal", "strings", "fender", "fingers", "play"} & set(vocabulary)
