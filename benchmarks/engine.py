"""The engine beside JAGS, by the worst monitored column's effective draws per second.

    python benchmarks/engine.py [SUITE [CASE ...]]    JAGS's classic-bugs suite
    python benchmarks/engine.py --clinical            the eight models in models/
    python benchmarks/engine.py --exposure            one logistic model; whole processes; threads

SUITE, the folder that holds vol1 and vol2, may instead be given as LIKELIER_CLASSIC_BUGS.
"""

import argparse
import gc
import os
import sys
import tempfile
import time
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path
from subprocess import CalledProcessError
from typing import Any

import harness
import numpy as np
from harness import Report, duration, rounded
from models.simulate import r_dump, write_suite

from likelier.analyses.jags.model import Model
from likelier.core.arrays import Floats
from likelier.core.diagnostics import chain_diagnostics
from likelier.core.words import plural
from likelier.data.modeldata import read_model_data
from likelier.engine.kernels.compile import announcing

sys.path.append(str(harness.ROOT / "validation"))
from classic_bugs_cases import Case, read_cases, run_jags

WARM_UP = 1000
LEAST, MOST = 1000, 10_000
JAGS_SECONDS = 1.0
COLUMNS = ("Model", "Draws", "JAGS", "ESS/s", "likelier", "ESS/s", "Ratio")
METHOD = "The monitored columns are scored, over the CPU time from the files to the draws."
PROTOCOL = (
    f"Two chains, {WARM_UP:,} iterations of warm-up, no thinning. Both then make the same number "
    f"of draws: as many, from {LEAST:,} to {MOST:,} a chain, as JAGS makes in {JAGS_SECONDS:g} s."
)


@dataclass(frozen=True)
class Timing:
    seconds: float
    ess: float
    iterations: int
    label: str = ""

    @property
    def rate(self) -> float:
        return self.ess / self.seconds

    def cells(self) -> list[str]:
        return [duration(self.seconds) + self.label, rounded(self.rate)]


def worst_ess(draws: Floats) -> float:
    """`draws` is shaped (column, chain, draw). Constant columns have no ESS."""
    return float(np.nanmin(chain_diagnostics(draws).ess_bulk))


def time_jags(case: Case, least: int, most: int, seconds: float) -> Timing:
    timings = []
    for glm in (True, False):
        try:
            run = run_jags(replace(case, glm=glm), least, most, seconds)
        except CalledProcessError:
            if not glm:
                raise
            continue  # the module cannot run every model
        label = " (glm)" if run.used_glm else ""
        timings.append(Timing(run.seconds, worst_ess(run.draws), run.iterations, label))
        if not run.used_glm:
            break  # the module took no node, so the run without it would be the same
    return max(timings, key=lambda timing: timing.rate)


def run_ours(case: Case, iterations: int, **options: Any) -> Floats:
    settings = {"chains": case.chains, "adapt": case.burn_in, "seed": case.seed, "threads": 1}
    settings |= options
    model = Model(case.model, case.data, case.inits, progress=False, **settings)
    model.update(case.burn_in - settings["adapt"])
    return np.moveaxis(model.draw(case.monitors, iterations).values, 2, 0)


def timed_run(case: Case, iterations: int, **options: Any) -> tuple[Floats, float]:
    """The draws and seconds of one run, as JAGS gets, unless that one had to compile."""
    compiled: list[bool] = []
    gc.collect()  # so that no model pays for the garbage of those before it
    with announcing(partial(compiled.append, True)):
        start = time.process_time()
        draws = run_ours(case, iterations, **options)
        seconds = time.process_time() - start
    return timed_run(case, iterations, **options) if compiled else (draws, seconds)


def time_ours(case: Case, iterations: int, **options: Any) -> Timing:
    draws, seconds = timed_run(case, iterations, **options)
    return Timing(seconds, worst_ess(draws), iterations)


def row(name: str, jags: Timing, ours: Timing) -> list[str]:
    cells = [name, f"{jags.iterations:,}", *jags.cells(), *ours.cells()]
    cells.append(rounded(ours.rate / jags.rate))
    print(*cells, sep="\t", file=sys.stderr, flush=True)
    return cells


