"""Simulation-based calibration (Talts et al. 2018): do the posteriors mean what they say?

    python validation/calibration.py [CASE ...] [--runs 1000] [--workers N | --scheduler ADDRESS]
    python validation/calibration.py [CASE ...] --bias shift|narrow

Each run draws parameters from the prior and data from the model, fits it, and notes the posterior
probability below each true value. If the posteriors are right, those probabilities are uniform.
A case is chosen by the start of its name. Exit status 1 means that one failed, as each should
under --bias, which distorts every posterior on purpose.
"""

import argparse
import sys
import zlib
from collections import Counter
from dataclasses import dataclass
from functools import partial

import calibration_accuracy
import calibration_analyses
import calibration_engine
import calibration_kinds
import calibration_network
import calibration_priors
import calibration_reviews
import calibration_trial
import cloudpickle
import numpy as np
from scipy import special, stats

from likelier import LikelierError
from likelier.analyses.simulation import run_generator
from likelier.analyses.workers import Workers
from likelier.core.marginals import PointsMarginal

_MODULES = (
    calibration_analyses,
    calibration_accuracy,
    calibration_kinds,
    calibration_reviews,
    calibration_network,
    calibration_engine,
    calibration_trial,
    calibration_priors,
)
CASES = {name: case for module in _MODULES for name, case in module.CASES.items()}
# The chance that a right method fails one case, shared among that case's tests.
FALSE_ALARM = 0.001
SHIFT, NARROWING = 0.25, 0.8


def shifted(marginal, x):
    """The point of the true posterior that a posterior too high by a quarter sd puts at x."""
    low, high = marginal.interval(0.68)
    return x - SHIFT * (high - low) / 2


def narrowed(marginal, x):
    """The same for a posterior a fifth too narrow."""
    return marginal.median + (x - marginal.median) / NARROWING


BIASES = {"shift": shifted, "narrow": narrowed}


def place(marginal, truth, rng):
    """The probability below the truth. Among draws it is a rank, with ties broken at random."""
    below, above = marginal.prob_below(truth), marginal.prob_above(truth)
    if not isinstance(marginal, PointsMarginal):
        return below
    own = 1 / marginal.values.size  # the truth counts as one more draw
    return (below + rng.uniform() * (1 - below - above + own)) / (1 + own)


def run_once(case, seed, bias, index):
    rng = run_generator(seed, index)
    try:
        truth, posterior, methods = case(rng)
        if bias:
            truth = {name: bias(posterior[name], value) for name, value in truth.items()}
        return {name: place(posterior[name], x, rng) for name, x in truth.items()}, methods
    except LikelierError as error:
        return f"run {index}: {error}"


def p_values(places):
    """Tests of the shape, and of the mean and the spread of the normal scores."""
    scores, n = special.ndtri(np.clip(places, 1e-9, 1 - 1e-9)), len(places)
    spread = stats.chi2.cdf(scores @ scores, n)
    return {
        "shape": stats.kstest(places, "uniform").pvalue,
        "location": 2 * special.ndtr(-abs(scores.sum()) / np.sqrt(n)),
        "spread": 2 * min(spread, 1 - spread),
    }


@dataclass
class Verdict:
    """`p` is the smallest p-value times the number of tests, and `worst` names that test."""

    places: dict
    methods: Counter
    errors: list
    p: float
    worst: str

    @property
    def passed(self):
        return self.p >= FALSE_ALARM and not self.errors

    def coverage(self, level):
        shares = [100 * np.mean(np.abs(u - 0.5) < level / 2) for u in self.places.values()]
        return f"{min(shares):.1f} to {max(shares):.1f}%"


def calibrate(name, runs, workers, bias=None, seed=1):
    work = partial(run_once, CASES[name], [seed, zlib.crc32(name.encode())], BIASES.get(bias))
    results = workers.map(work, range(runs), name)
    errors = [result for result in results if isinstance(result, str)]
    done = [result for result in results if not isinstance(result, str)]
    if not done:
        raise LikelierError(f"{name}: every run failed; {errors[0]}")
    places = {key: np.array([found[key] for found, _ in done]) for key in done[0][0]}
    tests = {f"{test} of {key}": p for key, u in places.items() for test, p in p_values(u).items()}
    worst = min(tests, key=lambda test: np.nan_to_num(tests[test], nan=-1))
    methods = Counter(method for _, used in done for method in used)
    return Verdict(places, methods, errors, np.minimum(1, tests[worst] * len(tests)), worst)


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("cases", nargs="*", metavar="CASE", help=", ".join(CASES))
    parser.add_argument("--runs", type=int, default=1000)
    parser.add_argument("--seed", type=int, default=1)
    parser.add_argument("--bias", choices=BIASES)
    parser.add_argument("--workers", type=int)
    parser.add_argument("--scheduler")
    given = parser.parse_args()
    names = [name for name in CASES if name.startswith(tuple(given.cases) or "")]
    if not names:
        parser.error(f"the cases are {', '.join(CASES)}")
    # A cluster's workers have likelier, but not this folder.
    for module in _MODULES:
        cloudpickle.register_pickle_by_value(module)
    workers = Workers(workers=given.workers, scheduler=given.scheduler)

    print("| Case | Computed by | Quantities | 50% intervals | 95% intervals | p | Result |")
    print("|---|---|---:|---:|---:|---:|---|")
    failures = 0
    for name in names:
        found = calibrate(name, given.runs, workers, given.bias, given.seed)
        result = "pass" if found.passed else f"FAIL: {(found.errors or [found.worst])[0]}"
        methods = ", ".join(sorted(found.methods))
        cells = name, methods, len(found.places), found.coverage(0.5), found.coverage(0.95)
        print("|", " | ".join(map(str, [*cells, f"{found.p:.2g}", result])), "|", flush=True)
        failures += not found.passed
    return int(failures > 0)


if __name__ == "__main__":
    sys.exit(main())
