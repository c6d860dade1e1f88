"""Calibration cases for publication bias and the control risk, written from their definitions.

A case takes a generator, and returns true values, their posteriors and the methods used.
"""

import numpy as np
from scipy import special

from likelier.core.marginals import PointsMarginal
from likelier.core.priors import HalfNormal, Normal, parse_prior
from likelier.inference import (
    control_risk_regression as control_risk,
    selection_models as selection,
)
from likelier.inference.frequentist import Observed
from likelier.inference.likelihood import Binomials

METHODS = ["quasi-Monte Carlo"]
TWO_SIDED = [(0.05,), (0.05, 0.1)]
ONE_SIDED = [(0.05,), (0.025, 0.05), (0.05, 0.5), (0.025, 0.05, 0.5)]
FAMILIES = [selection.NoBias, selection.StepFunction, selection.SmallStudyBias]


def published(rng, mean, tau, errors, steps, direction, chances):
    """Each study is repeated until it is published. Without a direction, p is two-sided."""
    estimates = np.full(errors.size, np.nan)
    while (waiting := np.isnan(estimates)).any():
        tried = rng.normal(mean, np.hypot(tau, errors))
        z = tried / errors
        p = special.ndtr(-direction * z) if direction else 2 * special.ndtr(-np.abs(z))
        is_accepted = rng.uniform(size=z.size) < chances[np.searchsorted(steps, p)]
        estimates = np.where(waiting & is_accepted, tried, estimates)
    return estimates


def publication_bias(rng, studies=20):
    """The model is drawn too. A true 0 is placed by its probability, which tests the evidence."""
    errors, direction = rng.uniform(0.05, 0.5, studies), rng.choice([-1, 1])
    mean, tau = rng.normal(0, 0.4) * rng.integers(2), abs(rng.normal(0, 0.25)) * rng.integers(2)
    family = rng.choice(3, p=[0.5, 0.25, 0.25])
    if family == 1:
        steps = [*TWO_SIDED, *ONE_SIDED][choice := rng.integers(6)]
        chances = rng.dirichlet(np.ones(len(steps) + 1)).cumsum()[::-1]
        side = direction if choice >= len(TWO_SIDED) else 0
        estimates = published(rng, mean, tau, errors, steps, side, chances)
    else:
        power, scale = [(1, 1), (2, 5)][rng.integers(2)]
        push = direction * abs(scale * rng.standard_cauchy()) * errors**power if family else 0
        estimates = rng.normal(mean + push, np.hypot(tau, errors))

    slopes = parse_prior("halfcauchy(1)"), parse_prior("halfcauchy(5)")
    biases = selection.standard_biases((1, -1), errors, *slopes)
    models = selection.every_combination(Normal(0, 0.4), HalfNormal(0.25), biases)
    average = selection.average_over(models, Observed(estimates, errors))
    every = np.ones(len(models), dtype=bool)
    families = [FAMILIES.index(type(model.bias)) for model in models]
    # Repeated, since a truth is ranked as one more point among them.
    repeated = np.repeat([families, average.shares(every)], 100, axis=1)
    posterior = {
        "effect": average.marginal(selection.MEAN, every),
        "tau": average.marginal(selection.TAU, every),
        "kind of bias": PointsMarginal(*repeated),
    }
    return {"effect": mean, "tau": tau, "kind of bias": family}, posterior, METHODS


def trials(rng, control_log_odds, log_odds_ratios, sizes):
    """The treated arms and the control arms."""
    return [
        Binomials(rng.binomial(sizes, special.expit(x)).astype(float), sizes.astype(float))
        for x in (control_log_odds + log_odds_ratios, control_log_odds)
    ]


def control_risk_regression(rng, studies=8):
    """The default priors, but for the mean risk's: normal(0, 10) would leave most studies empty."""
    priors = HalfNormal(0.5), HalfNormal(2), Normal(-2, 1), Normal(0, 1), Normal(0, 2.5)
    tau, sd, mean, slope, effect = values = [float(p.quantile(rng.uniform())) for p in priors]
    x = rng.normal(mean, sd, studies)
    effects = rng.normal(effect + slope * (x - mean), tau)
    arms = trials(rng, x, effects, rng.integers(10, 200, studies))
    found = control_risk.regress_on_control_risk(*arms, priors)
    names = "tau", "control sd", "control mean", "slope", "effect"
    truth = dict(zip(names, values, strict=True))
    posterior = {name: found.marginal(index) for index, name in enumerate(names)}
    truth["effect at 30%"] = effect + slope * (special.logit(0.3) - mean)
    return truth, posterior | {"effect at 30%": found.effect_at(0.3)}, METHODS


CASES = {
    "meta-publication-bias": publication_bias,
    "meta-control-risk": control_risk_regression,
}
