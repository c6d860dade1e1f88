"""Priors against SciPy, and as text."""

import contextlib

import numpy as np
import pytest
from hypothesis import given, settings, strategies as st
from scipy import integrate, special, stats

import likelier as lk
from likelier.core.priors import effect_prior, log_odds_prior, parse_prior, risk_prior, spread_prior
from likelier.core.priors.roles import intercept_prior

REFERENCES = {
    "normal(1, 2.5)": stats.norm(1, 2.5),
    "t(3, 0.2, 0.5)": stats.t(3, 0.2, 0.5),
    "cauchy(0, 2)": stats.cauchy(0, 2),
    "logistic(1, 2)": stats.logistic(1, 2),
    "uniform(-1, 3)": stats.uniform(-1, 4),
    "halfnormal(0.5)": stats.halfnorm(scale=0.5),
    "halfcauchy(0.5)": stats.halfcauchy(scale=0.5),
    "lognormal(-1, 0.7)": stats.lognorm(0.7, scale=np.exp(-1)),
    "exponential(3)": stats.expon(scale=1 / 3),
    "gamma(2, 3)": stats.gamma(2, scale=1 / 3),
    "invgamma(1.67, 0.45)": stats.invgamma(1.67, scale=0.45),
    "beta(0.5, 3)": stats.beta(0.5, 3),
    "normal(0, 1)[-1, 2]": stats.truncnorm(-1, 2),
}
P = np.array([0.001, 0.3, 0.5, 0.99])


@pytest.mark.parametrize("text", REFERENCES)
def test_each_family_agrees_with_scipy_and_reads_back(text):
    prior, reference = parse_prior(text), REFERENCES[text]
    x = reference.ppf(P)
    assert prior.quantile(P) == pytest.approx(x)
    assert prior.cdf(x) == pytest.approx(P)
    assert prior.logpdf(x) == pytest.approx(reference.logpdf(x))
    assert parse_prior(str(prior)) == prior


@pytest.mark.parametrize("text", ["Normal( 0 ,2.5 )", "N(0, 2.5)", "normal(−0, 25e-1)"])
def test_spellings(text):
    assert parse_prior(text) == lk.Normal(0, 2.5)


def test_an_interval_of_ratios_is_a_normal_on_their_log():
    prior = parse_prior("90% between 0.5 and 4")
    assert np.exp(prior.quantile([0.05, 0.95])) == pytest.approx([0.5, 4])


def test_an_interval_for_a_spread_is_about_the_spread():
    prior = spread_prior("95% between 0.1 and 1", "prior_tau")
    assert prior.quantile([0.025, 0.975]) == pytest.approx([0.1, 1])


@pytest.mark.parametrize("read", [log_odds_prior, intercept_prior])
def test_an_interval_for_a_log_odds_is_about_the_risk(read):
    prior = read("95% between 0.7 and 0.95", "prior_sensitivity")
    assert special.expit(prior.quantile([0.025, 0.975])) == pytest.approx([0.7, 0.95])


def test_a_prior_on_the_log_risk_ratio_is_a_density_on_the_log_odds_ratio():
    prior = effect_prior("rr:normal(0, 0.8)", "prior_effect", control_risk=0.4)
    d = np.linspace(-8, 30, 20_001)
    assert integrate.trapezoid(np.exp(prior.logpdf(d)), d) == pytest.approx(1, abs=1e-6)
    assert prior.cdf(0) == pytest.approx(0.5 / stats.norm.cdf(np.log(2.5), 0, 0.8))


def test_a_prior_for_a_spread_loses_its_negative_half():
    half = spread_prior("normal(0, 0.5)", "prior_tau")
    assert half.logpdf([-1, 0.3]) == pytest.approx(lk.HalfNormal(0.5).logpdf([-1, 0.3]))


@pytest.mark.parametrize(
    ("text", "hint"),
    [
        ("dnorm(0, 0.01)", "standard deviation"),
        ("bta(1, 1)", "did you mean beta"),
        ("normal(0, 2,5)", "decimal points"),
        ("normal(0, 0)", "above zero"),
        ("normal(0, 1)", "beta prior"),
        ("0.5*beta(1, 1) + 0.2*beta(2, 2)", "sum to 1"),
        ("__import__('os')", "write a prior like"),
    ],
)
def test_a_bad_prior_names_its_option_and_remedy(text, hint):
    with pytest.raises(lk.PriorError, match=f"`prior_risk`.*{hint}"):
        risk_prior(text, "prior_risk")


PIECES = [
    "beta",
    "normal",
    "t",
    "flat",
    "rr:",
    "% between ",
    " and ",
    "inf",
    "1e400",
    *"()[],*+-.019 ",
]


@settings(derandomize=True, max_examples=300, deadline=None)
@given(st.lists(st.sampled_from(PIECES), max_size=12).map("".join))
def test_any_text_gives_a_prior_or_our_own_error(text):
    with contextlib.suppress(lk.PriorError):
        assert isinstance(parse_prior(text), lk.Prior)


def test_a_half_normal_keeps_its_far_tail():
    assert lk.HalfNormal(0.1).mass(1, np.inf) == pytest.approx(
        2 * stats.norm.sf(10), rel=1e-12, abs=0
    )


@pytest.mark.parametrize(
    "prior",
    [
        lk.Normal(1 / 3, 2e-9 / 7),
        lk.Truncated(lk.StudentT(10 / 3, 0, 1 / 7), low=0),
        lk.OnLogRiskRatio(lk.Truncated(lk.Normal(0, 1 / 3), high=2 / 3)),
        lk.BetaMixture((1 / 3, 2 / 3), (lk.Beta(1 / 7, 1e15), lk.Beta(1, 1))),
        parse_prior("rd:95% between -0.01 and 0.03"),
        lk.Flat(),
    ],
)
def test_exact_text_reads_back_to_the_last_digit(prior):
    assert parse_prior(prior.text(exact=True)) == prior


def test_at_a_known_control_risk_a_risk_difference_is_cut_to_what_is_possible():
    prior = effect_prior("rd:normal(0, 0.2)", "design_effect", control_risk=0.1)
    treated = special.expit(special.logit(0.1) + prior.quantile(P))
    assert treated == pytest.approx(stats.truncnorm(-0.5, 4.5, 0.1, 0.2).ppf(P))
