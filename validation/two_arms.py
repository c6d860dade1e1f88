"""Checks `compare` on random tables of 1 to 1e9 patients an arm, against a separate integration.

The reference shares nothing with the package: it works on the risk scale, in extended precision,
with composite Gauss-Legendre rules and mpmath's normalising constants, and calls no incomplete
beta function. Usage: python validation/two_arms.py [TABLES]
"""

import sys

import mpmath as mp
import numpy as np

import likelier as lk

TARGET = 1e-6
NODES, WEIGHTS = (part.astype(np.longdouble) for part in np.polynomial.legendre.leggauss(16))

# The treated risk at which the contrast equals t, given the control risk; and the reverse.
CURVES = {
    "risk_difference": (lambda x, t: x + t, lambda y, t: y - t),
    "risk_ratio": (lambda x, t: x * t, lambda y, t: y / t),
    "odds_ratio": (lambda x, t: x * t / (1 - x + x * t), lambda y, t: y / (t * (1 - y) + y)),
}


class Arm:
    """The posterior of a risk under a uniform prior."""

    def __init__(self, events: int, n: int) -> None:
        self.events, self.others = events, n - events
        with mp.workdps(40):
            self.constant = np.longdouble(str(mp.log(mp.beta(events + 1, n - events + 1))))
        mean = np.longdouble(events + 1) / (n + 2)
        sd = np.sqrt(mean * (1 - mean) / (n + 3))
        self.breaks = np.unique(np.clip(mean + sd * np.arange(-120, 120.1, 0.5), 0, 1))

    def density(self, x: np.ndarray) -> np.ndarray:
        with np.errstate(divide="ignore", invalid="ignore"):
            log = self.events * np.log(x) + self.others * np.log1p(-x) - self.constant
        return np.nan_to_num(np.exp(log))

    def tail(self, y: np.ndarray, upper: bool) -> np.ndarray:
        edges = np.unique(np.concatenate([self.breaks, y]))
        x, weights = panels(edges)
        masses = (self.density(x) * weights).sum(axis=1)
        tails = (
            np.append(masses[::-1].cumsum()[::-1], 0) if upper else np.append(0, masses.cumsum())
        )
        return tails[np.searchsorted(edges, y)]


def panels(edges: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    half = np.diff(edges)[:, None] / 2
    return edges[:-1, None] + half * (1 + NODES), half * WEIGHTS


def tail(treated: Arm, control: Arm, name: str, t: float, upper: bool) -> float:
    forward, back = CURVES[name]
    t = np.longdouble(t)
    crossings = np.clip(back(treated.breaks, t), control.breaks[0], control.breaks[-1])
    # Towards each end the odds-ratio curve turns sharply, so the panels shrink geometrically.
    graded = np.longdouble(2) ** -np.arange(1, 55)
    ends = np.clip(np.append(graded, 1 - graded), control.breaks[0], control.breaks[-1])
    x, weights = panels(np.unique(np.concatenate([control.breaks, crossings, ends])))
    x, weights = x.ravel(), weights.ravel()
    inner = treated.tail(np.clip(forward(x, t), 0, 1), upper)
    return float((control.density(x) * inner * weights).sum())


def random_table(rng: np.random.Generator) -> list[tuple[int, int]]:
    """Half the tables have unrelated arms, and half have nearly equal risks."""
    sizes = (10 ** rng.uniform(0, 9, 2)).round().astype(int)
    risks = 10 ** -(rng.uniform(0, 1, 2) ** 2 * np.log10(sizes + 2))
    if rng.random() < 0.5:
        risks[1] = risks[0]
    if rng.random() < 0.25:
        risks = 1 - risks
    return [(int(rng.binomial(n, risk)), int(n)) for n, risk in zip(sizes, risks, strict=True)]


def errors(table: list[tuple[int, int]]) -> dict[str, float]:
    fit, arms = lk.compare(*table), [Arm(*arm) for arm in table]
    found = {}
    for upper, log_p in zip((False, True), fit["odds_ratio"].log_sides(1), strict=True):
        if log_p > -50:  # further out than this, the reference's panels end
            exact = tail(*arms, "risk_difference", 0, upper)
            found["tail probability"] = max(
                found.get("tail probability", 0), abs(np.exp(log_p) / exact - 1)
            )
    for name in CURVES:
        marginal, worst = fit[name], 0.0
        for t, p in zip(marginal.estimate(), (0.025, 0.5, 0.975), strict=True):
            miss = abs(tail(*arms, name, t, upper=False) - p) / marginal.pdf(t)
            worst = max(worst, miss / (marginal.sd if name == "risk_difference" else t))
        found[name] = worst
    return found


def main(tables: int) -> int:
    rng = np.random.default_rng(1)
    worst: dict[str, tuple[float, list[tuple[int, int]]]] = {}
    for _ in range(tables):
        table = random_table(rng)
        for name, error in errors(table).items():
            worst[name] = max(worst.get(name, (0.0, table)), (error, table))
    print(f"Largest errors over {tables} tables (relative; for the difference, in sds):")
    for name, (error, table) in worst.items():
        print(f"  {name:18}{error:9.1e}  at {table}")
    return int(any(not error < TARGET for error, _ in worst.values()))


if __name__ == "__main__":
    sys.exit(main(int(sys.argv[1]) if len(sys.argv) > 1 else 300))
