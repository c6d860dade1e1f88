"""What a design costs beside a single fit, and what a second worker gains.

python benchmarks/planning.py [COUNTS.csv]    a file of many meta-analyses; else they are simulated
"""

import sys

import harness  # isort: skip
import numpy as np

import likelier as lk

RISKS = {"risk_treatment": 0.25, "risk_control": 0.3}
TRIAL = {"patients": 2000, **RISKS}
DESIGNS = {
    "1,000 per arm": TRIAL,
    "with a margin and a mixture prior": TRIAL
    | {"threshold": "rd:0.02", "prior_control": "0.8*beta(30, 70) + 0.2*beta(1, 1)"},
    "with assurance": TRIAL | {"design_effect": "normal(-0.25, 0.15)"},
    "with 4 interim looks and futility": TRIAL | {"looks": 4, "futility_predictive": 0.05},
    "20,000 per arm": TRIAL | {"patients": 40_000},
    "Finding the size for 80% power": RISKS | {"power": 0.8},
    "and the cutoff, with 2 looks": RISKS | {"power": 0.8, "looks": 2, "alpha": 0.025},
}
OUTCOMES, STUDIES = 1500, 5


def designs():
    single = harness.seconds(lambda: lk.compare((250, 1000), (300, 1000)).to_dict())
    rows = []
    for name, options in DESIGNS.items():
        taken = harness.seconds(lambda options=options: lk.plan(**options).to_dict())
        rows.append((name, harness.duration(taken), harness.rounded(taken / single)))
    method = (
        "`lk.plan` with all that it prints, which is the chance of success at nine or more pairs "
        f"of true risks, on one core. One `compare` fit with its summary took "
        f"{harness.duration(single)}."
    )
    return harness.Report("Planning a trial", method, ("Design", "Time", "In `compare` fits"), rows)


def simulated_review():
    rng = np.random.default_rng(1)
    table = {"outcome": np.repeat(np.arange(OUTCOMES), STUDIES)}
    risks = rng.beta(1, 6, OUTCOMES * STUDIES)
    for arm in ("treatment", "control"):
        table[f"n_{arm}"] = rng.integers(20, 300, len(risks))
        table[f"events_{arm}"] = rng.binomial(table[f"n_{arm}"], risks)
    return table


def workers(table, source):
    sizes = []
    one, two = (
        harness.seconds(
            lambda n=n: sizes.append(len(lk.each(lk.meta, table, workers=n))), 1e-9, warm=False
        )
        for n in (1, 2)
    )
    method = (
        f"`lk.each(lk.meta, ...)` on {sizes[0]:,} {source} meta-analyses, with summaries. "
        "Reading the table, starting the workers and fetching their fits are included."
    )
    rows = [("1", harness.duration(one), "1"), ("2", harness.duration(two), f"{one / two:.2f}")]
    return harness.Report("Local workers", method, ("Workers", "Time", "Speed-up"), rows)


if __name__ == "__main__":
    review = (sys.argv[1], "published") if sys.argv[1:] else (simulated_review(), "simulated")
    harness.save("planning", designs(), workers(*review))
