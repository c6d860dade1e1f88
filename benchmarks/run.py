"""Runs the benchmarks beside their peers, one at a time, and writes docs/methods/performance.md.

    python benchmarks/run.py            everything
    python benchmarks/run.py meta       one part again; the others keep their last results

Run it on an idle machine. The peers that it needs are listed on the page.
"""

import json
import os
import platform
import re
import subprocess
import sys
from importlib.metadata import version
from pathlib import Path

import harness
from summary import summary

HERE = Path(__file__).parent
PAGE = harness.ROOT / "docs" / "methods" / "performance.md"
MARK = re.compile(r"^<!-- ([\w-]+) -->\n", re.MULTILINE)  # stands above each part's tables
PARTS = {
    "compare": ["compare.py"],
    "meta": ["meta.py"],
    "review": ["review.py"],
    "publication-bias": ["publication_bias.py"],
    "accuracy": ["accuracy.py"],
    "network": ["network.py"],
    "logistic": ["logistic.py"],
    "logistic-large": ["logistic.py", "--large"],
    "trial": ["trial.py"],
    "priors": ["priors.py"],
    "engine-exposure": ["engine.py", "--exposure"],
    "engine": ["engine.py"],
    "engine-clinical": ["engine.py", "--clinical"],
    "engine-kinds": ["engine_kinds.py"],
    "hierarchical": ["hierarchical.py"],
    "first-run": ["first_run.py"],
    "building": ["building.py"],
    "planning": ["planning.py"],
    "reading": ["reading.py"],
    "documents": ["documents.py"],
    "figures": ["figures.py"],
    "app": ["app.py"],
    "release": ["release.py"],
    "scaling": ["scaling.py"],
}


def processor() -> str:
    info = Path("/proc/cpuinfo")
    lines = info.read_text().splitlines() if info.exists() else []
    names = [line.partition(":")[2].strip() for line in lines if line.startswith("model name")]
    return names[0] if names else platform.processor()


def r_versions() -> str:
    script = (
        "suppressMessages(library(rjags)); v <- function(p) paste(p, packageVersion(p));"
        'cat(paste("JAGS", jags.version()), paste("R", getRversion()), v("rstanarm"),'
        'v("MCMCpack"), sep = ", ")'
    )
    return subprocess.check_output(["Rscript", "-e", script], text=True)


def peer_versions() -> str:
    script = (
        "from importlib.metadata import version;"
        "print(', '.join(f'{p} {version(p)}' for p in ('pymc', 'nutpie')), end='')"
    )
    return subprocess.check_output([os.environ["LIKELIER_PEER_PYTHON"], "-c", script], text=True)


def introduction() -> str:
    ours = ", ".join(f"{name} {version(name)}" for name in ("numpy", "scipy", "numba", "pandas"))
    machine = (
        f"{processor()}, {os.cpu_count()} cores, {platform.system()}; Python "
        f"{platform.python_version()}, {ours}; {r_versions()}, {peer_versions()}"
    )
    return (HERE / "introduction.txt").read_text().replace("{machine}", machine)


def measure(part: str) -> str:
    script, *arguments = PARTS[part]
    subprocess.run([sys.executable, HERE / script, *arguments], check=True)
    reports = json.loads((harness.RESULTS / f"{part}.json").read_text())
    return "\n".join(harness.Report(**report).markdown() for report in reports)


def write(measured: dict[str, str]) -> None:
    _, *marked = MARK.split(PAGE.read_text())
    tables = dict(zip(marked[::2], marked[1::2], strict=True)) | measured
    body = "\n".join(f"<!-- {x} -->\n{tables[x].strip()}\n" for x in PARTS if x in tables)
    PAGE.write_text(f"{introduction().replace('{summary}', summary(body))}\n{body}")


def main(chosen: list[str]) -> None:
    if unknown := [part for part in chosen if part not in PARTS]:
        sys.exit(f"There is no part {unknown[0]}; choose from {', '.join(PARTS)}.")
    for part in chosen:
        write({part: measure(part)})


if __name__ == "__main__":
    main(sys.argv[1:] or list(PARTS))
