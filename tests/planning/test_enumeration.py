"""Enumeration against `compare`, against sums over every path, and against simulated trials."""

import itertools
import math

import numpy as np
import pytest
from scipy import integrate, special, stats

import likelier as lk
from likelier.analyses.planning.arm_models import Arms, BetaRisk, KnownRisk
from likelier.analyses.planning.enumeration import transitions_between

MIXTURE = "0.7*beta(18, 42) + 0.3*beta(1, 1)"
PARAMETERS = {"rd": "risk_difference", "rr": "risk_ratio", "or": "odds_ratio"}


def by_compare(treatment, control, event_is, threshold="rd:0", **priors):
    scale, value = threshold.split(":")
    effect = lk.compare(treatment, control, **priors)[PARAMETERS[scale]]
    return (effect.prob_above if event_is == "good" else effect.prob_below)(float(value))


def uniform_prior_lower(x1, n1, x0, n0):
    """P(treatment risk < control risk) under uniform priors, which is a hypergeometric tail."""
    return stats.hypergeom.sf(x1, n1 + n0 + 2, n1 + 1, x1 + x0 + 1)


def table_of_lower(n1, n0):
    return uniform_prior_lower(np.arange(n1 + 1)[:, None], n1, np.arange(n0 + 1), n0)


@pytest.mark.parametrize("event_is", ["good", "bad"])
@pytest.mark.parametrize("threshold", ["rd:0", "rd:0.05", "rd:-0.1", "rr:0.8", "rr:1.3", "or:1.5"])
@pytest.mark.parametrize(
    "priors",
    [
        {},
        {"prior_risk": "beta(0.5, 0.5)", "prior_control": MIXTURE},
        {"prior_risk": MIXTURE, "prior_control": "beta(3000, 7000)"},
        {"prior_risk": "beta(0.001, 0.01)"},
    ],
)
def test_the_probability_that_decides_is_that_of_compare(event_is, threshold, priors):
    cases = [((0, 7), (0, 3)), ((9, 9), (4, 4)), ((0, 400), (3, 20)), ((6100, 20000), (310, 1000))]
    for treatment, control in cases:
        options = {"event_is": event_is, "threshold": threshold, **priors}
        running = lk.plan(treatment, control, patients=40_000, **options)
        expected = by_compare(treatment, control, **options)
        # A relative 1e-6 is what `compare` promises.
        assert running.probability_now == pytest.approx(expected, rel=1e-6, abs=1e-9)


def test_a_nearly_improper_prior_agrees_with_twenty_digit_quadrature():
    options = {"event_is": "bad", "threshold": "or:1.5", "prior_risk": "beta(0.001, 0.01)"}
    running = lk.plan("0/7", "0/3", patients=100, **options)
    assert running.probability_now == pytest.approx(0.50067541386478629, abs=1e-11)  # mpmath.quad


@pytest.mark.parametrize(
    "options",
    [
        {"event_is": "bad", "threshold": "rd:0.04", "prior_control": MIXTURE},
        {"event_is": "good", "threshold": "rr:1.1", "prior_risk": MIXTURE},
    ],
)
def test_the_boundary_divides_results_as_compare_does(options):
    design = lk.plan(patients=30_000, allocation="2:1", risk_control=0.3, **options).design
    (n1, n0), claim = design.sizes, design.claim
    needed = design.looks[-1].success.needed(range(n0 + 1))
    assert (np.diff(needed) >= 0).all()
    for control in (600, 1279, 1280, 3000, 7001, 8800):
        control_counts = claim.responses(control, n0), n0
        fails, passes = (
            by_compare((claim.responses(int(hits), n1), n1), control_counts, **options)
            for hits in (needed[control] - 1, needed[control])
        )
        assert fails <= 0.975 < passes


@pytest.mark.parametrize(("n1", "n0"), [(1, 1), (12, 12), (30, 10), (140, 280)])
def test_power_is_the_sum_over_every_result(n1, n0):
    wins = table_of_lower(n1, n0) > 0.8 + 1e-9
    plan = lk.plan(
        patients=n1 + n0, allocation=f"{n1}:{n0}", risk_control=0.4, event_is="bad", success=0.8
    )
    for risks in [(0.3, 0.4), (0.4, 0.4), (0.001, 0.02), (0.97, 0.999)]:
        treatment, control = (
            stats.binom.pmf(range(n + 1), n, risk) for n, risk in zip((n1, n0), risks, strict=True)
        )
        assert plan.at(*risks).p_success == pytest.approx(treatment @ wins @ control, abs=1e-10)


