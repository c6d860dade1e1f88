"""Every feature as a job on made-up data of any size, for scaling.py.

    python benchmarks/scaling_jobs.py FOLDER [WORD ...]

writes the data of the jobs whose names hold one of the words, and prints their calls as JSON.
"""

import json
import shlex
import sys
from collections.abc import Callable
from contextlib import chdir
from pathlib import Path
from typing import Any, NamedTuple

import pandas as pd
import scaling_data as made

from likelier.analyses.registry import analyses
from likelier.interfaces.app.catalogue import as_typed
from likelier.interfaces.cli.commands import command_line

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
SCRIPT = """model in "{}"
data in "{}"
compile, nchains(2)
initialize
update 1000
monitor b
update 5000
coda *
"""


class Files:
    """Writes a call's inputs in the current folder, and keeps their names."""

    def __init__(self, stem: str) -> None:
        self.stem, self.names = stem, []

    def __call__(self, content: pd.DataFrame | str, suffix: str = ".csv") -> str:
        self.names.append(name := f"{self.stem}-{len(self.names)}{suffix}")
        if isinstance(content, str):
            Path(name).write_text(content)
        elif suffix == ".xlsx":
            content.to_excel(name, index=False)
        else:
            content.to_csv(name, index=False)
        return name


Inputs = Callable[[int, Files], dict[str, Any]]


class Job(NamedTuple):
    """Its name starts with its command. `inputs` gives the options that depend on the size."""

    name: str
    usual: int
    unit: str
    inputs: Inputs
    options: dict[str, Any]

    def call(self, size: int, files: Files) -> dict[str, Any]:
        """As each of the three interfaces takes it."""
        analysis = analyses()[self.name.split()[0].rstrip(",")]
        options, as_json = self.inputs(size, files) | self.options, "--json" in self.name
        request = analysis.request(**options)
        outputs = {k: Path(v).suffix for k, v in options.items() if request.declared[k].saving}
        return {
            "function": analysis.function,
            "options": options,
            "json": as_json,
            "words": shlex.split(command_line(request))[1:] + ["--json"] * as_json,
            "form": {"analysis": analysis.command, "values": as_typed(analysis, options)},
            "files": files.names,
            "outputs": outputs,
        }


def table(make: Callable[[int], pd.DataFrame], suffix: str = ".csv") -> Inputs:
    return lambda size, file: {"data": file(make(size), suffix)}


def model(text: str, make: Callable[[int], pd.DataFrame], option: str = "model") -> Inputs:
    return lambda size, file: {option: file(text, ".bug"), "data": [file(make(size))]}


def two_arms(size: int, _: Files) -> dict[str, Any]:
    return {"data": f"{size // 5}/{size}", "control_counts": f"{size // 4}/{size}"}


def one_arm(size: int, _: Files) -> dict[str, Any]:
    return {"data": f"{size // 3}/{size}"}


def panel(size: int, file: Files) -> dict[str, Any]:
    priors = [f"Expert {i + 1}=normal({i / size - 0.7:.3f}, 0.3)" for i in range(size)]
    return two_arms(300, file) | {"under": priors}


def earlier_trials(size: int, file: Files) -> dict[str, Any]:
    return two_arms(300, file) | {"under": f"Earlier=from:{file(made.trials(size))}"}


def diagram(size: int, file: Files) -> dict[str, Any]:
    return {"source": file(made.diagram(size), ".txt")}


def script(size: int, file: Files) -> dict[str, Any]:
    named = file(REGRESSION, ".bug"), file(made.regression_data(size))
    return {"file": file(SCRIPT.format(*named), ".cmd")}


def analysis_file(size: int, file: Files) -> dict[str, Any]:
    data = file(made.trials(15))
    entry = '[[analysis]]\nname = "No. {0}"\ncommand = "meta"\ndata = "{1}"\nprior_tau = "{2}"\n'
    entries = (entry.format(i, data, f"halfnormal({0.2 + i / size:.3f})") for i in range(size))
    return {"file": file("\n".join(["format = 1", *entries]), ".toml")}


def job(name: str, usual: int, unit: str, inputs: Inputs, **options: Any) -> Job:
    return Job(name, usual, unit, inputs, options)


def compare(name: str, inputs: Inputs = two_arms, **options: Any) -> Job:
    return job(f"compare{name}", 300, "patients an arm", inputs, **options)


def meta(name: str, make=made.trials, **options: Any) -> Job:
    return job(f"meta{name}", 15, "studies", table(make), **options)


def network(name: str, usual: int = 12, **options: Any) -> Job:
    return job(f"network{name}", usual, "studies", table(made.network), event_is="bad", **options)


def accuracy(name: str, usual: int = 12, **options: Any) -> Job:
    return job(f"accuracy{name}", usual, "studies", table(made.diagnoses), **options)


def logistic(name: str, formula: str = FORMULA, usual: int = 1000, **options: Any) -> Job:
    return job(f"logistic{name}", usual, "rows", table(made.patients), formula=formula, **options)


def run(name: str, usual: int, unit: str, text: str, make, **options: Any) -> Job:
    return job(f"run{name}", usual, unit, model(text, make), **options)


