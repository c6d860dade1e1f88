"""Every feature as a job on made-up data of any size, for scaling.py.

    python benchmarks/scaling_jobs.py FOLDER [WORD ...]

writes the data of the jobs whose names hold one of the words, and prints their calls as JSON.
"""

import json
import sys
from collections.abc import Callable
from dataclasses import dataclass, field
from pathlib import Path

import numpy as np
import pandas as pd
from scipy.special import expit

FACTORS = (1, 10, 100)
FORMULA = "died ~ drug + age + sex + dose"
REGRESSION = """model {
  for (i in 1:N) { died[i] ~ dbern(ilogit(a + b * drug[i] + c * (age[i] - 60) / 10)) }
  a ~ dnorm(0, 0.01); b ~ dnorm(0, 0.16); c ~ dnorm(0, 0.16) }"""
RISKS = """model {
  for (i in 1:N) { events_control[i] ~ dbin(p[i], n_control[i]); p[i] ~ dbeta(a, b) }
  a ~ dexp(0.1); b ~ dexp(0.01) }"""
SERIES = """model {
  x[1] ~ dnorm(0, 1); r ~ dunif(-1, 1)
  for (t in 2:N) { x[t] ~ dnorm(r * x[t - 1], 4) }
  for (t in 1:N) { y[t] ~ dnorm(x[t], 1) } }"""


def trials(count: int, outcomes: int = 1) -> pd.DataFrame:
    rng, rows = np.random.default_rng(count), count * outcomes
    n, baseline = rng.integers(30, 600, rows), rng.normal(-2, 0.7, rows)
    year = rng.integers(1980, 2025, rows)
    return pd.DataFrame(
        {
            "outcome": [f"Outcome {i // count + 1}" for i in range(rows)],
            "study": [f"Trial {i % count + 1}" for i in range(rows)],
            "events_treatment": rng.binomial(n, expit(baseline + rng.normal(-0.3, 0.25, rows))),
            "n_treatment": n,
            "events_control": rng.binomial(n, expit(baseline)),
            "n_control": n,
            "year": year,
            "era": np.where(np.arange(rows) % 2, "early", "late"),
        }
    )


def single_arms(count: int) -> pd.DataFrame:
    return trials(count)[["study", "events_control", "n_control"]].set_axis(
        ["study", "events", "n"], axis=1
    )


def estimates(count: int) -> pd.DataFrame:
    rng = np.random.default_rng(count)
    se = rng.uniform(0.1, 0.6, count)
    return pd.DataFrame({"estimate": rng.normal(-0.3, np.hypot(se, 0.25)), "se": se}).round(4)


def patients(count: int) -> pd.DataFrame:
    rng = np.random.default_rng(count)
    drug, age, dose = rng.integers(0, 2, count), rng.normal(60, 10, count), rng.gamma(3, 1, count)
    site = np.arange(count) // 30
    odds = -1 - 0.5 * drug + 0.04 * (age - 60) + rng.normal(0, 0.5, site[-1] + 1)[site]
    columns = {"died": rng.binomial(1, expit(odds)), "drug": drug, "age": age, "dose": dose}
    return pd.DataFrame({**columns, "sex": rng.choice(["F", "M"], count), "site": site}).round(2)


