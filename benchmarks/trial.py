"""A trial's adjusted risk ratio and shrunken subgroups against JAGS, on one core.

    python benchmarks/trial.py [--draws 1500]

More draws make a sharper check that the two agree, which is the table's last column.
"""

import harness  # isort: skip

import argparse
import subprocess
import tempfile
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pandas as pd
from scipy.special import expit

import likelier as lk
from likelier.core.marginals import DrawsMarginal

PEER = Path(__file__).with_name("peers") / "trial.R"
WARM_UP = 150


@dataclass
class Case:
    """`frame` has y, arm, covariates, and perhaps site and level."""

    name: str
    frame: pd.DataFrame
    measure: str

    @property
    def covariates(self) -> list[str]:
        return [name for name in self.frame if name not in ("y", "arm", "site", "level")]

    def fit(self) -> list[DrawsMarginal]:
        """Each log ratio, and then τ."""
        terms = ["arm", *self.covariates] + ["(1|site)"] * ("site" in self.frame)
        subgroup = "level" if "level" in self.frame else None
        formula = f"y ~ {' + '.join(terms)}"
        fit = lk.logistic(formula, self.frame, arm="arm", measure=self.measure, subgroup=subgroup)
        fit.summary()
        ratio = "risk_ratio" if self.measure == "rr" else "odds_ratio"
        names = [x for x in fit if x.startswith(f"{ratio}[{'level: ' if subgroup else 'arm'}")]
        logs = [DrawsMarginal(np.log(fit[x].values), fit[x].weights) for x in names]
        return [*logs, fit["tau[level]"]] if subgroup else logs

    def for_jags(self) -> pd.DataFrame:
        """Standardised, with equal rows merged."""
        x = self.frame[self.covariates].astype(float)
        if "level" in self.frame:
            x = x.join(pd.get_dummies(self.frame.level, drop_first=True, dtype=float))
        x = (x - x.mean()) / x.std().where(x.nunique() > 2, 1)
        x.columns = [f"x{k}" for k in range(x.shape[1])]
        x["sign"] = 2 * self.frame.arm - 1
        for name in {"site", "level"}.intersection(self.frame):
            x[name] = pd.factorize(self.frame[name], sort=True)[0] + 1
        merged = x.assign(y=self.frame.y, n=1).groupby(list(x)).sum()
        return merged.reset_index()

    @property
    def forms(self) -> list[tuple[str, str]]:
        """The glm module has no sampler for the risk ratio, and only a hierarchy can be centred."""
        hierarchical = {"site", "level"}.intersection(self.frame)
        modules = ["glm"] if self.measure == "or" else ["base"]
        return [
            (f, m) for f in ("noncentred", "centred")[: 1 + bool(hierarchical)] for m in modules
        ]


def cases() -> list[Case]:
    read = pd.read_csv(harness.EXAMPLES / "colon.csv").dropna().reset_index(drop=True)
    colon = read[["age", "nodes"]].assign(
        y=1 * (read.died == "yes"), arm=1 * (read.arm == "chemotherapy")
    )
    graded, rng, n = colon.assign(level=read.grade), np.random.default_rng(1), 600
    made = pd.DataFrame({"age": rng.normal(60, 10, n).round(), "arm": np.arange(n) % 2})
    made["site"], level = rng.integers(12, size=n), rng.choice(list("abcd"), n)
    logits = (made.age - 60) / 25 - 0.5 * made.arm + rng.normal(-1, 0.5, 12)[made.site]
    made["y"] = rng.binomial(1, expit(logits))
    return [
        Case(f"Risk ratio: colon, {len(colon)} patients", colon, "rr"),
        Case(f"Risk ratio: {n} patients at 12 sites", made, "rr"),
        Case("Subgroups, odds ratio: colon by grade", graded, "or"),
        Case("Subgroups, risk ratio: colon by grade", graded, "rr"),
        Case("Subgroups, risk ratio: 12 sites, 4 levels", made.assign(level=level), "rr"),
    ]


def by_jags(case: Case, form: tuple[str, str], draws: int) -> tuple[float, list[DrawsMarginal]]:
    with tempfile.TemporaryDirectory() as folder:
        data, out = Path(folder, "data.csv"), Path(folder, "draws.csv")
        case.for_jags().to_csv(data, index=False)
        command = ["Rscript", PEER, data, case.measure, *form, WARM_UP, draws, out]
        seconds = float(subprocess.check_output(list(map(str, command))).split()[-1])
        found = [DrawsMarginal(values[None]) for values in pd.read_csv(out).to_numpy().T]
    return effective_draws(found) / seconds, found


def effective_draws(marginals: list[DrawsMarginal]) -> float:
    return min(each.diagnostics["ess_bulk"] for each in marginals)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--draws", type=int, default=1500)
    draws, rows = parser.parse_args().draws, []
    for case in cases():
        seconds, ours = harness.seconds(case.fit), case.fit()
        rate = effective_draws(ours) / seconds
        runs = (by_jags(case, form, draws) for form in case.forms)
        peer_rate, theirs = max(runs, key=lambda run: run[0])
        gap = max(
            abs(a.mean - b.mean) / np.hypot(a.diagnostics["mcse"], b.diagnostics["mcse"])
            for a, b in zip(ours, theirs, strict=True)
        )
        rates = map(harness.rounded, (rate, peer_rate, rate / peer_rate))
        rows.append([case.name, harness.duration(seconds), *rates, f"{gap:.1f}"])
    method = (
        "Effective draws a second, from data to draws, of the worst of the treatment's log ratios "
        "and τ. likelier's time includes the averaged risks and, for subgroups, the main model and "
        f"the Bayes factor, none of which JAGS finds. JAGS has {WARM_UP} iterations of warm-up, "
        "standardised columns, equal rows merged, the glm module for the odds ratio, and the "
        "better of the centred and non-centred forms. The last column is the largest gap between "
        "their posterior means, in Monte Carlo errors."
    )
    columns = ("Model", "Time", "likelier", "JAGS", "Ratio", "Largest gap")
    harness.save("trial", harness.Report("Re-analysing a trial", method, columns, rows))


if __name__ == "__main__":
    main()
