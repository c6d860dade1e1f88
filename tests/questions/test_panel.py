"""The user's own priors, in each analysis, against dense grids that share no code with it."""

import pickle

import numpy as np
import pandas as pd
import pytest
from pytest import approx
from scipy import special, stats
from trial.closed_form import risks

import likelier as lk

NAMES = {"or": "odds_ratio", "rr": "risk_ratio", "rd": "risk_difference"}
LINKS = {"or": special.logit, "rr": np.log, "rd": lambda risk: risk}
LEVELS = np.array([0.025, 0.5, 0.975])
# Each prior's text and its distribution function. The last is five errors from the data.
PRIORS = {
    "or:normal(0.2, 0.3)": stats.norm(0.2, 0.3).cdf,
    "rr:normal(0, 0.15)": stats.norm(0, 0.15).cdf,
    "rd:normal(0, 0.04)": stats.norm(0, 0.04).cdf,
    "rr:t(3, 0, 0.1)": stats.t(3, 0, 0.1).cdf,
    "or:normal(0, 1)[-inf, -0.5]": stats.truncnorm(-np.inf, -0.5).cdf,
    "rr:0.9*normal(0.2, 0.08) + 0.1*normal(0, 1)": lambda x: (
        0.9 * stats.norm.cdf(x, 0.2, 0.08) + 0.1 * stats.norm.cdf(x)
    ),
    "rd:normal(0.2, 0.03)": stats.norm(0.2, 0.03).cdf,
}
UNDER = [f"Row {k}={text}" for k, text in enumerate(PRIORS)]
TRIAL = pd.DataFrame(
    {"arm": [1, 1, 1, 0, 0, 0], "x": [0, 1, 2] * 2, "y": [3, 8, 12, 8, 11, 27]}
    | {"n": [35, 30, 25, 30, 25, 35]}
)
LOGISTIC = {"arm": "arm", "prior_intercept": "normal(0, 2)", "prior_slope": "normal(0, 1)"}
EDGES = np.linspace(-4, 3, 1401)
MIDDLES = (EDGES[1:] + EDGES[:-1]) / 2


def below(mass, values, at):
    """The probability below each of `at`. Values rise along the last axis, between its cells."""
    totals = np.cumsum(np.pad(mass, [(0, 0), (1, 0)]), axis=1) / mass.sum()
    return sum(np.interp(at, row, total) for row, total in zip(values, totals, strict=True))


def limits(row, key):
    found = row[NAMES[key]]
    natural = np.array([found["lower"], found["median"], found["upper"]])
    return natural if key == "rd" else np.log(natural)


def contrast(key, treated, control):
    return LINKS[key](treated) - LINKS[key](control)


def test_each_row_of_one_trial_matches_a_grid():
    fit = lk.compare("23/90", "46/90", under=UNDER, threshold="rd:-0.1", measure="rr")
    m = np.linspace(-1.8, 0.8, 131)[:, None]
    treated, control = risks("or", m, MIDDLES)
    likelihood = stats.binom.pmf(23, 90, treated) * stats.binom.pmf(46, 90, control)
    effects = {key: contrast(key, *risks("or", m, EDGES)) for key in NAMES}
    for row, (text, cdf) in zip(fit.to_dict()["sensitivity"][1:], PRIORS.items(), strict=True):
        mass = likelihood * stats.norm.pdf(m, 0, 10) * np.diff(cdf(effects[text[:2]]))
        for key in {"rr", text[:2]}:
            assert below(mass, effects[key], limits(row, key)) == approx(LEVELS, abs=5e-4)
        expected = below(mass, effects["rd"], -0.1)
        assert row["thresholds"][0]["p_below"] == approx(expected, abs=5e-4)


