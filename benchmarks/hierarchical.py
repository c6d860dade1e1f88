"""The engine beside nutpie, on five continuous hierarchical models.

    python benchmarks/hierarchical.py --peer-python PYTHON [MODEL ...]

PYTHON (or the variable LIKELIER_PEER_PYTHON) is an interpreter that has pymc and nutpie.
"""

import harness  # isort: skip

import argparse
import os
import subprocess
import tempfile
from functools import partial
from pathlib import Path

import numpy as np
from harness import Report, duration, rounded
from scipy.special import expit

import likelier as lk
from likelier.core.diagnostics import chain_diagnostics

CHAINS, WARM_UP, DRAWS = 2, 1000, 2000
PEER = Path(__file__).with_name("peers") / "hierarchical_nutpie.py"
METHOD = (
    f"{CHAINS} chains of {WARM_UP:,} + {DRAWS:,} iterations on one core. ESS/s is the lowest bulk "
    "effective sample size of any parameter or group effect, by one code for both, per second. "
    "Our time runs from the model's text to the draws. nutpie's leaves out building and compiling "
    "the model, and is that of its better form, centred or not."
)

# The statements of each model about observation i, its coefficients, and its kinds of group effect.
MODELS = {
    "trials": ("y[i] ~ dbin(ilogit(b[g[i]] + x[i] * (b[23] + u[g[i], 1])), n[i])", 23, 1),
    "estimates": ("y[i] ~ dnorm(b[1] + u[g[i], 1], 1 / x[i]^2)", 1, 1),
    "wards": ("y[i] ~ dbern(ilogit(b[1] + b[2] * x[i] + u[g[i], 1]))", 2, 1),
    "counts": ("y[i] ~ dpois(exp(b[1] + u[g[i], 1] + x[i] * (b[2] + u[g[i], 2])))", 2, 2),
    "growth": ("y[i] ~ dnorm(b[1] + u[g[i], 1] + x[i] * (b[2] + u[g[i], 2]), exp(b[3]))", 3, 2),
}
SIZES = {"estimates": (8, 1), "wards": (100, 20), "counts": (60, 4), "growth": (50, 6)}
TITLES = {
    "trials": "Binomial meta-analysis, 22 beta-blocker trials",
    "estimates": "Normal meta-analysis, 8 simulated estimates",
    "wards": "Logistic, 2,000 simulated patients in 100 wards",
    "counts": "Poisson random slopes, 60 simulated patients × 4 visits",
    "growth": "Normal random slopes, 50 simulated children × 6 visits",
}


def text_of(name: str) -> str:
    relation, coefficients, kinds = MODELS[name]
    return f"""model {{
      for (i in 1:length(y)) {{ {relation} }}
      for (k in 1:{coefficients}) {{ b[k] ~ dnorm(0, 0.04) }}
      for (k in 1:{kinds}) {{
        s[k] ~ dnorm(0, 1) T(0,)
        for (j in 1:max(g)) {{ u[j, k] ~ dnorm(0, 1 / s[k]^2) }}
      }}
    }}"""


def data_of(name: str) -> dict[str, np.ndarray]:
    if name == "trials":
        table = lk.read_model_data(harness.EXAMPLES / "blockers.csv")
        y, n = (np.r_[table[f"{c}_control"], table[f"{c}_treatment"]] for c in ("events", "n"))
        return {"y": y, "n": n, "x": np.repeat([-0.5, 0.5], 22), "g": np.tile(np.arange(1, 23), 2)}
    random = np.random.default_rng(1)
    groups, size = SIZES[name]
    g = np.repeat(np.arange(groups), size)
    level, slope = random.normal(0, [[0.7], [0.3]], (2, groups))[:, g]
    x = np.tile(np.linspace(-1, 1, size), groups)
    if name == "estimates":
        x = random.uniform(0.5, 1.2, groups)
        y = random.normal(0.4 + 0.3 * level, x)
    elif name == "wards":
        y = random.binomial(1, expit(-1 + 0.5 * x + level))
    elif name == "counts":
        y = random.poisson(np.exp(1.5 + level + x * (slope - 0.2)))
    else:
        y = random.normal(3 + level + x * (1 + slope), 0.3)
    return {"y": y.astype(float), "x": x, "g": g + 1}


def worst_ess(draws: np.ndarray) -> float:
    """`draws` is shaped (chain, draw, column)."""
    return float(chain_diagnostics(np.moveaxis(draws, 2, 0)).ess_bulk.min())


def run_ours(name: str, data: dict[str, np.ndarray]) -> np.ndarray:
    model = lk.Model(text_of(name), data, chains=CHAINS, adapt=WARM_UP, threads=1, progress=False)
    return model.draw("b, s, u", DRAWS).values


def time_nutpie(python: str, name: str, data: dict[str, np.ndarray]) -> tuple[float, float, str]:
    """Effective draws per second, seconds, and the form that gave them."""
    found = []
    with tempfile.TemporaryDirectory() as folder:
        np.savez(Path(folder) / "data.npz", **data)
        settings = map(str, (*MODELS[name][1:], CHAINS, WARM_UP, DRAWS))
        subprocess.run([python, PEER, name, folder, *settings], check=True, capture_output=True)
        for form in ("centred", "non-centred"):
            with np.load(Path(folder) / f"{form}.npz") as run:
                seconds = float(run["seconds"])
                found.append((worst_ess(run["draws"]) / seconds, seconds, form))
    return max(found)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--peer-python", default=os.environ.get("LIKELIER_PEER_PYTHON"))
    parser.add_argument("models", nargs="*")
    options = parser.parse_args()
    if not options.peer_python:
        parser.error("give --peer-python, or set LIKELIER_PEER_PYTHON")
    rows = []
    for name in options.models or MODELS:
        data = data_of(name)
        theirs, their_seconds, form = time_nutpie(options.peer_python, name, data)
        seconds = harness.seconds(partial(run_ours, name, data))
        ours = worst_ess(run_ours(name, data)) / seconds
        peer = [f"{duration(their_seconds)} ({form})", rounded(theirs)]
        rows.append([TITLES[name], *peer, duration(seconds), rounded(ours), rounded(ours / theirs)])
    columns = ("Model", "nutpie", "ESS/s", "likelier", "ESS/s", "Ratio")
    harness.save("hierarchical", Report("Hierarchical models beside nutpie", METHOD, columns, rows))


if __name__ == "__main__":
    main()
