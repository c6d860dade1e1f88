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


def two_risks(measure, baseline, effect):
    """The risks with this mean log odds and this effect, by bisection on their log odds ratio."""
    link = {"or": lambda x: x, "rr": special.log_expit, "rd": special.expit}[measure]
    low, high = np.full(np.shape(baseline), -100.0), np.full(np.shape(baseline), 100.0)
    for _ in range(60):
        half = (low + high) / 2
        is_short = link(baseline + half) - link(baseline - half) < effect
        low, high = np.where(is_short, half, low), np.where(is_short, high, half)
    return special.expit([baseline + half, baseline - half])


def effects(measure, rng, mean, sd, size=None):
    """Normal; for a risk difference, truncated to lie between -1 and 1."""
    if measure != "rd" or not sd:
        return rng.normal(mean, sd, size)
    limits = special.ndtr((np.array([-1, 1]) - mean) / sd)
    return mean + sd * special.ndtri(rng.uniform(*limits, size))


def compare_effect(measure, rng):
    sd = 0.2 if measure == "rd" else 1
    effect, baseline = effects(measure, rng, 0, sd), rng.normal(-1, 2)
    risks = two_risks(measure, baseline, effect)
    priors = {"prior_effect": f"{measure}:normal(0, {sd})", "prior_baseline": "normal(-1, 2)"}
    fit = lk.compare(*trial(rng, risks), **priors)
    return contrasts(*risks), fit, [fit.method]


def studies(rng, treatment, control):
    columns = {}
    for arm, risks in (("treatment", treatment), ("control", control)):
        columns[f"n_{arm}"] = sizes = rng.integers(10, 200, size=STUDIES)
        columns[f"events_{arm}"] = rng.binomial(sizes, risks)
    return columns


def meta_stratified(model, rng, measure="or", baseline=(-2, 1.5), unit=1, reported=0):
    """The default priors, but for baselines: normal(0, 10) would leave most studies empty.

    A `unit` below 1 narrows the others, to put the effect near the cusp that sparse counts make.
    So many of the studies are `reported` only as an estimate with a standard error.
    """
    unit *= 0.2 if measure == "rd" else 1
    effect, tau = effects(measure, rng, 0, 2.5 * unit), abs(rng.normal(0, 0.5 * unit))
    if model == "common":
        tau = 0.0
    baselines = rng.normal(*baseline, STUDIES)
    new, *own = effects(measure, rng, effect, tau, STUDIES + 1)
    priors = {"prior_effect": lk.Normal(0, 2.5 * unit), "prior_baseline": lk.Normal(*baseline)}
    if model == "random":
        priors["prior_tau"] = lk.HalfNormal(0.5 * unit)
    data = studies(rng, *two_risks(measure, baselines, np.array(own)))
    if reported:
        errors = unit * rng.uniform(0.05, 0.8, STUDIES)
        estimates = {"yi": rng.normal(own, errors), "sei": errors}
        if np.abs(estimates["yi"]).max() > 1 and measure == "rd":  # refused, by the data alone
            return meta_stratified(model, rng, measure, baseline, unit / 0.2, reported)
        is_reported = rng.permutation(STUDIES) < reported
        data = {name: np.where(is_reported, np.nan, column) for name, column in data.items()}
        data |= {name: np.where(is_reported, column, np.nan) for name, column in estimates.items()}
        priors["estimate_is"] = measure if measure == "rd" else f"log-{measure}"
    fit = lk.meta(data, model=model, measure=measure, **priors)
    name = {"or": "odds_ratio", "rr": "risk_ratio", "rd": "risk_difference"}[measure]
    natural = float if measure == "rd" else np.exp
    truth = {name: natural(effect)}
    if model == "random":
        truth |= {"tau": tau, f"{name}_new_study": natural(new)}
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
    formula, intercepts = "y ~ dose + exposed", 0.0
    if groups:
        truth["sd[Intercept|site]"] = sd = abs(rng.normal(0, 1))
        formula, intercepts = f"{formula} + (1|site)", rng.normal(0, sd, groups)[site]

    def log_odds(p):
        coefficients = np.stack([p["Intercept"], p["dose"], p["exposed"]], axis=-1)
        return coefficients @ [np.ones(rows), dose, exposed]

    y = rng.binomial(1, special.expit(log_odds(truth) + intercepts))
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


