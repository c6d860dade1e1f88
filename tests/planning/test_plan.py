"""`plan` as its users meet it: sizes, cutoffs, words, files and mistakes."""

import json
import pickle
from pathlib import Path

import numpy as np
import pytest
from click.testing import CliRunner
from scipy import stats

import likelier as lk
from likelier.interfaces.cli.main import likelier

EXAMPLES = Path(__file__).parents[2] / "examples"
RISKS = {"risk_treatment": 0.2, "risk_control": 0.3}


def command(line):
    return CliRunner().invoke(likelier, ["plan", *line.split()])


def codes(fit):
    return {note.code for note in fit.notes}


@pytest.mark.parametrize(("allocation", "step"), [("1:1", 2), ("2:1", 3), ("1:3", 4)])
def test_the_size_found_reaches_the_target_and_stays_there(allocation, step):
    plan = lk.plan(**RISKS, power=0.9, allocation=allocation)
    before, *onward = (
        lk.plan(**RISKS, patients=plan.patients + step * more, allocation=allocation).power
        for more in range(-1, 11)
    )
    assert before < 0.9 <= min(onward)
    assert onward[0] == plan.power


@pytest.mark.parametrize("power", [0.75, 0.8])
def test_with_rare_events_power_does_not_fall_back_in_a_later_tooth(power):
    options = {"risk_treatment": 0.004, "risk_control": 0.02, "prior_control": "beta(200, 9800)"}
    plan = lk.plan(**options, power=power)
    onward = range(plan.patients, plan.patients + 300, 6)
    assert min(lk.plan(**options, patients=patients).power for patients in onward) >= power
    assert lk.plan(**options, patients=plan.patients - 2).power < power


@pytest.mark.parametrize(
    ("risks", "power", "per_arm"),
    # R 4.2.2: power.prop.test(p1 = 0.2, p2 = 0.3, power = 0.8)$n, and so on.
    [((0.2, 0.3), 0.8, 293.2), ((0.85, 0.8), 0.9, 1211.5), ((0.05, 0.1), 0.8, 434.4)],
)
def test_sizes_are_close_to_those_of_the_usual_test(risks, power, per_arm):
    plan = lk.plan(risk_treatment=risks[0], risk_control=risks[1], power=power)
    assert plan.patients == pytest.approx(2 * per_arm, rel=0.02)


def test_a_large_size_is_close_to_the_normal_approximation():
    z = stats.norm.ppf([0.975, 0.9]).sum()
    per_arm = z**2 * (0.1 * 0.9 + 0.09 * 0.91) / 0.01**2
    plan = lk.plan(risk_treatment=0.09, risk_control=0.1, power=0.9)
    assert plan.patients == pytest.approx(2 * per_arm, rel=0.005)
    assert plan.false_positive_rate == pytest.approx(0.025, abs=2e-4)


def test_non_inferiority_is_judged_at_the_margin():
    plan = lk.plan(risk_treatment=0.1, risk_control=0.1, threshold="rd:0.05", power=0.8)
    assert plan.false_positive_rate == plan.at(0.15, 0.1).p_success
    assert plan.false_positive_rate == pytest.approx(0.025, abs=0.003)
    assert "the risk difference is below 5 points" in " ".join(str(plan).split())


@pytest.mark.parametrize(
    ("event_is", "threshold", "risk_at_margin"),
    [
        ("bad", "harm:rd:0.05", 0.45),
        ("good", "harm:rd:0.05", 0.35),
        ("bad", "benefit:rr:1.25", 0.32),
        ("good", "benefit:rr:1.25", 0.5),
    ],
)
def test_a_margin_of_harm_or_benefit_takes_its_side_from_the_event(
    event_is, threshold, risk_at_margin
):
    plan = lk.plan(patients=400, risk_control=0.4, event_is=event_is, threshold=threshold)
    assert plan.false_positive_rate == pytest.approx(plan.at(risk_at_margin, 0.4).p_success)
    assert plan.design.claim.above == (event_is == "good")


