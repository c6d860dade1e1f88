"""The four meta-analysis models under their default priors, by brute force on dense grids.

Nothing here is shared with likelier's integrator. A fit only says where the grid should lie.
"""

import numpy as np
from scipy import integrate, interpolate, special, stats

SCORES = np.linspace(-5.8, 5.8, 117)


def differences(data, fit):
    """The largest difference from the fit in any cumulative probability, and in log evidence."""
    arms = (data.events_treatment, data.n_treatment), (data.events_control, data.n_control)
    with np.errstate(divide="ignore"):
        if fit.model in ("random", "common"):
            gap, evidence = _effects(arms, fit)
        elif fit.model == "pooled":
            gap, evidence = _pooled(arms, fit)
        else:
            found = [
                _risks(*arm, fit, name)
                for arm, name in zip(arms, ("treatment", "control"), strict=True)
            ]
            gap, evidence = max(found[0][0], found[1][0]), found[0][1] + found[1][1]
    return gap, abs(evidence - fit.log_evidence)


def _nodes(marginal):
    return marginal.quantile(special.ndtr(SCORES))


def _compare(log_density, *axes):
    """For a density on the grid of these axes, whose nodes are the fit's quantiles at SCORES."""
    density = np.exp(log_density - log_density.max())
    for axis, x in enumerate(axes):  # to a density in the scores, where the nodes are even
        slope = interpolate.make_interp_spline(SCORES, x, k=5)(SCORES, nu=1)
        density = np.moveaxis(
            np.moveaxis(density, axis, -1) * slope * (SCORES[1] - SCORES[0]), -1, axis
        )
    gaps = []
    for axis in range(len(axes)):
        marginal = np.moveaxis(density, axis, 0).reshape(SCORES.size, -1).sum(axis=1)
        below = integrate.cumulative_simpson(marginal, initial=0) / marginal.sum()
        gaps.append(np.abs(below - special.ndtr(SCORES)).max())
    return max(gaps), log_density.max() + np.log(density.sum())


def _log_binomial(events, n, logit):
    constant = -special.betaln(events + 1, n - events + 1) - np.log(n + 1)
    return constant + events * special.log_expit(logit) + (n - events) * special.log_expit(-logit)


def _curve(r1, n1, r0, n0):
    """A study's log likelihood in its log odds ratio, and roughly its standard error."""
    cells = np.array([r1, n1 - r1, r0, n0 - r0]) + 0.5
    centre, error = np.log(cells[0] * cells[3] / (cells[1] * cells[2])), np.sqrt((1 / cells).sum())
    effect = centre + 2 * np.sinh(np.linspace(-4.5, 4.5, 401))
    low, high = np.full(401, -200.0), np.full(401, 200.0)
    for _ in range(40):
        mode = (low + high) / 2
        expected = n1 * special.expit(mode + effect / 2) + n0 * special.expit(mode - effect / 2)
        rising = r1 + r0 - expected - mode / 100 > 0
        low, high = np.where(rising, mode, low), np.where(rising, high, mode)
    t = np.linspace(-1, 1, 601)[:, None] * np.arcsinh(90 / error)
    m, step = mode + error * np.sinh(t), error * np.cosh(t) * (t[1] - t[0])
    terms = _log_binomial(r1, n1, m + effect / 2) + _log_binomial(r0, n0, m - effect / 2)
    values = special.logsumexp(terms + stats.norm.logpdf(m, 0, 10) + np.log(step), axis=0)
    return interpolate.make_interp_spline(effect, values, k=5), error


def _effects(arms, fit):
    d = _nodes(fit["log_odds_ratio"])
    curves = [_curve(*counts) for counts in zip(*arms[0], *arms[1], strict=True)]
    if fit.model == "common":
        return _compare(stats.norm.logpdf(d, 0, 2.5) + sum(curve(d) for curve, _ in curves), d)
    taus = _nodes(fit["tau"])
    total = stats.halfnorm.logpdf(taus, 0, 0.5)[:, None] + stats.norm.logpdf(d, 0, 2.5)
    for curve, error in curves:
        pieces = interpolate.PPoly.from_spline(curve)
        for row, tau in enumerate(taus):
            step = 0.7 / np.hypot(1, tau / min(error, 0.7))
            z = np.arange(-11, 11, step)
            terms = pieces(d[:, None] + tau * z) - z * z / 2
            top = terms.max(axis=1)
            total[row] += top + np.log(
                np.exp(terms - top[:, None]).sum(1) * step / np.sqrt(2 * np.pi)
            )
    return _compare(total, taus, d)


def _risks(events, totals, fit, arm):
    theta, sigma = _nodes(fit[f"risk_{arm}"]), _nodes(fit[f"sigma_{arm}"])[:, None]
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
    return _compare(total, sigma[:, 0], theta)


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