def suite_report(title: str, cases: list[Case]) -> Report:
    run_ours(replace(cases[0], burn_in=100), 100)
    rows, ratios = [], []
    for case in (replace(case, chains=2, burn_in=WARM_UP) for case in cases):
        jags = time_jags(case, LEAST, MOST, JAGS_SECONDS)
        ours = time_ours(case, jags.iterations)
        rows.append(row(case.name, jags, ours))
        ratios.append(ours.rate / jags.rate)
    for label, ratio in ("Geometric mean", harness.geometric_mean(ratios)), ("Lowest", min(ratios)):
        rows.append([f"**{label}**", *[""] * 5, f"**{rounded(ratio)}**"])
    return Report(title, f"{METHOD} {PROTOCOL}", COLUMNS, rows)


def exposure_reports(folder: Path) -> list[Report]:
    model, table = harness.EXAMPLES / "exposure.bug", harness.EXAMPLES / "exposure.csv"
    data = read_model_data(table)
    (folder / "data.R").write_text(r_dump({k: data[k] for k in ("disease", "exposed", "N")}))
    monitors = ("beta_0", "beta_1", "OR", "pos.prob")
    case = Case("exposure", model, folder / "data.R", None, monitors, burn_in=7000)
    run_ours(case, 100)
    sampling, whole = [], []
    for chains in (1, 4):
        name, each = plural(chains, "chain"), replace(case, chains=chains)
        jags = time_jags(each, MOST, MOST, 0)
        sampling.append(row(name, jags, time_ours(each, MOST, adapt=2000)))
        peer = ("Rscript", Path(__file__).with_name("peers") / "exposure.R", model, table)
        theirs = min(harness.process_seconds(*peer, str(chains), glm, budget=1) for glm in "TF")
        options = f"--adapt 2000 --burn-in 5000 --draws {MOST} --threads 1 --chains {chains}"
        command = (harness.LIKELIER, "run", model, "--data", table, "--monitor", ",".join(monitors))
        ours = harness.process_seconds(*command, *options.split())
        whole.append([name, duration(theirs), duration(ours), rounded(theirs / ours)])
    run = "examples/exposure.bug: 2,000 iterations of adaptation, 5,000 of burn-in, 10,000 draws."
    return [
        Report("A logistic model in the JAGS language", f"{run} {METHOD}", COLUMNS, sampling),
        Report(
            "The same, as whole processes",
            "From the shell to a printed summary, on one thread. JAGS at its quicker, with or "
            "without `glm`.",
            ("", "Rscript with rjags", "likelier run", "Ratio"),
            whole,
        ),
    ]


def threads_report(cases: list[Case]) -> Report:
    rows = []
    for case in (replace(case, chains=4) for case in cases):
        one, two = (harness.seconds(partial(run_ours, case, 5000, threads=n)) for n in (1, 2))
        rows.append([case.name, duration(one), duration(two), rounded(one / two)])
    method = f"Four chains of {WARM_UP:,} + 5,000 iterations, from the files to the draws."
    return Report("Chains on threads", method, ("Model", "One core", "Two cores", "Ratio"), rows)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("suite", nargs="?", default=os.environ.get("LIKELIER_CLASSIC_BUGS"))
    parser.add_argument("cases", nargs="*")
    parser.add_argument("--clinical", action="store_true")
    parser.add_argument("--exposure", action="store_true")
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as name:
        write_suite(folder := Path(name))
        if options.clinical:
            harness.save(
                "engine-clinical", suite_report("Eight clinical models", read_cases(folder))
            )
        elif options.exposure:
            threads = threads_report(read_cases(folder, ["network", "survival", "time_series"]))
            harness.save("engine-exposure", *exposure_reports(folder), threads)
        elif options.suite and (cases := read_cases(Path(options.suite), options.cases)):
            harness.save("engine", suite_report("JAGS's classic-bugs suite", cases))
        else:
            parser.error("give the folder of the classic-bugs suite, or set LIKELIER_CLASSIC_BUGS")


if __name__ == "__main__":
    main()
