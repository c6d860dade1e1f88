"""A whole Cochrane review with its report, beside R's meta.

    python benchmarks/review.py [PACKAGE.zip [RSCRIPT]]

The package, which must state its method for τ, is not part of this project. The two paths may also
come from LIKELIER_REVIEW_PACKAGE and LIKELIER_META_RSCRIPT. That R needs the package meta, as from
`micromamba create -p r -c conda-forge r-meta`.
"""

import os
import subprocess
import sys
import tempfile
import zipfile
from pathlib import Path

import harness
from harness import Report, duration, process_seconds, rounded


def beside_meta(package: Path, rscript: str) -> Report:
    with tempfile.TemporaryDirectory() as folder, zipfile.ZipFile(package) as archive:
        archive.extractall(unpacked := Path(folder, "package"))
        peer = rscript, harness.ROOT / "benchmarks" / "peers" / "review.R", unpacked, folder
        analyses = int(subprocess.check_output(peer))
        ours = process_seconds(
            harness.LIKELIER, "meta", package, "--report", Path(folder, "a.html")
        )
        theirs = process_seconds(*peer)
        figures = Path(folder, "a.html").read_text("utf-8").count("<figure")
    method = (
        f"The {analyses} analyses of `{package.name}`, each program as a whole process. likelier: "
        f"every posterior, with its subgroups, and the HTML report with its {figures} figures. R's "
        "meta: the frequentist analyses as the review sets them, and a forest plot of each in one "
        "PDF file, from the package already unpacked."
    )
    row = "Whole review", duration(ours), duration(theirs), rounded(theirs / ours)
    return Report("A whole review", method, ("", "likelier", "R's meta", "Times faster"), [row])


if __name__ == "__main__":
    given = dict(enumerate(sys.argv[1:]))
    package = given.get(0) or os.environ.get("LIKELIER_REVIEW_PACKAGE") or sys.exit(__doc__)
    rscript = given.get(1) or os.environ.get("LIKELIER_META_RSCRIPT", "Rscript")
    harness.save("review", beside_meta(Path(package), rscript))
