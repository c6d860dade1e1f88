"""Bridge sampling beside R's bridgesampling package, which works on JAGS's draws.

    python validation/evidence.py

The model has a random effect for each herd in examples/cbpp.csv. The two sides share no code: R
has the log density written out again.
"""

import math
import subprocess
import sys
from pathlib import Path

import likelier as lk

DATA = Path(__file__).parents[1] / "examples" / "cbpp.csv"
MODEL = """model {
  for (i in 1:N) { incidence[i] ~ dbin(ilogit(a + b * period[i] + s * z[herd[i]]), size[i]) }
  for (j in 1:15) { z[j] ~ dnorm(0, 1) }
  a ~ dnorm(0, 0.25)
  b ~ dnorm(0, 1)
  s ~ dexp(1)
}"""
PEER = """
suppressMessages({library(rjags); library(bridgesampling)})
arguments <- commandArgs(TRUE); d <- read.csv(arguments[2]); set.seed(1)
given <- c(d[c("incidence", "period", "herd", "size")], N = nrow(d))
start <- list(.RNG.name = "base::Mersenne-Twister", .RNG.seed = 1)
model <- jags.model(textConnection(arguments[1]), given, start, quiet = TRUE)
draws <- as.matrix(coda.samples(model, c("a", "b", "s", "z"), 30000, 3, progress.bar = "none"))
density <- function(x, data) {
  z <- x[4:18]
  sum(dbinom(d$incidence, d$size, plogis(x[1] + x[2] * d$period + x[3] * z[d$herd]), log = TRUE),
      dnorm(z, log = TRUE), dnorm(x[1:2], 0, 2:1, log = TRUE), dexp(x[3], log = TRUE))
}
lower <- setNames(ifelse(colnames(draws) == "s", 0, -Inf), colnames(draws))
found <- bridge_sampler(draws, log_posterior = density, data = NULL, lb = lower,
                        ub = abs(lower) + Inf, silent = TRUE)
cat(found$logml, error_measures(found)$cv)
"""


def main() -> int:
    fit = lk.run(MODEL, DATA, evidence=True)
    printed = subprocess.check_output(["Rscript", "-", MODEL, DATA], input=PEER, text=True)
    theirs, their_error = map(float, printed.split())
    errors = abs(fit.log_evidence - theirs) / math.hypot(fit.log_evidence_error, their_error)
    print(f"likelier        {fit.log_evidence:.4f} ± {fit.log_evidence_error:.4f}")
    print(f"bridgesampling  {theirs:.4f} ± {their_error:.4f}\n{errors:.1f} standard errors apart")
    return int(errors > 4)


if __name__ == "__main__":
    sys.exit(main())
