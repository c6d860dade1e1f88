"""Whole processes beside those of the first release, which is taken from the git history.

    python benchmarks/release.py [COUNTS.csv]

That file, which may also be named in LIKELIER_COCHRANE_COUNTS, has many meta-analyses in the plain
layout. It is not part of this project.
"""

import io
import os
import subprocess
import sys
import tarfile
import tempfile
from operator import attrgetter
from pathlib import Path

import harness
from harness import Report, Usage, duration, rounded

RELEASE = "3c68d61"
SHORT_RUNS, PATIENCE = 15, 600
SHORT = ("compare 252/304 238/303", "compare cosgod3.csv", "meta bcg.csv")


def typical(words: list[str], sources: list[Path], runs: int) -> list[Usage]:
    """For each source, the run with the median time. They take turns, so that drift is shared."""
    command = [sys.executable, "-m", "likelier", *words]
    rounds = [
        [harness.usage(command, harness.EXAMPLES, PATIENCE, PYTHONPATH=str(x)) for x in sources]
        for _ in range(runs)
    ]
    if any(run.status for each in rounds for run in each):
        raise RuntimeError(f"{words} failed")
    return [sorted(own, key=attrgetter("wall"))[runs // 2] for own in zip(*rounds, strict=True)]


def row(name: str, before: Usage, now: Usage) -> list[str]:
    return [
        name,
        f"{duration(now.wall)} ({rounded(now.wall / before.wall)})",
        f"{duration(now.cpu)} ({rounded(now.cpu / before.cpu)})",
        f"{now.megabytes:,.0f} MB ({rounded(now.megabytes / before.megabytes)})",
    ]


def beside_release(counts: Path) -> Report:
    with tempfile.TemporaryDirectory() as folder:
        archive = subprocess.check_output(["git", "archive", RELEASE, "src"], cwd=harness.ROOT)
        with tarfile.open(fileobj=io.BytesIO(archive)) as files:
            files.extractall(folder, filter="data")
        sources = [Path(folder, "src"), harness.ROOT / "src"]
        subprocess.run([sys.executable, "-m", "compileall", "-q", *sources], check=True)
        rows = [row(f"`{x}`", *typical(x.split(), sources, SHORT_RUNS)) for x in SHORT]
        many, name = ["meta", str(counts), "--json"], f"meta {counts.name} --json"
        before, now = typical(many, sources, 1)
        (alone,) = typical([*many, "--workers", "1"], sources[1:], 1)
    rows += [row(f"`{name}`", before, now), row("The same with `--workers 1`", before, alone)]
    method = (
        f"From launch to exit, with the share of what release {RELEASE} takes in brackets. The "
        "last two are the 3,043 Cochrane analyses of the Pairwise70 collection, which that release "
        "runs in one process. Processor time includes any workers', and memory is the peak of the "
        "largest process."
    )
    columns = ("Command", "Time", "Processor time", "Memory")
    return Report("Beside the first release", method, columns, rows)


if __name__ == "__main__":
    path = next(iter(sys.argv[1:]), None) or os.environ.get("LIKELIER_COCHRANE_COUNTS")
    harness.save("release", beside_release(Path(path or sys.exit(__doc__)).resolve()))
