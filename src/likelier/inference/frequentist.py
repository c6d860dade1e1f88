"""The frequentist estimates of a meta-analysis: each study's own, and the pooled ones.

Two arms are given as cells, shaped (4, study): events and non-events with treatment, then with
control. Sources: Mantel and Haenszel (1959); for its variance, Robins, Breslow and Greenland
(1986), Greenland and Robins (1985) and Sato (1989); DerSimonian and Laird (1986); Higgins and
Thompson (2002); Wilson (1927); Hedges (1981); Yusuf, Peto and others (1985); Hartung and Knapp
(2001).
"""

import math
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from scipy.special import chdtrc, gammaln

from likelier.core.arrays import Bools, Floats


class Observed(NamedTuple):
    """Estimates with standard errors, ratios as logarithms; NaN where a study has none."""

    estimate: Floats
    error: Floats

    @property
    def exists(self) -> Bools:
        return np.isfinite(self.estimate)


@dataclass(frozen=True)
class Pooled:
    """A pooled estimate and its standard error; a random-effects one has its heterogeneity too."""

    estimate: float
    error: float
    tau: float | None = None
    q: float | None = None
    degrees: int | None = None

    @property
    def i_squared(self) -> float | None:
        if self.q is None or not self.degrees:
            return None
        return 1 - self.degrees / self.q if self.q > self.degrees else 0.0

    @property
    def p_heterogeneity(self) -> float | None:
        return float(chdtrc(self.degrees, self.q)) if self.degrees else None


def observed_effects(cells: Floats, measure: str, *, as_revman: bool = False) -> Observed:
    """With 0.5 added to each cell of a study that has an empty one, for a difference's error only.

    A study in which nobody, or everybody, had the event has no odds ratio; one in which nobody had
    it has no risk ratio. Where everybody had it, RevMan takes the risk ratio for exactly 1.
    """
    a, b, c, d = _corrected(cells)
    n1, n0 = a + b, c + d
    if measure == "or":
        estimate, variance = np.log(a * d / (b * c)), 1 / a + 1 / b + 1 / c + 1 / d
    elif measure == "rr":
        estimate, variance = np.log(a * n0 / (c * n1)), b / (a * n1) + d / (c * n0)
        estimate = np.where(as_revman & _all_events(cells), 0.0, estimate)
    else:
        risks = cells[::2] / np.maximum(cells[::2] + cells[1::2], 1)
        estimate, variance = risks[0] - risks[1], a * b / n1**3 + c * d / n0**3
    usable = _informative(cells, measure)
    return Observed(np.where(usable, estimate, np.nan), np.where(usable, np.sqrt(variance), np.nan))


def observed_log_odds(events: Floats, n: Floats) -> Observed:
    """Of single arms, with 0.5 added to both cells where one is empty."""
    yes, no = _corrected(np.array([events, n - events]))
    return Observed(np.log(yes / no), np.sqrt(1 / yes + 1 / no))


def observed_means(arms: Floats, measure: str, *, as_revman: bool = False) -> Observed:
    """`arms` is shaped (arm, figure, study), and holds the mean, sd and size.

    For Hedges's g, RevMan approximates the correction for small samples, and has its own variance.
    """
    (m1, s1, n1), (m0, s0, n0) = arms
    if measure == "md":
        return Observed(m1 - m0, np.sqrt(s1**2 / n1 + s0**2 / n0))
    if measure == "rom":
        return Observed(np.log(m1 / m0), np.sqrt((s1 / m1) ** 2 / n1 + (s0 / m0) ** 2 / n0))
    n, degrees = n1 + n0, n1 + n0 - 2
    d = (m1 - m0) / np.sqrt(((n1 - 1) * s1**2 + (n0 - 1) * s0**2) / degrees)
    if as_revman:
        g, n = d * (1 - 3 / (4 * n - 9)), np.where(n < 4, n, n - 3.94)
    else:
        g = d * np.exp(gammaln(degrees / 2) - gammaln((degrees - 1) / 2)) / np.sqrt(degrees / 2)
    return Observed(g, np.sqrt(1 / n1 + 1 / n0 + g**2 / (2 * n)))


