import jax
import numpy as np
import pytest
from sklearn.metrics import balanced_accuracy_score, normalized_mutual_info_score

from jaxrec.metrics import nmi, per_class_accuracy


@pytest.mark.parametrize("seed", range(4))
def test_they_agree_with_scikit_learn(seed):
    rng = np.random.default_rng(seed)
    labels = rng.choice([0, 2, 5], 60, p=[0.6, 0.3, 0.1])
    answers = np.where(rng.random(60) < 0.6, labels, rng.permutation(labels))
    ours = [jax.jit(f, static_argnums=2)(answers, labels, 7) for f in (per_class_accuracy, nmi)]
    theirs = [f(labels, answers) for f in (balanced_accuracy_score, normalized_mutual_info_score)]
    np.testing.assert_allclose(ours, theirs, atol=1e-5)
