import json
import math
import pickle
import subprocess
import sys
import tracemalloc
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from click.testing import CliRunner
from scipy import stats
from scipy.special import expit, log_expit, logsumexp
from statsmodels.discrete.discrete_model import Logit

import likelier as lk
from likelier.interfaces.cli.main import likelier

EXAMPLES = Path(__file__).parents[2] / "examples"
BIRTHS = pd.read_csv(EXAMPLES / "birthwt.csv")
TRIAL = {"drug": ["placebo", "aspirin"], "y": [12, 5], "n": [40, 35]}
GRID = np.linspace(-6, 6, 401)


def grid_mass(x, y, n, intercept_prior, slope_prior):
    """Prior times likelihood over a grid of (intercept at the mean of x, slope), as cell masses."""
    eta = GRID[:, None, None] + GRID[None, :, None] * (x - np.average(x, weights=n))
    log_likelihood = log_expit(eta) @ y + log_expit(-eta) @ (n - y)
    prior = np.outer(intercept_prior.pdf(GRID), slope_prior.pdf(GRID))
    return np.exp(log_likelihood) * prior * (GRID[1] - GRID[0]) ** 2


def log_evidence_without_slope(y, n, intercept_prior):
    log_likelihood = log_expit(GRID) * y.sum() + log_expit(-GRID) * (n - y).sum()
    return logsumexp(log_likelihood + intercept_prior.logpdf(GRID)) + math.log(GRID[1] - GRID[0])


@pytest.mark.parametrize(
    ("given", "prior"),
    [
        ("normal(1, 0.3)", stats.norm(1, 0.3)),
        ("x=t(3, 0, 0.5)", stats.t(3, 0, 0.5)),
        (["flat", "x = cauchy(0, 0.2)"], stats.cauchy(0, 0.2)),
        ({"x": lk.Normal(0, 0.1)}, stats.norm(0, 0.1)),
    ],
)
def test_slope_priors_are_in_the_units_of_the_data(given, prior):
    x, y, n = np.array([0.0, 2, 5]), np.array([3, 6, 12]), np.array([15, 15, 15])
    fit = lk.logistic("prop(y, n) ~ x", {"x": x, "y": y, "n": n}, prior_slope=given)
    mass = grid_mass(x, y, n, stats.norm(0, 10), prior)
    assert fit["x"].mean == pytest.approx(
        np.average(GRID, weights=mass.sum(axis=0)), abs=0.04 * fit["x"].sd
    )
    choices = sum(math.log(math.comb(15, k)) for k in y)
    assert fit.log_evidence == pytest.approx(math.log(mass.sum()) + choices, abs=0.02)


def test_bayes_factors_match_quadrature_with_the_test_prior_per_sd():
    x, y, n = np.array([0.0, 20, 50]), np.array([4, 6, 10]), np.array([15, 15, 15])
    data, z = {"x": x, "y": y, "n": n}, x / np.repeat(x, n).std(ddof=1)
    mass = grid_mass(z, y, n, stats.norm(0, 10), stats.norm(0, 0.5)).sum(axis=0)
    null = math.exp(log_evidence_without_slope(y, n, stats.norm(0, 10)))

    def bayes_factor(**options):
        fit = lk.logistic("prop(y, n) ~ x", data, test_prior="normal(0, 0.5)", **options)
        return fit.to_dict()["tests"]["x"]["bayes_factor_10"]

    assert bayes_factor() == pytest.approx(mass.sum() / null, rel=0.02)
    higher = mass @ np.heaviside(GRID.round(9), 0.5)
    assert bayes_factor(alternative="higher") == pytest.approx(2 * higher / null, rel=0.02)
    edge = 0.315 * z[1] / x[1]  # between two nodes of the grid
    inside, before = mass[abs(GRID) < 0.315].sum(), 2 * stats.norm.cdf(0.315 / 0.5) - 1
    expected = (mass.sum() - inside) / (1 - before) / (inside / before)
    rope = f"or:{math.exp(-edge)},{math.exp(edge)}"
    assert bayes_factor(rope=rope) == pytest.approx(expected, rel=0.1)


