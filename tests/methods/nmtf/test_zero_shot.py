import numpy as np
import pytest

import jaxrec
from experiments.zero_shot import DEFAULTS, generate
from jaxrec.methods.nmtf.zero_shot import choose_setting, fit_eszsl, fit_prototypes

TASK = generate()
UNSEEN = np.isin(TASK.labels, TASK.unseen)
TRAINING = TASK.features[~UNSEEN], TASK.labels[~UNSEEN], TASK.attributes
ASKED = TASK.features[UNSEEN], TASK.attributes[TASK.unseen]


@pytest.mark.parametrize("config", DEFAULTS.values(), ids=DEFAULTS)
def test_every_variant_names_unseen_classes_without_having_read_them(config):
    scores = fit_prototypes(config, *TRAINING).scores(*ASKED)
    assert np.mean(scores.argmax(1) == TASK.labels[UNSEEN]) > 0.6
    hidden = TASK.attributes.copy()
    hidden[TASK.unseen] = 7
    blind = fit_prototypes(config, *TRAINING[:2], hidden)
    np.testing.assert_allclose(blind.scores(ASKED[0][:5], ASKED[1]), scores[:5], atol=1e-4)


def test_eszsl_is_its_closed_form():
    features, labels, attributes = TRAINING
    x = np.sqrt(features / features.sum(1, keepdims=True))
    x -= x.mean(0)
    a = attributes[np.unique(labels)]
    a /= np.linalg.norm(a, axis=1, keepdims=True)
    y = labels[:, None] == np.unique(labels)
    left, right = (m.T @ m + 2 * (m**2).sum(0).mean() * np.eye(m.shape[1]) for m in (x, a))
    ours = fit_eszsl(*TRAINING, feature_ridge=2, attribute_ridge=2).weights
    np.testing.assert_allclose(
        ours, np.linalg.solve(left, x.T @ y @ a) @ np.linalg.inv(right), atol=1e-4
    )


def test_the_setting_that_works_on_held_out_classes_is_chosen():
    def fit(scramble, features, labels, attributes):
        assert len(np.unique(labels)) == 18
        return fit_eszsl(features, labels, attributes[:, ::-1] if scramble else attributes)

    assert choose_setting(fit, [True, False], *TRAINING) is False


def test_mistakes_are_named():
    features, labels, attributes = TRAINING
    with pytest.raises(jaxrec.InputError, match="attributes must be finite and 0 or more"):
        fit_eszsl(features, labels, attributes - 1)
    with pytest.raises(jaxrec.InputError, match="from 0 to 29"):
        fit_eszsl(features, labels + 1, attributes)
    with pytest.raises(jaxrec.InputError, match="100 features, not 12 and 99"):
        fit_eszsl(*TRAINING).scores(features[:, 1:], attributes)
    with pytest.raises(jaxrec.InputError, match="Use fewer features"):
        fit_eszsl(np.ones((2, 100_000)), [0, 1], np.eye(2), max_bytes=4e9)
