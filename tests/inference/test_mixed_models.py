"""The fitter of mixed models, against closed forms, weighted prior draws and the engine."""

import math
import pickle

import numpy as np
import pytest
from scipy import stats
from scipy.special import expit, logit

from likelier.analyses import mixed
from likelier.analyses.mixed import fit_mixed
from likelier.core.errors import NumericalError
from likelier.core.measures import RISK_RATIO
from likelier.core.priors import HalfNormal, Logistic, Normal, NormalMixture, Point
from likelier.inference.mixed import Bend, MixedModel, Outcomes, UnknownSd, rule_choice, rules

PRIOR_DRAWS = 400_000


def assert_mean(found, values, expected, error=0.0):
    marginal = found.marginal(values)
    allowed = 4 * math.hypot(marginal.diagnostics["mcse"], error)
    assert allowed < 0.15 * marginal.sd
    assert marginal.mean == pytest.approx(expected, abs=allowed)


def assert_like_weighted_prior(found, likelihoods, pairs):
    """With few data, prior draws weighted by the likelihood are a good posterior."""
    error = likelihoods.std() / likelihoods.mean() / math.sqrt(len(likelihoods))
    allowed = 4 * math.hypot(error, found.log_evidence_error)
    assert allowed < 0.2
    assert found.log_evidence == pytest.approx(math.log(likelihoods.mean()), abs=allowed)
    weights = likelihoods / likelihoods.sum()
    for ours, theirs in pairs:
        for power in (1, 2):
            mean = weights @ theirs**power
            error = np.linalg.norm(weights * (theirs**power - mean))
            assert_mean(found, ours**power, mean, error)


@pytest.fixture(params=["importance", "nuts"])
def fit(request, monkeypatch):
    """By each route: the second is what a failed check leads to."""

    def fail(*_):
        raise NumericalError("it was told to fail")

    if request.param == "nuts":
        monkeypatch.setattr(mixed, "sample_mixed", fail)

    def fitted(model):
        found = pickle.loads(pickle.dumps(fit_mixed(model, 1)))
        assert found.method == request.param
        assert [note.code for note in found.notes] == ["importance-failed"] * bool(found.chains)
        return found

    return fitted


@pytest.mark.parametrize("dimension", [1, 2, 3, 5])
def test_every_rule_integrates_a_shifted_normal(dimension):
    rng = np.random.default_rng(dimension)
    fine = [rule for rule in rules.hermite_rules(dimension) if min(rule.orders) > 2]
    for rule in rules.random_rules(dimension) + fine:
        z, log_weights = rule.nodes(rng, (1, 500), np.float64)
        totals = np.exp(log_weights - np.square(z - 0.2).sum(axis=0) / 2).sum(axis=0)
        assert totals.mean() == pytest.approx(1, abs=4 * totals.std() / math.sqrt(500) + 1e-4), rule


@pytest.mark.parametrize("dimension", [2, 3, 4])
def test_the_first_effect_has_the_first_order(dimension):
    """Three nodes give a normal's fourth moment, and two only its second."""
    rule = rules.GaussHermite((3, *[2] * (dimension - 1)))
    z, log_weights = (x.squeeze() for x in rule.nodes(None, (1, 1), np.float64))
    weights = np.exp(log_weights - np.square(z).sum(axis=0) / 2)
    assert z**2 @ weights == pytest.approx(np.ones(dimension))
    assert z**4 @ weights == pytest.approx([3, *[1] * (dimension - 1)])


def test_normal_rows_with_a_known_sd_have_a_closed_form():
    rng = np.random.default_rng(1)
    groups, x = rng.permutation(np.arange(40) % 9), rng.normal(size=(40, 2))
    estimates, variances = 5e3 + rng.normal(size=40), rng.uniform(0.2, 2, 40)
    priors, sds = [Normal(0, 2), Normal(0, 3)], [0.7, UnknownSd(Point(0.4))]
    model = MixedModel(Outcomes.normal(estimates, variances), x, priors, groups, x, sds, offset=5e3)
    found = fit_mixed(model, 1)
    between = (groups[:, None] == groups) * (x * [0.49, 0.16] @ x.T)
    covariance = x * [4, 9] @ x.T + between + np.diag(variances)
    exact = stats.multivariate_normal.logpdf(estimates - 5e3, cov=covariance)
    assert found.log_evidence == pytest.approx(exact, abs=4 * found.log_evidence_error)
    solved = np.linalg.solve(covariance, estimates - 5e3)
    assert_mean(found, found.coefficients[1], 9 * x[:, 1] @ solved)
    effects = found.effects(np.arange(len(found)))
    assert_mean(found, effects[0, 3], 0.49 * (x[:, 0] * (groups == 3)) @ solved)


