"""The regression on the true control risk."""

import numpy as np
import pytest
from meta.reviews import TWO_STUDIES, UNEVEN, WITH_ZEROS, codes, example, meta_of, table
from scipy import special, stats

import likelier as lk
from likelier.core.errors import OptionError, PriorError
from likelier.inference.control_risk_regression import ArmPairs
from likelier.inference.likelihood import Binomials

# Means and their Monte Carlo errors, from 300,000 iterations of JAGS 4.3.1 on the model in
# benchmarks/publication_bias.py.
JAGS = {
    "lidocaine": {
        "slope": (-0.3192, 0.0039),
        "residual_tau": (0.1961, 0.0006),
        "log_odds_ratio": (0.5760, 0.0034),
        "control_sd": (0.2927, 0.0043),
    },
    "catheters": {
        "slope": (-0.3240, 0.0018),
        "residual_tau": (0.5752, 0.0016),
        "log_odds_ratio": (-1.2347, 0.0020),
        "control_sd": (1.0305, 0.0012),
    },
}


def found_in(fit):
    return fit.to_dict()["control_risk_regression"]


@pytest.mark.parametrize("name", JAGS)
def test_the_posterior_matches_jags(name):
    found = found_in(example(name, control_risk_regression=True))
    assert found["numerical_error"] < 0.004
    for key, (mean, error) in JAGS[name].items():
        own = found["parameters"][key]
        # An error of e in probabilities moves a mean by about 2.5 e sds.
        own_error = 2.5 * found["numerical_error"] * own["sd"]
        assert own["mean"] == pytest.approx(mean, abs=4 * np.hypot(error, own_error))


def test_each_studys_integral_matches_a_dense_grid():
    treated, n1, control, n0 = np.array([*UNEVEN, *WITH_ZEROS, (30, 30, 25, 28)], float).T
    arms = Binomials(treated, n1), Binomials(control, n0)
    tau, sd, mean, slope, effect = values = np.array([0.6, 1.5, -2.0, -0.4, -0.5])
    x = np.linspace(-12, 8, 801)[:, None]
    step = x[1] - x[0]
    density = stats.norm.pdf(x, mean, sd) * stats.norm.pdf(
        x.T, x + effect + slope * (x - mean), tau
    )
    in_treated, in_control = (stats.binom.pmf(a.events, a.n, special.expit(x)) for a in arms)
    exact = np.log((in_control * (density @ in_treated)).sum(axis=0) * step**2)
    found = ArmPairs(*arms, np.full(n0.size, 18)).log_marginals(values[:, None], 18)[0]
    assert found + sum(arm.log_coefficient() for arm in arms) == pytest.approx(exact, abs=1e-5)


def test_regression_to_the_mean_fools_the_observed_risk_and_not_the_true_one():
    rng = np.random.default_rng(1)
    n, x = rng.integers(25, 200, 200), rng.normal(-1.7, 0.45, 200)
    treated, control = rng.binomial(n, special.expit([x - 0.4, x]))
    data = table(
        np.column_stack([treated, n, control, n]), x=special.logit((control + 0.5) / (n + 1))
    )
    fit = lk.meta(data, covariates=["x"], control_risk_regression=True)
    naive, proper = fit["slope[x]"], fit["control_risk_slope"]
    assert naive.mean < -4 * naive.sd
    assert abs(proper.mean) < 3 * proper.sd
    assert not found_in(fit)["slope_mostly_prior"]


def test_the_effect_is_given_at_a_stated_risk_on_every_measure():
    fit = example("bcg", control_risk_regression=True, baseline_risk=0.4, measure="rr")
    *usual, stated = found_in(fit)["effects"]
    assert len(usual) == 3 and stated["control_risk"] == 0.4
    treated = special.expit(special.logit(0.4) + np.log(stated["odds_ratio"]["median"]))
    assert stated["risk_ratio"]["median"] == pytest.approx(treated / 0.4, rel=1e-4)
    assert stated["risk_difference"]["median"] == pytest.approx(treated - 0.4, rel=1e-4)
    assert usual[0]["odds_ratio"]["median"] > usual[2]["odds_ratio"]["median"]
    assert "extrapolated-risk" in codes(fit)
    assert "control-risk" in [chart.name for chart in fit.charts()]


def test_counting_the_other_outcome_leaves_the_slope_alone():
    flipped = [(n1 - treated, n1, n0 - control, n0) for treated, n1, control, n0 in UNEVEN]
    first, second = (
        meta_of(rows, control_risk_regression=True)["control_risk_slope"]
        for rows in (UNEVEN, flipped)
    )
    assert second.cdf(first.median) == pytest.approx(0.5, abs=0.015)


def test_studies_of_one_risk_cannot_tell():
    fit = meta_of([(10 + i % 3, 100, 15, 100) for i in range(12)], control_risk_regression=True)
    assert "slope-mostly-prior" in codes(fit)
    assert "cannot tell" in " ".join(fit.text().split())


def test_a_common_effect_has_no_remaining_heterogeneity():
    fit = meta_of(
        UNEVEN, control_risk_regression=True, model="common", prior_slope="normal(0, 0.01)"
    )
    found = found_in(fit)["parameters"]
    assert "residual_tau" not in found
    assert found["slope"]["sd"] == pytest.approx(0.01, rel=0.02)


def test_what_it_cannot_do_is_said():
    for rows in (TWO_STUDIES, [(0, 10, 0, 10 + i) for i in range(4)]):
        assert "control-risk-not-assessed" in codes(meta_of(rows, control_risk_regression=True))
    with pytest.raises(OptionError, match="each arm's events"):
        example("transplant", control_risk_regression=True)
    with pytest.raises(OptionError, match="does not go with"):
        meta_of(UNEVEN, control_risk_regression=True, case_control=True)
    with pytest.raises(PriorError, match="proper prior"):
        meta_of(UNEVEN, control_risk_regression=True, prior_slope="flat")


def test_an_interval_for_the_slope_is_about_the_slope_and_not_a_ratio():
    prior = "95% between 0.49 and 0.51"
    fit = example("lidocaine", control_risk_regression=True, prior_slope=prior)
    slope = fit.to_dict()["control_risk_regression"]["parameters"]["slope"]
    assert (slope["lower"], slope["upper"]) == pytest.approx((0.49, 0.51), abs=0.001)
