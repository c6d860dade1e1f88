"""Subgroups, regression, influence, other scales and the prior from single arms."""

import numpy as np
from meta.reviews import UNEVEN, example, meta_of, table
from pytest import approx
from scipy import stats

import likelier as lk
from likelier.analyses.questions.mixture_fits import effective_sample_size

Y = np.array([-0.9, -0.4, -1.3, -0.6, -0.8, 0.1, -0.2, 0.3])
SE = np.array([0.2, 0.3, 0.5, 0.1, 0.2, 0.25, 0.15, 0.4])
DOSE = np.array([30.0, 20, 45, 22, 31, 5, 12, 2])
SETTING = ["ward"] * 5 + ["clinic"] * 3
ESTIMATES = {"logOR": Y, "se": SE, "dose": DOSE, "setting": SETTING}
LINEAR = {"yi": Y, "sei": SE, "dose": DOSE, "setting": SETTING}


def limits(entry):
    return [entry["odds_ratio"][key] for key in ("lower", "median", "upper")]


def test_leaving_one_out_is_a_fresh_fit_of_the_rest():
    found = meta_of(UNEVEN, leave_one_out=True).to_dict()["leave_one_out"]
    for left, entry in zip(range(5), found, strict=True):
        fresh = meta_of(UNEVEN[:left] + UNEVEN[left + 1 :])
        assert limits(entry) == approx(fresh["odds_ratio"].estimate(), rel=2e-4)
        assert entry["tau"] == approx(fresh["tau"].median, rel=2e-4)


def test_a_cumulative_analysis_is_a_fresh_fit_of_the_earlier_studies():
    years = [2003, 1999, 2010, 2001, 1990]
    fit = lk.meta(table(UNEVEN, study=list("ABCDE"), year=years), cumulative_by="year")
    found = fit.to_dict()["cumulative"]
    assert [entry["study"] for entry in found] == list("EBDAC")
    for count, entry in enumerate(found, start=1):
        fresh = meta_of([UNEVEN[i] for i in np.argsort(years)[:count]])
        assert limits(entry) == approx(fresh["odds_ratio"].estimate(), rel=2e-4)
    assert "slope[year]" not in fit


def test_subgroups_differ_as_their_closed_forms_do():
    fit = lk.meta(LINEAR, subgroup="setting", model="common", prior_effect="flat")
    weights = SE**-2
    ward, clinic = (np.average(Y[part], weights=weights[part]) for part in (slice(5), slice(5, 8)))
    exact = stats.norm(clinic - ward, np.sqrt(1 / weights[:5].sum() + 1 / weights[5:].sum()))
    assert fit["effect[ward]"].median == approx(ward, abs=1e-6)
    difference = fit["subgroup_difference[clinic vs ward]"]
    assert difference.interval() == approx(exact.interval(0.95), abs=2e-4)
    assert fit.log_evidence is None


def test_regression_with_a_known_tau_is_weighted_least_squares():
    fit = lk.meta(
        ESTIMATES, covariates="dose,setting", prior_tau="point(0.1)", prior_slope="normal(0, 1)"
    )
    design = np.column_stack([DOSE, np.array(SETTING) == "ward"])
    design = np.column_stack([np.ones(8), design - design.mean(axis=0)])
    variances, prior = SE**2 + 0.01, np.diag([6.25, 1, 1])
    covariance = np.linalg.inv(design.T / variances @ design + np.linalg.inv(prior))
    means, sds = covariance @ (design.T / variances) @ Y, np.sqrt(covariance.diagonal())
    for name, mean, sd in zip(
        ("intercept", "slope[dose]", "slope[setting: ward]"), means, sds, strict=True
    ):
        assert fit[name].cdf(mean + sd) == approx(stats.norm.cdf(1), abs=2e-4)
    evidence = stats.multivariate_normal(cov=np.diag(variances) + design @ prior @ design.T)
    assert fit.to_dict()["regression"]["log_evidence"] == approx(evidence.logpdf(Y), abs=1e-4)


def test_regression_of_counts_on_a_group_agrees_with_a_grid():
    """With flat priors and a known τ, the two groups' means are independent."""
    priors = {"prior_tau": "point(0.3)", "prior_effect": "flat"}
    data = table([*UNEVEN, (0, 40, 2, 40), (2, 45, 3, 41)], group=list("aaaaabb"))
    fit = lk.meta(data, covariates="group", subgroup="group", prior_slope="flat", **priors)
    slope, ratio = fit["slope[group: b]"], fit["subgroup_difference[b vs a]"]
    assert slope.cdf(np.log(ratio.estimate())) == approx([0.025, 0.5, 0.975], abs=3e-4)


def test_residual_tau_is_the_mixture_over_weighted_least_squares():
    fit = lk.meta(ESTIMATES, covariates="dose", prior_slope="normal(0, 1)")
    design = np.column_stack([np.ones(8), DOSE - DOSE.mean()])
    shared, taus = design @ np.diag([6.25, 1]) @ design.T, (np.arange(600) + 0.5) / 300
    mass = stats.halfnorm.pdf(taus, 0, 0.5)
    mass *= [stats.multivariate_normal(cov=np.diag(SE**2 + t * t) + shared).pdf(Y) for t in taus]
    assert fit["residual_tau"].cdf(0.1) == approx(mass[:30].sum() / mass.sum(), abs=1e-4)