def logistic_slopes(rng, rows=160, sites=8, crossed=False):
    """A treatment whose effect varies between sites, or sites crossed with raters."""
    treated, site, rater = (rng.integers(size, size=rows) for size in (2, sites, 5))
    slope, centre, sds = rng.normal(0, 1), rng.normal(0, 0.7), np.abs(rng.normal(0, 1, 2))
    truth, (first, second) = {"treated": slope}, rng.normal(size=(2, sites))
    if crossed:
        bracket, departures = "(1|site) + (1|rater)", sds[0] * first[site] + sds[1] * second[rater]
        truth |= {"sd[Intercept|site]": sds[0], "sd[Intercept|rater]": sds[1]}
    else:
        rho = rng.uniform(-1, 1)
        slopes = sds[1] * (rho * first + np.sqrt(1 - rho**2) * second)
        bracket, departures = "(1 + treated|site)", sds[0] * first[site] + treated * slopes[site]
        truth |= {"sd[Intercept|site]": sds[0], "sd[treated|site]": sds[1]}
        truth["correlation[Intercept,treated|site]"] = rho
    y = rng.binomial(1, special.expit(centre + slope * (treated - treated.mean()) + departures))
    if y.min() == y.max():
        return logistic_slopes(rng, rows, sites, crossed)
    fit = lk.logistic(
        f"y ~ treated + {bracket}",
        {"y": y, "treated": treated, "site": site, "rater": rater},
        prior_intercept="normal(0, 0.7)",
        prior_slope="normal(0, 1)",
        draws=2000,
        seed=int(rng.integers(2**31)),
    )
    return truth, fit, [fit.method]


CASES = {
    "compare-uniform": compare_uniform,
    "compare-mixture": compare_mixture,
    "compare-effect": partial(compare_effect, "or"),
    "compare-rr": partial(compare_effect, "rr"),
    "compare-rd": partial(compare_effect, "rd"),
    "meta-random": partial(meta_stratified, "random"),
    "meta-common": partial(meta_stratified, "common"),
    "meta-rr-random": partial(meta_stratified, "random", measure="rr"),
    "meta-rr-common": partial(meta_stratified, "common", measure="rr"),
    "meta-rr-full-arms": partial(
        meta_stratified, "random", measure="rr", baseline=(5, 3), unit=0.01
    ),
    "meta-rd-random": partial(meta_stratified, "random", measure="rd"),
    "meta-rd-common": partial(meta_stratified, "common", measure="rd"),
    "meta-rd-empty-arms": partial(
        meta_stratified, "random", measure="rd", baseline=(-5, 3), unit=0.05
    ),
    "meta-mixed": partial(meta_stratified, "random", reported=2),
    "meta-mixed-rr": partial(meta_stratified, "random", measure="rr", reported=2),
    "meta-mixed-rd": partial(meta_stratified, "random", measure="rd", reported=2),
    "meta-pooled": meta_pooled,
    "meta-hierarchical": meta_hierarchical,
    "meta-estimates": meta_estimates,
    "logistic-auto": partial(logistic, "auto"),
    "logistic-gibbs": partial(logistic, "gibbs"),
    "logistic-nuts": partial(logistic, "nuts"),
    "logistic-groups": partial(logistic, "auto", rows=60, groups=6),
    "logistic-slopes": logistic_slopes,
    "logistic-crossed": partial(logistic_slopes, crossed=True),
    "logistic-groups-nuts": partial(logistic, "nuts", rows=60, groups=6),
}
