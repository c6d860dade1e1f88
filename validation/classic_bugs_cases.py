"""Reads the cases of JAGS's classic-bugs suite where they lie, and runs JAGS on a case."""

import re
import subprocess
import tempfile
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from likelier.analyses.script.commands import read_script
from likelier.core.arrays import Floats

JAGS_SCRIPT = Path(__file__).with_name("classic_bugs_jags.R")


@dataclass(frozen=True)
class Case:
    """What a JAGS script asks for. `benchmark` is the file of expected results, if there is one."""

    name: str
    model: Path
    data: Path
    inits: Path | None
    monitors: tuple[str, ...]
    chains: int = 2
    burn_in: int = 1000
    iterations: int = 10_000
    glm: bool = False
    benchmark: Path | None = None
    seed: int = 1

    def expected(self) -> dict[str, tuple[float, float]]:
        """The mean and sd of each column, from an R dump of coda's summary."""
        if self.benchmark is None:
            return {}
        text = self.benchmark.read_text()
        numbers, labels = text.partition("c(")[2].split(")", 1)
        names = re.findall(r'"([^"]+)"', labels.partition('"Mean"')[0]) or list(self.monitors)
        means, sds, *_ = np.array(numbers.split(","), dtype=float).reshape(-1, len(names))
        return dict(zip(names, zip(means, sds, strict=True), strict=True))


@dataclass(frozen=True)
class JagsRun:
    """`draws` is shaped (column, chain, draw)."""

    names: Sequence[str]
    draws: Floats
    seconds: float
    iterations: int
    used_glm: bool


def read_cases(suite: Path, patterns: Sequence[str] = ()) -> list[Case]:
    """The cases whose names, such as "seeds/test2", start with any of the patterns."""
    cases = map(_case_of, sorted(suite.glob("*/*/test*.cmd")))
    return [case for case in cases if case.name.startswith(tuple(patterns) or "")]


def _case_of(script: Path) -> Case:
    commands = read_script(script)

    def given(name: str) -> list[str]:
        return [command.argument for command in commands if command.name == name]

    burn_in, iterations = map(int, given("update"))
    files = {kind: given(f"{kind} in") for kind in ("model", "data", "parameters")}
    benchmark = script.with_name(f"bench-{script.stem}.R")
    return Case(
        name=f"{script.parent.name}/{script.stem}",
        model=script.parent / files["model"][0],
        data=script.parent / files["data"][0],
        inits=script.parent / files["parameters"][0] if files["parameters"] else None,
        monitors=tuple(given("monitor")),
        chains=next(each.number("nchains") for each in commands if each.name == "compile"),
        burn_in=burn_in,
        iterations=iterations,
        glm="glm" in given("load"),
        benchmark=benchmark if benchmark.exists() else None,
    )


def run_jags(case: Case, least: int, most: int, seconds: float) -> JagsRun:
    """After the case's burn-in, from `least` to `most` iterations: as many as fit in `seconds`."""
    with tempfile.TemporaryDirectory() as folder:
        out = Path(folder) / "draws"
        files = out, case.model, case.data, case.inits or "-", " ".join(case.monitors)
        settings = str(case.glm).upper(), case.chains, case.burn_in, least, most, seconds
        command = ["Rscript", JAGS_SCRIPT, *map(str, (*files, *settings, case.seed))]
        printed = subprocess.run(command, check=True, capture_output=True, text=True).stdout
        elapsed, iterations, used_glm, *names = printed.splitlines()[-1].split()
        draws = np.fromfile(out).reshape(len(names), case.chains, -1)
    return JagsRun(names, draws, float(elapsed), int(iterations), used_glm == "TRUE")
