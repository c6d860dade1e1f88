"""Logistic regression against nutpie, rstanarm, MCMClogit, JAGS and statsmodels, on one core.

    python benchmarks/logistic.py --peer-python PYTHON           # small data, and a million rows
    python benchmarks/logistic.py --peer-python PYTHON --large   # peers on large data: 10 minutes

PYTHON (or the variable LIKELIER_PEER_PYTHON) is an interpreter that has pymc and nutpie.
"""

import harness  # isort: skip

import argparse
import os
import subprocess
import sys
import tempfile
import tracemalloc
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pandas as pd
import statsmodels.api as sm
from scipy.special import expit

import likelier as lk
from likelier.core.diagnostics import chain_diagnostics
from likelier.core.marginals import DrawsMarginal

PEERS = Path(__file__).with_name("peers")
COLUMNS = ("nutpie", "rstanarm", "MCMClogit", "JAGS")
GROUP_PRIOR = "exponential(1)"  # rstanarm offers no half-normal


@dataclass
class Case:
    """`frame` has y, n, predictors, and perhaps group. `runs` is (warm-up, draws) by sampler."""

    name: str
    frame: pd.DataFrame
    runs: dict[str, tuple[int, int]]
    slope: bool = False
    """Whether the first predictor's effect varies between the groups too."""

    @property
    def predictors(self) -> list[str]:
        return [name for name in self.frame if name not in ("y", "n", "group")]

    def fit(self) -> lk.Fit:
        outcome = "y" if self.frame.n.max() == 1 else "prop(y, n)"
        bracket = f"(1 + {self.predictors[0]}|group)" if self.slope else "(1|group)"
        terms = self.predictors + [bracket] * ("group" in self.frame)
        formula = f"{outcome} ~ {' + '.join(terms)}"
        priors = {"prior_group": GROUP_PRIOR} if "group" in self.frame else {}
        fit = lk.logistic(formula, self.frame, threads=1, **priors)
        fit.summary()
        return fit

    def standardised(self) -> pd.DataFrame:
        """The columns on which the default priors are stated, and on which the peers mix best."""
        frame = self.frame.drop(columns=self.predictors)
        for k, name in enumerate(self.predictors):
            x = self.frame[name].to_numpy(float)
            subjects = np.repeat(x, self.frame.n)
            scale = 1 if set(x) == {0, 1} else subjects.std(ddof=1)
            frame[f"x{k}"] = (x - subjects.mean()) / scale
        return frame.assign(slope=self.frame[self.predictors[0]]) if self.slope else frame


def simulated(rows: int, columns: int, groups: int = 0, slope_sd: float = 0) -> pd.DataFrame:
    """Correlated normal predictors, a quarter of them cut to 0/1."""
    rng = np.random.default_rng(1)
    x = rng.standard_normal((rows, columns)) + 0.5 * rng.standard_normal((rows, 1))
    x[:, ::4] = x[:, ::4] > 0.8
    frame = pd.DataFrame(x).add_prefix("v")
    logits = x @ rng.normal(0, columns**-0.5, columns) - 1
    if groups:
        frame["group"] = np.arange(rows) % groups + 1
        logits += rng.normal(0, 0.7, groups)[frame.group - 1]
        logits += x[:, 0] * rng.normal(0, slope_sd, groups)[frame.group - 1] if slope_sd else 0
    return frame.assign(y=(rng.random(rows) < expit(logits)).astype(np.int8), n=np.int8(1))


def small_cases() -> list[Case]:
    births, wells, herds = (
        pd.read_csv(harness.EXAMPLES / f"{name}.csv") for name in ("birthwt", "wells", "cbpp")
    )
    births = births[["age", "lwt", "smoke", "ptl", "ht", "ui"]].assign(y=births.low, n=1)
    wells = wells[["arsenic", "distance", "education"]].assign(y=1 * (wells.switch == "yes"), n=1)
    periods = pd.get_dummies(herds.period, prefix="period", drop_first=True, dtype=int)
    herds = periods.assign(y=herds.incidence, n=herds["size"], group=herds.herd)
    long, short = (500, 10_000), (300, 3_000)
    return [
        Case(
            "birthwt, 189 × 6",
            births,
            {
                "nutpie": long,
                "rstanarm": long,
                "MCMClogit": (500, 100_000),
                "JAGS": (200, 3_000),
                "JAGS+glm": long,
            },
        ),
        Case(
            "wells, 3,020 × 3",
            wells,
            {
                "nutpie": long,
                "rstanarm": short,
                "MCMClogit": (500, 20_000),
                "JAGS": (50, 300),
                "JAGS+glm": (50, 1_000),
            },
        ),
        Case(
            "cbpp, 15 groups",
            herds,
            dict.fromkeys(("nutpie", "nutpie, centred", "rstanarm", "JAGS", "JAGS+glm"), long),
        ),
    ]


