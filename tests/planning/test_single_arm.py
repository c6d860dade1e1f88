"""Single-arm plans against sums over every sequence of patients, and against Simon's design."""

import itertools

import numpy as np
import pytest
from scipy import special, stats

import likelier as lk

LOOKS, CUTOFFS, PRIOR = (4, 9, 14), (0.99, 0.97, 0.9), (0.6, 1.4)
PATHS = np.array(list(itertools.product((0, 1), repeat=LOOKS[-1]))).cumsum(axis=1)


def posterior(events, n, event_is):
    risk = stats.beta(PRIOR[0] + events, PRIOR[1] + n - events)
    return risk.sf(0.35) if event_is == "good" else risk.cdf(0.35)


def predictive(events, n, event_is):
    more = np.arange(LOOKS[-1] - n + 1)
    chances = stats.betabinom.pmf(more, more[-1], PRIOR[0] + events, PRIOR[1] + n - events)
    return (chances * (posterior(events + more, LOOKS[-1], event_is) > CUTOFFS[-1])).sum(axis=-1)


@pytest.mark.parametrize("event_is", ["good", "bad"])
@pytest.mark.parametrize("rule", ["futility", "futility_predictive"])
def test_looks_agree_with_a_sum_over_every_path(rule, event_is):
    going, ends = np.ones(len(PATHS), bool), []
    for n, cutoff in zip(LOOKS, CUTOFFS, strict=True):
        now = posterior(np.arange(n + 1), n, event_is)
        hope = now if rule == "futility" else predictive(np.arange(n + 1)[:, None], n, event_is)
        wins = going & (now > cutoff)[PATHS[:, n - 1]]
        loses = going & ~wins & ((hope < 0.31) | (n == LOOKS[-1]))[PATHS[:, n - 1]]
        going &= ~wins & ~loses
        ends.append((wins, loses))

    plan = lk.plan(
        threshold="risk:0.35",
        event_is=event_is,
        patients=LOOKS[-1],
        looks_at=LOOKS[:-1],
        interim_success=CUTOFFS[:-1],
        success=CUTOFFS[-1],
        prior_risk=f"beta{PRIOR}",
        design_treatment="beta(3, 5)",
        **{rule: 0.31},
    )
    events, others = PATHS[:, -1], LOOKS[-1] - PATHS[:, -1]
    cases = [(plan.at(risk), risk**events * (1 - risk) ** others) for risk in (0.1, 0.35, 0.6)]
    cases.append((plan.averaged, special.beta(3 + events, 5 + others) / special.beta(3, 5)))
    for found, chances in cases:
        success, futility = (np.array(ends) @ chances).T
        assert min(futility) > 0
        assert found.success == pytest.approx(success, abs=1e-10)
        assert found.futility == pytest.approx(futility, abs=1e-10)
    assert plan.false_positive_rate == plan.at(0.35).p_success


def test_simons_optimal_design_has_its_published_characteristics():
    """Simon (1989), table 1: 3/13 and 12/43, with 20.6 patients expected and 75% stopping early."""
    rule = {"looks_at": 13, "futility": 0.75, "interim_success": 1, "success": 0.93}
    plan = lk.plan(threshold="risk:0.2", risk_treatment=0.4, patients=43, **rule)
    first, last = plan.to_dict()["design"]["looks"]
    assert (first["events_for_futility"], last["events_for_success"]) == (3, 13)
    assert plan.at(0.2).expected_patients == pytest.approx(20.6, abs=0.05)
    assert plan.at(0.2).futility[0] == pytest.approx(0.75, abs=0.005)
    assert plan.false_positive_rate <= 0.05
    assert plan.power >= 0.8


@pytest.mark.parametrize(("to_beat", "risk"), [(0.2, 0.4), (0.02, 0.01), (0.9, 0.95)])
def test_the_size_found_holds_both_errors_by_the_binomial_tails(to_beat, risk):
    plan = lk.plan(threshold=f"risk:{to_beat}", risk_treatment=risk, power=0.8, alpha=0.05)
    needed = plan.to_dict()["design"]["looks"][0]["events_for_success"]
    events = stats.binom(plan.patients, [to_beat, risk])
    alpha, power = events.sf(needed - 1) if risk > to_beat else events.cdf(needed)
    assert (plan.false_positive_rate, plan.power) == pytest.approx((alpha, power), abs=1e-10)
    assert alpha <= 0.05
    assert power >= 0.8


def test_a_running_trial_has_the_beta_binomial_chance_of_success():
    options = {"threshold": "risk:0.35", "event_is": "good", "prior_risk": f"beta{PRIOR}"}
    running = lk.plan("3/6", patients=14, success=0.9, **options)
    assert running.probability_now == pytest.approx(posterior(3, 6, "good"))
    assert running.predictive_probability == pytest.approx(predictive(3, 6, "good"))


def test_the_report_speaks_of_no_control_arm(tmp_path):
    options = {"design_treatment": "beta(4, 6)", "patients": 40, "looks": 2, "futility": 0.3}
    plan = lk.plan(threshold="risk:0.2", report=tmp_path / "plan.html", **options)
    text = (tmp_path / "plan.html").read_text(encoding="utf-8")
    assert "Stopping boundaries" in text
    for words in ("control", "both arms"):
        assert words not in text + str(plan)


@pytest.mark.parametrize(
    ("arguments", "options", "message"),
    [
        ((), {"risk_control": 0.2}, "needs a control arm"),
        ((), {"allocation": "2:1"}, "needs a control arm"),
        (("3/9", "2/9"), {}, "one arm's counts"),
        (("3/50",), {}, "already has 50"),
        ((), {"looks_at": "20,40"}, "below the final 40"),
        ((), {"looks_at": "10.5"}, "rising numbers of patients"),
    ],
)
def test_what_does_not_fit_a_single_arm_is_refused(arguments, options, message):
    with pytest.raises(lk.LikelierError, match=message):
        lk.plan(*arguments, threshold="risk:0.2", event_is="good", patients=40, **options)
