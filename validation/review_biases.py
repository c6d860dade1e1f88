"""Publication bias against published analyses, and both it and the control risk on made-up reviews.

    python validation/review_biases.py [FOLDER] [--runs 200]

FOLDER holds bem2011.csv (Cohen's d, as in R's RoBMA) and bangertdrowns2004.csv (as in R's metadat),
each with the columns yi and sei. Without it, only the simulations are run.
"""

import argparse
from pathlib import Path

import numpy as np
from calibration_reviews import published, trials
from scipy import special

import likelier as lk
from likelier.core.priors import parse_prior
from likelier.inference.frequentist import Observed
from likelier.inference.selection_models import (
    ABSENT,
    BIAS,
    MEAN,
    BiasModel,
    NoBias,
    SmallStudyBias,
    StepFunction,
)


def read(file):
    (studies,) = lk.read_studies(file)
    return Observed(studies.estimates, studies.standard_errors)


def one_model(studies, *model):
    return BiasModel(*model).integrate(studies).refined(4).refined(16)


def bem(folder):
    """RoBMA fits on Fisher's z, which is about d / 2, and halves the priors' scales to match."""
    d, error = read(folder / "bem2011.csv")
    patients = (8 + d * d) / (2 * error**2)
    z = Observed(np.arcsinh(d / 2), (patients - 3) ** -0.5)
    tau = "invgamma(1, 0.075)"
    priors = {"test_prior": "normal(0, 0.5)", "prior_tau": tau, "prior_peese": "halfcauchy(10)"}
    fit = lk.meta({"yi": z.estimate, "sei": z.error}, publication_favours="higher", **priors)
    found = fit.to_dict()["publication_bias"]
    for name, value in (("effect", 0.479), ("heterogeneity", 0.143), ("bias", 16.32)):
        yield f"Bem: Bayes factor for {name}", value, found[f"bayes_factor_{name}"]
    yield "Bem: averaged effect", 0.037, 2 * found["probability_effect"] * found["effect"]["mean"]

    effect = parse_prior("normal(0.075, 0.05)[0, inf]")
    pet, peese = parse_prior("halfcauchy(1)"), parse_prior("halfcauchy(10)")
    for name, value, *model in (
        ("nothing", -3.28, ABSENT, ABSENT, NoBias()),
        ("an effect", 14.91, effect, ABSENT, NoBias()),
        ("an effect and τ", 12.85, effect, parse_prior(tau), NoBias()),
        ("a step at 0.05", 13.70, ABSENT, ABSENT, StepFunction((0.05,), 1)),
        ("steps at 0.05 and 0.1", 12.58, ABSENT, ABSENT, StepFunction((0.05, 0.1), 1)),
        ("PET", 15.75, ABSENT, ABSENT, SmallStudyBias(1, pet, z.error, 1)),
        ("PEESE", 15.65, ABSENT, ABSENT, SmallStudyBias(2, peese, z.error, 1)),
    ):
        yield f"Bem: log evidence of {name}", value, one_model(z, *model).log_evidence


def bangert_drowns(folder):
    studies = read(folder / "bangertdrowns2004.csv")
    priors, step = (lk.Normal(0, 1), lk.HalfNormal(1)), StepFunction((0.025, 0.05), 1)
    plain, selected = (one_model(studies, *priors, bias) for bias in (NoBias(), step))
    yield "Bangert-Drowns: no selection", 0.2212, plain.values[MEAN] @ plain.weights
    # publipha's chances are sorted exponentials over their largest, which have this density.
    weights = selected.weights / step.chances(selected.values[BIAS:]).sum(axis=0) ** 3
    yield "Bangert-Drowns: selection", 0.1277, np.average(selected.values[MEAN], weights=weights)


def counts(rng, slope=0.0, effect=-0.4, studies=20):
    """Small trials, with true control risks of about 7% to 30%."""
    x = rng.normal(special.logit(0.15), 0.45, studies)
    effects = rng.normal(effect + slope * (x - special.logit(0.15)), 0.15)
    treated, control = trials(rng, x, effects, rng.integers(25, 200, studies))
    names = "events_treatment", "n_treatment", "events_control", "n_control"
    columns = treated.events, treated.n, control.events, control.n
    return dict(zip(names, columns, strict=True)), control.rough_logit()[0]


def slopes(runs):
    rng = np.random.default_rng(1)
    for truth in (0.0, -0.5):
        found = {"the true risk": [], "the observed risk": []}
        for _ in range(runs):
            data, observed = counts(rng, truth)
            fit = lk.meta(data | {"x": observed}, covariates=["x"], control_risk_regression=True)
            for rows, name in zip(found.values(), ("control_risk_slope", "slope[x]"), strict=True):
                rows.append(fit[name].estimate())
        for name, rows in found.items():
            lower, median, upper = np.transpose(rows)
            mean = f"{median.mean():.3f} ± {median.std() / np.sqrt(runs):.3f}"
            yield truth, name, mean, f"{np.mean((lower < truth) & (truth < upper)):.1%}"


def detection(runs):
    rng = np.random.default_rng(1)

    def selected():
        errors, chances = rng.uniform(0.1, 0.5, 20), np.array([1, 0.1])
        return {"yi": published(rng, 0, 0.15, errors, (0.025,), -1, chances), "sei": errors}

    def complete(effect):
        return lambda: counts(rng, effect=effect)[0]

    for name, review, options in (
        ("No effect, all published", complete(0.0), {}),
        ("Log odds ratio -0.4, all published", complete(-0.4), {}),
        ("Log odds ratio -1, all published", complete(-1.0), {}),
        ("The same, as risk differences", complete(-1.0), {"measure": "rd"}),
        ("No effect, 1 in 10 published unless significant", selected, {"estimate_is": "log-or"}),
    ):
        rows = []
        for _ in range(runs):
            fit = lk.meta(review(), publication_favours="lower", **options)
            found = fit.to_dict()["publication_bias"]
            plain, adjusted = fit.synthesis.mean.median, found["effect"]["median"]
            rows.append((found["bayes_factor_bias"] > 3, plain, adjusted))
        alarms, plain, adjusted = np.mean(rows, axis=0)
        yield name, f"{alarms:.1%}", f"{plain:.3f}", f"{adjusted:.3f}"


def show(columns, rows):
    for row in (columns, ["---"] * len(columns), *rows):
        print("|", " | ".join(f"{x:.4g}" if isinstance(x, float) else x for x in row), "|")
    print(flush=True)


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("folder", nargs="?", type=Path)
    parser.add_argument("--runs", type=int, default=200)
    given = parser.parse_args()
    if given.folder:
        show(("", "Published", "likelier"), [*bem(given.folder), *bangert_drowns(given.folder)])
    show(("True slope", "Regressed on", "Mean estimate", "Coverage"), slopes(given.runs))
    columns = "Reviews", "Bayes factor for bias above 3", "Unadjusted", "Adjusted"
    show(columns, detection(given.runs))


if __name__ == "__main__":
    main()
