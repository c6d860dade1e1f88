"""Runs every test*.cmd case of JAGS's classic-bugs suite, volumes 1 and 2, unchanged.

    python validation/classic_bugs.py SUITE [CASE ...]

SUITE is the folder that holds vol1 and vol2; a CASE begins a name such as seeds/test2. A case
passes if each mean is within 0.15 sd of the suite's benchmark, as JAGS's own check has it, and each
sd is within Monte Carlo error of a long JAGS run. JAGS (through Rscript and rjags) runs once for
each case, and its summaries are kept in the user's cache folder.
"""

import argparse
import json
import subprocess
import sys
from collections import Counter
from dataclasses import replace
from pathlib import Path

import numpy as np
from classic_bugs_cases import Case, read_cases, run_jags
from platformdirs import user_cache_path

from likelier.analyses.jags.model import Model
from likelier.core.arrays import Floats
from likelier.core.diagnostics import ess_mean
from likelier.core.errors import LikelierError

MEAN_LIMIT = 0.15
# In standard errors: about one false alarm in 200 runs of the suite's 700 columns.
ERROR_LIMIT = 4.5
# A JAGS run worth fewer draws misjudges its own error, so it is made longer, up to these seconds.
LEAST_EFFECTIVE, LONGEST = 30, 320
CACHE = user_cache_path("likelier-validation", appauthor=False)

# By column: the mean, its Monte Carlo error, the sd, and its Monte Carlo error.
Summary = dict[str, list[float]]


def summarise(names: list[str], draws: Floats) -> Summary:
    """`draws` is shaped (column, chain, draw)."""
    mean = draws.mean(axis=(1, 2))
    squares = (draws - mean[:, None, None]) ** 2
    sd = np.sqrt(squares.mean(axis=(1, 2)))
    with np.errstate(all="ignore"):
        mean_error = sd / np.sqrt(ess_mean(draws))
        sd_error = squares.std(axis=(1, 2)) / np.sqrt(ess_mean(squares)) / (2 * sd)
    table = np.nan_to_num([mean, mean_error, sd, sd_error]).T
    return dict(zip(names, table.tolist(), strict=True))


def jags_summary(case: Case, seconds: float, run_missing: bool = True) -> Summary:
    """Of the longest run that is kept, if it is long enough; otherwise of a new one."""
    path = CACHE / f"{case.name.replace('/', '-')}.json"
    kept = json.loads(path.read_text()) if path.exists() else {"seconds": 0, "summary": {}}
    while run_missing and (kept["seconds"] < seconds or _is_too_short(kept)):
        seconds = max(seconds, 4 * kept["seconds"])
        # With no benchmark, this run alone says what the means are, however long it takes.
        least = 1000 if case.benchmark else 2 * case.iterations
        # With glm, JAGS gives seeds' sigma an sd of 0.138. Quadrature gives 0.1436.
        run = run_jags(replace(case, glm=False), least, 100 * case.iterations, seconds)
        summary = summarise(list(run.names), run.draws)
        kept = {"seconds": seconds, "iterations": run.iterations, "summary": summary}
        CACHE.mkdir(parents=True, exist_ok=True)
        path.write_text(json.dumps(kept))
    return kept["summary"]


def _is_too_short(kept: dict) -> bool:
    sizes = [(sd / error) ** 2 for _, error, sd, _ in kept["summary"].values() if error]
    return min(sizes, default=np.inf) < LEAST_EFFECTIVE and kept["seconds"] < LONGEST


def our_summary(case: Case, method: str = "auto", seed: int = 1) -> Summary:
    """As in JAGS, the burn-in is also the time in which samplers adapt.

    Every iteration is kept. Some benchmarks are themselves out by most of the limit (that of
    `litters` by 0.12 sd, against quadrature), and the noise of thinning would decide those cases.
    """
    settings = {"chains": case.chains, "adapt": case.burn_in, "method": method, "seed": seed}
    model = Model(case.model, case.data, case.inits, progress=False, **settings)
    draws = model.draw(case.monitors, case.iterations)
    return summarise(list(draws.names), np.moveaxis(draws.values, 2, 0))


