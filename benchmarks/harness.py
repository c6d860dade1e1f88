"""What every benchmark shares: one core, honest timing, and rows for docs/methods/performance.md.

Import this before NumPy, so that its linear algebra is held to one thread. A benchmark is a
script that calls `save` with its tables; `python benchmarks/run.py` runs them all and writes
the page.
"""

import json
import math
import os
import statistics
import subprocess
import sys
import threading
import time
from collections.abc import Callable, Iterable, Sequence
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import NamedTuple

for _name in ("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS"):
    os.environ[_name] = "1"
# Without cached bytecode, every import is timed with its compilation.
os.environ.pop("PYTHONDONTWRITEBYTECODE", None)

ROOT = Path(__file__).resolve().parent.parent
EXAMPLES = ROOT / "examples"
RESULTS = ROOT / "build" / "benchmarks"
LIKELIER = str(Path(sys.executable).with_name("likelier"))


@dataclass
class Report:
    """One table of the page. `method` says what was measured, and against what."""

    title: str
    method: str
    columns: Sequence[str]
    rows: Sequence[Sequence[str]]

    def markdown(self) -> str:
        lines = [self.columns, ["---"] + ["---:"] * (len(self.columns) - 1), *self.rows]
        table = "\n".join(f"| {' | '.join(line)} |" for line in lines)
        return f"## {self.title}\n\n{self.method}\n\n{table}\n"


def save(name: str, *reports: Report) -> None:
    """Print the tables, and keep them for the page."""
    RESULTS.mkdir(parents=True, exist_ok=True)
    (RESULTS / f"{name}.json").write_text(json.dumps([asdict(report) for report in reports]))
    print("\n".join(report.markdown() for report in reports))


def seconds(work: Callable[[], object], budget: float = 1.0, warm: bool = True) -> float:
    """The median wall time over as many runs as fit in `budget` seconds, after one untimed run."""
    if warm:
        work()
    times: list[float] = []
    while sum(times) < budget:
        start = time.perf_counter()
        work()
        times.append(time.perf_counter() - start)
    return statistics.median(times)


def process_seconds(*command: str | Path, budget: float = 3.0) -> float:
    """The same for a whole process, which must succeed."""
    return seconds(lambda: subprocess.run(command, check=True, capture_output=True), budget)


class Usage(NamedTuple):
    """What a whole process took: seconds, and its peak resident size."""

    status: int
    wall: float
    cpu: float
    megabytes: float


def usage(
    command: Sequence[str | Path], folder: Path, patience: float, **environment: str
) -> Usage:
    """Of one run, which is stopped after `patience` seconds."""
    start, environment = time.perf_counter(), os.environ | environment
    with subprocess.Popen(command, cwd=folder, env=environment, stdout=subprocess.DEVNULL) as child:
        watch = threading.Timer(patience, child.kill)
        watch.start()
        _, status, used = os.wait4(child.pid, 0)
        watch.cancel()
    wall, cpu = time.perf_counter() - start, used.ru_utime + used.ru_stime
    return Usage(os.waitstatus_to_exitcode(status), wall, cpu, used.ru_maxrss / 1000)


def geometric_mean(values: Iterable[float]) -> float:
    return math.exp(statistics.fmean(map(math.log, values)))


def duration(value: float) -> str:
    return f"{1000 * value:.3g} ms" if value < 0.9995 else f"{value:.3g} s"


def rounded(value: float) -> str:
    """Three significant digits, for a rate or a ratio."""
    return f"{float(f'{value:.3g}'):,.10g}"