def regression_grid(measure):
    """Likelihood times the other priors in each cell of the slope, and the effects at its edges."""
    a, b = (
        x.reshape(-1, 1) for x in np.meshgrid(np.linspace(-1.6, 0.5, 15), np.linspace(0, 2, 15))
    )
    centred = np.arange(3) - np.average(TRIAL.x, weights=TRIAL.n)
    shares = TRIAL.groupby("x").n.sum() / TRIAL.n.sum()
    edges = EDGES[::2]
    likelihood, averaged = stats.norm.pdf(a, 0, 2) * stats.norm.pdf(b), 0
    for x in range(3):  # the arms are equal, so the intercept lies midway between them
        arms = risks(measure, a + b * centred[x], EDGES[1::2])
        for risk, (y, n) in zip(arms, TRIAL[["y", "n"]][x == TRIAL.x].to_numpy(), strict=True):
            likelihood = likelihood * risk**y * (1 - risk) ** (n - y)
        averaged = averaged + shares[x] * np.array(risks(measure, a + b * centred[x], edges))
    effects = {key: contrast(key, *averaged) for key in NAMES}
    return likelihood, effects | {measure: edges + 0 * a}


def assert_sampled(found, expected):
    """Within four errors of the 9,000 effective draws that each row should have."""
    assert np.all(np.abs(found - expected) < 4 * np.sqrt(expected * (1 - expected) / 9000) + 2e-4)


@pytest.mark.parametrize("measure", ["or", "rr"])
def test_each_row_of_a_regression_matches_a_grid(measure):
    fit = lk.logistic(
        "prop(y, n) ~ arm + x",
        TRIAL,
        **LOGISTIC,
        measure=measure,
        under=UNDER,
        event_is="bad",
        threshold="benefit:rd:0.1",
    )
    likelihood, effects = regression_grid(measure)
    for row, (text, cdf) in zip(fit.to_dict()["sensitivity"][1:], PRIORS.items(), strict=True):
        mass = likelihood * np.diff(cdf(effects[text[:2]]))
        for key in {measure, text[:2]}:
            assert_sampled(below(mass, effects[key], limits(row, key)), LEVELS)
        assert_sampled(row["thresholds"][0]["p_benefit"], below(mass, effects["rd"], -0.1))


@pytest.mark.parametrize("measure", ["or", "rr"])
def test_a_mixture_as_a_slopes_own_prior_matches_a_grid(measure):
    text, cdf = list(PRIORS.items())[5]
    priors = LOGISTIC | {"prior_slope": ["normal(0, 1)", f"arm={text[3:]}"]}
    fit = lk.logistic("prop(y, n) ~ arm + x", TRIAL, **priors, measure=measure)
    likelihood, effects = regression_grid(measure)
    mass = likelihood * np.diff(cdf(effects[measure]))
    assert_sampled(below(mass, effects[measure], fit["arm"].estimate()), LEVELS)
    assert_sampled(below(mass, effects["rd"], fit["risk_difference"].estimate()), LEVELS)
    log_cell = np.log(0.15 * 2 / 14) + np.log(special.comb(TRIAL.n, TRIAL.y)).sum()
    assert fit.log_evidence == approx(np.log(mass.sum()) + log_cell, abs=0.02)


@pytest.mark.parametrize(
    ("events", "n", "measure", "text"),
    [
        ((44, 20), 45, "or", "rr:normal(0, 0.1)"),  # the prior drags the intercept with it
        ((29, 27), 30, "or", "rd:normal(0, 0.02)"),  # the slope has a long tail
        ((1, 8), 30, "or", "or:normal(0, 10)"),  # which the fit's own draws hardly reach
        ((199, 198), 200, "rr", "or:normal(0, 10)"),  # risks are close to 1
        ((0, 6), 30, "rr", "rr:normal(0, 10)[-inf, 0]"),
    ],
)
def test_without_covariates_an_awkward_row_is_that_of_compare(
    events, n, measure, text, monkeypatch
):
    monkeypatch.setattr("likelier.analyses.logistic.reweighting._MOST_FITS", 8)
    data = {"y": events, "n": [n, n], "arm": [1, 0]}
    fits = (
        lk.logistic("prop(y, n) ~ arm", data, arm="arm", measure=measure, under=text),
        lk.compare(*((each, n) for each in events), under=text),
    )
    found, exact = (fit.under["Prior 1"][text[:2]] for fit in fits)
    assert_sampled(exact.cdf(found.quantile(LEVELS)), LEVELS)


def test_a_regression_with_an_empty_arm_refuses_a_prior_on_another_measure():
    data = {"y": [0, 6], "n": [30, 30], "arm": [1, 0]}
    with pytest.raises(lk.PriorError, match=r'nobody or everybody.*measure="rr"'):
        lk.logistic("prop(y, n) ~ arm", data, arm="arm", under="rr:cauchy(0, 0.2)")


