"""How long the first model on a computer waits for its kernels to be compiled."""

import os
import statistics
import subprocess
import tempfile
from functools import partial

import harness
from harness import EXAMPLES, Report, duration

REPEATS = 3


def run(name: str, threads: int, cache: str) -> None:
    model, data = EXAMPLES / f"{name}.bug", EXAMPLES / f"{name}.csv"
    command = [harness.LIKELIER, "run", model, "--data", data, "--threads", str(threads)]
    environment = os.environ | {"LIKELIER_CACHE": cache}
    subprocess.run(command, env=environment, check=True, capture_output=True)


def first_and_second(name: str, threads: int) -> list[float]:
    with tempfile.TemporaryDirectory() as cache:
        once = partial(run, name, threads, cache)
        return [harness.seconds(once, budget=1e-9, warm=False) for _ in range(2)]


def row(name: str, threads: int) -> list[str]:
    pairs = [first_and_second(name, threads) for _ in range(REPEATS)]
    first, later = map(statistics.median, zip(*pairs, strict=True))
    return [f"`{name}.bug`", str(threads), *map(duration, (first, later, first - later))]


if __name__ == "__main__":
    first_and_second("exposure", 2)  # so that Python has its bytecode, as it has after pip
    rows = [row("blockers", 2), row("blockers", 1), row("exposure", 2)]
    method = (
        "`likelier run` on an example, from the shell to its summary: with an empty cache of "
        f"kernels, and again. Medians of {REPEATS}. `blockers.bug` is a hierarchical model."
    )
    columns = ("Model", "Cores", "First run", "Later runs", "Wait for kernels")
    harness.save("first-run", Report("The first model on a computer", method, columns, rows))
