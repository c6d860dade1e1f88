"""Calibration cases for the rows of `under`, for mixtures of normals, and for one arm.

The truth comes from the prior of one row. That row follows two others, whose draws it may reuse.
"""

from functools import partial

import numpy as np
from calibration_analyses import STUDIES, studies, trial, two_risks
from scipy import special

import likelier as lk

ROWS, SITES = 90, 5
WEIGHTS, MEANS, SDS = (0.7, 0.3), np.array([-0.6, 0.3]), np.array([0.15, 0.8])
UNITS = {"or": 1, "rr": 0.6, "rd": 0.15}
LINKS = {"or": special.logit, "rr": np.log, "rd": lambda risk: risk}


def mixture(measure):
    parts = zip(WEIGHTS, UNITS[measure] * MEANS, UNITS[measure] * SDS, strict=True)
    return " + ".join(f"{weight}*normal({mean:g}, {sd:g})" for weight, mean, sd in parts)


def panel(measure):
    return ["rr:normal(0, 0.1)", "or:normal(0.4, 0.5)", f"True={measure}:{mixture(measure)}"]


def true_effect(measure, rng):
    part = rng.choice(2, p=WEIGHTS)
    return UNITS[measure] * rng.normal(MEANS[part], SDS[part])


def contrasts(treated, control):
    linear = {key: link(treated) - link(control) for key, link in LINKS.items()}
    return {key: x if key == "rd" else np.exp(x) for key, x in linear.items()}


def compare(measure, rng):
    risks = two_risks(measure, rng.normal(-1, 1.5), true_effect(measure, rng))
    fit = lk.compare(*trial(rng, risks), prior_baseline="normal(-1, 1.5)", under=panel(measure))
    return contrasts(*risks), fit.under["True"], [fit.method]


def meta(measure, rng):
    effect, tau = true_effect(measure, rng), abs(rng.normal(0, 0.5))
    risks = two_risks(measure, rng.normal(-2, 1.5, STUDIES), rng.normal(effect, tau, STUDIES))
    fit = lk.meta(studies(rng, *risks), prior_baseline="normal(-2, 1.5)", under=panel(measure))
    return {measure: np.exp(effect)}, fit.under["True"], [fit.method]


def logistic(model, measure, rng, sites=False, as_own=False):
    """A prior on another `measure` than the `model`'s is on the contrast of the averaged risks."""
    dose, arm, site = rng.normal(0, 10, ROWS), np.arange(ROWS) % 2, np.arange(ROWS) // 2 % SITES
    m, formula = rng.normal(0, 1) + rng.normal(0, 0.08) * (dose - dose.mean()), "y ~ arm + dose"
    if sites:
        m, formula = m + rng.normal(0, abs(rng.normal()), SITES)[site], f"{formula} + (1|site)"
    slope = effect = true_effect(measure, rng)
    if measure != model:
        slopes = np.linspace(-8, 8, 321)
        treated, control = two_risks(model, m + 0 * slopes[:, None], slopes[:, None]).mean(axis=2)
        slope = np.interp(effect, LINKS[measure](treated) - LINKS[measure](control), slopes)
    treated, control = two_risks(model, m, slope)
    y = rng.binomial(1, np.where(arm, treated, control))
    # That can be refused. Choosing runs by their data alone biases nothing.
    if not (np.ptp(y[::2]) and np.ptp(y[1::2])):
        return logistic(model, measure, rng, sites, as_own)
    fit = lk.logistic(
        formula,
        {"y": y, "dose": dose, "arm": arm, "site": site},
        arm="arm",
        measure=model,
        prior_intercept="normal(0, 1)",
        prior_slope=["dose=normal(0, 0.08)", *[f"arm={mixture(measure)}"] * as_own],
        under=None if as_own else panel(measure),
        draws=1000,
        seed=int(rng.integers(2**31)),
    )
    truth = contrasts(treated.mean(), control.mean()) | {model: np.exp(slope)}
    if as_own:
        return {"arm": slope, "risk_difference": truth["rd"]}, fit, [fit.method]
    return truth, fit.under["True"], [fit.method]


def one_arm(rng):
    risk, n = rng.beta(12, 48) if rng.uniform() < 0.7 else rng.uniform(), int(rng.integers(1, 80))
    fit = lk.compare((rng.binomial(n, risk), n), prior_risk="0.7*beta(12, 48) + 0.3*beta(1, 1)")
    return {"risk": risk}, fit, [fit.method]


CASES = {
    **{f"under-compare-{key}": partial(compare, key) for key in UNITS},
    **{f"under-meta-{key}": partial(meta, key) for key in ("or", "rr")},
    **{f"under-logistic-{key}": partial(logistic, "or", key) for key in UNITS},
    "under-logistic-rr-model-rd": partial(logistic, "rr", "rd"),
    "under-logistic-sites-rr": partial(logistic, "or", "rr", sites=True),
    "logistic-mixture": partial(logistic, "or", "or", as_own=True),
    "one-arm": one_arm,
}
