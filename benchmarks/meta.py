"""`meta` beside JAGS, and what its further analyses and more studies cost."""

import subprocess
import tempfile
from functools import partial
from pathlib import Path

import harness
import numpy as np
from harness import Report, duration, rounded, seconds

import likelier as lk
from likelier.core.diagnostics import chain_diagnostics
from likelier.core.measures import ODDS_RATIO

NAMES = ("lidocaine", "bcg", "magnesium", "catheters", "blockers", "streptokinase")
EFFECTIVE_DRAWS = 10_000


def counts(name):
    return lk.read_studies(harness.EXAMPLES / f"{name}.csv")[0]


def estimates(name):
    seen = counts(name).observed(ODDS_RATIO)
    y, se = seen.estimate[seen.exists], seen.error[seen.exists]
    labels = tuple(map(str, range(y.size)))
    return lk.Estimates(labels=labels, estimates=y, standard_errors=se, ratio="odds ratio")


def summarise(data, **options):
    return lk.meta(data, **options).summary()


def everything(data):
    return lk.meta(data).to_dict()


def jags_seconds(data):
    """The time to the effective draws of both d and τ: as written, and in any of its forms."""
    if isinstance(data, lk.Estimates):
        columns = {"estimate": data.estimates, "se": data.standard_errors}
    else:
        arms = data.events_treatment, data.n_treatment, data.events_control, data.n_control
        columns = dict(zip(("treated", "n1", "control", "n0"), arms, strict=True))
    with tempfile.TemporaryDirectory() as folder:
        file, script = Path(folder, "data.csv"), harness.ROOT / "benchmarks" / "peers" / "meta.R"
        table = np.column_stack([*columns.values()])
        np.savetxt(file, table, delimiter=",", header=",".join(columns), comments="")
        printed = subprocess.check_output(["Rscript", script, file, folder], text=True)
        times = {}
        for name, set_up, sampling in (line.split(",") for line in printed.splitlines()):
            draws = np.loadtxt(Path(folder, name), delimiter=",", skiprows=1).T
            effective = chain_diagnostics(draws[:, None]).ess_bulk.min()
            times[name] = float(set_up) + float(sampling) * EFFECTIVE_DRAWS / effective
    return min(times["centred"], times["centred with glm"]), min(times.values())


def against_jags(title, read):
    rows, ratios = [], []
    for name in NAMES:
        data = read(name)
        summary, whole = (seconds(partial(way, data), 0.5) for way in (summarise, everything))
        written, tuned = jags_seconds(data)
        ratios.append((written / summary, tuned / summary))
        times = map(duration, (summary, whole, written, tuned))
        rows.append((f"{name} ({len(data)} studies)", *times, *map(rounded, ratios[-1])))
    means = map(rounded, map(harness.geometric_mean, np.transpose(ratios)))
    rows.append(("Geometric mean", "", "", "", "", *means))
    method = (
        "The random-effects model under the default priors. likelier: the fit and its `summary()`, "
        "to which the ratios refer; and the fit with all of its JSON, which adds every study's "
        "shrunken estimate. JAGS: compiling, adapting, and sampling to "
        f"{EFFECTIVE_DRAWS:,} bulk effective draws of both d and τ (scaled from 20,000 "
        "iterations), with or without its glm module, whichever is quicker. Tuned: the same, but "
        "with the model rewritten in non-centred form where that helps."
    )
    times = "likelier", "With JSON", "JAGS", "JAGS tuned"
    return Report(title, method, ("Data", *times, "Times faster", "Than tuned"), rows)


def further_analyses():
    data = counts("streptokinase")
    asked = {
        "One fit": {},
        "`--leave-one-out`": {"leave_one_out": True},
        "`--cumulative`": {"cumulative": True},
        "`--sensitivity` (six priors and the tipping point)": {"sensitivity": True},
        "`--test` (five widths and four models)": {"test": True},
        "`--small-studies`": {"small_studies": True},
        "`--model common`": {"model": "common"},
        "`--model pooled`": {"model": "pooled"},
        "`--model hierarchical`": {"model": "hierarchical"},
    }
    times = [seconds(partial(summarise, data, **options), 0.6) for options in asked.values()]
    rows = [(n, duration(t), rounded(t / times[0])) for n, t in zip(asked, times, strict=True)]
    method = "The 33 streptokinase trials. Each time includes the fit itself and its summary."
    return Report("Further analyses of a review", method, ("", "Time", "In fits"), rows)


def other_outcomes():
    means, rates = counts("stroke"), counts("catheter-days")
    first = counts("catheters").take(np.arange(len(means)))
    a, b, c, d = counts("blockers").take(np.arange(len(means))).cells
    n = a + b + c + d
    excesses = lk.read_studies(
        {"O-E": a - (a + b) * (a + c) / n, "V": (a + b) * (c + d) * (a + c) * (b + d) / n**3}
    )[0]
    kinds = {
        "Counts, odds ratio": (first, "or"),
        "Mean difference": (means, "md"),
        "Standardised mean difference": (means, "smd"),
        "Ratio of means": (means, "rom"),
        "Rate ratio": (rates, "irr"),
        "O−E, hazard ratio": (excesses, "hr"),
    }
    times = [seconds(partial(summarise, data, measure=key), 0.6) for data, key in kinds.values()]
    rows = [(n, duration(t), rounded(t / times[0])) for n, t in zip(kinds, times, strict=True)]
    method = "Nine studies of each kind: the random-effects fit and its summary."
    return Report("Other kinds of outcome", method, ("", "Time", "In fits of counts"), rows)


def growth():
    rows, before = [], None
    for size in (5, 50, 500, 5000):
        i, n = np.arange(1, size + 1), np.full(size, 100)
        events = {"events_treatment": 3 + i % 17, "events_control": 10 + i % 11}
        data = lk.TwoArms(labels=tuple(map(str, i)), n_treatment=n, n_control=n, **events)
        time = seconds(partial(summarise, data), warm=size < 1000)
        rows.append((f"{size:,}", duration(time), rounded(time / before) if before else ""))
        before = time
    method = "The random-effects model with its summary, on made-up studies of 200 patients."
    return Report("More studies", method, ("Studies", "Time", "Times the row above"), rows)


if __name__ == "__main__":
    harness.save(
        "meta",
        against_jags("Meta-analysis of counts", counts),
        against_jags("Meta-analysis of estimates", estimates),
        further_analyses(),
        other_outcomes(),
        growth(),
    )
