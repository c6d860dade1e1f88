"""Made-up inputs of any size, for scaling_jobs.py."""

import numpy as np
import pandas as pd
from scipy.special import expit


def trials(count: int, outcomes: int = 1) -> pd.DataFrame:
    rng, rows = np.random.default_rng(count), count * outcomes
    n, baseline = rng.integers(30, 600, rows), rng.normal(-2, 0.7, rows)
    year = rng.integers(1980, 2025, rows)
    return pd.DataFrame(
        {
            "outcome": [f"Outcome {i // count + 1}" for i in range(rows)],
            "study": [f"Trial {i % count + 1}" for i in range(rows)],
            "events_treatment": rng.binomial(n, expit(baseline + rng.normal(-0.3, 0.25, rows))),
            "n_treatment": n,
            "events_control": rng.binomial(n, expit(baseline)),
            "n_control": n,
            "year": year,
            "era": np.where(np.arange(rows) % 2, "early", "late"),
        }
    )


def single_arms(count: int) -> pd.DataFrame:
    return trials(count)[["study", "events_control", "n_control"]].set_axis(
        ["study", "events", "n"], axis=1
    )


def estimates(count: int) -> pd.DataFrame:
    rng = np.random.default_rng(count)
    se = rng.uniform(0.1, 0.6, count)
    return pd.DataFrame({"estimate": rng.normal(-0.3, np.hypot(se, 0.25)), "se": se}).round(4)


def patients(count: int) -> pd.DataFrame:
    rng = np.random.default_rng(count)
    drug, age, dose = rng.integers(0, 2, count), rng.normal(60, 10, count), rng.gamma(3, 1, count)
    site = np.arange(count) // 30
    odds = -1 - 0.5 * drug + 0.04 * (age - 60) + rng.normal(0, 0.5, site[-1] + 1)[site]
    columns = {"died": rng.binomial(1, expit(odds)), "drug": drug, "age": age, "dose": dose}
    return pd.DataFrame({**columns, "sex": rng.choice(["F", "M"], count), "site": site}).round(2)


def matched_sets(count: int) -> pd.DataFrame:
    row = np.arange(4 * count)
    return patients(4 * count).assign(died=(row % 4 == 0).astype(int), set=row // 4)


def series(count: int) -> pd.DataFrame:
    rng, state = np.random.default_rng(count), np.zeros(count)
    for t in range(1, count):
        state[t] = rng.normal(0.8 * state[t - 1], 0.5)
    return pd.DataFrame({"y": rng.normal(state)}).round(3)


def outcomes(count: int) -> pd.DataFrame:
    return trials(1, count).drop(columns=["study", "year", "era"])


def reviews(count: int) -> pd.DataFrame:
    return trials(8, count)


def controls(count: int) -> pd.DataFrame:
    return trials(count)[["events_control", "n_control"]]


def regression_data(count: int) -> pd.DataFrame:
    return patients(count)[["died", "drug", "age"]]


def sparse_trials(count: int) -> pd.DataFrame:
    """Rare events in small, unequal arms, so that most studies have an arm without any."""
    rng = np.random.default_rng(count)
    n1, n0 = rng.lognormal(4.3, 0.8, (2, count)).astype(int) + 5
    baseline = rng.normal(-4.3, 1, count)
    events = rng.binomial(n1, expit(baseline + 0.4)), rng.binomial(n0, expit(baseline))
    return trials(count).assign(
        events_treatment=events[0], n_treatment=n1, events_control=events[1], n_control=n0
    )


def means(count: int) -> pd.DataFrame:
    rng, columns = np.random.default_rng(count), {}
    for arm, shift in ("treatment", -2), ("control", 0):
        n, sd = rng.integers(10, 200, count), rng.gamma(20, 0.5, count)
        mean = rng.normal(40 + shift, np.hypot(1, sd / np.sqrt(n)))
        columns |= {f"mean_{arm}": mean, f"sd_{arm}": sd, f"n_{arm}": n}
    return pd.DataFrame(columns).round(2)


def cochrane_review(count: int) -> pd.DataFrame:
    """The data rows of a package with this many analyses, of six studies each."""
    rows, analysis = trials(6, count), np.arange(6 * count) // 6
    names = {"study": "Study", "outcome": "Analysis name"}
    for ours, theirs in ("treatment", "Experimental"), ("control", "Control"):
        names |= {f"events_{ours}": f"{theirs} cases", f"n_{ours}": f"{theirs} N"}
    numbers = {"Analysis group": analysis // 10 + 1, "Analysis number": analysis % 10 + 1}
    return rows[list(names)].rename(columns=names).assign(**numbers)


def network(count: int) -> pd.DataFrame:
    """The treatments grow as the root of the studies. Most have placebo, and a fifth three arms."""
    rng, treatments = np.random.default_rng(count), round(1.2 * count**0.5) + 1
    effects, rows = rng.normal(-0.3, 0.3, treatments), []
    for study in range(count):
        first = study % (treatments - 1) + 1
        others = rng.permutation([t for t in range(1, treatments) if t != first])
        arms = [first, 0 if study < treatments or rng.random() < 0.6 else others[0]]
        baseline = rng.normal(-1.5, 0.7)
        for arm in arms + [others[1]] * (rng.random() < 0.2):
            n = rng.integers(30, 400)
            events = rng.binomial(n, expit(baseline + rng.normal(effects[arm], 0.15)))
            rows.append((f"Trial {study + 1}", f"Drug {arm}" if arm else "Placebo", events, n))
    return pd.DataFrame(rows, columns=["study", "treatment", "events", "n"])


def diagnoses(count: int) -> pd.DataFrame:
    rng = np.random.default_rng(count)
    ill, well = rng.integers(8, 150, count), rng.integers(20, 600, count)
    shared = rng.normal(0, 0.4, count)
    tp = rng.binomial(ill, expit(rng.normal(1.8 + shared, 0.5)))
    tn = rng.binomial(well, expit(rng.normal(2.5 - shared, 0.6)))
    columns = {"tp": tp, "fp": well - tn, "fn": ill - tp, "tn": tn}
    return trials(count)[["study", "year", "era"]].assign(**columns)


def diagram(count: int) -> str:
    """Covariates that each have two earlier ones as causes, and now and then cause X or Y."""
    rng, arrows = np.random.default_rng(count), ["X -> Y"]
    for node in range(count):
        causes = rng.choice(node, min(node, 2), replace=False) if node else []
        arrows += [f"C{cause} -> C{node}" for cause in causes]
        arrows += [f"C{node} -> {end}" for end in "XY" if rng.random() < 0.3]
    return "\n".join(arrows)
