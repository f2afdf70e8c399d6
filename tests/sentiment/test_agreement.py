import numpy as np
import pytest

from jaxrec.errors import InputError
from jaxrec.sentiment.agreement import krippendorff_alpha, modal_labels


def test_krippendorffs_own_example():
    raters = ["123321412...", "1233224125.3", ".3332342251.", "12332441251."]
    labels = [None if label == "." else label for rater in raters for label in rater]
    assert krippendorff_alpha(list(range(12)) * 4, labels) == pytest.approx(0.743421, abs=1e-6)


@pytest.mark.parametrize("seed", range(5))
def test_agrees_with_the_krippendorff_package(seed):
    krippendorff = pytest.importorskip("krippendorff")
    labels = np.random.default_rng(seed).choice([-1, 0, 1, np.nan], (4, 15))
    expected = krippendorff.alpha(labels, level_of_measurement="nominal")
    assert krippendorff_alpha(np.tile(np.arange(15), 4), labels.ravel()) == pytest.approx(expected)


def test_one_label_throughout_is_full_agreement():
    assert krippendorff_alpha(list("aabb"), [1, 1, 1, 1]) == 1


def test_agreement_needs_a_unit_rated_twice():
    with pytest.raises(InputError, match="two raters"):
        krippendorff_alpha(["a", "b"], [1, 0])


def test_the_mode_ignores_missing_labels():
    assert modal_labels(list("aaa"), [None, None, -1], tie=0).to_dict() == {"a": -1}
