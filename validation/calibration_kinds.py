"""Calibration cases for means, rates and O−E, each simulated from patients' or events' own laws.

The rate ratio's likelihood is exact. The others are normal approximations, so their cases test the
approximation too, in studies of 40 to 200 patients an arm.
"""

from functools import partial

import numpy as np

import likelier as lk

STUDIES = 5
ARMS = ("treatment", "control")


def drawn(rng, unit):
    """The priors as options, the true values that are checked, and each study's own effect."""
    effect, tau = rng.normal(0, unit), abs(rng.normal(0, unit / 2))
    new, *own = rng.normal(effect, tau, STUDIES + 1)
    priors = {"prior_effect": lk.Normal(0, unit), "prior_tau": lk.HalfNormal(unit / 2)}
    return priors, {"effect": effect, "tau": tau, "effect_new_study": new}, np.array(own)


def means(measure, rng):
    priors, truth, own = drawn(rng, {"md": 5, "smd": 0.5, "rom": 0.2}[measure])
    control, sd = rng.uniform(40, 80, STUDIES), rng.uniform(5, 15, STUDIES)
    treated = {"md": control + own, "smd": control + own * sd, "rom": control * np.exp(own)}
    data = {}
    for arm, mean in zip(ARMS, (treated[measure], control), strict=True):
        data[f"n_{arm}"] = n = rng.integers(40, 200, STUDIES)
        data[f"mean_{arm}"] = rng.normal(mean, sd / np.sqrt(n))
        data[f"sd_{arm}"] = sd * np.sqrt(rng.chisquare(n - 1) / (n - 1))
    fit = lk.meta(data, measure=measure, **priors)
    return truth, fit, [fit.method]


def rates(events, rng):
    """A study expects about so many `events` in its arms together, whatever its effect."""
    priors, truth, own = drawn(rng, 1)
    times = rng.uniform(20, 200, (2, STUDIES))
    shares = times * np.exp([own, 0 * own])
    counts = rng.poisson(events * rng.lognormal(0, 1, STUDIES) * shares / shares.sum(axis=0))
    data = {f"events_{arm}": each for arm, each in zip(ARMS, counts, strict=True)}
    data |= {f"time_{arm}": each for arm, each in zip(ARMS, times, strict=True)}
    fit = lk.meta(data, **priors)
    return truth, fit, [fit.method]


def log_rank(rng):
    """Exponential survival in equal arms, followed until half the controls would have died."""
    priors, truth, own = drawn(rng, 0.3)
    data = {"O-E": [], "V": []}
    for effect in own:
        is_treated = np.arange(2 * rng.integers(40, 200)) % 2
        times = rng.exponential(np.exp(-effect * is_treated))
        ordered, deaths = is_treated[np.argsort(times)], np.count_nonzero(times < np.log(2))
        share = (ordered[::-1].cumsum() / np.arange(1, ordered.size + 1))[::-1][:deaths]
        data["O-E"].append(ordered[:deaths].sum() - share.sum())
        data["V"].append(share @ (1 - share))
    fit = lk.meta(data, **priors)
    return truth, fit, [fit.method]


CASES = {
    "meta-md": partial(means, "md"),
    "meta-smd": partial(means, "smd"),
    "meta-rom": partial(means, "rom"),
    "meta-irr": partial(rates, 20),
    "meta-irr-sparse": partial(rates, 1.5),
    "meta-o-minus-e": log_rank,
}