def observed_rate_ratios(arms: Floats) -> Observed:
    """From events and person-time, shaped (arm, figure, study); 0.5 is added where one is 0."""
    events, time = arms[:, 0], arms[:, 1]
    a, c = np.where(events.any(axis=0), _corrected(events), np.nan)
    return Observed(np.log(a * time[1] / (c * time[0])), np.sqrt(1 / a + 1 / c))


def mantel_haenszel_rates(arms: Floats) -> Pooled | None:
    """With the variance of Greenland and Robins; None if an arm has no events in any study."""
    (a, t1), (c, t0) = arms
    share = t1 / (t1 + t0)
    top, bottom = a @ (1 - share), c @ share
    if not top * bottom:
        return None
    variance = (a + c) @ (share * (1 - share)) / (top * bottom)
    return Pooled(math.log(top / bottom), math.sqrt(variance))


def one_step(o_minus_e: Floats, variance: Floats) -> Observed:
    """Peto's log ratios, from observed less expected events."""
    variance = np.where(variance > 0, variance, np.nan)
    return Observed(o_minus_e / variance, variance**-0.5)


def peto_odds_ratios(cells: Floats) -> Observed:
    a, b, c, d = cells
    n = np.maximum(cells.sum(axis=0), 2)
    variance = (a + b) * (c + d) * (a + c) * (b + d) / (n**2 * (n - 1))
    return one_step(a - (a + b) * (a + c) / n, variance)


def wilson_intervals(events: Floats, n: Floats, z: float) -> Floats:
    """Each risk with the limits of its score interval, shaped (study, 3)."""
    centre = (events + z * z / 2) / (n + z * z)
    reach = z * np.sqrt(events * (n - events) / n + z * z / 4) / (n + z * z)
    lower = np.where(events > 0, centre - reach, 0.0)
    return np.column_stack([events / n, lower, np.minimum(centre + reach, 1.0)])


def mantel_haenszel(cells: Floats, measure: str, *, as_revman: bool = False) -> Pooled | None:
    """The common-effect estimate; None where it is 0, infinite or has no variance.

    RevMan departs from metafor in two ways: for a ratio it adds 0.5 to studies with an empty cell,
    and for a difference it uses Greenland and Robins's variance instead of Sato's, with 0.5 added
    in that variance's numerator alone.
    """
    cells = cells[:, _informative(cells, measure)]
    with np.errstate(all="ignore"):
        if measure == "rd":
            estimate, variance = _difference(cells, as_revman)
        elif measure == "rr":
            estimate, variance = _risk_ratio(cells, as_revman)
        else:
            estimate, variance = _odds_ratio(_corrected(cells) if as_revman else cells)
    if not (np.isfinite(estimate) and 0 < variance < np.inf):
        return None
    return Pooled(float(estimate), float(np.sqrt(variance)))


def inverse_variance(studies: Observed, tau: float = 0.0) -> Pooled | None:
    if not studies.exists.any():
        return None
    weights = 1 / (studies.error[studies.exists] ** 2 + tau**2)
    estimate = weights @ studies.estimate[studies.exists] / weights.sum()
    return Pooled(float(estimate), float(weights.sum() ** -0.5))


def dersimonian_laird(studies: Observed, about: Pooled | None = None) -> Pooled | None:
    """The random-effects estimate. Q is taken about `about`, by default the weighted mean."""
    about = about or inverse_variance(studies)
    if about is None:
        return None
    weights = studies.error[studies.exists] ** -2
    q = float(weights @ (studies.estimate[studies.exists] - about.estimate) ** 2)
    degrees = weights.size - 1
    tau = float(np.sqrt(max(q - degrees, 0) / _weight_spread(weights))) if degrees else 0.0
    pooled = inverse_variance(studies, tau) or about
    return Pooled(pooled.estimate, pooled.error, tau, q, degrees)