def test_the_size_for_an_assurance():
    options = {"risk_control": 0.3, "design_effect": "normal(-0.5, 0.2)"}
    plan = lk.plan(**options, assurance=0.75)
    assert lk.plan(**options, patients=plan.patients - 2).assurance < 0.75 <= plan.assurance


def test_a_rate_that_is_inflated_only_without_futility_is_said_to_be_so():
    rule = {"looks_at": 10, "futility": 0.75, "interim_success": 1, "success": 0.95}
    simon = lk.plan(threshold="risk:0.1", risk_treatment=0.3, patients=29, **rule)
    assert simon.false_positive_rate == pytest.approx(0.047086, abs=1e-6)
    (note,) = (x for x in simon.notes if x.code == "false-positives-inflated")
    assert "without the stops for futility exceed the 5%" in note.message


def test_repeated_looks_inflate_false_positives_and_alpha_finds_pococks_cutoff():
    options = {"patients": 2000, "looks": 4, "risk_control": 0.4, "event_is": "good"}
    naive, held = lk.plan(**options), lk.plan(**options, alpha=0.025)
    # Five analyses of normal data: 0.142 two-sided, and a nominal level of 0.0158 two-sided.
    assert naive.false_positive_rate == pytest.approx(0.071, abs=0.002)
    assert "false-positives-inflated" in codes(naive)
    assert held.design.success == pytest.approx(1 - 0.0079, abs=3e-4)
    looser = lk.plan(**options, success=held.design.success - 1e-4)
    assert held.false_positive_rate <= 0.025 < looser.false_positive_rate


def test_size_and_cutoff_together_meet_both_even_if_futility_is_overruled():
    plan = lk.plan(**RISKS, power=0.8, alpha=0.025, looks=1, futility=0.6)
    assert plan.power >= 0.8
    assert plan.false_positive_rate < plan.false_positive_rate_without_futility <= 0.025


def test_the_cutoff_comes_down_again_when_a_smaller_trial_allows_it():
    options = {"risk_treatment": 0.15, "risk_control": 0.3, "prior_control": "beta(20, 80)"}
    plan = lk.plan(**options, power=0.8, alpha=0.025)
    assert plan.power >= 0.8
    assert plan.false_positive_rate <= 0.025
    assert lk.plan(**options, patients=plan.patients - 12, alpha=0.025).power < 0.8


def test_futility_is_judged_against_the_cutoff_that_is_found():
    plan = lk.plan(**RISKS, patients=200, looks=1, futility=0.98, alpha=0.001)
    assert plan.design.success > 0.999


@pytest.mark.parametrize(
    ("counts", "verdict"),
    [(("20/150", "50/150"), "success"), (("55/150", "40/150"), "futility")],
)
def test_a_running_trial_is_told_when_it_meets_the_rule_of_its_look(counts, verdict):
    options = {"patients": 600, "event_is": "bad", "looks": 1, "futility": 0.2}
    (note,) = (note for note in lk.plan(*counts, **options).notes if note.urgent)
    assert f"stop for {verdict}" in note.message
    assert "stops-now" not in codes(lk.plan("40/150", "45/150", **options))


def test_looks_that_never_stop_change_nothing():
    plan = lk.plan(**RISKS, patients=500, looks=3, interim_success=1)
    assert plan.power == pytest.approx(lk.plan(**RISKS, patients=500).power, abs=1e-10)
    assert plan.expected_patients == pytest.approx(500)


def test_a_prior_that_wins_alone_and_risks_the_wrong_way_round_are_flagged():
    priors = {"prior_risk": "beta(10, 90)", "prior_control": "beta(40, 60)"}
    assert "prior-dominates" in codes(lk.plan(**RISKS, patients=20, **priors))
    assert "claim-false" in codes(lk.plan(**RISKS, patients=200, event_is="good"))


