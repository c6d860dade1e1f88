"""`logistic --measure rr` against compare, a dense grid and closed forms."""

import numpy as np
import pandas as pd
import pytest
from scipy import stats
from trial.closed_form import assert_mean, risks

import likelier as lk

RR = {"arm": "arm", "measure": "rr"}


@pytest.mark.parametrize("arms", [((27, 295), (52, 107)), ((19, 20), (9, 15)), ((0, 40), (5, 40))])
def test_without_covariates_it_is_compare(arms):
    counts = pd.DataFrame(arms, columns=["y", "n"]).assign(arm=[1, 0])
    fit = lk.logistic("prop(y, n) ~ arm", counts, prior_slope="arm=rr:normal(-0.2, 0.6)", **RR)
    exact = lk.compare(*arms, prior_effect="rr:normal(-0.2, 0.6)")
    assert_mean(fit["risk_ratio[arm]"], exact["risk_ratio"].mean)
    assert_mean(fit["risk_difference"], exact["risk_difference"].mean)
    assert fit["risk_ratio[arm]"].sd == pytest.approx(exact["risk_ratio"].sd, rel=0.06)
    assert abs(fit.log_evidence - exact.log_evidence) < 4 * fit.log_evidence_error
    assert fit.lead == "risk_ratio[arm]"
    assert not [name for name in fit if name.startswith("odds")]


def test_with_a_covariate_it_matches_a_dense_grid():
    counts = pd.DataFrame(
        {"y": [4, 9, 21, 17], "n": [30, 25, 30, 18], "arm": [1, 0, 1, 0], "ill": [0, 0, 1, 1]}
    )
    m, slope, effect = np.meshgrid(*np.linspace([-2, -1, -1.5], [3, 7, 1], 70).T, sparse=True)
    density = stats.norm.pdf(m, 0, 10) * stats.norm.pdf(slope, 0, 2.5)
    density, difference = density * stats.norm.pdf(effect, 0, 2.5), 0
    for y, n, arm, ill in counts.to_numpy():
        both = risks("rr", m + slope * (ill - 48 / 103), effect)
        density = density * stats.binom.pmf(y, n, both[1 - arm])
        difference += n / 103 * (both[0] - both[1])
    fit = lk.logistic("prop(y, n) ~ arm + ill", counts, **RR)
    for name, values in {"arm": effect, "ill": slope, "risk_difference": difference}.items():
        assert_mean(fit[name], (density * values).sum() / density.sum())


def test_the_ratio_holds_for_every_subject_and_their_average(colon):
    fit = lk.logistic("died ~ arm + age + sex + (1|grade)", colon.dropna(), draws=1000, **RR)
    ratio = fit["risk_ratio[arm]"].values
    treated, control = (fit.risk(arm=x, age=30, sex="male", grade="poor").values for x in (1, 0))
    np.testing.assert_allclose(treated / control, ratio, rtol=1e-9)
    np.testing.assert_allclose(fit["risk_ratio"].values, ratio, rtol=1e-5)


def test_maximum_likelihood_gives_each_stratums_own_ratio_and_error(colon):
    colon = colon.dropna()
    fit = lk.logistic("died ~ arm * sex", colon, method="asymptotic", **RR)
    names = {"female": "risk_ratio[arm]", "male": "risk_ratio[arm | sex = male]"}
    for sex, name in names.items():
        rows = colon[colon.sex == sex]
        n, events = rows.groupby("arm").died.agg(["size", lambda x: sum(x == "yes")]).to_numpy().T
        lower, median, _ = fit[name].estimate()
        assert median == pytest.approx((events / n)[1] / (events / n)[0], rel=1e-5)
        error = np.sqrt(np.sum(1 / events - 1 / n))
        assert np.log(median / lower) == pytest.approx(1.959964 * error, rel=1e-4)