def test_a_tie_with_the_cutoff_is_no_success():
    plan = lk.plan(patients=60, risk_control=0.3, event_is="good", success=0.5)
    ties = (stats.binom.pmf(range(31), 30, 0.3) ** 2).sum()
    assert plan.false_positive_rate == pytest.approx((1 - ties) / 2, abs=1e-10)


def predictive_by_sum(x1, x0, n, final):
    """The chance of final success from `n` an arm, over every future result."""
    wins, more = table_of_lower(final, final) > 0.9, final - n
    treatment, control = (
        stats.betabinom.pmf(np.arange(final + 1) - x, more, 1 + x, 1 + n - x) for x in (x1, x0)
    )
    return treatment @ wins @ control


@pytest.mark.parametrize("rule", ["futility", "futility_predictive"])
def test_looks_agree_with_a_sum_over_every_path(rule):
    step, cutoffs, risks = 4, (0.99, 0.97, 0.9), (0.25, 0.6)
    success, futility, running = np.zeros(3), np.zeros(3), [(0, 0, 1.0)]
    chances = [stats.binom.pmf(range(step + 1), step, risk) for risk in risks]
    for look, cutoff in enumerate(cutoffs):
        n, onward = step * (look + 1), []
        lower = table_of_lower(n, n)
        hope = lower
        if rule == "futility_predictive" and look < 2:
            hope = np.vectorize(predictive_by_sum)(*np.indices(lower.shape), n, 3 * step)
        for (x1, x0, weight), g1, g0 in itertools.product(running, *[range(step + 1)] * 2):
            at, chance = (x1 + g1, x0 + g0), weight * chances[0][g1] * chances[1][g0]
            if lower[at] > cutoff:
                success[look] += chance
            elif look == 2 or hope[at] < 0.21:
                futility[look] += chance
            else:
                onward.append((*at, chance))
        running = onward

    found = lk.plan(
        patients=24,
        looks=2,
        interim_success=cutoffs[:2],
        success=0.9,
        risk_control=0.6,
        event_is="bad",
        **{rule: 0.21},
    ).at(*risks)
    assert min(futility) > 0.005
    assert found.success == pytest.approx(success, abs=1e-10)
    assert found.futility == pytest.approx(futility, abs=1e-10)
    assert found.expected_patients == pytest.approx((success + futility) @ [8, 16, 24])


