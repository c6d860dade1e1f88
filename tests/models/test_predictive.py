"""Pointwise likelihoods, cross-validation and replicates, against closed forms and ArviZ."""

import pickle

import numpy as np
import pytest
from scipy import special, stats

import likelier as lk
from likelier.engine import recording

COUNTS = np.array([3, 0, 2, 5, 1, 0, 4, 2, 2, 7, 1, 3])
POISSON = "model { for (i in 1:length(y)) { y[i] ~ dpois(rate) }\n rate ~ dgamma(2, 1) }"


@pytest.fixture(scope="module")
def fit():
    found = lk.run(POISSON, {"y": COUNTS}, loo=True, replicate=True, draws=2000)
    return pickle.loads(pickle.dumps(found))


def test_loo_and_waic_are_those_of_the_gamma_posterior(fit):
    n, shape = len(COUNTS), 2 + COUNTS.sum()
    exact = stats.nbinom.logpmf(COUNTS, shape - COUNTS, n / (n + 1))
    assert fit.loo().pointwise == pytest.approx(exact, abs=0.05)
    fitted = stats.nbinom.logpmf(COUNTS, shape, (n + 1) / (n + 2))
    variance = COUNTS**2 * special.polygamma(1, shape) + shape / (n + 1) ** 2 - 2 * COUNTS / (n + 1)
    entry = fit.to_dict()
    # A variance from 8,000 draws is good to 1.6%.
    assert entry["waic"]["p_waic"] == pytest.approx(variance.sum(), rel=0.07)
    assert entry["waic"]["elpd"] == pytest.approx((fitted - variance).sum(), abs=0.15)
    assert entry["loo"]["elpd"] == pytest.approx(exact.sum(), abs=0.15)


def test_replicates_follow_the_predictive_distribution(fit):
    n, again = len(COUNTS), fit.replicates("y")
    predictive = stats.nbinom(2 + COUNTS.sum(), (n + 1) / (n + 2))
    assert again.shape == (4, 2000, n)
    assert abs(again[..., 0].mean() - predictive.mean()) < 4 * predictive.std() / np.sqrt(8000)
    zeros = next(c for c in fit.to_dict()["predictive_checks"] if c["statistic"] == "zeros")
    counted = (again == 0).sum(axis=2)
    assert zeros["observed"] == 2
    assert zeros["p_value"] == pytest.approx((counted > 2).mean() + (counted == 2).mean() / 2)


def test_dummy_data_are_remarked_on():
    fit = lk.run(POISSON, {"y": [0, 0]}, loo=True, replicate=True, draws=500)
    assert [note.code for note in fit.notes] == ["loo-trick", "replicate-trick"]


def test_arviz_finds_the_same_elpd(fit):
    arviz = pytest.importorskip("arviz")
    exported = fit.to_arviz()
    assert exported["observed_data"]["y"].values.tolist() == COUNTS.tolist()
    assert exported["posterior_predictive"]["y"].shape == (4, 2000, len(COUNTS))
    found = arviz.loo(exported, pointwise=True)
    pointwise = found.loo_i if hasattr(found, "loo_i") else found.elpd_i
    assert pointwise.values == pytest.approx(fit.loo().pointwise, abs=0.01)


def test_each_kind_of_observation_has_its_whole_likelihood():
    text = """model {
      for (i in 1:4) { late[i] ~ dinterval(t[i], 2); t[i] ~ dexp(rate) T(0.1, ) }
      for (i in 1:3) { r[i] ~ dbin(p[i], 9) }
      p[1] <- 0.5 * ilogit(b); logit(p[2]) <- b; logit(p[3]) <- b
      v[1:2] ~ dmnorm(rep(b, 2), P); rate ~ dgamma(1, 1); b ~ dnorm(0, 1) }"""
    data = {"late": [0, 1, 0, 0], "t": [0.5, None, 1, 1.5], "r": [2, 6, 6], "v": [0.3, -1]}
    fit = lk.run(text, data | {"P": np.eye(2)}, monitor="rate,b", loo=True, draws=50, adapt=50)
    rate, b = fit.draws["rate"], fit.draws["b"]
    times = np.array([1, 0, 1, 1]) * np.log(rate) - rate * (np.array([0.5, 2, 1, 1.5]) - 0.1)
    assert fit.log_likelihood("t") == pytest.approx(times)
    risks = special.expit(b) * [0.5, 1, 1]
    assert fit.log_likelihood("r") == pytest.approx(stats.binom.logpmf(data["r"], 9, risks))
    assert fit.log_likelihood("v")[..., 0] == pytest.approx(stats.norm.logpdf(data["v"], b).sum(2))


def test_wide_records_are_thinned_in_step_with_the_draws(monkeypatch):
    monkeypatch.setattr(recording, "_BATCH", 1000)
    monkeypatch.setattr(recording, "_MOST_NUMBERS", 1)
    fit = lk.run(POISSON, {"y": COUNTS}, loo=True, draws=701, thin=2)
    plain = lk.run(POISSON, {"y": COUNTS}, draws=701, thin=2)
    assert np.array_equal(fit.draws.values, plain.draws.values)
    expected = stats.poisson.logpmf(COUNTS, fit.draws["rate"][:, ::8])
    assert fit.log_likelihood() == pytest.approx(expected)


@pytest.mark.parametrize(
    ("text", "said"),
    [
        ("x ~ dnorm(0, 1)", "needs observed nodes"),
        ("y ~ dsum(a, b); a ~ dpois(1); b ~ dpois(2); z ~ dnorm(a, 1)", "observed dsum"),
    ],
)
def test_what_cannot_be_left_out_is_refused(text, said):
    with pytest.raises(lk.LikelierError, match=said):
        lk.run(f"model {{ {text} }}", {"y": 3, "z": 1}, loo=True, adapt=0)
