"""The time to a set number of effective draws of the worst parameter, ours and JAGS's."""

import subprocess
import tempfile
from pathlib import Path

import numpy as np

from likelier.core.diagnostics import chain_diagnostics

EFFECTIVE_DRAWS = 10_000


def effective_draws(fit, names):
    """Of the worst parameter: by the weights alone, or by the error of its mean if that is less."""
    found = [(fit[name].diagnostics, fit[name].sd) for name in names]
    return min(min(each["ess_bulk"], (sd / each["mcse"]) ** 2) for each, sd in found)


def jags_seconds(script, columns, budget):
    """The time that JAGS's quickest form takes to the effective draws, and that form's name."""
    with tempfile.TemporaryDirectory() as folder:
        file, table = Path(folder, "data.csv"), np.transpose(list(columns.values()))
        np.savetxt(file, table, "%d", ",", header=",".join(columns), comments="")
        command, peers = (
            ["Rscript", script, file, folder, str(budget)],
            Path(__file__).parent / "peers",
        )
        times = []
        for line in subprocess.check_output(command, text=True, cwd=peers).splitlines():
            name, set_up, sampling = line.split(",")
            draws = np.loadtxt(Path(folder, name), delimiter=",", skiprows=1).T
            effective = chain_diagnostics(draws[:, None]).ess_bulk.min()
            times.append((float(set_up) + float(sampling) * EFFECTIVE_DRAWS / effective, name))
    return min(times)


def jags_method(budget):
    return (
        "likelier's time is scaled up if it has too few effective draws, and never down. JAGS: "
        f"compiling, 800 iterations of warm-up and sampling (scaled from about {budget:g} s), in "
        "the quickest of four forms: centred or not, with or without its glm module."
    )
