"""Symmetries, and agreement with arbitrary-precision integration, on random tables."""

import pickle

import mpmath as mp
import numpy as np
import pytest
from scipy import integrate, stats

import likelier as lk

RD, RR, OR = "risk_difference", "risk_ratio", "odds_ratio"


def random_arm(rng, largest):
    n = int(10 ** rng.uniform(0, largest))
    events = min(int((n + 1) ** rng.uniform(0, 1.1)) - 1, n)
    return (events, n) if rng.random() < 0.7 else (n - events, n)


def random_table(seed, largest):
    rng = np.random.default_rng(seed)
    return random_arm(rng, largest), random_arm(rng, largest)


@pytest.mark.parametrize("seed", range(40))
def test_swapping_arms_or_outcomes_mirrors_the_result(seed):
    first, second = random_table(seed, largest=9)
    fit, swapped = lk.compare(first, second), lk.compare(second, first)
    flipped = lk.compare(*((n - events, n) for events, n in (first, second)))
    for other, ratios in ((swapped, (RR, OR)), (flipped, (OR,))):
        assert other[RD].log_sides(0)[::-1] == pytest.approx(fit[RD].log_sides(0), 1e-9, 1e-9)
        mirrored = -np.array(other[RD].estimate()[::-1])
        assert mirrored == pytest.approx(fit[RD].estimate(), abs=1e-9 * fit[RD].sd + 1e-15)
        for name in ratios:
            inverted = 1 / np.array(other[name].estimate()[::-1])
            assert inverted == pytest.approx(fit[name].estimate(), rel=1e-9, abs=0)


@pytest.mark.parametrize("seed", range(40))
def test_the_probability_of_a_higher_risk_is_a_hypergeometric_tail(seed):
    """Under uniform priors each risk is an order statistic, which turns the integral into a sum."""
    (y1, n1), (y0, n0) = table = random_table(seed, largest=3.5)
    ways = sum(mp.binomial(n1 + 1, k) * mp.binomial(n0 + 1, y1 + y0 + 1 - k) for k in range(y1 + 1))
    exact = float(mp.log(ways / mp.binomial(n1 + n0 + 2, y1 + y0 + 1)))
    assert lk.compare(*table)[RD].log_prob_above(0) == pytest.approx(exact, abs=1e-8)


CURVES = {
    RD: lambda control, t: control + t,
    RR: lambda control, t: control * t,
    OR: lambda control, t: control * t / (1 - control + control * t),
}


@pytest.mark.parametrize("seed", range(8))
@pytest.mark.parametrize("name", CURVES)
def test_quantiles_agree_with_adaptive_quadrature(seed, name):
    (y1, n1), (y0, n0) = table = random_table(100 + seed, largest=3)
    treated, control = stats.beta(y1 + 1, n1 - y1 + 1), stats.beta(y0 + 1, n0 - y0 + 1)
    t = lk.compare(*table)[name].quantile(0.025)
    p = (np.arange(200_000) + 0.5) / 200_000
    grid = control.ppf(np.linspace(1e-9, 1 - 1e-9, 2)) if n0 > 50 else (0, 1)
    x = grid[0] + (grid[1] - grid[0]) * p * p * (3 - 2 * p)
    below = integrate.trapezoid(control.pdf(x) * treated.cdf(CURVES[name](x, t)), x)
    assert below == pytest.approx(0.025, rel=1e-6)


@pytest.mark.parametrize("name", CURVES)
def test_densities_integrate_to_the_probabilities_and_moments(name):
    marginal = lk.compare("12/40", "15/35", prior_control="0.7*beta(20, 60) + 0.3*beta(1, 1)")[name]
    x = np.linspace(*marginal.quantile([1e-10, 1 - 1e-10]), 801)
    density = marginal.pdf(x)
    assert integrate.simpson(density[:201], x=x[:201]) == pytest.approx(marginal.cdf(x[200]), 1e-4)
    assert integrate.simpson(density * x, x=x) == pytest.approx(marginal.mean, rel=1e-4)
    spread = integrate.simpson(density * (x - marginal.mean) ** 2, x=x)
    assert spread == pytest.approx(marginal.variance, rel=1e-4)


@pytest.mark.parametrize("options", [{}, {"prior_effect": "normal(0, 1)"}])
def test_derive_reproduces_a_known_contrast(options):
    fit = lk.compare("12/40", "5/35", **options)
    derived = fit.derive(lambda p: p["risk_treatment"] - p["risk_control"])
    assert derived.estimate() == pytest.approx(fit[RD].estimate(), abs=3e-4)
    assert derived.prob_above(0) == pytest.approx(fit[RD].prob_above(0), abs=3e-4)


def test_patient_rows_give_the_posterior_of_their_counts():
    rows = {"died": [1] * 3 + [0] * 7 + [1] * 6 + [0] * 5, "arm": ["drug"] * 10 + ["placebo"] * 11}
    fit = lk.compare(rows, response="died", arm="arm", control="placebo")
    assert fit.to_dict()["parameters"] == lk.compare("3/10", "6/11").to_dict()["parameters"]


def test_a_bad_outcome_does_not_sink_the_others():
    table = {
        "outcome": ["death", "sepsis"],
        "events_treatment": [3, 30],
        "n_treatment": [10, 10],
        "events_control": [6, 2],
        "n_control": [11, 11],
    }
    fits = lk.compare(table)
    assert fits["death"][RD].median == lk.compare("3/10", "6/11")[RD].median
    assert [set(failure.to_dict()) for failure in fits.failures] == [{"outcome", "error"}]
    with pytest.raises(lk.DataError, match="30 events"):
        fits["sepsis"]


def test_a_fit_survives_pickling():
    fit = lk.compare("12/40", "5/35", event_is="good", test=True, sensitivity=True)
    assert pickle.loads(pickle.dumps(fit)).to_dict() == fit.to_dict()


def test_case_control_data_give_risks_only_with_a_prevalence():
    exposed, unexposed = (40_000, 60_000), (60_000, 140_000)
    fit = lk.compare(exposed, unexposed, case_control=True)
    assert list(fit.parameters) == [OR]
    assert "risk" not in str(fit).split("Priors")[0].lower()
    with pytest.raises(lk.OptionError, match="`prevalence`"):
        lk.compare(exposed, unexposed, case_control=True, threshold="rd:0.1")
    for prior in (None, "normal(0, 2.5)"):
        fit = lk.compare(exposed, unexposed, case_control=True, prevalence=0.01, prior_effect=prior)
        risks = fit["risk_treatment"].median, fit["risk_control"].median
        assert risks == pytest.approx((0.0198020, 0.00751880), rel=1e-4)
        assert fit[OR].median == pytest.approx(8 / 3, rel=1e-4)