def reml_tau(studies: Observed) -> float:
    """The τ that maximises the restricted likelihood, by grids that close in on it."""
    estimates, variances = studies.estimate[studies.exists], studies.error[studies.exists] ** 2
    if estimates.size < 2:
        return 0.0
    low, high = 0.0, float(np.ptp(estimates))
    for _ in range(4):  # each narrows the range 32 times
        taus = np.linspace(low, high, 65)
        weights = 1 / (variances + taus[:, None] ** 2)
        total = weights.sum(axis=1)
        residuals = estimates - (weights @ estimates / total)[:, None]
        heights = (np.log(weights) - weights * residuals**2).sum(axis=1) - np.log(total)
        best = int(heights.argmax())
        low, high = taus[max(best - 1, 0)], taus[min(best + 1, 64)]
    return float(taus[best])


def hartung_knapp_error(studies: Observed, tau: float) -> float:
    """The random-effects mean's standard error from the scatter, for a t interval."""
    estimates = studies.estimate[studies.exists]
    weights = 1 / (studies.error[studies.exists] ** 2 + tau**2)
    residuals = estimates - np.average(estimates, weights=weights)
    return math.sqrt(np.average(residuals**2, weights=weights) / (estimates.size - 1))


def typical_variance(studies: Observed) -> float | None:
    """Higgins and Thompson's typical within-study variance, against which I² measures τ²."""
    weights = studies.error[studies.exists] ** -2
    return (weights.size - 1) / _weight_spread(weights) if weights.size > 1 else None


def typical_size(studies: Observed) -> float:
    """The root mean square of a study's estimate: √(mean² + τ² + the median standard error²).

    The first two are DerSimonian and Laird's, so that one very imprecise study does not set it.
    """
    pooled = dersimonian_laird(studies)
    assert pooled is not None and pooled.tau is not None
    return math.hypot(pooled.estimate, pooled.tau, np.median(studies.error[studies.exists]))


def _weight_spread(weights: Floats) -> float:
    """Σw - Σw²/Σw, as a sum over pairs so that one huge weight cancels nothing."""
    return float(2 * weights[1:] @ weights[:-1].cumsum() / weights.sum())


def _corrected(cells: Floats) -> Floats:
    return cells + 0.5 * (cells == 0).any(axis=0)


def _all_events(cells: Floats) -> Bools:
    return cells[1] + cells[3] == 0


def _informative(cells: Floats, measure: str) -> Bools:
    a, b, c, d = cells
    has_arms = (a + b > 0) & (c + d > 0)
    return has_arms & ((a + c > 0) | (measure == "rd")) & ((b + d > 0) | (measure != "or"))


def _odds_ratio(cells: Floats) -> tuple[float, float]:
    """With the variance of Robins, Breslow and Greenland."""
    a, b, c, d = cells
    n = cells.sum(axis=0)
    r, s, p, q = a * d / n, b * c / n, (a + d) / n, (b + c) / n
    top, bottom = r.sum(), s.sum()
    variance = p @ r / top**2 + (p @ s + q @ r) / (top * bottom) + q @ s / bottom**2
    return np.log(top / bottom), variance / 2


def _risk_ratio(cells: Floats, as_revman: bool) -> tuple[float, float]:
    a, b, c, d = _corrected(cells) if as_revman else cells
    n1, n0, n = a + b, c + d, a + b + c + d
    weights = c * n1 / n
    top, bottom = np.where(as_revman & _all_events(cells), weights, a * n0 / n).sum(), weights.sum()
    return np.log(top / bottom), ((n1 * n0 * (a + c) - a * c * n) / n**2).sum() / (top * bottom)


def _difference(cells: Floats, as_revman: bool) -> tuple[float, float]:
    a, b, c, d = cells
    n1, n0, n = a + b, c + d, cells.sum(axis=0)
    weights = n1 * n0 / n
    estimate = ((a * n0 - c * n1) / n).sum() / weights.sum()
    if as_revman:
        a, b, c, d = _corrected(cells)
        n1, n0 = a + b, c + d
        terms = (a * b * n0**3 + c * d * n1**3) / (n1 * n0 * (n1 + n0) ** 2)
        return estimate, terms.sum() / weights.sum() ** 2
    p = ((n1**2 * c - n0**2 * a + n1 * n0 * (n0 - n1) / 2) / n**2).sum()
    q = ((a * d + b * c) / (2 * n)).sum()
    return estimate, (estimate * p + q) / weights.sum() ** 2
