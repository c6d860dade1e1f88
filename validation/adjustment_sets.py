"""Minimal adjustment sets beside those of R's dagitty, on its own examples and on random diagrams.

    python validation/adjustment_sets.py [RSCRIPT]

The R that is named, or else the one on the path, needs the packages dagitty and jsonlite.
"""

import json
import subprocess
import sys

import likelier as lk

SCRIPT = """
library(dagitty)
set.seed(1)
published <- c("M-bias", "confounding", "mediator", "paths", "Sebastiani", "Polzer", "Schipf",
               "Shrier", "Acid", "Thoemmes", "Kampen")
random <- function(...) {
  size <- sample(8:22, 1)
  g <- randomDAG(size, runif(1, 0.1, 0.3))
  names <- paste0("x", 1:size)
  ends <- sort(sample((size %/% 2):size, 2))
  exposures(g) <- names[ends[1]]
  outcomes(g) <- names[ends[2]]
  latents(g) <- sample(names[-ends], sample(0:3, 1))
  g
}
answer <- \\(g) list(text = as.character(g), sets = unname(lapply(adjustmentSets(g), as.list)))
diagrams <- c(lapply(published, getExample), lapply(1:300, random))
cat(jsonlite::toJSON(lapply(diagrams, answer), auto_unbox = TRUE))
"""


def main(rscript="Rscript"):
    run = subprocess.run([rscript, "-"], input=SCRIPT, capture_output=True, text=True, check=True)
    cases, differing = json.loads(run.stdout), 0
    for case in cases:
        ours = lk.graph(case["text"]).to_dict()["adjustment_sets"]
        if set(map(frozenset, ours)) != set(map(frozenset, case["sets"])):
            differing += 1
            print(case["text"], "dagitty:", case["sets"], "likelier:", ours)
    print(f"{len(cases) - differing} of {len(cases)} diagrams agree.")
    return bool(differing)


if __name__ == "__main__":
    sys.exit(main(*sys.argv[1:]))
