"""One intercept per group, by importance sampling, against dense quadrature."""

import math

import numpy as np
import pytest
from scipy import integrate, stats
from scipy.special import expit, log_expit, logsumexp

import likelier as lk
from likelier.inference.mixed import rule_choice, rules

MEANS, SCORES = np.linspace(-6, 4, 101), np.linspace(-7, 7, 141)


def exact(size, groups_with, sd_prior):
    """Of groups of `size`, `groups_with[k]` have k events. The first group has the fewest.

    Gives the log evidence, and the mean and sd of the intercept, the sd and that group's effect.
    """
    low, high = np.minimum(sd_prior.support(), 6)
    nodes, shares = np.polynomial.legendre.leggauss(50)
    sds, widths = low + (high - low) * (nodes + 1) / 2, (high - low) * shares / 2
    effects = sds[:, None] * SCORES
    logits, normal = MEANS[:, None, None] + effects, stats.norm.pdf(SCORES) * 0.1
    mass = np.outer(stats.norm.pdf(MEANS), sd_prior.pdf(sds) * widths) * 0.1
    up, down, own = log_expit(logits), log_expit(-logits), None
    for k, count in sorted(groups_with.items()):
        joint = math.comb(size, k) * np.exp(k * up + (size - k) * down) * normal
        own = joint / joint.sum(axis=2, keepdims=True) if own is None else own
        mass *= joint.sum(axis=2) ** count
    posterior, moments = mass[..., None] * own / mass.sum(), {}
    names = ("Intercept", "sd[Intercept|g]", "Intercept|g[0]")
    for name, values in zip(names, (MEANS[:, None, None], sds[:, None], effects), strict=True):
        mean = (posterior * values).sum()
        moments[name] = mean, math.sqrt((posterior * (values - mean) ** 2).sum())
    return math.log(mass.sum()), moments


def assert_exact(size, groups_with, prior="halfnormal(1)", sd_prior=stats.halfnorm):
    y = np.repeat(list(groups_with), list(groups_with.values()))
    data = {"y": y, "n": np.full(len(y), size), "g": np.arange(len(y))}
    fit = lk.logistic("prop(y, n) ~ (1|g)", data, prior_intercept="normal(0, 1)", prior_group=prior)
    log_evidence, moments = exact(size, groups_with, sd_prior)
    assert fit.method == "importance"
    assert fit.log_evidence == pytest.approx(log_evidence, abs=4 * fit.log_evidence_error)
    for name, (mean, sd) in moments.items():
        found = fit.derive(lambda p, name=name: p[name])
        assert found.diagnostics["mcse"] < 0.013 * sd
        assert found.mean == pytest.approx(mean, abs=4 * found.diagnostics["mcse"]), name
        assert found.sd == pytest.approx(sd, rel=0.05), name
    first = fit.group_effects().iloc[0]
    assert first["mean"] == pytest.approx(fit.derive(lambda p: p["Intercept|g[0]"]).mean)
    return fit


def test_many_pairs_that_differ_widely():
    """Laplace's approximation to each group's integral is badly biased here."""
    assert_exact(2, {0: 60, 1: 15, 2: 25})


def test_three_groups_whose_sd_may_be_zero():
    assert_exact(20, {4: 1, 6: 1, 9: 1})


def test_a_bounded_prior_that_the_data_press_against():
    assert_exact(10, {0: 4, 3: 2, 8: 3}, "uniform(0.25, 1)", stats.uniform(0.25, 0.75))


def test_too_few_nodes_cost_draws_and_not_accuracy(monkeypatch):
    monkeypatch.setattr(rule_choice, "random_rules", lambda size: [rules.ShiftedLattice(size, 2)])
    fit = assert_exact(2, {0: 36, 1: 9, 2: 15})
    assert fit.computation["effective_draws"] < 0.7 * fit.computation["draws"]


def test_a_cluster_trial_is_tested_on_the_side_that_it_rules_out():
    """There the sd grows to explain the gap between arms, so the log likelihood curves upwards."""
    events, size, clusters = (54, 100), 200, 8
    data = {"x": [0, 1] * clusters, "y": events * clusters, "n": [size] * 2 * clusters}
    data["g"] = np.arange(2 * clusters)
    fit = lk.logistic("prop(y, n) ~ x + (1|g)", data, test=True, alternative="lower")

    # The log likelihood of a cluster in each arm, by its arm's logit and the sd.
    logits, sds = np.arange(-300, 301) / 50, np.arange(1, 41) / 20
    kernel = stats.norm.pdf(logits[:, None], logits, sds[:, None, None]) / 50
    control, treated = np.log([kernel @ stats.binom.pmf(k, size, expit(logits)) for k in events])

    def log_likelihood(steps):
        """At a log odds ratio of -steps / 50."""
        kept = len(logits) - steps
        logs = clusters * (control[:, steps:] + treated[:, :kept])
        logs += stats.norm.logpdf(logits[:kept] + steps / 100, 0, 10)
        return logsumexp(logs + stats.halfnorm.logpdf(sds)[:, None])

    effects = np.arange(100) / 50
    ratios = np.exp([log_likelihood(steps) - log_likelihood(0) for steps in range(100)])
    expected = integrate.simpson(2 * stats.norm.pdf(effects) * ratios, x=effects)
    test = fit.to_dict()["tests"]["x"]
    error = test["log_bayes_factor_error"]
    assert error < 0.05
    assert test["bayes_factor_10"] == pytest.approx(expected, rel=4 * error)


def test_an_sd_far_beyond_its_prior():
    data = {"g": np.arange(20), "y": [100, 900] * 10, "n": [1000] * 20}
    fit = lk.logistic("prop(y, n) ~ (1|g)", data, prior_group="halfnormal(0.05)")
    sds, means = np.linspace(0.5, 0.9, 81)[:, None], np.linspace(-0.9, 0.9, 61)
    logits = np.linspace(1.5, 2.9, 141)[:, None, None]
    high = stats.binom.pmf(900, 1000, expit(logits)) * stats.norm.pdf(logits, means, sds)
    logs = 10 * np.log(high.sum(axis=0) * high.sum(axis=0)[:, ::-1]) - (sds / 0.05) ** 2 / 2
    mass = np.exp(logs - logs.max()) @ stats.norm.pdf(means, 0, 10)
    found = fit["sd[Intercept|g]"]
    assert fit.method == "importance"
    expected = np.average(sds[:, 0], weights=mass)
    assert found.mean == pytest.approx(expected, abs=4 * found.diagnostics["mcse"])


def test_more_groups_than_there_is_room_for_are_refused():
    rows = np.arange(50_000)
    with pytest.raises(lk.LimitError, match="room for 799 draws"):
        lk.logistic("y ~ (1|g)", {"y": rows % 2, "g": rows})
