"""`accuracy` against long JAGS runs, and against two published analyses.

    python validation/accuracy.py FOLDER REFERENCE.json

FOLDER holds the tables that the reference names, as NAME.csv. They come with R's mada, meta4diag
and DTAplots, and with MetaDTA. Exit status 1 means that a figure is too far out.
"""

import json
import sys
from dataclasses import replace
from pathlib import Path

import numpy as np

import likelier as lk
from likelier.analyses.mixed import fit_mixed
from likelier.inference.mixed import Outcomes

MOST_ERRORS = 4
LEVELS = np.array([0.025, 0.5, 0.975])
OURS = {
    "sd_logit_sensitivity": "tau_sensitivity",
    "sd_logit_specificity": "tau_specificity",
    "rho": "correlation",
    "lr_positive": "positive_likelihood_ratio",
    "lr_negative": "negative_likelihood_ratio",
}
# Lower limit, median and upper limit. CopulaDTA's vignette fits the bivariate model in Stan.
TELOMERASE = {"sensitivity": (0.687, 0.769, 0.837), "specificity": (0.694, 0.912, 0.983)}
# Its priors, but that its correlation piles up at -1 and 1, where this one is uniform.
VAGUE = {
    "prior_sensitivity": "normal(0, 10)",
    "prior_specificity": "normal(0, 10)",
    "prior_tau": "halfcauchy(2.5)",
    "prior_correlation": 1,
}
# mada's vignette adds 0.5 to every cell, takes the log odds as normal, and uses REML, to which
# vague priors come nearest.
AUDIT_C = {
    "sensitivity": (0.808, 0.891, 0.941),
    "specificity": (0.715, 0.780, 0.833),
    "positive_likelihood_ratio": (3.26, 4.03, 4.99),
    "negative_likelihood_ratio": (0.081, 0.14, 0.234),
}
# Like is set against like, so a median may differ by only this share of the published interval.
NEAR = 0.05


def distances(marginal, theirs):
    """Of any mean, and of each quantile, in the joint Monte Carlo errors of the two runs."""
    values, weights = marginal.points()
    quantiles = marginal.quantile(LEVELS)
    below = values < quantiles[:, None]
    shift = np.sqrt((below - LEVELS[:, None]) ** 2 @ weights**2)
    errors = (marginal.quantile(LEVELS + shift) - marginal.quantile(LEVELS - shift)) / 2
    found = (quantiles - theirs["quantiles"]) / np.hypot(errors, theirs["mcse_quantiles"])
    if (error := marginal.diagnostics["mcse"]) is None:
        return found
    return np.append(found, (marginal.mean - theirs["mean"]) / np.hypot(error, theirs["mcse_mean"]))


def against_jags(folder, references):
    print("| Data | Studies | Figures | Root mean square | Largest | In |\n" + "|---" * 6 + "|")
    worst = 0
    for name, reference in references.items():
        fit = lk.accuracy(folder / f"{name}.csv")
        found = {
            key: np.abs(distances(fit[OURS.get(key, key)], theirs))
            for key, theirs in reference["parameters"].items()
        }
        every, key = np.concatenate([*found.values()]), max(found, key=lambda key: found[key].max())
        cells = name, fit.data["studies"], every.size, f"{np.sqrt(np.mean(every**2)):.2f}"
        print("|", " | ".join(map(str, [*cells, f"{every.max():.2f}", OURS.get(key, key)])), "|")
        worst = max(worst, every.max())
    return worst < MOST_ERRORS


def as_mada(fit):
    """The same model and priors, on mada's approximation to the likelihood."""
    found = fit.posterior
    right = found.studies.correct.ravel() + 0.5
    wrong = found.studies.tested.ravel() + 1 - right
    outcomes = Outcomes.normal(np.log(right / wrong), 1 / right + 1 / wrong)
    draws = fit_mixed(replace(found.draws.model, outcomes=outcomes), found.model.seed)
    return replace(found, draws=draws).marginals


def against_papers(folder):
    print("\n| Data | Quantity | Published | By their method | By default |\n" + "|---" * 5 + "|")
    telomerase, audit = (lk.accuracy(folder / f"{name}.csv") for name in ("telomerase", "auditc"))
    cases = [
        ("Telomerase", TELOMERASE, lk.accuracy(folder / "telomerase.csv", **VAGUE), telomerase),
        ("AUDIT-C", AUDIT_C, as_mada(lk.accuracy(folder / "auditc.csv", **VAGUE)), audit),
    ]
    agrees = True
    for name, figures, alike, default in cases:
        for key, (low, median, high) in figures.items():
            estimates = figures[key], alike[key].estimate(), default[key].estimate()
            texts = ("{1:.3g} ({0:.3g} to {2:.3g})".format(*each) for each in estimates)
            print("|", " | ".join([name, key, *texts]), "|")
            agrees &= abs(alike[key].median - median) < NEAR * (high - low)
    return agrees


if __name__ == "__main__":
    folder, file = map(Path, sys.argv[1:])
    results = against_jags(folder, json.loads(file.read_text())["data"]), against_papers(folder)
    sys.exit(not all(results))
