"""`network` beside JAGS at its best, and as the studies grow.

    python benchmarks/network.py [FOLDER] [--seconds 3]

FOLDER holds tables of study, treatment, events and n. The variable LIKELIER_NETWORKS may name it.
Without one, the smoking example is run.
"""

import harness  # isort: skip

import argparse
import os
import tracemalloc
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd
from against_jags import EFFECTIVE_DRAWS, effective_draws, jags_method, jags_seconds
from harness import Report, duration, rounded, seconds
from scipy.special import expit

import likelier as lk


def basic(fit):
    return [name for name in fit if name.startswith("log_odds_ratio[") or name == "tau"]


def summarise(data, **options):
    fit = lk.network(data, **options)
    return [fit[name].estimate() for name in basic(fit)]


def race(path, budget):
    arms = pd.read_csv(path, dtype={"treatment": str}).sort_values("study", kind="stable")
    treatments, names = pd.factorize(arms.treatment)
    fit = lk.network(path, reference=names[0])
    effective = effective_draws(fit, basic(fit))
    ours = max(1, EFFECTIVE_DRAWS / effective) * seconds(partial(summarise, path), 0.5)
    splits = seconds(lambda: lk.network(path, inconsistency=True).to_dict(), 0.5, warm=False)
    studies = pd.factorize(arms.study)[0] + 1
    columns = {"study": studies, "treatment": treatments + 1, "events": arms.events, "n": arms.n}
    theirs, form = jags_seconds("network.R", columns, budget)
    label = f"{path.stem} ({studies.max()} studies, {len(names)} treatments)"
    times = map(duration, (ours, splits, theirs))
    return (label, rounded(effective), *times, form, rounded(theirs / ours)), theirs / ours


def simulated(studies, baseline):
    """Of 12 treatments, with 15% of the studies having three or four arms."""
    rng = np.random.default_rng(studies)
    effects, rows = rng.normal(0, 0.4, 12), []
    for study in range(studies):
        arms = rng.choice(12, rng.choice([2, 3, 4], p=[0.85, 0.12, 0.03]), replace=False)
        n, logits = (
            rng.integers(30, 300),
            rng.normal(rng.normal(baseline, 0.8) + effects[arms], 0.2),
        )
        events = rng.binomial(n, expit(logits))
        rows += [(study, f"T{arm}", count, n) for arm, count in zip(arms, events, strict=True)]
    return pd.DataFrame(rows, columns=["study", "treatment", "events", "n"])


def growth(label, baseline):
    cells = []
    for studies in (20, 200, 2_000):
        work = partial(summarise, simulated(studies, baseline))
        time = seconds(work)
        tracemalloc.start()
        work()
        cells.append(f"{duration(time)}, {tracemalloc.get_traced_memory()[1] / 1e6:.0f} MB")
        tracemalloc.stop()
    return label, *cells


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("folder", nargs="?", type=Path, default=os.getenv("LIKELIER_NETWORKS"))
    parser.add_argument("--seconds", type=float, default=3, help="of sampling, for each JAGS form")
    given = parser.parse_args()
    paths = (
        sorted(given.folder.glob("*.csv")) if given.folder else [harness.EXAMPLES / "smoking.csv"]
    )
    rows, ratios = zip(*(race(path, given.seconds) for path in paths), strict=True)
    mean = ("Geometric mean", *[""] * 5, rounded(harness.geometric_mean(ratios)))
    method = (
        f"Random effects under the default priors, to {EFFECTIVE_DRAWS:,} effective draws of the "
        "worst of τ and the effects against the reference. likelier: reading the file, the fit and "
        "those summaries, to which the ratio refers; and the same with every split of direct and "
        f"indirect evidence and all of the JSON. {jags_method(given.seconds)}"
    )
    columns = (
        "Network",
        "Effective draws",
        "likelier",
        "With splits",
        "JAGS",
        "Form",
        "Times faster",
    )
    harness.save(
        "network",
        Report("Network meta-analysis beside JAGS", method, columns, [*rows, mean]),
        Report(
            "Network meta-analysis as the studies grow",
            "Simulated networks of 12 treatments: the time to the summaries, and the peak memory "
            "allocated.",
            ("Typical risk", "20 studies", "200 studies", "2,000 studies"),
            [growth("27%", -1), growth("2%", -4)],
        ),
    )


if __name__ == "__main__":
    main()
