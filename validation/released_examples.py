"""Runs every example in the README and docs of an earlier release on today's code.

    python validation/released_examples.py [COMMIT]

It needs a clone, and takes the pages and the example data from that commit. Exit status 1 means
that an example failed, or that an option or function named on a page has gone. An example that no
longer prints a number that its page showed is listed, and the changelog must account for it.
"""

import argparse
import contextlib
import io
import os
import re
import shutil
import subprocess
import sys
import tempfile
import traceback
import zipfile
from collections import Counter
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent
sys.path.append(str(ROOT / "tests"))

from doc_examples import Example, examples, unknown_names  # noqa: E402

FIRST_RELEASE = "3c68d61"
NUMBER = re.compile(r"-?\d+(?:[.,]\d+)*(?:\.\.\.)?")


def verdict(example: Example, names: dict) -> tuple[str, str]:
    try:
        with contextlib.redirect_stdout(io.StringIO()):
            printed = example.run(names)
    except Exception:
        return "fails", traceback.format_exc(limit=-2)
    if example.shows(printed):
        return "as shown", ""
    found = NUMBER.findall(printed)
    if gone := [x for x in NUMBER.findall(example.shown) if not _is_among(x, found)]:
        return "other numbers", f"It no longer prints {', '.join(gone)}:\n{printed}"
    return "other words", ""


def _is_among(shown: str, numbers: list[str]) -> bool:
    """A number shown as 1.7... gives only its first digits."""
    start = shown.removesuffix("...")
    return any(x == shown or (start != shown and x.startswith(start)) for x in numbers)


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("commit", nargs="?", default=FIRST_RELEASE)
    archive = ["git", "archive", "--format=zip", parser.parse_args().commit]
    files = subprocess.check_output([*archive, "README.md", "docs", "examples"], cwd=ROOT)
    os.environ["COLUMNS"] = "100"
    counts, lost = Counter(), set()
    with tempfile.TemporaryDirectory() as release:
        zipfile.ZipFile(io.BytesIO(files)).extractall(release)
        for page in sorted(Path(release).rglob("*.md")):
            if gone := unknown_names(page.read_text("utf-8")):
                print(f"{page.name} names what is no more: {', '.join(sorted(gone))}")
                lost |= gone
            with tempfile.TemporaryDirectory() as folder, contextlib.chdir(folder):
                shutil.copytree(Path(release, "examples"), "examples")
                names = {"__name__": "example"}
                for example in examples(page.read_text("utf-8")):
                    outcome, details = verdict(example, names)
                    counts[outcome] += 1
                    if details:
                        print(f"{page.name}: {outcome}\n{example.code}\n{details}", flush=True)
    print(f"{counts.total()} examples:", ", ".join(f"{n} {what}" for what, n in counts.items()))
    return 1 if counts["fails"] or lost else 0


if __name__ == "__main__":
    sys.exit(main())
