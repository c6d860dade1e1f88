"""Fit every meta-analysis in a file under each model, and check the most extreme by brute force.

    python validation/cochrane.py COUNTS.csv [--every N] [--models random,common-rr] [--extreme 20]

A model's name may end in a measure other than the odds ratio.
The file has the plain layout, with an `outcome` column. Exit status 1 means a failure, a stated
numerical error above 1e-3, or a difference from brute force above 1e-3.
"""

import argparse
import json
import sys
import warnings

import dense_meta
import numpy as np

import likelier as lk
from likelier.results.progress import Progress

MODELS = "random,common,random-rr,common-rr,random-rd,common-rd,pooled,hierarchical"
LIMIT = 1e-3


def fit(data, name):
    model, _, measure = name.partition("-")
    return lk.meta(data, model=model, **({"measure": measure} if measure else {}))


def fit_all(analyses, model):
    """Each analysis's stated error, or None where it failed."""
    errors = []
    with Progress(model, len(analyses)) as progress:
        for data in analyses:
            try:
                (result,) = json.loads(fit(data, model).to_json())["results"]
                check(result)
                errors.append(result.get("numerical_error", 0.0))
            except Exception as error:
                print(f"{model}, analysis {data.outcome}: {error!r}", flush=True)
                errors.append(None)
            progress.advance()
    return errors


def check(result):
    own = [
        value
        for study in result["studies"]
        for key, value in study.items()
        if key in result["parameters"]
    ]
    for summary in [*result["parameters"].values(), *own]:
        assert summary["lower"] <= summary["median"] <= summary["upper"], summary
        assert abs(summary.get("p_above", 0.5) + summary.get("p_below", 0.5) - 1) < 1e-4, summary
    assert result["log_evidence"] < 0


def most_extreme(analyses, count):
    """The leaders on each of several counts, in turn."""
    scores = []
    for data in analyses:
        events = np.array([data.events_treatment, data.events_control])
        n = np.array([data.n_treatment, data.n_control])
        logits = np.log((events + 0.5) / (n - events + 0.5))
        effects, weights = (
            logits[0] - logits[1],
            1 / (1 / (events + 0.5) + 1 / (n - events + 0.5)).sum(0),
        )
        mean = np.average(effects, weights=weights)
        heterogeneity = weights @ (effects - mean) ** 2 / max(len(data) - 1, 1)
        empty, full = (
            (events == 0).sum() / (events.sum() + 1),
            (events == n).sum() / ((n - events).sum() + 1),
        )
        scores.append(
            (
                len(data),
                n.max(),
                abs(mean),
                heterogeneity,
                empty,
                full,
                weights.max() / weights.min(),
            )
        )
    ranked = np.argsort(-np.array(scores), axis=0).ravel()
    return [analyses[i] for i in list(dict.fromkeys(ranked.tolist()))[:count]]


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("counts")
    parser.add_argument("--every", type=int, default=1, help="fit only every Nth analysis")
    parser.add_argument("--models", default=MODELS)
    parser.add_argument("--extreme", type=int, default=20)
    arguments = parser.parse_args()
    warnings.simplefilter("error", RuntimeWarning)
    analyses = lk.read_studies(arguments.counts)
    extreme = most_extreme(analyses, arguments.extreme)

    passed = True
    print("| Model | Analyses | Failures | Stated error | Checked | Probability | Log evidence |")
    print("|---|---:|---:|---:|---:|---:|---:|")
    for model in arguments.models.split(","):
        errors = fit_all(analyses[:: arguments.every], model)
        failures, stated = errors.count(None), max(filter(None, errors), default=0.0)
        measure = model.partition("-")[2] or "or"
        gaps = [dense_meta.differences(data, fit(data, model), measure) for data in extreme]
        probability, evidence = np.max([(0, 0), *gaps], axis=0)
        cells = (
            model,
            len(errors),
            failures,
            f"{stated:.1e}",
            len(gaps),
            f"{probability:.1e}",
            f"{evidence:.1e}",
        )
        print(f"| {' | '.join(map(str, cells))} |", flush=True)
        passed &= not failures and max(stated, probability, evidence) < LIMIT
    sys.exit(not passed)


if __name__ == "__main__":
    main()
