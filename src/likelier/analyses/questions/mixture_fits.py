"""What is predicted for a new study, as a mixture that is short enough to type as its prior.

This is the meta-analytic-predictive prior of Schmidli and others (2014), with the effective sample
size of Neuenschwander and others (2020).
"""

from collections.abc import Callable
from dataclasses import dataclass
from typing import TypeVar

import numpy as np
from scipy import special

from likelier.core.arrays import Floats
from likelier.core.logs import log_sum_exp, softmax
from likelier.core.marginals import Marginal
from likelier.core.priors import (
    Beta,
    BetaMixture,
    Normal,
    NormalMixture,
    OnLogOdds,
    Prior,
    RiskPrior,
)

_MOST_PARTS = 4  # more would be too long to type
_CLOSE_ENOUGH = 0.003  # the largest difference in cumulative probability
_PROBES = np.linspace(0.005, 0.995, 100)
_EM_STEPS = 60  # the fit is then as good as three digits can keep

Fitted = TypeVar("Fitted", bound=Prior)


@dataclass(frozen=True)
class HistoricalPrior:
    """`prior` is for use; `informative` is the same without its vague part.

    Effective sample sizes are in patients. `misfit` is the largest difference in cumulative
    probability between `informative` and the prediction that it stands for.
    """

    prior: BetaMixture
    effective_sample_size: float
    informative: BetaMixture
    informative_sample_size: float
    misfit: float


def robust_betas(log_odds: Marginal, vague_weight: float, weight: float = 1.0) -> HistoricalPrior:
    """The fewest betas that follow a predicted risk, at `weight` times their worth.

    A uniform part is mixed in, which lets a new trial overrule history when the two conflict.
    """
    fitted, misfit = _fewest(log_odds, lambda *data: OnLogOdds(_rounded(*_fit_betas(*data))))
    weights, betas = zip(*fitted.risk.components, strict=True)
    shapes = np.maximum(weight * np.array([(beta.a, beta.b) for beta in betas]), 0.01)
    informative = _rounded(np.array(weights), shapes.T)
    robust = _rounded(
        np.append((1 - vague_weight) * np.array(weights), vague_weight),
        np.vstack([shapes, [1, 1]]).T,
    )
    sizes = effective_sample_size(robust), effective_sample_size(informative)
    return HistoricalPrior(robust, sizes[0], informative, sizes[1], misfit)


def fitted_normals(effect: Marginal, weight: float = 1.0) -> Prior:
    """The fewest normals that follow a predicted effect, with `weight` times its information."""
    fitted, _ = _fewest(effect, _fit_normals)
    weights = np.array(fitted.weights)
    means, sds = np.array([(normal.mean, normal.sd) for normal in fitted.normals]).T
    centre, stretch = weights @ means, weight**-0.5
    decimals = 2 - int(np.floor(np.log10(sds.min())))
    pairs = np.round([centre + stretch * (means - centre), stretch * sds], decimals) + 0.0
    normals = tuple(map(Normal, *pairs.tolist()))
    return NormalMixture(_shares(weights), normals) if len(normals) > 1 else normals[0]


def _fewest(target: Marginal, fit: Callable[[Floats, Floats, int], Fitted]) -> tuple[Fitted, float]:
    """The shortest mixture that is close enough, and how far out its probabilities are."""
    points, cuts = target.points(), target.quantile(_PROBES)
    for count in range(1, _MOST_PARTS + 1):
        fitted = fit(*points, count)
        if (misfit := float(np.abs(fitted.cdf(cuts) - _PROBES).max())) < _CLOSE_ENOUGH:
            break
    return fitted, misfit


def _fit_normals(x: Floats, mass: Floats, count: int) -> NormalMixture:
    """By the EM algorithm, from parts with one centre and ever longer tails."""
    centre = mass @ x
    means, weights = np.full(count, centre), np.full(count, 1 / count)
    sds = np.sqrt(mass @ (x - centre) ** 2) * 2.0 ** (np.arange(count) - 0.6 * (count - 1))
    for _ in range(_EM_STEPS if count > 1 else 0):
        terms = np.log(weights / sds)[:, None] - ((x - means[:, None]) / sds[:, None]) ** 2 / 2
        shares = softmax(terms, axis=0) * mass
        weights = shares.sum(axis=1)
        means = shares @ x / weights
        sds = np.sqrt(np.vecdot(shares, (x - means[:, None]) ** 2) / weights)
    order = np.argsort(-weights)[: np.count_nonzero(weights >= 0.001)]
    return NormalMixture(tuple(weights[order]), tuple(map(Normal, means[order], sds[order])))