@pytest.mark.parametrize(
    ("y", "n", "limit"),
    [((100, 200), 400, 1.1), ((100, 110), 400, 5), ((100, 110), 400, 1.001), ((3, 0), 10, 50)],
    ids=["far from the range", "deep inside it", "a tiny range", "separated"],
)
def test_a_range_is_tested_even_where_no_draws_fall(y, n, limit):
    edge, intercept = math.log(limit), np.linspace(-8, 4, 601)[:, None]

    def log_mass(low, high):
        step = (high - low) / 600
        slope = low + step * (np.arange(600) + 0.5)
        logits = [intercept - slope / 2, intercept + slope / 2]
        logs = sum(
            k * log_expit(x) + (n - k) * log_expit(-x) for k, x in zip(y, logits, strict=True)
        )
        logs += stats.norm(0, 10).logpdf(intercept) + stats.norm.logpdf(slope)
        return logsumexp(logs) + math.log(step)

    outside = np.logaddexp(log_mass(-edge - 2, -edge), log_mass(edge, edge + 2))
    before = 2 * stats.norm.sf(edge)
    expected = outside - log_mass(-edge, edge) - math.log(before / (1 - before))
    data = {"x": [0, 1], "y": y, "n": [n, n]}
    fit = lk.logistic("prop(y, n) ~ x", data, test=True, rope=f"or:{1 / limit},{limit}")
    test = fit.to_dict()["tests"]["x"]
    error = test["log_bayes_factor_error"]
    assert 0.005 < error < 0.05
    assert math.log(test["bayes_factor_10"]) == pytest.approx(expected, abs=4 * error)
    assert "point-null" not in [note.code for note in fit.notes]


def test_the_error_of_a_side_against_a_range_counts_both_probabilities():
    data = {"x": [0, 1], "y": [100, 107], "n": [400, 400]}
    fit = lk.logistic("prop(y, n) ~ x", data, test=True, rope="or:0.1,1.1", alternative="higher")
    # Half of about 10,000 draws fall on each side, and the log odds of p has variance 1 / (n p q).
    error = fit.to_dict()["tests"]["x"]["log_bayes_factor_error"]
    assert error == pytest.approx(math.sqrt(4 / 10_000), rel=0.1)


def test_the_side_that_the_data_rule_out_is_tested_too():
    data = {"x": [0, 1], "y": [10, 40], "n": [60, 60]}
    fit = lk.logistic("prop(y, n) ~ 0 + x", data, test=True, alternative="lower")
    slope = -(np.arange(2000) + 0.5) / 1000
    likelihood_ratio = (2 * expit(slope)) ** 40 * (2 * expit(-slope)) ** 20
    expected = 2 * stats.norm.pdf(slope) @ likelihood_ratio / 1000
    test = fit.to_dict()["tests"]["x"]
    assert test["bayes_factor_10"] == pytest.approx(
        expected, rel=4 * test["log_bayes_factor_error"]
    )


def test_a_threshold_of_risk_is_given_under_every_prior():
    options = {"arm": "smoke", "threshold": "rd:0.1"}
    rows = lk.logistic("low ~ smoke", BIRTHS, sensitivity=True, **options).to_dict()["sensitivity"]
    for row in rows[1:]:
        again = lk.logistic("low ~ smoke", BIRTHS, prior_slope=row["prior"], **options)
        expected = again["risk_difference"].prob_above(0.1)
        assert row["thresholds"][0]["p_above"] == pytest.approx(expected, abs=0.028)  # 4 errors


