"""From model text and data to a checked graph: time and peak memory as the data grow."""

import tracemalloc
from functools import partial

from harness import EXAMPLES, Report, duration, rounded, save, seconds

# isort: split
import numpy as np

from likelier.engine.graph.build import build_graph

MODELS = {
    "Logistic regression": (EXAMPLES / "exposure.bug").read_text(),
    "Random intercepts": """model {
      for (i in 1:N) { disease[i] ~ dbern(ilogit(a[site[i]] + b * exposed[i])) }
      for (j in 1:100) { a[j] ~ dnorm(0, tau) }
      b ~ dnorm(0, 1); tau ~ dgamma(1, 1) }""",
    "Latent time series": """model {
      x[1] ~ dnorm(0, 1); r ~ dunif(-1, 1)
      for (t in 2:N) { x[t] ~ dnorm(r * x[t - 1], 1); disease[t] ~ dbern(ilogit(x[t])) } }""",
}


def peak_megabytes(work):
    tracemalloc.start()
    work()
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    return peak / 1e6


def main():
    rng, rows = np.random.default_rng(1), []
    for name, text in MODELS.items():
        for size in (100, 10_000, 1_000_000):
            disease, exposed = rng.integers(0, 2, (2, size))
            site = rng.integers(1, 101, size)
            data = {"N": size, "disease": disease, "exposed": exposed, "site": site}
            work = partial(build_graph, text, data)
            time = seconds(work, budget=0.5, warm=size < 10**6)
            # Tracing slows the series' million Python steps tenfold.
            memory = rounded(peak_megabytes(work)) if time < 2 else "not measured"
            rows.append((name, f"{size:,}", duration(time), memory))
    method = "Parsing, unrolling and checking a model, with its data in memory; no sampling."
    columns = ("Model", "Observations", "Time", "Peak allocation (MB)")
    save("building", Report("Building a model's graph", method, columns, rows))


if __name__ == "__main__":
    main()