def matched_sets(count: int) -> pd.DataFrame:
    row = np.arange(4 * count)
    return patients(4 * count).assign(died=(row % 4 == 0).astype(int), set=row // 4)


def series(count: int) -> pd.DataFrame:
    rng, state = np.random.default_rng(count), np.zeros(count)
    for t in range(1, count):
        state[t] = rng.normal(0.8 * state[t - 1], 0.5)
    return pd.DataFrame({"y": rng.normal(state)}).round(3)


def outcomes(count: int) -> pd.DataFrame:
    return trials(1, count).drop(columns=["study", "year", "era"])


def reviews(count: int) -> pd.DataFrame:
    return trials(8, count)


def controls(count: int) -> pd.DataFrame:
    return trials(count)[["events_control", "n_control"]]


def regression_data(count: int) -> pd.DataFrame:
    return patients(count)[["died", "drug", "age"]]


def counts(size: int) -> list[str]:
    return [f"{size // 5}/{size}", f"{size // 4}/{size}"]


@dataclass(frozen=True)
class Job:
    """`data` makes a table, or the arguments themselves. `sized` is an option for the size."""

    name: str
    command: str
    usual: int
    unit: str
    data: Callable[[int], pd.DataFrame | list[str]] | None
    options: dict = field(default_factory=dict)
    text: str | None = None
    sized: str | None = None

    def call(self, size: int, folder: Path) -> dict:
        arguments, options = [], dict(self.options)
        made = self.data(size) if self.data else []
        if isinstance(made, pd.DataFrame):
            path = folder / f"{self.data.__name__}-{size}.csv"
            made.to_csv(path, index=False)
            made = [str(path)]
        if self.command in ("run", "graph"):
            model = folder / f"{self.name}.bug"
            model.write_text(self.text)
            arguments, options["data"] = [str(model)], made[0]
        else:
            arguments = [self.text, *made] if self.text else made
        if self.sized:
            options[self.sized] = size
        return {"command": self.command, "arguments": arguments, "options": options}


def compare(name: str, **options) -> Job:
    return Job(f"compare{name}", "compare", 300, "patients an arm", counts, options)


def meta(name: str, data=trials, **options) -> Job:
    return Job(f"meta{name}", "meta", 15, "studies", data, options)


def logistic(name: str, formula: str = FORMULA, usual: int = 1000, **options) -> Job:
    return Job(f"logistic{name}", "logistic", usual, "rows", patients, options, formula)


def plan(name: str, **options) -> Job:
    options |= {"risk_control": 0.3, "risk_treatment": 0.25, "event_is": "bad"}
    return Job(f"plan{name}", "plan", 100, "patients", None, options, sized="patients")


BY_ARM = {"response": "died", "arm": "drug", "control": "0"}
JOBS = [
    compare(""),
    compare(" --prior-effect", prior_effect="halfnormal(1)"),
    compare(" --test --sensitivity", test=True, sensitivity=True, threshold="rd:-0.02"),
    compare(" --report", report="report.html"),
    Job("compare, a row per patient", "compare", 10_000, "rows", patients, BY_ARM),
    Job("compare, many outcomes", "compare", 10, "outcomes", outcomes),
    Job("compare, many outcomes --plot", "compare", 3, "outcomes", outcomes, {"plot": "a.svg"}),
    meta(""),
    meta(" --json", json=True),
    meta(" of estimates", estimates, estimate_is="log-or"),
    meta(" of single arms", single_arms),
    meta(" --all-models", all_models=True),
    meta(" --test --sensitivity", test=True, sensitivity=True),
    meta(" --leave-one-out", leave_one_out=True),
    meta(" --cumulative", cumulative=True),
    meta(" --subgroup", subgroup="era"),
    meta(" --covariates", covariates="year"),
    meta(" --small-studies", small_studies=True),
    meta(" --plot", plot="forest.svg"),
    meta(" --report", report="report.html"),
    Job("meta, many outcomes", "meta", 5, "outcomes", reviews),
    logistic(""),
    logistic(" --arm", arm="drug"),
    logistic(" --test --sensitivity", test=True, sensitivity=True),
    logistic(" --loo --calibration", loo=True, calibration=True),
    logistic(" --report", report="report.html"),
    logistic(" with group effects", f"{FORMULA} + (1|site)", 150),
    Job("logistic --matched", "logistic", 100, "sets", matched_sets, {"matched": "set"}, FORMULA),
    Job("run, a regression", "run", 300, "rows", regression_data, {}, REGRESSION),
    Job("run, monitoring every node", "run", 100, "nodes", controls, {"draws": 1000}, RISKS),
    Job(
        "run --report --save-draws",
        "run",
        10,
        "nodes",
        controls,
        {"draws": 1000, "report": "report.html", "save_draws": "draws.csv"},
        RISKS,
    ),
    Job("run, a latent series", "run", 50, "steps", series, {"monitor": "r"}, SERIES),
    Job("graph --blanket", "graph", 1000, "rows", regression_data, {"blanket": "a"}, REGRESSION),
    plan(""),
    plan(" --looks", looks=3, futility=0.1),
    plan(" --alpha --looks", looks=2, alpha=0.025),
]

if __name__ == "__main__":
    folder, words = Path(sys.argv[1]), sys.argv[2:]
    chosen = [job for job in JOBS if not words or any(word in job.name for word in words)]
    described = [
        {
            "name": job.name,
            "usual": f"{job.usual:,} {job.unit}",
            "calls": [job.call(job.usual * factor, folder) for factor in FACTORS],
        }
        for job in chosen
    ]
    print(json.dumps(described))