def effective_sample_size(prior: RiskPrior) -> float:
    """The prior's information over one patient's, averaged over the prior, on the logit scale.

    This expected local-information ratio is a + b for beta(a, b), and on average grows by one with
    each patient seen.
    """
    weights = np.array([weight for weight, _ in prior.components])
    shapes = np.array([(beta.a, beta.b) for _, beta in prior.components]).T
    if weights.size == 1:
        return float(shapes.sum())
    scores = np.linspace(-6, 6, 401)
    lost = 0.0
    for weight, beta in prior.components:
        x = beta.log_odds.quantile(special.ndtr(scores))
        shares = softmax(_log_terms(_log_risks(x), weights, shapes), axis=1)
        slopes = shapes[0] - np.outer(special.expit(x), shapes.sum(axis=0))
        disagreement = (shares * (slopes - (shares * slopes).sum(1, keepdims=True)) ** 2).sum(1)
        per_patient = special.expit(x) * special.expit(-x)
        lost += weight * softmax(-(scores**2) / 2) @ (disagreement / per_patient)
    return float(weights @ shapes.sum(axis=0) - lost)


def _fit_betas(x: Floats, mass: Floats, count: int) -> tuple[Floats, Floats]:
    """The weights and shapes closest, in Kullback-Leibler divergence, to weighted log odds.

    Shapes stay at 1 or more, which keeps the density and the effective sample size finite.
    """
    from scipy.optimize import minimize  # slow to import, and only single arms need it

    logs, risk = _log_risks(x), special.expit(x)
    mean = mass @ risk
    size = mean * (1 - mean) / (mass @ (risk - mean) ** 2) - 1
    sizes = size * 3.0 ** (np.arange(count) - (count - 1) / 2)
    start = np.log(np.maximum(np.outer([mean, 1 - mean], sizes), 1))

    def divergence(free: Floats) -> tuple[float, Floats]:
        weights, shapes = softmax(free[:count]), np.exp(free[count:]).reshape(2, count)
        terms = _log_terms(logs, weights, shapes)
        total = log_sum_exp(terms)
        shares = np.exp(terms - total[:, None]) * mass[:, None]
        expected = special.psi(shapes) - special.psi(shapes.sum(axis=0))
        by_shape = shapes * (logs.T @ shares - expected * shares.sum(axis=0))
        return float(-mass @ total), -np.concatenate(
            [shares.sum(axis=0) - weights, by_shape.ravel()]
        )

    bounds = [(-3, 3)] * count + [(0, 25)] * (2 * count)
    first = np.concatenate([np.zeros(count), start.ravel()])
    options = {"ftol": 1e-12}
    free = minimize(
        divergence, first, method="L-BFGS-B", jac=True, bounds=bounds, options=options
    ).x
    order = np.argsort(-free[:count])
    return softmax(free[:count])[order], np.exp(free[count:]).reshape(2, count)[:, order]


def _log_risks(x: Floats) -> Floats:
    return special.log_expit(np.column_stack([x, -x]))


def _log_terms(log_risks: Floats, weights: Floats, shapes: Floats) -> Floats:
    """Each component's weighted log density of the log odds, shaped (point, component)."""
    return np.log(weights) + log_risks @ shapes - special.betaln(*shapes)


def _rounded(weights: Floats, shapes: Floats) -> BetaMixture:
    """With few enough digits to be typed, so that the printed prior is the very prior."""
    kept = np.round(weights, 3) > 0
    betas = (Beta(*np.round(pair, 2).tolist()) for pair in shapes.T[kept])
    return BetaMixture(_shares(weights[kept]), tuple(betas))


def _shares(weights: Floats) -> tuple[float, ...]:
    rest = np.round(weights[1:], 3)
    return round(1 - rest.sum(), 3), *rest
