"""Checks that command scripts write the files that JAGS's own command line does. Needs `jags`.

Each script of the classic-bugs suite is cut short and run by both. The names of the CODA files,
their indexes and their iteration numbers must be the same; classic_bugs.py checks the draws.

    python validation/scripts.py FOLDER_OF_CLASSIC_BUGS
"""

import re
import shutil
import subprocess
import sys
import tempfile
from contextlib import chdir
from pathlib import Path

import likelier as lk


def take_layout() -> dict[str, list[list[str]]]:
    """All but the draws of the CODA files here, which are then removed."""
    layout = {}
    for path in sorted(Path().glob("CODA*.txt")):
        kept = 3 if "index" in path.name else 1
        layout[path.name] = [line.split()[:kept] for line in path.read_text().splitlines()]
        path.unlink()
    return layout


def verdict(script: Path) -> str:
    with tempfile.TemporaryDirectory() as folder, chdir(folder):
        shutil.copytree(script.parent, folder, dirs_exist_ok=True)
        Path("short.cmd").write_text(re.sub(r"update\s+\d+", "update 40", script.read_text()))
        subprocess.run(["jags", "short.cmd"], stdin=subprocess.DEVNULL, capture_output=True)
        theirs = take_layout()
        lk.script("short.cmd")
        return "same" if take_layout() == theirs else "DIFFERENT" if theirs else "JAGS fails"


if __name__ == "__main__":
    suite = Path(sys.argv[1]).resolve()
    verdicts = []
    for script in sorted(suite.glob("vol*/*/test*.cmd")):
        verdicts.append(verdict(script))
        print(script.relative_to(suite), verdicts[-1], flush=True)
    print(f"{verdicts.count('same')} of {len(verdicts)} are the same.")
    sys.exit("DIFFERENT" in verdicts or not verdicts)