def test_a_factor_is_tested_as_one_term_on_the_same_rows():
    fit = lk.logistic("low ~ smoke + C(race)", BIRTHS, test=True)
    tests = fit.to_dict()["tests"]
    free = lk.logistic("low ~ smoke + C(race)", BIRTHS, prior_slope="C(race)=normal(0, 1)")
    expected = free.log_evidence - lk.logistic("low ~ smoke", BIRTHS).log_evidence
    assert list(tests) == ["smoke", "C(race)"]
    assert math.log(tests["C(race)"]["bayes_factor_10"]) == pytest.approx(expected, abs=0.02)


def test_matched_posterior_and_bayes_factor_match_the_discordant_pairs():
    """Of 1:1 pairs, 9 have only the case exposed and 3 only the control."""
    exposed = [1, 0] * 9 + [0, 1] * 3 + [1, 1] * 4 + [1]
    data = {
        "y": [1, 0] * 16 + [1],
        "x": exposed,
        "pair": np.arange(33) // 2,
        "age": np.arange(33) // 2,
    }
    fit = lk.logistic("y ~ x + age", data, matched="pair", test=True)
    likelihood = expit(GRID) ** 9 * expit(-GRID) ** 3
    mean = np.average(GRID, weights=likelihood * stats.norm(0, 2.5).pdf(GRID))
    assert fit["x"].mean == pytest.approx(mean, abs=0.04 * fit["x"].sd)
    expected = np.trapezoid(likelihood * stats.norm.pdf(GRID), GRID) * 2**12
    assert fit.to_dict()["tests"]["x"]["bayes_factor_10"] == pytest.approx(expected, rel=0.02)
    assert list(fit.parameters) == ["x", "odds_ratio[x]"]
    assert {"constant-predictor", "uninformative-sets"} <= {note.code for note in fit.notes}
    assert len(fit.loo().pointwise) == 16


def test_averaged_risks_of_two_arms_are_their_beta_posteriors():
    flat = {"prior_slope": "flat", "prior_intercept": "flat"}
    fit = lk.logistic("prop(y, n) ~ drug", TRIAL, arm="drug", control="placebo", **flat)
    assert "odds_ratio[drug[aspirin]]" in fit
    treated, control = stats.beta(5, 30), stats.beta(12, 28)
    for name, mean in [
        ("risk_treatment", treated.mean()),
        ("risk_difference", treated.mean() - control.mean()),
        ("risk_ratio", treated.mean() * 39 / 11),
    ]:
        assert fit[name].mean == pytest.approx(mean, abs=4 * fit[name].diagnostics["mcse"])
    with pytest.raises(lk.DataError, match="`control`"):
        lk.logistic("prop(y, n) ~ drug", TRIAL, arm="drug")


def test_averaged_risks_and_predictions_follow_from_the_draws():
    fit = lk.logistic("low ~ smoke*age", BIRTHS, arm="smoke")

    def risks(p, smoke, ages):
        slope = p["age"] + smoke * p["smoke:age"]
        return expit(p["Intercept"] + smoke * p["smoke"] + np.outer(ages, slope))

    by_hand = fit.derive(lambda p: (risks(p, 1, BIRTHS.age) - risks(p, 0, BIRTHS.age)).mean(axis=0))
    assert fit["risk_difference"].estimate() == pytest.approx(by_hand.estimate())
    one = fit.derive(lambda p: risks(p, 1, [30])[0])
    assert fit.risk(smoke=1, age=30).estimate() == pytest.approx(one.estimate())
    new = pd.DataFrame({"age": [20, 30], "smoke": [0, 1]}, index=["a", "b"])
    row = fit.predict(new).loc["b", ["lower", "median", "upper", "mean"]]
    assert list(row) == pytest.approx([*one.estimate(), one.mean], abs=0.05 * one.sd)


