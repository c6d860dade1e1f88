"""Runs the benchmarks beside their peers, one at a time, and writes docs/performance.md.

    python benchmarks/run.py            everything
    python benchmarks/run.py meta       one part again; the others keep their last results

Run it on an idle machine. The peers that it needs are listed on the page.
"""

import json
import os
import platform
import subprocess
import sys
from importlib.metadata import version
from pathlib import Path

import harness

HERE = Path(__file__).parent
PARTS = {
    "compare": ["compare.py"],
    "meta": ["meta.py"],
    "logistic": ["logistic.py"],
    "logistic-large": ["logistic.py", "--large"],
    "engine-exposure": ["engine.py", "--exposure"],
    "engine": ["engine.py"],
    "engine-clinical": ["engine.py", "--clinical"],
    "hierarchical": ["hierarchical.py"],
    "building": ["building.py"],
    "planning": ["planning.py"],
    "reading": ["reading.py"],
    "figures": ["figures.py"],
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


def page() -> str:
    ours = ", ".join(f"{name} {version(name)}" for name in ("numpy", "scipy", "numba", "pandas"))
    machine = (
        f"{processor()}, {os.cpu_count()} cores, {platform.system()}; Python "
        f"{platform.python_version()}, {ours}; {r_versions()}, {peer_versions()}"
    )
    tables = [
        harness.Report(**report).markdown()
        for part in PARTS
        if (saved := harness.RESULTS / f"{part}.json").exists()
        for report in json.loads(saved.read_text())
    ]
    introduction = (HERE / "introduction.txt").read_text().format(machine=machine)
    return "\n".join([introduction, *tables])


if __name__ == "__main__":
    for part in sys.argv[1:] or PARTS:
        script, *arguments = PARTS[part]
        subprocess.run([sys.executable, HERE / script, *arguments], check=True)
    (harness.ROOT / "docs" / "performance.md").write_text(page())