def test_better_is_said_only_when_the_event_is_known_to_be_good_or_bad():
    assert "better" not in str(lk.plan(**RISKS, patients=200))
    assert "better" in str(lk.plan(**RISKS, patients=200, event_is="bad"))


def test_the_command_prints_the_librarys_numbers():
    result = command("--risk-control 0.3,0.5 --risk-treatment 0.2,0.1 --patients 300 --json")
    (entry,) = json.loads(result.output)["results"]
    assert entry["power"] == lk.plan(**RISKS, patients=300).power
    assert [row["risk_treatment"] for row in entry["by_treatment_risk"]] == [0.3, 0.2, 0.1]
    assert [row["risk_control"] for row in entry["by_control_risk"]] == [0.3, 0.5]


def test_a_plan_pickles_and_reports_its_curves():
    plan = lk.plan(**RISKS, patients=90, looks=1, futility_predictive=0.1)
    assert pickle.loads(pickle.dumps(plan)).to_dict() == plan.to_dict()
    names = [chart.name for chart in plan.charts()]
    assert names == ["power", "false-positives", "sample-size", "boundaries"]
    running = lk.plan("3/20", "7/20", patients=90, event_is="bad")
    assert "predictive probability" in running.report()


@pytest.mark.parametrize(
    "options",
    [
        {"patients": 2, "risk_control": 0.5, "event_is": "bad"},
        {"patients": 4, "risk_control": 0.999, "event_is": "good", "looks": 1, "futility": 0.4},
        {"patients": 40_000, "risk_control": 1e-4, "risk_treatment": 1e-9, "looks": 1},
        {"patients": 50, "risk_control": 0.06, "event_is": "bad", "threshold": "rd:-0.05"},
    ],
)
def test_extreme_designs_are_still_shown(options):
    plan = lk.plan(**options)
    assert "false-positive rate" in " ".join(str(plan).split())
    assert json.loads(plan.to_json())["results"][0]["false_positive_rate"] < 0.2
    assert plan.charts()


BASE = "--risk-control 0.3 --risk-treatment 0.2"


@pytest.mark.parametrize(
    ("line", "complaint"),
    [
        (BASE, "one of --patients, --power"),
        (f"{BASE} --patients 100 --power 0.8", "one of --patients, --power"),
        ("--patients 100 --event-is bad", "--risk-control"),
        ("--patients 100 --risk-control 0.3", "--event-is"),
        ("--patients 100 --risk-control 30 --event-is bad", "30% is 0.3"),
        ("--patients 100 --risk-control nan --event-is bad", "30% is 0.3"),
        ("--power 0.8 --risk-control 0.3 --event-is bad", "--risk-treatment"),
        (f"{BASE} --power 80", "proportion"),
        (f"{BASE} --power 0.8 --event-is good", "no size helps"),
        (f"{BASE} --assurance 0.8", "only with --design-effect"),
        ("--risk-control 0.3 --risk-treatment 0.2999 --power 0.8", "out of reach"),
        (f"{BASE} --patients 1", "at least 2"),
        (f"{BASE} --patients 1000000000", "limited to"),
        (f"{BASE} --patients 100 --allocation 1:0", "--allocation"),
        (f"{BASE} --patients 100 --futility 0.1", "only with --looks"),
        (f"{BASE} --patients 100 --looks 0.7,0.5", "rising shares"),
        (f"{BASE} --patients 100 --looks 1e9", "limited to"),
        (f"{BASE} --patients 4 --looks 5", "adds no patient"),
        ("--risk-control 0.9 --risk-treatment 0.1 --power 0.8 --looks 20", "adds no patient"),
        ("--risk-control 0.1 --design-effect normal(0,1) --patients 200", "--event-is"),
        (f"{BASE} --patients 600 --looks 1 --futility 0.9 --alpha 0.3", "below the cutoff"),
        (f"{BASE} --patients 100 --looks 2 --futility 0.1,0.2,0.3", "each of the 2 looks"),
        (f"{BASE} --patients 100 --looks 1 --futility 0.99", "below the cutoff"),
        (f"{BASE} --patients 400 --looks 1 --interim-success 0.8 --alpha 0.02", "no cutoff"),
        (f"{BASE} --patients 100 --success 0.9 --alpha 0.02", "does not go with --alpha"),
        (f"{BASE} --patients 100 --prior-risk beta(0,0)", "improper"),
        (f"{BASE} --patients 100 --threshold rr:4", "no treatment risk"),
        (f"{BASE} --patients 100 --threshold harm:rd:0.05", "--event-is"),
        (f"{BASE} --patients 100 --design-effect flat", "give a spread"),
        ("3/20 --patients 100 --event-is bad", "both arms"),
        ("3/60 4/20 --patients 100 --event-is bad", "already has 60"),
        ("3/20 4/20 --event-is bad", "final size"),
        (
            "3/20 4/20 --patients 100 --risk-control 0.2 --design-effect normal(0,1)",
            "use --design-treatment",
        ),
    ],
)
def test_mistakes_are_explained(line, complaint):
    result = command(line)
    assert result.exit_code == 2
    assert complaint in result.output


