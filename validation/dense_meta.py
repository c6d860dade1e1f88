"""The four meta-analysis models under their default priors, by brute force on dense grids.

Nothing here is shared with likelier's integrator. A fit only says where the grid should lie.
"""

from functools import cache

import numpy as np
from scipy import interpolate, special, stats

SCORES = np.linspace(-6, 6, 31)
LINEAR = {"or": "log_odds_ratio", "rr": "log_risk_ratio", "rd": "risk_difference"}


def differences(data, fit, measure="or"):
    """The largest difference from the fit in any cumulative probability, and in log evidence."""
    arms = (data.events_treatment, data.n_treatment), (data.events_control, data.n_control)
    with np.errstate(divide="ignore"):
        if fit.model in ("random", "common"):
            gap, evidence = _effects(arms, fit, measure)
        elif fit.model == "pooled":
            gap, evidence = _pooled(arms, fit)
        else:
            found = [
                _risks(*arm, fit, name)
                for arm, name in zip(arms, ("treatment", "control"), strict=True)
            ]
            gap, evidence = max(found[0][0], found[1][0]), found[0][1] + found[1][1]
    return gap, abs(evidence - fit.log_evidence)


def _panels(edges, size):
    """The nodes and weights of a Gauss-Legendre rule between each two edges."""
    x, weights = np.polynomial.legendre.leggauss(size)
    half = np.diff(edges)[:, None] / 2
    return (edges[:-1, None] + half * (1 + x)).ravel(), (half * weights).ravel()


class _Axis:
    """Panels between a marginal's quantiles, graded towards 0, where there may be a cusp."""

    def __init__(self, marginal):
        edges = marginal.quantile(special.ndtr(SCORES))
        if edges[0] < 0 < edges[-1]:
            graded = np.diff(edges)[edges.searchsorted(0) - 1] * np.array(
                [-0.2, -0.03, 0, 0.03, 0.2]
            )
            edges = np.concatenate([edges, graded])
        edges = np.unique(edges)
        self.nodes, self.weights = _panels(edges, 4)
        self.below = marginal.cdf(edges[1:])


def _compare(log_density, *axes):
    """For a density on the grid of these axes."""
    mass = np.exp(log_density - log_density.max())
    mass *= np.prod(np.meshgrid(*(axis.weights for axis in axes), indexing="ij"), axis=0)
    gaps = []
    for i, axis in enumerate(axes):
        below = np.moveaxis(mass, i, 0).reshape(axis.below.size, -1).sum(axis=1).cumsum()
        gaps.append(np.abs(below / below[-1] - axis.below).max())
    return max(gaps), log_density.max() + np.log(mass.sum())


def _log_binomial(events, n, logit):
    constant = -special.betaln(events + 1, n - events + 1) - np.log(n + 1)
    return constant + events * special.log_expit(logit) + (n - events) * special.log_expit(-logit)


def _log_odds(measure, effect, u):
    """Both arms' log odds on the line of constant effect, as u runs over the whole of it.

    For a risk ratio or difference, expit(u) is the lower risk's share of its range. Also returned
    is the slope in u of the mean of the two.
    """
    if measure == "or":
        return u + effect / 2, u - effect / 2, 1.0
    size, p, q = np.abs(effect), special.expit(u), special.expit(-u)
    if measure == "rr":
        room = np.exp(-size)
        low, high, growth = (room * p, q - p * np.expm1(-size)), (p, q), (room, 1.0)
    else:
        room = 1 - size
        low, high, growth = (room * p, size + room * q), (size + room * p, room * q), (room, room)
    slope = p * q * (growth[0] / (low[0] * low[1]) + growth[1] / (high[0] * high[1])) / 2
    lower, higher = np.log(low[0] / low[1]), np.log(high[0] / high[1])
    return np.where(effect > 0, higher, lower), np.where(effect > 0, lower, higher), slope


def log_likelihood(measure, counts, effect):
    """Of one study at these effects, with a normal(0, 10) baseline integrated out."""
    r1, n1, r0, n0 = counts

    def terms(u, added):
        x1, x0, slope = _log_odds(measure, effect, u)
        fit = _log_binomial(r1 + added, n1 + 2 * added, x1)
        fit += _log_binomial(r0 + added, n0 + 2 * added, x0)
        return fit, np.log(slope) - (x1 + x0) ** 2 / 800 - np.log(10 * np.sqrt(2 * np.pi))

    # With half a patient added to each cell there is a peak, beside any plateau of the real counts.
    low, high = np.full(effect.size, -120.0), np.full(effect.size, 120.0)
    for _ in range(32):
        mode = (low + high) / 2
        is_rising = terms(mode + 1e-5, 0.5)[0] > terms(mode - 1e-5, 0.5)[0]
        low, high = np.where(is_rising, mode, low), np.where(is_rising, high, mode)
    scale = 2 / np.sqrt(min(r1 + r0, n1 + n0 - r1 - r0) + 1)
    t, step = np.linspace(-1, 1, 301, retstep=True)
    t, step = t[:, None] * np.arcsinh(170 / scale), step * np.arcsinh(170 / scale)
    fit, prior = terms(mode + scale * np.sinh(t), 0)
    return special.logsumexp(fit + prior + np.log(scale * np.cosh(t) * step), axis=0)


