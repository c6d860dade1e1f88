"""`compare` beside a million simulated pairs, and its start-up beside SciPy's own import."""

import sys
from functools import partial

import harness
import numpy as np
from harness import Report, duration, rounded, seconds

import likelier as lk

TABLES = [
    ((252, 304), (238, 303)),
    ((12, 40), (5, 35)),
    ((0, 20), (5, 20)),
    ((30, 30), (28, 30)),
    ((999, 10_112), (950, 10_112)),
    ((3, 10**9), (10, 10**9)),
    ((500_030_000, 10**9), (500_000_000, 10**9)),
]


def integrate(table):
    return lk.compare(*table).to_dict()


def simulate(table):
    rng = np.random.default_rng(1)
    treated, control = (rng.beta(events + 1, n - events + 1, 10**6) for events, n in table)
    ratio = treated / control
    columns = treated, control, treated - control, ratio, ratio * (1 - control) / (1 - treated)
    summaries = [(x.mean(), x.std(), np.quantile(x, [0.025, 0.5, 0.975])) for x in columns]
    return summaries, (treated > control).mean()


def fits() -> Report:
    rows, ratios = [], []
    for table in TABLES:
        ours, theirs = (seconds(partial(way, table), 0.7) for way in (integrate, simulate))
        ratios.append(theirs / ours)
        name = " against ".join(f"{events:,}/{n:,}" for events, n in table)
        rows.append((name, duration(ours), duration(theirs), rounded(ratios[-1])))
    rows.append(("Geometric mean", "", "", rounded(harness.geometric_mean(ratios))))
    method = (
        "The mean, sd, median and interval of both risks and their three contrasts, and "
        "P(higher): by `compare` to six digits, and from a million NumPy draws an arm to three."
    )
    return Report("Two arms", method, ("Counts", "likelier", "NumPy", "Times faster"), rows)


def start_up() -> Report:
    floor = harness.process_seconds(sys.executable, "-c", "import scipy.special")
    rows = [('`python -c "import scipy.special"`', duration(floor), "1")]
    for command in (
        "--help",
        "compare 252/304 238/303",
        "compare 252/304 238/303 --event-is good",
        "compare 252/304 238/303 --test --sensitivity",
        "compare examples/cosgod3.csv",
        "meta examples/bcg.csv",
    ):
        arguments = [harness.ROOT / w if w.endswith(".csv") else w for w in command.split()]
        taken = harness.process_seconds(harness.LIKELIER, *arguments, budget=2)
        rows.append((f"`likelier {command}`", duration(taken), rounded(taken / floor)))
    return Report("Whole processes", "From launch to exit.", ("Command", "Time", "Ratio"), rows)


if __name__ == "__main__":
    harness.save("compare", fits(), start_up())
