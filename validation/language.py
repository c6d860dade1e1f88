"""Checks that models mean here what they mean to JAGS. Needs R with rjags.

JAGS draws every node of each model a few times. Its random nodes are put into our graph, and every
computed node must then agree. A model that JAGS refuses must be refused here too.

    python validation/language.py [FOLDER_OF_CLASSIC_BUGS]
"""

import argparse
import re
import subprocess
import sys
import tempfile
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from classic_bugs_cases import read_cases

from likelier.core.errors import ModelError
from likelier.data.modeldata import read_model_data
from likelier.engine.graph.build import build_graph, read_model
from likelier.engine.graph.ir import HOLE, FlatGraph
from likelier.engine.graph.operations import fold_step
from likelier.engine.language.parser import parse
from likelier.engine.language.syntax import relations

DRAWS = 5
TOLERANCE = 1e-8

RUN_JAGS = f"""
suppressMessages(library(rjags))
for (module in c("glm", "mix", "msm")) load.module(module, quiet = TRUE)
load <- function(file) {{
  values <- new.env()
  if (nzchar(file)) sys.source(file, values)
  as.list(values)
}}
run <- function(job) {{
  seed <- list(.RNG.name = "base::Mersenne-Twister", .RNG.seed = 1)
  start <- function(inits) suppressWarnings(
    jags.model(job[1], load(job[2]), c(inits, seed), n.adapt = 0, quiet = TRUE))
  # One case of the suite gives an initial value to a computed node, which rjags refuses.
  model <- tryCatch(start(load(job[3])), error = function(e) start(NULL))
  adapt(model, 0, end.adaptation = TRUE)
  draws <- jags.samples(model, job[-(1:4)], {DRAWS}, progress.bar = "none")
  draws <- list2env(lapply(draws, as.vector))
  dump(ls(draws), job[4], envir = draws)
}}
for (job in strsplit(readLines(commandArgs(TRUE)), "|", fixed = TRUE)) try(run(job), silent = TRUE)
"""


@dataclass(frozen=True)
class Case:
    name: str
    model: Path
    data: Path | None = None
    inits: Path | None = None

    @property
    def defined(self) -> set[str]:
        program = parse(read_model(self.model))
        return {relation.target.name for relation, _ in relations(program.data + program.model)}


def own_cases(folder: Path) -> Iterator[Case]:
    text = re.sub(
        r"(?m)^#.*\n", "", Path(__file__).with_name("language_cases.txt").read_text("utf-8")
    )
    for number, case in enumerate(re.split(r"\n\n+", text.strip())):
        data, model = re.fullmatch(r"(?:data: ([^\n]*)\n)?(.*)", case, re.DOTALL).groups("")
        if re.search(r"\bu\b", model):
            model = model.replace("model {", "model { u ~ dnorm(0, 1);")
        paths = folder / f"{number}.bug", folder / f"{number}.R"
        for path, content in zip(paths, (model, data), strict=True):
            path.write_text(content + "\n", "utf-8")
        yield Case(case, paths[0], paths[1] if data else None)


def suite_cases(suite: Path) -> Iterator[Case]:
    return (Case(each.name, each.model, each.data, each.inits) for each in read_cases(suite))


def differences(graph: FlatGraph, theirs: dict[str, np.ndarray]) -> list[str]:
    """The variables that differ once JAGS's draws are put into the latent nodes."""
    wrong = set()
    for draw in range(DRAWS):
        values = graph.values.copy()
        expected = {name: array.reshape(DRAWS, -1)[draw] for name, array in theirs.items()}
        for name, mask in graph.drawn.items():
            slots = graph.variables[name].ravel("F")
            latent = mask.ravel("F") & ~graph.fixed[slots]
            values[slots[latent]] = expected[name][latent]
        for step in graph.functions:
            fold_step(values, step)
        for name in expected.keys() & graph.variables.keys():
            slots = graph.variables[name]
            ours = np.where(slots == HOLE, np.nan, values[slots]).ravel("F")
            same = ours.shape == expected[name].shape
            if not (same and np.allclose(ours, expected[name], TOLERANCE, TOLERANCE, True)):
                wrong.add(name)
    return sorted(wrong)


def disagreement(case: Case, draws: Path) -> str | None:
    try:
        graph = build_graph(read_model(case.model), case.data)
    except ModelError as error:
        return f"JAGS runs this, but we refuse it: {error}" if draws.exists() else None
    if not draws.exists():
        return "JAGS refuses this, but we build it"
    theirs = dict(read_model_data(draws))
    wrong = differences(graph, theirs)
    wrong += sorted(case.defined - theirs.keys())
    return f"these differ: {', '.join(wrong)}" if wrong else None


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("suite", nargs="?", type=Path, help="JAGS's classic-bugs folder")
    suite = parser.parse_args().suite
    with tempfile.TemporaryDirectory() as scratch:
        folder = Path(scratch)
        cases = [*own_cases(folder), *(suite_cases(suite) if suite else ())]
        outputs = [folder / f"draws{number}.R" for number in range(len(cases))]
        jobs = [
            f"{case.model}|{case.data or ''}|{case.inits or ''}|{output}|{'|'.join(case.defined)}\n"
            for case, output in zip(cases, outputs, strict=True)
        ]
        (folder / "jobs").write_text("".join(jobs))
        (folder / "run.R").write_text(RUN_JAGS)
        subprocess.run(["Rscript", folder / "run.R", folder / "jobs"], check=True)
        faults = [(case, disagreement(case, out)) for case, out in zip(cases, outputs, strict=True)]
        refused = sum(not output.exists() for output in outputs)
    faults = [(case, fault) for case, fault in faults if fault]
    for case, fault in faults:
        print(f"{case.name}\n  -> {fault}\n")
    print(f"{len(cases) - len(faults)} of {len(cases)} models agree; JAGS refuses {refused}.")
    return bool(faults)


if __name__ == "__main__":
    sys.exit(main())
