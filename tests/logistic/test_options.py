"""No option is ignored, and nothing doubtful in the data or the priors passes unsaid."""

import math
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from scipy import integrate, stats
from scipy.special import expit

import likelier as lk

BIRTHS = Path(__file__).parents[2] / "examples" / "birthwt.csv"


@pytest.mark.parametrize(
    ("formula", "options", "idle"),
    [
        ("smoke", {"prior_group": "halfnormal(2)"}, "prior_group"),
        ("0 + smoke", {"prior_intercept": "normal(0, 1)"}, "prior_intercept"),
        ("smoke", {"matched": "age", "prior_intercept": "normal(0, 1)"}, "prior_intercept"),
        ("1", {"prior_slope": "normal(0, 1)"}, "prior_slope"),
        ("smoke", {"burn_in": 100}, "burn_in"),
        ("smoke + (1|age)", {"burn_in": 0}, "burn_in"),
        ("smoke", {"chains": 2, "method": "laplace"}, "chains"),
        ("smoke", {"event_is": "bad"}, "event_is"),
        ("smoke*ui", {"event_is": "bad", "arm": "smoke", "case_control": True}, "event_is"),
        ("smoke", {"versus": "low~smoke"}, "versus"),
        ("smoke", {"prior_slope": "smoke=rr:normal(0, 0.1)"}, "prior_slope"),
        ("smoke", {"test_prior": "rr:normal(0, 0.1)"}, "test_prior"),
    ],
)
def test_an_option_that_cannot_be_honoured_is_refused(formula, options, idle):
    with pytest.raises(lk.OptionError) as refusal:
        lk.logistic(f"low ~ {formula}", BIRTHS, **options)
    assert refusal.value.option == idle


def test_a_threshold_on_no_contrast_of_risks_is_told_which_scales_there_are():
    with pytest.raises(lk.OptionError, match="takes or:, rr: or rd:, not risk:"):
        lk.logistic("low ~ smoke", BIRTHS, arm="smoke", threshold="risk:0.2")


@pytest.mark.parametrize("option", [{"event": 1}, {"non_event": "rest"}, {"blank": "no"}])
def test_options_for_a_column_of_yes_and_no_are_refused_for_counts(option):
    with pytest.raises(lk.OptionError, match="column of yes and no"):
        lk.logistic("prop(y, n) ~ 1", {"y": [3], "n": [9]}, **option)


def test_the_same_options_are_taken_where_they_do_something():
    assert lk.logistic("low ~ smoke", BIRTHS, chains=2, draws=1500).computation["draws"] == 3000
    harm = lk.logistic("low ~ smoke", BIRTHS, event_is="bad", threshold="harm:or:1.5")
    assert harm.to_dict()["thresholds"][0]["p_harm"] == pytest.approx(
        harm["odds_ratio[smoke]"].prob_above(1.5)
    )
    exposure = lk.logistic("low ~ smoke", BIRTHS, arm="smoke", event_is="bad", case_control=True)
    worse = exposure["odds_ratio[smoke]"].prob_above(1)
    assert f"(worse: {worse:.1%})" in exposure.describe().answer


def test_repeated_patients_stop_the_run_unless_the_model_allows_for_them():
    rng = np.random.default_rng(1)
    visits = {"patient_id": np.repeat(np.arange(30), 4), "y": rng.integers(0, 2, 120)}
    visits |= {"x": visits["patient_id"] % 2, "site": visits["patient_id"] // 6}
    with pytest.raises(lk.DataError, match=r"\(1\|patient_id\)"):
        lk.logistic("y ~ x + (1|site)", visits)
    assert lk.logistic("y ~ x + (1|patient_id)", visits).data["groups"] == {"patient_id": 30}
    assert lk.logistic("y ~ x", visits, repeats="independent").data["subjects"] == 120


def test_flags_and_statuses_are_read_as_told():
    arm = [0] * 6 + [1] * 6
    flag = ["Y", None, None, "Y", None, None, "Y", "Y", "Y", "Y", None, None]
    status = [
        ("alive", "lost")[k % 2] if y is None else ("dead", "stroke")[k % 2]
        for k, y in enumerate(flag)
    ]
    data = pd.DataFrame({"arm": arm, "flag": flag, "status": status})
    with pytest.raises(lk.DataError, match='blank="no"'):
        lk.logistic("flag ~ arm", data, event="Y")
    for formula, options in (
        ("flag ~ arm", {"event": "Y", "blank": "no"}),
        ("status ~ arm", {"event": ["dead", "stroke"], "non_event": "rest"}),
    ):
        fit = lk.logistic(formula, data, method="asymptotic", **options)
        assert fit["odds_ratio[arm]"].median == pytest.approx(4 * 4 / (2 * 2))


@pytest.mark.parametrize(
    ("formula", "data", "wider"),
    [
        ("x", {"x": [0, 1], "y": [10, 990], "n": [1000] * 2}, {"prior_slope": "normal(0, 10)"}),
        (
            "(1|x)",
            {"x": range(12), "y": (1e4 * expit(np.linspace(-8, 8, 12))).round(), "n": [1e4] * 12},
            {"prior_group": "halfnormal(5)"},
        ),
    ],
)
def test_a_default_prior_that_the_data_contradict_is_said_first(formula, data, wider):
    data = {name: list(values) for name, values in data.items()}
    fit = lk.logistic(f"prop(y, n) ~ {formula}", data)
    assert str(fit).startswith("WARNING: The data conflict with the default prior")
    assert "weakly informative" not in fit.describe().methods
    assert not [n for n in lk.logistic(f"prop(y, n) ~ {formula}", data, **wider).notes if n.urgent]


def test_a_row_too_influential_for_smoothing_is_left_out_in_earnest():
    y, n = np.array([90, 2, 3]), np.array([100, 10, 10])
    fit = lk.logistic("prop(y, n) ~ 1", {"y": y, "n": n}, prior_intercept="normal(0, 2)")

    def evidence(rows):
        grid = np.linspace(-8, 8, 4001)
        likelihood = stats.binom.pmf(y[rows, None], n[rows, None], expit(grid)).prod(axis=0)
        return integrate.simpson(likelihood * stats.norm.pdf(grid, 0, 2), x=grid)

    loo, expected = fit.loo(), math.log(evidence([0, 1, 2]) / evidence([1, 2]))
    assert not loo.unreliable
    assert loo.pointwise[0] == pytest.approx(
        expected, abs=4 * math.sqrt(2) * fit.log_evidence_error
    )
