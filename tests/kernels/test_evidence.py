"""Bridge sampling, against closed forms and quadrature, and the comparisons that are refused."""

from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from scipy import special, stats

import likelier as lk
from likelier.core.errors import OptionError, PriorError
from likelier.inference.bridge import bridge_sampling

EXAMPLES = Path(__file__).parents[2] / "examples"
TRIAL = {"r": [60, 40], "n": [200, 200]}
ARMS = "for (k in 1:2) { r[k] ~ dbin(ilogit(m + (1.5 - k) * d), n[k]) }"


def fitted(body, data=TRIAL):
    model = lk.Model(f"model {{ {body} }}", data, chains=2, adapt=500, seed=1)
    return model.sample(iterations=500, evidence=True)


def assert_close(found, error, exact):
    assert 0 < error < 0.03
    assert abs(found - exact) < 4 * error


def test_the_stated_error_is_the_real_one():
    """Skewed, correlated coordinates, in chains that hold each value for five steps."""
    rng, mixing = np.random.default_rng(1), np.triu(np.ones((6, 6)))
    unmixing, scores = np.linalg.inv(mixing), []

    def log_density(points):
        logs = points @ unmixing
        return (logs - np.exp(logs)).sum(axis=1) + 3

    for _ in range(100):
        draws = np.log(rng.exponential(size=(2, 300, 6))).repeat(5, axis=1) @ mixing
        found = bridge_sampling(draws, log_density, rng)
        scores.append((found.log_constant - 3) / found.error)
    assert abs(np.mean(scores)) < 0.4
    assert 0.72 < np.std(scores) < 1.28


def test_separate_risks_against_a_shared_one():
    apart = fitted("for (k in 1:2) { r[k] ~ dbin(p[k], n[k]); p[k] ~ dbeta(1, 1) }")
    shared = fitted("for (k in 1:2) { r[k] ~ dbin(p, n[k]) }\n p ~ dunif(0, 1)")
    coefficients = np.log(special.comb(200, [60, 40])).sum()
    assert_close(apart.log_evidence, apart.log_evidence_error, -2 * np.log(201))
    exact = coefficients + special.betaln(101, 301)
    assert_close(shared.log_evidence, shared.log_evidence_error, exact)
    test = lk.bayes_factor(apart, shared).to_dict()["test"]
    assert test["bayes_factor_10"] == pytest.approx(1.541589, rel=0.01)


def test_a_normal_hierarchy_with_unknown_precision():
    y = np.random.default_rng(2).normal(1, 2, 12)
    fit = fitted(
        """for (i in 1:12) { y[i] ~ dnorm(b[i], tau); b[i] ~ dnorm(mu, tau) }
        mu ~ dnorm(0, tau); tau ~ dgamma(3, 4); unseen ~ dnorm(mu, 1.0E-6)""",
        {"y": y},
    )
    exact = stats.multivariate_t(shape=(2 * np.eye(12) + 1) * 4 / 3, df=6).logpdf(y)
    assert_close(fit.log_evidence, fit.log_evidence_error, exact)
    assert not fit.evidence_basis.vague_priors


def test_agrees_with_quadrature_on_a_meta_analysis():
    table = pd.read_csv(EXAMPLES / "lidocaine.csv")
    text = """model {
      for (j in 1:N) {
        events_treatment[j] ~ dbin(ilogit(m[j] + delta[j] / 2), n_treatment[j])
        events_control[j] ~ dbin(ilogit(m[j] - delta[j] / 2), n_control[j])
        m[j] ~ dnorm(0, 0.01)
        delta[j] ~ dnorm(d, pow(tau, -2))
      }
      d ~ dnorm(0, 0.16)
      tau ~ dnorm(0, 4) T(0,)
    }"""
    found = lk.Model(text, table.filter(regex="^(events|n)_"), chains=2)._mcmc.log_evidence()
    assert_close(found.log_evidence, found.error, lk.meta(table).log_evidence)


def test_a_vague_prior_may_be_shared_but_not_decide():
    null = fitted(f"{ARMS}\n m ~ dnorm(0, 1.0E-4)", TRIAL | {"d": 0})
    believed = fitted(f"{ARMS}\n m ~ dnorm(0, 0.0001); d ~ dnorm(0, 1)")
    test = lk.bayes_factor(believed, null).to_dict()["test"]
    assert test["bayes_factor_10"] == pytest.approx(2.925, rel=0.01)
    vague = fitted(f"{ARMS}\n m ~ dnorm(0, 0.0001); d ~ dnorm(0, 0.0001)")
    with pytest.raises(PriorError, match=r"\(d ~ dnorm\(0, 0.0001\)\)"):
        lk.bayes_factor(vague, null)


def test_what_counts_as_vague():
    fit = fitted(
        """for (i in 1:3) { y[i] ~ dnorm(level, tau); z[i] ~ dnorm(0, pow(sd, -2)) }
        level ~ dnorm(100, 0.001); tau ~ dgamma(0.001, 0.001); sd ~ dunif(0, 1000)""",
        {"y": [131, 129, 130.5], "z": [0.3, -0.2, 0.4]},
    )
    assert set(fit.evidence_basis.vague_priors) == {"tau", "sd"}


def test_different_data_are_refused():
    body = f"{ARMS}\n m ~ dnorm(0, 1); d ~ dnorm(0, 1)"
    with pytest.raises(OptionError, match="different data"):
        lk.bayes_factor(fitted(body), fitted(body, TRIAL | {"r": [40, 60]}))


def test_chains_that_disagree_are_not_trusted():
    text = "model { y ~ dnorm(b * b, 1); b ~ dnorm(0, 0.01) }"
    model = lk.Model(text, {"y": 400}, [{"b": -20}, {"b": 20}], chains=2, method="nuts")
    assert [note.code for note in model._mcmc.log_evidence(500).notes] == ["evidence-unreliable"]
