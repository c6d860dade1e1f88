"""Every feature's time at a usual size and at ten and a hundred times it, through each interface.

    python benchmarks/scaling.py [WORD ...]     with words, only the jobs whose names hold one

A child's peak memory counts its parent's at the fork, so this process imports nothing large.
"""

import json
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from urllib.request import ProxyHandler, Request, build_opener

import harness

PATIENCE = 30  # seconds for a call, after which it is stopped
LONGEST_EVENT = 100_000  # bytes of one that is read
BAD_INPUT = 2  # the exit status of a refusal
IN_LIBRARY = """
import json, resource, signal, sys, time
import likelier as lk

for call in json.loads(sys.argv[1]):
    signal.alarm(int(sys.argv[2]))
    start, is_refused = time.perf_counter(), False
    try:
        result = getattr(lk, call["function"])(**call["options"])
        result.to_json() if call["json"] else str(result)
    except lk.LikelierError:
        is_refused = True
    megabytes = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1000
    print(json.dumps([time.perf_counter() - start, is_refused, megabytes]), flush=True)
    result = None
"""
COLUMNS = ("Job", "Usual size", "At that size", "× 10", "× 100")
STOPPED, REFUSED = f"over {PATIENCE} s", "refused in"
METHODS = {
    "the library": "From the files to the printed result, with any figure or report, in a process "
    "that has already done the job once at its usual size. Single runs on made-up data, under the "
    "defaults, so chains use both cores. A network's treatments grow as the root of its studies. "
    "Memory is the process's peak resident size. What is refused lies past a stated limit.",
    "the command line": "The same jobs as whole processes, from launch to exit.",
    "the app": "The same jobs through a running `likelier app`: from the upload to the answer with "
    "the figures that are in sight, and the download of any file. The browser's own time is not "
    "counted.",
}


def cell(seconds: float, is_refused: bool, megabytes: float | None = None) -> str:
    if is_refused:
        return f"{REFUSED} {harness.duration(seconds)}"
    return harness.duration(seconds) + (f", {megabytes:,.0f} MB" if megabytes else "")


def in_library(calls: list[dict], folder: Path) -> list[str]:
    command = [sys.executable, "-c", IN_LIBRARY, json.dumps([calls[0], *calls]), str(PATIENCE)]
    done = subprocess.run(command, cwd=folder, stdout=subprocess.PIPE, text=True)
    if done.returncode > 0:  # the alarm's is negative
        raise RuntimeError(f"{calls[0]['words']} failed")
    cells = [cell(*json.loads(line)) for line in done.stdout.splitlines()[1:]]
    return cells + [STOPPED] * (len(calls) - len(cells))


def as_command(call: dict, folder: Path) -> str:
    used = harness.usage([harness.LIKELIER, *call["words"]], folder, PATIENCE)
    if used.wall >= PATIENCE:
        return STOPPED
    if used.status not in (0, BAD_INPUT):
        raise RuntimeError(f"{call['words']} failed")
    return cell(used.wall, used.status == BAD_INPUT, used.megabytes)


class App:
    """Asks of the server what its page would."""

    def __init__(self, address: str) -> None:
        self.address, self.opener = address, build_opener(ProxyHandler({}))

    def post(self, path: str, body: bytes) -> list[dict]:
        origin = self.address.rsplit("/", 2)[0]
        request = Request(self.address + path, body, {"Origin": origin})
        with self.opener.open(request, timeout=PATIENCE) as response:
            # A saved file is passed over in pieces, or later children would be charged for it.
            events, is_start = [], True
            while piece := response.readline(LONGEST_EVENT):
                if is_start and len(piece) < LONGEST_EVENT:
                    events.append(json.loads(piece))
                is_start = piece.endswith(b"\n")
            return events

    def timed(self, call: dict, folder: Path) -> str:
        start = time.perf_counter()
        files = [
            {"name": name, **self.post("upload", (folder / name).read_bytes())[0]}
            for name in call["files"]
        ]
        asked = call["form"] | {"files": files, "subject": files or call["words"]}
        saves = [{"do": "save", "what": x, "suffix": y} for x, y in call["outputs"].items()]
        for step in [{"do": "run"}, *saves]:
            try:
                events = self.post("job", json.dumps(asked | step).encode())
            except TimeoutError:
                return STOPPED
            if problems := [each["text"] for each in events if each["event"] == "problem"]:
                print(*problems, file=sys.stderr)
                break
        return cell(time.perf_counter() - start, bool(problems))


@contextmanager
def running_app() -> Iterator[App]:
    command = [harness.LIKELIER, "app", "--no-browser"]
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as server:
        try:
            app = App(server.stdout.readline().strip())
            ready = {"do": "prior", "option": "prior_effect", "text": "normal(0, 1)"}
            app.post("job", json.dumps(ready).encode())  # answered once a worker is warm
            yield app
        finally:
            server.terminate()


def main(words: list[str]) -> None:
    tables: dict[str, list[list[str]]] = {way: [] for way in METHODS}
    with tempfile.TemporaryDirectory() as name, running_app() as app:
        folder, maker = Path(name), Path(__file__).with_name("scaling_jobs.py")
        for job in json.loads(subprocess.check_output([sys.executable, maker, folder, *words])):
            head, calls = [f"`{job['name']}`", job["usual"]], job["calls"]
            found = (
                in_library(calls, folder),
                [as_command(call, folder) for call in calls],
                [app.timed(call, folder) for call in calls],
            )
            for rows, cells in zip(tables.values(), found, strict=True):
                if cells[0].startswith(REFUSED):
                    raise RuntimeError(f"{job['name']} is refused at its usual size")
                rows.append(head + cells)
            print(*head, *map(" | ".join, found), sep=" || ", file=sys.stderr, flush=True)
    if not words:
        title = "Every feature as its input grows"
        reports = (harness.Report(f"{title}: {x}", METHODS[x], COLUMNS, tables[x]) for x in tables)
        harness.save("scaling", *reports)


if __name__ == "__main__":
    main(sys.argv[1:])
