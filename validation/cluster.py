"""Run every meta-analysis in a file on a Dask cluster, and compare with one process.

    python validation/cluster.py COUNTS.csv [--model random]

Starts a scheduler and two workers on loopback, runs the file on them, and runs it again while
killing one of the workers midway. Exit status 1 means that some result differed.
"""

import argparse
import json
import os
import subprocess
import sys
import tempfile
import threading
import time
from contextlib import ExitStack, contextmanager
from pathlib import Path

os.environ.update(OMP_NUM_THREADS="1", OPENBLAS_NUM_THREADS="1", MKL_NUM_THREADS="1")

import distributed

import likelier as lk

# Dask serves a health page even without its dashboard, so that is held to loopback too.
LOOPBACK = ("--host", "127.0.0.1", "--no-dashboard", "--dashboard-address", "127.0.0.1:0")
START_SECONDS = 120


@contextmanager
def dask_process(folder, *arguments):
    command = [sys.executable, "-m", "dask", *arguments, *LOOPBACK]
    process = subprocess.Popen(command, cwd=folder, stderr=subprocess.DEVNULL)
    try:
        yield process
    finally:
        process.kill()
        process.wait()


@contextmanager
def loopback_cluster():
    """A scheduler's address, and the processes of its two workers."""
    with ExitStack() as stack:
        folder = stack.enter_context(tempfile.TemporaryDirectory())
        contact = Path(folder, "scheduler.json")
        shared = ("--scheduler-file", str(contact))
        stack.enter_context(dask_process(folder, "scheduler", "--port", "0", *shared))
        own = ("--nthreads", "1", "--no-nanny", "--local-directory", folder)
        workers = [
            stack.enter_context(dask_process(folder, "worker", *own, *shared)) for _ in range(2)
        ]
        deadline = time.monotonic() + START_SECONDS
        while not (contact.exists() and contact.read_text().endswith("}")):
            if time.monotonic() > deadline:
                raise TimeoutError("the Dask scheduler did not start")
            time.sleep(0.05)
        address = json.loads(contact.read_text())["address"]
        with distributed.Client(address, set_as_default=False) as client:
            client.wait_for_workers(2, timeout=START_SECONDS)
        yield address, workers


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("counts")
    parser.add_argument("--model", default="random")
    given = parser.parse_args()

    def run(**where):
        return lk.each(lk.meta, given.counts, model=given.model, **where)

    def differences(label, fits):
        count = sum(a != b for a, b in zip(expected, fits.entries(), strict=True))
        print(f"{label}: {count} of {len(fits):,} results differ", flush=True)
        return count

    expected = run().entries()
    failed = sum("error" in entry for entry in expected)
    print(f"One process: {len(expected):,} analyses, of which {failed} failed", flush=True)
    with loopback_cluster() as (address, (victim, _)):
        start = time.monotonic()
        fits = run(scheduler=address)
        killer = threading.Timer((time.monotonic() - start) / 3, victim.kill)
        wrong = differences("Two workers", fits)
        killer.start()
        fits = run(scheduler=address)
        killer.cancel()
        if victim.poll() is None:
            sys.exit("The run ended before a worker was killed; give a larger file.")
        wrong += differences("Two workers, one killed midway", fits)
    return int(wrong > 0)


if __name__ == "__main__":
    sys.exit(main())
