"""A report of many outcomes beside a report of one: its time, and its memory."""

import tempfile
from pathlib import Path

import harness
from scaling import cell

OUTCOMES, STUDIES = 50, 12
PATIENCE = 600  # seconds


def write_review(path: Path, outcomes: int) -> None:
    rows = (
        f"Outcome {k + 1},Trial {j + 1},{5 + (3 * j + k) % 11},{90 + 7 * j},"
        f"{8 + (5 * j + k) % 13},{93 + 7 * j}"
        for k in range(outcomes)
        for j in range(STUDIES)
    )
    header = "outcome,study,events_treatment,n_treatment,events_control,n_control"
    path.write_text("\n".join([header, *rows]))


def write_analyses(path: Path, count: int) -> None:
    entries = ('[[analysis]]\ncommand = "meta"\ndata = "1.csv"\nevent_is = "bad"\n' * count,)
    path.write_text("\n".join(["format = 1", *entries]))


def cost(job: list[str], report: str, folder: str) -> tuple[float, float]:
    """Seconds and megabytes."""
    used = harness.usage([harness.LIKELIER, *job, "--report", report], Path(folder), PATIENCE)
    if used.status:
        raise RuntimeError(f"{job} failed")
    return used.wall, used.megabytes


def main() -> None:
    rows = []
    with tempfile.TemporaryDirectory() as folder:
        for count in (1, OUTCOMES):
            write_review(Path(folder, f"{count}.csv"), count)
        write_analyses(Path(folder, "all.toml"), OUTCOMES)
        jobs = {
            "One outcome": ["meta", "1.csv", "--event-is", "bad"],
            f"{OUTCOMES} outcomes in one sheet": ["meta", f"{OUTCOMES}.csv", "--event-is", "bad"],
            f"{OUTCOMES} analyses in an analysis file": ["batch", "all.toml"],
        }
        cost(jobs["One outcome"], "warm.docx", folder)
        for suffix in ("html", "docx"):
            single = None
            for name, job in jobs.items():
                found = cost(job, f"r.{suffix}", folder)
                single = single or found
                ratios = (harness.rounded(x / one) for x, one in zip(found, single, strict=True))
                used = cell(found[0], is_refused=False, megabytes=found[1])
                rows.append((f"{name}, .{suffix}", used, *ratios))
    method = (
        f"Whole processes, each outcome with {STUDIES} studies. From a sheet, each outcome gets "
        "its forest; from an analysis file, every figure."
    )
    columns = ("Report", "Cost", "Time against one", "Memory against one")
    harness.save("documents", harness.Report("Reports of many outcomes", method, columns, rows))


if __name__ == "__main__":
    main()
