"""The engine beside JAGS on models of the kinds that are hardest to speed up.

    python benchmarks/engine_kinds.py [--methods] [--keep FOLDER] [MODEL ...]

`--methods` compares `auto` with both forced methods instead. Most of the time goes to JAGS, so
`--keep` saves its runs in a folder and uses any that are there. Draws are scored by R's posterior.
"""

import harness  # isort: skip

import argparse
import hashlib
import subprocess
import sys
import tempfile
from collections.abc import Callable, Sequence
from dataclasses import replace
from pathlib import Path

import numpy as np
from engine import JAGS_SECONDS, LEAST, MOST, PROTOCOL, Case, Timing, run_jags, timed_run
from harness import Report, geometric_mean, rounded
from models.simulate import Simulated, r_dump
from models.simulate_kinds import TUNING, UNTUNED

from likelier.core.arrays import Floats

HERE = Path(__file__).parent
SEEDS = (1, 2, 3)
HALVES = {"Hard JAGS models used in tuning": TUNING, "Hard JAGS models kept from tuning": UNTUNED}
METHOD = (
    "Effective draws per second (ESS/s) is the lowest bulk effective sample size of the monitored "
    "columns, by R's posterior, over the CPU time from the model and data files to the draws. "
    f"{PROTOCOL} Figures are geometric means over {len(SEEDS)} seeds."
)

# The draws (column, chain, draw), and the seconds that they took.
Run = tuple[Floats, float]


def write_case(simulate: Callable[[np.random.Generator], Simulated], folder: Path) -> Case:
    name, (data, inits, monitors) = simulate.__name__, simulate(np.random.default_rng(1))
    paths = folder / f"{name}-data.R", folder / f"{name}-inits.R"
    for path, values in zip(paths, (data, inits), strict=True):
        path.write_text(r_dump(values))
    model = HERE / "models" / "kinds" / f"{name}.bug"
    return Case(name, model, paths[0], paths[1] if inits else None, tuple(monitors.split()))


def jags_runs(case: Case, folder: Path) -> list[Run]:
    """With `glm`, and also without if that module took a node."""
    files = [path.read_bytes() for path in (case.model, case.data, case.inits) if path]
    digest = hashlib.sha256(repr((files, case.monitors, PROTOCOL)).encode()).hexdigest()[:12]
    runs = []
    for glm in (True, False):
        path = folder / f"{case.name}-{case.seed}-{glm}-{digest}.npz"
        if not path.exists():
            run = run_jags(replace(case, glm=glm), LEAST, MOST, JAGS_SECONDS)
            np.savez(path, draws=run.draws, seconds=run.seconds, used_glm=run.used_glm)
        with np.load(path) as kept:
            runs.append((kept["draws"], float(kept["seconds"])))
            if not kept["used_glm"]:
                break
    return runs


def scored(runs: Sequence[Run]) -> list[Timing]:
    with tempfile.TemporaryDirectory() as folder:
        paths = [Path(folder) / str(k) for k in range(len(runs))]
        for path, (draws, _) in zip(paths, runs, strict=True):
            np.concatenate([draws.shape, draws.ravel()]).tofile(path)
        sizes = subprocess.check_output(["Rscript", HERE / "peers" / "worst_ess.R", *paths]).split()
    return [
        Timing(seconds, float(size), draws.shape[2])
        for (draws, seconds), size in zip(runs, sizes, strict=True)
    ]


def rates(case: Case, methods: Sequence[str], folder: Path) -> Floats:
    """ESS/s by seed: of JAGS at its better, and then of each method for as many draws."""
    cases = [replace(case, seed=seed) for seed in SEEDS]
    peers = [jags_runs(each, folder) for each in cases]
    timings = iter(scored([run for runs in peers for run in runs]))
    best = [max((next(timings) for _ in runs), key=lambda each: each.rate) for runs in peers]
    ours = [
        timed_run(each, jags.iterations, method=method)
        for method in methods
        for each, jags in zip(cases, best, strict=True)
    ]
    return np.reshape([timing.rate for timing in (*best, *scored(ours))], (-1, len(SEEDS)))


def report(title: str, cases: Sequence[Case], forced: bool, folder: Path) -> Report:
    """`auto` beside JAGS, or beside the better of the forced methods."""
    rows, every, methods = [], [], ("auto", "gibbs", "nuts") if forced else ("auto",)
    for case in cases:
        jags, auto, *others = rates(case, methods, folder)
        rivals = others or [jags]
        every.append(ratios := auto / np.max(rivals, axis=0))
        figures = (*map(geometric_mean, (*rivals, auto, ratios)), ratios.min())
        rows.append([case.name, *map(rounded, figures)])
        print(*rows[-1], sep="\t", file=sys.stderr, flush=True)
    names = ("`gibbs`", "`nuts`", "`auto`") if forced else ("JAGS", "likelier")
    totals = (f"**{rounded(each)}**" for each in (geometric_mean(np.ravel(every)), np.min(every)))
    rows.append(["**All**", *[""] * len(names), *totals])
    rival = "the better forced method" if forced else "JAGS at its better, with or without `glm`"
    columns = ("Model", *(f"{name}, ESS/s" for name in names), "Ratio", "Lowest of any seed")
    return Report(title, f"{METHOD} The ratio is to {rival}.", columns, rows)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("models", nargs="*")
    parser.add_argument("--methods", action="store_true")
    parser.add_argument("--keep", type=Path, metavar="FOLDER")
    options = parser.parse_args()
    reports = []
    with tempfile.TemporaryDirectory() as folder:
        (kept := options.keep or Path(folder)).mkdir(parents=True, exist_ok=True)
        for title, half in HALVES.items():
            chosen = [each for each in half if each.__name__ in (options.models or [each.__name__])]
            cases = [write_case(simulate, Path(folder)) for simulate in chosen]
            if cases:
                reports.append(report(title, cases, options.methods, kept))
    harness.save("engine-methods" if options.methods else "engine-kinds", *reports)


if __name__ == "__main__":
    main()
