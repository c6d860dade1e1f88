"""Time and peak memory of every feature, at a usual size and at ten and a hundred times it.

    python benchmarks/scaling.py [WORD ...]     with words, only the jobs whose names hold one

A child's peak memory counts its parent's at the fork, so this process imports nothing large.
"""

import json
import os
import subprocess
import sys
import tempfile
import threading
import time
from pathlib import Path

import harness

PATIENCE = 90  # seconds
IN_LIBRARY = """
import json, sys, time
import likelier as lk

def run(call):
    options = dict(call["options"])
    as_json = options.pop("json", False)
    start = time.perf_counter()
    result = getattr(lk, call["command"])(*call["arguments"], **options)
    result.to_json() if as_json else str(result)
    return time.perf_counter() - start

print([run(call) for call in json.loads(sys.argv[1])][-1])
"""
COLUMNS = ("Job", "Usual size", "At that size", "× 10", "× 100")


def measure(command: list[str], folder: str) -> tuple[float, float, str] | None:
    """Wall time, peak resident megabytes and output; None if patience ran out."""
    start = time.perf_counter()
    with subprocess.Popen(command, cwd=folder, stdout=subprocess.PIPE, text=True) as child:
        watch = threading.Timer(PATIENCE, child.kill)
        watch.start()
        output = child.stdout.read()
        _, status, usage = os.wait4(child.pid, 0)
        watch.cancel()
    seconds = time.perf_counter() - start
    if seconds >= PATIENCE:
        return None
    if status:
        raise RuntimeError(f"{command} failed")
    return seconds, usage.ru_maxrss / 1000, output


def cell(seconds: float, megabytes: float) -> str:
    return f"{harness.duration(seconds)}, {megabytes:,.0f} MB"


def in_library(usual: dict, call: dict, folder: str) -> str:
    found = measure([sys.executable, "-c", IN_LIBRARY, json.dumps([usual, call])], folder)
    return cell(float(found[2]), found[1]) if found else f"over {PATIENCE} s"


def as_command(call: dict, folder: str) -> str:
    flags = [
        f"--{name.replace('_', '-')}" + ("" if value is True else f"={value}")
        for name, value in call["options"].items()
    ]
    found = measure([harness.LIKELIER, call["command"], *call["arguments"], *flags], folder)
    return cell(*found[:2]) if found else f"over {PATIENCE} s"


def main(words: list[str]) -> None:
    library, commands = [], []
    with tempfile.TemporaryDirectory() as folder:
        maker = Path(__file__).with_name("scaling_jobs.py")
        for job in json.loads(subprocess.check_output([sys.executable, maker, folder, *words])):
            head, calls = [f"`{job['name']}`", job["usual"]], job["calls"]
            library.append(head + [in_library(calls[0], call, folder) for call in calls])
            commands.append(head + [as_command(call, folder) for call in calls])
            print(*library[-1], *commands[-1][2:], sep=" | ", file=sys.stderr, flush=True)
    if words:
        return
    harness.save(
        "scaling",
        harness.Report(
            "Every feature as its input grows: the library",
            "From the files to the printed result, with any figure or report, in a process that "
            "has already done the job once at its usual size. Single runs on made-up data, under "
            "the defaults, so chains use both cores. Memory is the process's peak resident size.",
            COLUMNS,
            library,
        ),
        harness.Report(
            "Every feature as its input grows: the command line",
            "The same jobs as whole processes, from launch to exit.",
            COLUMNS,
            commands,
        ),
    )


if __name__ == "__main__":
    main(sys.argv[1:])