def test_options_of_other_analyses_are_refused():
    with pytest.raises(lk.OptionError, match="no option called rope"):
        lk.plan(**RISKS, patients=100, rope="or:0.9,1.1")


def test_dropout_raises_the_number_to_recruit_and_nothing_else():
    plain, lossy = (lk.plan(**RISKS, patients=630, allocation="2:1", dropout=p) for p in (0, 0.3))
    assert (plain.patients_to_recruit, tuple(lossy.recruits)) == (630, (600, 300))
    assert lossy.power == plain.power
    assert "recruit 652 patients (326 per arm)" in " ".join(
        lk.plan(**RISKS, patients=586, dropout=0.1).text().split()
    )


def test_the_counts_for_success_at_a_look_are_those_at_which_compare_passes_the_cutoff():
    plan = lk.plan(**RISKS, patients=600, looks=1, interim_success=0.995, event_is="bad")
    (rule,) = (table for table in plan.describe().tables if table.title == "The rule in counts")
    for (patients, control, needed), cutoff in zip(rule.rows, (0.995, 0.975), strict=True):
        n, most = int(patients) // 2, int(needed.removeprefix("at most "))
        passes, fails = (
            lk.compare((events, n), (int(control), n))["risk_difference"].prob_below(0)
            for events in (most, most + 1)
        )
        assert passes > cutoff > fails


@pytest.mark.parametrize(
    ("mark", "new_study"), [("", "odds_ratio_new_study"), ("rr:", "risk_ratio_new_study")]
)
def test_assurance_from_earlier_trials_is_power_averaged_over_their_prediction(mark, new_study):
    trials = EXAMPLES / "blockers.csv"
    plan = lk.plan(
        risk_control=0.1, patients=2000, event_is="bad", design_effect=f"{mark}from:{trials}"
    )
    ratios = lk.meta(trials, measure=mark[:2] or "or")[new_study].quantile(
        (np.arange(100) + 0.5) / 100
    )
    risks = 0.1 * ratios / (1 if mark else 0.9 + 0.1 * ratios)
    # The prior follows the prediction to 0.003 in probability, and 100 strata err by about as much.
    assert plan.assurance == pytest.approx(
        np.mean([plan.at(x).p_success for x in risks]), abs=0.006
    )
    assert "prior-from-studies" in codes(plan)


def test_a_prior_from_earlier_controls_is_credited():
    plan = lk.plan(**RISKS, patients=90, prior_control=f"from:{EXAMPLES / 'spondylitis.csv'}")
    assert "prior-from-studies" in codes(plan)


def test_power_without_a_treatment_risk_asks_for_that_first():
    assert "add --risk-treatment" in command("--risk-control 0.3 --power 0.8").stderr