@cache
def _study(measure, *counts):
    """A spline of the log likelihood on each side of 0, and edges that resolve it."""
    r1, n1, r0, n0 = counts
    n = np.array([n1, n0]) + 1
    p = (np.array([r1, r0]) + 0.5) / n
    link, slope = {
        "or": (special.logit(p), 1 / (p * (1 - p))),
        "rr": (np.log(p), 1 / p),
        "rd": (p, 1),
    }[measure]
    centre, errors = link[0] - link[1], slope * np.sqrt(p * (1 - p) / n)
    end = 1 - 1e-9 if measure == "rd" else 60.0
    near_zero = np.geomspace(1e-6 / n.max(), end, 150)
    about = centre + np.hypot(*errors) * np.sinh(np.arange(-16, 16, 0.06))
    # An arm without events, or with only events, makes a wall as sharp as the other arm is precise.
    wall = centre + max(errors.min(), np.hypot(*errors) / 100) * np.sinh(np.arange(-6, 6, 0.2))
    sides, edges = [], []
    for sign in (-1, 1):
        x = np.concatenate(
            [near_zero, sign * about, sign * wall, end - np.geomspace(1e-9, 0.5, 90)]
        )
        x = np.sort(x[(x >= near_zero[0]) & (x <= end)])
        gaps = np.diff(x, prepend=0)
        x = x[gaps > 0.05 * np.minimum(np.roll(gaps, 1), np.roll(gaps, -1))]
        spline = interpolate.make_interp_spline(x, log_likelihood(measure, counts, sign * x), k=5)
        sides.append(interpolate.PPoly.from_spline(spline))
        edges.append(sign * x[::6])

    def curve(effect):
        size = np.minimum(np.abs(effect), end)
        return np.concatenate([sides[0](size[effect < 0]), sides[1](size[effect >= 0])])

    # Rounded to multiples of powers of 2, so that studies share most of them.
    edges = np.sort(np.concatenate(edges))
    unit = 2 ** np.floor(np.log2(np.gradient(edges) / 2))
    return curve, np.round(edges / unit) * unit


def _effects(arms, fit, measure):
    unit, end = (0.2, 1.0) if measure == "rd" else (1.0, np.inf)

    def log_normal(x, mean, sd):
        inside = special.ndtr((end - mean) / sd) - special.ndtr((-end - mean) / sd)
        return -(((x - mean) / sd) ** 2) / 2 - np.log(sd * inside * np.sqrt(2 * np.pi))

    mean = _Axis(fit[LINEAR[measure]])
    studies = [_study(measure, *counts) for counts in zip(*arms[0], *arms[1], strict=True)]
    log_prior = log_normal(mean.nodes, 0, 2.5 * unit)
    if fit.model == "common":
        return _compare(log_prior + sum(curve(mean.nodes) for curve, _ in studies), mean)
    spread = _Axis(fit["tau"])
    total = stats.halfnorm.logpdf(spread.nodes, 0, 0.5 * unit)[:, None] + log_prior
    own = np.concatenate([[0], *(edges for _, edges in studies)])
    for row, tau in enumerate(spread.nodes):
        even = (np.round(mean.nodes / tau / 2)[:, None] + np.arange(-7, 8)) * 2 * tau
        edges = np.concatenate([even.ravel(), own[(own > even.min()) & (own < even.max())]])
        x, weights = _panels(np.unique(edges.clip(-end, end)), 7)
        values = np.array([curve(x) for curve, _ in studies])
        top = values.max(axis=1, keepdims=True)
        kernel = np.exp(log_normal(x[:, None], mean.nodes, tau).clip(min=-300))
        total[row] += (
            np.log((np.exp((values - top).clip(min=-300)) * weights) @ kernel) + top
        ).sum(0)
    return _compare(total, spread, mean)


def _risks(events, totals, fit, arm):
    axes = _Axis(fit[f"sigma_{arm}"]), _Axis(fit[f"risk_{arm}"])
    sigma, theta = axes[0].nodes[:, None], axes[1].nodes
    x, weights = np.polynomial.legendre.leggauss(64)
    inside = special.ndtr((1 - theta) / sigma) - special.ndtr(-theta / sigma)
    total = stats.halfnorm.logpdf(sigma, 0, 0.1) - len(events) * np.log(
        inside * sigma * np.sqrt(2 * np.pi)
    )
    for r, n in zip(events, totals, strict=True):
        own = stats.beta(r + 1, n - r + 1)
        low, high = (
            np.maximum(theta - 10 * sigma, own.ppf(1e-18)),
            np.minimum(theta + 10 * sigma, own.isf(1e-18)),
        )
        half = np.maximum(high - low, 0)[..., None] / 2
        risk = np.clip(low[..., None] + half * (x + 1), 1e-300, 1 - 1e-16)
        terms = (
            r * np.log(risk)
            + (n - r) * np.log1p(-risk)
            - ((risk - theta[:, None]) / sigma[..., None]) ** 2 / 2
        )
        terms -= special.betaln(r + 1, n - r + 1) + np.log(n + 1)
        total += np.log((np.exp(terms) * half) @ weights)
    return _compare(total, *axes)


def _pooled(arms, fit):
    first, second = (stats.beta(r.sum() + 1, (n - r).sum() + 1) for r, n in arms)
    evidence = sum(
        _log_binomial(r, n, 0.0).sum()
        + n.sum() * np.log(2)
        + special.betaln(r.sum() + 1, (n - r).sum() + 1)
        for r, n in arms
    )
    control = second.ppf((np.arange(20_000) + 0.5) / 20_000)
    below = [first.cdf(control + x).mean() for x in fit["risk_difference"].estimate()]
    return np.abs(np.array(below) - [0.025, 0.5, 0.975]).max(), evidence
