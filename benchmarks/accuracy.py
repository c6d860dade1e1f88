"""`accuracy` beside JAGS at its best.

    python benchmarks/accuracy.py [FOLDER] [--seconds 2]

FOLDER holds a table for each test. The variable LIKELIER_ACCURACY may name it. Without one, the
tables are parts of the ultrasound example.
"""

import harness  # isort: skip

import argparse
import os
from functools import partial
from pathlib import Path

from against_jags import EFFECTIVE_DRAWS, effective_draws, jags_method, jags_seconds
from harness import Report, duration, rounded, seconds

import likelier as lk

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


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("folder", nargs="?", type=Path, default=os.getenv("LIKELIER_ACCURACY"))
    parser.add_argument("--seconds", type=float, default=2, help="of sampling, for each JAGS form")
    given = parser.parse_args()
    tables = {name: (harness.EXAMPLES / "ultrasound.csv", where) for name, where in PARTS.items()}
    if given.folder:
        tables = {path.stem: (path, None) for path in sorted(given.folder.glob("*.csv"))}
    rows, ratios = [], []
    for name, (path, where) in tables.items():
        fit = lk.accuracy(path, where=where)
        studies, effective = fit.posterior.studies, effective_draws(fit, TIMED)
        shortfall = max(1, EFFECTIVE_DRAWS / effective)
        ours, whole = (
            shortfall * seconds(partial(way, path, where), 0.5) for way in (summarise, everything)
        )
        counts = zip(
            ("tp", "tn", "diseased", "healthy"), [*studies.correct, *studies.tested], strict=True
        )
        theirs, form = jags_seconds("accuracy.R", dict(counts), given.seconds)
        ratios.append(theirs / ours)
        times = map(duration, (ours, whole, theirs))
        label = f"{name} ({len(studies)} studies)"
        rows.append((label, rounded(effective), *times, form, rounded(ratios[-1])))
    rows.append(("Geometric mean", *[""] * 5, rounded(harness.geometric_mean(ratios))))
    method = (
        f"The bivariate model under the default priors, to {EFFECTIVE_DRAWS:,} effective draws of "
        "the worst of the two means, the two sds and the correlation. likelier: reading the file, "
        "the fit and its `summary()`, to which the ratio refers; and the same with all of its "
        f"JSON, which adds every study's shrunken values. {jags_method(given.seconds)}"
    )
    columns = ("Data", "Effective draws", "likelier", "With JSON", "JAGS", "Form", "Times faster")
    harness.save("accuracy", Report("Diagnostic accuracy beside JAGS", method, columns, rows))


if __name__ == "__main__":
    main()