def test_correlated_effects_with_empty_and_full_cells(fit):
    events, trials = np.array([0, 3, 2, 4, 0, 1]), np.array([4, 3, 4, 4, 0, 3])
    sides, groups = np.repeat(np.eye(2), 3, axis=0), np.tile(np.arange(3), 2)
    sds = [UnknownSd(HalfNormal(1)), UnknownSd(HalfNormal(2))]
    outcomes = Outcomes.binomial(events, trials)
    found = fit(MixedModel(outcomes, sides, [Logistic(0, 1)] * 2, groups, sides, sds, 2))

    rng = np.random.default_rng(2)
    means = rng.logistic(size=(2, PRIOR_DRAWS))
    sd = np.abs(rng.normal(size=(2, PRIOR_DRAWS))) * [[1], [2]]
    rho, (first, other) = 2 * rng.beta(2, 2, PRIOR_DRAWS) - 1, rng.normal(size=(2, 3, PRIOR_DRAWS))
    effects = sd[:, None] * np.array([first, rho * first + np.sqrt(1 - rho**2) * other])
    risks = expit(means[:, None] + effects).reshape(6, -1)
    likelihoods = stats.binom.pmf(events[:, None], trials[:, None], risks).prod(axis=0)
    own = found.effects(np.arange(len(found)))
    pairs = [
        *zip(found.coefficients, means, strict=True),
        *zip(found.sds, sd, strict=True),
        (found.correlations[0], rho),
        (own[0, 0], effects[0, 0]),
        (own[1, 1], effects[1, 1]),
    ]
    assert_like_weighted_prior(found, likelihoods, pairs)


def test_shrunken_risk_ratios_beside_a_normal_row(fit):
    """Two subgroups of two arms; the last row is an outside estimate of the baseline."""
    events, trials, sign = np.array([1, 4, 5, 3]), np.full(4, 6), np.array([1, -1, 1, -1, 0])
    bent = sign[:, None] * np.array([[0, 1, 1, 0]] * 2 + [[0, 1, 0, 1]] * 3)
    outcomes = Outcomes.joined(Outcomes.binomial(events, trials), Outcomes.normal([0.4], [0.8]))
    scale, effect = (
        UnknownSd(HalfNormal(0.7)),
        NormalMixture((0.7, 0.3), (Normal(0, 0.3), Normal(0, 1))),
    )
    fixed, priors = np.eye(4)[[0] * 5], [Normal(0, 1), effect, scale, scale]
    found = fit(MixedModel(outcomes, fixed, priors, bend=Bend(RISK_RATIO, bent)))

    rng = np.random.default_rng(3)
    baseline, overall, sd, *own = rng.normal(size=(5, PRIOR_DRAWS))
    overall, sd = overall * rng.choice([0.3, 1], PRIOR_DRAWS, p=[0.7, 0.3]), 0.7 * np.abs(sd)
    ratios = overall + sd * np.array(own)
    gap = np.expm1(np.abs(ratios))
    lower = np.log(2 / (gap + np.sqrt(gap**2 + 4 * (gap + 1) * np.exp(-2 * baseline))))
    treated = np.where(ratios < 0, lower, 2 * baseline - lower)
    risks = expit(np.stack([treated, 2 * baseline - treated], axis=1)).reshape(4, -1)
    likelihoods = stats.binom.pmf(events[:, None], 6, risks).prod(axis=0)
    likelihoods *= stats.norm.pdf(0.4, baseline, math.sqrt(0.8))
    pairs = [
        (found.coefficients[1], overall),
        (found.coefficients[1] + found.coefficients[3], ratios[1]),
        (*found.scales.values(), sd),
        (found.model.predictors(found.coefficients)[0], logit(risks[0])),
    ]
    assert_like_weighted_prior(found, likelihoods, pairs)


def test_fixed_rules_agree_with_random_ones(monkeypatch):
    rng = np.random.default_rng(4)
    groups, arm = np.arange(600) // 2, np.tile([-0.5, 0.5], 300)
    x = np.column_stack([np.ones(600), arm])
    effects = (rng.normal(size=(300, 2)) * [0.6, 0.4])[groups]
    events = rng.binomial(25, expit(np.vecdot(x, effects + np.array([-1, 0.3]))))
    sds = [UnknownSd(HalfNormal(1)), UnknownSd(HalfNormal(1))]
    model = MixedModel(Outcomes.binomial(events, [25] * 600), x, [Normal(0, 3)] * 2, groups, x, sds)
    used, real = [], rule_choice.Quadrature.log_likelihood

    def watched(quadrature, *arguments):
        used.append({type(rule) for _, rule in quadrature.parts})
        return real(quadrature, *arguments)

    monkeypatch.setattr(rule_choice.Quadrature, "log_likelihood", watched)
    monkeypatch.setattr(rule_choice, "MAX_NOISE", 0.02)
    fixed = fit_mixed(model, 1)
    assert rules.GaussHermite in used[-1]
    monkeypatch.setattr(rule_choice, "hermite_rules", lambda _: [])
    random = fit_mixed(model, 2)
    assert rules.GaussHermite not in used[-1]
    error = math.hypot(fixed.log_evidence_error, random.log_evidence_error)
    assert fixed.log_evidence == pytest.approx(random.log_evidence, abs=4 * error)
    for ours, theirs in zip(
        [*fixed.coefficients, *fixed.sds], [*random.coefficients, *random.sds], strict=True
    ):
        other = random.marginal(theirs)
        assert_mean(fixed, ours, other.mean, other.diagnostics["mcse"])