def test_sensitivity_is_the_same_as_refitting_with_the_control_at_one():
    fit = lk.logistic("low ~ smoke + age", BIRTHS, arm="smoke", control=1, planned_odds_ratio=0.66)
    row = next(row for row in fit.to_dict()["sensitivity"] if row["name"] == "optimistic")
    assert row["prior"] == "normal(-0.416, 0.401)"
    flipped = BIRTHS.assign(smoke=1 - BIRTHS.smoke)
    again = lk.logistic("low ~ smoke + age", flipped, prior_slope="smoke=normal(-0.416, 0.401)")
    error = again["odds_ratio[smoke]"].diagnostics["mcse"] * math.sqrt(math.pi)  # of two medians
    assert row["odds_ratio"]["median"] == pytest.approx(
        again["odds_ratio[smoke]"].median, abs=4 * error
    )


def test_rope_is_given_for_every_odds_ratio():
    fit = lk.logistic("low ~ smoke + age", BIRTHS, rope="or:0.9,1.1", method="laplace")
    for name in ("smoke", "age"):
        within = np.diff(stats.norm(fit[name].mean, fit[name].sd).cdf(np.log([0.9, 1.1])))[0]
        found = fit.to_dict()["rope"][f"odds_ratio[{name}]"]
        assert (found["p_within"], found["p_outside"]) == pytest.approx((within, 1 - within))


def test_a_reversal_by_adjustment_is_pointed_out():
    data = {
        "x": [1, 0, 1, 0],
        "study": list("aabb"),
        "y": [40, 6, 60, 200],
        "n": [400, 100, 100, 400],
    }
    fit = lk.logistic("prop(y, n) ~ x + study", data, crude=True, method="asymptotic")
    assert fit.to_dict()["crude"]["odds_ratio[x]"]["median"] == pytest.approx(
        100 * 294 / (400 * 206)
    )
    assert fit["odds_ratio[x]"].median > 1
    assert [n.message for n in fit.notes if "Simpson" in n.message and "of x," in n.message]
    assert not lk.logistic("low ~ smoke + ht", BIRTHS, crude=True).notes


def test_leave_one_out_matches_the_closed_form():
    """With a flat prior on the logit, the other rows predict an event at their own rate."""
    data = {"y": [1, 0], "w": [7, 13]}
    loo = lk.logistic("y ~ 1", data, weights="w", prior_intercept="flat").loo()
    assert loo.pointwise == pytest.approx(np.log([6 / 19, 12 / 19]), abs=0.015)
    assert loo.elpd == pytest.approx(loo.pointwise @ [7, 13])
    assert loo.se == pytest.approx(np.repeat(loo.pointwise, [7, 13]).std(ddof=1) * math.sqrt(20))


def test_calibration_and_leave_one_out_find_a_missing_curve():
    rng = np.random.default_rng(1)
    x = rng.uniform(-2, 2, 600)
    data = {"x": x, "y": rng.random(600) < expit(x**2 + x / 2 - 1.5)}
    straight, curved = (lk.logistic(f"y ~ {f}", data, draws=2000) for f in ("x", "x + I(x^2)"))
    assert straight.calibration().p_value < 0.01 < curved.calibration().p_value
    assert curved.calibration().observed.sum() == data["y"].sum()
    gain, error = curved.loo().difference(straight.loo())
    assert gain > 4 * error


def test_large_data_need_few_passes_and_little_memory():
    rng = np.random.default_rng(2)
    x = rng.standard_normal((150_000, 20))
    frame = pd.DataFrame(x).add_prefix("x").assign(y=rng.random(len(x)) < expit(x[:, 0] - 1))
    tracemalloc.start()
    fit = lk.logistic("y ~ .", frame)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 3 * x.nbytes
    assert (
        fit.computation["exactly_weighted_draws"]
        < 1000
        < 10_000
        < fit.computation["effective_draws"]
    )
    # With this much data the posterior is the normal at the maximum, to about 0.02 sd.
    theirs = Logit(frame.y, np.column_stack([np.ones(len(x)), x])).fit(disp=0)
    ours = fit.summary().iloc[:21]
    assert (np.abs(ours["mean"].to_numpy() - theirs.params) < 0.06 * theirs.bse).all()
    assert ours["sd"].to_numpy() == pytest.approx(theirs.bse.to_numpy(), rel=0.03)