def large_cases() -> list[Case]:
    brief = (300, 2_000)
    return [
        Case(
            "100,000 × 20",
            simulated(100_000, 20),
            {
                "nutpie": brief,
                "rstanarm": (200, 800),
                "MCMClogit": (200, 10_000),
                "JAGS+glm": (20, 300),
            },
        ),
        Case(
            "10,000 × 5, 300 groups",
            simulated(10_000, 5, 300),
            {
                "nutpie": (400, 4_000),
                "nutpie, centred": (400, 4_000),
                "rstanarm": brief,
                "JAGS": (100, 500),
                "JAGS+glm": (100, 2_000),
            },
        ),
        Case(
            "30,000 × 3, 300 groups with slopes",
            simulated(30_000, 3, 300, slope_sd=0.4),
            dict.fromkeys(("nutpie", "nutpie, centred"), (400, 2_000)),
            slope=True,
        ),
    ]


def worst_ess(draws: np.ndarray) -> float:
    """Of draws shaped (parameter, chain, draw)."""
    return float(chain_diagnostics(draws).ess_bulk.min())


def our_rate(case: Case) -> tuple[float, float]:
    seconds, fit = harness.seconds(case.fit), case.fit()
    draws = [values for name, values in fit.joint.columns.items() if "odds_ratio" not in name]
    if fit.method != "importance":
        return worst_ess(np.array(draws)) / seconds, seconds
    sampled = [DrawsMarginal(values, fit.joint.weights) for values in draws]
    sizes = [min(m.diagnostics["ess_bulk"], (m.sd / m.diagnostics["mcse"]) ** 2) for m in sampled]
    return min(sizes) / seconds, seconds


def peer_rate(
    sampler: str, run: tuple[int, int], data: Path, python: str, cap: float
) -> float | None:
    """None if the peer is not installed, fails or outlasts the cap; the reason is printed."""
    program = (
        [python, PEERS / "logistic_nutpie.py"]
        if "nutpie" in sampler
        else ["Rscript", PEERS / "logistic.R"]
    )
    out = data.with_suffix(".draws")
    command = [*program, sampler, data, *map(str, run), out]
    try:
        printed = subprocess.run(command, check=True, capture_output=True, timeout=cap).stdout
    except (OSError, subprocess.SubprocessError) as error:
        print(f"{sampler} gave no result: {error}", file=sys.stderr)
        return None
    return worst_ess(np.fromfile(out).reshape(-1, 1, run[1])) / float(printed.split()[-1])


def race(case: Case, python: str, cap: float) -> list[str]:
    ours, seconds = our_rate(case)
    with tempfile.TemporaryDirectory() as folder:
        data = Path(folder, "data.csv")
        case.standardised().to_csv(data, index=False)
        rates = {name: peer_rate(name, run, data, python, cap) for name, run in case.runs.items()}
    best = [
        max((r for name, r in rates.items() if r and name.startswith(peer)), default=0)
        for peer in COLUMNS
    ]
    tried = [any(name.startswith(peer) for name in rates) for peer in COLUMNS]
    cells = [
        harness.rounded(rate) if rate else "no result" if ran else ""
        for rate, ran in zip(best, tried, strict=True)
    ]
    lead = f"{harness.rounded(ours / max(best))}×" if any(best) else ""
    return [case.name, harness.duration(seconds), harness.rounded(ours), *cells, lead]


def against_maximum_likelihood(rows: int, columns: int) -> list[str]:
    case = Case("", simulated(rows, columns), {})
    ours = harness.seconds(case.fit, warm=False)
    theirs = harness.seconds(
        lambda: (
            sm.Logit(case.frame.y, sm.add_constant(case.frame[case.predictors])).fit(disp=0).bse
        ),
        warm=False,
    )
    tracemalloc.start()
    case.fit()
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    memory = 1 + peak / case.frame.memory_usage().sum()
    return [
        f"{rows:,} × {columns}",
        harness.duration(ours),
        harness.duration(theirs),
        f"{ours / theirs:.2f}",
        f"{memory:.1f}",
    ]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument(
        "--peer-python", default=os.environ.get("LIKELIER_PEER_PYTHON", sys.executable)
    )
    parser.add_argument("--large", action="store_true", help="race the peers on the large data")
    options = parser.parse_args()
    cases, cap = (large_cases(), 300) if options.large else (small_cases(), 40)
    reports = [
        harness.Report(
            "Logistic regression" + " on large data" * options.large,
            "Effective draws per second, group effects included. likelier is timed from data frame "
            "to summary, at its default accuracy. The peers run one chain on standardised "
            "predictors, and nutpie's compilation is left out.",
            ["Data", "Time", "likelier", *COLUMNS, "Over the best"],
            [race(case, options.peer_python, cap) for case in cases],
        )
    ]
    if not options.large:
        sizes = ((100_000, 20), (1_000_000, 20), (100_000, 200))
        reports.append(
            harness.Report(
                "Logistic regression against maximum likelihood",
                "The whole posterior to 1% of its sd, against statsmodels' `Logit.fit` with its "
                "standard errors. Memory is the data plus the peak allocated, over the data.",
                ["Rows × columns", "likelier", "statsmodels", "Ratio", "Memory"],
                [against_maximum_likelihood(*size) for size in sizes],
            )
        )
    harness.save("logistic-large" if options.large else "logistic", *reports)


if __name__ == "__main__":
    main()
