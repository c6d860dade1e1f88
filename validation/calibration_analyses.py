"""Calibration cases for `compare`, `meta` and `logistic`, written from each model's definition.

A case takes a generator, and returns true values, their posteriors and the methods used.
"""

from functools import partial

import numpy as np
from scipy import special

import likelier as lk

STUDIES = 5


def contrasts(treatment, control):
    return {
        "risk_treatment": treatment,
        "risk_control": control,
        "risk_difference": treatment - control,
        "risk_ratio": treatment / control,
        "odds_ratio": np.exp(special.logit(treatment) - special.logit(control)),
    }


def trial(rng, risks):
    sizes = rng.integers(5, 150, size=2)
    return zip(rng.binomial(sizes, risks).tolist(), sizes.tolist(), strict=True)


def compare_uniform(rng):
    risks = rng.uniform(size=2)
    fit = lk.compare(*trial(rng, risks))
    return contrasts(*risks), fit, [fit.method]


def compare_mixture(rng):
    risks = rng.beta(0.5, 0.5), rng.beta(12, 48) if rng.uniform() < 0.7 else rng.uniform()
    priors = {"prior_risk": "beta(0.5, 0.5)", "prior_control": "0.7*beta(12, 48) + 0.3*beta(1, 1)"}
    fit = lk.compare(*trial(rng, risks), **priors)
    return contrasts(*risks), fit, [fit.method]


def compare_effect(rng):
    effect, baseline = rng.normal(0, 1), rng.normal(-1, 2)
    risks = special.expit([baseline + effect / 2, baseline - effect / 2])
    fit = lk.compare(
        *trial(rng, risks), prior_effect="normal(0, 1)", prior_baseline="normal(-1, 2)"
    )
    return contrasts(*risks), fit, [fit.method]


def studies(rng, treatment, control):
    columns = {}
    for arm, risks in (("treatment", treatment), ("control", control)):
        columns[f"n_{arm}"] = sizes = rng.integers(10, 200, size=STUDIES)
        columns[f"events_{arm}"] = rng.binomial(sizes, risks)
    return columns


def meta_stratified(model, rng):
    """The default priors, but for baselines: normal(0, 10) would leave most studies empty."""
    effect, tau = rng.normal(0, 2.5), abs(rng.normal(0, 0.5))
    if model == "common":
        tau = 0.0
    baselines, (new, *own) = rng.normal(-2, 1.5, STUDIES), rng.normal(effect, tau, STUDIES + 1)
    data = studies(rng, *special.expit(baselines + np.outer([0.5, -0.5], own)))
    fit = lk.meta(data, model=model, prior_baseline="normal(-2, 1.5)")
    truth = {"log_odds_ratio": effect}
    if model == "random":
        truth |= {"tau": tau, "odds_ratio_new_study": np.exp(new)}
    return truth, fit, [fit.method]


def meta_estimates(rng):
    effect, tau = rng.normal(0, 1), abs(rng.normal(0, 0.5))
    (new, *own), errors = rng.normal(effect, tau, STUDIES + 1), rng.uniform(0.05, 0.8, STUDIES)
    data = {"yi": rng.normal(own, errors), "sei": errors}
    fit = lk.meta(data, prior_effect="normal(0, 1)", prior_tau="halfnormal(0.5)")
    return {"effect": effect, "tau": tau, "effect_new_study": new}, fit, [fit.method]


def meta_pooled(rng):
    risks = rng.uniform(size=2)
    fit = lk.meta(studies(rng, *risks), model="pooled")
    return contrasts(*risks), fit, [fit.method]


def meta_hierarchical(rng):
    centres, sigmas = rng.uniform(size=(2, 1)), np.abs(rng.normal(0, 0.1, (2, 1)))
    limits = special.ndtr(-centres / sigmas), special.ndtr((1 - centres) / sigmas)
    risks = centres + sigmas * special.ndtri(rng.uniform(*limits, (2, STUDIES)))
    fit = lk.meta(studies(rng, *risks), model="hierarchical")
    spreads = {"sigma_treatment": sigmas[0, 0], "sigma_control": sigmas[1, 0]}
    return contrasts(*centres[:, 0]) | spreads, fit, [fit.method]


def logistic(method, rng, rows=40, groups=0):
    """Few subjects, so that the posterior is skewed, and now and then the data are separated."""
    dose, exposed, site = rng.normal(50, 10, rows), np.arange(rows) % 2, np.arange(rows) // 2 % 6
    slopes, centre = rng.normal(0, [0.08, 1.5]), rng.normal(0, 0.7)
    intercept = centre - slopes @ [dose.mean(), exposed.mean()]
    truth = {"Intercept": intercept, "dose": slopes[0], "exposed": slopes[1]}
    formula, effects = "y ~ dose + exposed", 0.0
    if groups:
        truth["sd[Intercept|site]"] = sd = abs(rng.normal(0, 1))
        formula, effects = f"{formula} + (1|site)", rng.normal(0, sd, groups)[site]

    def log_odds(p):
        coefficients = np.stack([p["Intercept"], p["dose"], p["exposed"]], axis=-1)
        return coefficients @ [np.ones(rows), dose, exposed]

    y = rng.binomial(1, special.expit(log_odds(truth) + effects))
    if y.min() == y.max():  # which is refused; choosing runs by their data alone biases nothing
        return logistic(method, rng, rows, groups)
    fit = lk.logistic(
        formula,
        {"y": y, "dose": dose, "exposed": exposed, "site": site},
        prior_intercept="normal(0, 0.7)",
        prior_slope={"dose": "normal(0, 0.08)", "exposed": "normal(0, 1.5)"},
        method=method,
        draws=1000,
        chains=1,
        seed=int(rng.integers(2**31)),
    )

    def log_likelihood(p):
        return special.log_expit((2 * y - 1) * log_odds(p)).sum(axis=-1)

    posterior = {name: fit[name] for name in truth} | {"fit": fit.derive(log_likelihood)}
    return truth | {"fit": log_likelihood(truth)}, posterior, [fit.method]


CASES = {
    "compare-uniform": compare_uniform,
    "compare-mixture": compare_mixture,
    "compare-effect": compare_effect,
    "meta-random": partial(meta_stratified, "random"),
    "meta-common": partial(meta_stratified, "common"),
    "meta-pooled": meta_pooled,
    "meta-hierarchical": meta_hierarchical,
    "meta-estimates": meta_estimates,
    "logistic-auto": partial(logistic, "auto"),
    "logistic-gibbs": partial(logistic, "gibbs"),
    "logistic-nuts": partial(logistic, "nuts"),
    "logistic-groups": partial(logistic, "auto", rows=60, groups=6),
    "logistic-groups-nuts": partial(logistic, "nuts", rows=60, groups=6),
}