def test_residual_tau_has_no_mean_where_its_tail_is_too_long():
    flat = dict.fromkeys(("prior_effect", "prior_slope", "prior_tau"), "flat")
    fit = lk.meta({"yi": Y[:4], "sei": SE[:4], "dose": DOSE[:4]}, covariates="dose", **flat)
    assert fit["residual_tau"].mean == np.inf


def test_small_studies_of_magnesium_show_the_larger_effects():
    found = example("magnesium", small_studies=True).to_dict()["small_studies"]
    assert found["slope"]["p_below"] > 0.99
    assert (
        found["odds_ratio_smallest"]["median"] < 0.3 < 0.7 < found["odds_ratio_largest"]["median"]
    )


def test_turners_prior_is_half_the_published_one_for_log_tau_squared():
    fit = meta_of(UNEVEN, prior_tau="turner(mortality, drug-placebo)")
    assert fit.priors["tau"] == lk.LogNormal(-3.95 / 2, 1.34 / 2)


def test_i_squared_is_tau_against_the_typical_variance():
    fit = lk.meta({"yi": Y, "sei": np.full(8, 0.2)})
    tau = np.array(fit["tau"].estimate())
    assert fit["i_squared"].estimate() == approx(tau**2 / (tau**2 + 0.04))


def test_the_prediction_from_single_arms_serves_as_a_control_prior():
    fit = example("spondylitis")
    found = fit.historical_prior()
    risks = fit["risk_new_study"].quantile([0.025, 0.5, 0.975])
    assert found.informative.cdf(risks) == approx([0.025, 0.5, 0.975], abs=3e-3)
    assert found.prior.components[-1] == (approx(0.2), lk.Beta(1, 1))
    assert 2 < found.effective_sample_size < found.informative_sample_size < 513
    text = fit.to_dict()["historical_prior"]["prior"]
    assert lk.parse_prior(text) == found.prior
    with_history = lk.compare((14, 24), (1, 6), prior_control=text)["risk_control"]
    assert with_history.sd < 0.7 * lk.compare((14, 24), (1, 6))["risk_control"].sd


def test_effective_sample_size_grows_on_average_by_one_a_patient():
    prior = lk.BetaMixture((0.7, 0.3), (lk.Beta(12, 30), lk.Beta(2, 2)))
    expected = 0.0
    for events in range(6):
        chances = [w * stats.betabinom.pmf(events, 5, b.a, b.b) for w, b in prior.components]
        betas = [lk.Beta(b.a + events, b.b + 5 - events) for b in prior.betas]
        expected += sum(chances) * effective_sample_size(
            lk.BetaMixture(np.divide(chances, sum(chances)), betas)
        )
    assert expected == approx(effective_sample_size(prior) + 5, abs=1e-3)
    assert effective_sample_size(lk.BetaMixture((1.0,), (lk.Beta(3, 9),))) == approx(12)


def test_sensitivity_of_single_arms_is_a_fresh_fit_under_each_prior():
    rows = example("spondylitis", sensitivity=True).to_dict()["sensitivity"]
    assert len(rows) == 4
    for row in rows:
        fresh = example("spondylitis", prior_risk=row["prior_risk"], prior_tau=row["prior_tau"])
        assert fresh["risk_new_study"].cdf(row["risk_new_study"]["upper"]) == approx(
            0.975, abs=1e-4
        )


def test_single_arms_take_a_threshold_on_the_risk():
    fit = example("spondylitis", threshold="risk:0.3", rope="risk:0.2,0.3")
    found = fit.to_dict()
    above = {entry["parameter"]: entry["p_above"] for entry in found["thresholds"]}
    assert above == approx({name: fit[name].prob_above(0.3) for name in ("risk", "risk_new_study")})
    assert found["rope"]["risk"]["p_above"] == approx(above["risk"])


def test_hierarchical_sensitivity_is_a_fresh_fit_under_each_prior():
    rows = meta_of(UNEVEN, model="hierarchical", sensitivity=True).to_dict()["sensitivity"]
    assert len(rows) == 4
    for row in rows[1:]:
        priors = {key: row[key] for key in ("prior_risk", "prior_sigma")}
        fresh = meta_of(UNEVEN, model="hierarchical", **priors)["odds_ratio"]
        assert row["odds_ratio"]["p_above"] == approx(fresh.prob_above(1), abs=1e-4)


def test_a_pooled_sensitivity_analysis_keeps_the_prior_on_the_control_arm():
    asked = {"prior_control": "beta(300, 700)", "sensitivity": True}
    pooled = meta_of([(6, 10, 1, 3), (8, 14, 0, 3)], model="pooled", **asked).to_dict()
    assert pooled["sensitivity"] == lk.compare((14, 24), (1, 6), **asked).to_dict()["sensitivity"]