def test_a_threshold_of_benefit_has_its_side_in_a_regressions_table():
    asked = {"event_is": "bad", "threshold": "benefit:rd:0.1", "under": "normal(0, 1)"}
    fit = lk.logistic("prop(y, n) ~ arm + x", TRIAL, arm="arm", **asked)
    (table,) = (each for each in fit.tables() if each.title == "Sensitivity to the prior")
    assert table.rows[0][5] == f"{fit['risk_difference'].prob_below(-0.1):.1%}"


def test_each_row_of_a_review_matches_a_grid():
    y, se = np.array([-0.9, -0.2, -0.6, 0.1]), np.array([0.3, 0.2, 0.45, 0.35])
    chosen = {text[3:]: cdf for text, cdf in PRIORS.items() if text[:2] != "rd"}
    fit = lk.meta({"yi": y, "sei": se}, estimate_is="log-rr", under=list(chosen))
    tau = np.arange(0.005, 3, 0.01)[:, None]
    likelihood = np.prod(stats.norm.pdf(y, MIDDLES[:, None], np.hypot(se, tau[..., None])), axis=2)
    for row, cdf in zip(fit.to_dict()["sensitivity"][1:], chosen.values(), strict=True):
        mass = likelihood * stats.norm.pdf(tau, 0, 0.5) * np.diff(cdf(EDGES))
        assert below(mass, EDGES + 0 * tau, limits(row, "rr")) == approx(LEVELS, abs=5e-4)


def test_a_row_on_another_measure_is_the_review_on_that_measure():
    texts = ["rr:0.7*normal(0, 0.1) + 0.3*normal(0.5, 1)", "rd:normal(0, 0.01)"]
    fit = lk.meta("examples/lidocaine.csv", under=texts)
    for row, text in zip(fit.to_dict()["sensitivity"][1:], texts, strict=True):
        alone = lk.meta("examples/lidocaine.csv", prior_effect=text)[NAMES[text[:2]]]
        assert fit.under[row["name"]][text[:2]].median == approx(alone.median, rel=1e-4)
        assert row[NAMES[text[:2]]]["upper"] == approx(alone.interval()[1], rel=1e-4)


def test_a_normal_prior_is_worth_the_trial_whose_estimate_has_its_variance():
    under = ["or:normal(0, 0.2)", "rr:normal(1, 0.2)", "rd:normal(0, 0.05)", "flat"]
    rows = lk.compare("10/98", "24/98", under=under).to_dict()["sensitivity"][1:]
    p = 0.25
    expected = [4 / (p * (1 - p)) / 0.04, 4 * (1 - p) / p / 0.04, 4 * p * (1 - p) / 0.0025, 0]
    assert [row["prior_patients"] for row in rows] == approx(expected, rel=1e-3)
    assert list(rows[1]["prior_expects"].values()) == approx(np.exp([0.608, 1, 1.392]), rel=1e-4)


def test_a_mixture_is_worth_its_fisher_information():
    fit = lk.compare("10/98", "24/98", under="0.8*normal(-0.3, 0.1) + 0.2*normal(0, 1)")
    x = np.linspace(-7, 7, 20001)
    density = 0.8 * stats.norm.pdf(x, -0.3, 0.1) + 0.2 * stats.norm.pdf(x)
    information = np.trapezoid(np.gradient(density, x) ** 2 / density, x)
    worth = fit.to_dict()["sensitivity"][1]["prior_patients"]
    assert worth == approx(information * 4 / (0.25 * 0.75), rel=0.01)


def test_the_figures_show_the_tables_own_numbers():
    fit = lk.compare("23/90", "46/90", under=UNDER[:2], event_is="bad", threshold="rr:0.8")
    charts = {chart.name: chart for chart in pickle.loads(pickle.dumps(fit)).charts()}
    curves = charts["benefit"].panels[0].layers
    for curve, row in zip(curves, fit.to_dict()["sensitivity"], strict=False):
        assert np.interp(0.8, curve.x, curve.y) == approx(row["thresholds"][0]["p_below"], abs=2e-3)
    for panel in charts["triplot"].panels:
        x = np.linspace(0.6, 0.9, 5)
        prior, posterior, data = (np.interp(x, c.x, c.x * c.density) for c in panel.curves)
        assert np.ptp(np.log(prior * data / posterior)) < 0.03  # Bayes's rule