def test_a_fit_survives_pickling_and_draws_its_figures():
    fit = lk.logistic(
        "low ~ ns(age, 2) + C(race) + smoke", BIRTHS, arm="smoke", event_is="bad", crude=True
    )
    copy = pickle.loads(pickle.dumps(fit))
    assert str(copy) == str(fit)
    charts = {chart.name: chart for chart in copy.charts()}
    forest, risk, calibration = charts["odds-ratios"], charts["risk"], charts["calibration"]
    assert forest.rows[-1].estimate.centre == fit["odds_ratio[smoke]"].median
    typical = fit.risk(age=BIRTHS.age.median(), race=3, smoke=0)
    assert risk.panels[1].layers[0].y[2] == pytest.approx(typical.median, abs=0.05 * typical.sd)
    assert len(calibration.panels[0].layers[1].x) == 10


def test_no_direction_is_called_better_until_the_user_says_which():
    text = str(lk.logistic("low ~ smoke + age", BIRTHS, arm="smoke", sensitivity=True, loo=True))
    assert not [word for word in ("better", "worse", "benefit", "harm", "avour") if word in text]


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"prior_slope": "agee=normal(0, 1)"}, "no slope is called agee. There are age, smoke"),
        ({"prior_slope": "uniform(-1, 1)"}, "normal, t or flat"),
        ({"prior_group": "flat"}, "`prior_group` needs a proper prior"),
        ({"method": "mle"}, "`method` must be auto"),
        ({"draws": 0}, "`draws` must be a whole number"),
        ({"arm": "ht"}, "not a predictor"),
        ({"control": 0}, "`arm`"),
        ({"threshold": "rd:0.02"}, "`arm`"),
        ({"prevalence": 0.1}, "`case_control`"),
        ({"versus": "ht ~ age"}, "outcome low"),
        ({"test": True, "prior_intercept": "flat"}, "proper priors"),
    ],
)
def test_bad_options_are_explained(options, message):
    with pytest.raises(lk.OptionError, match=message):
        lk.logistic("low ~ age + smoke", BIRTHS, **options)


def test_the_command_prints_what_the_library_gives():
    path = str(EXAMPLES / "birthwt.csv")
    arguments = ["logistic", "low ~ age + smoke", path, "--prior-slope", "age=normal(0, 0.1)"]
    run = CliRunner().invoke(likelier, [*arguments, "--predict", path, "--seed", "0", "--json"])
    fit = lk.logistic(
        "low ~ age + smoke", path, prior_slope="age=normal(0, 0.1)", predict=path, seed=0
    )
    assert json.loads(run.stdout)["results"] == [fit.to_dict()]
    assert CliRunner().invoke(likelier, ["logistic", "low ~ eval(age)", path]).exit_code == 2


def test_the_usual_fit_needs_no_compiler_and_no_plots():
    code = (
        "import sys, likelier as lk; "
        "data = {'x': [1, 2, 2], 'y': [1, 0, 1]};"
        "[str(lk.logistic(formula, data)) for formula in ('y ~ x', 'y ~ (1|x)')];"
        "print(*{'numba', 'matplotlib', 'scipy.stats', 'scipy.optimize'} & set(sys.modules))"
    )
    assert (
        subprocess.run([sys.executable, "-c", code], capture_output=True, check=True).stdout.strip()
        == b""
    )


def test_predictions_for_patients_stay_out_of_a_report():
    fit = lk.logistic("y ~ x", {"y": [0, 1, 0, 1], "x": [1, 2, 3, 4]}, predict={"x": [2]})
    assert "Predicted risks" in str(fit)
    assert "Predicted risks" not in fit.report()


def test_the_report_of_a_treatment_varies_its_prior_unasked():
    assert "As analysed" in lk.logistic("low ~ smoke", BIRTHS, arm="smoke").report()
    extras = lk.logistic("low ~ smoke*age", BIRTHS, arm="smoke").for_report
    assert [make().title for make in extras] == ["Missing data"]
