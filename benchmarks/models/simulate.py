"""Simulates data for the models in this folder, and lays them out as JAGS's suite is.

python benchmarks/models/simulate.py FOLDER
python validation/classic_bugs.py FOLDER
"""

import shutil
import sys
from pathlib import Path
from typing import Any

import numpy as np
from numpy.random import Generator
from scipy.special import expit

Values = dict[str, Any]
# The data, any initial values that JAGS needs, and the monitors.
Simulated = tuple[Values, Values, str]


def missing_covariates(rng: Generator, n: int = 400) -> Simulated:
    age = rng.normal(size=n)
    smoker = rng.binomial(1, expit(-0.8 - 0.4 * age))
    bmi = rng.normal(0.2 * age - 0.3 * smoker)
    died = rng.binomial(1, expit(-1.5 + 0.7 * age + 0.8 * smoker + 0.3 * bmi))
    smoker, bmi = (np.where(rng.random(n) < 0.2, np.nan, full) for full in (smoker, bmi))
    data = {"N": n, "age": age, "smoker": smoker, "bmi": bmi, "died": died}
    return data, {}, "beta alpha gamma sigma"


def measurement_error(rng: Generator, n: int = 300) -> Simulated:
    usual = rng.normal(size=n)
    reading = rng.normal(usual[:, None], 0.8, (n, 2))
    data = {"N": n, "reading": reading, "stroke": rng.binomial(1, expit(-1.2 + 0.8 * usual))}
    return data, {}, "alpha beta mu reliability"


def network(rng: Generator, trials: int = 30, drugs: int = 6) -> Simulated:
    arms = rng.choice([2, 2, 2, 3], trials)
    drug = np.array([rng.permutation(drugs)[:3] for _ in arms])
    logits = rng.normal(-1.5, 0.6, (trials, 1)) + rng.normal(-0.15 * drug, 0.2)
    patients = rng.integers(40, 400, (trials, 1)).repeat(3, axis=1)
    by_arm = {
        "drug": drug + 1,
        "patients": patients,
        "events": rng.binomial(patients, expit(logits)),
    }
    padded = {k: np.where(np.arange(3) < arms[:, None], v, np.nan) for k, v in by_arm.items()}
    return {"S": trials, "K": drugs, "arms": arms, **padded}, {}, "d heterogeneity lowest[6]"


def diagnostic(rng: Generator, studies: int = 25) -> Simulated:
    logits = rng.multivariate_normal([1.6, 2.2], [[0.5, -0.2], [-0.2, 0.6]], studies)
    sizes = rng.integers([15, 40], [120, 400], (studies, 2))
    right = rng.binomial(sizes, expit(logits))
    data = {"S": studies, "R": np.eye(2), "diseased": sizes[:, 0], "healthy": sizes[:, 1]}
    data |= {"true.positive": right[:, 0], "true.negative": right[:, 1]}
    return data, {}, "sensitivity specificity spread correlation"


def survival(rng: Generator, n: int = 300, hospitals: int = 12) -> Simulated:
    age, treated, hospital = rng.normal(size=n), np.arange(n) % 2, rng.integers(hospitals, size=n)
    rate = np.exp(-1.6 - 0.4 * treated + 0.5 * age + rng.normal(0, 0.4, hospitals)[hospital])
    time, limit = (rng.exponential(size=n) / rate) ** (1 / 1.3), rng.uniform(2, 6, n)
    censored = time > limit
    data = {"N": n, "H": hospitals, "age": age, "treated": treated, "hospital": hospital + 1}
    data |= {"time": np.where(censored, np.nan, time), "censored": censored, "follow.up": limit}
    inits = {"time": np.where(censored, limit + 1, np.nan), "shape": 1}
    return data, inits, "beta shape sigma"


def ordinal(rng: Generator, n: int = 300, centres: int = 10) -> Simulated:
    severity, treated, centre = rng.normal(size=n), np.arange(n) % 2, rng.integers(centres, size=n)
    latent = rng.logistic(-0.5 * treated + 0.9 * severity + rng.normal(0, 0.4, centres)[centre])
    cuts = np.array([-1.8, -0.6, 0.5, 1.7])
    data = {"N": n, "C": centres, "severity": severity, "treated": treated, "centre": centre + 1}
    data["grade"] = np.searchsorted(cuts, latent) + 1
    return data, {"unsorted": [-1.5, -0.5, 0.5, 1.5]}, "beta cut sigma"


def mixture(rng: Generator, n: int = 400) -> Simulated:
    age = rng.normal(size=n)
    infected = rng.binomial(1, expit(-0.6 + 0.8 * age))
    titre = rng.normal(2.5 * infected, 0.6 + 0.4 * infected)
    return {"N": n, "age": age, "titre": titre}, {}, "alpha beta mu sigma prevalence"


def time_series(rng: Generator, n: int = 120, start: int = 73) -> Simulated:
    month, noise = np.arange(1, n + 1), rng.normal(0, 0.15, n)
    for t in range(1, n):
        noise[t] += 0.6 * noise[t - 1]
    rate = np.exp(3 - 0.3 * (month >= start) + 0.3 * np.sin(month * np.pi / 6) + noise)
    # From its default start, JAGS can take tens of thousands of iterations to converge.
    inits = {"beta": [3, 0, 0, 0], "sigma": 0.3}
    return {"N": n, "start": start, "cases": rng.poisson(rate)}, inits, "beta rho sigma"


MODELS = (
    *(missing_covariates, measurement_error, network, diagnostic),
    *(survival, ordinal, mixture, time_series),
)


def r_dump(values: Values) -> str:
    lines = []
    for name, value in values.items():
        array = np.asarray(value, dtype=float)
        numbers = ", ".join(f"{x:.8g}" for x in array.ravel(order="F")).replace("nan", "NA")
        shaped = f"structure(c({numbers}), .Dim = c{array.shape})"
        lines.append(f'"{name}" <- {shaped if array.ndim > 1 else f"c({numbers})"}\n')
    return "".join(lines)


def write_suite(root: Path) -> None:
    for simulate in MODELS:
        data, inits, monitors = simulate(np.random.default_rng(1))
        folder = root / "clinical" / simulate.__name__
        folder.mkdir(parents=True, exist_ok=True)
        shutil.copy(Path(__file__).with_name(f"{simulate.__name__}.bug"), folder / "model.bug")
        (folder / "data.R").write_text(r_dump(data))
        (folder / "inits.R").write_text(r_dump(inits))
        script = [
            *("model in model.bug", "data in data.R", "load glm", "compile, nchains(2)"),
            *["parameters in inits.R"] * bool(inits),
            *("initialize", "update 1000"),
            *(f"monitor {name}" for name in monitors.split()),
            *("update 10000", "coda *\n"),
        ]
        (folder / "test1.cmd").write_text("\n".join(script))


if __name__ == "__main__":
    write_suite(Path(sys.argv[1]))