def test_a_regression_draws_its_posterior():
    fit = lk.logistic("prop(y, n) ~ arm + x", TRIAL, arm="arm")
    ratio, difference, _ = {chart.name: chart for chart in fit.charts()}["posterior"].panels
    for panel, name in ((ratio, "odds_ratio[arm]"), (difference, "risk_difference")):
        (curve,) = panel.curves
        mean = np.trapezoid(curve.x * curve.density, curve.x)
        assert mean == approx(fit[name].mean, abs=0.05 * fit[name].sd)


def test_a_prior_on_the_averaged_risk_ratio_far_from_the_data_of_several_sites():
    events, rng = np.array([[9, 8, 9, 9, 8], [2, 1, 2, 1, 0]]), np.random.default_rng(1)
    # Plain importance sampling of the slope and the sites' log odds, with their sd summed out.
    proposal = stats.multivariate_t(
        [1.1, *[0.3] * 5], np.diag([0.2, *[0.1] * 5]) + np.pad(np.full((5, 5), 0.2), (1, 0)), 5
    )
    draws = proposal.rvs(100_000, random_state=rng)
    slope, sites = draws[:, :1], draws[:, 1:]
    arms = special.expit([sites + slope / 2, sites - slope / 2])
    log_ratio = np.subtract(*np.log(arms.mean(axis=2)))
    jacobian = ((arms * (1 - arms)).sum(axis=2) / arms.sum(axis=2)).mean(axis=0)
    prior = sum(
        stats.multivariate_normal(np.zeros(5), 1 + sd**2 * np.eye(5)).pdf(sites)
        for sd in stats.halfnorm.ppf((np.arange(30) + 0.5) / 30)
    )
    weights = stats.binom.pmf(events[:, None], 9, arms).prod(axis=(0, 2)) * prior * jacobian
    weights *= stats.norm.pdf(log_ratio, 0, 0.1) / proposal.pdf(draws)
    expected = np.average(np.exp(log_ratio), weights=weights)

    found = lk.logistic(
        "prop(events, n) ~ arm + (1|site)",
        {"events": events.ravel(), "n": [9] * 10, "arm": [1] * 5 + [0] * 5, "site": [*"abcde"] * 2},
        arm="arm",
        prior_intercept="normal(0, 1)",
        under="Sceptic=rr:normal(0, 0.1)",
    ).under["Sceptic"]["rr"]
    # Each arm's averaged risk moves too, and the row still gets its 10,000 effective draws.
    error = found.sd * np.sqrt(1 / 10_000 + weights @ weights / weights.sum() ** 2)
    assert found.mean == approx(expected, abs=4 * error)


def test_the_priors_are_written_so_that_they_can_be_typed_again():
    text = str(lk.compare("23/90", "46/90", under=["A=rr:95% between 0.8 and 1.25", UNDER[2]]))
    for written in ("RR 1.00 (0.80 to 1.25)", "normal(0, 0.1139)\n", "normal(0, 0.04)\n"):
        assert written in text


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"under": ["A=normal(0, 1)", "a=normal(0, 2)"]}, "rename one"),
        ({"under": "Sceptic=normal(0)"}, "in the row 'Sceptic'"),
        ({"under": "rd:normal(-5, 2)"}, "give a proportion"),
        ({"under": "rd:95% between -5 and 5"}, "give a proportion"),
        ({"under": "Sceptic: normal(0, 1)"}, "NAME=PRIOR"),
        ({"under": "point(0)"}, "nothing to estimate"),
        ({"under": "0.5*normal(0, 1) + 0.3*normal(1, 1)"}, "sum to 1"),
        ({"under": "rr:normal(0, 1)", "case_control": True}, "cannot take a prior on the risk"),
        ({"under": ["normal(0, 1)"] * 31}, "at most 30"),
    ],
)
def test_refusals(options, message):
    with pytest.raises(lk.LikelierError, match=message):
        lk.compare("23/90", "46/90", **options)
