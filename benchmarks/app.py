"""The app: from a key to the new answer on screen, and its memory over many analyses."""

import shutil
import statistics
import sys
import tempfile
from pathlib import Path

import harness
import numpy as np
import psutil
from playwright.sync_api import sync_playwright

sys.path.append(str(harness.ROOT / "tests"))
from app_driver import Server, Tab, running

CHANGES = 15
SETTLING, ANALYSES = 100, 500
# Types into a box, and gives the seconds until the frame that shows the new main figure.
CHANGE = """async (box, text) => {
    const figure = () => document.querySelector("[data-what=figure] .drawing:not(.stale) img");
    const [old, start] = [figure().src, performance.now()];
    box.value = text;
    box.dispatchEvent(new Event("input"));
    while ((figure()?.src ?? old) === old) await new Promise(requestAnimationFrame);
    await figure().decode();
    await new Promise((shown) => requestAnimationFrame(() => setTimeout(shown)));
    return (performance.now() - start) / 1000;
}"""


def studies(seed: int) -> str:
    """Thirty, as a spreadsheet copies them."""
    rng = np.random.default_rng(seed)
    rows = ["Study\tTreatment events\tTreatment total\tControl events\tControl total"]
    for index, n in enumerate(rng.integers(50, 500, 30), 1):
        rows.append(f"Trial {index}\t{rng.binomial(n, 0.08)}\t{n}\t{rng.binomial(n, 0.1)}\t{n}")
    return "\n".join(rows) + "\n"


def timed(name: str, tab: Tab, box: str, *command: str | Path) -> list[str]:
    times, field = [], tab.form.get_by_role("textbox", name=box, exact=True)
    field.fill("19")
    tab.settled()
    for events in range(20, 20 + CHANGES):  # no two alike, so that none is remembered
        times.append(field.evaluate(CHANGE, str(events)))
        tab.settled()
    app = statistics.median(times)
    whole = harness.process_seconds(sys.executable, "-m", "likelier", *command, budget=6)
    return [name, harness.duration(app), harness.duration(whole), f"{app / whole:.2f}"]


def latency(server: Server, folder: Path) -> harness.Report:
    (path := folder / "studies.tsv").write_text(studies(0))
    plot = "--plot", folder / "figure.svg"
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=shutil.which("chromium"))
        tab = Tab(browser.new_page(viewport={"width": 1280, "height": 720}), server)
        tab.open("compare")
        tab.type_counts(19, 304, 38, 303)
        rows = [timed("`compare`", tab, "Treatment events", "compare", "19/304", "38/303", *plot)]
        tab.open("meta")
        tab.form.get_by_role("radio", name="Type or paste").check()
        tab.paste(studies(0), "Heading of column 1")
        rows.append(timed("`meta`, 30 studies", tab, "Control events, row 2", "meta", path, *plot))
    return harness.Report(
        "The app",
        "From a changed count to the frame in which Chromium shows the new answer and main figure: "
        f"the median of {CHANGES} changes, each a new fit. It includes the page's wait for another "
        "key, and the sensitivity analysis that a report has. The command writes an SVG.",
        ["Analysis", "App", "Whole command with `--plot`", "Share"],
        rows,
    )


def memory(server: Server) -> harness.Report:
    def analyse(seed: int) -> None:
        if seed % 2:
            job = {"analysis": "compare", "values": {"data": f"{seed}/900"}}
            job["values"]["control_counts"] = "300/900"
        else:
            files = [server.upload("studies.tsv", studies(seed).encode())]
            job = {"analysis": "meta", "values": {"data": "studies.tsv"}, "files": files}
        assert "figure" in server.job(subject="one tab", **job)

    def megabytes() -> list[str]:
        process = psutil.Process(server.process.pid)
        workers = sum(each.memory_info().rss for each in process.children(recursive=True))
        return [f"{size / 1e6:.1f} MB" for size in (process.memory_info().rss, workers)]

    rows = []
    for seed in range(1, SETTLING + ANALYSES + 1):
        analyse(seed)
        if seed in (SETTLING, SETTLING + ANALYSES // 2, SETTLING + ANALYSES):
            rows.append([f"{seed}", *megabytes()])
    return harness.Report(
        "The app's memory",
        "Resident memory, as `compare` and a `meta` of 30 uploaded studies are run in turn, each "
        "on new data and with all its figures.",
        ["Analyses so far", "Server", "Its workers"],
        rows,
    )


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch, running(Path(scratch)) as app:
        harness.save("app", latency(app, Path(scratch)), memory(app))
