"""Calibration cases for a trial: its adjusted risk ratio, shrunken subgroups and sparse data."""

from functools import partial

import numpy as np
from calibration_analyses import two_risks
from scipy.special import expit

import likelier as lk

ROWS, SITES, LEVELS = 90, 5, 3


def trial(measure, rng, sites=False, subgroup=None):
    """Few patients, and often a common event, where the two measures differ most."""
    dose, arm = rng.normal(0, 10, ROWS), np.arange(ROWS) % 2
    site, level = np.arange(ROWS) // 2 % SITES, rng.permutation(ROWS) % LEVELS
    centre, slope, effect = rng.normal(0, [1, 0.08, 0.7])
    m, truth, formula = centre + slope * (dose - dose.mean()), {}, "y ~ arm + dose"
    if sites:
        sd = abs(rng.normal(0, 1))
        m, formula = m + rng.normal(0, sd, SITES)[site], f"{formula} + (1|site)"
    ratio = "risk_ratio" if measure == "rr" else "odds_ratio"
    if subgroup:
        codes, tau = {"site": site, "level": level}[subgroup], abs(rng.normal(0, 0.5))
        effects = effect + rng.normal(0, tau, codes.max() + 2)
        if subgroup == "level":
            main = np.r_[0, rng.normal(0, 0.8, LEVELS - 1)][level]
            m += main - main.mean()
        else:
            truth[f"{ratio}_new[site]"] = np.exp(effects[-1])
        treated, control = two_risks(measure, m, effects[codes])
        truth[f"tau[{subgroup}]"] = tau
        for k in (0, 1):
            truth[f"{ratio}[{subgroup}: {k}]"] = np.exp(effects[k])
            truth[f"risk_difference[{subgroup}: {k}]"] = (treated - control)[codes == k].mean()
    else:
        treated, control = two_risks(measure, m, effect)
        truth = {"dose": slope, f"{ratio}[arm]": np.exp(effect), "risk_control": control.mean()}
        truth["risk_difference"] = (treated - control).mean()
        truth |= {"sd[Intercept|site]": sd} if sites else {}
    y = rng.binomial(1, np.where(arm, treated, control))
    if y.min() == y.max():  # which is refused; choosing runs by their data alone biases nothing
        return trial(measure, rng, sites, subgroup)
    fit = lk.logistic(
        formula,
        {"y": y, "dose": dose, "arm": arm, "site": site, "level": level},
        arm="arm",
        measure=measure,
        subgroup=subgroup,
        prior_intercept="normal(0, 1)",
        prior_slope=["normal(0, 0.8)", "dose=normal(0, 0.08)", "arm=normal(0, 0.7)"],
        draws=1000,
        seed=int(rng.integers(2**31)),
    )
    methods = [each["computation"]["method"] for each in fit.to_dict().get("subgroups", [])]
    return truth, {name: fit[name] for name in truth}, methods or [fit.method]


def sparse(rng, levels, rows, prior, draw):
    """Levels as fixed effects, many of which have no events or only events."""
    arm, level = np.arange(rows) % 2, np.arange(rows) // 2 % levels
    x = np.column_stack([arm, level[:, None] == np.arange(1, levels)])
    slopes = draw(rng, levels)
    y = rng.binomial(1, expit(rng.normal(0, 10) + (x - x.mean(axis=0)) @ slopes))
    if y.min() == y.max():
        return sparse(rng, levels, rows, prior, draw)
    options = {"prior_slope": prior, "draws": 2000, "seed": int(rng.integers(2**31))}
    fit = lk.logistic("y ~ arm + C(level)", {"y": y, "arm": arm, "level": level}, **options)
    truth = dict(zip(("arm", "C(level)[1]", "C(level)[2]"), slopes, strict=False))
    return truth, {name: fit[name] for name in truth}, [fit.method]


def many_sites(rng):
    return sparse(rng, 40, 320, "normal(0, 2.5)", lambda rng, size: rng.normal(0, 2.5, size))


def long_tails(rng):
    return sparse(rng, 3, 24, "cauchy(0, 1)", lambda rng, size: rng.standard_cauchy(size))


CASES = {
    "trial-rr": partial(trial, "rr"),
    "trial-rr-sites": partial(trial, "rr", sites=True),
    "trial-subgroups-or": partial(trial, "or", subgroup="level"),
    "trial-subgroups-rr": partial(trial, "rr", sites=True, subgroup="level"),
    "trial-subgroups-sites": partial(trial, "rr", sites=True, subgroup="site"),
    "trial-many-sites": many_sites,
    "trial-long-tails": long_tails,
}
