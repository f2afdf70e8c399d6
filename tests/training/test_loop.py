import dataclasses

import chex
import jax
import numpy as np
import optax
import pandas as pd
import pytest

import jaxrec
from jaxrec import JPR, InputError, fit
from jaxrec.methods.jpr.train import METHOD
from jaxrec.model.flattening import flatten
from jaxrec.training import epochs


def test_history_has_each_term_and_falls(halves):
    history = fit(JPR(rank=16).with_fallbacks(), halves[0]).loss_history
    assert history.epoch.tolist() == list(range(1, 16))
    parts = history[["comparisons", "rating_pairs", "push", "catalogue", "choice"]]
    np.testing.assert_allclose(parts.sum(axis=1), history.loss, rtol=1e-5)
    assert (parts.iloc[-1] < parts.iloc[0]).all()


def test_early_stopping_returns_the_best_epoch(halves):
    model = fit(JPR(rank=16, epochs=200), halves[0], validation=halves[1], patience=2)
    scores = model.loss_history["validation_ndcg@10"]
    assert len(scores) == scores.argmax() + 3
    assert jaxrec.evaluate(model, halves[1])["ndcg@10"] == scores.max()


def test_a_validation_share_chooses_the_epochs_and_loses_no_pair(halves):
    model = fit(JPR(rank=16, epochs=200), halves[0], validation=0.2)
    assert len(model.loss_history) == model.config.epochs < 50
    assert (model.seen != halves[0].seen).nnz == 0


def test_divergence_names_the_epoch_and_the_setting(halves):
    with pytest.raises(jaxrec.DivergenceError, match=r"epoch 1\. Lower learning_rate"):
        fit(JPR(rank=16, optimizer="sgd", learning_rate=1e6), halves[0])


def test_new_rates_weights_and_seeds_compile_nothing(halves, monkeypatch):
    chex.clear_trace_counter()
    counted = dataclasses.replace(METHOD, step=chex.assert_max_traces(METHOD.step, n=1))
    monkeypatch.setattr(JPR, "method", counted)
    configs = [JPR(rank=16, epochs=n, learning_rate=n / 20, push_weight=n) for n in range(1, 5)]
    losses = {
        fit(c.with_fallbacks(), halves[0], seed=c.epochs).loss_history.loss[0] for c in configs
    }
    assert len(losses) == 4
    with pytest.raises(AssertionError, match="traced"):
        fit(JPR(rank=6).with_fallbacks(), halves[0])


@pytest.mark.parametrize("config", [JPR(rank=7), jaxrec.BPR(rank=7), jaxrec.NMF(rank=7)])
def test_data_of_about_the_same_size_compiles_nothing(config, caplog, lists_on_devices):
    def use(n_users, n_items):
        tables = jaxrec.synthetic_tables(n_users, n_items, kinds=["ratings"])
        train, test = jaxrec.split(jaxrec.read_feedback(**tables))
        model = fit(dataclasses.replace(config, epochs=1).with_fallbacks(), train)
        return model.recommend(), jaxrec.evaluate(model, test)

    use(310, 210)
    with jax.log_compiles():
        use(312, 212)
    assert "Compiling" not in caplog.text


def test_running_an_epoch_ahead_as_on_accelerators_changes_nothing(halves, model, monkeypatch):
    monkeypatch.setattr(epochs, "on_cpu", lambda: False)
    ahead = fit(model.config, halves[0])
    np.testing.assert_equal(*(flatten("", each.scorer) for each in (ahead, model)))
    assert ahead.loss_history.equals(model.loss_history)


def test_the_bar_goes_to_standard_error(halves, capsys):
    fit(JPR(rank=16, epochs=2), halves[0], progress=True)
    out, err = capsys.readouterr()
    assert not out and "2/2" in err and "loss=" in err


@pytest.mark.parametrize(
    "settings",
    [{"rank": 0}, {"rank": 10**9}, {"rank": 2.5}, {"learning_rate": np.nan}, {"optimizer": "x"}],
)
def test_bad_settings_are_named(settings):
    with pytest.raises(InputError, match=next(iter(settings))):
        JPR(**settings)


def test_a_misspelt_action_is_refused():
    events = pd.DataFrame({"user": "u", "item": ["a", "b"], "action": ["apply", "delete"]})
    with pytest.raises(InputError, match=r"'aply'.*'apply'"):
        fit(JPR(), jaxrec.read_feedback(events=events, positive="aply", negative="delete"))


@pytest.mark.parametrize("config", [jaxrec.ALS(), jaxrec.EASE()])
def test_an_optimizer_that_would_go_unused_is_refused(config, halves):
    with pytest.raises(InputError, match="Leave out the optimizer"):
        fit(config, halves[0], optimizer=optax.adam(0.1))


def test_validation_is_refused_where_no_epoch_would_use_it(halves):
    for validation in (0.1, halves[1]):
        with pytest.raises(jaxrec.InputError, match=r"ease has no epochs\. Leave out validation"):
            fit(jaxrec.EASE(), halves[0], validation=validation)
