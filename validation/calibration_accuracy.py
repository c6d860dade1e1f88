"""Calibration cases for `accuracy`, written from the model's definition."""

from functools import partial

import numpy as np
from scipy import special

import likelier as lk


def measures(log_odds):
    sensitivity, specificity = special.expit(log_odds)
    return {
        "sensitivity": sensitivity,
        "specificity": specificity,
        "positive_likelihood_ratio": sensitivity / (1 - specificity),
        "negative_likelihood_ratio": (1 - sensitivity) / specificity,
        "diagnostic_odds_ratio": np.exp(sum(log_odds)),
    }


def tables(rng, log_odds):
    """Small groups give many zero cells, and one study in ten has nobody with the condition."""
    sizes = rng.integers((3, 10), (60, 300), log_odds.shape)
    sizes[1:, 0] *= rng.uniform(size=len(sizes) - 1) > 0.1
    (tp, tn), (diseased, healthy) = rng.binomial(sizes, special.expit(log_odds)).T, sizes.T
    return {"tp": tp, "fp": healthy - tn, "fn": diseased - tp, "tn": tn}


def one_study(rng):
    log_odds = rng.logistic(size=2)
    fit = lk.accuracy(tables(rng, log_odds[None]), prevalence=0.1)
    sensitivity, specificity = special.expit(log_odds)
    positive = 0.1 * sensitivity / (0.1 * sensitivity + 0.9 * (1 - specificity))
    negative = 0.9 * specificity / (0.9 * specificity + 0.1 * (1 - sensitivity))
    truth = {"positive_predictive_value": positive, "negative_predictive_value": negative}
    return measures(log_odds) | truth, fit, [fit.method]


def population(rng, studies):
    """The means, the spreads by name, and the studies' departures from the means."""
    taus, correlation = np.abs(rng.normal(size=2)), 2 * rng.beta(2, 2) - 1
    covariance = np.outer(taus, taus) * np.array([[1, correlation], [correlation, 1]])
    spreads = {"tau_sensitivity": taus[0], "tau_specificity": taus[1], "correlation": correlation}
    return rng.logistic(size=2), spreads, rng.multivariate_normal([0, 0], covariance, studies)


def bivariate(studies, rng):
    means, spreads, effects = population(rng, studies + 1)
    fit = lk.accuracy(tables(rng, means + effects[1:]), seed=rng.integers(2**31))
    names = ("sensitivity_new_study", "specificity_new_study")
    new = dict(zip(names, special.expit(means + effects[0]), strict=True))
    return measures(means) | spreads | new, fit, [fit.method]


def regression(rng, studies=12):
    means, spreads, effects = population(rng, studies)
    x, slopes = rng.normal(size=studies), rng.normal(0, 0.5, 2)
    data = tables(rng, means + np.outer(x - x.mean(), slopes) + effects) | {"x": x}
    fit = lk.accuracy(data, covariates="x", prior_slope="normal(0, 0.5)", seed=rng.integers(2**31))
    truth = {"slope_sensitivity[x]": slopes[0], "slope_specificity[x]": slopes[1]}
    return truth | {f"residual_{name}": value for name, value in spreads.items()}, fit, [fit.method]


CASES = {
    "accuracy, one study": one_study,
    "accuracy, 3 studies": partial(bivariate, 3),
    "accuracy, 20 studies": partial(bivariate, 20),
    "accuracy, meta-regression": regression,
}
