"""Each model of publication bias against a dense grid, written from its definition."""

import itertools
import math

import numpy as np
import pytest
from scipy import special, stats

from likelier.core.measures import ODDS_RATIO
from likelier.core.priors import HalfNormal, Normal, Uniform, parse_prior
from likelier.inference import selection_models as selection
from likelier.inference.frequentist import Observed, observed_effects
from likelier.inference.hierarchical import two_arm_likelihoods
from likelier.inference.quasi_monte_carlo import Coordinate, SmallModel
from likelier.inference.selection_models import ABSENT, MEAN, TAU, BiasModel, StepFunction

# One in each range of p-values, and two more that are significant.
ERRORS = np.array([0.4, 0.15, 0.2, 0.3, 0.25, 0.35, 0.1, 0.45])
STUDIES = Observed(ERRORS * [-2.1, -1.8, -0.4, 0.9, 1.8, 2.2, 2.6, 3.0], ERRORS)
PRIORS = Normal(0, 0.5), HalfNormal(0.3)
SLOPE = parse_prior("halfcauchy(1)")
BIASES = selection.standard_biases([1], ERRORS, SLOPE, SLOPE)


def legendre(size, low, high):
    nodes, weights = special.roots_legendre(size)
    return low + (high - low) * (nodes + 1) / 2, weights * (high - low) / 2


def sorted_chances(steps, size):
    """Nodes and weights for 1 > first > second > ... > 0, where the density is constant."""
    nodes, weights = legendre(size, 0, 1)
    picks = np.array(list(itertools.product(range(size), repeat=steps)))
    chances = np.column_stack([np.ones(len(picks)), nodes[picks].cumprod(axis=1)])
    return chances, math.factorial(steps) * (weights[picks] * chances[:, :-1]).prod(axis=1)


def likelihood_on_grid(bias, mean, tau, size=10):
    """Shaped (point,), with the bias's own parameters integrated out."""
    y, sd = STUDIES.estimate, np.hypot(ERRORS, tau[:, None])
    if isinstance(bias, selection.SmallStudyBias):
        angles, weights = legendre(80, 0, 1)
        pushes = np.tan(angles * np.pi / 2)[:, None, None] * ERRORS**bias.power
        return weights @ stats.norm.pdf(y, mean[:, None] + pushes, sd).prod(axis=2)
    estimate = stats.norm(mean[:, None], sd)
    plain = estimate.pdf(y).prod(axis=1)
    if not isinstance(bias, StepFunction):
        return plain
    tails = 1 if bias.direction else 2
    limits = stats.norm.isf(np.array([0, *bias.steps, 1]) / tails)[:, None, None] * ERRORS
    below = estimate.sf(limits) + (0 if bias.direction else estimate.cdf(-limits))
    p = tails * stats.norm.sf((y if bias.direction else np.abs(y)) / ERRORS)
    chances, weights = sorted_chances(len(bias.steps), size)
    published = np.tensordot(chances, np.diff(below, axis=0), 1).prod(axis=2)
    return plain * (
        (weights * chances[:, np.digitize(p, bias.steps)].prod(axis=1)) @ (1 / published)
    )


@pytest.mark.parametrize("bias", BIASES, ids=lambda bias: str(getattr(bias, "steps", "")))
def test_each_model_matches_a_dense_grid(bias):
    means, by_mean = np.hstack([legendre(20, -2, 0), legendre(20, 0, 1.5)])
    taus, by_tau = legendre(20, 0, 1.5)
    mean, tau = (each.ravel() for each in np.meshgrid(means, taus))
    prior = stats.norm.pdf(mean, 0, 0.5) * stats.halfnorm.pdf(tau, 0, 0.3)
    mass = np.outer(by_tau, by_mean).ravel() * prior * likelihood_on_grid(bias, mean, tau)
    average = selection.average_over([BiasModel(*PRIORS, bias)], STUDIES)
    (found,), every = average.posteriors, average.has_effect

    assert found.evidence_error < 0.003
    error = 4 * found.evidence_error + 2e-4  # the grid has an error too
    assert found.log_evidence == pytest.approx(np.log(mass.sum()), abs=error)
    below = pytest.approx(
        mass @ (mean < 0) / mass.sum(), abs=4 * average.probability_error(MEAN, every)
    )
    assert average.marginal(MEAN, every).prob_below(0) == below
    assert average.marginal(TAU, every).mean == pytest.approx(mass @ tau / mass.sum(), abs=0.002)


@pytest.mark.parametrize("bias", BIASES, ids=lambda bias: str(getattr(bias, "steps", "")))
def test_so_does_each_without_an_effect_or_heterogeneity(bias):
    (found,) = selection.average_over([BiasModel(ABSENT, ABSENT, bias)], STUDIES).posteriors
    (exact,) = likelihood_on_grid(bias, np.zeros(1), np.zeros(1), size=40)
    assert found.log_evidence == pytest.approx(np.log(exact), abs=4 * found.evidence_error + 2e-4)


def test_many_standard_errors_condense_without_changing_the_likelihood(monkeypatch):
    rng = np.random.default_rng(1)
    errors = np.exp(rng.normal(-1.5, 1, 1000))
    studies, step = Observed(rng.normal(0.2, errors), errors), StepFunction((0.025, 0.05, 0.5), 1)
    values = BiasModel(*PRIORS, step).integrate(studies).values
    points = values[MEAN, :, None], values[TAU, :, None], values[selection.BIAS :]
    assert selection.condensed(errors)[0].size < 120
    quick = step.likelihood(studies)(*points)
    monkeypatch.setattr(selection, "condensed", lambda errors: (errors, np.ones(errors.size)))
    assert quick == pytest.approx(step.likelihood(studies)(*points), abs=1e-5)


def test_the_normal_equivalents_of_small_trials_scatter_as_they_should():
    rng, effect = np.random.default_rng(1), -1.2
    n = rng.integers(30, 100, 6000)
    treated, control = rng.binomial(n, special.expit([[effect - 1.5], [-1.5]]))
    usual = observed_effects(np.array([treated, n - treated, control, n - control], float), "or")
    likelihoods = two_arm_likelihoods(ODDS_RATIO, (treated, n), (control, n), None)
    found = selection.normal_equivalents(likelihoods, np.flatnonzero(usual.exists), effect)
    before, after = (np.nanstd((each.estimate - effect) / each.error) for each in (usual, found))
    error = (2 * n.size) ** -0.5  # of the sd of standard normals
    assert before < 1 - 4 * error
    assert after == pytest.approx(1, abs=4 * error)


@pytest.mark.parametrize(
    "prior",
    [Normal(3, 2), HalfNormal(5), Uniform(-1, 4), parse_prior("normal(0, 1)[-inf, 0.5]")],
    ids=str,
)
def test_without_data_every_kind_of_coordinate_gives_back_its_prior(prior):
    model = SmallModel(lambda values: np.zeros(values.shape[1]), [Coordinate(prior)])
    found = model.integrate([0.0]).refined(16)
    assert found.log_evidence == pytest.approx(0, abs=1e-3)
    assert found.weights @ (found.values[0] < prior.quantile(0.3)) == pytest.approx(0.3, abs=1e-3)
