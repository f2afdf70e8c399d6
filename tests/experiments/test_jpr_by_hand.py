import jaxrec
from experiments import jpr


def test_the_script_beats_popularity(tables, halves):
    figures = jpr.run(jaxrec.read_feedback(**tables), rank=16, steps=200, learning_rate=0.01)
    popular = jaxrec.evaluate(jaxrec.fit(jaxrec.Popularity(), halves[0]), halves[1])
    assert figures["ndcg@10"] > 1.5 * popular["ndcg@10"]
    assert figures["pair_accuracy"] > popular["pair_accuracy"]