def simulated_trials(risks, runs, rng):
    """Four analyses of up to 1,000 an arm: whether each trial succeeded, and its size."""
    events = rng.binomial(250, risks, size=(4, runs, 2)).cumsum(axis=0)
    won, size = np.zeros(runs, bool), np.zeros(runs)
    for look, n in enumerate((250, 500, 750, 1000)):
        going = np.flatnonzero(size == 0)
        pairs, which = np.unique(events[look, going], axis=0, return_inverse=True)
        x1, x0 = pairs.T[:, :, None]
        total, k = x1 + x0 + 1, x1 + 1 + np.arange(n // 4)
        logs = log_choose(n + 1, k) + log_choose(n + 1, total - k) - log_choose(2 * n + 2, total)
        lower = np.exp(logs).sum(axis=1)[which]
        won[going] = lower > 0.975
        size[going] = np.where((lower > 0.975) | (lower < 0.2) | (n == 1000), 2 * n, 0)
    return won, size


def log_choose(n, k):
    return special.gammaln(n + 1) - special.gammaln(k + 1) - special.gammaln(n - k + 1)


def assert_near(exact, simulated):
    assert abs(exact - simulated.mean()) < 4 * simulated.std() / math.sqrt(len(simulated))


LARGE = {"patients": 2000, "looks": 3, "futility": 0.2, "event_is": "bad", "risk_control": 0.3}


@pytest.mark.parametrize("risk", [0.3, 0.25])
def test_looks_agree_with_simulated_trials(risk):
    won, size = simulated_trials([risk, 0.3], 100_000, np.random.default_rng(1))
    found = lk.plan(**LARGE).at(risk, 0.3)
    assert_near(found.p_success, won)
    assert_near(found.expected_patients, size)


def test_assurance_with_looks_agrees_with_simulated_trials():
    rng = np.random.default_rng(2)
    risks = np.column_stack([rng.beta(50, 150, 20_000), rng.beta(90, 210, 20_000)])
    plan = lk.plan(**LARGE, design_treatment="beta(50, 150)", design_control="beta(90, 210)")
    assert_near(plan.assurance, simulated_trials(risks, 20_000, rng)[0])


@pytest.mark.parametrize("uncertain", [False, True])
def test_moving_by_way_of_thinned_counts_gives_the_binomial_or_beta_binomial(uncertain):
    hits, before, more = range(800, 1100), 3000, 3001
    law = BetaRisk(lk.parse_prior("beta(3, 7)"), 1) if uncertain else KnownRisk(special.logit(0.3))
    thinning, spreading = transitions_between(law, hits, before, before + more)
    assert thinning.totals.step > 1
    found = spreading.apply(thinning.apply(np.eye(len(hits))))
    starts = np.array(hits[::23])
    added = np.array(spreading.totals)[:, None] - starts
    expected = stats.binom.pmf(added, more, 0.3)
    if uncertain:
        expected = stats.betabinom.pmf(added, more, 3 + starts, 7 + before - starts)
    np.testing.assert_allclose(found[:, ::23], expected, atol=1e-12, rtol=1e-9)
    np.testing.assert_allclose(found.sum(axis=0), 1, atol=1e-10)


def test_assurance_under_uniform_priors_is_the_share_of_winning_results():
    uniform = {"design_treatment": "beta(1, 1)", "design_control": "beta(1, 1)"}
    plan = lk.plan(patients=300, event_is="bad", **uniform)
    assert plan.assurance == pytest.approx((table_of_lower(150, 150) > 0.975).mean(), abs=1e-10)


@pytest.mark.parametrize("looks", [0, 1])
@pytest.mark.parametrize("text", ["normal(-0.4, 0.3)", "uniform(-1, 0.1)", "t(3, 0.2, 0.1)"])
def test_assurance_under_an_effect_prior_is_averaged_power(text, looks):
    prior = lk.parse_prior(text)
    plan = lk.plan(patients=500, risk_control=0.3, design_effect=prior, looks=looks)

    def weighted_power(effect):
        risk = special.expit(special.logit(0.3) + effect)
        return plan.at(risk, 0.3).p_success * math.exp(prior.logpdf(effect))

    low, high = np.clip(prior.support, -4, 4)
    inside, _ = integrate.quad(weighted_power, low, high, epsabs=1e-8, points=[-0.4, 0.05])
    certain = 1 - prior.cdf(high) if plan.design.claim.above else prior.cdf(low)
    assert plan.assurance == pytest.approx(inside + certain, abs=1e-6)


def test_predictive_probability_is_the_sum_over_future_results():
    running = lk.plan((8, 40), (13, 40), patients=200, success=0.9, event_is="bad")
    assert running.predictive_probability == pytest.approx(predictive_by_sum(8, 13, 40, 100))


def test_predictive_probability_at_the_start_is_assurance_and_at_the_end_is_the_verdict():
    options = {"patients": 200, "event_is": "good", "prior_risk": MIXTURE, "looks": 2}
    plan = lk.plan(**options, design_treatment=MIXTURE, design_control=MIXTURE)
    assert lk.plan("0/0", "0/0", **options).predictive_probability == pytest.approx(plan.assurance)
    assert lk.plan("50/100", "25/100", **options).predictive_probability == pytest.approx(1)
    assert lk.plan("30/100", "25/100", **options).predictive_probability == 0


def test_counting_non_events_mirrors_the_design():
    shared = {"patients": 450, "allocation": 2, "looks": "0.4,0.7", "futility_predictive": 0.1}
    bad = lk.plan(**shared, risk_treatment=0.2, risk_control=0.3, threshold="rd:0.02")
    good = lk.plan(**shared, risk_treatment=0.8, risk_control=0.7, threshold="rd:-0.02")
    assert bad.design.sizes == Arms(300, 150)
    assert good.power == pytest.approx(bad.power)
    assert good.expected_patients == pytest.approx(bad.expected_patients)