def _gap(difference: float, unit: float) -> float:
    """A column that is constant must agree to rounding."""
    return 0.0 if abs(difference) < 1e-9 else abs(difference) / max(unit, 1e-300)


def benchmark_gaps(summary: Summary, expected: dict[str, tuple[float, float]]) -> dict[str, float]:
    """How far each mean lies from the benchmark's, in its sds."""
    return {name: _gap(summary[name][0] - mean, sd) for name, (mean, sd) in expected.items()}


def error_gaps(ours: Summary, theirs: Summary, statistic: int) -> dict[str, float]:
    """How far two runs' means (0) or sds (2) lie apart, in Monte Carlo errors."""
    return {
        name: _gap(
            ours[name][statistic] - other[statistic],
            np.hypot(ours[name][statistic + 1], other[statistic + 1]),
        )
        for name, other in theirs.items()
    }


def worst(gaps: dict[str, float]) -> tuple[float, str]:
    if not gaps:
        return 0.0, "-"
    name = max(gaps, key=gaps.__getitem__)
    return gaps[name], f"{gaps[name]:.2f} {name}"


def judge(case: Case, ours: Summary, jags: Summary) -> str:
    """Print a row. JAGS's own run stands in where a benchmark is absent, or JAGS fails it too."""
    recorded = case.expected()
    missed = benchmark_gaps(jags, recorded) if jags else {}
    gaps = benchmark_gaps(ours, recorded)
    from_jags = benchmark_gaps(ours, {name: (each[0], each[2]) for name, each in jags.items()})
    jags_fails = worst(missed)[0] > MEAN_LIMIT
    outdated = [name for name, gap in gaps.items() if jags_fails and gap > MEAN_LIMIT]
    mean, mean_text = worst(gaps | {name: from_jags[name] for name in outdated} or from_jags)
    sd, sd_text = worst(error_gaps(ours, jags, 2))
    passed = mean <= MEAN_LIMIT and sd <= ERROR_LIMIT
    verdict = ("pass" if jags else "not compared with JAGS") if passed else "FAIL"
    remark = (
        f" (JAGS fails the benchmark; by JAGS's means: {', '.join(outdated)})" if outdated else ""
    )
    means_apart = worst(error_gaps(ours, jags, 0))[1]
    _row(case.name, mean_text, worst(missed)[1], means_apart, sd_text, verdict + remark)
    return verdict


def _row(name: str, *cells: str) -> None:
    print(f"{name:<25}" + "".join(f"{cell:<25}" for cell in cells).rstrip(), flush=True)


def main() -> int:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawTextHelpFormatter
    )
    parser.add_argument("suite", type=Path)
    parser.add_argument("cases", nargs="*")
    parser.add_argument("--method", default="auto")
    parser.add_argument("--seed", type=int, default=1)
    parser.add_argument("--most", type=int, help="shorten our runs to this many iterations")
    parser.add_argument("--jags-seconds", type=float, default=5, help="of sampling, for each case")
    parser.add_argument("--jags", choices=["as-needed", "only", "never"], default="as-needed")
    options = parser.parse_args()
    cases = read_cases(options.suite, options.cases)
    if not cases:
        parser.error(f"no such case under {options.suite}")
    _row(
        "The worst of",
        "mean - benchmark (sd)",
        "JAGS's (sd)",
        "mean - JAGS (errors)",
        "sd - JAGS (errors)",
    )
    verdicts: Counter[str] = Counter()
    for case in cases:
        try:
            jags = jags_summary(case, options.jags_seconds, options.jags != "never")
        except subprocess.CalledProcessError as error:
            _row(case.name, f"JAGS stopped: {' '.join(error.stderr.split())}")
            jags = {}
        if options.jags == "only":
            continue
        if options.most and options.most < case.iterations:
            case = replace(case, iterations=options.most)
        try:
            verdicts[judge(case, our_summary(case, options.method, options.seed), jags)] += 1
        except LikelierError as error:
            _row(case.name, f"FAIL: {error}")
            verdicts["FAIL"] += 1
    if options.jags == "only":
        return 0
    print(f"Of {len(cases)} cases:", ", ".join(f"{n} {verdict}" for verdict, n in verdicts.items()))
    return int("FAIL" in verdicts)


if __name__ == "__main__":
    sys.exit(main())
