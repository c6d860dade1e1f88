"""`accuracy` beside JAGS at its best.

    python benchmarks/accuracy.py [FOLDER] [--seconds 2]

FOLDER holds a table for each test. Without it, the tables are parts of the ultrasound example.
"""

import argparse
import subprocess
import tempfile
from functools import partial
from pathlib import Path

import harness
import numpy as np
from harness import Report, duration, rounded, seconds

import likelier as lk
from likelier.core.diagnostics import chain_diagnostics

EFFECTIVE_DRAWS = 10_000
TIMED = ("sensitivity", "specificity", "tau_sensitivity", "tau_specificity", "correlation")
# JAGS's glm module stops at a study that reports only one group, so those two are left out.
BOTH_GROUPS = ["study != 'Appleman 1987'", "study != 'Jongbloets 1994'"]
PARTS = {
    "ultrasound": BOTH_GROUPS,
    "with symptoms": [*BOTH_GROUPS, "patients = symptomatic"],
    "without": [*BOTH_GROUPS, "patients = asymptomatic"],
    "from 1995": ["year >= 1995"],
}


def summarise(path, where):
    return lk.accuracy(path, where=where).summary()


def everything(path, where):
    return lk.accuracy(path, where=where).to_dict()


def effective_draws(fit):
    """Of the worst parameter: by the weights alone, or by the error of its mean if that is less."""
    found = [(fit[name].diagnostics, fit[name].sd) for name in TIMED]
    return min(min(each["ess_bulk"], (sd / each["mcse"]) ** 2) for each, sd in found)


def jags_seconds(studies, budget):
    """The time that JAGS's quickest form takes to the effective draws, and that form's name."""
    with tempfile.TemporaryDirectory() as folder:
        file, script = Path(folder, "data.csv"), harness.ROOT / "benchmarks/peers/accuracy.R"
        table = np.vstack([studies.correct, studies.tested]).T
        np.savetxt(file, table, "%d", ",", header="tp,tn,diseased,healthy", comments="")
        command = ["Rscript", script, file, folder, str(budget)]
        times = []
        for line in subprocess.check_output(command, text=True).splitlines():
            name, set_up, sampling = line.split(",")
            draws = np.loadtxt(Path(folder, name), delimiter=",", skiprows=1).T
            effective = chain_diagnostics(draws[:, None]).ess_bulk.min()
            times.append((float(set_up) + float(sampling) * EFFECTIVE_DRAWS / effective, name))
    return min(times)


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("folder", nargs="?", type=Path)
    parser.add_argument("--seconds", type=float, default=2, help="of sampling, for each JAGS form")
    given = parser.parse_args()
    tables = {name: (harness.EXAMPLES / "ultrasound.csv", where) for name, where in PARTS.items()}
    if given.folder:
        tables = {path.stem: (path, None) for path in sorted(given.folder.glob("*.csv"))}
    rows, ratios = [], []
    for name, (path, where) in tables.items():
        fit = lk.accuracy(path, where=where)
        studies, effective = fit.posterior.studies, effective_draws(fit)
        shortfall = max(1, EFFECTIVE_DRAWS / effective)
        ours, whole = (
            shortfall * seconds(partial(way, path, where), 0.5) for way in (summarise, everything)
        )
        theirs, form = jags_seconds(studies, given.seconds)
        ratios.append(theirs / ours)
        times = map(duration, (ours, whole, theirs))
        label = f"{name} ({len(studies)} studies)"
        rows.append((label, rounded(effective), *times, form, rounded(ratios[-1])))
    rows.append(("Geometric mean", *[""] * 5, rounded(harness.geometric_mean(ratios))))
    method = (
        f"The bivariate model under the default priors, to {EFFECTIVE_DRAWS:,} effective draws of "
        "the worst of the two means, the two sds and the correlation. likelier: reading the file, "
        "the fit and its `summary()`, to which the ratio refers; and the same with all of its "
        "JSON, which adds every study's shrunken values. Its time is scaled up if it has too few "
        "effective draws, and never down. JAGS: compiling, 800 iterations of warm-up and sampling "
        f"(scaled from about {given.seconds:g} s), in the quickest of four forms: centred or not, "
        "with or without its glm module."
    )
    columns = ("Data", "Effective draws", "likelier", "With JSON", "JAGS", "Form", "Times faster")
    harness.save("accuracy", Report("Diagnostic accuracy beside JAGS", method, columns, rows))


if __name__ == "__main__":
    main()