def plan(name: str, **options: Any) -> Job:
    options |= {"risk_control": 0.3, "risk_treatment": 0.25, "event_is": "bad"}
    return job(f"plan{name}", 100, "patients", lambda size, _: {"patients": size}, **options)


PATIENTS, OUTCOMES = table(made.patients), table(made.outcomes)
BY_ARM = {"response": "died", "arm": "drug", "control": "0"}
MATCHED = {"formula": FORMULA, "matched": "set"}
SAVED = {"report": "report.html", "save_draws": "draws.csv"}
OBSERVATIONAL = {"crude": True, "interactions": True, "c_statistic": True}
JOBS = [
    compare(""),
    compare(" --prior-effect", prior_effect="halfnormal(1)"),
    compare(" --test --sensitivity", test=True, sensitivity=True, threshold="rd:-0.02"),
    compare(" --report", report="report.html"),
    compare(", one arm", one_arm, threshold="risk:0.3"),
    job("compare --under", 2, "priors", panel),
    job("compare --under, from earlier trials", 6, "trials", earlier_trials),
    job("compare, a row per patient", 10_000, "rows", PATIENTS, **BY_ARM),
    job("compare, from Excel", 500, "rows", table(made.patients, ".xlsx"), **BY_ARM),
    job("compare, many outcomes", 10, "outcomes", OUTCOMES),
    job("compare, many outcomes --plot", 3, "outcomes", OUTCOMES, plot="a.svg"),
    meta(""),
    meta(" --json"),
    meta(" --measure rr, rare events", made.sparse_trials, measure="rr"),
    meta(" of estimates", made.estimates, estimate_is="log-or"),
    meta(" of means", made.means, measure="smd"),
    meta(" of single arms", made.single_arms),
    meta(" --all-models", all_models=True),
    meta(" --test --sensitivity", test=True, sensitivity=True),
    meta(" --leave-one-out", leave_one_out=True),
    meta(" --cumulative", cumulative=True),
    meta(" --subgroup", subgroup="era"),
    meta(" --covariates", covariates="year"),
    meta(" --small-studies", small_studies=True),
    meta(" --publication-bias", publication_bias=True, event_is="bad"),
    meta(" --control-risk-regression", control_risk_regression=True),
    meta(" --summary-of-findings --table", summary_of_findings=True, table="tables.docx"),
    meta(" --plot", plot="forest.svg"),
    meta(" --report, HTML", report="report.html"),
    meta(" --report, Word", report="report.docx"),
    job("meta, many outcomes", 5, "outcomes", table(made.reviews)),
    job("meta, a Cochrane review", 3, "analyses", table(made.cochrane_review), table="a.xlsx"),
    network(""),
    network(" --inconsistency", 6, inconsistency=True),
    network(" --contributions", 6, contributions=True),
    network(" --report, Word", 6, report="report.docx"),
    accuracy(""),
    accuracy(" --subgroup --covariates", subgroup="era", covariates="year"),
    accuracy(" --leave-one-out", 8, leave_one_out=True),
    accuracy(" --report, Word", report="report.docx"),
    logistic(""),
    logistic(" --arm", arm="drug"),
    logistic(" --measure rr", arm="drug", measure="rr"),
    logistic(" --subgroup", usual=300, arm="drug", subgroup="sex"),
    logistic(" --crude --interactions --c-statistic", f"{FORMULA} + drug:sex", **OBSERVATIONAL),
    logistic(" --test --sensitivity", test=True, sensitivity=True),
    logistic(" --loo --calibration", loo=True, calibration=True),
    logistic(" --report, Word", report="report.docx"),
    logistic(" with group effects", f"{FORMULA} + (1|site)", 150),
    logistic(" with random slopes", f"{FORMULA} + (1 + drug|site)", 150),
    job("logistic --matched", 100, "sets", table(made.matched_sets), **MATCHED),
    run(", a regression", 300, "rows", REGRESSION, made.regression_data),
    run(" --loo", 100, "rows", REGRESSION, made.regression_data, loo=True),
    run(", monitoring every node", 100, "nodes", RISKS, made.controls, draws=1000),
    run(" --report --save-draws", 10, "nodes", RISKS, made.controls, draws=1000, **SAVED),
    run(", a latent series", 50, "steps", SERIES, made.series, monitor="r"),
    job("script", 300, "rows", script),
    job(
        "graph --blanket",
        1000,
        "rows",
        model(REGRESSION, made.regression_data, "source"),
        blanket="a",
    ),
    job("graph --adjust", 10, "covariates", diagram, adjust=("X", "Y")),
    plan(""),
    plan(" --looks", looks=3, futility=0.1),
    plan(" --alpha --looks", looks=2, alpha=0.025),
    job("batch", 3, "analyses", analysis_file),
]

if __name__ == "__main__":
    folder, *words = sys.argv[1:]
    chosen = [job for job in JOBS if not words or any(word in job.name for word in words)]
    with chdir(folder):
        described = [
            {
                "name": job.name,
                "usual": f"{job.usual:,} {job.unit}",
                "calls": [job.call(job.usual * by, Files(f"job{at}x{by}")) for by in FACTORS],
            }
            for at, job in enumerate(chosen)
        ]
    print(json.dumps(described))