def test_a_large_trial_recovers_its_ratio_with_the_right_spread():
    rng, n = np.random.default_rng(3), 6000
    x, arm = rng.standard_normal(n), np.arange(n) % 2
    y = rng.binomial(1, np.where(arm, *risks("rr", 0.5 + x, -0.3)))
    data = {"y": y, "x": x, "arm": arm}
    fit = lk.logistic("y ~ arm + x", data, **RR)
    normal = lk.logistic("y ~ arm + x", data, method="laplace", **RR)["arm"]
    assert fit.computation["exactly_weighted_draws"] < fit.computation["draws"]
    assert abs(fit["arm"].mean + 0.3) < 4 * normal.sd
    assert abs(fit["arm"].mean - normal.mean) < 0.1 * normal.sd
    assert fit["arm"].sd == pytest.approx(normal.sd, rel=0.04)


def test_its_bayes_factor_is_compares():
    counts = {"y": [27, 52], "n": [295, 307], "arm": [1, 0]}
    prior = "rr:normal(0, 0.5)"
    found = lk.logistic("prop(y, n) ~ arm", counts, test_prior=prior, **RR).to_dict()["tests"]
    exact = lk.compare("27/295", "52/307", test_prior=prior).to_dict()["test"]
    assert found["arm"]["bayes_factor_10"] == pytest.approx(exact["bayes_factor_10"], rel=0.02)


def test_an_arm_in_which_all_have_the_event_is_not_called_unlimited():
    fit = lk.logistic("prop(y, n) ~ arm", {"y": [30, 12], "n": [30, 30], "arm": [1, 0]}, **RR)
    assert ["still limit the risk ratio" in note.message for note in fit.notes].count(True) == 1


@pytest.mark.parametrize(
    ("formula", "options", "message"),
    [
        ("died ~ grade", {"arm": "grade", "control": "well", "treatment": "poor"}, "two arms"),
        ("died ~ 0 + sex + arm", {}, "intercept"),
        ("died ~ arm + (1 + arm|grade)", {}, 'subgroup="grade"'),
        ("died ~ arm", {"case_control": True}, "case_control"),
        ("died ~ arm", {"arm": None}, "arm"),
        ("died ~ arm", {"threshold": "or:0.8"}, "no odds ratio"),
        ("died ~ arm", {"prior_slope": "arm=or:normal(0, 1)"}, "effect is the risk ratio"),
        ("died ~ arm + age", {"prior_slope": "age=rr:normal(0, 1)"}, "prior on the risk ratio"),
    ],
)
def test_refusals(colon, formula, options, message):
    with pytest.raises(lk.OptionError, match=message):
        lk.logistic(formula, colon.dropna(), **RR | options)


def test_the_results_open_with_each_arms_counts_under_its_name(colon):
    named = colon.assign(arm=np.where(colon.arm, "1_chemotherapy", "0_observation"))
    options = {"control": "0_observation", "missing": "drop", "draws": 1000}
    words = lk.logistic("died ~ arm + age", named, **RR, **options).describe()
    counts = "111 of 298 (37.2%) with 1_chemotherapy; 149 of 309 (48.2%) with 0_observation"
    assert f"Events: {counts}." in words.read
    assert words.answer.index("adjusted risk ratio") < words.answer.index("risk difference")


@pytest.mark.parametrize(("events", "is_noted"), [((16, 20), True), ((8, 10), False)])
def test_a_ratio_that_rests_on_a_few_at_very_high_risk_is_noted(events, is_noted):
    table = {"arm": [1, 0, 1, 0], "ill": [0, 0, 1, 1], "n": [200, 200, 20, 20]}
    fit = lk.logistic(
        "prop(y, n) ~ arm + ill",
        {**table, "y": [20, 20, *events]},
        arm="arm",
        measure="rr",
        draws=2000,
    )
    said = [note.message for note in fit.notes if note.code == "high-risks"]
    assert ["the 40 subjects" in each for each in said] == [True] * is_noted
