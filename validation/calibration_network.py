"""Calibration cases for `network`, written from the model's definition."""

from functools import partial

import numpy as np
from scipy import special

import likelier as lk

NAMES = np.array([*"ABCDE"])
# Loops, three- and four-arm studies, and a treatment that hangs by one study.
DESIGNS = ["AB", "AB", "AC", "BC", "ABC", "AD", "ABCD", "CD", "AC", "DE"]


def population(rng, effect_sd, has_spread=True):
    """Each treatment's θ, τ, and the truth about them by the names of a fit's parameters."""
    theta = rng.normal(0, effect_sd / np.sqrt(2), len(NAMES))
    tau = abs(rng.normal(0, 0.5)) * has_spread
    truth = {f"[{name} vs A]": x - theta[0] for name, x in zip(NAMES[1:], theta[1:], strict=True)}
    return theta, tau, truth


def arms(rng, theta, tau):
    """Each arm's study, its treatment's place, and its departure from its study's mean."""
    study = np.repeat(np.arange(len(DESIGNS)), [*map(len, DESIGNS)])
    treatment = np.searchsorted(NAMES, [*"".join(DESIGNS)])
    return study, treatment, centred(study, rng.normal(theta[treatment], tau / np.sqrt(2)))


def centred(study, values):
    return values - (np.bincount(study, values) / np.bincount(study))[study]


def binomial(rng, study, treatment, departures, baseline, sizes):
    n = rng.integers(*sizes, len(study))
    risks = special.expit(rng.normal(*baseline, len(DESIGNS))[study] + departures)
    table = {
        "study": study,
        "treatment": NAMES[treatment],
        "events": rng.binomial(n, risks),
        "n": n,
    }
    options = {"prior_baseline": "normal({}, {})".format(*baseline), "shared_control": "split"}
    return table, options | {"reference": "A", "seed": rng.integers(2**31)}


def counts(rng, model="random", effect_sd=2.5, baseline=(0, 10), sizes=(20, 300)):
    theta, tau, truth = population(rng, effect_sd, model == "random")
    table, options = binomial(rng, *arms(rng, theta, tau), baseline, sizes)
    fit = lk.network(table, model=model, prior_effect=f"normal(0, {effect_sd})", **options)
    truth = {f"log_odds_ratio{pair}": x for pair, x in truth.items()}
    if model == "random":
        new = rng.normal(theta[1] - theta[0], tau)
        truth |= {"tau": tau, "odds_ratio_new_study[B vs A]": np.exp(new)}
    posterior = {name: fit[name] for name in truth} | {"E vs C": fit.contrast("E", "C")}
    return truth | {"E vs C": np.exp(theta[4] - theta[2])}, posterior, [fit.method]


def regression(rng):
    theta, tau, _ = population(rng, 1)
    study, treatment, departures = arms(rng, theta, tau)
    x, slope = rng.normal(size=len(DESIGNS)), rng.normal(0, 0.5)
    departures += centred(study, slope * (x - x.mean())[study] * (treatment > 0))
    table, options = binomial(rng, study, treatment, departures, (-1, 1), (20, 300))
    priors = {"prior_effect": "normal(0, 1)", "prior_slope": "normal(0, 0.5)"}
    fit = lk.network(table | {"dose": x[study]}, covariates="dose", **priors, **options)
    return {"slope[dose]": slope, "residual_tau": tau}, fit, [fit.method]


def contrasts(rng):
    """Every pair of arms, whose errors are correlated within a study."""
    theta, tau, truth = population(rng, 2.5)
    study, treatment, departures = arms(rng, theta, tau)
    errors = rng.uniform(0.1, 0.5, len(study))
    values = rng.normal(departures, errors)
    a, b = np.nonzero(np.triu(study[:, None] == study, 1))
    table = {"study": study[a], "treat1": NAMES[treatment[a]], "treat2": NAMES[treatment[b]]}
    table |= {"TE": values[a] - values[b], "seTE": np.hypot(errors[a], errors[b])}
    fit = lk.network(table, estimate_is="log-or", reference="A", seed=rng.integers(2**31))
    truth = {f"log_odds_ratio{pair}": x for pair, x in truth.items()}
    return truth | {"tau": tau}, fit, [fit.method]


CASES = {
    "network, default priors": counts,
    "network, sparse": partial(counts, effect_sd=1, baseline=(-3.5, 1), sizes=(10, 50)),
    "network, common effect": partial(counts, model="common", baseline=(-1, 2)),
    "network, meta-regression": regression,
    "network, contrasts": contrasts,
}
